// With (I - P) g = f - E[f], the asymptotic variance is 2 C(f) - Var(f), where C(f) = E[(f - E[f]) g] is the Dirichlet
// form of g. So sqrt(C) is a seminorm, and C(f) <= E[u A^-1 u] for any u >= |f - E[f]|, with A the grounded I - P.
#include "variance.hpp"

#include <algorithm>

#include "exact_law.hpp"
#include "float_law.hpp"
#include "grounded_solver.hpp"

namespace hastings {
namespace {

/// The second bound on C is skipped if the first has this relative width.
constexpr double max_first_bound_width = 1e-7;

Rational get_radius(const Amount& value) {
  return std::max(value.get_upper_bound() - value.get_estimate(), value.get_estimate() - value.get_lower_bound());
}

template <class Function>
auto map_values(std::span<const Amount> values, const Function& function) {
  std::vector<std::decay_t<std::invoke_result_t<Function, const Amount&>>> results;
  std::ranges::transform(values, std::back_inserter(results), function);
  return results;
}

bool is_exact(const StationaryLaw& law, std::span<const Amount> values) {
  return law.error == 0 && std::ranges::all_of(values, &Amount::is_exact);
}

/// Subtracts an estimate of the mean. It is relative to the value at the mode, in case the law is sharply peaked.
std::vector<Amount> center_values(const StationaryLaw& law, std::span<const Amount> values) {
  const FloatVector weights = to_float_vector(law.weights);
  const Rational& modal_value = values[find_max_index(weights)].get_estimate();
  const FloatVector offsets =
      map_values(values, [&](const Amount& value) { return ExtendedFloat{value.get_estimate() - modal_value}; });
  const Amount center = modal_value + (compute_dot_product(weights, offsets) / ExtendedFloat{law.total}).to_rational();
  return map_values(values, [&](const Amount& value) { return value - center; });
}

/// Bounds on C(f).
class PoissonBounds {
 public:
  PoissonBounds(const FloatChain& chain, const BoundedVector& law, std::span<const Amount> centered_values)
      : chain_{chain},
        law_{law.values},
        mean_error_{law.log_error + 2 * summation_error},
        solver_{chain, find_max_index(law.values)} {
    for (const Amount& value : centered_values) {
      const ExtendedFloat& estimate = f_.emplace_back(value.get_estimate());
      f_errors_.push_back(ExtendedFloat{get_radius(value)} + abs(estimate) * epsilon);
    }
  }

  Amount compute_bounds() {
    const std::optional<Bounds> residual_based_bounds = bound_by_residual();
    if (residual_based_bounds &&
        residual_based_bounds->upper <= residual_based_bounds->lower * (1 + max_first_bound_width)) {
      return to_amount(*residual_based_bounds);
    }
    const std::optional<Bounds> part_based_bounds = bound_by_parts();
    if (!residual_based_bounds || !part_based_bounds) {
      return residual_based_bounds ? to_amount(*residual_based_bounds)
             : part_based_bounds   ? to_amount(*part_based_bounds)
                                   : Amount::make_unknown();
    }
    const bool is_narrower = part_based_bounds->upper - part_based_bounds->lower <
                             residual_based_bounds->upper - residual_based_bounds->lower;
    return to_amount(is_narrower ? *part_based_bounds : *residual_based_bounds);
  }

 private:
  [[nodiscard]] ExtendedFloat compute_inner_product(FloatVector a, const FloatVector& b) const {
    std::ranges::transform(a, b, a.begin(), std::multiplies{});
    return compute_dot_product(law_, a);
  }

  /// A bound on |h - E[h]| from one on |h|.
  [[nodiscard]] FloatVector add_mean(FloatVector bounds) const {
    const ExtendedFloat mean = bound_above(compute_dot_product(law_, bounds), mean_error_);
    std::ranges::for_each(bounds, [&](ExtendedFloat& bound) { bound += mean; });
    return bounds;
  }

  /// For any g, sqrt(C(f)) is within sqrt(C(residual)) of the root of the Dirichlet form of g. This is accurate unless
  /// the chain is metastable.
  std::optional<Bounds> bound_by_residual() {
    const FloatVector g = solver_.solve_system(Side::right, f_).values;
    FloatVector residual_bounds(g.size());
    FloatVector energies(g.size());
    FloatVector energy_errors(g.size());
    for (Node from = 0; from < g.size(); ++from) {
      ExtendedFloat residual = f_[from];
      ExtendedFloat magnitude = abs(residual);
      for (const auto& [to, rate] : chain_.rates[from]) {
        const ExtendedFloat term = rate * (g[to] - g[from]);
        residual += term;
        magnitude += abs(term);
        energies[from].add_product(term, (g[to] - g[from]) / 2);
      }
      const double rounding_error = chain_.rate_error + (static_cast<double>(chain_.rates[from].size()) + 4) * epsilon;
      residual_bounds[from] = abs(residual) + magnitude * rounding_error + f_errors_[from];
      energy_errors[from] = energies[from] * rounding_error;
    }
    for (Node from = 0; from < chain_.input_errors.size(); ++from) {
      for (const auto& [to, error] : chain_.input_errors[from]) {
        const ExtendedFloat difference = abs(g[to] - g[from]);
        residual_bounds[from].add_product(error, difference);
        energy_errors[from].add_product(error, difference * difference / 2);
      }
    }
    residual_bounds = add_mean(std::move(residual_bounds));
    const BoundedVector response = solver_.solve_system(Side::right, residual_bounds);
    const double sum_error = mean_error_ + 2 * chain_.size() * epsilon;
    if (!is_bounded(response.log_error + sum_error)) {
      return std::nullopt;
    }
    const ExtendedFloat radius =
        sqrt(bound_above(compute_inner_product(residual_bounds, response.values), response.log_error + sum_error));
    const ExtendedFloat energy = compute_dot_product(law_, energies);
    const ExtendedFloat energy_error =
        bound_above(compute_dot_product(law_, energy_errors), sum_error) + energy * summation_error;
    const ExtendedFloat min_root = sqrt(bound_below(std::max(energy - energy_error, {}), mean_error_)) - radius;
    const ExtendedFloat max_root = sqrt(bound_above(energy + energy_error, mean_error_)) + radius;
    return Bounds{min_root.is_negative() ? 0 : min_root * min_root, energy, bound_above(max_root * max_root, 0)};
  }

  /// Solves for the positive and the negative part of f, each with a componentwise bound. This is accurate if f
  /// differs between the metastable sets.
  std::optional<Bounds> bound_by_parts() {
    FloatVector positive_part;
    FloatVector negative_part;
    FloatVector magnitudes;
    for (const ExtendedFloat& value : f_) {
      positive_part.push_back(std::max(value, {}));
      negative_part.push_back(std::max(-value, {}));
      magnitudes.push_back(abs(value));
    }
    const ExtendedFloat max_mean =
        abs(compute_dot_product(law_, f_)) + compute_dot_product(law_, magnitudes) * std::expm1(mean_error_);
    FloatVector errors = add_mean(f_errors_);
    std::ranges::for_each(errors, [&](ExtendedFloat& error) { error += max_mean; });

    const BoundedVector positive_solution = solver_.solve_system(Side::right, positive_part);
    const BoundedVector negative_solution = solver_.solve_system(Side::right, negative_part);
    const BoundedVector response = solver_.solve_system(Side::right, errors);
    const double log_error =
        mean_error_ + std::max({positive_solution.log_error, negative_solution.log_error, response.log_error});
    if (!is_bounded(log_error)) {
      return std::nullopt;
    }
    const auto integrate_magnitude = [&](const FloatVector& factor) {
      return compute_inner_product(factor, positive_solution.values) +
             compute_inner_product(factor, negative_solution.values);
    };
    const ExtendedFloat estimate =
        compute_inner_product(f_, positive_solution.values) - compute_inner_product(f_, negative_solution.values);
    const ExtendedFloat error_terms = integrate_magnitude(errors) + compute_inner_product(magnitudes, response.values) +
                                      compute_inner_product(errors, response.values);
    const ExtendedFloat radius = integrate_magnitude(magnitudes) * std::expm1(log_error + summation_error) +
                                 bound_above(error_terms, log_error + summation_error);
    return Bounds{std::max(estimate - radius, {}), estimate, estimate + radius};
  }

  const FloatChain& chain_;
  const FloatVector& law_;
  /// Bounds the log error of the computed mean of a non-negative function.
  double mean_error_;
  GroundedSolver solver_;
  FloatVector f_;
  FloatVector f_errors_;
};

}  // namespace

Amount compute_mean(const StationaryLaw& law, std::span<const Amount> values) {
  Amount mean = law.compute_expectation(map_values(values, &Amount::get_estimate));
  if (std::ranges::all_of(values, &Amount::is_exact)) {
    return mean;
  }
  return Amount::from_bounds(law.compute_expectation(map_values(values, &Amount::get_lower_bound)).get_lower_bound(),
                             mean.get_estimate(),
                             law.compute_expectation(map_values(values, &Amount::get_upper_bound)).get_upper_bound());
}

Amount compute_variance(const StationaryLaw& law, std::span<const Amount> values) {
  const std::vector<Amount> centered_values =
      is_exact(law, values) ? std::vector(values.begin(), values.end()) : center_values(law, values);
  return clamp_below(compute_mean(law, map_values(centered_values, compute_square)) -
                         compute_square(compute_mean(law, centered_values)),
                     0);
}

Amount compute_asymptotic_variance(const FiniteChain& chain, const StationaryLaw& law, std::span<const Amount> values,
                                   Precision precision) {
  if (chain.size() == 1 || std::ranges::all_of(values, [&](const Amount& value) { return value == values.front(); })) {
    return 0;
  }
  if (precision == Precision::exact_if_feasible && chain.is_exact() && is_exact(law, values)) {
    if (const auto exact_variance =
            find_exact_asymptotic_variance(chain, law, map_values(values, &Amount::get_estimate))) {
      return *exact_variance;
    }
  }
  const BoundedVector float_law = to_float_law(chain, law);
  if (!is_bounded(float_law.log_error)) {
    return Amount::make_unknown();
  }
  const FloatChain float_chain =
      law.is_reversible && law.error == 0 ? FloatChain{chain, float_law.values} : FloatChain{chain};
  const Amount dirichlet_form = PoissonBounds{float_chain, float_law, center_values(law, values)}.compute_bounds();
  return clamp_below(2 * dirichlet_form - compute_variance(law, values), 0);
}

Amount asymptotic_variance(const FiniteChain& chain, const StationaryLaw& law, std::span<const Rational> f,
                           Precision precision) {
  return compute_asymptotic_variance(chain, law, std::vector<Amount>(f.begin(), f.end()), precision);
}

}  // namespace hastings
