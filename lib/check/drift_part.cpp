#include "drift_part.hpp"

#include <algorithm>
#include <array>
#include <hastings/detail/geometry/integrate.hpp>

#include "geometry/grading.hpp"
#include "geometry/projection.hpp"
#include "geometry/quadrature.hpp"

namespace hastings {
namespace {

constexpr std::size_t min_sample_count = 16;
constexpr std::size_t max_refinement_count = 16;
/// The budget, counted in single-point integrals.
constexpr std::size_t max_integral_count = 600;

/// Whether some test of `value` vanishes on all of `flat`.
bool has_vanishing_test(const Value& value, const Flat& flat) {
  return value.is_branch() && (flat.restrict_value(Value{value.get_test()}).is_zero() ||
                               has_vanishing_test(value.get_negative_branch(), flat) ||
                               has_vanishing_test(value.get_non_negative_branch(), flat));
}

/// Bisects the longest bounded side of `region`, or else an unbounded side.
std::vector<Region> bisect_region(const Region& region) {
  const std::vector<std::size_t> variables = region.get_flat().get_free_coordinates();
  const std::size_t axis = std::ranges::max(variables, {}, [&](std::size_t i) {
    const Interval& side = region.get_bounds(i);
    return side.is_bounded() ? side.upper.value - side.lower.value : abs(get_midpoint(side));
  });
  const Constraint upper_half =
      Constraint::make_inequality(Affine::make_variable(axis) - get_midpoint(region.get_bounds(axis)), true);
  return {region.intersect_with(upper_half.make_complement()).value(), region.intersect_with(upper_half).value()};
}

bool are_boxes_intersecting(const Region& a, const Region& b) {
  const auto is_before = [](const Interval& first, const Interval& second) {
    return first.upper.is_bounded() && second.lower.is_bounded() && first.upper.value < second.lower.value;
  };
  return std::ranges::none_of(a.get_flat().get_free_coordinates(), [&](std::size_t i) {
    return is_before(a.get_bounds(i), b.get_bounds(i)) || is_before(b.get_bounds(i), a.get_bounds(i));
  });
}

std::vector<Region> make_initial_partition(const DriftPart& part) {
  std::vector<Region> regions{part.closed_form.region};
  if (part.closed_form.region.get_dimension() == 1) {
    Grading grading;
    for (const Cell* cell : part.integrands) {
      grading.add_roots(cell->value, part.closed_form.region.get_flat().get_free_coordinates().front());
    }
    regions = grading.split_into_graded_mesh(part.closed_form.region, Grading::default_tail_ratio);
  }
  while (regions.size() < min_sample_count) {
    for (const Region& region : std::exchange(regions, {})) {
      std::ranges::move(bisect_region(region), std::back_inserter(regions));
    }
  }
  return regions;
}

/// The drift at one point of a region.
struct DriftSample {
  Cell sign_cell;
  /// |drift| times the volume of the region's box; 0 if that is unbounded.
  Rational magnitude;
};

DriftSample sample_drift(const DriftPart& part, const Region& region) {
  Point center = find_simple_point(region);
  Rational volume = 1;
  for (const std::size_t variable : region.get_flat().get_free_coordinates()) {
    const Interval& range = region.get_bounds(variable);
    volume *= range.is_bounded() ? range.upper.value - range.lower.value : 0;
    if (region.get_dimension() == 1) {
      center = find_simple_point(
          region.intersect_with(Constraint::make_equality(Affine::make_variable(variable) - get_midpoint(range)))
              .value());
    }
  }
  const Amount drift = part.enclose_drift_at(center, 0);
  const Rational estimate = drift.is_finite() ? drift.get_estimate() : 0;
  return {{region, estimate.get_sign() < 0 ? -1 : 1}, abs(estimate) * volume};
}

/// Returns cells with the drift's sign at one point of each. Cells adjacent to a sign change or to a large fraction of
/// the drift are bisected.
std::vector<Cell> estimate_signs(const DriftPart& part) {
  std::vector<DriftSample> samples;
  std::size_t integral_count = 0;
  const auto add_samples = [&](const std::vector<Region>& regions) {
    for (const Region& region : regions) {
      samples.push_back(sample_drift(part, region));
      integral_count += part.integrands.size() * region.get_dimension();
    }
  };
  add_samples(make_initial_partition(part));
  for (std::size_t i = 0; i < max_refinement_count && integral_count < max_integral_count; ++i) {
    const std::vector<DriftSample> previous_samples = std::exchange(samples, {});
    Rational total_magnitude;
    for (const DriftSample& sample : previous_samples) {
      total_magnitude += sample.magnitude;
    }
    for (const DriftSample& sample : previous_samples) {
      const bool is_unresolved = std::ranges::any_of(previous_samples, [&](const DriftSample& other_sample) {
        return (other_sample.sign_cell.value != sample.sign_cell.value ||
                min_sample_count * other_sample.magnitude > 2 * total_magnitude) &&
               are_boxes_intersecting(other_sample.sign_cell.region, sample.sign_cell.region);
      });
      if (is_unresolved) {
        add_samples(bisect_region(sample.sign_cell.region));
      } else {
        samples.push_back(sample);
      }
    }
  }
  std::vector<Cell> cells;
  std::ranges::transform(samples, std::back_inserter(cells), &DriftSample::sign_cell);
  return merge_cells(std::move(cells), BoundaryPolicy::separate);
}

/// Appends the summands of the drift over `region` to `summands`, each with `transform` applied to its value.
void add_summands(const DriftPart& part, const Region& region, const std::function<Value(const Value&)>& transform,
                  std::vector<Cell>& summands) {
  if (!part.closed_form.value.is_zero()) {
    summands.push_back({region, transform(part.closed_form.value)});
  }
  for (const Cell* cell : part.integrands) {
    if (auto pair_region =
            cell->region.intersect_with(region, 0, Resolution::make_almost_everywhere(cell->region.get_flat()))) {
      summands.push_back({std::move(*pair_region), transform(cell->value)});
    }
  }
}

}  // namespace

Amount DriftPart::enclose_drift_at(const Point& state, double evaluation_count) const {
  const Value formula = closed_form.value(state);
  if (formula.is_undefined() || has_vanishing_test(closed_form.value, Flat{state})) {
    return Amount::make_unknown();
  }
  std::vector<Cell> sections;
  for (const Cell* cell : integrands) {
    const Resolution resolution = Resolution::make_per_state(cell->region.get_flat());
    if (std::optional<Region> section = cell->region.intersect_with(Region::from_point(state), 0, resolution)) {
      if (has_vanishing_test(cell->value, section->get_flat())) {
        return Amount::make_unknown();
      }
      sections.push_back(restrict_cell(*cell, std::move(*section)));
    }
  }
  return formula.get_constant() + enclose_integral(sections, evaluation_count);
}

Amount DriftPart::enclose_magnitude(double evaluation_count) const {
  if (integrands.empty()) {
    return integrate_cells(std::array{Cell{closed_form.region, abs(closed_form.value)}}, evaluation_count);
  }
  if (closed_form.region.get_dimension() == 0) {
    const Amount drift = enclose_drift_at(find_simple_point(closed_form.region), evaluation_count);
    return clamp_below(drift.to_double() < 0 ? 0 - drift : drift, 0);
  }
  std::vector<Cell> magnitudes;
  add_summands(
      *this, closed_form.region, [](const Value& value) { return abs(value); }, magnitudes);
  std::vector<Cell> signed_summands;
  for (const Cell& sign_cell : estimate_signs(*this)) {
    add_summands(
        *this, sign_cell.region, [&](const Value& value) { return sign_cell.value * value; }, signed_summands);
  }
  const Amount lower = clamp_below(enclose_integral(signed_summands, evaluation_count), 0);
  const Amount upper = enclose_integral(magnitudes, evaluation_count / 2);
  return lower.is_finite() && upper.is_finite()
             ? Amount::from_bounds(lower.get_lower_bound(), lower.get_estimate(), upper.get_upper_bound())
             : Amount::make_unknown();
}

}  // namespace hastings
