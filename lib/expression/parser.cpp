// Recursive descent over this grammar:
//
//   set        = comparison {"," comparison}          sum     = product {("+" | "-") product}
//   comparison = sum relation sum {relation sum}      product = signed {("*" | "/") signed}
//              | labelled ("=" | "!=") labelled       signed  = ("+" | "-") signed | primary ["^" signed]
//   primary    = number | name | function "(" sum {"," sum} ")" | "(" sum ")"
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/expression/parser.hpp>
#include <hastings/exact/error.hpp>
#include <optional>

#include "function_names.hpp"

namespace hastings {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80U;
}

/// Typographic symbols that occur in formulas pasted from a paper or a word processor, with their ASCII equivalents.
constexpr std::array<std::pair<std::string_view, std::string_view>, 10> typographic_symbols{{{"\u2264", "<="},
                                                                                             {"\u2265", ">="},
                                                                                             {"\u2260", "!="},
                                                                                             {"\u2212", "-"},
                                                                                             {"\u2013", "-"},
                                                                                             {"\u00D7", "*"},
                                                                                             {"\u00B7", "*"},
                                                                                             {"\u2032", "'"},
                                                                                             {"\u2019", "'"},
                                                                                             {"\u00A0", " "}}};

class Parser {
 public:
  Parser(std::string_view text, const SymbolTable& symbols) : remaining_text_{text}, symbols_{symbols} {}

  Expression parse_complete_expression() {
    Expression result = parse_sum();
    expect_end();
    return result;
  }

  FunctionCall parse_complete_call() {
    FunctionCall call{parse_identifier(), {}};
    if (!consume_symbol("(")) {
      return {};
    }
    if (!consume_symbol(")")) {
      do {
        call.arguments.push_back(parse_sum());
      } while (consume_symbol(","));
      expect_closing_parenthesis();
    }
    return is_at_end() ? call : FunctionCall{};
  }

  Conditions parse_complete_set() {
    Conditions result;
    if (!is_at_end()) {
      do {
        if (!try_parse_label_comparison(result)) {
          parse_comparison(result);
        }
      } while (consume_symbol(","));
    }
    for (const std::string_view conjunction : {"and ", "&"}) {
      if (!is_at_end() && remaining_text_.starts_with(conjunction)) {
        throw_syntax_error("a comma, which means \"and\",");
      }
    }
    if (!is_at_end() && (remaining_text_.starts_with("or ") || remaining_text_.starts_with('|'))) {
      throw InputError{"a set has no \"or\"; write each part as a separate piece or move"};
    }
    expect_end();
    return result;
  }

 private:
  /// The ASCII equivalent of the character at `offset`, and its length in bytes.
  [[nodiscard]] std::pair<std::string_view, std::size_t> peek_character(std::size_t offset = 0) const {
    const std::string_view suffix = remaining_text_.substr(offset);
    if (!suffix.empty() && static_cast<unsigned char>(suffix[0]) >= 0x80U) {
      for (const auto& [unicode_symbol, ascii_symbol] : typographic_symbols) {
        if (suffix.starts_with(unicode_symbol)) {
          return {ascii_symbol, unicode_symbol.size()};
        }
      }
    }
    return {suffix.substr(0, 1), 1};
  }

  bool is_at_end() {
    while (!remaining_text_.empty() &&
           std::string_view{" \t\r\n"}.find(peek_character().first) != std::string_view::npos) {
      remaining_text_.remove_prefix(peek_character().second);
    }
    return remaining_text_.empty();
  }

  bool consume_symbol(std::string_view symbol) {
    if (is_at_end()) {
      return false;
    }
    const auto [ascii_symbol, length] = peek_character();
    const std::size_t consumed_length = remaining_text_.starts_with(symbol) ? symbol.size()
                                        : ascii_symbol == symbol            ? length
                                                                            : 0;
    remaining_text_.remove_prefix(consumed_length);
    return consumed_length > 0;
  }

  [[noreturn]] void throw_syntax_error(std::string_view expected) {
    throw InputError{
        fmt::format("expected {} {}", expected, is_at_end() ? "at the end" : "before " + quote_text(remaining_text_))};
  }

  void expect_end() {
    if (!is_at_end()) {
      throw_syntax_error("an operator");
    }
  }

  /// Consumes an identifier with its optional prime. Returns an empty string if the next token is not an identifier.
  std::string parse_identifier() {
    if (is_at_end() || is_digit(remaining_text_[0])) {
      return "";
    }
    std::size_t length = 0;
    while (length < remaining_text_.size() && peek_character(length).second == 1 &&
           (is_letter(remaining_text_[length]) || is_digit(remaining_text_[length]))) {
      ++length;
    }
    std::string result{remaining_text_.substr(0, length)};
    remaining_text_.remove_prefix(length);
    if (length > 0 && peek_character().first == "'") {
      result += '\'';
      remaining_text_.remove_prefix(peek_character().second);
    }
    return result;
  }

  [[nodiscard]] std::optional<std::size_t> find_variable(std::string_view name) const {
    const auto& variables = symbols_.variables;
    const auto match = std::ranges::find(variables, name, &SymbolTable::Variable::name);
    return match == variables.end() ? std::nullopt : std::optional{static_cast<std::size_t>(match - variables.begin())};
  }

  [[nodiscard]] std::optional<std::size_t> find_label_variable(std::string_view name) const {
    const auto variable = find_variable(name);
    return variable && !symbols_.variables[*variable].labels.empty() ? variable : std::nullopt;
  }

  /// Consumes an identifier, a digit sequence, or any text in double quotes, where "" denotes one quote.
  std::string parse_label() {
    if (!consume_symbol("\"")) {
      const std::size_t length = std::min(remaining_text_.find_first_not_of("0123456789"), remaining_text_.size());
      const std::string digits{remaining_text_.substr(0, length)};
      remaining_text_.remove_prefix(length);
      return digits +
             (length > 0 && (remaining_text_.empty() || !is_letter(remaining_text_[0])) ? "" : parse_identifier());
    }
    std::string result;
    for (std::size_t end = 0; (end = remaining_text_.find('"')) != std::string_view::npos; result += '"') {
      result += remaining_text_.substr(0, end);
      remaining_text_.remove_prefix(end + 1);
      if (!remaining_text_.starts_with('"')) {
        return result;
      }
      remaining_text_.remove_prefix(1);
    }
    throw_syntax_error("a closing quote");
  }

  [[nodiscard]] Expression resolve_label_operand(const std::string& operand, std::size_t coordinate) const {
    const SymbolTable::Variable& variable = symbols_.variables[coordinate];
    if (const auto operand_variable = find_label_variable(operand)) {
      if (symbols_.variables[*operand_variable].labels != variable.labels) {
        throw InputError{fmt::format("{} and {} do not have the same list of labels", variable.name, operand)};
      }
      return Expression::make_variable(*operand_variable);
    }
    if (const auto match = variable.labels.find(operand); match != variable.labels.end()) {
      return match->second;
    }
    std::vector<std::string> valid_names;
    valid_names.reserve(variable.labels.size());
    for (const auto& entry : variable.labels) {
      valid_names.push_back(entry.first);
    }
    throw InputError{fmt::format("{} is not a label of {}{}", quote_text(operand), variable.name,
                                 format_suggestion(operand, valid_names))};
  }

  /// Parses a chain of = and != that contains a label coordinate. Otherwise consumes nothing and returns false.
  bool try_parse_label_comparison(Conditions& conditions) {
    const std::string_view saved_text = remaining_text_;
    std::vector<std::string> operands{parse_label()};
    std::vector<bool> equality_flags;
    for (bool is_equality = false;
         (is_equality = consume_symbol("==") || consume_symbol("=")) || consume_symbol("!=");) {
      equality_flags.push_back(is_equality);
      operands.push_back(parse_label());
    }
    const auto label_variable =
        std::ranges::find_if(operands, [&](const auto& text) { return find_label_variable(text).has_value(); });
    if (label_variable == operands.end() || equality_flags.empty() ||
        !(is_at_end() || remaining_text_.starts_with(','))) {
      remaining_text_ = saved_text;
      return false;
    }
    const std::size_t coordinate = *find_label_variable(*label_variable);
    for (std::size_t i = 0; i < equality_flags.size(); ++i) {
      const Expression left = resolve_label_operand(operands[i], coordinate);
      const Expression right = resolve_label_operand(operands[i + 1], coordinate);
      conditions.push_back(equality_flags[i] ? left == right : left != right);
    }
    return true;
  }

  void parse_comparison(Conditions& conditions) {
    using Relation = Condition (*)(const Expression&, const Expression&);
    static const std::array<std::pair<std::string_view, Relation>, 7> relations{
        {{"<=", operator<= },
          {">=", operator>= },
           {"!=", operator!= }, {"==", operator== }, {"<", operator<}, {">", operator> }, {"=", operator== } } };
    Expression left = parse_sum();
    for (bool is_first = true;; is_first = false) {
      const auto* relation =
          std::ranges::find_if(relations, [&](const auto& entry) { return consume_symbol(entry.first); });
      if (relation == relations.end()) {
        if (is_first) {
          throw_syntax_error("one of < <= = != >= >");
        }
        return;
      }
      Expression right = parse_sum();
      conditions.push_back(relation->second(left, right));
      left = std::move(right);
    }
  }

  Expression parse_sum() {
    Expression result = parse_product();
    for (bool is_addition = false; (is_addition = consume_symbol("+")) || consume_symbol("-");) {
      result = is_addition ? std::move(result) + parse_product() : std::move(result) - parse_product();
    }
    return result;
  }

  Expression parse_product() {
    Expression result = parse_signed_power();
    for (bool is_multiplication = false; (is_multiplication = consume_symbol("*")) || consume_symbol("/");) {
      result = is_multiplication ? std::move(result) * parse_signed_power() : std::move(result) / parse_signed_power();
    }
    return result;
  }

  Expression parse_signed_power() {
    limits::nesting.validate_count(++depth_);
    Expression result = consume_symbol("-")   ? -parse_signed_power()
                        : consume_symbol("+") ? parse_signed_power()
                                              : parse_power();
    --depth_;
    return result;
  }

  Expression parse_power() {
    Expression base = parse_primary();
    return consume_symbol("^") || consume_symbol("**") ? pow(std::move(base), parse_signed_power()) : base;
  }

  Expression parse_primary() {
    if (consume_symbol("(")) {
      Expression inner = parse_sum();
      expect_closing_parenthesis();
      return inner;
    }
    if (!is_at_end() && (is_digit(remaining_text_[0]) || remaining_text_[0] == '.')) {
      return parse_literal();
    }
    const std::string identifier = parse_identifier();
    if (identifier.empty()) {
      throw_syntax_error("a number, a name or a parenthesis");
    }
    return consume_symbol("(") ? parse_call(identifier) : resolve_identifier(identifier);
  }

  void expect_closing_parenthesis() {
    if (!consume_symbol(")")) {
      throw_syntax_error("a closing parenthesis");
    }
  }

  Expression parse_literal() {
    const auto skip_characters = [&](std::size_t offset, std::string_view characters) {
      return std::min(remaining_text_.find_first_not_of(characters, offset), remaining_text_.size());
    };
    std::size_t length = skip_characters(0, "0123456789.");
    if (skip_characters(length, "eE") == length + 1) {
      const std::size_t exponent_offset = skip_characters(length + 1, "+-");
      length = skip_characters(exponent_offset, "0123456789") > exponent_offset
                   ? skip_characters(exponent_offset, "0123456789")
                   : length;
    }
    const std::optional<Rational> value = Rational::parse(remaining_text_.substr(0, length));
    if (!value) {
      throw InputError{quote_text(remaining_text_.substr(0, length)) + " is not a number"};
    }
    remaining_text_.remove_prefix(length);
    return *value;
  }

  Expression parse_call(const std::string& function_name) {
    const auto* unary = std::ranges::find(unary_functions, function_name, &UnaryFunction::name);
    if (function_name != "min" && function_name != "max" && unary == unary_functions.end()) {
      std::string names = "min, max";
      for (const UnaryFunction& function : unary_functions) {
        names += fmt::format(", {}", function.name);
      }
      throw InputError{fmt::format("unknown function {}; the functions are {}, and a product needs a *",
                                   quote_text(function_name), names)};
    }
    Expression result = parse_sum();
    if (unary != unary_functions.end()) {
      result = Expression::make_unary(unary->operation, std::move(result));
    } else if (!consume_symbol(",")) {
      throw_syntax_error("a comma and a second argument of " + function_name);
    } else {
      do {
        result = function_name == "min" ? min(std::move(result), parse_sum()) : max(std::move(result), parse_sum());
      } while (consume_symbol(","));
    }
    expect_closing_parenthesis();
    return result;
  }

  [[nodiscard]] Expression resolve_identifier(const std::string& identifier) const {
    if (find_label_variable(identifier)) {
      throw InputError{identifier + " takes labels, which allow only = and != with a label, and only in a set"};
    }
    if (const auto variable = find_variable(identifier)) {
      return Expression::make_variable(*variable);
    }
    if (const auto parameter = symbols_.parameters.find(identifier); parameter != symbols_.parameters.end()) {
      return parameter->second;
    }
    if (const auto definition = symbols_.definitions.find(identifier); definition != symbols_.definitions.end()) {
      return definition->second;
    }
    if (identifier == "pi" || identifier == "\u03C0") {
      return Expression::get_pi();
    }
    if (identifier.ends_with('\'') && find_variable(identifier.substr(0, identifier.size() - 1))) {
      throw InputError{identifier + " is a proposed value, which is not allowed here; remove the prime"};
    }
    if (identifier == "inf" || identifier == "Inf" || identifier == "infinity" || identifier == "\u221E") {
      throw InputError{
          quote_text(identifier) +
          " is not a number; omit an infinite bound, as in \"x > 0\", and give an integer range finite endpoints"};
    }
    std::vector<std::string> valid_names;
    valid_names.reserve(symbols_.variables.size());
    for (const SymbolTable::Variable& variable : symbols_.variables) {
      valid_names.push_back(variable.name);
    }
    for (const auto& parameter : symbols_.parameters) {
      valid_names.push_back(parameter.first);
    }
    for (const auto& definition : symbols_.definitions) {
      valid_names.push_back(definition.first);
    }
    throw InputError{"unknown name " + quote_text(identifier) +
                     (valid_names.empty() ? "; expected a number" : format_suggestion(identifier, valid_names))};
  }

  std::string_view remaining_text_;
  const SymbolTable& symbols_;
  std::size_t depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text, const SymbolTable& symbols) {
  return Parser{text, symbols}.parse_complete_expression();
}

Conditions parse_conditions(std::string_view text, const SymbolTable& symbols) {
  return Parser{text, symbols}.parse_complete_set();
}

FunctionCall parse_function_call(std::string_view text, const SymbolTable& symbols) {
  return Parser{text, symbols}.parse_complete_call();
}

Rational parse_number(std::string_view text, const Parameters& parameters) {
  if (std::optional<Rational> literal = Rational::parse(text)) {
    return std::move(*literal);
  }
  const Expression number = parse_expression(text, {{}, parameters});
  if (!number.is_constant()) {
    throw InputError{quote_text(text) + " must be a rational number here; write a fraction or a decimal"};
  }
  return number.to_value().get_constant();
}

bool has_comparison(std::string_view text) {
  return text.find_first_of("<=>") != std::string_view::npos ||
         std::ranges::any_of(typographic_symbols, [&](const auto& entry) {
           return entry.second.ends_with('=') && text.find(entry.first) != std::string_view::npos;
         });
}

bool is_identifier(std::string_view text) {
  return !text.empty() && is_letter(text[0]) &&
         std::ranges::all_of(text, [](char c) { return is_letter(c) || is_digit(c); }) &&
         std::ranges::none_of(typographic_symbols,
                              [&](const auto& entry) { return text.find(entry.first) != std::string_view::npos; });
}

}  // namespace hastings
