// Formats forms for messages, in the notation of model files: x and x' are the states, and u the draws.
#pragma once

#include <string>

#include "prover/region.hpp"

namespace hastings::prover {

/// If `is_scalar`, the coordinates of a state have no index. A long formula is truncated. A logarithm has no absolute
/// value if `region` gives the sign of its argument.
std::string format_form(const Form& form, bool is_scalar = false, const GuardedRegion* region = nullptr);

/// The names of the free coordinates of the two states. With them, a formula is exact, and a model file can read it.
struct CoordinateNames {
  std::vector<std::string> current;
  std::vector<std::string> next;
  /// Whether "pi" is a name of the user's, so that the constant needs its Greek letter.
  bool is_pi_shadowed = false;
};
std::string format_form(const Form& form, const CoordinateNames& names, const GuardedRegion& region);
/// exp(`exponent`), with its logarithms as factors.
std::string format_exponential(const Form& exponent, const CoordinateNames& names, const GuardedRegion& region);
/// One comparison, or a chain of two, in each string.
std::vector<std::string> format_guards(const GuardedRegion& region, const CoordinateNames& names, bool removes_implied);

std::string format_function_name(const FunctionId& function);

}  // namespace hastings::prover
