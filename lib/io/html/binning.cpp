#include "io/binning.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <hastings/exact/error.hpp>
#include <numeric>

#include "projected_cell.hpp"

namespace hastings {
namespace {

/// The approximate total number of multiplications for the figures of all coordinates of one measure.
constexpr double total_operation_budget = 1e8;
constexpr std::size_t max_binned_cells = 200'000;
constexpr double max_relative_rounding_error = 0.01;

void validate_accuracy(const Estimate& total) {
  if (!std::isfinite(total.value) || total.error > max_relative_rounding_error * total.value + 1e-12) {
    throw Undecidable{"its density cannot be evaluated accurately in floating point"};
  }
}

/// Visits each atom of positive mass with the current and proposed values of coordinate `coordinate_index`, and its
/// scaled mass. The masses and their normaliser may each be far outside the range of double.
template <class Visit>
void for_each_scaled_atom(const ScaledMeasure& measure, std::size_t coordinate_index, const Visit& visit) {
  const AtomTable& table = measure.measure.get_pieces().atoms;
  std::vector<double> coordinate_values(table.get_points()->size());
  for (PointId id = 0; id < coordinate_values.size(); ++id) {
    coordinate_values[id] = table.get_points()->get_coordinate(id, coordinate_index).to_double();
  }
  const Amount& scale = measure.scale;
  const double log_scale = scale.is_exact() ? compute_log_abs(scale.exact()) : std::log(scale.to_double());
  Estimate total;
  for (const Atom& atom : table.get_atoms()) {
    if (atom.value.get_sign() > 0) {
      const double mass = std::exp(compute_log_abs(atom.value) + log_scale);
      total.value += mass;
      visit(coordinate_values[atom.from], coordinate_values[atom.to], mass);
    }
  }
  validate_accuracy(total);
}

/// Calls `integrate_cell` with each cell, restricted to `view.window`, and with its fraction of
/// `total_operation_budget`.
void for_each_projected_cell(const ScaledMeasure& measure, const PlotView& view,
                             std::span<const std::size_t> plotted_coordinates,
                             const std::function<Estimate(const ProjectedCell&, double)>& integrate_cell) {
  const std::vector<Cell>& cells = measure.measure.get_pieces().cells;
  if (cells.size() > max_binned_cells) {
    throw Undecidable{"it has more than " + std::to_string(max_binned_cells) + " continuous pieces"};
  }
  const Value scale = convert_scale_to_rational(measure.scale);
  const std::size_t coordinate_count = std::min(measure.measure.space().get_state_size(), max_plotted_coordinates);
  Estimate total;
  for (const Cell& cell : cells) {
    if (std::optional<Region> part =
            cell.region.intersect_with(view.window, Resolution::make_almost_everywhere(cell.region.get_flat()))) {
      const Estimate cell_mass =
          integrate_cell({{std::move(*part), scale * cell.value}, plotted_coordinates},
                         total_operation_budget / static_cast<double>(cells.size() * coordinate_count));
      total = {total.value + cell_mass.value, total.error + cell_mass.error};
    }
  }
  validate_accuracy(total);
}

/// The value of coordinate `i`, which must be constant on the image of `cell`.
double get_constant_coordinate(const ProjectedCell& cell, std::size_t i) {
  return cell.get_image().get_coordinate(i).get_constant().to_double();
}

Estimate integrate_total_mass(const ProjectedCell& cell, const Bins& bins, double operation_budget) {
  return cell.integrate_bins(bins, {}, operation_budget, [](auto&&... /*unused*/) {});
}

Estimate integrate_line(const ProjectedCell& cell, const Bins& bins, double operation_budget,
                        BinnedJoint& binned_joint) {
  const bool is_vertical = !cell.get_image().is_free(0);
  const Affine dependent_coordinate = cell.get_image().get_coordinate(is_vertical ? 0 : 1);
  const BinnedJoint::Line line{is_vertical, dependent_coordinate.get_coefficient(0).to_double(),
                               dependent_coordinate.get_constant().to_double()};
  Range clip_range{bins.get_lower_edge(), bins.get_upper_edge()};
  if (line.slope != 0) {
    const auto [from, to] =
        std::minmax({(clip_range.from - line.offset) / line.slope, (clip_range.to - line.offset) / line.slope});
    clip_range = {from, to};
  } else if (!bins.find_bin(line.offset)) {
    return {};
  }
  return cell.integrate_bins(bins, clip_range, operation_budget,
                             [&](std::size_t bin, std::size_t /*row*/, const Range& part, double mass) {
                               binned_joint.add_segment(line, bin, {part.from, part.to, mass});
                             });
}

}  // namespace

Bins Bins::make_uniform(double lower, double upper, std::size_t bin_count) {
  Bins bins;
  for (std::size_t i = 0; i <= bin_count; ++i) {
    bins.edges.push_back(std::lerp(lower, upper, static_cast<double>(i) / static_cast<double>(bin_count)));
  }
  return bins;
}

std::optional<std::size_t> Bins::find_bin(double value) const {
  if (value >= get_lower_edge() && value <= get_upper_edge()) {
    return std::min(static_cast<std::size_t>(std::ranges::upper_bound(edges, value) - edges.begin()), size()) - 1;
  }
  return std::nullopt;
}

BinnedMarginal& BinnedMarginal::add_scaled(double weight, const BinnedMarginal& other) {
  for (std::size_t bin = 0; bin < masses.size(); ++bin) {
    masses[bin] += weight * other.masses[bin];
  }
  for (const auto& [value, mass] : other.atoms) {
    atoms[value] += weight * mass;
  }
  return *this;
}

void BinnedMarginal::add_mass(const Bins& bins, const WeightedValue& part) {
  if (const std::optional<std::size_t> bin = bins.find_bin(part.value); bin && part.mass > 0) {
    (part.is_atom ? atoms[part.value] : masses[*bin]) += part.mass;
  }
}

double BinnedMarginal::get_total_mass() const {
  return std::accumulate(atoms.begin(), atoms.end(), std::reduce(masses.begin(), masses.end()),
                         [](double sum, const auto& atom) { return sum + atom.second; });
}

void BinnedJoint::add_segment(const Line& line, std::size_t bin, const LineSegment& segment) {
  if (segment.mass > 0) {
    LineSegment& sum = lines[line].try_emplace(bin, LineSegment{segment.from, segment.to}).first->second;
    sum = {std::min(sum.from, segment.from), std::max(sum.to, segment.to), sum.mass + segment.mass};
  }
}

BinnedMarginal bin_marginal(const ScaledMeasure& measure, const PlotView& view, Side side) {
  const Space& space = measure.measure.space();
  const Bins& bins = view.bins;
  const bool is_finite = space.get_coordinate(view.coordinate_index).is_finite();
  BinnedMarginal marginal{std::vector<double>(bins.size())};
  const auto add_atom = [&](double value, double mass) { marginal.add_mass(bins, {value, mass, !is_finite}); };
  for_each_scaled_atom(measure, view.coordinate_index,
                       [&](double from, double to, double mass) { add_atom(side == Side::current ? from : to, mass); });
  const std::array plotted_coordinates{view.coordinate_index + (side == Side::current ? 0 : space.get_state_size())};
  for_each_projected_cell(measure, view, plotted_coordinates, [&](const ProjectedCell& cell, double operation_budget) {
    if (cell.get_image().get_dimension() == 0) {
      const Estimate mass = integrate_total_mass(cell, bins, operation_budget);
      add_atom(get_constant_coordinate(cell, 0), mass.value);
      return mass;
    }
    return cell.integrate_bins(bins, {bins.get_lower_edge(), bins.get_upper_edge()}, operation_budget,
                               [&](std::size_t bin, std::size_t /*row*/, const Range& /*part*/, double mass) {
                                 marginal.masses[bin] += mass;
                               });
  });
  return marginal;
}

BinnedJoint bin_joint(const ScaledMeasure& joint, const PlotView& view) {
  const Space& space = joint.measure.space();
  const Bins& bins = view.bins;
  const bool is_finite = space.get_coordinate(view.coordinate_index).is_finite();
  BinnedJoint binned_joint{std::vector(bins.size(), std::vector<double>(bins.size()))};
  const auto add_atom = [&](double from, double to, double mass) {
    const std::optional<std::size_t> column = bins.find_bin(from);
    if (const std::optional<std::size_t> row = bins.find_bin(to); column && row && mass > 0) {
      (is_finite ? binned_joint.masses[*column][*row] : binned_joint.atoms[{from, to}]) += mass;
    }
  };
  for_each_scaled_atom(joint, view.coordinate_index, add_atom);
  const std::array plotted_coordinates{view.coordinate_index, view.coordinate_index + space.get_state_size()};
  for_each_projected_cell(joint, view, plotted_coordinates, [&](const ProjectedCell& cell, double operation_budget) {
    if (cell.get_image().get_dimension() == 0) {
      const Estimate mass = integrate_total_mass(cell, bins, operation_budget);
      add_atom(get_constant_coordinate(cell, 0), get_constant_coordinate(cell, 1), mass.value);
      return mass;
    }
    if (cell.get_image().get_dimension() == 1) {
      return integrate_line(cell, bins, operation_budget, binned_joint);
    }
    return cell.integrate_bins(bins, {bins.get_lower_edge(), bins.get_upper_edge()}, operation_budget,
                               [&](std::size_t column, std::size_t row, const Range& /*part*/, double mass) {
                                 binned_joint.masses[column][row] += mass;
                               });
  });
  return binned_joint;
}

}  // namespace hastings
