#include "moments.hpp"

#include <algorithm>

#include "geometry/notation.hpp"
#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"
#include "variance.hpp"

namespace hastings {
namespace {

/// The mean of a function on each cell, and its variance there.
struct CellMoments {
  /// The means minus `offset`, so that approximate means preserve their differences.
  std::vector<Amount> means{};
  Rational offset;
  std::vector<Amount> variances{};
  /// The integrals of the function minus `offset`, with respect to the base measure.
  std::vector<Amount> integrals{};
};

/// Returns the value of `f` at a point of the cell of maximum mass if that value is so close to the mean of `f` that
/// moments about 0 would cancel; otherwise 0.
Rational select_offset(const Lumping& lumping, const Function& f, std::span<const Amount> integrals) {
  const auto max_mass_node =
      static_cast<Node>(std::ranges::max_element(lumping.base_masses) - lumping.base_masses.begin());
  const Value value = Evaluator{f}.evaluate_at(find_simple_point(lumping.cells.get_region(max_mass_node))).value;
  const Rational representative_value = value.is_constant() ? value.get_constant() : 0;
  double sum = 0;
  double centered_sum = 0;
  for (Node node = 0; node < integrals.size(); ++node) {
    sum += integrals[node].to_double();
    centered_sum +=
        integrals[node].to_double() - representative_value.to_double() * lumping.base_masses[node].to_double();
  }
  return std::abs(centered_sum) < 1e-2 * std::abs(sum) ? representative_value : 0;
}

/// For an inexact lumping, the result is an approximate amount, which has a short representation.
Amount compute_cell_average(const Lumping& lumping, Node node, const Amount& integral) {
  const Amount average = integral / lumping.base_masses[node];
  return lumping.is_exact || average == 0
             ? average
             : Amount::from_bounds(average.get_lower_bound(), average.get_estimate(), average.get_upper_bound());
}

CellMoments compute_cell_moments(const Lumping& lumping, const Function& f) {
  const auto integrate_cells = [&](const Function& integrand) {
    return run_with_location({}, "function", [&] {
      return lumping.cells.compute_masses(reweight_pieces(lumping.base.get_pieces(), integrand));
    });
  };
  std::vector<Amount> first_moments = integrate_cells(f);
  CellMoments result{.offset = select_offset(lumping, f, first_moments)};
  const Function centered_function = result.offset.is_zero() ? f : f - result.offset;
  if (!result.offset.is_zero()) {
    first_moments = integrate_cells(centered_function);
  }
  const std::vector<Amount> second_moments = integrate_cells(centered_function * centered_function);
  for (Node node = 0; node < first_moments.size(); ++node) {
    if (!second_moments[node].is_finite() || !first_moments[node].is_finite()) {
      throw InputError{(second_moments[node].is_infinite()
                            ? "function: its square has no finite integral on "
                            : "function: no finite integral was found for its square on ") +
                       describe_region(lumping.cells.get_space(), lumping.cells.get_region(node))};
    }
    const Amount& mean = result.means.emplace_back(compute_cell_average(lumping, node, first_moments[node]));
    result.variances.push_back(
        lumping.cells.is_atom(node)
            ? 0
            : clamp_below(compute_cell_average(lumping, node, second_moments[node]) - compute_square(mean), 0));
  }
  result.integrals = std::move(first_moments);
  return result;
}

/// Returns the contribution of the variation within cells to the asymptotic variance of `closed_class`.
Amount compute_within_cell_term(const Lumping& lumping, const ClosedClass& closed_class, const CellMoments& f) {
  std::vector<Amount> terms;
  for (const Node node : closed_class.members) {
    const Rational& staying_probability = lumping.staying_probabilities[node];
    if (staying_probability == 1 && f.variances[node] != 0) {
      return f.variances[node].get_lower_bound().get_sign() > 0 ? Amount::make_infinite() : Amount::make_unknown();
    }
    terms.push_back(
        f.variances[node] == 0 ? 0 : f.variances[node] * ((1 + staying_probability) / (1 - staying_probability)));
  }
  return compute_mean(closed_class.law, terms);
}

/// Returns the contribution of the differences between class `means` to the asymptotic variance: 0, infinite or
/// unknown.
Amount compute_between_class_term(std::span<const Amount> means) {
  if (std::ranges::max(means, {}, &Amount::get_lower_bound).get_lower_bound() >
      std::ranges::min(means, {}, &Amount::get_upper_bound).get_upper_bound()) {
    return Amount::make_infinite();
  }
  const auto has_zero_width = [](const Amount& mean) { return mean.get_lower_bound() == mean.get_upper_bound(); };
  return means.size() == 1 || std::ranges::all_of(means, has_zero_width) ? 0 : Amount::make_unknown();
}

/// Computes the between-class term from `means`. The means of an inexact lumping also contain the error of its masses.
/// The integrals with respect to the base measure therefore determine the result if that measure is stationary, and
/// must otherwise agree with `means`.
Amount compare_class_means(const Lumping& lumping, std::span<const ClosedClass* const> classes,
                           std::span<const Amount> means, const CellMoments& f) {
  if (lumping.is_exact || classes.size() == 1) {
    return compute_between_class_term(means);
  }
  const std::vector<Amount> masses = lumping.cells.compute_masses(lumping.base.get_pieces());
  std::vector<Amount> base_means;
  bool is_base_stationary = true;
  for (const ClosedClass* closed_class : classes) {
    base_means.push_back(compute_pairwise_sum(closed_class->select_values(f.integrals)) /
                         compute_pairwise_sum(closed_class->select_values(masses)));
    is_base_stationary =
        is_base_stationary && closed_class->law.weights == closed_class->select_values(lumping.base_masses);
  }
  if (!std::ranges::all_of(base_means, &Amount::is_finite)) {
    return Amount::make_unknown();
  }
  const Amount term = compute_between_class_term(base_means);
  return is_base_stationary || (term.is_infinite() && compute_between_class_term(means).is_infinite())
             ? term
             : Amount::make_unknown();
}

}  // namespace

Moments compute_moments(const Lumping& lumping, std::span<const ClosedClass> classes, const Function& f,
                        Precision precision) {
  const CellMoments cell_moments = compute_cell_moments(lumping, f);
  std::vector<const ClosedClass*> reachable_classes;
  std::vector<Amount> means;
  for (const ClosedClass& closed_class : classes) {
    if (closed_class.probability != 0) {
      reachable_classes.push_back(&closed_class);
      means.push_back(compute_mean(closed_class.law, closed_class.select_values(cell_moments.means)));
    }
  }
  const Amount between_class_term = compare_class_means(lumping, reachable_classes, means, cell_moments);
  // Class means are centred on that of the most probable class, to avoid cancellation in their variance.
  const auto modal_class_index =
      static_cast<std::size_t>(std::ranges::max_element(reachable_classes, {},
                                                        [](const ClosedClass* closed_class) {
                                                          return closed_class->probability.get_estimate();
                                                        }) -
                               reachable_classes.begin());
  std::vector<Amount> offsets;
  std::vector<Amount> squares;
  std::vector<Amount> asymptotic_terms{between_class_term};
  for (std::size_t i = 0; i < means.size(); ++i) {
    const ClosedClass& closed_class = *reachable_classes[i];
    const auto& [members, chain, law, probability] = closed_class;
    const std::vector<Amount> values = closed_class.select_values(cell_moments.means);
    const Amount offset = i == modal_class_index ? 0 : means[i] - means[modal_class_index];
    offsets.push_back(probability * offset);
    squares.push_back(probability * (compute_square(offset) + compute_variance(law, values) +
                                     compute_mean(law, closed_class.select_values(cell_moments.variances))));
    if (!between_class_term.is_infinite()) {
      const Amount term = compute_within_cell_term(lumping, closed_class, cell_moments);
      asymptotic_terms.push_back(
          term.is_finite() ? probability * (term + compute_asymptotic_variance(chain, law, values, precision)) : term);
    }
  }
  const Amount mean_offset = compute_pairwise_sum(std::move(offsets));
  const Amount variance = clamp_below(compute_pairwise_sum(std::move(squares)) - compute_square(mean_offset), 0);
  const Amount total_asymptotic_variance = compute_pairwise_sum(std::move(asymptotic_terms));
  return {means[modal_class_index] + mean_offset + cell_moments.offset, variance, total_asymptotic_variance,
          compute_efficiency(variance, total_asymptotic_variance)};
}

}  // namespace hastings
