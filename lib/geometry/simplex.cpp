#include "simplex.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "double_description.hpp"
#include "projection.hpp"

namespace hastings {
namespace {

using Corner = SimplexProduct::Corner;
using Simplex = SimplexProduct::Simplex;
using Face = std::vector<const Generator*>;

/// The maximal proper faces of `face`.
std::set<Face> compute_facets(const Face& face) {
  std::set<Face> proper_faces;
  for (std::size_t row = 0; row < RowSet{}.size(); ++row) {
    Face subface;
    std::ranges::copy_if(face, std::back_inserter(subface), [&](const Generator* g) { return g->tight_rows[row]; });
    if (!subface.empty() && subface.size() < face.size()) {
      proper_faces.insert(subface);
    }
  }
  std::set<Face> result;
  std::ranges::copy_if(proper_faces, std::inserter(result, result.end()), [&](const Face& subface) {
    return std::ranges::none_of(
        proper_faces, [&](const Face& other) { return other != subface && std::ranges::includes(other, subface); });
  });
  return result;
}

/// A pulling triangulation: cones from one corner over the facets that do not contain it. Stops once there are more
/// than `max_tile_count` simplices.
void triangulate_face(const Face& face, Simplex partial_simplex, std::size_t max_tile_count,
                      std::vector<Simplex>& simplices) {
  partial_simplex.corners.push_back(face.front()->entries);
  if (face.size() == 1) {
    simplices.push_back(std::move(partial_simplex));
    return;
  }
  for (const Face& facet : compute_facets(face)) {
    if (facet.front() != face.front() && simplices.size() <= max_tile_count) {
      triangulate_face(facet, partial_simplex, max_tile_count, simplices);
    }
  }
}

/// `inequalities` must depend only on the variables of `group`. A polyhedron that contains a line is first split in
/// two.
void tile_group(std::vector<Constraint> inequalities, const std::vector<std::size_t>& group, std::size_t max_tile_count,
                std::vector<Simplex>& simplices) {
  const Generators generators = compute_generators(inequalities, group);
  if (generators.lines.empty()) {
    Face polyhedron;
    for (const Generator& generator : generators.extreme_rays) {
      polyhedron.push_back(&generator);
    }
    triangulate_face(polyhedron, {group, {}, 0}, max_tile_count, simplices);
    return;
  }
  const Corner& line = generators.lines.front().entries;
  const auto entry = std::ranges::find_if(line, [](const Rational& value) { return !value.is_zero(); }) - line.begin();
  inequalities.push_back(
      Constraint::make_inequality(Affine::make_variable(group[static_cast<std::size_t>(entry) - 1]), false));
  for (int half = 0; half < 2 && simplices.size() <= max_tile_count; ++half) {
    tile_group(inequalities, group, max_tile_count, simplices);
    inequalities.back() = inequalities.back().make_complement();
  }
}

/// The L1 distance between `a` and `b` as normalized homogeneous vectors, which is finite also for corners at infinity.
double compute_projective_distance(const Corner& a, const Corner& b) {
  const auto compute_l1_norm = [](const Corner& corner) {
    Rational total;
    for (const Rational& entry : corner) {
      total += abs(entry);
    }
    return total;
  };
  Rational distance;
  for (std::size_t i = 0; i < a.size(); ++i) {
    distance += abs(a[i] / compute_l1_norm(a) - b[i] / compute_l1_norm(b));
  }
  return distance.to_double();
}

/// A corner between `a` and `b`. Between vertices it is a simple fraction, so that a zero with a small denominator
/// becomes a corner after few splits.
Corner find_split_corner(const Corner& a, const Corner& b) {
  if (a[0].is_zero() && !b[0].is_zero()) {
    return find_split_corner(b, a);
  }
  Rational a_weight = 1;
  Rational b_weight = 1;
  std::size_t max_difference_index = 1;
  for (std::size_t i = 1; i < a.size(); ++i) {
    max_difference_index =
        abs(b[i] - a[i]) > abs(b[max_difference_index] - a[max_difference_index]) ? i : max_difference_index;
    b_weight = a[0].is_zero() ? b_weight : std::max(b_weight, abs(a[i]));  // doubles the distance along a ray
  }
  if (!b[0].is_zero()) {
    const Rational third_length = (b[max_difference_index] - a[max_difference_index]) / 3;
    const auto [lower, upper] =
        std::minmax({a[max_difference_index] + third_length, b[max_difference_index] - third_length});
    b_weight = (find_simplest_fraction(lower, upper) - a[max_difference_index]) / (3 * third_length);
    a_weight = 1 - b_weight;
  }
  Corner result;
  for (std::size_t i = 0; i < a.size(); ++i) {
    result.push_back(a_weight * a[i] + b_weight * b[i]);
  }
  return result;
}

}  // namespace

std::optional<std::vector<SimplexProduct>> SimplexProduct::tile_region(const Region& region,
                                                                       const std::vector<std::size_t>& variables,
                                                                       std::size_t max_tile_count) {
  Region projection = region;
  for (const std::vector<std::size_t>& group : group_coupled_coordinates(region)) {
    for (const std::size_t variable : group) {
      if (!std::ranges::binary_search(variables, variable)) {
        projection = eliminate_variable(projection, variable);
      }
    }
  }
  std::vector<std::vector<std::size_t>> groups = group_coupled_coordinates(projection);
  for (const std::size_t variable : variables) {
    if (std::ranges::none_of(groups, [&](const auto& group) { return std::ranges::binary_search(group, variable); })) {
      groups.push_back({variable});
    }
  }
  std::vector<SimplexProduct> tiles(1);
  for (const std::vector<std::size_t>& group : groups) {
    std::vector<Constraint> inequalities = projection.get_inequalities();
    std::erase_if(inequalities,
                  [&](const Constraint& c) { return !std::ranges::binary_search(group, c.get_last_term().variable); });
    std::vector<Simplex> simplices;
    tile_group(inequalities, group, max_tile_count, simplices);
    if (tiles.size() * simplices.size() > max_tile_count) {
      return std::nullopt;
    }
    for (const SimplexProduct& partial_tile : std::exchange(tiles, {})) {
      for (const Simplex& simplex : simplices) {
        tiles.emplace_back(partial_tile).factors_.push_back(simplex);
      }
    }
  }
  return tiles;
}

int SimplexProduct::compute_sign(const Polynomial& polynomial) const {
  // Make the polynomial homogeneous in each factor, then write each homogeneous coordinate as a sum over that factor's
  // corners with positive weights. The coefficients in the weights are the Bernstein coefficients, up to positive
  // scale.
  std::vector<Polynomial::Term> terms = polynomial.get_terms();
  std::map<std::size_t, Affine> images;
  std::size_t weight_variable = 0;
  std::size_t homogenizing_variable = 0;
  for (const Simplex& factor : factors_) {
    homogenizing_variable = std::max(homogenizing_variable, factor.variables.back() + 1);
  }
  for (const Simplex& factor : factors_) {
    std::vector<std::size_t> degrees;
    for (const Polynomial::Term& term : terms) {
      std::size_t& degree = degrees.emplace_back();
      for (const Polynomial::Power& power : term.powers) {
        degree += std::ranges::binary_search(factor.variables, power.variable) ? power.exponent : 0;
      }
    }
    const std::size_t max_degree = std::ranges::max(degrees);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      terms[i].powers.push_back({homogenizing_variable, max_degree - degrees[i]});
    }
    for (const Corner& corner : factor.corners) {
      for (std::size_t entry = 0; entry < corner.size(); ++entry) {
        images[entry == 0 ? homogenizing_variable : factor.variables[entry - 1]].add_scaled_form(
            corner[entry], Affine::make_variable(weight_variable));
      }
      ++weight_variable;
    }
    ++homogenizing_variable;
  }
  return Polynomial{terms}
      .substitute_variables([&](std::size_t i) { return Polynomial{images.at(i)}; })
      .get_common_sign();
}

Point SimplexProduct::get_center(std::size_t size) const {
  Point result(size);
  for (const Simplex& factor : factors_) {
    Corner sum(factor.variables.size() + 1);
    for (const Corner& corner : factor.corners) {
      std::ranges::transform(sum, corner, sum.begin(), std::plus{});
    }
    for (std::size_t i = 0; i < factor.variables.size(); ++i) {
      result[factor.variables[i]] = sum[i + 1] / sum[0];
    }
  }
  return result;
}

std::vector<Point> SimplexProduct::get_near_corner_points(std::size_t size) const {
  std::vector<Point> result;
  for (const std::int64_t decimal_exponent : {2, 12, 60}) {
    for (std::size_t factor = 0; factor < factors_.size(); ++factor) {
      for (std::size_t corner = 0; corner < factors_[factor].corners.size(); ++corner) {
        SimplexProduct reweighted_product = *this;
        for (Rational& entry : reweighted_product.factors_[factor].corners[corner]) {
          entry *= pow(Rational{10}, decimal_exponent);
        }
        result.push_back(reweighted_product.get_center(size));
      }
    }
  }
  return result;
}

std::pair<SimplexProduct, SimplexProduct> SimplexProduct::bisect_longest_edge(
    const std::vector<std::size_t>& variables) const {
  const auto get_split_priority = [&](const Simplex& factor) {
    return std::pair{std::ranges::find_first_of(factor.variables, variables) == factor.variables.end(),
                     factor.split_count};
  };
  const auto factor_index =
      static_cast<std::size_t>(std::ranges::min_element(factors_, {}, get_split_priority) - factors_.begin());
  const std::vector<Corner>& corners = factors_[factor_index].corners;
  std::pair<std::size_t, std::size_t> edge{0, 1};
  double max_length = -1;
  for (std::size_t a = 0; a < corners.size(); ++a) {
    for (std::size_t b = a + 1; b < corners.size(); ++b) {
      if (const double length = compute_projective_distance(corners[a], corners[b]); length > max_length) {
        max_length = length;
        edge = {a, b};
      }
    }
  }
  const auto make_half = [&](std::size_t replaced_index) {
    SimplexProduct result = *this;
    result.factors_[factor_index].corners[replaced_index] =
        find_split_corner(corners[edge.first], corners[edge.second]);
    ++result.factors_[factor_index].split_count;
    return result;
  };
  return {make_half(edge.first), make_half(edge.second)};
}

}  // namespace hastings
