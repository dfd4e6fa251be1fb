#include <hastings/io/writers.hpp>

#include "support.hpp"

namespace hastings {
namespace {

TEST(WriteDrawsTo, ErrorNamesInvalidColumnAndValue) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"x", "a,b"},
       R"(write_draws_to: columns.names[1] must be an identifier of letters, digits, underscores and dots, got "a,b")"},
      {{"x", "y", "y"}, R"(write_draws_to: columns.names[1] must be unique, got "y")"},
      {{"lp__"}, R"(the output column name must not end in "__", got "lp__")"}};
  const TemporaryDirectory directory;
  for (const auto& test_case : cases) {
    RunOptions run_options;
    EXPECT_THAT(get_input_error([&] { write_draws_to(run_options, directory.get_path(), Columns{test_case.first}); }),
                testing::HasSubstr(test_case.second));
  }
}

}  // namespace
}  // namespace hastings
