// Formats points and regions in the syntax of model files, with the user's coordinate names.
#pragma once

#include <cstddef>
#include <hastings/detail/geometry/region.hpp>
#include <hastings/geometry/space.hpp>
#include <span>
#include <string>

namespace hastings {

/// Whether a set of states is formatted in x or, as a set of proposed states, in x'.
enum class Primes : bool { as_declared, all };

/// `label` in the parser's syntax: quoted, unless it is an identifier or a digit sequence.
std::string format_label_token(const std::string& label);
/// The name of each coordinate.
std::span<const std::string> get_coordinate_names(const Space& space, Primes primes = Primes::as_declared);
/// The label with index `value` if `coordinate` has one, and otherwise the number.
std::string format_coordinate_value(const Coordinate& coordinate, const Rational& value);
/// "x = 1/4, x' = 0"
std::string format_point(const Space& space, std::span<const Rational> point, Primes primes = Primes::as_declared);
/// The same in decimals, for the first `values.size()` coordinates of S x S.
std::string format_values(const Space& space, std::span<const double> values, Primes primes = Primes::as_declared);
/// "0 < x <= 1, x' = x + 1". Empty for the whole space.
std::string format_region(const Space& space, const Region& region, Primes primes = Primes::as_declared);
/// Like `format_region`, for use in a sentence: "all x" for the whole space.
std::string describe_region(const Space& space, const Region& region, Primes primes = Primes::as_declared);

}  // namespace hastings
