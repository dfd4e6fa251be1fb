#include "numeric_region.hpp"

#include <cmath>
#include <limits>

namespace hastings {
namespace {

using DoubleLimits = std::numeric_limits<double>;
constexpr std::size_t max_linear_scan_size = 8;

double to_finite_double(const Rational& value) {
  return std::clamp(value.to_double(), DoubleLimits::lowest(), DoubleLimits::max());
}

/// The double in the interval that is nearest to `endpoint`. `inward_sign` is 1 for a lower endpoint, and -1 for an
/// upper one.
double round_endpoint_inward(const End& endpoint, int inward_sign, bool is_included) {
  if (!endpoint.is_bounded()) {
    return -inward_sign * DoubleLimits::max();
  }
  const double rounded = to_finite_double(endpoint.value);
  const int offset_sign = inward_sign * (Rational::from_double(rounded) - endpoint.value).get_sign();
  return offset_sign > 0 || (offset_sign == 0 && is_included)
             ? rounded
             : std::nextafter(rounded, inward_sign * DoubleLimits::infinity());
}

}  // namespace

NumericAffine::NumericAffine(const Affine& form) : constant_{form.get_constant().to_double()} {
  for (const Affine::Term& term : form.get_terms()) {
    (&term == form.get_terms().data() ? first_term_ : other_terms_.emplace_back()) = {term.variable,
                                                                                      term.coefficient.to_double()};
  }
}

double NumericAffine::sum_other_terms(std::span<const double> point) const {
  double sum = 0;
  for (const auto& [variable, coefficient] : other_terms_) {
    sum += coefficient * point[variable];
  }
  return sum;
}

double NumericAffine::bound_change(std::span<const double> coordinate_changes) const {
  double sum = std::abs(first_term_.coefficient * coordinate_changes[first_term_.variable]);
  for (const auto& [variable, coefficient] : other_terms_) {
    sum += std::abs(coefficient * coordinate_changes[variable]);
  }
  return sum;
}

double NumericAffine::sum_absolute_terms(std::span<const double> point) const {
  return std::abs(constant_) + bound_change(point);
}

std::vector<Assignment> make_assignments(const Flat& flat) {
  std::vector<Assignment> result;
  for (std::size_t i = 0; i < flat.size(); ++i) {
    if (const Affine* formula = flat.get_formula(i)) {
      result.push_back({i, NumericAffine{*formula}});
    }
  }
  return result;
}

NumericRegion::NumericRegion(const Region& region, IncludedFaces included_faces) {
  for (const std::size_t i : region.get_flat().get_free_coordinates()) {
    if (region.has_irredundant_lower_bound(i) || region.has_irredundant_upper_bound(i)) {
      coordinate_bounds_.push_back(
          {i, round_endpoint_inward(region.get_bounds(i).lower, 1, included_faces == IncludedFaces::lower),
           round_endpoint_inward(region.get_bounds(i).upper, -1, false)});
    }
  }
  for (const Constraint& constraint : region.get_non_axis_aligned_faces()) {
    const bool is_included =
        included_faces == IncludedFaces::lower && constraint.get_last_term().coefficient.get_sign() > 0;
    general_inequalities_.push_back({NumericAffine{constraint.form}, is_included ? 0 : DoubleLimits::denorm_min()});
  }
}

bool NumericRegion::satisfies_general_inequalities(std::span<const double> point) const {
  return std::ranges::all_of(general_inequalities_, [&](const Inequality& inequality) {
    return inequality.form(point) >= inequality.min_value;
  });
}

std::size_t RegionList::find_region_index(std::span<const double> point) const {
  std::size_t match_index = 0;
  const auto record_match = [&](std::size_t i) {
    match_index = i;
    return true;
  };
  return has_match_at(point, record_match) ? match_index : regions_.size();
}

RegionList::RegionList(const std::vector<Region>& regions) : regions_(regions.begin(), regions.end()) {
  if (regions.size() > max_linear_scan_size) {
    box_index_.emplace(std::vector<BoundingBox>(regions.begin(), regions.end()));
  }
}

std::vector<double> to_doubles(std::span<const Rational> point) {
  std::vector<double> values(point.size());
  std::ranges::transform(point, values.begin(), &Rational::to_double);
  return values;
}

Point compute_expansion_origin(const Region& region) {
  Point centre(region.size());
  for (const std::size_t i : region.get_flat().get_free_coordinates()) {
    const auto& [lower, upper] = region.get_bounds(i);
    const Rational midpoint = region.get_bounds(i).is_bounded() ? (lower.value + upper.value) / 2
                              : lower.is_bounded()              ? lower.value
                                                                : upper.value;
    // An origin with few significant bits limits the bit length of the expansion's coefficients.
    const Rational max_offset = region.get_bounds(i).is_bounded() ? (upper.value - lower.value) / 16 : 1;
    const Rational grid_spacing =
        pow(Rational{2}, static_cast<std::int64_t>(std::floor(compute_log_abs(max_offset) / std::log(2.0))));
    centre[i] = Rational::from_double(to_finite_double(floor(midpoint / grid_spacing) * grid_spacing));
  }
  return centre;
}

}  // namespace hastings
