#include "notation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "exact/formula_format.hpp"

namespace hastings {
namespace {

std::string format_value_token(const Coordinate& coordinate, const Rational& value) {
  return coordinate.labels.empty() ? value.to_string() : format_label_token(format_coordinate_value(coordinate, value));
}

std::string format_affine_form(const Affine& form, std::span<const std::string> names) {
  return form.is_constant() ? form.get_constant().to_string() : format_formula(Polynomial{form}, names);
}

/// The inequalities whose last coordinate is `i`. If none is non-axis-aligned, returns the whole range of `i`, even
/// where faces on later coordinates imply it.
std::vector<Constraint> get_coordinate_bounds(const Region& region, std::size_t i) {
  const auto is_on_other_coordinate = [&](const Constraint& face) { return face.get_last_term().variable != i; };
  if (std::ranges::all_of(region.get_non_axis_aligned_faces(), is_on_other_coordinate)) {
    return Constraint::make_bounds(Affine::make_variable(i), region.get_bounds(i));
  }
  std::vector<Constraint> result = region.get_inequalities();
  std::erase_if(result, is_on_other_coordinate);
  return result;
}

/// Lower and upper bounds are chained in pairs.
void append_bounds(const std::vector<Constraint>& bounds, std::size_t i, std::span<const std::string> names,
                   std::vector<std::string>& parts) {
  std::vector<Constraint> lower_bounds;
  std::vector<Constraint> upper_bounds;
  std::ranges::partition_copy(bounds, std::back_inserter(lower_bounds), std::back_inserter(upper_bounds),
                              [](const Constraint& c) { return c.get_last_term().coefficient.get_sign() > 0; });
  const auto format_bound_value = [&](const Constraint& c) {
    return format_affine_form(c.form.solve_for_variable(i), names);
  };
  const auto format_relation = [](const Constraint& c) { return c.is_strict() ? " < " : " <= "; };
  for (std::size_t k = 0; k < std::max(lower_bounds.size(), upper_bounds.size()); ++k) {
    if (k >= upper_bounds.size()) {
      parts.push_back(names[i] + (lower_bounds[k].is_strict() ? " > " : " >= ") + format_bound_value(lower_bounds[k]));
    } else {
      parts.push_back(
          (k < lower_bounds.size() ? format_bound_value(lower_bounds[k]) + format_relation(lower_bounds[k]) : "") +
          names[i] + format_relation(upper_bounds[k]) + format_bound_value(upper_bounds[k]));
    }
  }
}

}  // namespace

std::string format_label_token(const std::string& label) {
  if (is_identifier(label) || is_identifier("_" + label)) {
    return label;
  }
  std::string result = "\"";
  for (const char character : label) {
    result.append(character == '"' ? 2 : 1, character);
  }
  return result + '"';
}

std::span<const std::string> get_coordinate_names(const Space& space, Primes primes) {
  return std::span{space.get_names()}.subspan(primes == Primes::all ? space.get_state_size() : 0, space.size());
}

std::string format_coordinate_value(const Coordinate& coordinate, const Rational& value) {
  const auto index = value.to_integer();
  const bool is_label = index && *index >= 0 && *index < std::ssize(coordinate.labels);
  return is_label ? coordinate.labels[static_cast<std::size_t>(*index)] : value.to_string();
}

std::string format_point(const Space& space, std::span<const Rational> point, Primes primes) {
  std::string result;
  for (std::size_t i = 0; i < point.size(); ++i) {
    result += (i == 0 ? "" : ", ") + get_coordinate_names(space, primes)[i] + " = " +
              format_value_token(space.get_coordinate(i), point[i]);
  }
  return result;
}

std::string format_values(const Space& space, std::span<const double> values, Primes primes) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Coordinate& coordinate = space.get_coordinate(i);
    items.push_back(fmt::format("{} = {}", space.get_names()[primes == Primes::all ? i + space.get_state_size() : i],
                                coordinate.is_finite() && std::isfinite(values[i])
                                    ? format_coordinate_value(coordinate, Rational::from_double(values[i]))
                                    : fmt::format("{:.15g}", values[i] + 0.0)));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

std::string format_region(const Space& space, const Region& region, Primes primes) {
  const auto names = get_coordinate_names(space, primes);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < region.size(); ++i) {
    if (const Affine* formula = region.get_flat().get_formula(i); formula == nullptr) {
      append_bounds(get_coordinate_bounds(region, i), i, names, parts);
    } else {
      parts.push_back(names[i] + " = " +
                      (formula->is_constant() ? format_value_token(space.get_coordinate(i), formula->get_constant())
                                              : format_affine_form(*formula, names)));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_region(const Space& space, const Region& region, Primes primes) {
  const std::string result = format_region(space, region, primes);
  return result.empty() ? fmt::format("all {}", fmt::join(get_coordinate_names(space, primes), ", ")) : result;
}

}  // namespace hastings
