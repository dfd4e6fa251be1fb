#include "float_balance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <hastings/check/balance.hpp>
#include <limits>
#include <numeric>

#include "absolute_errors.hpp"
#include "circulation.hpp"
#include "finite_flows.hpp"
#include "measure/rounded_matrix.hpp"
#include "measure/table_sum.hpp"
#include "tolerance.hpp"

namespace hastings {
namespace {

constexpr double machine_epsilon = std::numeric_limits<double>::epsilon();
/// Bounds the relative error of a product of four results of `approximate_value`, with a factor of 2 to spare.
constexpr double arithmetic_error = 32 * machine_epsilon;

/// Some transitions with their reverses, and the weights of their states, on a point table of their own.
struct FlowSelection {
  /// Indexed by the points of the whole kernel.
  std::vector<Atom> transitions;
  Kernel kernel;
  Measure target;
};

/// The set of states with an index in [`first`, `last`].
struct StateRange {
  [[nodiscard]] bool contains(PointId state) const { return first <= state && state <= last; }

  PointId first;
  PointId last;
};

/// The indices of the maximum and the minimum.
std::array<PointId, 2> find_extreme_indices(const std::vector<double>& values) {
  return {static_cast<PointId>(std::ranges::max_element(values) - values.begin()),
          static_cast<PointId>(std::ranges::min_element(values) - values.begin())};
}

class FloatBalanceChecker {
 public:
  FloatBalanceChecker(const Kernel& kernel, const Measure& target, double max_tolerance)
      : kernel_{kernel},
        target_{target.with_space(kernel.get_state_space())},
        max_tolerance_{max_tolerance},
        transitions_{compute_atoms(kernel)},
        weights_{get_values_at(target.get_pieces().atoms, *transitions_.get_points())},
        drifts_(weights_.size()) {
    scan_flows();
  }

  [[nodiscard]] Verdict check_reversibility() const {
    if (unproved_transitions_.empty()) {
      return make_balanced_verdict();
    }
    const FlowSelection sample = select_pairs(sample_unproved_transitions());
    Verdict verdict = compare_flows(sample, make_widened_rounding(sample));
    if (verdict.holds()) {
      const FlowSelection selection = select_pairs(unproved_transitions_);
      if (compare_flows(selection, make_rounding(selection.target)).holds()) {
        return make_balanced_verdict();
      }
      verdict = check_with_absolute_errors(selection);
    }
    return verdict.fails() ? verdict.set_mass(bound_mass(one_way_flow_), Verdict::MassKind::one_way_flow) : verdict;
  }

  [[nodiscard]] std::optional<Verdict> try_check_invariance() const {
    if (unproved_transitions_.empty()) {
      return make_balanced_verdict();
    }
    std::vector<StateRange> states;
    for (const PointId state : find_extreme_indices(drifts_)) {
      states.push_back({state, state});
    }
    for (const Atom* transition : sample_unproved_transitions()) {
      states.insert(states.end(), {{transition->from, transition->from}, {transition->to, transition->to}});
    }
    const FlowSelection sample = select_boundaries(states);
    std::optional<Verdict> refutation = refute_invariance(states, sample, make_widened_rounding(sample));
    if (!refutation) {
      // A smooth error in the target has a small drift at each state, but a large net flow across a cut.
      std::vector<double> prefix_drifts(drifts_.size());
      std::partial_sum(drifts_.begin(), drifts_.end(), prefix_drifts.begin());
      const auto [max_index, min_index] = find_extreme_indices(prefix_drifts);
      const std::vector<StateRange> prefixes{{0, max_index}, {0, min_index}};
      const FlowSelection boundaries = select_boundaries(prefixes);
      refutation = refute_invariance(prefixes, boundaries, make_widened_rounding(boundaries));
    }
    if (refutation) {
      double absolute_drift = 0;
      for (const double drift : drifts_) {
        absolute_drift += std::abs(drift);
      }
      return refutation->set_mass(bound_mass(absolute_drift / 2), Verdict::MassKind::step_total_variation);
    }
    // The absolute errors count towards the tolerance only if the relative error does not suffice.
    if (refute_invariance(states, sample, make_rounding(sample.target))) {
      if (Verdict verdict = check_with_absolute_errors(select_pairs(unproved_transitions_)); !verdict.fails()) {
        return verdict;
      }
    }
    return std::nullopt;
  }

 private:
  void scan_flows() {
    std::vector<double> weights(weights_.size());
    std::ranges::transform(weights_, weights.begin(),
                           [](const Rational* weight) { return approximate_value(*weight); });
    // With the relative error e, the tolerance covers flow(x, y) if (1 - e) flow(x, y) <= (1 + e) flow(y, x).
    const double error = std::min(get_flow_error(kernel_, target_), 0.5) - arithmetic_error;
    const double max_ratio = (1 + error) / (1 - error);
    double max_net_flow = 0;
    const auto scan_transition = [&](const Atom& atom, const Rational* reverse_entry) {
      if (weights[atom.from] == 0) {
        return;
      }
      const double probability = approximate_value(atom.value);
      const double reverse_probability = approximate_value(*reverse_entry);
      // Both flows are divided by the weight of y, so that small weights do not cause underflow.
      const double weight_ratio = weights[atom.from] / weights[atom.to];
      const double scaled_flow = weight_ratio * probability;
      const bool is_proved =
          std::isnormal(weight_ratio) && std::isnormal(scaled_flow) && scaled_flow / max_ratio <= reverse_probability;

      const double forward_flow = estimate_flow(weights[atom.from] * probability, atom.from, &atom.value);
      const double net_flow =
          forward_flow - estimate_flow(weights[atom.to] * reverse_probability, atom.to, reverse_entry);
      total_flow_ += forward_flow;
      one_way_flow_ += std::max(net_flow, 0.0);
      drifts_[atom.from] += std::max(net_flow, 0.0);
      drifts_[atom.to] -= std::max(net_flow, 0.0);
      if (!is_proved) {
        if (net_flow > max_net_flow) {
          max_net_flow = net_flow;
          max_net_flow_index_ = unproved_transitions_.size();
        }
        unproved_transitions_.push_back(&atom);
      }
    };
    const TableSum sum{kernel_.get_pair_space(), {transitions_}};
    ReverseLookup lookup{sum};
    for_each_batch(transitions_.get_atoms(), [&](std::span<const Atom> batch) {
      const std::span<const Rational* const> reverses = lookup.find_reverses(batch);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        scan_transition(batch[i], reverses[i]);
      }
    });
  }

  /// Returns `product`, the flow from `state` with `probability`, unless a factor was outside the normal range.
  [[nodiscard]] double estimate_flow(double product, PointId state, const Rational* probability) const {
    return !std::isnan(product) ? product : (*weights_[state] * *probability).to_double();
  }

  /// `flow_sum`, a sum of net flows from `scan_flows`, as a fraction of the target's mass.
  [[nodiscard]] Amount bound_mass(double flow_sum) const {
    const auto bound_sum = [](double sum, std::size_t term_count, double term_error) {
      const auto count = static_cast<double>(term_count + 4);
      return Amount::make_approximate(
          sum, term_error + count * (machine_epsilon * sum + 2 * std::numeric_limits<double>::min()));
    };
    double target_mass = 0;
    for (const Atom& weight : target_.get_pieces().atoms.get_atoms()) {
      target_mass += weight.value.to_double();
    }
    // A drift is a sum with cancellation, so its error is relative to the sum of the magnitudes.
    const std::size_t term_count = transitions_.get_atoms().size() + weights_.size();
    const double flow_error =
        arithmetic_error * total_flow_ + static_cast<double>(term_count) * machine_epsilon * one_way_flow_;
    return clamp_probability(bound_sum(flow_sum, term_count, flow_error) /
                             bound_sum(target_mass, target_.get_pieces().atoms.get_atoms().size(), 0));
  }

  /// The first few, among which BalanceChecker would usually find its witness, and the one with the largest net flow.
  [[nodiscard]] std::vector<const Atom*> sample_unproved_transitions() const {
    constexpr std::ptrdiff_t max_count = 3;
    std::vector<const Atom*> sample(
        unproved_transitions_.begin(),
        unproved_transitions_.begin() + std::min(max_count, std::ssize(unproved_transitions_)));
    sample.push_back(unproved_transitions_[max_net_flow_index_]);
    return sample;
  }

  [[nodiscard]] FlowSelection select_pairs(std::span<const Atom* const> selected_atoms) const {
    std::vector<Atom> atoms;
    for (const Atom* atom : selected_atoms) {
      atoms.push_back(*atom);
      if (const Rational* reverse_probability = transitions_.find_value(atom->to, atom->from)) {
        atoms.push_back({atom->to, atom->from, *reverse_probability});
      }
    }
    const auto get_pair = [](const Atom& atom) { return std::pair{atom.from, atom.to}; };
    std::ranges::sort(atoms, {}, get_pair);
    const auto is_same_pair = [&](const Atom& a, const Atom& b) { return get_pair(a) == get_pair(b); };
    atoms.erase(std::unique(atoms.begin(), atoms.end(), is_same_pair), atoms.end());
    return make_selection(std::move(atoms));
  }

  /// The transitions that enter or leave one of `ranges`.
  [[nodiscard]] FlowSelection select_boundaries(std::span<const StateRange> ranges) const {
    // Bit i of a state's mask is set if the ith range contains it.
    std::vector<std::uint32_t> masks(weights_.size());
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      for (PointId state = ranges[i].first; state <= ranges[i].last; ++state) {
        masks[state] |= 1U << i;
      }
    }
    std::vector<Atom> atoms;
    std::ranges::copy_if(transitions_.get_atoms(), std::back_inserter(atoms),
                         [&](const Atom& atom) { return masks[atom.from] != masks[atom.to]; });
    return make_selection(std::move(atoms));
  }

  [[nodiscard]] FlowSelection make_selection(std::vector<Atom> atoms) const {
    AtomTableBuilder transitions{kernel_.get_pair_space()};
    AtomTableBuilder weights{target_.space()};
    std::vector<bool> is_added(weights_.size());
    for (const Atom& atom : atoms) {
      transitions.add_atom(transitions_.get_point(atom), atom.value);
      for (const PointId state : {atom.from, atom.to}) {
        if (!is_added[state] && !weights_[state]->is_zero()) {
          is_added[state] = true;
          weights.add_atom(transitions_.get_points()->get_point(state), *weights_[state]);
        }
      }
    }
    return {std::move(atoms), Kernel::from_pieces(kernel_.get_pair_space(), {std::move(transitions).build_table(), {}}),
            Measure{target_.space(), {std::move(weights).build_table(), {}}}};
  }

  [[nodiscard]] Rounding make_rounding(const Measure& selected_weights) const {
    return make_float_rounding(kernel_, target_, selected_weights, max_tolerance_);
  }

  /// Includes the absolute errors of `selection`, which depend on the whole kernel and target.
  [[nodiscard]] Rounding make_widened_rounding(const FlowSelection& selection) const {
    const Rounding rounding = make_rounding(selection.target);
    return add_absolute_errors(kernel_, target_, rounding, &selection.transitions).value_or(rounding);
  }

  /// For flows that balance within the relative error.
  [[nodiscard]] Verdict make_balanced_verdict() const {
    return check_tolerance(kernel_, target_, make_rounding(Measure{target_.space()}));
  }

  /// Without `inputs`, BalanceChecker neither widens the errors nor limits the tolerance.
  static Verdict compare_flows(const FlowSelection& selection, Rounding rounding) {
    rounding.inputs.clear();
    return BalanceChecker{selection.kernel, selection.target, rounding}.check_reversibility();
  }

  /// `selection` has all the unproved transitions. The tolerance depends on the absolute errors of all transitions.
  [[nodiscard]] Verdict check_with_absolute_errors(const FlowSelection& selection) const {
    Verdict verdict = compare_flows(selection, make_widened_rounding(selection));
    if (!verdict.holds()) {
      return verdict;
    }
    const Rounding rounding = make_rounding(Measure{target_.space()});
    return check_tolerance(kernel_, target_, add_absolute_errors(kernel_, target_, rounding).value_or(rounding));
  }

  /// Returns a failure if one of `ranges`, or its complement, violates the condition of circulation.hpp. `selection`
  /// has their boundaries.
  [[nodiscard]] std::optional<Verdict> refute_invariance(std::span<const StateRange> ranges,
                                                         const FlowSelection& selection,
                                                         const Rounding& rounding) const {
    const AtomTable flows = flow(selection.target, selection.kernel).get_pieces().atoms;
    const AtomTable excess =
        add_scaled_table(add_scaled_table(flows, -1, flows.transpose_table()), -1,
                         compute_net_flow_tolerance(selection.kernel, selection.target, flows, rounding));
    const std::vector<PointId> states = transitions_.get_points()->find_points(*excess.get_points());
    for (const bool is_loss : {true, false}) {
      const AtomTable oriented_excess = is_loss ? excess : excess.transpose_table();
      for (const StateRange& range : ranges) {
        const AtomTable boundary_excess = oriented_excess.map_values([&](const Atom& atom) {
          return range.contains(states[atom.from]) && !range.contains(states[atom.to]) ? atom.value : 0;
        });
        if (boundary_excess.compute_total().get_sign() > 0) {
          const Atom& max_atom = *std::ranges::max_element(boundary_excess.get_atoms(), {}, &Atom::value);
          const Point point = excess.get_points()->get_point(max_atom.from);
          return Verdict::make_refuted(describe_unbalanced_set(range.last - range.first + 1, is_loss),
                                       {target_.space(), std::nullopt, Point{point.begin(), point.end()}})
              .weaken_evidence(Evidence::tolerance);
        }
      }
    }
    return std::nullopt;
  }

  Kernel kernel_;
  Measure target_;
  double max_tolerance_;
  AtomTable transitions_;
  std::vector<const Rational*> weights_;
  /// Those whose flow may exceed the reverse flow by more than the relative error allows.
  std::vector<const Atom*> unproved_transitions_;
  std::size_t max_net_flow_index_ = 0;
  // Estimates: the net outflow of each state, the sum of the flows, and the sum of the positive net flows.
  std::vector<double> drifts_;
  double total_flow_ = 0;
  double one_way_flow_ = 0;
};

bool is_large_float_problem(const Kernel& kernel, const Measure& target) {
  return get_flow_error(kernel, target) > 0 && has_only_stored_atoms(kernel, target) &&
         compute_atoms(kernel).get_atoms().size() >= min_float_path_entry_count;
}

BalanceChecker make_exact_checker(const Kernel& kernel, const Measure& target, double max_tolerance) {
  return {kernel, target, {.target = {}, .kernel = {}, .max_tolerance = max_tolerance}};
}

}  // namespace

Verdict check_float_reversibility(const Kernel& kernel, const Measure& target, double max_tolerance) {
  return are_atoms_balanced(kernel, target) ? Verdict::make_proved()
                                            : FloatBalanceChecker{kernel, target, max_tolerance}.check_reversibility();
}

std::optional<Verdict> try_check_float_invariance(const Kernel& kernel, const Measure& target, double max_tolerance) {
  return are_atoms_balanced(kernel, target) ? Verdict::make_proved()
                                            : FloatBalanceChecker{kernel, target, max_tolerance}.try_check_invariance();
}

Verdict decide_reversibility(const Kernel& kernel, const Measure& target, double max_tolerance) {
  return is_large_float_problem(kernel, target)
             ? check_float_reversibility(kernel, target, max_tolerance)
             : make_exact_checker(kernel, target, max_tolerance).check_reversibility();
}

Verdict decide_invariance(const Kernel& kernel, const Measure& target, double max_tolerance) {
  std::optional<Verdict> verdict =
      is_large_float_problem(kernel, target) ? try_check_float_invariance(kernel, target, max_tolerance) : std::nullopt;
  return verdict ? std::move(*verdict) : make_exact_checker(kernel, target, max_tolerance).check_invariance();
}

}  // namespace hastings
