#include "prover/symmetry.hpp"

#include <unordered_set>

#include "prover/cases.hpp"
#include "prover/chart.hpp"
#include "prover/feasibility.hpp"
#include "prover/independence.hpp"
#include "prover/reversal.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

/// The strata, and the changed coordinates that both have. A term and its reverse change the same ones.
using MoveSignature = std::tuple<Stratum, Stratum, std::vector<std::size_t>>;

MoveSignature make_signature(const FlowTerm& term, bool is_transposed) {
  std::vector<std::size_t> indices;
  for (const auto& [index, output] : term.outputs) {
    if (index < term.from_count) {
      indices.push_back(index);
    }
  }
  return {is_transposed ? term.to : term.from, is_transposed ? term.from : term.to, std::move(indices)};
}

bool belongs_to_class(const FlowTerm& term, const FlowTerm& representative) {
  if (term.free_outputs != representative.free_outputs ||
      term.latent_centers.size() != representative.latent_centers.size()) {
    return false;
  }
  const auto are_equal_outputs = [&](const auto& a, const auto& b) {
    return a.second == b.second || is_zero_on(a.second - simplify_form(b.second, term.region), term.region);
  };
  return try_attempt([&] { return std::ranges::equal(term.outputs, representative.outputs, are_equal_outputs); });
}

class SymmetryProver {
 public:
  SymmetryProver(const std::vector<FlowClass>& classes, ConstantTolerance& tolerance) : tolerance_{tolerance} {
    for (const FlowClass& flow_class : classes) {
      classes_by_signature_[make_signature(*flow_class[0], false)].push_back(&flow_class);
    }
  }

  std::optional<Imbalance> balance_class(const FlowClass& flow_class) {
    if (balanced_classes_.contains(&flow_class)) {
      return std::nullopt;
    }
    const FlowTerm& representative = *flow_class[0];
    const GuardedRegion base = make_base_region(representative);
    std::vector<SignedTerm> forward_terms;
    for (const FlowTerm* term : flow_class) {
      if (GuardedRegion region = base; add_substituted_guards(region, term->region.get_guards())) {
        Substitution substitution{region};
        const Form log_ratio = substitution.substitute_form(term->log_ratio);
        forward_terms.push_back({1, get_further_guards(region, base),
                                 substitution.substitute_form(term->get_log_weight()) + log_ratio, log_ratio});
      }
    }
    const std::vector<const FlowClass*>& candidates = classes_by_signature_[make_signature(representative, true)];
    std::optional<Imbalance> imbalance;
    for (const LatentMap& map : list_latent_maps(representative)) {
      std::vector<SignedTerm> terms = forward_terms;
      FlowClass received;
      for (const FlowClass* candidate : candidates) {
        for (const FlowTerm* reverse : *candidate) {
          if (auto transposed = transposed_terms_.contains(reverse)
                                    ? std::nullopt
                                    : transpose_term(*reverse, representative, map, base)) {
            terms.push_back({-1, get_further_guards(transposed->region, base), std::move(transposed->log_weight),
                             -transposed->log_ratio});
            received.push_back(reverse);
          }
        }
      }
      std::optional<GuardedRegion> cell = find_uncancelled_cell(std::move(terms), base, tolerance_);
      if (!cell) {
        record_balance(flow_class, received, candidates);
        return std::nullopt;
      }
      imbalance = Imbalance{&representative, *std::move(cell)};
    }
    return imbalance;
  }

  [[nodiscard]] bool is_transposed(const FlowTerm* term) const { return transposed_terms_.contains(term); }

 private:
  /// If a class is the transpose of another whole class, the converse holds too.
  void record_balance(const FlowClass& flow_class, const FlowClass& received,
                      const std::vector<const FlowClass*>& candidates) {
    transposed_terms_.insert(received.begin(), received.end());
    balanced_classes_.insert(&flow_class);
    const auto partner =
        std::ranges::find_if(candidates, [&](const FlowClass* candidate) { return *candidate == received; });
    if (partner != candidates.end() && !balanced_classes_.contains(*partner) &&
        std::ranges::none_of(flow_class, [&](const FlowTerm* term) { return is_transposed(term); })) {
      transposed_terms_.insert(flow_class.begin(), flow_class.end());
      balanced_classes_.insert(*partner);
    }
  }

  ConstantTolerance& tolerance_;
  std::map<MoveSignature, std::vector<const FlowClass*>> classes_by_signature_;
  std::unordered_set<const FlowClass*> balanced_classes_;
  std::unordered_set<const FlowTerm*> transposed_terms_;
};

}  // namespace

std::vector<FlowClass> classify_terms(const std::vector<FlowTerm>& terms) {
  std::vector<FlowClass> classes;
  std::map<MoveSignature, std::vector<std::size_t>> indices_by_signature;
  for (const FlowTerm& term : terms) {
    std::vector<std::size_t>& indices = indices_by_signature[make_signature(term, false)];
    const auto index =
        std::ranges::find_if(indices, [&](std::size_t i) { return belongs_to_class(term, *classes[i][0]); });
    if (index != indices.end()) {
      classes[*index].push_back(&term);
    } else {
      indices.push_back(classes.size());
      classes.push_back({&term});
    }
  }
  return classes;
}

std::optional<Imbalance> find_imbalance(const std::vector<FlowClass>& classes, ConstantTolerance& tolerance) {
  SymmetryProver prover{classes, tolerance};
  for (const FlowClass& flow_class : classes) {
    if (std::optional<Imbalance> imbalance = prover.balance_class(flow_class)) {
      return imbalance;
    }
  }
  for (const FlowClass& flow_class : classes) {
    for (const FlowTerm* term : flow_class) {
      if (!prover.is_transposed(term) && !is_infeasible(term->region)) {
        return Imbalance{term, term->region};
      }
    }
  }
  return std::nullopt;
}

bool is_product_of_symmetric_factors(const FlowTerm& term, ConstantTolerance& tolerance) {
  const std::vector<FlowTerm> factors = split_independent_factors(term);
  return factors.size() > 1 && std::ranges::all_of(factors, [&](const FlowTerm& factor) {
           const std::vector<FlowTerm> branches = change_to_chart(factor);
           return !find_imbalance(classify_terms(branches), tolerance);
         });
}

}  // namespace hastings::prover
