// A family of targets with exact samplers, on any state space.
//
// The integers and then the chart's coordinates form an autoregressive sequence. An integer has a discretised logistic
// law, and a real innovation a skewed hyperbolic law.
#pragma once

#include <limits>
#include <string>

#include "sample/state_chart.hpp"

namespace hastings {

struct TargetShape {
  /// Where the mass of a bounded coordinate is, if `concentration` is large.
  enum class Anchor : std::uint8_t { interior, lower, upper };

  /// Completes "the built-in target with ...".
  [[nodiscard]] std::string format_description() const;

  /// Of adjacent coordinates, in magnitude.
  double correlation = 0;
  Anchor anchor = Anchor::interior;
  /// Whether the density is truncated at its median value, so that ties have positive probability.
  bool has_plateau = false;
  /// The magnitude of unbounded coordinates.
  double scale = 1;
  /// The ratio of a bounded coordinate's range to the width of its law; at least 1.
  double concentration = 1;
  /// Whether the unbounded coordinates have about the law whose gradient is the test's vector field. It replaces
  /// `scale`.
  bool follows_gradient = false;
};

class BuiltInTarget {
 public:
  /// `seed` selects the locations, widths and signs, and is that of the prover::Instance.
  BuiltInTarget(const StateSpace& space, const TargetShape& shape, std::uint64_t seed);

  /// The state can be outside the space by rounding.
  void draw_state(FlatState<double>& state, Random& random);
  /// Requires a state of the space. The median is about 0.
  double compute_log_density(const FlatState<double>& state);

 private:
  /// The coordinate is location + width * e, where e has the centre correlation * (the previous e).
  struct Term {
    double location;
    double width;
    double correlation;
    /// Of the innovation; its sign is that of the skewness.
    double deviation;
  };
  /// The coordinate of `term` is the offset from `origin`, in [first - 1/2, last + 1/2].
  struct IntegerTerm {
    Term term;
    std::int64_t origin;
    double first;
    double last;
    /// The last log mass that was computed, and its arguments. An update of one integer changes only two terms.
    double cached_offset = std::numeric_limits<double>::quiet_NaN();
    double cached_center = 0;
    double cached_log_mass = 0;

    double compute_log_mass(double offset, double center);
  };
  struct Component {
    StateChart chart;
    std::vector<IntegerTerm> integer_terms{};
    std::vector<Term> real_terms{};
    double log_constant = 0;
    /// A log density far below that of any draw. Below it, the log density decreases only logarithmically, so that it
    /// does not underflow in a step that exponentiates it.
    double tail_level = 0;
  };

  static Term make_term(const TargetShape& shape, bool is_first, Random& random);
  static IntegerTerm make_integer_term(const TargetShape& shape, Term term, const StateChart::IntegerRange& range);
  static Term make_real_term(const TargetShape& shape, Term term, StateChart::CoordinateKind kind);
  static void align_with_gradient(Component& component, std::size_t index, std::uint64_t seed);
  void draw_from_component(std::size_t index, FlatState<double>& state, Random& random);
  void draw_untruncated_state(FlatState<double>& state, Random& random);
  double compute_untruncated_log_density(const FlatState<double>& state);

  std::vector<Component> components_;
  std::vector<double> component_weights_;
  double log_offset_ = 0;
  bool has_plateau_;
  std::vector<double> point_;
};

}  // namespace hastings
