execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
# NOMINSIZE: the linker prefers the module's copy of an inline function to the library's, so -Os would slow the library.
nanobind_add_module(hastings_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
hastings_configure_target(hastings_python)
hastings_group_sources(hastings_python)
set_target_properties(hastings_python PROPERTIES OUTPUT_NAME _core)
target_include_directories(hastings_python PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(hastings_python PRIVATE hastings::hastings Eigen3::Eigen nlohmann_json::nlohmann_json)
# The module exports none of the library's symbols.
target_link_options(hastings_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
# ./run lint analyses every file that has a compile command.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(SKBUILD)
  install(TARGETS hastings_python LIBRARY DESTINATION hastings COMPONENT python)
else()
  # The tests import the package from the source tree.
  set_target_properties(hastings_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/hastings)
endif()
