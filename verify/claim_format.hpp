// Formats the instances and the values of claims, each on one line.
#pragma once

#include <functional>
#include <hastings/model/model.hpp>
#include <string>
#include <vector>

namespace hastings::program {

/// One line of the description of an instance, such as its target.
struct InstanceField {
  friend bool operator==(const InstanceField&, const InstanceField&) = default;

  std::string label;
  std::string text;
};

/// Describes the parameters, target, joint, proposals and references of `model`, which must have one coordinate.
std::vector<InstanceField> describe_model(const Model& model);
/// Formats the name and the parameters of `rule`, as in "two-stage (k = 1)".
std::string format_rule(const Rule& rule, const Space& space);

/// "yes", "no" or "undecided".
std::string format_yes_no(const Verdict& verdict);
std::string format_yes_no(bool is_true);
/// The states of a space with one finite coordinate.
std::vector<Point> list_finite_states(const Space& space);
/// Formats `get_value` at each state of `space`, which has one finite coordinate, as in "(1/2, 3/4)".
std::string format_by_state(const Space& space, const std::function<Amount(const Point&)>& get_value);
/// Formats a finite `kernel` row by row, as in "(0, 1; 0, 1)".
std::string format_kernel_matrix(const Kernel& kernel);
/// Formats `measure` as a vector or a matrix of masses if its space is finite, and otherwise as a list of pieces.
std::string format_measure_line(const Measure& measure);

}  // namespace hastings::program
