// Partitions one exact row of a kernel into bins with known probabilities, and finds the bin of a floating-point state.
#pragma once

#include <hastings/detail/measure/pieces.hpp>
#include <hastings/sample/sampler.hpp>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sample/numeric_region.hpp"

namespace hastings {

class RowBins {
 public:
  struct Bin {
    double probability = 0;
    /// The quadrature error of `probability`.
    double error = 0;
    /// A subset of the bin, for a witness; nullopt for `staying_bin` and `impossible_bin`.
    std::optional<Region> witness_region{};
  };
  static constexpr std::size_t staying_bin = 0;
  /// The bin of all states outside the support of the row.
  static constexpr std::size_t impossible_bin = 1;

  using States = std::vector<std::vector<double>>;

  /// `moves` is the row without its mass at `start`, as pieces on S. Each split is at a median of `pilot_states`, which
  /// must be disjoint from the states that are counted. `axis_seed` selects the coordinates to split.
  RowBins(ModelState start, const std::vector<Cell>& moves, const States& pilot_states, std::size_t axis_seed);

  [[nodiscard]] const ModelState& get_start() const { return start_; }
  [[nodiscard]] const std::vector<Bin>& get_bins() const { return bins_; }
  /// An approximate upper bound on the probability that rounding moves a state across the boundary of a bin.
  [[nodiscard]] double get_rounding_error() const { return rounding_error_; }
  /// The bin is selected on the flat of minimum dimension that contains `state` within the rounding error.
  [[nodiscard]] std::size_t find_bin(std::span<const double> state) const;

 private:
  /// A node of a k-d tree. A leaf has no `children`.
  struct SplitNode {
    std::size_t bin_index = 0;
    std::size_t coordinate_index = 0;
    double threshold = 0;
    std::vector<SplitNode> children{};
  };
  struct FlatGroup {
    std::size_t dimension;
    std::vector<Assignment> equations;
    RegionList regions;
    SplitNode split_tree;
  };
  struct LexicographicLess {
    using is_transparent = void;
    bool operator()(std::span<const double> a, std::span<const double> b) const {
      return std::ranges::lexicographical_compare(a, b);
    }
  };
  SplitNode build_split_tree(const std::vector<Cell>& cells, const States& pilot_states, std::size_t depth,
                             std::size_t axis_seed);
  void add_bin(const std::vector<Cell>& cells);
  /// Returns nullptr if `state` is outside the support of the row.
  [[nodiscard]] const FlatGroup* find_group(std::span<const double> state) const;
  /// The distance from `state` to the flat of `group`, in units of the rounding tolerance.
  [[nodiscard]] double compute_distance(const FlatGroup& group, std::span<const double> state) const;

  ModelState start_;
  double scale_ = 0;
  double rounding_error_ = 1e-9;
  std::vector<Bin> bins_;
  /// The bin index of each atom: a fast path for states that equal an atom exactly.
  std::map<std::vector<double>, std::size_t, LexicographicLess> atom_bins_;
  /// One group for each flat, in increasing order of dimension.
  std::vector<FlatGroup> groups_;
};

}  // namespace hastings
