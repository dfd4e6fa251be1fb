#include "rounding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>

#include "measure/rounded_matrix.hpp"

namespace hastings {
namespace {

/// The relative error of a double that is the result of a few operations.
Rational get_ulp_error() { return {1, std::int64_t{1} << 51}; }

/// The first row or column whose sum differs from 1 by more than its errors and 1e-12.
std::optional<std::size_t> find_invalid_sum(const Matrix& values, const Matrix& errors, PointId Atom::*index) {
  const std::vector<Rational> sums = compute_sums(values, index);
  const std::vector<Rational> tolerances = compute_sums(errors, index);
  for (std::size_t i = 0; i < values.row_count; ++i) {
    if (abs(sums[i] - 1) > tolerances[i] + get_double_error()) {
      return i;
    }
  }
  return std::nullopt;
}

std::string format_sum(const Rational& sum) {
  constexpr std::size_t max_fraction_bits = 40;
  if (sum.get_bit_length() >= max_fraction_bits) {
    return fmt::format("{:.15g}", sum.to_double());
  }
  return sum.is_integer() ? sum.to_string() : fmt::format("{} ({:.12g})", sum.to_string(), sum.to_double());
}

constexpr const char* uncertain_zero_warning = ", although a 0 may be a rounded positive number";

std::string describe_exact_interpretation(const RoundedInput& input) {
  return input.description + "; results use its numbers exactly as written" +
         (input.has_uncertain_zeros ? uncertain_zero_warning : "");
}

Matrix drop_zeros(const Matrix& matrix) {
  Matrix result(matrix.row_count, matrix.column_count);
  result.relative_error = matrix.relative_error;
  result.entries = reserve_atoms(matrix.entries.size());
  std::ranges::copy_if(matrix.entries, std::back_inserter(result.entries),
                       [](const Atom& entry) { return !entry.value.is_zero(); });
  return result;
}

/// Whether the entries of `matrix`, as undirected edges, connect all states.
bool is_connected(const Matrix& matrix) {
  boost::disjoint_sets_with_storage<> components{matrix.row_count};
  std::size_t component_count = matrix.row_count;
  for (const Atom& entry : matrix.entries) {
    if (components.find_set(entry.from) != components.find_set(entry.to)) {
      components.union_set(entry.from, entry.to);
      --component_count;
    }
  }
  return component_count == 1;
}

/// Visits each entry that may be rounded, with its digit counts. Only fractions are skipped.
template <class Visitor>
void for_each_decimal(const MatrixFile& file, const Visitor& visit) {
  auto digits = file.decimals.begin();
  for (std::size_t index = 0; index < file.values.entries.size(); ++index) {
    const Atom& entry = file.values.entries[index];
    if (digits != file.decimals.end() && digits->entry_index == index) {
      visit(entry, *digits++);
    } else if (entry.value.is_integer()) {
      visit(entry, DecimalDigits{index, static_cast<std::int32_t>(entry.value.to_string().size()), 0});
    }
  }
}

}  // namespace

MatrixInterpreter::MatrixInterpreter(MatrixFile file, std::string key, bool is_exact)
    : file_{std::move(file)},
      key_{std::move(key)},
      format_{file_},
      is_rounded_{!is_exact && format_.is_rounded()},
      is_stochastic_{key_ == "kernel" || key_ == "proposal"},
      row_sum_error_{is_stochastic_ ? compute_row_sum_error(file_.values) : 0} {
  if (-file_.min_entry > (is_rounded_ && is_stochastic_ ? format_.get_arithmetic_error() : get_double_error())) {
    throw InputError{fmt::format("the entry {:g} is negative", file_.min_entry.to_double())};
  }
  if (row_sum_error_ > get_double_error()) {
    validate_sums();
  }
}

void MatrixInterpreter::validate_sums() const {
  const Matrix errors = compute_errors();
  const std::optional<std::size_t> row = find_invalid_sum(file_.values, errors, &Atom::from);
  if (!row) {
    return;
  }
  const Rational sum = compute_sums(file_.values, &Atom::from)[*row];
  std::string hint;
  if (!find_invalid_sum(file_.values, errors, &Atom::to)) {
    hint = "; the columns sum to 1, so transpose the matrix";
  } else if (is_rounded_) {
    hint = fmt::format(
        "; {} explains a difference of at most {:.2g}",
        (format_.describe_precision().ends_with("precision") ? "" : "rounding to ") + format_.describe_precision(),
        compute_sums(errors, &Atom::from)[*row].to_double());
  } else if (abs(sum - 1) < Rational{1, 50}) {
    hint = "; its numbers are treated as exact, so write fractions, or save a file with more than 3 significant digits";
  }
  throw InputError{
      {file_.location.file, file_.row_lines.empty() ? file_.location.line : file_.row_lines[*row]},
      fmt::format("row {}{} sums to {}, not 1{}", *row + 1,
                  file_.labels.empty() ? "" : " (" + quote_text(file_.labels[*row]) + ")", format_sum(sum), hint)};
}

Matrix MatrixInterpreter::compute_errors() const {
  Matrix errors(file_.values.row_count, file_.values.column_count);
  if (is_rounded_) {
    const Rational arithmetic_error = format_.get_arithmetic_error();
    for_each_decimal(file_, [&](const Atom& entry, const DecimalDigits& digits) {
      errors.add_entry(entry.from, entry.to, format_.get_print_error(digits) + entry.value * arithmetic_error);
    });
    add_zero_errors(errors);
  }
  return errors;
}

/// Adds error bounds for the zeros that have no entry. Unless the format is known to be fixed-point or zeros disconnect
/// the states, only a zero weight or the reverse of a transition gets a bound.
void MatrixInterpreter::add_zero_errors(Matrix& errors) const {
  const Rational zero_error = format_.get_zero_error();
  const Matrix& values = file_.values;
  if (zero_error.is_zero()) {
    return;
  }
  std::vector<std::pair<PointId, PointId>> indices;
  indices.reserve(values.entries.size());
  for (const Atom& entry : values.entries) {
    indices.emplace_back(entry.from, entry.to);
  }
  std::ranges::sort(indices);
  const auto add_error_if_zero = [&](PointId row, PointId column) {
    if (!std::ranges::binary_search(indices, std::pair{row, column})) {
      errors.add_entry(row, column, zero_error);
    }
  };
  if (values.column_count == 1 || (file_.is_dense && (format_.is_fixed_point() || !is_connected(values)))) {
    for (PointId row = 0; row < values.row_count; ++row) {
      for (PointId column = 0; column < values.column_count; ++column) {
        add_error_if_zero(row, column);
      }
    }
    return;
  }
  for (const Atom& entry : values.entries) {
    add_error_if_zero(entry.to, entry.from);
  }
}

RoundedInput MatrixInterpreter::describe_input() const {
  RoundedInput input{key_, fmt::format("{} has {}", file_.location.file, format_.describe_precision())};
  const Matrix& values = file_.values;
  double max_print_error = 0;
  for_each_decimal(file_, [&](const Atom& entry, const DecimalDigits& digits) {
    if (is_stochastic_ && entry.from == entry.to) {
      return;
    }
    const Rational error = format_.get_print_error(digits);
    if (entry.value.is_zero()) {
      input.has_uncertain_zeros = input.has_uncertain_zeros || !error.is_zero();
    } else {
      max_print_error = std::max(max_print_error, std::exp(compute_log_abs(error) - compute_log_abs(entry.value)));
    }
  });
  input.relative_error = max_print_error + format_.get_arithmetic_error().to_double();
  const bool has_omitted_zeros = values.entries.size() < values.row_count * values.column_count;
  input.has_uncertain_zeros = input.has_uncertain_zeros || (has_omitted_zeros && !format_.get_zero_error().is_zero() &&
                                                            (!is_stochastic_ || format_.is_fixed_point()));
  return input;
}

std::optional<MatrixInterpretation> MatrixInterpreter::recover_fractions() const {
  MatrixInterpretation result{file_.values};
  const Rational arithmetic_error = format_.get_arithmetic_error();
  for (const DecimalDigits& digits : file_.decimals) {
    Rational& value = result.values.entries[digits.entry_index].value;
    if (value.is_zero()) {
      continue;
    }
    // The narrower interval admits larger denominators.
    const Rational print_error = format_.get_print_error(digits);
    std::optional<Rational> fraction = find_simple_fraction(value, print_error + value * get_ulp_error());
    fraction = fraction ? fraction : find_simple_fraction(value, print_error + value * arithmetic_error);
    if (!fraction) {
      return std::nullopt;
    }
    if (*fraction != value && !std::exchange(result.has_recovered_fractions, true)) {
      result.warning =
          fmt::format("{}: long decimals were read as the simple fractions that round to them, such as {} for {}",
                      file_.location.file, fraction->to_string(), value.to_double());
    }
    value = std::move(*fraction);
  }
  if (is_stochastic_ && !compute_row_sum_error(result.values).is_zero()) {
    return std::nullopt;
  }
  result.values = drop_zeros(result.values);
  const RoundedInput& input = result.input.emplace(describe_input());
  if (input.has_uncertain_zeros) {
    result.warning =
        result.warning.empty() ? describe_exact_interpretation(input) : result.warning + uncertain_zero_warning;
  }
  return result;
}

MatrixInterpretation MatrixInterpreter::get_preferred_interpretation() const {
  if (is_rounded_ && format_.has_long_decimals()) {
    std::optional<MatrixInterpretation> fractions = recover_fractions();
    return fractions ? std::move(*fractions) : get_rounded_interpretation();
  }
  if (is_rounded_ && row_sum_error_.is_zero()) {
    const RoundedInput input = describe_input();
    return {.values = drop_zeros(file_.values), .input = input, .warning = describe_exact_interpretation(input)};
  }
  return get_rounded_interpretation();
}

MatrixInterpretation MatrixInterpreter::get_rounded_interpretation() const {
  MatrixInterpretation result{drop_zeros(file_.values)};
  const Matrix row_adjustments = row_sum_error_.is_zero() ? Matrix(0, 0) : rescale_rows(result.values);
  if (!is_rounded_ && row_adjustments.entries.empty()) {
    return result;
  }
  Matrix& errors = result.errors.emplace(compute_errors());
  std::ranges::copy(row_adjustments.entries, std::back_inserter(errors.entries));
  RoundedInput& input = result.input.emplace(
      is_rounded_ ? describe_input()
                  : RoundedInput{key_, file_.location.file + " has row sums that are not exactly 1",
                                 row_sum_error_.to_double()});
  input.has_exact_interpretation = row_sum_error_ <= get_double_error();
  result.warning = input.description + ", so its numbers are treated as rounded";
  if (!input.has_exact_interpretation) {
    result.warning += fmt::format("; the diagonal absorbs row sum errors of up to {:.2g}", row_sum_error_.to_double());
  }
  if (!row_adjustments.entries.empty()) {
    result.warning += "; rows with no remaining mass for the diagonal were scaled to sum to 1";
  }
  return result;
}

Rational compute_row_sum_error(const Matrix& matrix) {
  Rational max_error;
  for (const Rational& sum : compute_sums(matrix, &Atom::from)) {
    max_error = sum == 1 ? max_error : std::max(max_error, abs(sum - 1));
  }
  return max_error;
}

double compute_relative_error(const Matrix& values, const Matrix& errors) {
  const auto compute_totals = [&](const Matrix& matrix) {
    std::vector<double> result(values.column_count == 1 ? 1 : values.row_count);
    for (const Atom& entry : matrix.entries) {
      result[values.column_count == 1 ? 0 : entry.from] +=
          values.column_count == 1 || entry.from != entry.to ? entry.value.to_double() : 0;
    }
    return result;
  };
  const std::vector<double> value_totals = compute_totals(values);
  const std::vector<double> error_totals = compute_totals(errors);
  double max_error = get_ulp_error().to_double();
  for (std::size_t i = 0; i < value_totals.size(); ++i) {
    max_error = std::max(max_error, value_totals[i] == 0 ? 0 : error_totals[i] / value_totals[i]);
  }
  return max_error;
}

}  // namespace hastings
