cmake_minimum_required(VERSION 3.25)
project(hastings VERSION 0.1.0 DESCRIPTION "Exact checks of Metropolis-Hastings samplers" LANGUAGES CXX)

option(HASTINGS_PROGRAM "Build the hastings program" ${PROJECT_IS_TOP_LEVEL})
option(HASTINGS_PYTHON "Build the Python extension module; needs nanobind" OFF)
option(HASTINGS_TESTS "Build the tests, the examples and the benchmarks" OFF)
option(HASTINGS_FUZZ "Build the fuzzers with the tests; needs Clang" OFF)
option(HASTINGS_WERROR "Treat warnings in this project's own code as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}") # -O3 only slows the build
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(GNUInstallDirs)

# The settings of this project's own targets. None of them reaches a user's build.
function(hastings_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                             $<$<BOOL:${HASTINGS_WERROR}>:-Werror>)
  endif()
  # Without optimisation, fmt sets -Og by a pragma. After a precompiled header GCC 12 then still defines __OPTIMIZE__,
  # and Eigen's SSE intrinsics do not compile.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-DFMT_GCC_PRAGMA(argument)=>")
endfunction()

# Compiles the sources of each directory as one translation unit, which parses their common headers once. File-local
# names must therefore be unique within a directory. -DCMAKE_UNITY_BUILD=OFF makes small rebuilds faster.
function(hastings_group_sources target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # GCC takes an included source for a header, in which a member of a file-local type would be suspect.
  set(is_unity $<BOOL:$<TARGET_PROPERTY:UNITY_BUILD>>)
  target_compile_options(${target} PRIVATE $<$<AND:${is_unity},$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)
endfunction()

include(lib/dependencies.cmake)
add_subdirectory(lib)
if(HASTINGS_PYTHON)
  add_subdirectory(python)
endif()
if(HASTINGS_PROGRAM OR HASTINGS_TESTS)
  add_subdirectory(verify)
endif()
if(HASTINGS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
  install(FILES LICENSE TYPE DOC RENAME copyright) # the name that Debian's policy requires
  install(DIRECTORY docs TYPE DOC)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Hastings project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  # The program's libraries are read off the binary. A program that links the static library needs these too.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libflint-dev, libflint-arb-dev | libflint-dev (>= 3), libgmp-dev, libcsv-dev, libfmt-dev, libtomlplusplus-dev, \
libz3-dev")
  include(CPack)
endif()
