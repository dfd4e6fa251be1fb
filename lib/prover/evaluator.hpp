// Evaluates forms at a point, on doubles or on balls.
#pragma once

#include <cmath>
#include <numbers>
#include <unordered_map>

#include "prover/ball.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {

/// The values of variables.
template <class Number>
using Assignment = std::unordered_map<const Atom*, Number>;

/// 1 or -1, or 0 if the sign is 0 or unknown.
inline int get_strict_sign(double value) { return static_cast<int>(value > 0) - static_cast<int>(value < 0); }
inline int get_strict_sign(const Ball& value) { return value.get_sign(); }

/// A value is NaN if it needs a missing variable, or the sign of a number that may be 0. So a finite ball is the value
/// of a function that is continuous near the point.
template <class Number>
class Evaluator {
 public:
  /// Without an `instance`, each call must have a value in `values`, which must outlive the evaluator. On balls,
  /// each coefficient gets the relative radius `uncertainty`.
  explicit Evaluator(const Assignment<Number>& values, const Instance* instance = nullptr, double uncertainty = 0)
      : values_{&values}, instance_{instance}, uncertainty_{uncertainty} {}

  Number evaluate_form(const Form& form) {
    using std::pow;
    charge_work(1 + form.get_terms().size() / (std::same_as<Number, double> ? 8 : 1));
    Number sum{0.0};
    for (const Term& term : form.get_terms()) {
      Number product = convert_coefficient(term.coefficient);
      // Exponentials are multiplied in log space, where doubles do not overflow.
      std::optional<Number> exponent;
      for (const Power& power : term.monomial) {
        if (power.atom->kind == Atom::Kind::exp) {
          exponent = exponent.value_or(Number{0.0}) + convert_coefficient(power.exponent) * evaluate_atom(*power.atom);
        } else {
          const Number base = evaluate_atom(*power.atom);
          product = product * (power.exponent == 1 ? base : pow(base, convert_rational(power.exponent)));
        }
      }
      using std::exp;
      sum = sum + (exponent ? product * exp(*exponent) : product);
    }
    return sum;
  }

  /// For an exponential, the value of its argument.
  Number evaluate_atom(const Atom& atom) {
    if (atom.kind == Atom::Kind::variable || (atom.kind == Atom::Kind::call && instance_ == nullptr)) {
      const auto value = values_->find(&atom);
      return value != values_->end() ? value->second : Number{std::nan("")};
    }
    const auto cached = cache_.find(&atom);
    return cached != cache_.end() ? cached->second : cache_.emplace(&atom, compute_atom(atom)).first->second;
  }

 private:
  static Number convert_rational(const Rational& value) {
    if constexpr (std::same_as<Number, double>) {
      return value.to_double();
    } else {
      return Number{value};
    }
  }

  [[nodiscard]] Number convert_coefficient(const Rational& value) const {
    Number number = convert_rational(value);
    if constexpr (std::same_as<Number, Ball>) {
      number.add_radius(number * Ball{uncertainty_});
    }
    return number;
  }

  Number compute_call(const Atom& atom) {
    using std::sin;
    std::vector<Number> arguments;
    arguments.reserve(atom.arguments.size());
    for (const Form& argument : atom.arguments) {
      arguments.push_back(evaluate_form(argument));
    }
    const InstanceFunction function = instance_->make_function(atom.function, arguments.size());
    const auto value =
        function.evaluate_polynomial<Number>(arguments, [](double constant) { return Number{constant}; });
    return function.is_sine ? sin(value) : value;
  }

  Number compute_atom(const Atom& atom) {
    using std::abs, std::cos, std::erf, std::lgamma, std::log, std::sin;
    if (atom.kind == Atom::Kind::call) {
      return compute_call(atom);
    }
    if (atom.kind == Atom::Kind::pi) {
      if constexpr (std::same_as<Number, double>) {
        return std::numbers::pi;
      } else {
        return Number::get_pi();
      }
    }
    Number argument = evaluate_form(atom.get_argument());
    switch (atom.kind) {
      case Atom::Kind::root:
        return abs(argument);
      case Atom::Kind::log:
        return log(abs(argument));
      case Atom::Kind::sign:
        return Number{get_strict_sign(argument) == 0 ? std::nan("") : get_strict_sign(argument)};
      case Atom::Kind::lgamma:
        return lgamma(argument);
      case Atom::Kind::erf:
        return erf(argument);
      case Atom::Kind::sin:
        return sin(argument);
      case Atom::Kind::cos:
        return cos(argument);
      default:
        return argument;
    }
  }

  const Assignment<Number>* values_;
  const Instance* instance_;
  double uncertainty_;
  Assignment<Number> cache_;
};

inline Assignment<Ball> convert_to_balls(const Assignment<double>& point) { return {point.begin(), point.end()}; }

inline Assignment<double> round_point(const Assignment<Ball>& point) {
  Assignment<double> rounded;
  for (const auto& [variable, value] : point) {
    rounded.emplace(variable, value.to_double());
  }
  return rounded;
}

/// `form` must have no variable or call.
inline Ball evaluate_constant(const Form& form) {
  const Assignment<Ball> no_values;
  return Evaluator{no_values}.evaluate_form(form);
}
inline bool is_constant(const Form& form) {
  return (form.get_features() & Atom::has_call) == 0 && form.get_variables().empty();
}

}  // namespace hastings::prover
