# Finds the dependencies of the enabled targets, and reports all missing ones in one message.
include(${CMAKE_CURRENT_LIST_DIR}/c-libraries.cmake)

# Further arguments go to find_package. This is a macro, so that the package's variables reach the caller.
macro(hastings_find_package name version debian_package)
  find_package(${name} ${version} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    string(APPEND hastings_missing_libraries
           "Hastings needs ${name} ${version} or later, with its headers (on Debian: ${debian_package}).\n")
  endif()
endmacro()

hastings_find_package(Boost 1.74 libboost-dev CONFIG)
hastings_find_package(Eigen3 3.4 libeigen3-dev CONFIG)
hastings_find_package(fmt 9 libfmt-dev)
hastings_find_package(nlohmann_json 3.11 nlohmann-json3-dev)
hastings_find_package(tomlplusplus 3.3 libtomlplusplus-dev)
if(HASTINGS_PROGRAM OR HASTINGS_TESTS)
  hastings_find_package(CLI11 2.1 libcli11-dev)
endif()
if(HASTINGS_PYTHON)
  hastings_find_package(Python 3.11 python3-dev COMPONENTS Interpreter Development.Module)
endif()
if(hastings_missing_libraries)
  message(FATAL_ERROR "${hastings_missing_libraries}")
endif()
find_package(Threads REQUIRED)
