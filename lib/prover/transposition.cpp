#include "prover/transposition.hpp"

#include <unordered_set>

#include "prover/cases.hpp"
#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/functions.hpp"
#include "prover/local_flow.hpp"
#include "prover/reversal.hpp"

namespace hastings::prover {
namespace {

bool has_latent_variable(const AtomSet& variables) {
  return std::ranges::any_of(variables,
                             [](const Atom* variable) { return variable->variable.role == Variable::Role::latent; });
}

/// Whether `term` has no mass on the transpose of `other`: almost nowhere does `other` lead back to the current state.
bool is_singular_to_transpose(const FlowTerm& term, const FlowTerm& other) {
  const Images reversal = make_reversal(term, other, {}).value();
  GuardedRegion region = term.region;
  if (!add_substituted_guards(region, other.region.get_guards(), reversal) || is_infeasible(region)) {
    return true;
  }
  Substitution substitution{reversal, region};
  for (std::size_t i = 0; i < other.to_count; ++i) {
    const Form residual =
        substitution.substitute_form(other.get_output(i)) - Form{intern_variable(Variable::Role::current, i)};
    if (is_implied(make_guard(residual, positive | negative, region), region)) {
      return true;
    }
  }
  return false;
}

/// The base of the class, with the leading guards that all its forward terms share.
GuardedRegion add_common_guards(const TransposedClass& flow_class) {
  GuardedRegion region = flow_class.base;
  for (std::size_t i = 0; !flow_class.forward.empty(); ++i) {
    if (!std::ranges::all_of(flow_class.forward, [&](const GuardedWeight& weight) {
          return i < weight.guards.size() && weight.guards[i] == flow_class.forward[0].guards[i];
        })) {
      break;
    }
    region.add_guard(flow_class.forward[0].guards[i]);
  }
  return region;
}

class FlowTransposer {
 public:
  explicit FlowTransposer(const std::vector<FlowTerm>& terms) {
    for (FlowClass& flow_class : classify_terms(terms)) {
      const FlowTerm& representative = *flow_class[0];
      indices_by_strata_[{representative.from, representative.to}].push_back(classes_.size());
      classes_.push_back({std::move(flow_class), make_base_region(representative)});
    }
  }

  std::vector<TransposedClass> transpose_classes() && {
    std::vector<std::optional<std::size_t>> partners(classes_.size());
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      if (classes_[i].terms[0]->latent_centers.empty()) {
        partners[i] = receive_reverse_terms(classes_[i]);
      } else {
        guess_latent_factor(classes_[i]);
      }
    }
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      if (partners[i] && partners[*partners[i]] != i) {
        throw_unpaired();
      }
      std::ranges::for_each(classes_[i].terms, [&](const FlowTerm* term) { require_pairing(*term); });
    }
    ConstantTolerance no_tolerance;
    if (find_imbalance(classify_terms(latent_terms_), no_tolerance)) {
      throw_latent();
    }
    return std::move(classes_);
  }

 private:
  [[noreturn]] static void throw_unpaired() { throw Unsupported{"the reverse of a move was not identified"}; }
  [[noreturn]] static void throw_latent() { throw Unsupported{"the two states do not determine the draws"}; }

  /// The classes between the same strata, in the opposite direction, that have the same dimension.
  std::vector<std::size_t> list_candidates(const FlowTerm& term) {
    std::vector<std::size_t> indices = indices_by_strata_[{term.to, term.from}];
    std::erase_if(indices, [&](std::size_t index) {
      const FlowTerm& other = *classes_[index].terms[0];
      return other.from_count + other.free_outputs.size() != term.from_count + term.free_outputs.size();
    });
    return indices;
  }

  /// Returns the index of the class whose terms it received, if there is one.
  std::optional<std::size_t> receive_reverse_terms(TransposedClass& flow_class) {
    const GuardedRegion& base = flow_class.base;
    for (const FlowTerm* term : flow_class.terms) {
      if (GuardedRegion region = base; add_substituted_guards(region, term->region.get_guards())) {
        flow_class.forward.push_back({get_further_guards(region, base), simplify_form(term->get_log_weight(), region)});
      }
    }
    const FlowTerm& representative = *flow_class.terms[0];
    const GuardedRegion hull = add_common_guards(flow_class);
    std::optional<std::size_t> partner;
    for (const std::size_t index : list_candidates(representative)) {
      for (const FlowTerm* reverse : classes_[index].terms) {
        std::optional<TransposedTerm> transposed;
        if (have_same_changes(representative, *reverse)) {
          transposed = transpose_term(*reverse, representative, {}, base);
          // The two maps may be inverse only where the class has mass.
          transposed = transposed ? transposed : transpose_term(*reverse, representative, {}, hull);
        }
        if (!transposed) {
          continue;
        }
        if (partner.value_or(index) != index) {
          throw_unpaired();
        }
        partner = index;
        transposed_terms_.insert(reverse);
        flow_class.backward.push_back(
            {get_further_guards(transposed->region, base), std::move(transposed->log_weight)});
      }
    }
    return partner;
  }

  /// Takes the ratio of one reverse term to one forward term, under a map of the latent variables that cancels them.
  /// `transpose_classes` then proves that ratio as it would a coded one.
  void guess_latent_factor(TransposedClass& flow_class) {
    const FlowTerm& representative = *flow_class.terms[0];
    std::optional<Form> log_factor;
    for (const LatentMap& map : list_latent_maps(representative)) {
      for (const std::size_t index : list_candidates(representative)) {
        const std::optional<TransposedTerm> transposed =
            log_factor ? std::nullopt : transpose_term(*classes_[index].terms[0], representative, map, flow_class.base);
        const Form ratio =
            transposed ? cancel_denominators(transposed->log_weight - representative.get_log_weight()) : Form{};
        log_factor = transposed && !has_latent_variable(ratio.get_variables()) ? ratio : log_factor;
      }
    }
    if (!log_factor || std::ranges::any_of(representative.outputs, [](const auto& output) {
          return has_latent_variable(output.second.get_variables());
        })) {
      throw_latent();
    }
    flow_class.forward = {{{}, 0}};
    flow_class.backward = {{{}, *log_factor}};
    for (const FlowTerm* term : flow_class.terms) {
      transposed_terms_.insert(term);
      latent_terms_.emplace_back(*term).log_ratio = *log_factor;
    }
  }

  void require_pairing(const FlowTerm& term) {
    if (transposed_terms_.contains(&term) || is_infeasible(term.region)) {
      return;
    }
    for (const std::size_t index : list_candidates(term)) {
      for (const FlowTerm* other : classes_[index].terms) {
        if (!other->latent_centers.empty() || !is_singular_to_transpose(term, *other)) {
          throw_unpaired();
        }
      }
    }
  }

  std::vector<TransposedClass> classes_;
  std::map<std::pair<Stratum, Stratum>, std::vector<std::size_t>> indices_by_strata_;
  std::unordered_set<const FlowTerm*> transposed_terms_;
  /// With their guessed ratios.
  std::vector<FlowTerm> latent_terms_;
};

/// The logarithm of the sum of the weights that apply in the current case; empty if none does.
std::optional<Form> sum_weights(const std::vector<GuardedWeight>& weights, CaseEnumerator& cases) {
  std::vector<Form> log_weights;
  for (const auto& [guards, log_weight] : weights) {
    if (std::ranges::all_of(guards, [&](const Guard& guard) {
          return cases.decide_guard(Substitution{cases.get_region()}.substitute_guard(guard));
        })) {
      log_weights.push_back(cases.resolve_signs(simplify_form(log_weight, cases.get_region())));
    }
  }
  if (log_weights.size() <= 1) {
    return log_weights.empty() ? std::nullopt : std::optional{log_weights[0]};
  }
  std::vector<Form> ratios;
  ratios.reserve(log_weights.size());
  for (const Form& log_weight : log_weights) {
    ratios.push_back(compute_exp(log_weight - log_weights[0], cases.get_region()));
  }
  return log_weights[0] + compute_log_abs(compute_sum(ratios), cases.get_region());
}

}  // namespace

std::vector<TransposedClass> transpose_flow(const std::vector<FlowTerm>& terms) {
  return FlowTransposer{terms}.transpose_classes();
}

bool is_symmetric(const TransposedClass& flow_class) {
  std::vector<SignedTerm> terms;
  for (const int sign : {1, -1}) {
    for (const auto& [guards, log_weight] : sign > 0 ? flow_class.forward : flow_class.backward) {
      terms.push_back({sign, guards, log_weight});
    }
  }
  ConstantTolerance no_tolerance;
  return try_attempt([&] { return !find_uncancelled_cell(terms, flow_class.base, no_tolerance); });
}

void for_each_factor_cell(const TransposedClass& flow_class,
                          const std::function<void(const GuardedRegion&, const std::optional<Form>&)>& visit) {
  const bool is_unit = is_symmetric(flow_class);
  CaseEnumerator cases{flow_class.base};
  do {
    charge_work(flow_class.forward.size() + flow_class.backward.size());
    const std::optional<Form> forward = sum_weights(flow_class.forward, cases);
    const std::optional<Form> backward = !forward || is_unit ? forward : sum_weights(flow_class.backward, cases);
    if (const GuardedRegion& cell = cases.get_region(); forward && !is_infeasible(cell)) {
      visit(cell,
            backward ? std::optional{cancel_denominators(simplify_form(*backward - *forward, cell))} : std::nullopt);
    }
  } while (cases.advance_case());
}

}  // namespace hastings::prover
