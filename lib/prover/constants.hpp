// Recovers the real numbers that the rounded constants in the user's code stand for.
#pragma once

#include <map>
#include <set>

#include "prover/form.hpp"

namespace hastings::prover {

inline constexpr double snapping_tolerance = 1e-14;

/// Whether `value` has so many significant bits that it is probably the result of rounding.
bool is_rounded_constant(double value);

/// Maps positive, rounded `values` to numbers within the relative `snapping_tolerance`. Each is r, r pi or r / pi for a
/// fraction r with few digits, or a square root or logarithm of that, or else a simple function of another of `values`.
/// Those in `bounds` must stay rational. So if one is 2 pi, for example, it is read exactly, and pi as half of it.
std::map<double, Form> snap_constants(const std::set<double>& values, const std::set<double>& bounds);

}  // namespace hastings::prover
