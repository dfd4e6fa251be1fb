#include <algorithm>
#include <cmath>
#include <hastings/chain/analysis.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/measure/derivative.hpp>
#include <numeric>

#include "distances.hpp"
#include "exact_law.hpp"
#include "float_law.hpp"
#include "gap_bounds.hpp"
#include "geometry/notation.hpp"
#include "measure/evaluator.hpp"
#include "moments.hpp"
#include "variance.hpp"

namespace hastings {
namespace {

class Analyzer {
 public:
  Analyzer(const Lumping& lumping, ReversibilityHint reversibility_hint, Precision precision,
           const TargetError& target_error)
      : lumping_{lumping},
        precision_{lumping.is_exact ? precision : Precision::floating},
        target_error_{target_error},
        result_{.space = lumping.cells.get_space()} {
    for (CommunicatingClasses::Class& component : lumping.chain.compute_classes().classes) {
      if (component.is_closed) {
        result_.period = std::lcm(result_.period, component.period);
        FiniteChain chain = lumping.chain.restrict_to_class(component.members);
        ClosedClass& closed_class =
            classes_.emplace_back(ClosedClass{std::move(component.members), std::move(chain), {}});
        closed_class.law = compute_law(closed_class, reversibility_hint);
      }
    }
    result_.closed_classes = classes_.size();
  }

  Analysis run_analysis(const Measure& initial_measure, const AnalysisOptions& options) && {
    // A start state is an atom of the lumping, even inside a continuous cell.
    const Node start_node = options.start ? lumping_.cells.find_node(*options.start).value() : no_point;
    compute_class_probabilities(initial_measure, start_node);
    build_stationary_measures();
    result_.move_rate = compute_move_rate();
    if (std::ranges::all_of(classes_, [](const ClosedClass& closed_class) { return closed_class.law.is_reversible; })) {
      result_.spectral_gap = compute_gap();
    }
    if (options.function) {
      const Moments& moments =
          result_.moments.emplace(compute_moments(lumping_, classes_, *options.function, precision_));
      if (moments.asymptotic_variance.is_finite() && !moments.asymptotic_variance.is_exact() &&
          moments.variance.is_exact() && precision_ == Precision::exact_if_feasible) {
        result_.warnings.emplace_back(
            "the exact asymptotic variance would have too many digits, so it is given in floating point");
      }
    }
    if (options.start) {
      auto [weights, scale] = compute_cell_weights();
      result_.distances = compute_distances(lumping_.chain, start_node, std::move(weights), scale, options.steps);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] StationaryLaw compute_law(const ClosedClass& closed_class, ReversibilityHint reversibility_hint) const {
    if (reversibility_hint == ReversibilityHint::reversible_for_base) {
      const std::vector<Rational> masses = closed_class.select_values(lumping_.base_masses);
      return {masses, compute_pairwise_sum(masses), 0, true};
    }
    if (std::optional<StationaryLaw> law =
            target_error_.is_reversible ? find_reversible_law(closed_class.chain) : std::nullopt) {
      law->error = closed_class.members.size() == 1 ? 0 : std::expm1(2 * target_error_.log_error + epsilon);
      return std::move(*law);
    }
    StationaryLaw law = stationary_law(closed_class.chain, precision_);
    law.is_reversible = law.is_reversible || reversibility_hint == ReversibilityHint::reversible;
    return law;
  }

  /// `start_node` replaces `initial_measure` unless it is `no_point`.
  void compute_class_probabilities(const Measure& initial_measure, Node start_node) {
    result_.has_start_state = start_node != no_point;
    result_.class_probabilities = {1};
    if (classes_.size() == 1) {
      return;
    }
    std::vector<Amount> masses(lumping_.cells.size());
    if (result_.has_start_state) {
      masses[start_node] = 1;
    } else {
      const Amount factor = widen_by_factor(1, std::expm1(target_error_.log_error));
      std::ranges::transform(lumping_.cells.compute_masses(initial_measure.get_pieces()), masses.begin(),
                             [&](const Amount& mass) { return mass == 0 ? mass : mass * factor; });
    }
    result_.class_probabilities = compute_absorption_probabilities(lumping_.chain, classes_, masses, precision_);
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      classes_[i].probability = result_.class_probabilities[i];
    }
  }

  /// The rate is computed as a sum of non-negative terms.
  [[nodiscard]] Amount compute_move_rate() const {
    std::vector<Amount> terms;
    for (const ClosedClass& closed_class : classes_) {
      std::vector<Amount> move_rates;
      for (const Node node : closed_class.members) {
        const Rational rate = 1 - lumping_.staying_probabilities[node];
        Rational error;
        for (const Atom& entry : closed_class.chain.get_errors().get_row(static_cast<Node>(move_rates.size()))) {
          error += entry.value;
        }
        move_rates.push_back(error.is_zero() ? rate : Amount::from_bounds(rate - error, rate, rate + error));
      }
      if (const Amount rate = compute_mean(closed_class.law, move_rates); rate != 0 && closed_class.probability != 0) {
        terms.push_back(closed_class.probability * rate);
      }
    }
    return clamp_probability(compute_pairwise_sum(std::move(terms)));
  }

  /// The stationary probability of each cell, up to a scale whose relative error bounds that of each.
  [[nodiscard]] std::pair<std::vector<Rational>, Amount> compute_cell_weights() const {
    std::vector<Rational> weights(lumping_.cells.size());
    Amount min_scale = 1;
    Amount max_scale = 1;
    for (const ClosedClass& closed_class : classes_) {
      const auto& [members, chain, law, probability] = closed_class;
      const Rational factor = classes_.size() == 1 ? 1 : probability.get_estimate() / law.total;
      for (std::size_t i = 0; i < members.size(); ++i) {
        weights[members[i]] = factor == 1 ? law.weights[i] : factor * law.weights[i];
      }
      if (!factor.is_zero()) {
        const Amount scale = probability / probability.get_estimate() * widen_by_factor(1, law.error);
        min_scale = std::ranges::min(min_scale, scale, {}, &Amount::get_lower_bound);
        max_scale = std::ranges::max(max_scale, scale, {}, &Amount::get_upper_bound);
      }
    }
    return {std::move(weights), classes_.size() == 1 ? classes_.front().law.get_scale()
                                : min_scale == max_scale
                                    ? 1
                                    : Amount::from_bounds(min_scale.get_lower_bound(), 1, max_scale.get_upper_bound())};
  }

  void build_stationary_measures() {
    const StateCells& cells = lumping_.cells;
    const auto [weights, scale] = compute_cell_weights();
    const auto compute_density = [&](Node node, const Rational& weight) {
      return lumping_.base_masses[node] == 1 ? weight : weight / lumping_.base_masses[node];
    };
    Pieces law = cells.make_pieces(
        [&, &cell_weights = weights](Node node) { return compute_density(node, cell_weights[node]); });
    if (!lumping_.is_exact) {
      // The atoms of the base measure are weighted separately, because an atom without mass would otherwise take the
      // density of the enclosing cell.
      const Function factor{result_.space, std::make_shared<const PieceTable>(std::move(law))};
      law = cells.make_pieces(
          [&, &cell_weights = weights](Node node) { return cells.is_atom(node) ? cell_weights[node] : 0; });
      law.cells = reweight_pieces({AtomTable{result_.space}, lumping_.base.get_pieces().cells}, factor).cells;
    }
    result_.stationary = {{result_.space, std::move(law)}, scale};
    for (const ClosedClass& closed_class : classes_) {
      if (classes_.size() > 1 && lumping_.is_exact) {
        PiecesBuilder builder{result_.space};
        for (std::size_t i = 0; i < closed_class.members.size(); ++i) {
          builder.add_cell(Cell{cells.get_region(closed_class.members[i]),
                                compute_density(closed_class.members[i], closed_class.law.weights[i])});
        }
        result_.class_laws.push_back(
            {{result_.space, std::move(builder).build_pieces()}, closed_class.law.get_scale()});
      }
      if (const Node first_member = closed_class.members.front(); !cells.is_atom(first_member) &&
                                                                  lumping_.staying_probabilities[first_member] == 1 &&
                                                                  result_.warnings.empty()) {
        result_.warnings.push_back("the chain never moves from " +
                                   describe_region(result_.space, cells.get_region(first_member)) +
                                   ", where each point is a separate closed class; the set is counted once");
      }
    }
    if (!scale.is_exact() && precision_ == Precision::exact_if_feasible) {
      result_.warnings.emplace_back(
          "the exact stationary law would have too many digits, so it is given in floating point");
    }
  }

  [[nodiscard]] std::optional<Amount> compute_gap() const {
    if (classes_.size() > 1) {
      return Amount::make_approximate(0, 0);
    }
    const ClosedClass& closed_class = classes_.front();
    std::optional<Amount> gap;
    if (closed_class.members.size() > 1) {
      gap = bound_spectral_gap(closed_class.chain, closed_class.law);
    }
    for (const Node node : closed_class.members) {
      if (!lumping_.cells.is_atom(node)) {
        const Rational move_probability = 1 - lumping_.staying_probabilities[node];
        const Amount previous_gap = gap.value_or(move_probability);
        gap = Amount::from_bounds(std::min(previous_gap.get_lower_bound(), move_probability),
                                  std::min(previous_gap.get_estimate(), move_probability),
                                  std::min(previous_gap.get_upper_bound(), move_probability));
      }
    }
    return gap;
  }

  const Lumping& lumping_;
  Precision precision_;
  TargetError target_error_;
  std::vector<ClosedClass> classes_;
  Analysis result_;
};

}  // namespace

Amount compute_efficiency(const Amount& variance, const Amount& asymptotic_variance) {
  return asymptotic_variance.is_infinite()           ? 0
         : asymptotic_variance == 0 && variance != 0 ? Amount::make_infinite()
                                                     : variance / asymptotic_variance;
}

Measure add_start_atom(const Measure& measure, const AnalysisOptions& options) {
  return options.start ? measure + compute_singular_part(dirac(measure.space(), *options.start), measure) : measure;
}

Analysis analyze(const Lumping& lumping, const Measure& initial_measure, const AnalysisOptions& options,
                 ReversibilityHint reversibility_hint, const TargetError& target_error) {
  limits::steps.validate_count(options.steps);
  if (options.function) {
    get_common_space(lumping.cells.get_space(), options.function->space());
  }
  return Analyzer{lumping, reversibility_hint, options.precision, target_error}.run_analysis(initial_measure, options);
}

}  // namespace hastings
