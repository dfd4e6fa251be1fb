// The target of a StepModel, prepared for plotting.
#pragma once

#include <set>

#include "check/target_profile.hpp"
#include "io/binning.hpp"

namespace hastings {

/// The space and the target of `model`, with `symbol_values` substituted for the symbols. It has no moves.
std::unique_ptr<const StepModel> extract_target(const StepModel& model, std::span<const double> symbol_values = {});

/// A quadrature of a target on at most one real coordinate.
class PlottedTarget {
 public:
  /// An atom, or an interval of the real coordinate on which the density is nearly constant.
  struct Node {
    std::size_t component_index;
    double lower;
    double upper;
    double probability;
  };

  /// Null if `target`, a result of `extract_target`, has several real coordinates or too many finite states. If its
  /// mass does not converge, it is truncated at a margin beyond its bounds, its atoms and `witness`.
  static std::unique_ptr<PlottedTarget> create_target(std::shared_ptr<const StepModel> target,
                                                      const std::optional<Point>& witness = {});

  [[nodiscard]] bool is_truncated() const { return is_truncated_; }
  /// The values of a real coordinate that have positive probability; empty for a finite coordinate.
  [[nodiscard]] std::set<double> list_atoms(std::size_t coordinate_index) const;
  [[nodiscard]] std::vector<double> get_state(const ComponentPoint& point) const { return target_.get_state(point); }
  /// The value of a coordinate at the midpoint of `node`.
  [[nodiscard]] double get_value(const Node& node, std::size_t coordinate_index) const;

  /// `witness` is as for `compute_weighted_view`.
  PlotView compute_view(std::size_t coordinate_index, const std::optional<Point>& witness = {});
  /// No node crosses an edge of `view`. The probabilities sum to 1.
  std::vector<Node> compute_nodes(const std::optional<PlotView>& view = {});
  BinnedMarginal bin_marginal(const PlotView& view);
  /// A state with few digits, in the lower tail.
  Point choose_tail_state();

 private:
  PlottedTarget(std::shared_ptr<const StepModel> model, ComponentTarget target, const std::optional<Point>& witness);

  void add_truncated_slices(const std::optional<Point>& witness);

  std::shared_ptr<const StepModel> model_;
  ComponentTarget target_;
  std::vector<TargetSlice> slices_;
  bool is_truncated_ = false;
};

}  // namespace hastings
