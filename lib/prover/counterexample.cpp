#include "prover/counterexample.hpp"

#include "prover/chart.hpp"
#include "prover/feasibility.hpp"
#include "prover/functions.hpp"
#include "prover/local_flow.hpp"
#include "prover/refutation_report.hpp"

namespace hastings::prover {
namespace {

constexpr int attempts_per_region = 6;
constexpr std::size_t max_searched_term_count = 64;
constexpr double rounded_probability_error = 1e-14;
/// The relative error of a log density whose constants come from an ill-conditioned computation, such as an inverse.
constexpr double tail_log_density_error = 1e-4;
constexpr std::array box_radii{0x1p-10, 0x1p-16};
/// Target ratios beyond exp(+-this) act like 0 and infinity.
constexpr double extreme_log_target_ratio = 50;

/// The flow of `terms` that Metropolis-Hastings accepts, given the log density of the target at both ends. Each term
/// has the log weight `get_log_weight(term)`.
Ball sum_accepted_flow(const std::vector<LocalTerm>& terms, const Ball& log_source_density,
                       const Ball& log_destination_density, const auto& get_log_weight) {
  Ball sum;
  for (const LocalTerm& local : terms) {
    if (local.term->path->result == Path::Result::inside) {
      sum = sum + exp(std::invoke(get_log_weight, local) +
                      min(log_source_density, local.log_ratio + log_destination_density));
    }
  }
  return sum;
}

class BalanceRefuter {
 public:
  BalanceRefuter(const CounterexampleSearch& search, const BalanceProof& proof)
      : search_{search}, unexplored_probability_{proof.unexplored_probability}, classes_{classify_terms(proof.terms)} {
    // Rejected proposals have no flow, but they tell a ratio of 0 from a missing reverse move.
    for (const Path& path : search.trace.paths) {
      if (path.result == Path::Result::zero_ratio && !search.trace.is_staying(path)) {
        for (const FlowTerm& term : build_flow_terms(search.trace, path)) {
          std::ranges::move(change_to_chart(term), std::back_inserter(rejected_terms_));
        }
      }
    }
    for (const std::vector<FlowTerm>* terms : {&proof.terms, &std::as_const(rejected_terms_)}) {
      for (const FlowTerm& term : *terms) {
        terms_.push_back(&term);
      }
    }
  }

  /// `region` is in the variables of `term`.
  std::optional<Verdict> search_region(const FlowTerm& term, const GuardedRegion& region, int attempt_count) {
    if (!term.latent_centers.empty()) {
      return std::nullopt;
    }
    std::vector<const Atom*> variables{search_.trace.parameters.begin(), search_.trace.parameters.end()};
    std::ranges::copy(search_.trace.charts[term.from.component].get_variables(), std::back_inserter(variables));
    for (const std::size_t index : term.free_outputs) {
      variables.push_back(intern_variable(Variable::Role::next, index));
    }
    const AtomSet variable_set = make_atom_set(std::move(variables));
    for (int attempt = 0; attempt < attempt_count; ++attempt) {
      const std::optional<Assignment<double>> point =
          find_point(region, {.variables = variable_set, .instance = &search_.instance}, search_.random);
      if (!point) {
        break;
      }
      if (std::optional<Verdict> verdict = test_point(term, *point, true)) {
        return verdict;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<LocalFlow> evaluate_flow(const FlowTerm& term, const Assignment<Ball>& point) const {
    const auto flow_class = std::ranges::find_if(
        classes_, [&](const FlowClass& candidate) { return std::ranges::find(candidate, &term) != candidate.end(); });
    return evaluate_local_flow(flow_class != classes_.end() ? *flow_class : FlowClass{&term}, terms_, point,
                               search_.instance, search_.uncertainty);
  }

  /// If the forward ratio is correct, the report is about the reverse move.
  [[nodiscard]] std::optional<Verdict> report_flow(const LocalFlow& flow) const {
    if (search_.trace.property != StepProperty::hastings_ratio || flow.reverse_terms.empty() ||
        !has_correct_forward_ratio(flow)) {
      return report_imbalance(search_, flow);
    }
    const LocalTerm& reverse = flow.reverse_terms[0];
    const std::optional<LocalFlow> reverse_flow =
        evaluate_flow(*reverse.term, convert_to_balls(round_point(reverse.point)));
    return report_imbalance(search_, reverse_flow ? *reverse_flow : flow);
  }

  /// If the reverse flow is the larger one, the certificate is at the exchanged pair of states.
  std::optional<Verdict> test_point(const FlowTerm& term, const Assignment<double>& point, bool tries_reverse) {
    const Assignment<Ball> balls = convert_to_balls(point);
    if (const std::optional<LocalFlow> flow = evaluate_flow(term, balls);
        flow && has_excess_flow(*flow, Ball{}) &&
        (unexplored_probability_ == 0 || exceeds_unexplored_flow(term, balls))) {
      return report_flow(*flow);
    }
    if (!tries_reverse) {
      return std::nullopt;
    }
    for (const auto& [reverse, reverse_point] : list_reverse_points(term, balls)) {
      if (std::optional<Verdict> verdict = test_point(*reverse, reverse_point, false)) {
        return verdict;
      }
    }
    return std::nullopt;
  }

  /// One term of each class that may lead back, with its variables for the exchanged states.
  std::vector<std::pair<const FlowTerm*, Assignment<double>>> list_reverse_points(const FlowTerm& term,
                                                                                  const Assignment<Ball>& point) {
    Evaluator evaluator{point, &search_.instance};
    const Assignment<double> reverse_point = round_point(exchange_states(term, point, evaluator));
    std::vector<std::pair<const FlowTerm*, Assignment<double>>> points;
    for (const FlowClass& candidate : classes_) {
      const FlowTerm& reverse = *candidate[0];
      if (reverse.from == term.to && reverse.to == term.from && reverse.latent_centers.empty() &&
          have_same_changes(term, reverse)) {
        points.emplace_back(&reverse, reverse_point);
      }
    }
    return points;
  }

  /// Whether the flow exceeds the reverse flow by more than `margin` times the target's density at the next state.
  [[nodiscard]] bool has_excess_flow(const LocalFlow& flow, const Ball& margin) const {
    const Ball uncertainty{search_.uncertainty + unexplored_probability_};
    // The complement of a rounded probability has an absolute error.
    const double probability_error = search_.uncertainty > 0 ? rounded_probability_error : 0;
    const auto evaluate_form = [&](const LocalTerm& local, const Form& form) {
      return Evaluator{local.point, &search_.instance}.evaluate_form(form);
    };
    const auto remove_selection = [&](const LocalTerm& local) {
      return local.log_weight - evaluate_form(local, local.term->log_selection);
    };
    return std::ranges::any_of(list_log_target_ratios(flow), [&](const Ball& log_ratio) {
      const Ball forward = sum_accepted_flow(flow.forward_terms, Ball{}, log_ratio, &LocalTerm::log_weight);
      const Ball reverse = sum_accepted_flow(flow.reverse_terms, log_ratio, Ball{}, &LocalTerm::log_weight);
      const Ball excess = forward - reverse - uncertainty * (forward + reverse) - margin * exp(log_ratio);
      const auto compute_density = [&](const std::vector<LocalTerm>& terms) {
        return terms.empty() ? Ball{} : exp(evaluate_form(terms[0], terms[0].term->path->log_density));
      };
      const Ball densities = compute_density(flow.forward_terms) + compute_density(flow.reverse_terms) * exp(log_ratio);
      if ((excess - Ball{probability_error} * densities).get_sign() > 0) {
        return true;
      }
      if (flow.reverse_terms.empty() || search_.uncertainty == 0) {
        return false;
      }
      // In the tails of the continuous draws, that error shrinks with their densities, but the errors of constants
      // grow.
      const Ball tail_densities = sum_accepted_flow(flow.forward_terms, Ball{}, log_ratio, remove_selection) +
                                  sum_accepted_flow(flow.reverse_terms, log_ratio, Ball{}, remove_selection);
      const Ball depth = abs(flow.forward_terms[0].log_weight) + abs(flow.reverse_terms[0].log_weight);
      return (excess - Ball{probability_error} * tail_densities -
              reverse * (exp(Ball{tail_log_density_error} * depth) - Ball{1.0}))
                 .get_sign() > 0;
    });
  }

  /// The unexplored paths have a bounded mass but no bounded density. So the excess, integrated over a box around
  /// `center`, must exceed all that they can carry from the next states of that box.
  [[nodiscard]] bool exceeds_unexplored_flow(const FlowTerm& term, const Assignment<Ball>& center) const {
    const Trace& trace = search_.trace;
    const auto source = std::ranges::find(trace.paths, term.to, &Path::from);
    const auto certifies_box = [&](double radius) {
      Assignment<Ball> box = center;
      for (auto& [variable, value] : box) {
        value.add_radius(Ball{variable->variable.role == Variable::Role::parameter ? 0 : radius});
      }
      const std::optional<LocalFlow> flow = evaluate_flow(term, box);
      Evaluator evaluator{box, &search_.instance};
      const Assignment<Ball> next_box = exchange_states(term, box, evaluator);
      Ball margin = Ball{unexplored_probability_} *
                    exp(Evaluator{next_box, &search_.instance}.evaluate_form(source->log_density));
      for (std::size_t i = 0; i < term.to_count; ++i) {
        margin = margin * Ball{2 * next_box.at(intern_variable(Variable::Role::current, i)).get_radius()};
      }
      const Ball volume = pow(Ball{2 * radius}, Ball{static_cast<double>(term.from_count + term.free_outputs.size())});
      return flow && has_excess_flow(*flow, margin / volume);
    };
    return source != trace.paths.end() && !trace.has_piecewise_density && std::ranges::any_of(box_radii, certifies_box);
  }

  /// The values of log target(y) - log target(x) that the claim covers. The weights of a whole step include the target.
  [[nodiscard]] std::vector<Ball> list_log_target_ratios(const LocalFlow& flow) const {
    if (search_.trace.property != StepProperty::hastings_ratio) {
      return {Ball{}};
    }
    const LocalTerm& forward = flow.forward_terms[0];
    if (search_.problem.symbolic.compute_log_density && !search_.problem.uses_only_support) {
      const Assignment<Ball> path_point = convert_to_path_point(forward, search_.instance);
      return {Evaluator{path_point, &search_.instance}.evaluate_form(forward.term->path->log_target_ratio)};
    }
    const auto is_density = [](const auto& function) { return function.first.kind == FunctionId::Kind::log_density; };
    if (std::ranges::none_of(search_.trace.functions, is_density)) {
      return {Ball{}, Ball{extreme_log_target_ratio}, Ball{-extreme_log_target_ratio},
              Ball{-forward.log_ratio.to_double()}};
    }
    Evaluator evaluator{forward.point, &search_.instance};
    const Assignment<Ball> reverse_point = exchange_states(*forward.term, forward.point, evaluator);
    const auto evaluate_density = [&](const Stratum& stratum, const Assignment<Ball>& point) {
      std::vector<Form> arguments = search_.trace.charts[stratum.component].get_coordinates();
      arguments.insert(arguments.end(), stratum.integers.begin(), stratum.integers.end());
      return Evaluator{point, &search_.instance}.evaluate_form(
          make_call({FunctionId::Kind::log_density, {}, stratum.component}, std::move(arguments)));
    };
    return {evaluate_density(forward.term->to, reverse_point) - evaluate_density(forward.term->from, forward.point)};
  }

  const CounterexampleSearch& search_;
  double unexplored_probability_;
  std::vector<FlowClass> classes_;
  std::vector<FlowTerm> rejected_terms_;
  std::vector<const FlowTerm*> terms_;
};

}  // namespace

std::optional<Verdict> refute_by_faulty_path(const CounterexampleSearch& search) {
  for (const Path& path : search.trace.paths) {
    for (int attempt = 0; attempt < attempts_per_region && is_faulty_path(search.trace, path); ++attempt) {
      if (const std::optional<Assignment<double>> point =
              find_path_point(search.trace, path, search.instance, search.random)) {
        if (const ReplayedRun run = replay_path(search.problem, search.trace, path, *point, search.instance);
            run.matches_path) {
          return report_faulty_run(search, path, *point, run);
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<Verdict> refute_balance(const CounterexampleSearch& search, const BalanceProof& proof) {
  if (proof.terms.empty()) {
    return std::nullopt;
  }
  BalanceRefuter refuter{search, proof};
  std::optional<Verdict> verdict;
  if (proof.imbalance) {
    verdict = refuter.search_region(*proof.imbalance->term, proof.imbalance->cell, attempts_per_region);
  }
  for (std::size_t i = 0; !verdict && i < std::min(proof.terms.size(), max_searched_term_count); ++i) {
    verdict = refuter.search_region(proof.terms[i], proof.terms[i].region, 2);
  }
  return verdict;
}

}  // namespace hastings::prover
