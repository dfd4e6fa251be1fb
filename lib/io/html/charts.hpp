// The chart types. Each chart has notes that state how its data were projected, binned or clipped.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/binning.hpp"
#include "markup.hpp"
#include "simplify.hpp"

namespace hastings {

struct Chart {
  Markup svg;
  /// Each sentence starts with a space.
  std::string notes;
};

struct JointChart {
  enum class Hue : bool { blue, red };

  BinnedJoint binned_joint;
  /// The marginals of x and of x'.
  std::optional<std::pair<BinnedMarginal, BinnedMarginal>> marginals{};
  /// A state, or a pair of states.
  std::optional<Point> witness{};
  Hue hue = Hue::blue;
  /// The maxima of other charts that use the same scale.
  PlotMaxima maxima{};
};
/// Areas are shaded, lines have a width and atoms are discs.
Chart render_joint_chart(const Space& states, const PlotView& view, JointChart joint);

struct NamedLaw {
  std::string name;
  BinnedMarginal marginal;
};
/// The first law is drawn filled, and up to four more are overlaid.
Chart render_law_chart(const Space& states, const PlotView& view, std::vector<NamedLaw> laws,
                       const std::optional<Point>& witness = {});

struct Series {
  std::string name;
  /// Pairs (step, value).
  std::vector<std::pair<double, double>> points{};
  /// For distances to a law other than the target: the distance between that law and the target.
  double bias = 0;
};
/// Both functions accept up to four series.
Chart render_distance_chart(std::vector<Series> distances);
Chart render_trace_chart(const Coordinate& coordinate, const PlotView& view, const std::vector<Series>& chains);

}  // namespace hastings
