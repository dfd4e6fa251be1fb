// Exact and rounded interpretations of a matrix whose numbers may be rounded. The output format must neither make a
// correct kernel fail nor an incorrect one pass.
#pragma once

#include <hastings/model/model.hpp>
#include <optional>
#include <string>

#include "matrix_reader.hpp"
#include "number_format.hpp"

namespace hastings {

struct MatrixInterpretation {
  Matrix values;
  /// A bound on the absolute error of each entry; nullopt if `values` is treated as exact.
  std::optional<Matrix> errors{};
  /// Unset if the numbers cannot have been rounded.
  std::optional<RoundedInput> input{};
  /// Empty if there is no warning.
  std::string warning{};
  /// Whether some decimal was replaced by a different fraction.
  bool has_recovered_fractions = false;
};

class MatrixInterpreter {
 public:
  /// `key` is as for RoundedInput. The rows of a "kernel" or "proposal" must sum to 1: throws InputError if a row sum
  /// differs by more than its rounding error. If `is_exact`, no number is treated as rounded.
  MatrixInterpreter(MatrixFile file, std::string key, bool is_exact);

  /// Whether `get_preferred_interpretation` can differ from `get_rounded_interpretation`.
  [[nodiscard]] bool is_rounded() const { return is_rounded_; }
  /// Short decimals as written, or long decimals as simple fractions, if the rows then sum to exactly 1. Otherwise the
  /// rounded interpretation.
  [[nodiscard]] MatrixInterpretation get_preferred_interpretation() const;
  /// The numbers as written, with their error bounds.
  [[nodiscard]] MatrixInterpretation get_rounded_interpretation() const;

 private:
  [[nodiscard]] Matrix compute_errors() const;
  void add_zero_errors(Matrix& errors) const;
  [[nodiscard]] std::optional<MatrixInterpretation> recover_fractions() const;
  [[nodiscard]] RoundedInput describe_input() const;
  void validate_sums() const;

  MatrixFile file_;
  std::string key_;
  NumberFormat format_;
  bool is_rounded_;
  bool is_stochastic_;
  /// The maximum of |row sum - 1|, if the rows must sum to 1.
  Rational row_sum_error_;
};

/// The maximum of |row sum - 1|.
Rational compute_row_sum_error(const Matrix& matrix);

/// See Rounding::relative_error.
double compute_relative_error(const Matrix& values, const Matrix& errors);

}  // namespace hastings
