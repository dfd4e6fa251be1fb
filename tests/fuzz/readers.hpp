// The fuzz targets. The tests also run them on each file under inputs/.
#pragma once

#include <string_view>

namespace hastings::fuzz {

/// Passes `bytes` to the "expression", "model", "matrix" or "log" reader, and checks the parsed result. Returns false
/// on InputError or Undecidable. Any other exception propagates, and a violated identity throws std::logic_error.
bool run_fuzz_target(std::string_view reader_name, std::string_view bytes);

}  // namespace hastings::fuzz
