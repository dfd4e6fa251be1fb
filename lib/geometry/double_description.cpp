#include "double_description.hpp"

#include <algorithm>
#include <cstdint>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

/// A sparse homogeneous row: indices into a generator's entries, with their coefficients.
using Row = std::vector<Affine::Term>;

Rational compute_dot_product(const Row& row, const Generator& generator) {
  Rational result;
  for (const Affine::Term& term : row) {
    if (!generator.entries[term.variable].is_zero()) {
      result += term.coefficient * generator.entries[term.variable];
    }
  }
  return result;
}

/// Adds `scale` times `addend` to `sum`, and rescales so that the first non-zero entry has magnitude 1.
void add_scaled_generator(Generator& sum, const Rational& scale, const Generator& addend) {
  charge_work(sum.entries.size(), 25);
  Rational leading_magnitude;
  for (std::size_t i = 0; i < sum.entries.size(); ++i) {
    Rational& entry = sum.entries[i];
    if (!addend.entries[i].is_zero()) {
      entry += scale * addend.entries[i];
    }
    if (leading_magnitude.is_zero()) {
      leading_magnitude = abs(entry);
    }
    if (!entry.is_zero() && leading_magnitude != 1) {
      entry /= leading_magnitude;
    }
  }
}

/// If `row` does not vanish on some line of `cone`, converts that line to a ray and returns true.
bool try_convert_line_to_ray(Generators& cone, const Row& row, std::size_t row_index, const RowSet& processed_rows) {
  const auto line =
      std::ranges::find_if(cone.lines, [&](const Generator& g) { return !compute_dot_product(row, g).is_zero(); });
  if (line == cone.lines.end()) {
    return false;
  }
  Generator ray = std::move(*line);
  cone.lines.erase(line);
  if (compute_dot_product(row, ray).get_sign() < 0) {
    std::ranges::transform(ray.entries, ray.entries.begin(), std::negate{});
  }
  const Rational ray_product = compute_dot_product(row, ray);
  for (std::vector<Generator>* group : {&cone.lines, &cone.extreme_rays}) {
    for (Generator& generator : *group) {
      if (const Rational product = compute_dot_product(row, generator); !product.is_zero()) {
        add_scaled_generator(generator, -product / ray_product, ray);
      }
      generator.tight_rows.set(row_index);
    }
  }
  ray.tight_rows = processed_rows;
  cone.extreme_rays.push_back(std::move(ray));
  return true;
}

/// Two extreme rays span an edge when they share enough tight rows, and no third ray is tight on all of those. Nearly
/// all pairs fail this test on the first 64 rows, which are therefore cached as 64-bit masks.
class RayAdjacency {
 public:
  explicit RayAdjacency(const Generators& cone) : cone_{cone} {
    const RowSet first_rows{~std::uint64_t{0}};
    tight_row_masks_.reserve(cone.extreme_rays.size());
    for (const Generator& ray : cone.extreme_rays) {
      tight_row_masks_.push_back((ray.tight_rows & first_rows).to_ullong());
    }
  }

  /// The rays among `candidates` that span an edge with ray `a`.
  [[nodiscard]] std::vector<std::size_t> find_adjacent_rays(std::size_t a,
                                                            std::span<const std::size_t> candidates) const {
    const Generator& ray = cone_.extreme_rays[a];
    const std::size_t surplus_row_count = ray.tight_rows.count() + cone_.lines.size() + 2 - ray.entries.size();
    charge_work(candidates.size(), 3);
    std::vector<std::size_t> adjacent_rays;
    for (const std::size_t b : candidates) {
      std::uint64_t unshared_mask = tight_row_masks_[a] & ~tight_row_masks_[b];
      for (std::size_t i = 0; i < surplus_row_count; ++i) {
        unshared_mask &= unshared_mask - 1;
      }
      if (unshared_mask == 0 && !has_third_tight_ray(a, b)) {
        adjacent_rays.push_back(b);
      }
    }
    return adjacent_rays;
  }

 private:
  [[nodiscard]] bool has_third_tight_ray(std::size_t a, std::size_t b) const {
    charge_work(tight_row_masks_.size(), 1);
    const RowSet shared_rows = cone_.extreme_rays[a].tight_rows & cone_.extreme_rays[b].tight_rows;
    const std::uint64_t shared_mask = tight_row_masks_[a] & tight_row_masks_[b];
    for (std::size_t other_index = 0; other_index < tight_row_masks_.size(); ++other_index) {
      if ((tight_row_masks_[other_index] & shared_mask) == shared_mask && other_index != a && other_index != b &&
          (cone_.extreme_rays[other_index].tight_rows & shared_rows) == shared_rows) {
        return true;
      }
    }
    return false;
  }

  const Generators& cone_;
  std::vector<std::uint64_t> tight_row_masks_;
};

void clip_rays(Generators& cone, const Row& row, std::size_t row_index) {
  charge_work(cone.extreme_rays.size() * (row.size() + 2), 15);
  std::vector<Rational> products;
  std::vector<std::size_t> positive_indices;
  products.reserve(cone.extreme_rays.size());
  positive_indices.reserve(cone.extreme_rays.size());
  for (const Generator& ray : cone.extreme_rays) {
    if (products.emplace_back(compute_dot_product(row, ray)).get_sign() > 0) {
      positive_indices.push_back(products.size() - 1);
    }
  }
  std::vector<Generator> clipped_rays;
  clipped_rays.reserve(products.size() + 2);
  const RayAdjacency adjacency{cone};
  for (std::size_t outside_index = 0; outside_index < products.size(); ++outside_index) {
    if (products[outside_index].get_sign() >= 0) {
      continue;
    }
    for (const std::size_t inside_index : adjacency.find_adjacent_rays(outside_index, positive_indices)) {
      Generator& intersection = clipped_rays.emplace_back(cone.extreme_rays[outside_index]);
      add_scaled_generator(intersection, -products[outside_index] / products[inside_index],
                           cone.extreme_rays[inside_index]);
      (intersection.tight_rows &= cone.extreme_rays[inside_index].tight_rows).set(row_index);
    }
    limits::vertices.validate_count(clipped_rays.size());
  }
  for (std::size_t i = 0; i < products.size(); ++i) {
    if (products[i].get_sign() >= 0) {
      clipped_rays.emplace_back(std::move(cone.extreme_rays[i])).tight_rows.set(row_index, products[i].is_zero());
    }
  }
  limits::vertices.validate_count(clipped_rays.size());
  cone.extreme_rays = std::move(clipped_rays);
}

/// If the first two `rows`, which start at `row_index`, bound `variable` from below and above, duplicates each vertex
/// and returns true. Most polyhedra start as a box, for which this avoids the search and rescaling of the general step.
bool try_add_segment(Generators& cone, std::span<const Constraint> rows, std::size_t row_index, std::size_t variable,
                     std::size_t entry) {
  const auto is_bound = [&](const Constraint& row, int sign) {
    return row.form.get_terms().size() == 1 && row.get_last_term() == Affine::Term{variable, sign};
  };
  if (rows.size() < 2 || !is_bound(rows[0], 1) || !is_bound(rows[1], -1) ||
      -rows[0].form.get_constant() >= rows[1].form.get_constant()) {
    return false;
  }
  const std::size_t vertex_count = cone.extreme_rays.size();
  limits::vertices.validate_count(2 * vertex_count);
  charge_work(vertex_count * (cone.extreme_rays.front().entries.size() + 10), 5);
  cone.extreme_rays.reserve(2 * vertex_count);
  for (std::size_t i = 0; i < vertex_count; ++i) {
    Generator& upper_vertex = cone.extreme_rays.emplace_back(cone.extreme_rays[i]);
    upper_vertex.entries[entry] = rows[1].form.get_constant();
    upper_vertex.tight_rows.set(row_index + 1);
    cone.extreme_rays[i].entries[entry] = -rows[0].form.get_constant();
    cone.extreme_rays[i].tight_rows.set(row_index);
  }
  return true;
}

}  // namespace

Generators compute_generators(std::span<const Constraint> inequalities, std::span<const std::size_t> variables) {
  limits::faces.validate_count(inequalities.size());
  Generators cone;
  const auto make_unit_generator = [&](std::size_t entry) {
    Generator result{std::vector<Rational>(variables.size() + 1), {}};
    result.entries[entry] = 1;
    return result;
  };
  cone.extreme_rays.push_back(make_unit_generator(0));
  RowSet processed_rows;
  processed_rows.set(limits::faces.max_count);
  std::size_t row_index = 0;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (try_add_segment(cone, inequalities.subspan(row_index), row_index, variables[i], i + 1)) {
      processed_rows.set(row_index).set(row_index + 1);
      row_index += 2;
    } else {
      cone.lines.push_back(make_unit_generator(i + 1));
    }
  }
  Row row;
  for (; row_index < inequalities.size(); ++row_index) {
    const Affine& form = inequalities[row_index].form;
    row.assign({{0, form.get_constant()}});
    for (const Affine::Term& term : form.get_terms()) {
      const auto variable_index = std::ranges::find(variables, term.variable) - variables.begin();
      row.push_back({static_cast<std::size_t>(variable_index) + 1, term.coefficient});
    }
    if (!try_convert_line_to_ray(cone, row, row_index, processed_rows)) {
      clip_rays(cone, row, row_index);
    }
    processed_rows.set(row_index);
  }
  return cone;
}

}  // namespace hastings
