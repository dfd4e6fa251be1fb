#include "envelope.hpp"

#include <algorithm>
#include <hastings/detail/geometry/integrate.hpp>
#include <hastings/detail/geometry/sign.hpp>

#include "geometry/projection.hpp"

namespace hastings {
namespace {

constexpr int max_bound_attempt_count = 24;
constexpr std::size_t max_part_count = 200;
constexpr std::size_t probe_count = 4;
constexpr int max_mass_ratio = 256;

/// The finite endpoint of the unbounded `range`, and the scale over which an envelope on it decays.
std::pair<Rational, Rational> get_tail_parameters(const Interval& range) {
  const Rational endpoint = range.lower.is_bounded() ? range.lower.value : range.upper.value;
  return {endpoint, std::max(abs(endpoint), Rational{1})};
}

/// Constant in each bounded coordinate of `region`. In the others it decays as the inverse square, which bounds the
/// tail of every integrable rational function of one variable.
Cell make_envelope_shape(const Region& region) {
  Box box(region.size());
  Value shape = 1;
  for (const std::size_t i : region.get_flat().get_free_coordinates()) {
    box[i] = region.get_bounds(i);
    if (!box[i].is_bounded()) {
      const auto [endpoint, scale] = get_tail_parameters(box[i]);
      const Value offset{Affine::make_variable(i) - endpoint};
      shape = shape / pow(scale + (box[i].lower.is_bounded() || box[i].upper.is_bounded()
                                       ? (box[i].lower.is_bounded() ? offset : -offset)
                                       : abs(offset)),
                          2);
    }
  }
  return {shape == 1 ? region : Region{region.get_flat()}.intersect_with(box).value(), shape};
}

struct EnvelopePart {
  Envelope envelope;
  Rational mass;
  /// A low estimate of the density's mass in the envelope's region.
  Rational estimated_density_mass;
  std::size_t depth;
};

EnvelopePart bound_density(const Region& region, const Value& density, std::size_t depth) {
  const Cell shape = make_envelope_shape(region);
  const Value ratio = density / shape.value;
  std::vector<Rational> probe_values;
  probe_values.reserve(probe_count);
  for (std::size_t probe_index = 0; probe_index < probe_count; ++probe_index) {
    probe_values.push_back(ratio(find_simple_point(region, probe_index)).get_constant());
  }
  std::ranges::sort(probe_values);
  Rational bound = 2 * probe_values.back();
  SignSearchResult violation = find_sign({region, ratio - bound}, Sign::positive);
  // The growth factor of `bound` increases with the number of violations. Later bisection reduces the overestimate.
  for (int attempt_index = 0; attempt_index < max_bound_attempt_count && violation.occurrence; ++attempt_index) {
    bound = pow(Rational{2}, 1 + attempt_index / 2) * ratio(violation.occurrence->point).get_constant();
    violation = find_sign({region, ratio - bound}, Sign::positive);
  }
  bound = violation.is_proved_absent() || !bound.is_zero() ? bound : 1;
  const Rational shape_mass = integrate_cells({&shape, 1}).exact();
  return {{region, {shape.region, bound * shape.value}, violation.is_proved_absent()},
          bound * shape_mass,
          probe_values[1] * shape_mass,
          depth};
}

Constraint make_bisection_constraint(const Region& region, std::size_t depth) {
  const std::size_t i = region.get_flat().get_free_coordinates()[depth % region.get_dimension()];
  return Constraint::make_inequality(Affine::make_variable(i) - get_midpoint(region.get_bounds(i)), true);
}

}  // namespace

std::vector<Envelope> compute_envelopes(const Cell& density) {
  std::vector<EnvelopePart> parts{bound_density(density.region, density.value, 0)};
  const auto is_inefficient = [&] {
    Rational excess_mass;
    for (const EnvelopePart& part : parts) {
      excess_mass += part.mass - max_mass_ratio * part.estimated_density_mass;
    }
    return excess_mass.get_sign() > 0;
  };
  while (parts.size() < max_part_count &&
         std::ranges::all_of(parts, [](const EnvelopePart& part) { return part.envelope.is_proved; }) &&
         is_inefficient()) {
    std::iter_swap(std::ranges::max_element(parts, {}, &EnvelopePart::mass), parts.end() - 1);
    const EnvelopePart max_mass_part = std::move(parts.back());
    parts.pop_back();
    const Constraint upper_half = make_bisection_constraint(max_mass_part.envelope.region, max_mass_part.depth);
    for (const Constraint& half_space : {upper_half, upper_half.make_complement()}) {
      parts.push_back(bound_density(max_mass_part.envelope.region.intersect_with(half_space).value(), density.value,
                                    max_mass_part.depth + 1));
    }
  }
  std::vector<Envelope> result;
  for (EnvelopePart& part : parts) {
    if (!part.mass.is_zero()) {
      result.push_back(std::move(part.envelope));
    }
  }
  return result;
}

}  // namespace hastings
