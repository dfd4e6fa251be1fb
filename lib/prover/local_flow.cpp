#include "prover/local_flow.hpp"

#include "prover/point_search.hpp"
#include "prover/reversal.hpp"

namespace hastings::prover {
namespace {

enum class Membership : std::uint8_t { inside, outside, unknown };

/// Of a neighbourhood of the point in the term's region. Latent variables have no value, so guards on them are unknown.
Membership test_membership(const FlowTerm& term, Evaluator<Ball>& evaluator) {
  Membership membership = Membership::inside;
  for (const Guard& guard : term.region.get_guards()) {
    const std::optional<bool> holds = evaluate_guard(guard, evaluator);
    if (!holds.value_or(true)) {
      return Membership::outside;
    }
    membership = holds ? membership : Membership::unknown;
  }
  return membership;
}

std::size_t get_dimension(const FlowTerm& term) { return term.from_count + term.free_outputs.size(); }

class LocalFlowBuilder {
 public:
  LocalFlowBuilder(const Assignment<Ball>& point, const Instance& instance, double uncertainty)
      : point_{point}, instance_{instance}, uncertainty_{uncertainty}, evaluator_{point, &instance, uncertainty} {}

  bool add_forward_terms(const FlowClass& flow_class) {
    for (const FlowTerm* term : flow_class) {
      if (test_membership(*term, evaluator_) == Membership::inside) {
        flow_.forward_terms.push_back({term, point_, evaluator_.evaluate_form(term->get_log_weight()),
                                       evaluator_.evaluate_form(term->log_ratio)});
      }
    }
    if (flow_.forward_terms.empty()) {
      return false;
    }
    const FlowTerm& reference = *flow_.forward_terms[0].term;
    bool is_moving = reference.from != reference.to;
    reverse_point_ = exchange_states(reference, point_, evaluator_);
    for (std::size_t i = 0; i < reference.from_count; ++i) {
      current_state_.push_back(point_.at(intern_variable(Variable::Role::current, i)));
      is_moving = is_moving ||
                  (reverse_point_.at(intern_variable(Variable::Role::current, i)) - current_state_[i]).get_sign() != 0;
    }
    return is_moving;
  }

  /// Returns false if the term may contribute, and cannot be bounded.
  bool add_reverse_term(const FlowTerm& term) {
    const FlowTerm& reference = *flow_.forward_terms[0].term;
    // Measures on manifolds of different dimensions are mutually singular.
    const bool has_latent = !term.latent_centers.empty();
    if (term.from != reference.to || term.to != reference.from || get_dimension(term) > get_dimension(reference) ||
        get_dimension(term) + term.latent_centers.size() < get_dimension(reference)) {
      return true;
    }
    Evaluator evaluator{reverse_point_, &instance_, uncertainty_};
    const Membership membership = test_membership(term, evaluator);
    if (membership == Membership::outside) {
      return true;
    }
    for (std::size_t i = 0; i < term.to_count; ++i) {
      // Rounded constants can leave a residue whose own coefficient is small.
      const Ball margin = Ball{uncertainty_} * (Ball{1.0} + abs(current_state_[i]));
      if ((abs(evaluator.evaluate_form(term.get_output(i)) - current_state_[i]) - margin).get_sign() > 0) {
        return true;
      }
    }
    if (has_latent || membership == Membership::unknown) {
      return false;
    }
    // If the two manifolds only intersect at the point, this term overestimates the reverse flow.
    Images reversal = make_reversal(reference, term, {}).value();
    std::optional<Form> log_jacobian = compute_reversal_log_jacobian(reference, term, reversal, reference.region);
    if (!log_jacobian || !have_same_changes(reference, term)) {
      return false;
    }
    flow_.reverse_terms.push_back(
        {&term, reverse_point_,
         evaluator.evaluate_form(term.get_log_weight()) + evaluator_.evaluate_form(*log_jacobian),
         evaluator.evaluate_form(term.log_ratio), std::move(reversal), *std::move(log_jacobian)});
    return true;
  }

  LocalFlow release_flow() { return std::move(flow_); }

 private:
  const Assignment<Ball>& point_;
  const Instance& instance_;
  double uncertainty_;
  Evaluator<Ball> evaluator_;
  std::vector<Ball> current_state_;
  Assignment<Ball> reverse_point_;
  LocalFlow flow_;
};

}  // namespace

Assignment<Ball> convert_to_path_point(const LocalTerm& local, const Instance& instance) {
  Assignment<Ball> point = local.point;
  std::erase_if(point, [](const auto& entry) { return entry.first->variable.role == Variable::Role::next; });
  Evaluator evaluator{local.point, &instance};
  for (const auto& [variable, value] : local.term->draw_values) {
    point.emplace(variable, evaluator.evaluate_form(value));
  }
  return point;
}

bool have_same_changes(const FlowTerm& a, const FlowTerm& b) {
  for (std::size_t i = 0; i < std::min(a.from_count, a.to_count); ++i) {
    if (a.outputs.contains(i) != b.outputs.contains(i)) {
      return false;
    }
  }
  return true;
}

Assignment<Ball> exchange_states(const FlowTerm& term, const Assignment<Ball>& point, Evaluator<Ball>& evaluator) {
  Assignment<Ball> exchanged;
  for (const auto& [variable, value] : point) {
    if (variable->variable.role == Variable::Role::parameter) {
      exchanged.emplace(variable, value);
    } else if (variable->variable.role == Variable::Role::current) {
      exchanged.emplace(intern_variable(Variable::Role::next, variable->variable.index), value);
    }
  }
  for (std::size_t i = 0; i < term.to_count; ++i) {
    exchanged.emplace(intern_variable(Variable::Role::current, i), evaluator.evaluate_form(term.get_output(i)));
  }
  return exchanged;
}

std::optional<LocalFlow> evaluate_local_flow(const FlowClass& flow_class, const std::vector<const FlowTerm*>& terms,
                                             const Assignment<Ball>& point, const Instance& instance,
                                             double uncertainty) {
  LocalFlowBuilder builder{point, instance, uncertainty};
  if (builder.add_forward_terms(flow_class) &&
      std::ranges::all_of(terms, [&](const FlowTerm* term) { return builder.add_reverse_term(*term); })) {
    return builder.release_flow();
  }
  return std::nullopt;
}

}  // namespace hastings::prover
