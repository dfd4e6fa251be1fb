#include "simplify.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace hastings {
namespace {

constexpr std::size_t max_plotted_lines = 40;
constexpr std::size_t max_plotted_atoms = 400;
constexpr std::size_t max_plotted_stems = 60;

}  // namespace

void PlotMaxima::update_maxima(const BinnedJoint& binned_joint, const Bins& bins) {
  std::vector<double> area_densities;
  for (std::size_t column = 0; column < bins.size(); ++column) {
    for (std::size_t row = 0; row < bins.size(); ++row) {
      area_densities.push_back(binned_joint.get_density(bins, column, row));
    }
  }
  std::erase(area_densities, 0.0);
  std::ranges::sort(area_densities);
  if (!area_densities.empty()) {
    max_area_density = std::max(max_area_density, area_densities.back());
    median_area_density = std::max(median_area_density, area_densities[(area_densities.size() - 1) / 2]);
  }
  for (const auto& [line, segments] : binned_joint.lines) {
    for (const auto& [bin, segment] : segments) {
      max_line_density = std::max(max_line_density, segment.get_density());
    }
  }
  for (const auto& [point, mass] : binned_joint.atoms) {
    max_atom_mass = std::max(max_atom_mass, mass);
  }
}

std::string bin_excess_lines_and_atoms(BinnedJoint& binned_joint, const Bins& bins) {
  const auto add_mass = [&](const std::pair<double, double>& point, double mass) {
    const auto find_clamped_bin = [&](double value) {
      return bins.find_bin(std::clamp(value, bins.get_lower_edge(), bins.get_upper_edge())).value();
    };
    binned_joint.masses[find_clamped_bin(point.first)][find_clamped_bin(point.second)] += mass;
  };
  std::string notes;
  if (binned_joint.lines.size() > max_plotted_lines) {
    notes += fmt::format(" Its {} lines are binned with the areas.", binned_joint.lines.size());
    for (const auto& [line, segments] : std::exchange(binned_joint.lines, {})) {
      for (const auto& [bin, segment] : segments) {
        add_mass(line.get_point((segment.from + segment.to) / 2), segment.mass);
      }
    }
  }
  if (binned_joint.atoms.size() > max_plotted_atoms) {
    notes += fmt::format(" Its {} atoms are binned with the areas.", binned_joint.atoms.size());
    for (const auto& [point, mass] : std::exchange(binned_joint.atoms, {})) {
      add_mass(point, mass);
    }
  }
  return notes;
}

std::string format_view_notes(const Space& states, const PlotView& view) {
  const Coordinate& coordinate = states.get_coordinate(view.coordinate_index);
  std::string notes;
  if (states.size() > 1) {
    notes += fmt::format(" Projected on {}, one of {} coordinates.", coordinate.name, states.size());
  }
  if (!coordinate.is_finite()) {
    notes += fmt::format(" Densities are numerical averages over {} bins.", view.bins.size());
  } else if (view.bins.get_width(0) > 1) {
    notes += fmt::format(" Binned: masses are averages over {} values of {}.", view.bins.get_width(0), coordinate.name);
  }
  if (view.is_clipped) {
    notes += fmt::format(" Clipped: {} extends beyond the range shown.", coordinate.name);
  }
  std::vector<std::string> bounds;
  for (const Constraint& bound : view.window) {
    const auto& [variable, coefficient] = bound.get_last_term();
    bounds.push_back(fmt::format("{} {} {:.4g}", states.get_names()[variable], coefficient.get_sign() > 0 ? "≥" : "≤",
                                 bound.form.solve_for_variable(variable).get_constant().to_double()));
  }
  return bounds.empty() ? notes : notes + fmt::format(" Only states with {} are counted.", fmt::join(bounds, ", "));
}

std::pair<double, double> compute_marginal_maxima(const std::vector<const BinnedMarginal*>& marginals,
                                                  const Bins& bins) {
  double max_density = 0;
  double max_atom_mass = 0;
  for (const BinnedMarginal* marginal : marginals) {
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      max_density = std::max(max_density, marginal->masses[bin] / bins.get_width(bin));
    }
    for (const auto& [value, mass] : marginal->atoms) {
      max_atom_mass = std::max(max_atom_mass, mass);
    }
  }
  return {max_density, max_atom_mass};
}

bool bin_excess_atoms(const std::vector<BinnedMarginal*>& marginals, const Bins& bins) {
  if (std::ranges::all_of(marginals,
                          [](const BinnedMarginal* marginal) { return marginal->atoms.size() <= max_plotted_stems; })) {
    return false;
  }
  for (BinnedMarginal* marginal : marginals) {
    for (const auto& [value, mass] : std::exchange(marginal->atoms, {})) {
      marginal->masses[bins.find_bin(value).value()] += mass;
    }
  }
  return true;
}

}  // namespace hastings
