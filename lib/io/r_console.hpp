// Parses matrices and vectors in the output format of the R console.
#pragma once

#include <string>
#include <vector>

#include "csv.hpp"

namespace hastings {

/// Rewrites space-delimited `rows` as a regular table: drops prompts, joins lines that R wrapped at the console width,
/// and replaces the labels [,1] and [1,] by V1. Other tables are unchanged. `file_name` is used in error messages.
void normalize_r_console(std::vector<CsvRow>& rows, const std::string& file_name);

}  // namespace hastings
