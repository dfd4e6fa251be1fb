#include "prover/marginalization.hpp"

#include "prover/draw_laws.hpp"
#include "prover/factorization.hpp"
#include "prover/functions.hpp"
#include "prover/substitution.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

/// The condition that cofactors * (slope * w + intercept) has one of `signs`, where w is the draw or its logarithm.
struct LinearGuard {
  Monomial cofactors;
  Signs signs;
  Form slope{};
  Form intercept{};
  bool is_log = false;
};

std::optional<LinearGuard> match_linear_guard(const Guard& guard, const Atom* variable) {
  LinearGuard linear{{}, guard.signs};
  for (const Power& factor : guard.factors) {
    if (!factor.atom->has_variable(variable)) {
      linear.cofactors.push_back(factor);
      continue;
    }
    if (factor.exponent != 1 || !linear.slope.is_empty()) {
      return std::nullopt;
    }
    for (const auto& [monomial, coefficient] :
         collect_terms(Form{factor.atom}, [&](const Atom& atom) { return atom.has_variable(variable); })) {
      if (monomial.empty()) {
        linear.intercept = coefficient;
        continue;
      }
      const Atom* atom = monomial[0].atom;
      linear.is_log = atom->kind == Atom::Kind::log && atom->get_argument().to_atom() == variable;
      if (monomial.size() > 1 || monomial[0].exponent != 1 || !linear.slope.is_empty() ||
          (!linear.is_log && atom != variable)) {
        return std::nullopt;
      }
      linear.slope = coefficient;
    }
  }
  return linear;
}

/// The interval to which the guards confine the draw in one case, on the linear or the log scale.
class DrawInterval {
 public:
  DrawInterval(CaseEnumerator& cases, bool is_log) : cases_{cases}, is_log_{is_log} {}

  /// Returns false if the interval becomes empty.
  bool apply_guard(const LinearGuard& guard) {
    Signs signs = guard.signs;
    for (const auto& [atom, exponent] : guard.cofactors) {
      const int sign = cases_.decide_sign(simplify(Form{atom}));
      if (sign == 0) {
        return (guard.signs & zero) != 0;
      }
      signs = sign < 0 && exponent == 1 ? multiply_signs(negative, signs) : signs;
    }
    const Form slope = simplify(guard.slope);
    const int slope_sign = cases_.decide_sign(slope);
    if (slope_sign == 0) {
      return cases_.decide_condition(simplify(guard.intercept), signs);
    }
    signs &= ~zero;
    if (signs != positive && signs != negative) {
      return signs != 0;
    }
    const bool is_lower = (signs == positive) == (slope_sign > 0);
    Form bound = -compute_quotient(simplify(guard.intercept), slope, cases_.get_region());
    if (is_log_ && !guard.is_log) {
      if (!cases_.decide_condition(bound, positive)) {
        return is_lower;
      }
      bound = compute_log_abs(bound, cases_.get_region());
    }
    std::optional<Form>& end = is_lower ? lower_ : upper_;
    if (!end || cases_.decide_condition(bound - *end, is_lower ? positive : negative)) {
      end = std::move(bound);
    }
    return true;
  }

  /// Empty if the interval is.
  std::optional<Form> compute_log_mass(DrawRecord<ExtendedForm> draw) {
    if (lower_ && upper_ && !cases_.decide_condition(*upper_ - *lower_, positive)) {
      return std::nullopt;
    }
    const GuardedRegion& region = cases_.get_region();
    for (ExtendedForm& parameter : draw.parameters) {
      parameter.form = simplify(parameter.form);
    }
    if (is_log_ && !lower_ && draw.distribution == Distribution::uniform) {
      return simplify(upper_.value()) - compute_log_abs(draw.parameters[1].form - draw.parameters[0].form, region);
    }
    const auto compute_probability = [&](const std::optional<Form>& end, double infinity) {
      const ExtendedForm value = end       ? ExtendedForm{is_log_ ? compute_exp(*end, region) : *end}
                                 : is_log_ ? ExtendedForm{{}, std::max(infinity, 0.0)}
                                           : ExtendedForm{{}, infinity};
      return compute_distribution_function(draw, value, region);
    };
    return compute_log_abs(simplify(compute_probability(upper_, HUGE_VAL) - compute_probability(lower_, -HUGE_VAL)),
                           region);
  }

 private:
  [[nodiscard]] Form simplify(const Form& form) const { return simplify_form(form, cases_.get_region()); }

  CaseEnumerator& cases_;
  bool is_log_;
  std::optional<Form> lower_;
  std::optional<Form> upper_;
};

}  // namespace

std::optional<std::vector<MarginalCase>> integrate_draw(const PathDraw& draw, const GuardedRegion& region) {
  std::vector<Guard> draw_guards;
  std::vector<Guard> other_guards;
  charge_work(region.get_guards().size());
  for (const Guard& guard : region.get_guards()) {
    const bool has_draw =
        std::ranges::any_of(draw.variables, [&](const Atom* variable) { return guard.has_variable(variable); });
    (has_draw ? draw_guards : other_guards).push_back(guard);
  }
  const bool is_unconstrained = draw_guards == draw.support_guards;
  std::vector<LinearGuard> linear_guards;
  for (std::size_t i = 0; i < draw_guards.size() && !is_unconstrained; ++i) {
    std::optional<LinearGuard> linear = match_linear_guard(draw_guards[i], draw.variables[0]);
    if (!linear || !has_distribution_function(draw.record.distribution) ||
        (linear->is_log && region.get_signs(*draw.variables[0]) != positive)) {
      return std::nullopt;
    }
    linear_guards.push_back(*std::move(linear));
  }
  std::vector<MarginalCase> results;
  GuardedRegion projection;
  if (!add_substituted_guards(projection, other_guards)) {
    return results;
  }
  if (is_unconstrained) {
    // The support is not empty exactly where the parameters are valid.
    const auto add_condition = [&](const Form& form) {
      return projection.add_guard(make_guard(simplify_form(form, projection), positive, projection));
    };
    if (std::ranges::all_of(describe_law(draw.record).parameter_conditions, add_condition)) {
      results.push_back({std::move(projection), {}});
    }
    return results;
  }
  CaseEnumerator cases{projection};
  do {
    DrawInterval interval{cases, std::ranges::any_of(linear_guards, &LinearGuard::is_log)};
    if (std::ranges::all_of(linear_guards, [&](const LinearGuard& guard) { return interval.apply_guard(guard); })) {
      if (std::optional<Form> log_mass = interval.compute_log_mass(draw.record)) {
        results.push_back({cases.get_region(), *std::move(log_mass)});
      }
    }
  } while (cases.advance_case());
  return results;
}

}  // namespace hastings::prover
