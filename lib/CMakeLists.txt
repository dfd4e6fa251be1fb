include(CMakePackageConfigHelpers)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(hastings ${sources})
add_library(hastings::hastings ALIAS hastings)
hastings_configure_target(hastings)
hastings_group_sources(hastings)
target_precompile_headers(hastings PRIVATE <algorithm> <cmath> <functional> <map> <memory> <numeric> <optional> <ranges>
                                           <set> <span> <sstream> <unordered_map> <variant> <fmt/format.h>)
# Their flattened functions would inline most of the directory.
set_source_files_properties(sample/box_walk.cpp sample/compiled_flat.cpp sample/model_chain.cpp
                            sample/step_batch.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(hastings PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(hastings PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-fno-semantic-interposition>)
target_include_directories(hastings PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
                                    PRIVATE .)
# Header-only dependencies are needed only while the library is built.
target_link_libraries(hastings PUBLIC fmt::fmt
                      PRIVATE hastings::arb hastings::flint hastings::gmp hastings::csv hastings::z3
                      Threads::Threads tomlplusplus::tomlplusplus
                      $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:Eigen3::Eigen>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The matchers are a header, so GoogleTest is needed only by those who link this.
add_library(hastings_gtest INTERFACE)
add_library(hastings::gtest ALIAS hastings_gtest)
set_target_properties(hastings_gtest PROPERTIES EXPORT_NAME gtest)
target_link_libraries(hastings_gtest INTERFACE hastings $<TARGET_NAME_IF_EXISTS:GTest::gmock>)
include(gmock.cmake)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/hastings)
configure_file(hastingsConfig.cmake.in hastingsConfig.cmake @ONLY)
write_basic_package_version_file(hastingsConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS hastings hastings_gtest EXPORT hastingsTargets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/hastings TYPE INCLUDE)
install(EXPORT hastingsTargets NAMESPACE hastings:: DESTINATION ${package_directory})
install(FILES c-libraries.cmake gmock.cmake ${CMAKE_CURRENT_BINARY_DIR}/hastingsConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/hastingsConfigVersion.cmake
        DESTINATION ${package_directory})
