// Parses expressions and sets in the syntax of model files. Errors are InputError, and quote the invalid text.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/expression/expression.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

using Parameters = std::map<std::string, Rational, std::less<>>;

/// The variables and parameters that an expression may reference.
struct SymbolTable {
  struct Variable {
    std::string name;
    /// For a label coordinate, the index of each label; otherwise empty.
    std::map<std::string, std::size_t, std::less<>> labels;
  };
  std::vector<Variable> variables;
  Parameters parameters;
  /// Further names, such as irrational parameters and draws.
  std::map<std::string, Expression, std::less<>> definitions{};
};

struct FunctionCall {
  std::string name;
  std::vector<Expression> arguments;
};

Expression parse_expression(std::string_view text, const SymbolTable& symbols);
/// Comma-separated comparisons, which may be chained: "0 < x <= 1, sky != rain".
Conditions parse_conditions(std::string_view text, const SymbolTable& symbols);
/// Parses "normal(0, s)", for any function name. The name is empty if `text` does not start with a call.
FunctionCall parse_function_call(std::string_view text, const SymbolTable& symbols);
/// Parses an expression that contains only numbers and `parameters`.
Rational parse_number(std::string_view text, const Parameters& parameters = {});

/// Whether `text` contains a comparison operator, and therefore denotes a set.
bool has_comparison(std::string_view text);

/// Whether `text` is a letter or underscore followed by letters, digits and underscores. Non-ASCII characters count as
/// letters.
bool is_identifier(std::string_view text);

}  // namespace hastings
