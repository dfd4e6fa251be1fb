#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>

#include "support.hpp"

namespace hastings {
namespace {

using testing::AllOf;

std::string repeat_pattern(std::string_view text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) {
    result += fmt::format(fmt::runtime(text), i);
  }
  return result;
}

std::string make_model_text(std::string_view density, std::string_view support = "0 < x < 1",
                            std::string_view destination_set = "0 < x' < 1", std::string_view coordinates = R"("x")") {
  return fmt::format(
      "coordinates = [{}]\ntarget = [{{ on = \"{}\", density = \"{}\" }}]\nmove = [{{ to = \"{}\", name = \"a\" }}]\n",
      coordinates, support, density, destination_set);
}

TEST(Limits, AreReportedWithNameLocationAndRemedy) {
  const std::string coordinate_list = repeat_pattern(R"("y{}", )", 20) + R"("x")";
  const std::string cube = repeat_pattern("0 < y{} < 1, ", 20) + "0 < x < 1";
  const std::vector<std::pair<limits::Limit, std::string>> inputs{
      {limits::digits, make_model_text("1e999999999")},
      {limits::digits, make_model_text("9^9^9")},
      {limits::digits, make_model_text("x" + repeat_pattern(" * 9^99999", 3))},
      {limits::digits, make_model_text("1", "0 < x" + repeat_pattern(" * 9^99999", 3) + " < 1")},
      {limits::degree, make_model_text("x" + repeat_pattern(" * x", 200))},
      {limits::terms,
       make_model_text("(" + repeat_pattern("y{} + ", 20) + "x)^9", cube, "0 < x' < 1", coordinate_list)},
      {limits::polynomial_digits, make_model_text("(y0 + y1 + 10^400*x + 1)^100", cube, "0 < x' < 1", coordinate_list)},
      {limits::branches,
       make_model_text(repeat_pattern("abs(y{} - 1/2) + ", 20) + "1", cube, "0 < x' < 1", coordinate_list)},
      {limits::nesting, make_model_text(repeat_pattern("(", 100'000))},
      {limits::coordinates, make_model_text("1", "", "x' = 0", repeat_pattern(R"("y{}", )", 64) + R"("x")")},
      {limits::faces,
       make_model_text("1", repeat_pattern("{0}*x + y > -{0}^2, ", 300) + "x < 1", "x' = 0", R"("x", "y")")},
      {limits::vertices,
       make_model_text("1", cube + ", " + repeat_pattern("y{} + ", 20) + "x < 10", "x' = 0", coordinate_list)},
      {limits::parts, make_model_text("1", repeat_pattern("x != {}, ", 5'000) + "x > 0")},
      {limits::states, make_model_text("1", "", "x' = 0", R"("x in 0..10^18")")},
      {limits::cells, make_model_text("1", "0 < x < 1", "x' = 0", R"("x", "k in 1..9000000")")},
      {limits::atoms, make_model_text("1", "x = 1", "x' > 0", R"("x in 1..1000000")")},
      {limits::atoms, make_model_text("1", "x = 1", "x' >= x", R"("x in 1..20000")")},
      {limits::sweep, make_model_text("1") + "sweep = [" + repeat_pattern(R"("a", )", 10'001) + "]"},
      {limits::key_components, make_model_text("1") + "a" + repeat_pattern(R"(."b,{}")", 100'000) + " = 1"},
      {limits::key_components, "a = ['''\n'''', { a" + repeat_pattern(".b", 100'000) + " = 1 }]"}};
  for (const auto& input : inputs) {
    const limits::Limit& limit = input.first;
    EXPECT_THAT(get_input_error([&] { parse_model(input.second); }),
                AllOf(testing::ContainsRegex("^model.toml:[1-4]: "),
                      HasSubstr(fmt::format("{} {}; {}", limit.max_count, limit.unit, limit.advice))));
  }
}

TEST(Limits, IgnoreDotsInStringsAndComments) {
  const std::string decimal_terms = repeat_pattern("0.5 + ", 40);
  EXPECT_EQ(parse_model("# " + decimal_terms + "\n" + make_model_text(decimal_terms + "1")).target->total_mass(), 21);
}

TEST(Messages, TruncateLongInput) {
  EXPECT_THAT(get_input_error([] { parse_model(make_model_text("-10^5000")); }),
              HasSubstr("-10000000000000000000... (5001 digits) at"));
  EXPECT_THAT(get_input_error([] { parse_model(make_model_text(repeat_pattern("y", 5'000))); }),
              testing::EndsWith(R"(y..."; the choices are "x")"));
  EXPECT_THAT(get_input_error([] { read_model("/dev/zero"); }), HasSubstr("binary data"));
}

TEST(CommandLine, SuggestsTheNearestCommandOrOption) {
  EXPECT_THAT(run_program({"chek", "model.toml"}).err, HasSubstr(R"(did you mean "check"?)"));
  const ProgramResult result = run_program({"check", "model.toml", "--requier=factor"});
  EXPECT_THAT(result.err, HasSubstr(R"(did you mean "--require"?)"));
  EXPECT_EQ(result.exit_code, 2);
}

TEST(CommandLine, RunsExampleOfEachHelpText) {
  const TemporaryDirectory directory;
  directory.write_file("model.toml",
                       "target = [{ on = \"0 < x < 1\", density = 1 }]\nmove = [{ to = \"0 < x' < 1\" }]");
  directory.write_file("log.csv", "x,x',log_factor\n" + repeat_pattern("0.5,0.{}5,0\n", 10));
  for (const std::string command : {"verify", "check", "kernel", "analyze", "compare", "sample", "audit"}) {
    const std::string help = run_program({command, "--help"}).out;
    const std::size_t start = help.find("hastings " + command, help.find("Example")) + std::string{"hastings "}.size();
    const std::string example =
        help.substr(start, std::min(help.find('\n', start), help.find(" > mine", start)) - start);
    EXPECT_EQ(run_program(split_command_line(example), directory.get_path()).exit_code, 0) << example;
  }
  EXPECT_THAT(run_program({"--version"}).out, testing::MatchesRegex("hastings [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

/// The sanitizers reserve more address space than any memory limit allows, so sanitizer runs exclude this suite.
TEST(MemoryCap, ReportsOutOfMemory) {
  const TemporaryDirectory directory;
  // The first model exhausts memory in GMP, and the second in a table allocation.
  for (const std::string& text : {make_model_text("2^x", "", "x' = x + 1", R"("x in 0..300000")"),
                                  make_model_text("1", "", "x' > 0", R"("x in 1..9000")")}) {
    const std::filesystem::path file = directory.write_file("model.toml", text);
    const int status = std::system(
        fmt::format("ulimit -v 300000; '{0}' check '{1}' > '{1}.out' 2> '{1}.err'", HASTINGS_PROGRAM, file.string())
            .c_str());
    EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 2) << status;
    EXPECT_EQ(read_file_text(file.string() + ".out"), "");
    EXPECT_THAT(read_file_text(file.string() + ".err"), HasSubstr("out of memory"));
  }
}

}  // namespace
}  // namespace hastings
