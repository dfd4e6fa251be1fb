# GoogleTest is found after Hastings and in another directory. The matchers need gmock, which gtest_main does not link.
find_package(GTest REQUIRED)
add_executable(user_test ../tutorial_test.cpp)
target_link_libraries(user_test PRIVATE hastings::gtest GTest::gtest_main)
