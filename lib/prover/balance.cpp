#include "prover/balance.hpp"

#include "prover/chart.hpp"
#include "prover/unexplored_mass.hpp"

namespace hastings::prover {
namespace {

constexpr std::size_t max_asymmetric_branch_count = 8;

std::vector<FlowTerm> build_moving_terms(const Trace& trace) {
  std::vector<FlowTerm> terms;
  for (const Path& path : trace.paths) {
    if (is_faulty_path(trace, path)) {
      throw Unsupported{path.result == Path::Result::outside ? "the step may leave the support"
                                                             : "the log ratio may be NaN"};
    }
    if (path.result == Path::Result::inside && !trace.is_staying(path)) {
      std::ranges::move(build_flow_terms(trace, path), std::back_inserter(terms));
    }
  }
  return terms;
}

std::vector<FlowTerm> build_asymmetric_branches(const std::vector<FlowTerm>& terms, ConstantTolerance& tolerance) {
  std::vector<FlowTerm> branches;
  for (const FlowTerm& term : terms) {
    // Once several terms are not symmetric by themselves, the others are unlikely to be.
    if (branches.size() >= max_asymmetric_branch_count || !is_product_of_symmetric_factors(term, tolerance)) {
      std::ranges::move(change_to_chart(term), std::back_inserter(branches));
    }
  }
  return branches;
}

}  // namespace

bool is_faulty_path(const Trace& trace, const Path& path) {
  return trace.property == StepProperty::hastings_ratio
             ? path.result == Path::Result::nan_ratio && !trace.is_staying(path)
             : path.result == Path::Result::outside;
}

BalanceProof prove_balance(const Trace& trace, ConstantTolerance& tolerance) {
  BalanceProof proof;
  try {
    UnexploredMass unexplored;
    for (const Path& path : trace.paths) {
      if (path.result == Path::Result::truncated) {
        unexplored.add_path(trace, path);
      }
    }
    proof.unexplored_probability = unexplored.get_bound();
    std::vector<FlowTerm> terms = build_moving_terms(trace);
    if (terms.empty() && proof.unexplored_probability > 0) {
      throw Unsupported{"only truncated paths can change the state"};
    }
    const auto prove_terms = [&](bool merges_terms) {
      std::vector<FlowTerm> branches = build_asymmetric_branches(terms, tolerance);
      proof.imbalance.reset();
      proof.terms = merges_terms ? merge_terms(std::move(branches)) : std::move(branches);
      proof.imbalance = find_imbalance(classify_terms(proof.terms), tolerance);
    };
    // The explored paths of a wrapped step are symmetric as they are, and those of a redraw loop once normalised.
    prove_terms(false);
    if (proof.imbalance && unexplored.normalize_terms(terms)) {
      prove_terms(true);
    }
    if (proof.imbalance) {
      proof.reason =
          proof.imbalance->term->latent_centers.empty()
              ? "the flow and the reverse flow were not shown to be equal"
              : "the two states do not determine the draws, and no reverse move with the same flow was found";
    }
  } catch (const Unsupported& error) {
    proof.reason = error.reason;
  }
  return proof;
}

}  // namespace hastings::prover
