# A user's project, with the README's example and the tutorial's tests.
cmake_minimum_required(VERSION 3.25)
project(user CXX)

if(METHOD STREQUAL "add_subdirectory")
  add_subdirectory(${SOURCE} hastings)
elseif(METHOD STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(hastings GIT_REPOSITORY ${URL} GIT_TAG release)
  FetchContent_MakeAvailable(hastings)
else()
  find_package(hastings 0.1 REQUIRED)
endif()

add_library(compiled OBJECT first_check.cpp)
target_link_libraries(compiled PUBLIC hastings::hastings)
set_target_properties(compiled PROPERTIES OPTIMIZE_DEPENDENCIES ON)
add_executable(user)
target_link_libraries(user PRIVATE compiled)

add_subdirectory(tests)
