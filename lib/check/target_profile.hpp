// The location of the mass of a StepModel's target, on at most one real coordinate.
//
// A branch-and-bound search splits the real line into slices on which the density is nearly constant. Its bounds come
// from interval arithmetic, so it also finds a mode that is narrow or far from 0.
//
// The depth of a point is -log(fraction of the mass that lies beyond it). The tails are truncated at depth 36, or at
// the resolution of doubles. The truncation error is estimated from the results without the outer one or two shells,
// which start at the depths 18 and 27.
#pragma once

#include <hastings/chain/analysis.hpp>

#include "model/step_evaluator.hpp"

namespace hastings {

inline constexpr int shell_count = 3;

/// The states of one flat with given finite coordinates: a point or a line.
struct TargetComponent {
  std::size_t flat_index = 0;
  /// On a line, the real coordinate is arbitrary.
  std::vector<double> state{};
  bool is_atom = false;
};

/// A state, by its component and its real coordinate.
struct ComponentPoint {
  std::size_t component_index = 0;
  double x = 0;
};

/// The target of a model, by components. Not thread-safe.
class ComponentTarget {
 public:
  /// Throws UnsupportedAnalysisError if `model`, which must outlive the result, has several real coordinates.
  explicit ComponentTarget(const StepModel& model);

  [[nodiscard]] const StepModel& get_model() const { return *model_; }
  /// The index of the real coordinate, if there is one.
  [[nodiscard]] std::optional<std::size_t> get_real_index() const { return real_index_; }
  [[nodiscard]] const std::vector<TargetComponent>& get_components() const { return components_; }
  [[nodiscard]] std::optional<std::size_t> find_component(std::size_t flat_index,
                                                          const std::vector<std::int64_t>& integers) const;
  /// Throws InputError if `start` is outside the support.
  ComponentPoint locate_start(const Point& start);

  [[nodiscard]] std::vector<double> get_state(const ComponentPoint& point) const;
  /// An atom has its exact coordinates.
  [[nodiscard]] Point get_exact_state(const ComponentPoint& point) const;
  /// -infinity outside the component's support.
  double compute_log_density(const ComponentPoint& point);

 private:
  const StepModel* model_;
  StepEvaluator<double> evaluator_;
  std::optional<std::size_t> real_index_;
  std::vector<TargetComponent> components_;
  /// For each flat, the index of the component with the given finite coordinates.
  std::vector<std::map<std::vector<std::int64_t>, std::size_t>> component_indices_;
};

/// An interval on which the density is nearly constant, or an atom.
struct TargetSlice {
  std::size_t component_index = 0;
  double lower = 0;
  double upper = 0;
  int shell = 0;
  /// The number of cells of the coarsest mesh that the slice requires; usually a small fraction.
  double cell_count = 0;
};

struct TargetProfile {
  /// In increasing order within each component. There is a gap at each point where a formula may be discontinuous.
  std::vector<TargetSlice> slices{};
  /// An estimate of the logarithm of the target's mass.
  double log_mass = 0;
  /// The fraction of the mass in the gaps at such points.
  double gap_mass = 0;
  /// Whether a whole component lies beyond the truncation depth.
  bool omits_components = false;
  /// False if the bounds of interval arithmetic were too wide to exclude a further mode.
  bool is_search_complete = true;
};

/// The slices also end at the discontinuities of `formula`. If `start` is set, the truncation depth is relative to its
/// depth. Throws UnsupportedAnalysisError unless the mass converges.
TargetProfile scan_target(ComponentTarget& target, const std::optional<StateFormula>& formula,
                          const std::optional<ComponentPoint>& start = {});

}  // namespace hastings
