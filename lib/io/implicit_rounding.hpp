// Infers rounding that is not evident from the digit counts of a file.
#pragma once

#include <optional>

#include "matrix_reader.hpp"

namespace hastings {

/// Returns `file` with the digit counts that it may have been rounded to, in two cases; otherwise nullopt.
/// - The longest integers of a vector have 6 digits, as %g writes the numbers from 1e5 to 1e6.
/// - Doubles were rounded to at most 10 decimal places, and then saved with at least 15 digits.
std::optional<MatrixFile> infer_implicit_rounding(const MatrixFile& file);

}  // namespace hastings
