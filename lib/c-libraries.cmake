# FLINT 2.9, Arb, GMP, libcsv and Debian's Z3 ship no CMake package, so they are found by their files. Further arguments are the
# library's file names, if they differ from `name`. A missing library adds a line to `hastings_missing_libraries`.
function(hastings_find_c_library name header package)
  if(TARGET hastings::${name})
    return()
  endif()
  find_path(HASTINGS_${name}_INCLUDE_DIR ${header})
  find_library(HASTINGS_${name}_LIBRARY NAMES ${ARGN} ${name})
  if(NOT HASTINGS_${name}_INCLUDE_DIR OR NOT HASTINGS_${name}_LIBRARY)
    set(line "Hastings needs the library ${name} with its header ${header} (on Debian: ${package}).")
    set(hastings_missing_libraries "${hastings_missing_libraries}${line}\n" PARENT_SCOPE)
    return()
  endif()
  add_library(hastings::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(hastings::${name} PROPERTIES IMPORTED_LOCATION ${HASTINGS_${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${HASTINGS_${name}_INCLUDE_DIR})
endfunction()

set(hastings_missing_libraries "")
hastings_find_c_library(flint flint/fmpq_mpoly_factor.h libflint-dev)
if(EXISTS ${HASTINGS_flint_INCLUDE_DIR}/flint/arb.h) # FLINT 3 contains Arb.
  hastings_find_c_library(arb flint/arb.h libflint-dev flint)
else()
  hastings_find_c_library(arb arb.h libflint-arb-dev flint-arb)
endif()
hastings_find_c_library(gmp gmp.h libgmp-dev)
hastings_find_c_library(csv csv.h libcsv-dev)
hastings_find_c_library(z3 z3++.h libz3-dev)
