#include "kernel_factor.hpp"

#include <algorithm>
#include <hastings/check/factor.hpp>
#include <hastings/measure/derivative.hpp>

namespace hastings {

std::optional<Verdict> KernelFactor::judge_coded_factors(const Matcher& matcher) {
  const ProposalIndex& proposal_index = matcher.get_proposal_index();
  if (std::ranges::none_of(proposal_index.get_kernels(), has_coded_factors)) {
    return std::nullopt;
  }
  Verdict combined_verdict = Verdict::make_proved();
  for (const Kernel& kernel : proposal_index.get_kernels()) {
    Verdict verdict = Verdict::make_proved();
    try {
      verdict = has_coded_factors(kernel) ? has_right_factors(kernel, proposal_index.get_target()) : verdict;
    } catch (const Undecidable& error) {
      verdict = Verdict::make_undecided(error.what());
    }
    combined_verdict = is_worse(verdict, combined_verdict) ? verdict : combined_verdict;
  }
  return combined_verdict;
}

const HastingsFactor& KernelFactor::get_derived_factor() {
  if (!derived_factor_) {
    std::vector<Move> moves;
    std::ranges::transform(moves_, std::back_inserter(moves), [](const Move* move) { return *move; });
    derived_factor_.emplace(proposal_index_.get_target(), Kernel{proposal_index_.get_space(), std::move(moves)});
  }
  return *derived_factor_;
}

bool KernelFactor::has_reverse_move() {
  if (!has_reverse_move_) {
    const Pieces pieces = get_derived_factor().compute_pieces();
    const auto is_positive = [](const auto& piece) { return !piece.value.is_zero(); };
    has_reverse_move_ = pieces.empty() || std::ranges::any_of(pieces.cells, is_positive) ||
                        std::ranges::any_of(pieces.atoms.get_atoms(), is_positive);
  }
  return *has_reverse_move_;
}

const PairFunction& KernelFactor::get_function(const IndexedPiece& piece) {
  if (const auto cached = functions_.find(&piece); cached != functions_.end()) {
    return cached->second;
  }
  const std::size_t dimension = piece.get_dimension();
  const Function factor = is_coded_ ? Function{proposal_index_.get_space().pairs(), piece.move->factor.value()}
                                    : divide_density_functions(get_derived_factor().get_backward_density(dimension),
                                                               get_derived_factor().get_forward_density(dimension));
  return functions_.try_emplace(&piece, LogFunction{factor, piece.cell.region}).first->second;
}

}  // namespace hastings
