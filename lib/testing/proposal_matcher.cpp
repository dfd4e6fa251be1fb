#include "proposal_matcher.hpp"

#include <algorithm>

namespace hastings {
namespace {

std::vector<std::string> list_kernel_move_names(const std::vector<Kernel>& kernels) {
  std::vector<std::string> names;
  for (const Kernel& kernel : kernels) {
    std::ranges::transform(kernel.get_moves(), std::back_inserter(names), &Move::name);
  }
  return names;
}

}  // namespace

ProposalMatcher::ProposalMatcher(ProposalIndex& proposal_index, const ProposalLog& log, const AuditOptions& options)
    : LoggedPairs{log, options, proposal_index.get_space(), list_kernel_move_names(proposal_index.get_kernels()),
                  proposal_index.get_kernels().size() > 1},
      proposal_index_{proposal_index},
      state_size_{get_space().size()} {}

ProposalMatcher::Match ProposalMatcher::match_pieces(Match match, std::size_t min_dimension) const {
  apply_assignments(match.outgoing->assignments, match.pair.values);
  match.pieces.clear();
  if (!are_finite(match.pair.values)) {
    return match;
  }
  std::size_t dimension = state_size_;
  for (const std::size_t i : match.outgoing->regions.find_regions(match.pair.values, match.pair.errors)) {
    const IndexedPiece& piece = match.outgoing->pieces[i];
    if (is_move_of_entry(piece.move->name, match.entry_index) && piece.get_dimension() >= min_dimension &&
        match.pair.has_positive_density(piece)) {
      match.pieces.push_back(&piece);
      dimension = std::min(dimension, piece.get_dimension());
    }
  }
  std::erase_if(match.pieces, [&](const IndexedPiece* piece) { return piece->get_dimension() > dimension; });
  return match;
}

ProposalMatcher::Match ProposalMatcher::match_entry(std::size_t entry_index) {
  RoundedPair pair = read_pair(entry_index);
  record_rounding(pair, [&](auto state, auto errors) { return proposal_index_.count_near_flats(state, errors); });
  const OutgoingProposals& outgoing = proposal_index_.find_proposals(std::span{pair.values}.first(state_size_),
                                                                     std::span{pair.errors}.first(state_size_));
  return match_pieces({entry_index, std::move(pair), &outgoing}, 0);
}

std::vector<ProposalMatcher::Match> ProposalMatcher::find_coincidences(const Match& match) {
  std::vector<Match> result;
  if (!match.pair.is_rounded) {
    return result;
  }
  const RoundedPair pair = read_pair(match.entry_index);
  std::vector<const OutgoingProposals*> candidate_proposals = proposal_index_.find_larger_flat_proposals(
      std::span{pair.values}.first(state_size_), std::span{pair.errors}.first(state_size_));
  candidate_proposals.push_back(match.outgoing);
  for (const OutgoingProposals* outgoing : candidate_proposals) {
    Match candidate = match_pieces({match.entry_index, pair, outgoing}, 0);
    while (!candidate.pieces.empty()) {
      if (candidate.pieces != match.pieces) {
        result.push_back(candidate);
      }
      candidate = match_pieces(candidate, candidate.pieces.front()->get_dimension() + 1);
    }
  }
  return result;
}

bool ProposalMatcher::is_supported_unrounded(const Match& match) {
  const std::vector<double> zero_errors(match.pair.values.size());
  return std::ranges::any_of(match.outgoing->regions.find_regions(match.pair.values, zero_errors), [&](std::size_t i) {
    return std::ranges::count(match.pieces, &match.outgoing->pieces[i]) > 0;
  });
}

std::vector<std::vector<const Move*>> ProposalMatcher::list_steps() const {
  std::vector<std::vector<const Move*>> steps;
  for (const Kernel& kernel : proposal_index_.get_kernels()) {
    std::ranges::transform(kernel.get_moves(), std::back_inserter(steps.emplace_back()),
                           [](const Move& move) { return &move; });
  }
  return steps;
}

}  // namespace hastings
