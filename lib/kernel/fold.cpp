#include "fold.hpp"

#include <algorithm>
#include <hastings/detail/geometry/box_index.hpp>

#include "geometry/projection.hpp"

namespace hastings {
namespace {

/// Returns the exact range of coordinate `coordinate_index` on `region`, whether or not it is free.
Interval compute_coordinate_range(const Region& region, std::size_t coordinate_index) {
  if (region.get_flat().is_free(coordinate_index) || region.get_non_axis_aligned_faces().empty()) {
    return region.compute_enclosure(coordinate_index);
  }
  Region projection = region;
  for (std::size_t i = 0; i < coordinate_index; ++i) {
    projection = eliminate_variable(projection, i);
  }
  return projection.compute_enclosure(coordinate_index);
}

}  // namespace

FoldMap::FoldMap(const Space& pair_space, const Fold& fold) : kind_{fold.kind}, box_(pair_space.size()) {
  const Set set{pair_space, fold.box};
  if (set.get_regions().size() != 1 || set.get_regions()[0].get_dimension() < pair_space.size() ||
      !set.get_regions()[0].get_non_axis_aligned_faces().empty()) {
    throw InputError{"must be a box with constant bounds, as in \"0 < x' < 1\""};
  }
  for (std::size_t i = 0; i < pair_space.size(); ++i) {
    auto& [lower, upper] = box_[i] = set.get_regions()[0].get_bounds(i);
    const std::string& name = pair_space.get_names()[i];
    if (box_[i] == Interval{}) {
      continue;
    }
    if (i < pair_space.get_state_size()) {
      throw InputError{"bounds the proposed value, so " + name + " requires a prime"};
    }
    if (kind_ == Fold::Kind::wrap && !box_[i].is_bounded()) {
      throw InputError{"requires both a lower and an upper bound on " + name};
    }
    if (!pair_space.get_coordinate(i).is_finite()) {
      continue;
    }
    if (kind_ == Fold::Kind::wrap) {  // the period is the number of integers in the box
      box_[i] = Interval::right_open(lower.is_open() ? floor(lower.value) + 1 : ceil(lower.value),
                                     upper.is_open() ? ceil(upper.value) : floor(upper.value) + 1);
    }
    if (!(2 * lower.value).is_integer() || !(2 * upper.value).is_integer() || lower.value == upper.value) {
      throw InputError{"does not map the integer coordinate " + name + " to integers"};
    }
  }
}

std::vector<FoldMap::Strip> FoldMap::compute_strips(std::size_t coordinate_index, const Interval& draw_range) const {
  const End& lower = box_[coordinate_index].lower;
  const End& upper = box_[coordinate_index].upper;
  if (!lower.is_bounded() || !upper.is_bounded()) {
    const Rational& boundary = lower.is_bounded() ? lower.value : upper.value;
    const Interval identity_range =
        lower.is_bounded() ? Interval{End::closed(boundary), {}} : Interval{{}, End::closed(boundary)};
    return {{identity_range, 1, 0},
            {lower.is_bounded() ? Interval::below(boundary) : Interval::above(boundary), -1, 2 * boundary}};
  }
  const Rational width = upper.value - lower.value;
  const Rational first_strip_index = floor((draw_range.lower.value - lower.value) / width) - 1;
  const Rational last_strip_index = floor((draw_range.upper.value - lower.value) / width);
  if (last_strip_index - first_strip_index > limits::parts.max_count) {
    limits::parts.throw_input_error();
  }
  // A boundary between strips belongs to the strip that maps it to a closed endpoint of the box, or to the lower
  // endpoint if neither is closed.
  const auto is_in_upper_strip = [&](const Rational& boundary_index) {
    return boundary_index > 0 ? upper.is_open() : upper.is_open() || !lower.is_open();
  };
  std::vector<Strip> result;
  for (Rational n = first_strip_index; n <= last_strip_index; n += 1) {
    const Rational strip_start = lower.value + n * width;
    const Interval range{{strip_start, is_in_upper_strip(n) ? End::Kind::closed : End::Kind::open},
                         {strip_start + width, is_in_upper_strip(n + 1) ? End::Kind::open : End::Kind::closed}};
    const bool is_reflected = kind_ == Fold::Kind::reflect && !(n / 2).is_integer();
    result.push_back(
        {range, is_reflected ? -1 : 1, is_reflected ? upper.value + strip_start : lower.value - strip_start});
  }
  return result;
}

std::vector<Cell> FoldMap::operator()(const Cell& cell) const {
  const Resolution resolution = Resolution::make_per_state(cell.region.get_flat());
  std::vector<Cell> cells{cell};
  for (std::size_t i = 0; i < box_.size(); ++i) {
    if (box_[i] == Interval{}) {
      continue;
    }
    for (const Cell& draw : std::exchange(cells, {})) {
      for (const auto& [range, slope, offset] : compute_strips(i, compute_coordinate_range(draw.region, i))) {
        Box strip(box_.size());
        // A drawn coordinate equals a boundary with probability 0, but the density there is that of the reverse move
        // from the boundary. Closed strips define it as the limit from the interior.
        strip[i] = BoundingBox{draw.region, box_.size(), 0, resolution}.varying_axes[i]
                       ? compute_closed_hull(range, range)
                       : range;
        const std::optional<Region> intersection = draw.region.intersect_with(strip);
        if (!intersection || !resolution.is_significant(intersection->get_flat())) {
          continue;
        }
        const Affine preimage = slope * (Affine::make_variable(i) - offset);
        std::vector<Constraint> constraints = intersection->get_constraints();
        for (Constraint& constraint : constraints) {
          constraint.form.add_scaled_form(constraint.form.get_coefficient(i), preimage - Affine::make_variable(i));
        }
        const Region image = Region::make_whole_space(box_.size()).intersect_with(constraints).value();
        const Value value = draw.value.substitute_variables(
            [&](std::size_t k) { return Polynomial{k == i ? preimage : Affine::make_variable(k)}; });
        cells.push_back({image, image.get_flat().restrict_value(value)});
      }
      limits::parts.validate_count(cells.size());
    }
  }
  return cells;
}

void FoldMap::fold_point(Point& pair) const {
  for (std::size_t i = box_.size() / 2; i < box_.size(); ++i) {
    const auto& [lower, upper] = box_[i];
    if ((lower.is_bounded() && pair[i] <= lower.value) || (upper.is_bounded() && upper.value <= pair[i])) {
      const std::vector<Strip> candidate_strips = compute_strips(i, Interval::point(pair[i]));
      const Strip& strip = *std::ranges::find_if(
          candidate_strips, [&](const Strip& candidate) { return candidate.range.contains(pair[i]); });
      pair[i] = strip.slope * pair[i] + strip.offset;
    }
  }
}

bool FoldMap::is_finite_on(const Region& region) const {
  for (std::size_t i = 0; i < box_.size(); ++i) {
    if (box_[i].is_bounded() && !compute_coordinate_range(region, i).is_bounded()) {
      return false;
    }
  }
  return true;
}

Box FoldMap::compute_start_box(const std::optional<Box>& start_bounds) const {
  const std::size_t state_size = box_.size() / 2;
  Box result = start_bounds.value_or(Box(state_size));
  for (std::size_t i = 0; i < state_size; ++i) {
    if (const Interval& fold_interval = box_[state_size + i]; fold_interval != Interval{}) {
      result[i] = compute_closed_hull(fold_interval, start_bounds ? result[i] : fold_interval);
    }
  }
  return result;
}

}  // namespace hastings
