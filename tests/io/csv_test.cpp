#include "io/csv.hpp"

#include <fmt/format.h>

#include "support.hpp"

namespace hastings {
namespace {

using Fields = std::vector<std::string>;

std::vector<Fields> parse_fields(std::string_view text) {
  std::vector<Fields> rows;
  for (const CsvRow& row : parse_csv(text, "f.csv").rows) {
    rows.push_back(row.fields);
  }
  return rows;
}

TEST(Csv, SkipsCommentsWithArbitraryContent) {
  const std::vector<Fields> expected{{"1", "2"}, {"3", "4"}, {"5", "6"}};
  for (const std::string comment : {"# a,\"b", "#\"", "  # tab\there; \"x", "#todo!", "#", "\"# quoted, by Excel\","}) {
    EXPECT_EQ(parse_fields(fmt::format("1,2\n{0}\n3,4\n{0}\n5,6\n{0}", comment)), expected) << comment;
  }
  EXPECT_EQ(parse_fields("1,2 # a,\"b\n3,4\n5,6 # c;d\n"), expected);
}

TEST(Csv, PreservesDataThatResemblesCommentOrBlankRow) {
  EXPECT_EQ(parse_fields("#DIV/0!,1\n\"#2\",3\n\"a\n# b\",4\n5,6\n"),
            (std::vector<Fields>{{"#DIV/0!", "1"}, {"#2", "3"}, {"a\n# b", "4"}, {"5", "6"}}));
  EXPECT_EQ(parse_fields("1\n\"\"\n\n2\n"), (std::vector<Fields>{{"1"}, {""}, {"2"}}));
}

TEST(Csv, ReturnsLeadingCommentsAsFields) {
  const CsvTable table = parse_csv("# run 7\n# x,x',log_factor\n1 2 3\n# later\n", "f.csv");
  ASSERT_EQ(table.leading_comments.size(), 2);
  EXPECT_EQ(table.leading_comments[1].row.fields, (Fields{"x", "x'", "log_factor"}));
  EXPECT_EQ(table.leading_comments[1].row.line_number, 2);
}

TEST(Csv, ReportsLineOfUnclosedQuote) {
  EXPECT_THAT(get_input_error([] { parse_csv("1,2\n# c\n3,\"4\n5,6\n", "f.csv"); }),
              HasSubstr("f.csv:3: unterminated quoted field"));
}

}  // namespace
}  // namespace hastings
