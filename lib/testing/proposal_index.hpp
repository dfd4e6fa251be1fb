// Looks up rounded pairs in a compiled proposal: the flat that contains x, and the pieces that contain (x, x').
#pragma once

#include <hastings/model/model.hpp>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sample/compiled_proposal.hpp"

namespace hastings {

/// Finds the regions that contain a point, within an error in each coordinate.
class RegionIndex {
 public:
  explicit RegionIndex(const std::vector<Region>& regions);

  /// Returns the indices of the regions, in increasing order.
  [[nodiscard]] std::vector<std::size_t> find_regions(std::span<const double> point,
                                                      std::span<const double> errors) const;

 private:
  /// For each region, the forms that are non-negative on it. An equation gives two.
  std::vector<std::vector<NumericAffine>> forms_;
  BoxIndex boxes_;
};

/// A piece of a proposal, with the functions of the pair that only `audit` evaluates.
class IndexedPiece : public ProposalPiece {
 public:
  /// `pair_support` is 1 where both states are in the target's support, and must outlive the piece.
  IndexedPiece(ProposalPiece piece, const Function& pair_support);

  /// The dimension of x', given x.
  [[nodiscard]] std::size_t get_dimension() const { return dimension_; }
  [[nodiscard]] bool is_on_diagonal() const { return is_on_diagonal_; }
  [[nodiscard]] LogNumber compute_density(std::span<const double> pair) const { return density_(pair); }
  /// Whether the piece's inequalities hold at every point within `errors` of `pair`.
  [[nodiscard]] bool contains_box(std::span<const double> pair, std::span<const double> errors) const;
  /// Whether the states differ and both are in the target's support.
  [[nodiscard]] bool needs_factor(std::span<const double> pair) const;

 private:
  std::size_t dimension_;
  bool is_on_diagonal_;
  LogValue density_;
  std::vector<NumericAffine> inequalities_;
  const Function* pair_support_;
  /// Compiled on first use.
  mutable std::optional<LogFunction> compiled_pair_support_;
};

/// The pieces of all moves from one flat.
struct OutgoingProposals {
  /// Flats are numbered in order of first use.
  std::size_t flat_index;
  /// The assignments that project x onto the flat.
  std::vector<Assignment> assignments;
  std::vector<IndexedPiece> pieces;
  RegionIndex regions;
};

class ProposalIndex {
 public:
  explicit ProposalIndex(const Model& model);

  [[nodiscard]] const Space& get_space() const { return target_.space(); }
  [[nodiscard]] const Measure& get_target() const { return target_; }
  /// A kernel that a sweep applies repeatedly occurs once.
  [[nodiscard]] const std::vector<Kernel>& get_kernels() const { return proposal_.get_kernels(); }
  /// Whether 1 minus the total probability of the pieces is the probability of proposing x' = x, as in a matrix.
  /// Otherwise it is the probability of a step without a proposal.
  [[nodiscard]] bool has_implicit_diagonal() const;

  /// The proposals from the intersection of the model's flats that are within `errors` of `state`. The finite
  /// coordinates of `state` must be integers.
  const OutgoingProposals& find_proposals(std::span<const double> state, std::span<const double> errors);
  /// The proposals from each larger flat that contains `state`, which may have been rounded onto the smallest.
  std::vector<const OutgoingProposals*> find_larger_flat_proposals(std::span<const double> state,
                                                                   std::span<const double> errors);
  [[nodiscard]] std::size_t count_near_flats(std::span<const double> state, std::span<const double> errors) const {
    return flat_index_.find_regions(state, errors).size();
  }

 private:
  /// The flats of the target and of the moves' current states that constrain a real coordinate.
  [[nodiscard]] std::vector<Region> collect_singular_flats() const;
  const OutgoingProposals& get_proposals(std::span<const double> state, const std::vector<std::size_t>& flat_indices);
  [[nodiscard]] OutgoingProposals compile_proposals(const Flat& flat) const;

  Measure target_;
  Function pair_support_;
  CompiledProposal proposal_;
  std::vector<std::size_t> finite_coordinates_;
  std::vector<Region> singular_flats_;
  RegionIndex flat_index_;
  /// The key is the values of the finite coordinates, followed by indices into `singular_flats_`.
  std::map<std::vector<double>, OutgoingProposals> cache_;
};

}  // namespace hastings
