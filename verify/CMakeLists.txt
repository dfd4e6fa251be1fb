# The papers' models are compiled in, so that the program runs from anywhere.
file(GLOB models CONFIGURE_DEPENDS models/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${models})
set(entries "")
foreach(model IN LISTS models)
  cmake_path(GET model STEM name)
  file(READ ${model} text)
  string(APPEND entries "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT models.inc CONTENT "@entries@" @ONLY)

# Everything but main(), so that the tests can run the commands too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(hastings_commands STATIC ${sources})
hastings_configure_target(hastings_commands)
hastings_group_sources(hastings_commands)
target_include_directories(hastings_commands PUBLIC . ${PROJECT_SOURCE_DIR}/lib PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(hastings_commands PRIVATE HASTINGS_VERSION="${PROJECT_VERSION}")
target_link_libraries(hastings_commands PUBLIC hastings::hastings fmt::fmt nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)

add_executable(hastings_program main.cpp)
hastings_configure_target(hastings_program)
set_target_properties(hastings_program PROPERTIES OUTPUT_NAME hastings RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_link_libraries(hastings_program PRIVATE hastings_commands)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  target_compile_definitions(hastings_program PRIVATE HASTINGS_SANITIZED)
endif()

install(TARGETS hastings_program)
install(FILES ${models} DESTINATION ${CMAKE_INSTALL_DATADIR}/hastings/models)
