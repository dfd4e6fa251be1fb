// Runs the model files under tests/cases. Their comments contain commands (#$) and assertions on the JSON output (#>):
//
//   exit = 1                   the exit status; 0 unless given         stderr has WORDS
//   PATH = VALUE               exactly                                 PATH ~ VALUE +- MARGIN
//   PATH @ POINT = VALUE       a list of pieces, at a point            PATH covers POINT, PATH misses POINT
//   PATH in SET                a witness
//
// For a model without an exact kernel, POINT may give symbols too, and "= VALUE" is a formula, compared on doubles.
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "model/factor_pieces.hpp"
#include "support.hpp"

namespace hastings {
namespace {

using Json = nlohmann::json;
namespace fs = std::filesystem;

std::vector<fs::path> list_case_files() {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator{fs::path{HASTINGS_SOURCE_DIR} / "tests/cases"}) {
    if (entry.path().extension() == ".toml") {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

/// A point of S or of S x S, at which the program's output is evaluated.
class EvaluationPoint {
 public:
  EvaluationPoint(const Model& model, std::string text) : space_{model.space} {
    const bool has_primes = text.find('\'') != std::string::npos;
    is_destination_ = has_primes && std::ranges::count(text, '=') == std::ssize(space_.get_names()) / 2;
    space_ = has_primes && !is_destination_ ? space_.pairs() : space_;
    point_ = parse_state(space_, strip_primes(std::move(text)));
  }

  [[nodiscard]] bool is_in_set(const std::string& set) const {
    return Set::parse(space_, strip_primes(set)).contains(point_);
  }

  /// Returns the value of the lowest-dimensional piece that contains the point. That piece must be the only one of its
  /// dimension.
  [[nodiscard]] Json evaluate_pieces(const Json& pieces) const {
    std::multimap<int, Json> values_by_dimension;
    for (const Json& piece : pieces) {
      if (is_in_set(piece.at("on"))) {
        values_by_dimension.emplace(piece.at("dimension"),
                                    piece.contains("value") ? piece.at("value") : piece.at("density"));
      }
    }
    if (values_by_dimension.empty()) {
      return "0";
    }
    const auto& [dimension, value] = *values_by_dimension.begin();
    EXPECT_EQ(values_by_dimension.count(dimension), 1) << "pieces overlap";
    return value.is_string() ? Json(parse_formula(space_, strip_primes(value))(point_).get_constant().to_string())
                             : value;
  }

 private:
  [[nodiscard]] std::string strip_primes(std::string text) const {
    std::erase_if(text, [&](char character) { return is_destination_ && character == '\''; });
    return text;
  }

  Space space_;
  bool is_destination_ = false;
  Point point_;
};

void expect_value(const Json& actual, const std::string& assertion) {
  std::smatch match;
  if (std::regex_match(assertion, match, std::regex{R"(~ (\S+) \+- (\S+))"})) {
    const double value =
        actual.is_string() ? parse_exact_number(actual.get<std::string>()).to_double() : actual.get<double>();
    EXPECT_NEAR(value, parse_exact_number(match.str(1)).to_double(), parse_exact_number(match.str(2)).to_double());
  } else {
    EXPECT_FALSE(actual.is_number_float());
    EXPECT_EQ("= " + (actual.is_string() ? actual.get<std::string>() : actual.dump()), assertion);
  }
}

void expect_factor_value(const Json& pieces, const Model& model, const std::string& point,
                         const std::string& expected_formula) {
  const SymbolTable table = make_factor_symbol_table(model);
  const std::vector<double> values = parse_variable_values(table, point);
  const double expected = CompiledExpression{parse_expression(expected_formula, table)}.evaluate(values);
  EXPECT_THAT(evaluate_factor_pieces(pieces, table, values),
              testing::Optional(testing::DoubleNear(expected, 1e-10 * expected)));
}

void expect_json(const Json& output, const fs::path& file, const std::string& expectation) {
  std::string path = "/" + expectation.substr(0, expectation.find(' '));
  std::ranges::replace(path, '.', '/');
  const Json& actual = output.at(Json::json_pointer{path});
  const std::string assertion = expectation.substr(path.size());
  std::smatch match;
  if (std::regex_match(assertion, match, std::regex{"in (.+)"})) {
    std::string point;
    for (const auto& [name, value] : actual.at("point").items()) {
      point += (point.empty() ? "" : ", ") + name + " = " + value.get<std::string>();
    }
    const EvaluationPoint witness{read_model(file), point};
    EXPECT_TRUE(witness.is_in_set(match[1]) && witness.is_in_set(actual.at("on"))) << point;
  } else if (std::regex_match(assertion, match, std::regex{"(covers|misses) (.+)"})) {
    const EvaluationPoint evaluation_point{read_model(file), match[2]};
    EXPECT_EQ(
        std::ranges::any_of(actual, [&](const Json& piece) { return evaluation_point.is_in_set(piece.at("on")); }),
        match[1] == "covers");
  } else if (std::regex_match(assertion, match, std::regex{"@ (.+) = (.+)"}) && read_model(file).step_model) {
    expect_factor_value(actual, read_model(file), match[1], match[2]);
  } else if (std::regex_match(assertion, match, std::regex{"@ (.+) ([=~] .+)"})) {
    expect_value(EvaluationPoint{read_model(file), match[1]}.evaluate_pieces(actual), match[2]);
  } else {
    expect_value(actual, assertion);
  }
}

class EachCase : public testing::TestWithParam<fs::path> {};

INSTANTIATE_TEST_SUITE_P(Files, EachCase, testing::ValuesIn(list_case_files()),
                         [](const testing::TestParamInfo<fs::path>& param_info) {
                           std::string name = param_info.param.parent_path().filename().string() + "_" +
                                              param_info.param.stem().string();
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_P(EachCase, OutputMatchesEmbeddedAssertions) {
  const fs::path& file = GetParam();
  std::vector<std::pair<std::string, std::vector<std::string>>> commands;
  std::istringstream lines{read_file_text(file)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#$ ")) {
      commands.emplace_back(line.substr(3), std::vector<std::string>{});
    } else if (line.starts_with("#> ")) {
      commands.at(commands.size() - 1).second.push_back(line.substr(3));
    }
  }
  ASSERT_FALSE(commands.empty());
  for (const auto& [command, expectations] : commands) {
    SCOPED_TRACE(command);
    std::vector<std::string> arguments = split_command_line(command);
    arguments.insert(arguments.begin() + 1, file.filename().string());
    const int text_exit_code = run_program(arguments, file.parent_path()).exit_code;
    arguments.emplace_back("--json");
    const ProgramResult result = run_program(arguments, file.parent_path());
    ASSERT_EQ("exit = " + std::to_string(result.exit_code),
              expectations.at(0).starts_with("exit") ? expectations[0] : "exit = 0")
        << result.err;
    EXPECT_EQ(text_exit_code, result.exit_code);
    EXPECT_EQ(result.out.empty(), result.exit_code == 2);
    for (const std::string& expectation : expectations) {
      SCOPED_TRACE(expectation);
      if (constexpr std::string_view stderr_prefix = "stderr has "; expectation.starts_with(stderr_prefix)) {
        EXPECT_THAT(result.err, HasSubstr(expectation.substr(stderr_prefix.size())));
      } else if (!expectation.starts_with("exit")) {
        expect_json(Json::parse(result.out), file, expectation);
      }
    }
  }
}

}  // namespace
}  // namespace hastings
