#include "prover/draw_laws.hpp"

#include <array>

#include "prover/functions.hpp"

namespace hastings::prover {
namespace {

Form halve_form(const Form& form) { return form * Form{Rational{1, 2}}; }

/// The normal distribution function with the first two parameters of `draw`.
Form compute_normal_probability(const DrawRecord<ExtendedForm>& draw, const ExtendedForm& value,
                                const GuardedRegion& region) {
  if (!value.is_finite()) {
    return value.non_finite > 0 ? 1 : 0;
  }
  const Form scale = draw.parameters[1].form * compute_abs_power(2, Rational{1, 2}, region);
  return halve_form(1 + compute_erf(compute_quotient(value.form - draw.parameters[0].form, scale, region)));
}

Form compute_truncated_mass(const DrawRecord<ExtendedForm>& draw, const ExtendedForm& upper,
                            const GuardedRegion& region) {
  return compute_normal_probability(draw, upper, region) - compute_normal_probability(draw, draw.parameters[2], region);
}

Form compute_dirichlet_log_density(const std::vector<Form>& shapes, const std::vector<Form>& values,
                                   const GuardedRegion& region) {
  std::vector<Form> terms{compute_lgamma(compute_sum(shapes), region)};
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    terms.push_back((shapes[i] - 1) * compute_log_abs(values[i], region) - compute_lgamma(shapes[i], region));
  }
  return compute_sum(terms);
}

std::vector<Form> get_finite_forms(const std::vector<ExtendedForm>& values) {
  std::vector<Form> forms;
  std::ranges::transform(values, std::back_inserter(forms), &ExtendedForm::form);
  return forms;
}

}  // namespace

DrawLaw describe_law(const DrawRecord<ExtendedForm>& draw) {
  const std::vector<Form> parameters = get_finite_forms(draw.parameters);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const double open_bound = draw.distribution != Distribution::truncated_normal || i < 2 ? 0
                              : i == 2                                                     ? -HUGE_VAL
                                                                                           : HUGE_VAL;
    if (!draw.parameters[i].is_finite() && draw.parameters[i].non_finite != open_bound) {
      return {{-1}};
    }
  }
  const Form& value = draw.values[0].form;
  switch (draw.distribution) {
    case Distribution::uniform:
      return {{parameters[1] - parameters[0]}, {value - parameters[0], parameters[1] - value}};
    case Distribution::truncated_normal: {
      DrawLaw law{{parameters[1]}};
      if (draw.parameters[2].is_finite()) {
        law.support_conditions.push_back(value - parameters[2]);
      }
      if (draw.parameters[3].is_finite()) {
        law.support_conditions.push_back(parameters[3] - value);
      }
      if (law.support_conditions.size() == 2) {
        law.parameter_conditions.push_back(parameters[3] - parameters[2]);
      }
      return law;
    }
    case Distribution::normal:
    case Distribution::cauchy:
      return {{parameters[1]}};
    case Distribution::lognormal:
      return {{parameters[1]}, {value}};
    case Distribution::student_t:
      return {parameters};
    case Distribution::beta:
      return {parameters, {value, 1 - value}};
    default:
      return {parameters, get_finite_forms(draw.values)};
  }
}

Form compute_draw_log_density(const DrawRecord<ExtendedForm>& draw, const GuardedRegion& region) {
  const std::vector<Form> parameters = get_finite_forms(draw.parameters);
  const Form& value = draw.values[0].form;
  const auto log = [&](const Form& form) { return compute_log_abs(form, region); };
  const auto compute_squared_score = [&](const Form& x) {
    return compute_natural_power(compute_quotient(x - parameters[0], parameters[1], region), 2);
  };
  const auto compute_normal = [&](const Form& x) {
    return -halve_form(compute_squared_score(x) + log(2 * make_pi())) - log(parameters[1]);
  };
  switch (draw.distribution) {
    case Distribution::uniform:
      return -log(parameters[1] - parameters[0]);
    case Distribution::normal:
      return compute_normal(value);
    case Distribution::truncated_normal:
      return compute_normal(value) - log(compute_truncated_mass(draw, draw.parameters[3], region));
    case Distribution::lognormal:
      return compute_normal(log(value)) - log(value);
    case Distribution::exponential:
      return -compute_quotient(value, parameters[0], region) - log(parameters[0]);
    case Distribution::gamma:
      return (parameters[0] - 1) * log(value) - compute_quotient(value, parameters[1], region) -
             parameters[0] * log(parameters[1]) - compute_lgamma(parameters[0], region);
    case Distribution::beta:
      return compute_dirichlet_log_density(parameters, {value, 1 - value}, region);
    case Distribution::student_t: {
      const Form exponent = halve_form(parameters[0] + 1);
      return compute_lgamma(exponent, region) - compute_lgamma(halve_form(parameters[0]), region) -
             halve_form(log(parameters[0] * make_pi())) -
             exponent * log(1 + compute_quotient(value * value, parameters[0], region));
    }
    case Distribution::cauchy:
      return -log(parameters[1] * make_pi()) - log(1 + compute_squared_score(value));
    default:
      return compute_dirichlet_log_density(parameters, get_finite_forms(draw.values), region);
  }
}

bool has_distribution_function(Distribution distribution) { return distribution <= Distribution::exponential; }

Form compute_distribution_function(const DrawRecord<ExtendedForm>& draw, const ExtendedForm& value,
                                   const GuardedRegion& region) {
  if (!value.is_finite()) {
    return value.non_finite > 0 ? 1 : 0;
  }
  const Form& first = draw.parameters[0].form;
  switch (draw.distribution) {
    case Distribution::uniform:
      return compute_quotient(value.form - first, draw.parameters[1].form - first, region);
    case Distribution::normal:
      return compute_normal_probability(draw, value, region);
    case Distribution::truncated_normal:
      return compute_quotient(compute_truncated_mass(draw, value, region),
                              compute_truncated_mass(draw, draw.parameters[3], region), region);
    case Distribution::lognormal:
      return value.form.is_empty() ? Form{}
                                   : compute_normal_probability(draw, {compute_log_abs(value.form, region)}, region);
    default:
      return 1 - compute_exp(-compute_quotient(value.form, first, region), region);
  }
}

std::string get_distribution_name(Distribution distribution) {
  constexpr std::array names{"uniform",   "normal", "truncated_normal", "lognormal", "exponential", "gamma",  "beta",
                             "student_t", "cauchy", "dirichlet",        "integer",   "choice",      "poisson"};
  return names.at(static_cast<std::size_t>(distribution));
}

}  // namespace hastings::prover
