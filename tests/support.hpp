// Shared test helpers: factories for measures and models, and matchers for verdicts.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <hastings/gtest.hpp>
#include <string>
#include <vector>

#include "io/verdict_text.hpp"
#include "random_instances.hpp"

namespace hastings {

using matchers::Fails;
using matchers::Holds;
using program::RandomInstances;
using testing::HasSubstr;

inline Rational parse_exact_number(std::string_view text) { return parse_number(text); }
/// Returns the space with one real coordinate for each of `names`.
Space make_real_space(const std::vector<std::string>& names);
Expression parse_formula(const Space& space, std::string_view text);
Measure make_density(const Space& space, std::string_view set, std::string_view density = "1");
/// Returns the joint measure with `density` on `set`, for the state space R.
JointMeasure make_joint_density(std::string_view set, std::string_view density = "1");
Conditions parse_pair_conditions(const Space& space, std::string_view text);
/// Joins one copy of `pattern` for each index below `count`, which replaces {0}.
std::string join_pattern(std::string_view pattern, int count, std::string_view separator = ", ");
/// A model on x0, x1, ..., with density 1 on `support`, and one move with the keys `move`.
Model make_vector_model(int size, const std::string& support, const std::string& move, const std::string& rest = "");

/// Parses `model_text` and returns the verdict of the check `check_name`.
Verdict run_named_check(const std::string& check_name, const std::string& model_text);
std::string explain_verdict(const Verdict& verdict);
/// Returns the message of the InputError that `action` throws, or "" if it throws none.
std::string get_input_error(const std::function<void()>& action);

MATCHER(IsUndecided, "is undecided") { return arg.is_undecided(); }
MATCHER_P(FailsWithin, set, "fails with a witness in the set") {
  return arg.fails() && arg.witness().get_region().contains(arg.witness().point) &&
         Set::parse(arg.witness().space, set).contains(arg.witness().point);
}

struct ProgramResult {
  int exit_code;
  std::string out;
  std::string err;
};
/// Runs the program in this process, with `working_directory` as the current path.
ProgramResult run_program(const std::vector<std::string>& arguments,
                          const std::filesystem::path& working_directory = ".");
/// Splits `command` at whitespace outside double quotes.
std::vector<std::string> split_command_line(const std::string& command);
std::string read_file_text(const std::filesystem::path& file);

/// Creates a temporary directory, and removes it recursively on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::filesystem::path write_file(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace hastings
