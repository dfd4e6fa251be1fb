// Matches the rows of matrix files to the states of a model. No row is dropped or renumbered silently.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "matrix_reader.hpp"

namespace hastings {

/// The keys are those of ModelMatrices.
using MatrixFiles = std::map<std::string, MatrixFile>;

/// Uses the other files and `declared_space` to resolve whether a comment or a leading 0 in each file is a header.
/// Returns `declared_space` if it is set, and otherwise the inferred space: x ranges over the labels of the files, or
/// over 0..n-1, or is real if `files` is empty.
Space resolve_states(MatrixFiles& files, const std::optional<Space>& declared_space,
                     std::vector<std::string>& warnings);

/// The index in `space` of each row of `file`.
std::vector<PointId> match_states(const MatrixFile& file, const Space& space);

}  // namespace hastings
