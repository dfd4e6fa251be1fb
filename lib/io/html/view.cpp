// Chooses the range and the bins of a figure.
#include <algorithm>
#include <cmath>
#include <functional>
#include <hastings/exact/error.hpp>
#include <limits>
#include <numeric>

#include "io/binning.hpp"
#include "projected_cell.hpp"

namespace hastings {
namespace {

/// Halves, thirds, quarters and fifths of the range then fall on edges.
constexpr std::size_t max_bin_count = 60;
constexpr double tail_probability = 0.02;
constexpr double max_mass_error = 0.03;
constexpr double min_relative_range = 1e-9;

/// The hull of the finite values of a coordinate at atoms and at piece boundaries.
struct Extent {
  void add_value(double value) {
    is_unbounded_below = is_unbounded_below || value == -std::numeric_limits<double>::infinity();
    is_unbounded_above = is_unbounded_above || value == std::numeric_limits<double>::infinity();
    if (std::isfinite(value)) {
      hull = hull ? Range{std::min(hull->from, value), std::max(hull->to, value)} : Range{value, value};
    }
  }

  void add_measure(const Measure& measure, std::size_t coordinate_index) {
    const AtomTable& table = measure.get_pieces().atoms;
    std::vector<bool> is_used(table.get_points()->size());
    for (const Atom& atom : table.get_atoms()) {
      is_used[atom.from] = true;
      is_used[table.is_on_pairs() ? atom.to : atom.from] = true;
    }
    for (PointId id = 0; id < is_used.size(); ++id) {
      if (is_used[id]) {
        add_value(table.get_points()->get_coordinate(id, coordinate_index).to_double());
      }
    }
    for (const Cell& cell : measure.get_pieces().cells) {
      for (std::size_t i = coordinate_index; i < measure.space().size(); i += measure.space().get_state_size()) {
        const Range range = compute_projected_range(cell.region, i);
        add_value(range.from);
        add_value(range.to);
      }
    }
  }

  [[nodiscard]] bool is_unbounded() const { return is_unbounded_below || is_unbounded_above; }
  [[nodiscard]] Range get_finite_hull() const { return hull.value_or(Range{0, 0}); }
  /// The finite hull, extended by a margin on each unbounded side.
  [[nodiscard]] Range get_padded_range() const {
    const auto [from, to] = get_finite_hull();
    const double margin = to > from ? to - from : std::max(4.0, std::abs(to));
    return {from - (is_unbounded_below ? margin : 0), to + (is_unbounded_above ? margin : 0)};
  }

  std::optional<Range> hull;
  bool is_unbounded_below = false;
  bool is_unbounded_above = false;
};

/// Bins whose widths grow geometrically with the distance from `centre`, to cover scales from 2^-40 to 2^60.
Bins make_geometric_bins(double centre) {
  Bins bins{{centre}};
  for (int half_octaves = -80; half_octaves <= 120; ++half_octaves) {
    bins.edges.push_back(centre - std::exp2(half_octaves / 2.0));
    bins.edges.push_back(centre + std::exp2(half_octaves / 2.0));
  }
  std::ranges::sort(bins.edges);
  bins.edges.erase(std::unique(bins.edges.begin(), bins.edges.end()), bins.edges.end());
  return bins;
}

/// The mass of each bin, including atoms. On S x S it is the mean of the two marginals.
std::vector<double> compute_bin_masses(const ScaledMeasure& law, const PlotView& view) {
  BinnedMarginal marginal = bin_marginal(law, view);
  if (law.measure.space().is_pair_space()) {
    marginal = BinnedMarginal{std::vector<double>(view.bins.size())}
                   .add_scaled(0.5, marginal)
                   .add_scaled(0.5, bin_marginal(law, view, Side::proposed));
  }
  for (const auto& [value, mass] : marginal.atoms) {
    marginal.masses[view.bins.find_bin(value).value()] += mass;
  }
  return marginal.masses;
}

void validate_unit_mass(const std::vector<double>& masses) {
  if (std::abs(std::reduce(masses.begin(), masses.end()) - 1) > max_mass_error) {
    throw Undecidable{"its mass is too concentrated for numerical integration to resolve"};
  }
}

/// The range outside which each tail of `law` has mass at most `tail_probability`. While one bin has at least 40% of
/// the binned mass, the search is recentred on that bin.
Range compute_central_range(const ScaledMeasure& law, std::size_t coordinate_index, double centre) {
  constexpr int max_pass_count = 8;
  PlotView view;
  std::vector<double> masses;
  for (int pass = 0; pass < max_pass_count; ++pass) {
    view = {coordinate_index, make_geometric_bins(centre)};
    masses = compute_bin_masses(law, view);
    const auto max_mass_bin = static_cast<std::size_t>(std::ranges::max_element(masses) - masses.begin());
    if (masses[max_mass_bin] < 0.4 * std::reduce(masses.begin(), masses.end()) ||
        max_mass_bin == view.bins.find_bin(centre)) {
      break;
    }
    centre = view.bins.edges[max_mass_bin] + view.bins.get_width(max_mass_bin) / 2;
  }
  validate_unit_mass(masses);
  const auto count_tail_bins = [](auto bin, const auto& end) {
    std::size_t bin_count = 0;
    for (double tail_mass = 0; bin != end && (tail_mass += *bin) <= tail_probability; ++bin) {
      ++bin_count;
    }
    return bin_count;
  };
  return {view.bins.edges[count_tail_bins(masses.begin(), masses.end())],
          view.bins.edges[masses.size() - count_tail_bins(masses.rbegin(), masses.rend())]};
}

/// Each bin covers the same number of values, except that the last may cover fewer. A coordinate with at most
/// `max_bin_count` values is covered in full.
Bins make_discrete_bins(const Coordinate& coordinate, Range value_range) {
  if (coordinate.get_value_count() <= max_bin_count) {
    value_range = {static_cast<double>(coordinate.first), static_cast<double>(coordinate.last)};
  }
  const double value_count = value_range.to - value_range.from + 1;
  const double values_per_bin = std::ceil(value_count / max_bin_count);
  Bins bins;
  for (std::size_t bin = 0; static_cast<double>(bin) * values_per_bin < value_count; ++bin) {
    bins.edges.push_back(value_range.from - 0.5 + static_cast<double>(bin) * values_per_bin);
  }
  bins.edges.push_back(value_range.to + 0.5);
  return bins;
}

Bins make_continuous_bins(const Range& range) {
  const double margin = range.from < range.to ? 0 : std::max(1.0, std::abs(range.to) / 2);
  return Bins::make_uniform(range.from - margin, range.to + margin, max_bin_count);
}

}  // namespace

PlotView make_view(const Space& states, std::size_t coordinate_index, double from, double to) {
  const Coordinate& coordinate = states.get_coordinate(coordinate_index);
  PlotView view{coordinate_index,
                coordinate.is_finite() ? make_discrete_bins(coordinate, {from, to}) : make_continuous_bins({from, to})};
  const double max_magnitude = std::max(std::abs(view.bins.get_lower_edge()), std::abs(view.bins.get_upper_edge()));
  if (max_magnitude > 1e100 || max_magnitude < 1e-100 ||
      view.bins.get_upper_edge() - view.bins.get_lower_edge() < min_relative_range * max_magnitude) {
    throw Undecidable{"the range of " + coordinate.name + " cannot be resolved in floating point"};
  }
  return view;
}

std::pair<double, double> compute_padded_range(std::span<const double> values) {
  Extent extent;
  std::ranges::for_each(values, [&](double value) { extent.add_value(value); });
  const auto [from, to] = extent.get_padded_range();
  return {from, to};
}

PlotView compute_weighted_view(const Space& states, std::size_t coordinate_index, std::vector<WeightedValue> values,
                               const std::optional<Point>& witness) {
  constexpr double max_relative_witness_distance = 3;
  std::ranges::sort(values, {}, &WeightedValue::value);
  const Range hull{values.at(0).value, values.back().value};
  Extent extent;
  double mass = 0;
  for (const WeightedValue& part : values) {
    if (part.is_atom) {
      extent.add_value(part.value);
    } else {
      mass += part.mass;
    }
  }
  std::erase_if(values, std::mem_fn(&WeightedValue::is_atom));
  if (!values.empty()) {
    const auto find_tail_end = [&](auto part) {
      for (double tail_mass = part->mass; tail_mass < tail_probability * mass; tail_mass += part->mass) {
        ++part;
      }
      return part->value;
    };
    const Range central_range{find_tail_end(values.begin()), find_tail_end(values.rbegin())};
    const double margin = std::max((central_range.to - central_range.from) / 4,
                                   states.get_coordinate(coordinate_index).is_finite() ? 5.0 : 0.0);
    extent.add_value(std::max(central_range.from - margin, hull.from));
    extent.add_value(std::min(central_range.to + margin, hull.to));
  }
  const Range mass_range = extent.get_finite_hull();
  const double max_distance = max_relative_witness_distance * (mass_range.to - mass_range.from);
  for (std::size_t i = coordinate_index; witness && i < witness->size(); i += states.size()) {
    const double value = (*witness)[i].to_double();
    if (mass_range.from - value <= max_distance && value - mass_range.to <= max_distance) {
      extent.add_value(value);
    }
  }
  Range range = extent.get_finite_hull();
  if (states.get_coordinate(coordinate_index).is_finite()) {
    range = {std::floor(range.from), std::ceil(range.to)};
  }
  PlotView view = make_view(states, coordinate_index, range.from, range.to);
  view.is_clipped = !view.bins.find_bin(hull.from) || !view.bins.find_bin(hull.to);
  return view;
}

PlotView compute_view(const Measure& measure, const Amount& mass, std::size_t coordinate_index,
                      const std::vector<Measure>& other_measures, const std::vector<Point>& points) {
  const Space states = measure.space().get_state_space();
  const auto compute_extent = [&](std::size_t i) {
    Extent extent;
    extent.add_measure(measure, i);
    std::ranges::for_each(other_measures, [&](const Measure& other_measure) { extent.add_measure(other_measure, i); });
    for (const Point& point : points) {
      for (std::size_t side = i; side < point.size(); side += states.size()) {
        extent.add_value(point[side].to_double());
      }
    }
    return extent;
  };
  const ScaledMeasure law{measure, compute_normalizer(mass)};
  const Extent extent = compute_extent(coordinate_index);
  Range range = extent.get_padded_range();
  if (extent.is_unbounded() && mass.is_finite()) {
    const Range central_range = compute_central_range(
        law, coordinate_index, std::midpoint(extent.get_finite_hull().from, extent.get_finite_hull().to));
    const Range finite_hull = extent.hull.value_or(central_range);
    range = {extent.is_unbounded_below ? std::min(central_range.from, finite_hull.from) : finite_hull.from,
             extent.is_unbounded_above ? std::max(central_range.to, finite_hull.to) : finite_hull.to};
  }
  PlotView view = make_view(states, coordinate_index, range.from, range.to);
  view.is_clipped = extent.is_unbounded();
  if (mass.is_finite() && !extent.is_unbounded() && !measure.get_pieces().cells.empty()) {
    validate_unit_mass(compute_bin_masses(law, view));
  }
  for (std::size_t i = 0; i < states.size() && !mass.is_finite(); ++i) {
    if (const Extent unplotted_extent = compute_extent(i); i != coordinate_index && unplotted_extent.is_unbounded()) {
      const auto [from, to] = unplotted_extent.get_padded_range();
      const Interval bounds = Interval::closed(Rational::from_double(from), Rational::from_double(to));
      const Interval clip_interval{unplotted_extent.is_unbounded_below ? bounds.lower : End{},
                                   unplotted_extent.is_unbounded_above ? bounds.upper : End{}};
      std::ranges::move(Constraint::make_bounds(Affine::make_variable(i), clip_interval),
                        std::back_inserter(view.window));
    }
  }
  return view;
}

std::optional<PlotView> make_zoomed_view(const Space& states, const PlotView& view, const Point& centre) {
  constexpr double margin = 5;
  const Coordinate& coordinate = states.get_coordinate(view.coordinate_index);
  const auto [from, to] = std::minmax({centre[view.coordinate_index].to_double(),
                                       centre[(view.coordinate_index + states.size()) % centre.size()].to_double()});
  if (!coordinate.is_finite() || view.bins.get_width(0) == 1 || to - from + 2 * margin >= max_bin_count) {
    return std::nullopt;
  }
  const Range zoomed_range = Range{from - margin, to + margin}.intersect_range(
      {view.bins.get_lower_edge() + 0.5, view.bins.get_upper_edge() - 0.5});
  return PlotView{view.coordinate_index, make_discrete_bins(coordinate, zoomed_range), true, view.window};
}

}  // namespace hastings
