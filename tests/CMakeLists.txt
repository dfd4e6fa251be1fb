find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
# The tests' oracles. Neither is linked into the library or the program.
hastings_find_c_library(cddgmp cddlib/cdd.h libcdd-dev)
hastings_find_c_library(gmpxx gmpxx.h libgmp-dev)
if(hastings_missing_libraries)
  message(FATAL_ERROR "${hastings_missing_libraries}")
endif()

set(HASTINGS_TEST_FILES *_test.cpp CACHE STRING "Patterns for the test files to build")
file(GLOB_RECURSE tests CONFIGURE_DEPENDS ${HASTINGS_TEST_FILES})
add_executable(hastings_tests ${tests} support.cpp fuzz/readers.cpp)
hastings_configure_target(hastings_tests)
hastings_group_sources(hastings_tests)
target_precompile_headers(hastings_tests PRIVATE <Eigen/Core> <hastings/gtest.hpp> <fmt/format.h> <nlohmann/json.hpp>)
# The tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(hastings_tests PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
target_include_directories(hastings_tests PRIVATE . ${PROJECT_SOURCE_DIR}/docs/examples)
target_compile_definitions(hastings_tests PRIVATE HASTINGS_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  HASTINGS_PROGRAM="$<TARGET_FILE:hastings_program>")
add_dependencies(hastings_tests hastings_program)
target_link_libraries(hastings_tests PRIVATE hastings_commands hastings::gtest GTest::gmock_main Eigen3::Eigen
                      Boost::headers hastings::cddgmp hastings::gmpxx hastings::gmp)
include(GoogleTest)
gtest_discover_tests(hastings_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)

file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/examples/*.cpp)
foreach(example IN LISTS examples)
  cmake_path(GET example STEM name)
  add_executable(example_${name} ${example})
  hastings_configure_target(example_${name})
  target_link_libraries(example_${name} PRIVATE hastings::hastings)
  if(name MATCHES "_test$")
    target_link_libraries(example_${name} PRIVATE hastings::gtest GTest::gmock_main)
  endif()
  add_test(NAME Example.${name} COMMAND example_${name})
endforeach()

foreach(method IN ITEMS find_package deb add_subdirectory FetchContent)
  add_test(NAME Package.${method}
           COMMAND ${CMAKE_COMMAND} -DMETHOD=${method} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
                   -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/package/test_installation.cmake)
  set_tests_properties(Package.${method} PROPERTIES LABELS package RUN_SERIAL ON)
endforeach()

add_test(NAME Package.CompilesIfInt64IsLongLong
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${CMAKE_CURRENT_SOURCE_DIR}/package/long_long
                 "-I$<JOIN:$<TARGET_PROPERTY:hastings,INCLUDE_DIRECTORIES>,;-I>" ${PROJECT_SOURCE_DIR}/lib/exact/rational.cpp
         COMMAND_EXPAND_LISTS)
set_tests_properties(Package.CompilesIfInt64IsLongLong PROPERTIES LABELS package)

if(HASTINGS_PYTHON)
  add_test(NAME Python COMMAND ${Python_EXECUTABLE} -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME Package.pip COMMAND ${Python_EXECUTABLE} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/package/test_pip.py)
  set_tests_properties(Python PROPERTIES TIMEOUT 900 ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/python)
  set_tests_properties(Package.pip PROPERTIES LABELS package RUN_SERIAL ON)
endif()

if(HASTINGS_FUZZ)
  foreach(reader IN ITEMS expression model matrix log)
    add_executable(fuzz_${reader} fuzz/main.cpp fuzz/readers.cpp)
    hastings_configure_target(fuzz_${reader})
    target_include_directories(fuzz_${reader} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
    target_compile_definitions(fuzz_${reader} PRIVATE HASTINGS_READER="${reader}")
    target_link_libraries(fuzz_${reader} PRIVATE hastings::hastings -fsanitize=fuzzer)
  endforeach()
endif()

file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.cpp)
add_executable(hastings_bench EXCLUDE_FROM_ALL ${benchmarks})
hastings_configure_target(hastings_bench)
hastings_group_sources(hastings_bench)
target_include_directories(hastings_bench PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_definitions(hastings_bench PRIVATE HASTINGS_PROGRAM="$<TARGET_FILE:hastings_program>")
target_link_libraries(hastings_bench PRIVATE hastings::hastings benchmark::benchmark_main fmt::fmt hastings::flint
                      hastings::gmpxx hastings::gmp Eigen3::Eigen)
add_dependencies(hastings_bench hastings_program)
