// Acceptance rules (Hastings 1970; Robert 2014, on Minh and Minh).
//
// Each rule is a template over any number type with arithmetic and min: Rational, Value, double or LogNumber. With p
// the target's unnormalised density and q the proposal's density,
//
//   a = p(x) / q(x' -> x),    b = p(x') / q(x -> x'),    r = b / a.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <hastings/exact/error.hpp>
#include <hastings/expression/expression.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

/// The flow's density at (x, x') and at (x', x), up to a common positive factor, so that r = backward / forward.
template <class Number>
struct RuleInputs {
  Number forward;
  Number backward;
};

/// min(1, `numerator` / `denominator`), for a positive `denominator`.
template <class Number>
Number capped(const Number& numerator, const Number& denominator) {
  using std::min;
  return min(numerator, denominator) / denominator;
}

/// min(1, r)
template <class Number>
Number metropolis(const RuleInputs<Number>& inputs) {
  return capped(inputs.backward, inputs.forward);
}

/// r / (1 + r)
template <class Number>
Number barker(const RuleInputs<Number>& inputs) {
  return inputs.backward / (inputs.forward + inputs.backward);
}

/// s r / (1 + r). It is reversible for symmetric s.
template <class Number>
Number hastings_form(const RuleInputs<Number>& inputs, const Number& s) {
  return s * barker(inputs);
}

/// The product of min(1, f(x') / f(x)) over `stages`, each given as (f(x), f(x')), and of min(1, r divided by all stage
/// ratios).
template <class Number>
Number delayed(RuleInputs<Number> inputs, std::span<const RuleInputs<Number>> stages) {
  Number result = 1;
  for (const RuleInputs<Number>& stage : stages) {
    if (stage.backward == 0) {
      return 0;
    }
    result = result * metropolis(stage);
    inputs = {inputs.forward * stage.backward, inputs.backward * stage.forward};
  }
  return result * metropolis(inputs);
}

/// min(1, b / M)
template <class Number>
Number accept_reject(const Number& b, const Number& bound) {
  return capped(b, bound);
}

/// min(1, m / a). `inverse_a` is 1/a, which is 0 where no reverse move exists.
template <class Number>
Number minorizing(const Number& inverse_a, const Number& m) {
  return capped<Number>(m * inverse_a, 1);
}

/// min(1, b / k) min(1, k / a)
template <class Number>
Number two_stage(const Number& inverse_a, const Number& b, const Number& k) {
  return accept_reject(b, k) * minorizing(inverse_a, k);
}

/// One acceptance probability in each of its forms, at a pair with the given `a` and `b`. The two-stage rule reproduces
/// it with k = M, and with k = m.
template <class Number>
struct RuleForms {
  static RuleForms from_s(const Number& a, const Number& b, const Number& s) {
    return {s, (a + b) / s, s * a * b / (a + b)};
  }
  /// `k` may also be M >= max(a, b), or m <= min(a, b).
  static RuleForms from_k(const Number& a, const Number& b, const Number& k) {
    return from_s(a, b, two_stage<Number>(1 / a, b, k) * (a + b) / b);
  }

  Number s;
  /// M
  Number bound;
  Number m;
};

/// A rule with its parameters, which are expressions in x and x'.
struct Rule {
  enum class Kind : std::uint8_t {
    metropolis,
    barker,
    hastings,
    delayed,
    two_stage,
    accept_reject,
    minorizing,
    custom
  };
  /// A user-defined function of r and the pair. It receives the values of `parameters`.
  using Formula = std::function<Value(const RuleInputs<Value>&, std::span<const Value>)>;

  static Rule metropolis() { return {}; }
  static Rule barker() { return {Kind::barker}; }
  static Rule hastings(const Expression& s) { return {Kind::hastings, {s}}; }
  /// The factors are functions of x.
  static Rule delayed(std::vector<Expression> factors) { return {Kind::delayed, std::move(factors)}; }
  static Rule two_stage(const Expression& k = 1) { return {Kind::two_stage, {k}}; }
  static Rule accept_reject(const Expression& bound) { return {Kind::accept_reject, {bound}}; }
  static Rule minorizing(const Expression& m) { return {Kind::minorizing, {m}}; }
  static Rule custom(const Expression& probability) { return {Kind::custom, {probability}}; }
  static Rule custom(Formula formula, std::vector<Expression> parameters = {}) {
    return {Kind::custom, std::move(parameters), std::move(formula)};
  }

  /// The rule names used in model files, in the order of Kind.
  static const std::vector<std::string>& get_names();
  /// Throws InputError on an unknown name.
  static Kind parse_kind(std::string_view name);
  /// The key of a rule's parameter in model files; empty if it has none.
  static std::string_view get_parameter_key(Kind kind);

  [[nodiscard]] const std::string& name() const { return get_names()[static_cast<std::size_t>(kind)]; }
  /// Whether the rule requires the values a and b rather than their ratio, and therefore a reference measure.
  [[nodiscard]] bool needs_densities() const {
    return kind == Kind::two_stage || kind == Kind::accept_reject || kind == Kind::minorizing;
  }

  Kind kind = Kind::metropolis;
  std::vector<Expression> parameters{};
  Formula formula{};
  Location location{};
};

/// The inputs of a rule at one pair. For rules that use r, `backward` / `forward` is the Hastings factor. For the
/// others, `forward` and `backward` are q(x -> x') and q(x' -> x).
template <class Number>
struct PairDensities {
  [[nodiscard]] RuleInputs<Number> get_ratio_terms() const { return {current * forward, proposed * backward}; }
  [[nodiscard]] Number compute_b() const { return select_if_zero(forward, 0, proposed / forward); }
  [[nodiscard]] Number compute_inverse_a() const { return backward / current; }

  /// p(x) and p(x'). Both are non-zero.
  Number current;
  Number proposed;
  Number forward;
  Number backward;
};

/// Evaluates any rule that has no user-defined formula. Each factor of delayed acceptance takes two entries of
/// `parameters`: its values at x and at x'.
template <class Number>
Number acceptance_probability(Rule::Kind kind, const PairDensities<Number>& densities,
                              std::span<const Number> parameters) {
  switch (kind) {
    case Rule::Kind::metropolis:
      return metropolis(densities.get_ratio_terms());
    case Rule::Kind::barker:
      return barker(densities.get_ratio_terms());
    case Rule::Kind::hastings:
      return hastings_form(densities.get_ratio_terms(), parameters[0]);
    case Rule::Kind::delayed: {
      std::vector<RuleInputs<Number>> stages;
      for (std::size_t i = 0; i < parameters.size(); i += 2) {
        stages.push_back({parameters[i], parameters[i + 1]});
      }
      return delayed<Number>(densities.get_ratio_terms(), stages);
    }
    case Rule::Kind::two_stage:
      return two_stage(densities.compute_inverse_a(), densities.compute_b(), parameters[0]);
    case Rule::Kind::accept_reject:
      return accept_reject(densities.compute_b(), parameters[0]);
    case Rule::Kind::minorizing:
      return minorizing(densities.compute_inverse_a(), parameters[0]);
    case Rule::Kind::custom:
      break;
  }
  return parameters[0];
}

}  // namespace hastings
