// Utilities shared by floating-point matrices and rounded matrix files: error bounds, simple fractions and row sums.
#pragma once

#include <hastings/measure/builders.hpp>
#include <optional>
#include <vector>

namespace hastings {

/// The relative error of a number computed in double precision. The rounding of the argument alone gives exp(-700) an
/// error of 1e-13.
Rational get_double_error();
/// The relative error in single precision: 2^-20, which is 8 machine epsilons.
Rational get_float_error();

/// Matrices with fewer entries are processed in exact arithmetic only, which takes a few milliseconds.
inline constexpr std::size_t min_float_path_entry_count = 1000;

/// `value` within a relative 3 machine epsilons, several times as fast as `to_double`. Returns NaN unless `value` is 0
/// or the result is a normal number, so that no comparison with an overflowed or underflowed number is true.
double approximate_value(const Rational& value);

/// The suffix of the description of a file of single-precision numbers.
inline constexpr const char* single_precision_description = "single precision";

/// The nearest single-precision number; nullopt if `value` is outside their range.
std::optional<Rational> round_to_float(const Rational& value);
/// Whether a single-precision number has so many significant bits that it is unlikely to be an exact dyadic fraction.
bool has_full_float_significand(const Rational& value);

/// The absolute error of a probability that was computed as 1 minus other probabilities: 4 machine epsilons.
double get_cancellation_error(bool is_single_precision);
/// Whether `value` may be such a difference: within `relative_error`, it is a non-zero multiple of 2^-56, or of 2^-27
/// in single precision. Those are the units in the last place of 1/16.
bool can_be_complement(double value, double relative_error, bool is_single_precision);
/// Whether `value` is negative, and may be such a difference whose exact value is 0.
bool is_negative_residue(double value, double relative_error, bool is_single_precision);

/// The simplest fraction within `error` of `value`, if the probability of a coincidental match with so small a
/// denominator is below 1/1000.
std::optional<Rational> find_simple_fraction(const Rational& value, const Rational& error);

/// The sums of the rows if `index` is &Atom::from, or of the columns if it is &Atom::to.
std::vector<Rational> compute_sums(const Matrix& matrix, PointId Atom::*index);

/// A kernel's diagonal absorbs the difference between a row sum and 1. Returns whether it cannot, because it would
/// become negative, or is 0 and would become positive.
bool needs_rescaling(const Rational& off_diagonal_sum, bool has_diagonal);
/// Divides each row that needs rescaling by its off-diagonal sum. Returns the absolute change of each entry.
Matrix rescale_rows(Matrix& probabilities);

}  // namespace hastings
