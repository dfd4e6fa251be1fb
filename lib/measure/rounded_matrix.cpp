#include "rounded_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <hastings/exact/error.hpp>
#include <limits>

#include "exact/flint.hpp"
#include "exact/fraction.hpp"

namespace hastings {
namespace {

constexpr int inverse_coincidence_probability = 1000;

/// Whether `value`, in single precision, has so many significant bits that it is unlikely to be an exact fraction.
bool has_full_significand(float value) {
  constexpr int max_trailing_zero_bits = 10;
  return std::countr_zero(std::bit_cast<std::uint32_t>(value)) <= max_trailing_zero_bits;
}

/// Whether `values` are single-precision numbers that were widened to double.
bool is_widened_float(std::span<const double> values) {
  return std::ranges::all_of(values,
                             [](double value) {
                               return std::abs(value) <= std::numeric_limits<float>::max() &&
                                      std::abs(static_cast<float>(value) - value) <= 0x1p-51 * std::abs(value);
                             }) &&
         std::ranges::any_of(values, [](double value) {
           return value != std::floor(value) && has_full_significand(static_cast<float>(value));
         });
}

/// A fast path of `find_simple_fraction`, by continued fractions in floating point. It returns only a fraction that
/// satisfies both conditions with a margin. Any other with no larger denominator is 1000 errors away from it.
std::optional<Rational> guess_simple_fraction(double value, double relative_error) {
  constexpr double margin = 0.99;
  const double error = relative_error * value;
  // The previous and the current convergent.
  std::pair numerators{0.0, 1.0};
  std::pair denominators{1.0, 0.0};
  for (double remainder = value; value > 0x1p-40;) {
    const double quotient = std::floor(remainder);
    numerators = {numerators.second, quotient * numerators.second + numerators.first};
    denominators = {denominators.second, quotient * denominators.second + denominators.first};
    if (!(denominators.second * denominators.second * error * inverse_coincidence_probability <= margin)) {
      break;
    }
    if (std::abs(numerators.second / denominators.second - value) <= margin * error) {
      return Rational{static_cast<std::int64_t>(numerators.second), static_cast<std::int64_t>(denominators.second)};
    }
    remainder = 1 / (remainder - quotient);
  }
  return std::nullopt;
}

/// Applies `find_simple_fraction` to non-zero doubles, with a direct-mapped cache, since simple fractions recur.
class SimpleFractionCache {
 public:
  SimpleFractionCache(const Rational& relative_error, std::size_t value_count)
      : relative_error_{relative_error},
        rounded_error_{relative_error.to_double()},
        slots_(std::bit_ceil(std::min(value_count, max_slot_count))) {}

  /// Returns 0 if `value` is not a simple fraction.
  const Rational& find_fraction(double value) {
    const std::uint64_t hash = std::bit_cast<std::uint64_t>(value) * 0x9E3779B97F4A7C15U >> 47U;
    auto& [cached_value, fraction] = slots_[hash & (slots_.size() - 1)];
    if (std::exchange(cached_value, value) != value) {
      std::optional<Rational> result = guess_simple_fraction(value, rounded_error_);
      if (!result) {
        const Rational binary_value = Rational::from_double(value);
        result = find_simple_fraction(binary_value, relative_error_ * abs(binary_value));
      }
      fraction = std::move(result).value_or(0);
    }
    return fraction;
  }

 private:
  static constexpr std::size_t max_slot_count = std::size_t{1} << 17U;

  Rational relative_error_;
  double rounded_error_;
  std::vector<std::pair<double, Rational>> slots_;
};

}  // namespace

double approximate_value(const Rational& value) {
  if (const Fraction fraction{value}; !fraction.has_overflowed()) {
    return fraction.to_double();
  }
  const fmpq* raw = get_raw(value);
  const auto convert_integer = [](const fmpz& integer) {
    return !COEFF_IS_MPZ(integer)                                            ? static_cast<double>(integer)
           : fmpz_bits(&integer) < std::numeric_limits<double>::max_exponent ? fmpz_get_d(&integer)
                                                                             : std::numeric_limits<double>::quiet_NaN();
  };
  double result = convert_integer(raw->num) / convert_integer(raw->den);
  result = std::isnan(result) ? value.to_double() : result;
  return std::isnormal(result) || value.is_zero() ? result : std::numeric_limits<double>::quiet_NaN();
}

Rational get_double_error() { return {1, 1'000'000'000'000}; }
Rational get_float_error() { return {1, 1 << 20}; }

std::optional<Rational> round_to_float(const Rational& value) {
  const double nearest = value.to_double();
  return std::abs(nearest) <= std::numeric_limits<float>::max()
             ? std::optional{Rational::from_double(static_cast<float>(nearest))}
             : std::nullopt;
}

bool has_full_float_significand(const Rational& value) {
  return has_full_significand(static_cast<float>(value.to_double()));
}

double get_cancellation_error(bool is_single_precision) { return is_single_precision ? 0x1p-21 : 0x1p-50; }

bool can_be_complement(double value, double relative_error, bool is_single_precision) {
  const double unit_count = std::abs(value) / (is_single_precision ? 0x1p-27 : 0x1p-56);
  return std::abs(value) < 1 && unit_count > 0.5 &&
         std::abs(unit_count - std::round(unit_count)) <= unit_count * relative_error;
}

bool is_negative_residue(double value, double relative_error, bool is_single_precision) {
  return value < 0 && -value <= get_cancellation_error(is_single_precision) &&
         can_be_complement(value, relative_error, is_single_precision);
}

std::optional<Rational> find_simple_fraction(const Rational& value, const Rational& error) {
  Rational fraction = find_simplest_fraction(value - error, value + error);
  const Rational denominator = fraction.get_denominator();
  return denominator * denominator * error * inverse_coincidence_probability <= 1 &&
                 fraction.is_zero() == value.is_zero()
             ? std::optional{std::move(fraction)}
             : std::nullopt;
}

std::vector<Rational> compute_sums(const Matrix& matrix, PointId Atom::*index) {
  std::vector<RunningSum> running_sums(std::max(matrix.row_count, matrix.column_count));
  for (auto first = matrix.entries.begin(); first != matrix.entries.end();) {
    const auto last =
        std::find_if(first, matrix.entries.end(), [&](const Atom& entry) { return entry.*index != *first.*index; });
    running_sums[*first.*index].add_terms(std::span{first, last},
                                          [](const Atom& entry) -> const Rational& { return entry.value; });
    first = last;
  }
  std::vector<Rational> sums(running_sums.size());
  std::ranges::transform(running_sums, sums.begin(), &RunningSum::get_total);
  return sums;
}

bool needs_rescaling(const Rational& off_diagonal_sum, bool has_diagonal) {
  return off_diagonal_sum > 1 || (off_diagonal_sum < 1 && !off_diagonal_sum.is_zero() && !has_diagonal);
}

Matrix rescale_rows(Matrix& probabilities) {
  std::vector<Rational> off_diagonal_sums(probabilities.row_count);
  std::vector<bool> has_diagonal(probabilities.row_count);
  for (const Atom& entry : probabilities.entries) {
    if (entry.from != entry.to) {
      off_diagonal_sums[entry.from] += entry.value;
    } else if (!entry.value.is_zero()) {
      has_diagonal[entry.from] = true;
    }
  }
  Matrix changes(probabilities.row_count, probabilities.column_count);
  for (Atom& entry : probabilities.entries) {
    const Rational& sum = off_diagonal_sums[entry.from];
    if (needs_rescaling(sum, has_diagonal[entry.from])) {
      const Rational original = std::exchange(entry.value, entry.value / sum);
      changes.add_entry(entry.from, entry.to, abs(original - entry.value));
    }
  }
  return changes;
}

Matrix convert_float_entries(std::size_t row_count, std::size_t column_count, const FloatEntries& entries) {
  const std::span<const double> values = entries.values;
  if (entries.rows.size() != values.size() || entries.columns.size() != values.size()) {
    throw InputError{fmt::format("convert_float_entries: rows and columns must have {} entries, got {} and {}",
                                 values.size(), entries.rows.size(), entries.columns.size())};
  }
  const bool is_single_precision = entries.is_single_precision || is_widened_float(values);
  const Rational relative_error = is_single_precision ? get_float_error() : get_double_error();
  const double rounded_error = relative_error.to_double();
  Matrix matrix(row_count, column_count);
  matrix.entries = reserve_atoms(values.size());
  // Returns false at the first non-zero value that `convert_value` maps to 0.
  const auto try_set_entries = [&](const auto& convert_value) {
    matrix.entries.clear();
    for (std::size_t i = 0; i < values.size(); ++i) {
      // matrix_kernel accepts a negative diagonal within the relative error.
      if (values[i] == 0 || (values[i] < 0 && entries.rows[i] != entries.columns[i] &&
                             is_negative_residue(values[i], rounded_error, is_single_precision))) {
        continue;
      }
      Rational value = convert_value(values[i]);
      if (value.is_zero()) {
        return false;
      }
      matrix.add_entry(entries.rows[i], entries.columns[i], std::move(value));
    }
    return true;
  };
  SimpleFractionCache cache{relative_error, values.size()};
  if (!try_set_entries([&](double value) { return cache.find_fraction(value); })) {
    try_set_entries(Rational::from_double);
    matrix.relative_error = rounded_error;
  }
  return matrix;
}

}  // namespace hastings
