// Reads entire files as UTF-8 text.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace hastings {

/// Throws InputError if `file` cannot be read completely, or is not text.
std::string read_file(const std::filesystem::path& file);
/// Drops a byte-order mark. Throws InputError, naming `file`, on UTF-16 or binary data.
std::string_view decode_text(std::string_view bytes, const std::string& file);

}  // namespace hastings
