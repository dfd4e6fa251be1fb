# hastings::gtest links GTest::gmock if that target is visible from Hastings' directory. An imported target is visible
# only below the directory that found it, so this makes a global one after the user's project has chosen its GoogleTest.
function(hastings_import_global_gmock)
  if(NOT TARGET GTest::gmock)
    find_package(GTest QUIET)
  endif()
  get_directory_property(imported_targets IMPORTED_TARGETS)
  if(imported_targets MATCHES "(^|;)GTest::gmock(;|$)")
    set_target_properties(GTest::gmock PROPERTIES IMPORTED_GLOBAL TRUE)
  endif()
endfunction()

cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL hastings_import_global_gmock)
