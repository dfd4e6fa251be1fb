#include "support.hpp"

#include <fmt/format.h>

#include <fstream>
#include <iomanip>
#include <random>
#include <sstream>

#include "command_line.hpp"

namespace hastings {

Space make_real_space(const std::vector<std::string>& names) {
  std::vector<Coordinate> coordinates;
  std::ranges::transform(names, std::back_inserter(coordinates), Coordinate::real);
  return Space{coordinates};
}

Expression parse_formula(const Space& space, std::string_view text) {
  return parse_expression(text, space.make_symbol_table());
}

Measure make_density(const Space& space, std::string_view set, std::string_view density) {
  return with_density(Set::parse(space, set), parse_formula(space, density));
}

JointMeasure make_joint_density(std::string_view set, std::string_view density) {
  return JointMeasure{make_density(Space{}.pairs(), set, density)};
}

Conditions parse_pair_conditions(const Space& space, std::string_view text) {
  return parse_conditions(text, space.pairs().make_symbol_table());
}

std::string join_pattern(std::string_view pattern, int count, std::string_view separator) {
  std::vector<std::string> items;
  items.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    items.push_back(fmt::format(fmt::runtime(pattern), i));
  }
  return fmt::to_string(fmt::join(items, separator));
}

Model make_vector_model(int size, const std::string& support, const std::string& move, const std::string& rest) {
  return parse_model(fmt::format("coordinates = [{}]\ntarget = [{{ on = \"{}\", density = 1 }}]\nmove = [{{ {} }}]\n{}",
                                 join_pattern("\"x{0}\"", size), support, move, rest));
}

Verdict run_named_check(const std::string& check_name, const std::string& model_text) {
  const CheckReport report = check(parse_model(model_text), {check_name});
  const Check* named_check = report.find(check_name);
  if (named_check == nullptr) {
    throw std::logic_error{"the model has no check " + check_name};
  }
  return named_check->verdict;
}

std::string explain_verdict(const Verdict& verdict) { return testing::PrintToString(verdict); }

std::string get_input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

ProgramResult run_program(const std::vector<std::string>& arguments, const std::filesystem::path& working_directory) {
  const std::filesystem::path previous_directory = std::filesystem::current_path();
  std::filesystem::current_path(working_directory);
  std::ostringstream out;
  std::ostringstream err;
  const program::ExitCode exit_code = program::run_command_line(arguments, out, err);
  std::filesystem::current_path(previous_directory);
  return {static_cast<int>(exit_code), out.str(), err.str()};
}

std::vector<std::string> split_command_line(const std::string& command) {
  std::vector<std::string> arguments;
  std::istringstream stream{command};
  for (std::string argument; stream >> std::quoted(argument);) {
    arguments.push_back(argument);
  }
  return arguments;
}

std::string read_file_text(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream{file}.rdbuf();
  return text.str();
}

TemporaryDirectory::TemporaryDirectory()
    : path_{std::filesystem::temp_directory_path() / ("hastings-" + std::to_string(std::random_device{}()))} {
  std::filesystem::create_directories(path_);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored_error;
  std::filesystem::remove_all(path_, ignored_error);
}

std::filesystem::path TemporaryDirectory::write_file(const std::string& name, std::string_view text) const {
  std::ofstream{path_ / name, std::ios::binary} << text;
  return path_ / name;
}

}  // namespace hastings
