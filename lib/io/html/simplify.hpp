// Simplifies binned measures for plotting, and formats notes that describe each simplification.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/binning.hpp"

namespace hastings {

/// The maximum of each kind of value in a BinnedJoint. Charts with equal maxima have the same scales.
struct PlotMaxima {
  void update_maxima(const BinnedJoint& binned_joint, const Bins& bins);

  double max_area_density = 0;
  /// The median over the non-empty bins, which determines whether the colour scale is logarithmic.
  double median_area_density = 0;
  double max_line_density = 0;
  double max_atom_mass = 0;
};

/// Formats sentences that state whether `view` is projected, binned or clipped.
std::string format_view_notes(const Space& states, const PlotView& view);
/// Returns the maximum mass per unit length of a bin, and the maximum mass of an atom.
std::pair<double, double> compute_marginal_maxima(const std::vector<const BinnedMarginal*>& marginals,
                                                  const Bins& bins);
/// Moves the atoms into the bins if a marginal has more than `max_plotted_stems`, and returns whether it did.
bool bin_excess_atoms(const std::vector<BinnedMarginal*>& marginals, const Bins& bins);
/// Moves the lines or atoms into the bins if there are too many to plot. Returns the notes that report it.
std::string bin_excess_lines_and_atoms(BinnedJoint& binned_joint, const Bins& bins);

}  // namespace hastings
