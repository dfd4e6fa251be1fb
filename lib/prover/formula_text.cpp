#include "prover/formula_text.hpp"

#include <fmt/format.h>

#include <map>

#include "prover/evaluator.hpp"
#include "prover/feasibility.hpp"
#include "prover/functions.hpp"
#include "prover/substitution.hpp"

namespace hastings::prover {
namespace {

constexpr std::size_t max_formula_length = 400;
constexpr std::size_t max_named_term_count = 5'000;

/// Removing a guard may take a call of the solver.
constexpr std::size_t max_simplified_guard_count = 24;

struct Comparison {
  std::string left;
  std::string_view relation;
  std::string right;
};

/// Removes the guards that the others imply, unless one may be undefined without them.
std::vector<Guard> remove_implied_guards(std::vector<Guard> guards) {
  const auto is_regular = [](const Guard& guard) {
    return guard.get_features() == (guard.get_features() & Atom::has_parameter);
  };
  if (guards.size() > max_simplified_guard_count || !std::ranges::all_of(guards, is_regular)) {
    return guards;
  }
  for (std::size_t i = guards.size(); i-- > 0;) {
    // The bounds of a coordinate are what a reader looks for.
    if (guards[i].get_variables().size() == 1) {
      continue;
    }
    std::vector<Guard> others = guards;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    if (GuardedRegion region; add_substituted_guards(region, others) && is_implied(guards[i], region)) {
      guards = std::move(others);
    }
  }
  return guards;
}

class FormulaWriter {
 public:
  FormulaWriter(bool is_scalar, const GuardedRegion* region) : is_scalar_{is_scalar}, region_{region} {}
  FormulaWriter(const CoordinateNames& names, const GuardedRegion& region) : names_{&names}, region_{&region} {}

  /// Positive terms come first.
  std::string format_sum(const Form& form) {
    std::string text;
    for (const int sign : {1, -1}) {
      for (const Term& term : form.get_terms()) {
        if (term.coefficient.get_sign() == sign) {
          text += text.empty() ? (sign > 0 ? "" : "-") : (sign > 0 ? " + " : " - ");
          if (!try_count_term()) {
            return text + "...";
          }
          text += format_magnitude(term);
        }
      }
    }
    return text.empty() ? "0" : text;
  }

  std::string format_exponential(const Form& exponent) {
    Rational constant = 1;
    std::vector<std::string> numerator;
    std::vector<std::string> denominator;
    std::vector<Term> other_terms;
    for (const Term& term : exponent.get_terms()) {
      if (!is_single_atom(term, Atom::Kind::log)) {
        other_terms.push_back(term);
        continue;
      }
      const Form& argument = term.monomial[0].atom->get_argument();
      const Rational power = abs(term.coefficient);
      if (argument.to_rational() && power.is_integer() && power < 64) {
        constant = constant * pow(*argument.to_rational(), term.coefficient.to_integer().value());
        continue;
      }
      const std::string magnitude = format_absolute_value(argument);
      const std::string base = argument.get_terms().size() > 1 && !magnitude.starts_with("abs(") ? "(" + magnitude + ")"
                               : magnitude.starts_with('-')                                      ? "(" + magnitude + ")"
                                                                                                 : magnitude;
      (term.coefficient.get_sign() > 0 ? numerator : denominator)
          .push_back(power == 1                ? base
                     : power == Rational{1, 2} ? "sqrt(" + magnitude + ")"
                     : power.is_integer()      ? base + "^" + power.to_string()
                                               : base + "^(" + power.to_string() + ")");
    }
    if (!other_terms.empty()) {
      numerator.push_back("exp(" + format_sum(Form::from_terms(std::move(other_terms))) + ")");
    }
    if (constant.get_numerator() != 1) {
      numerator.insert(numerator.begin(), constant.get_numerator().to_string());
    }
    if (!constant.is_integer()) {
      denominator.insert(denominator.begin(), constant.get_denominator().to_string());
    }
    return format_quotient(numerator, denominator);
  }

  /// One factor is written as its positive terms against its negative ones, with a constant on the right.
  Comparison format_guard(Guard guard) {
    static constexpr std::array<std::string_view, 7> relations{"", "<", "=", "<=", ">", "!=", ">="};
    if (guard.factors.size() != 1 || guard.factors[0].exponent != 1) {
      return {format_magnitude({1, guard.factors}), relations.at(guard.signs), "0"};
    }
    const Form difference{guard.factors[0].atom};
    std::array<std::vector<Term>, 2> sides;
    for (const Term& term : difference.get_terms()) {
      sides[term.coefficient.get_sign() > 0 ? 0 : 1].push_back({abs(term.coefficient), term.monomial});
    }
    Form left = Form::from_terms(sides[0]);
    Form right = Form::from_terms(sides[1]);
    if (left.to_rational()) {
      std::swap(left, right);
      guard.signs = multiply_signs(guard.signs, negative);
    }
    const Rational offset = left.get_coefficient({});
    left = left - offset;
    const Rational scale = left.get_terms().size() == 1 ? 1 / left.get_terms()[0].coefficient : 1;
    return {format_sum(left * scale), relations.at(guard.signs), format_sum((right - offset) * scale)};
  }

 private:
  /// Returns false where a message is truncated. An exact formula throws Unsupported instead.
  bool try_count_term() {
    if (++term_count_ > max_named_term_count && names_ != nullptr) {
      throw Unsupported{"the formula is too long"};
    }
    return names_ != nullptr || term_count_ <= max_formula_length;
  }

  static std::string format_quotient(const std::vector<std::string>& numerator,
                                     const std::vector<std::string>& denominator) {
    const std::string product = numerator.empty() ? "1" : fmt::format("{}", fmt::join(numerator, "*"));
    return denominator.empty()       ? product
           : denominator.size() == 1 ? product + "/" + denominator[0]
                                     : fmt::format("{}/({})", product, fmt::join(denominator, "*"));
  }

  /// Empty unless the region gives the sign.
  [[nodiscard]] std::optional<bool> test_positive(const Form& form) const {
    if (is_constant(form)) {
      return evaluate_constant(form).get_sign() > 0;
    }
    if (region_ == nullptr) {
      return std::nullopt;
    }
    const Guard guard = make_guard(form, positive, *region_);
    const std::optional<bool> result = region_->test_guard(guard);
    return result || names_ == nullptr                     ? result
           : is_implied(guard, *region_)                   ? std::optional{true}
           : is_implied(guard.make_complement(), *region_) ? std::optional{false}
                                                           : std::nullopt;
  }

  std::string format_absolute_value(const Form& form) {
    const std::optional<bool> is_positive = test_positive(form);
    return is_positive ? format_sum(*is_positive ? form : -form) : "abs(" + format_sum(form) + ")";
  }

  std::string format_magnitude(const Term& term) {
    const Rational magnitude = abs(term.coefficient);
    const bool is_long = names_ == nullptr && magnitude.get_bit_length() > 24;
    std::vector<std::string> numerator;
    std::vector<std::string> denominator;
    if (is_long || magnitude.get_numerator() != 1) {
      numerator.push_back(is_long ? fmt::format("{}", magnitude.to_double()) : magnitude.get_numerator().to_string());
    }
    if (!is_long && !magnitude.is_integer()) {
      denominator.push_back(magnitude.get_denominator().to_string());
    }
    Form exponent;
    for (const Power& power : term.monomial) {
      if (power.atom->kind == Atom::Kind::exp) {
        exponent = exponent + power.atom->get_argument() * Form{power.exponent};
      } else {
        (power.exponent.get_sign() > 0 ? numerator : denominator)
            .push_back(format_power(*power.atom, abs(power.exponent)));
      }
    }
    if (!exponent.is_empty()) {
      numerator.push_back("exp(" + format_sum(exponent) + ")");
    }
    return format_quotient(numerator, denominator);
  }

  std::string format_power(const Atom& atom, const Rational& exponent) {
    if (atom.kind == Atom::Kind::root) {
      return fmt::format(fmt::runtime(exponent == Rational{1, 2} ? "sqrt({})" : "({})^({})"),
                         format_sum(atom.get_argument()), exponent.to_string());
    }
    return exponent == 1 ? format_atom(atom) : format_atom(atom) + "^" + exponent.to_string();
  }

  [[nodiscard]] std::string format_variable(const Variable& variable) const {
    using Role = Variable::Role;
    if (variable.role == Role::parameter) {
      return variable.name;
    }
    const bool is_state = variable.role == Role::current || variable.role == Role::next;
    if (names_ != nullptr && !is_state) {
      throw Unsupported{"the formula depends on a draw"};
    }
    if (names_ != nullptr) {
      return (variable.role == Role::current ? names_->current : names_->next).at(variable.index);
    }
    const std::string name = variable.role == Role::current ? "x" : is_state ? "x'" : "u";
    return is_state && is_scalar_ ? name : fmt::format("{}[{}]", name, variable.index);
  }

  /// A whole state is written as x or x'.
  std::string format_arguments(const std::vector<Form>& arguments) {
    std::vector<std::string> texts;
    texts.reserve(arguments.size());
    for (const Form& argument : arguments) {
      texts.push_back(format_sum(argument));
    }
    for (const std::string_view state : {"x", "x'"}) {
      std::size_t index = 0;
      if (texts.size() > 1 &&
          std::ranges::all_of(texts, [&](const auto& text) { return text == fmt::format("{}[{}]", state, index++); })) {
        return std::string{state};
      }
    }
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  std::string format_atom(const Atom& atom) {
    using Kind = Atom::Kind;
    static const std::map<Kind, std::string_view> names{
        {Kind::sum, ""},    {Kind::log, "log"}, {Kind::sign, "sign"}, {Kind::lgamma, "lgamma"},
        {Kind::erf, "erf"}, {Kind::sin, "sin"}, {Kind::cos, "cos"}};
    if (atom.kind == Kind::variable) {
      return format_variable(atom.variable);
    }
    if (atom.kind == Kind::pi) {
      return names_ != nullptr && names_->is_pi_shadowed ? "\u03C0" : "pi";
    }
    if (atom.kind == Kind::log) {
      const Form& argument = atom.get_argument();
      return names_ != nullptr || test_positive(argument) ? "log(" + format_absolute_value(argument) + ")"
                                                          : "log|" + format_sum(argument) + "|";
    }
    if (names_ != nullptr && atom.kind == Kind::erf) {
      return fmt::format("(2*normal_cdf(sqrt(2)*({})) - 1)", format_sum(atom.get_argument()));
    }
    if (names_ != nullptr && atom.kind == Kind::sign) {
      return fmt::format("(abs({0})/({0}))", format_sum(atom.get_argument()));
    }
    const std::string arguments = format_arguments(atom.arguments);
    return fmt::format("{}({})", atom.kind == Kind::call ? format_function_name(atom.function) : names.at(atom.kind),
                       arguments);
  }

  bool is_scalar_ = false;
  const CoordinateNames* names_ = nullptr;
  const GuardedRegion* region_;
  std::size_t term_count_ = 0;
};

}  // namespace

std::string format_form(const Form& form, bool is_scalar, const GuardedRegion* region) {
  const std::string text = FormulaWriter{is_scalar, region}.format_sum(form);
  return text.size() > max_formula_length ? text.substr(0, text.rfind(' ', max_formula_length)) + " ..." : text;
}

std::string format_form(const Form& form, const CoordinateNames& names, const GuardedRegion& region) {
  return FormulaWriter{names, region}.format_sum(form);
}

std::string format_exponential(const Form& exponent, const CoordinateNames& names, const GuardedRegion& region) {
  return FormulaWriter{names, region}.format_exponential(exponent);
}

std::vector<std::string> format_guards(const GuardedRegion& region, const CoordinateNames& names,
                                       bool removes_implied) {
  FormulaWriter writer{names, region};
  std::vector<Comparison> comparisons;
  for (const Guard& guard : removes_implied ? remove_implied_guards(region.get_guards()) : region.get_guards()) {
    comparisons.push_back(writer.format_guard(guard));
  }
  std::vector<std::string> texts;
  while (!comparisons.empty()) {
    Comparison first = comparisons.front();
    comparisons.erase(comparisons.begin());
    const auto opposite = std::ranges::find_if(comparisons, [&](const Comparison& other) {
      return other.left == first.left && std::min(first.relation[0], other.relation[0]) == '<' &&
             std::max(first.relation[0], other.relation[0]) == '>';
    });
    if (opposite == comparisons.end()) {
      texts.push_back(fmt::format("{} {} {}", first.left, first.relation, first.right));
      continue;
    }
    const auto [upper, lower] = first.relation[0] == '<' ? std::pair{first, *opposite} : std::pair{*opposite, first};
    texts.push_back(
        fmt::format("{} <{} {} {} {}", lower.right, lower.relation.substr(1), lower.left, upper.relation, upper.right));
    comparisons.erase(opposite);
  }
  return texts;
}

std::string format_function_name(const FunctionId& function) {
  return function.kind == FunctionId::Kind::named         ? function.name
         : function.kind == FunctionId::Kind::log_density ? "log_density"
                                                          : fmt::format("gradient[{}]", function.element);
}

}  // namespace hastings::prover
