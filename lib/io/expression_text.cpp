// Formats expressions as they were written, and the descriptions that consist of them.
#include "expression_text.hpp"

#include <fmt/format.h>

#include <array>
#include <hastings/detail/io/stream_operators.hpp>
#include <ostream>

#include "exact/formula_format.hpp"
#include "expression/function_names.hpp"

namespace hastings {
namespace {

/// Subexpressions may be shared, so the full text can be exponentially longer than the graph.
constexpr std::size_t max_expression_length = 2'000;

using VariableNames = std::span<const std::string>;

std::string get_variable_name(VariableNames names, std::size_t index) {
  return index < names.size() ? names[index] : fmt::format("x[{}]", index);
}

enum class Precedence : std::uint8_t { sum, product, power, primary };

struct ExpressionText {
  [[nodiscard]] std::string format_operand(Precedence min_precedence) const {
    return precedence < min_precedence ? "(" + text + ")" : text;
  }

  std::string text;
  Precedence precedence = Precedence::primary;
  /// The minuend and the subtrahend, if the last operation is a subtraction.
  std::optional<std::pair<std::string, std::string>> subtraction{};
};

struct TextArithmetic {
  static ExpressionText convert_constant(const Rational& constant) {
    return {constant.to_string(), constant.get_sign() < 0 ? Precedence::sum
                                  : constant.is_integer() ? Precedence::primary
                                                          : Precedence::product};
  }

  static void apply_unary(detail::Operation operation, ExpressionText& operand) {
    const auto* function = std::ranges::find(unary_functions, operation, &UnaryFunction::operation);
    if (function != unary_functions.end()) {
      operand = truncate_text({fmt::format("{}({})", function->name, operand.text)});
    } else {
      operand = operand.text == "1" ? ExpressionText{"pi"}
                                    : truncate_text(format_binary(detail::Operation::multiply, operand, {"pi"}));
    }
  }

  static void apply_binary(detail::Operation operation, ExpressionText& left, const ExpressionText& right) {
    left = truncate_text(format_binary(operation, left, right));
  }

  static ExpressionText truncate_text(ExpressionText expression) {
    if (expression.text.size() <= max_expression_length) {
      return expression;
    }
    expression.text.resize(max_expression_length);
    return {expression.text + "..."};
  }

  static ExpressionText format_binary(detail::Operation operation, const ExpressionText& left,
                                      const ExpressionText& right) {
    using detail::Operation;
    const auto format_infix = [&](Precedence precedence, const char* symbol, Precedence right_precedence) {
      return ExpressionText{left.format_operand(precedence) + symbol + right.format_operand(right_precedence),
                            precedence};
    };
    switch (operation) {
      case Operation::add:
        return format_infix(Precedence::sum, " + ", Precedence::product);
      case Operation::subtract:
        return {format_infix(Precedence::sum, " - ", Precedence::product).text, Precedence::sum,
                std::pair{left.text, right.text}};
      case Operation::multiply:
        return right.text == "-1" ? ExpressionText{"-" + left.format_operand(Precedence::product), Precedence::sum}
                                  : format_infix(Precedence::product, "*", Precedence::power);
      case Operation::divide:
        return format_infix(Precedence::product, "/", Precedence::power);
      case Operation::power:
        return {format_infix(Precedence::primary, "^", Precedence::primary).text, Precedence::power};
      default:
        return {fmt::format("{}({}, {})", operation == Operation::min ? "min" : "max", left.text, right.text)};
    }
  }
};

ExpressionText format_expression(const Expression& expression, VariableNames names) {
  return expression.evaluate([&](std::size_t index) { return ExpressionText{get_variable_name(names, index)}; },
                             TextArithmetic{});
}

std::string format_conditions(const Conditions& conditions, VariableNames names) {
  constexpr std::array relations{">", ">=", "=", "!="};
  std::vector<std::string> parts;
  for (const auto& [difference, kind] : conditions) {
    const ExpressionText expression = format_expression(difference, names);
    const auto [left, right] =
        expression.subtraction.value_or(std::pair<std::string, std::string>{expression.text, "0"});
    parts.push_back(fmt::format("{} {} {}", left, relations.at(static_cast<std::size_t>(kind)), right));
  }
  return parts.empty() ? "everywhere" : fmt::to_string(fmt::join(parts, ", "));
}

std::string format_rule(const Rule& rule, VariableNames names) {
  std::vector<std::string> parameters;
  parameters.reserve(rule.parameters.size());
  for (const Expression& parameter : rule.parameters) {
    parameters.push_back(format_expression(parameter, names).text);
  }
  return parameters.empty() ? rule.name() : fmt::format("{}({})", rule.name(), fmt::join(parameters, ", "));
}

std::string format_move_description(const MoveDescription& move, VariableNames names) {
  std::string result = move.name.empty() ? "move" : fmt::format("move \"{}\"", move.name);
  const auto append_field = [&](std::string_view key, const std::string& text) {
    result += fmt::format("\n  {}: {}", key, text);
  };
  append_field("from", format_conditions(move.from, names));
  append_field("probability", format_expression(move.probability, names).text);
  append_field("to", move.to.empty() ? "the current state" : format_conditions(move.to, names));
  if (move.weight) {
    append_field("weight", format_expression(*move.weight, names).text);
  }
  if (move.fold) {
    append_field(move.fold->kind == Fold::Kind::reflect ? "reflect" : "wrap", format_conditions(move.fold->box, names));
  }
  if (move.factor) {
    append_field("factor", format_expression(*move.factor, names).text);
  }
  return result;
}

}  // namespace

std::string format_with_names(const Expression& expression, VariableNames names) {
  return format_expression(expression, names).text;
}
std::string format_with_names(const Conditions& conditions, VariableNames names) {
  return format_conditions(conditions, names);
}

std::string format_in_space(const Space& space, const Expression& expression) {
  return format_expression(expression, space.get_names()).text;
}
std::string format_in_space(const Space& space, const Conditions& conditions) {
  return format_conditions(conditions, space.get_names());
}
std::string format_in_space(const Space& space, const Rule& rule) { return format_rule(rule, space.get_names()); }
std::string format_in_space(const Space& space, const MoveDescription& move) {
  return format_move_description(move, space.get_names());
}

std::ostream& operator<<(std::ostream& out, const Expression& expression) {
  return out << format_expression(expression, {}).text;
}
std::ostream& operator<<(std::ostream& out, const Condition& condition) { return out << Conditions{condition}; }
std::ostream& operator<<(std::ostream& out, const Conditions& conditions) {
  return out << format_conditions(conditions, {});
}
std::ostream& operator<<(std::ostream& out, const Rule& rule) { return out << format_rule(rule, {}); }
std::ostream& operator<<(std::ostream& out, const MoveDescription& move) {
  return out << format_move_description(move, {});
}

std::ostream& operator<<(std::ostream& out, const Value& value) {
  const std::vector<std::size_t> variables = value.get_variables();
  std::vector<std::string> names;
  while (!variables.empty() && names.size() <= variables.back()) {
    names.push_back(get_variable_name({}, names.size()));
  }
  return out << format_formula(value, names);
}

}  // namespace hastings
