// Exceptions for invalid input and for results without an exact form. A failed check is a value (see Verdict), never an
// exception.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hastings {

/// A location in an input file. `line` 0 denotes the whole file, and an empty `file` denotes no file.
struct Location {
  std::string file;
  std::size_t line = 0;

  [[nodiscard]] std::string to_string() const;
};

/// Invalid input, or input that exceeds a documented limit. `what()` has the form "file:line: cause".
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& cause) : InputError{{}, cause} {}
  InputError(Location location, std::string cause);

  [[nodiscard]] const Location& get_location() const { return location_; }
  [[nodiscard]] const std::string& get_cause() const { return cause_; }

 private:
  Location location_;
  std::string cause_;
};

/// No error was detected in the input, but the requested result has no exact form or no proof. An example is a marginal
/// density that contains a logarithm.
class Undecidable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Calls `callback`, and prefixes `location` and `subject` to any Undecidable, and to any InputError that has no
/// location.
template <class Callable>
decltype(auto) run_with_location(const Location& location, std::string_view subject, Callable&& callback) {
  try {
    return callback();
  } catch (InputError& error) {
    if (error.get_location().file.empty()) {
      // Assigning and rethrowing preserves the dynamic type.
      error = InputError{location, std::string{subject} + ": " + error.get_cause()};
    }
    throw;
  } catch (const Undecidable& error) {
    throw Undecidable{InputError{location, std::string{subject} + ": " + error.what()}.what()};
  }
}

/// The suffix of the error message for `unknown_name`: the closest of `valid_names` by edit distance, or a list of them
/// if none is close.
std::string format_suggestion(std::string_view unknown_name, std::span<const std::string> valid_names);

/// Quotes `text` for an error message, truncating it and escaping control characters.
std::string quote_text(std::string_view text);

// Allocation failure. The library throws std::bad_alloc. FLINT and GMP do not support stack unwinding, so it throws
// after their current operation has finished on a reserve. They abort if that is insufficient.

/// Makes FLINT and GMP call `handler` when an allocation fails. `handler` must terminate the process. This replaces
/// their allocators process-wide with ones that use malloc, so call it before other threads use them.
void on_arithmetic_out_of_memory(void (*handler)());

}  // namespace hastings
