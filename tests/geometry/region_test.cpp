// cddlib's exact linear programs are the oracle for closed polyhedra, and membership on a grid for open faces.
#define GMPRATIONAL
// clang-format off
#include <gmpxx.h>
#include <cddlib/setoper.h>
#include <cddlib/cdd.h>
// clang-format on

#include "geometry/notation.hpp"
#include "geometry/projection.hpp"
#include "support.hpp"

namespace hastings {
namespace {

class CddOracle {
 public:
  CddOracle(const std::vector<Constraint>& constraints, std::size_t coordinate_count)
      : coordinate_count_{coordinate_count} {
    [[maybe_unused]] static const bool is_initialized = (dd_set_global_constants(), true);
    matrix_ = dd_CreateMatrix(std::ssize(constraints), static_cast<long>(coordinate_count) + 1);
    matrix_->representation = dd_Inequality;
    matrix_->numbtype = dd_Rational;
    for (std::size_t row = 0; row < constraints.size(); ++row) {
      set_row(matrix_->matrix[row], constraints[row].form);
      if (constraints[row].is_equality()) {
        set_addelem(matrix_->linset, static_cast<long>(row) + 1);
      }
    }
  }
  CddOracle(const CddOracle&) = delete;
  CddOracle& operator=(const CddOracle&) = delete;
  ~CddOracle() { dd_FreeMatrix(matrix_); }

  [[nodiscard]] bool is_empty() const { return solve_linear_program(Affine{}).first != dd_Optimal; }
  /// The polyhedron must not be empty.
  [[nodiscard]] End compute_maximum(const Affine& form) const {
    const auto [status, value] = solve_linear_program(form);
    return status == dd_Optimal ? End::closed(value) : End{};
  }
  /// Returns the numbers of independent equations and of facets.
  std::pair<std::size_t, std::size_t> count_faces() {
    dd_rowset implicit = nullptr;
    dd_rowset redundant = nullptr;
    dd_rowindex row_indices = nullptr;
    dd_ErrorType error = dd_NoError;
    dd_MatrixCanonicalize(&matrix_, &implicit, &redundant, &row_indices, &error);
    set_free(implicit);
    set_free(redundant);
    std::free(row_indices);
    const auto equation_count = static_cast<std::size_t>(set_card(matrix_->linset));
    return {equation_count, static_cast<std::size_t>(matrix_->rowsize) - equation_count};
  }

 private:
  void set_row(dd_Arow row, const Affine& form) const {
    for (std::size_t i = 0; i <= coordinate_count_; ++i) {
      mpq_set_str(row[i], (i == 0 ? form.get_constant() : form.get_coefficient(i - 1)).to_string().c_str(), 10);
    }
  }

  [[nodiscard]] std::pair<dd_LPStatusType, Rational> solve_linear_program(const Affine& objective) const {
    matrix_->objective = dd_LPmax;
    set_row(matrix_->rowvec, objective);
    dd_ErrorType error = dd_NoError;
    dd_LPPtr program = dd_Matrix2LP(matrix_, &error);
    dd_LPSolve0(program, dd_CrissCross, &error);
    std::pair result{program->LPS, parse_exact_number(mpq_class{program->optvalue}.get_str())};
    dd_FreeLPData(program);
    return result;
  }

  std::size_t coordinate_count_;
  dd_MatrixPtr matrix_ = nullptr;
};

std::vector<Constraint> draw_constraints(RandomInstances& random, std::size_t coordinate_count, bool allows_strict) {
  std::vector<Constraint> constraints;
  for (int count = random.sample_integer(2, 2 * static_cast<int>(coordinate_count) + 2); count > 0; --count) {
    Affine form{random.sample_integer(-1, 3)};
    while (form.is_constant()) {
      for (std::size_t i = 0; i < coordinate_count; ++i) {
        form.add_scaled_form(random.sample_bernoulli(3) ? 0 : random.sample_integer(-2, 2), Affine::make_variable(i));
      }
    }
    constraints.push_back(random.sample_bernoulli(12)
                              ? Constraint::make_equality(form)
                              : Constraint::make_inequality(form, allows_strict && random.sample_bernoulli(2)));
    if (random.sample_bernoulli(12)) {
      constraints.push_back(Constraint::make_inequality(-form, false));
    }
  }
  return constraints;
}

/// Intersects `constraints` in two batches, to test that the normal form is restored after a modification.
std::optional<Region> build_region_in_two_steps(std::span<const Constraint> constraints, std::size_t coordinate_count) {
  const std::optional<Region> partial_region =
      Region::make_whole_space(coordinate_count).intersect_with(constraints.first(constraints.size() / 2));
  return partial_region ? partial_region->intersect_with(constraints.subspan(constraints.size() / 2)) : partial_region;
}

void for_each_grid_point(std::size_t coordinate_count, const std::function<void(const Point&)>& visit,
                         Point point = {}) {
  if (point.size() == coordinate_count) {
    visit(point);
    return;
  }
  point.emplace_back();
  for (int numerator = -4; numerator <= 4; ++numerator) {
    point.back() = Rational{numerator, 2};
    for_each_grid_point(coordinate_count, visit, point);
  }
}

TEST(Region, AgreesWithCddlib) {
  RandomInstances random{3};
  int empty_count = 0;
  int lower_dimensional_count = 0;
  int unbounded_count = 0;
  for (int i = 0; i < 600; ++i) {
    const auto coordinate_count = static_cast<std::size_t>(random.sample_integer(1, 5));
    const std::vector<Constraint> constraints = draw_constraints(random, coordinate_count, false);
    const std::optional<Region> region = build_region_in_two_steps(constraints, coordinate_count);
    CddOracle oracle{constraints, coordinate_count};
    ASSERT_EQ(!region, oracle.is_empty());
    if (!region) {
      ++empty_count;
      continue;
    }
    for (const std::size_t axis : region->get_flat().get_free_coordinates()) {
      const End upper_bound = oracle.compute_maximum(Affine::make_variable(axis));
      const End negated_lower_bound = oracle.compute_maximum(-Affine::make_variable(axis));
      ASSERT_EQ(region->get_bounds(axis),
                (Interval{{-negated_lower_bound.value, negated_lower_bound.kind}, upper_bound}));
      unbounded_count += upper_bound.is_bounded() ? 0 : 1;
    }
    const auto [equation_count, facet_count] = oracle.count_faces();
    ASSERT_EQ(region->get_dimension(), coordinate_count - equation_count);
    ASSERT_EQ(region->get_inequalities().size(), facet_count);
    lower_dimensional_count += equation_count > 0 ? 1 : 0;
  }
  EXPECT_GT(std::min({empty_count, lower_dimensional_count, unbounded_count}), 40);
}

TEST(Region, FindsTheFacetsAmongTwoHundredPlanes) {
  // Tangent planes of z = x^2 + y^2 at the integer points of a square, four through each vertex, and lower copies.
  const Affine z = Affine::make_variable(2);
  std::vector<Constraint> planes{Constraint::make_inequality(Affine{100} - z, false)};
  for (int a = -5; a <= 5; ++a) {
    for (int b = -5; b <= 5; ++b) {
      const Affine height =
          z - 2 * a * Affine::make_variable(0) - 2 * b * Affine::make_variable(1) + Rational{a * a + b * b};
      planes.push_back(Constraint::make_inequality(height, false));
      if (a % 4 != 0) {
        planes.push_back(Constraint::make_inequality(height + Rational{1, 3}, false));
      }
    }
  }
  const Region epigraph = Region::make_whole_space(3).intersect_with(planes).value();
  EXPECT_EQ(epigraph.get_inequalities().size(), 11 * 11 + 1);
  EXPECT_EQ(epigraph.get_bounds(0), Interval::closed({-25, 2}, {25, 2}));  // 10 x - 25 = 100
}

TEST(Region, PreservesOpenAndClosedFaces) {
  RandomInstances random{4};
  int boundary_point_count = 0;
  for (int i = 0; i < 400; ++i) {
    const auto coordinate_count = static_cast<std::size_t>(random.sample_integer(1, 3));
    const std::vector<Constraint> constraints = draw_constraints(random, coordinate_count, true);
    const std::optional<Region> region = build_region_in_two_steps(constraints, coordinate_count);
    const std::optional<Region> rewritten =
        region ? Region::make_whole_space(coordinate_count).intersect_with(region->get_constraints()) : region;
    const std::optional<Region> projection = region ? std::optional{eliminate_variable(*region, 0)} : region;
    ASSERT_TRUE(!region || compute_relative_interior(*region).contains(
                               find_simple_point(*region, static_cast<std::size_t>(i % 5))));
    for_each_grid_point(coordinate_count, [&](const Point& point) {
      const bool is_inside = std::ranges::all_of(
          constraints, [&](const Constraint& c) { return c.is_satisfied_by_sign(c.form(point).get_sign()); });
      ASSERT_EQ(region && region->contains(point), is_inside);
      ASSERT_EQ(rewritten && rewritten->contains(point), is_inside);
      if (region) {
        boundary_point_count += !is_inside && compute_closure(*region).contains(point) ? 1 : 0;
        Box line(coordinate_count);
        std::transform(point.begin() + 1, point.end(), line.begin() + 1, Interval::point);
        ASSERT_EQ(projection->contains(point), region->intersect_with(line).has_value());
      }
    });
  }
  EXPECT_GT(boundary_point_count, 200);
}

TEST(Region, CanExcludeSingleVertex) {
  const Set punctured_quadrant = Set::parse(make_real_space({"x", "y"}), "x >= 0, y >= 0, x + y > 0");
  EXPECT_FALSE(punctured_quadrant.contains(Point{0, 0}));
  EXPECT_TRUE(punctured_quadrant.contains(Point{0, 1}));
}

TEST(Region, DoesNotEnumerateBoxVertices) {
  const Set cube{Box(64, Interval::open(0, 2))};
  EXPECT_EQ(lebesgue(cube).total_mass(), pow(Rational{2}, 64));
}

/// Returns the number of `pieces` that contain `point`.
int expect_sum_at_point(const Point& point, const std::vector<LayerPiece>& pieces, const std::vector<Cell>& cells) {
  std::map<std::size_t, Value> sums_by_rank;
  int piece_count = 0;
  for (const LayerPiece& piece : pieces) {
    if (piece.cell.region.contains(point)) {
      sums_by_rank[piece.rank] = sums_by_rank[piece.rank] + piece.cell.value;
      ++piece_count;
    }
  }
  std::vector<Value> actual_values;
  for (const Cell& cell : cells) {
    if (cell.region.contains(point)) {
      actual_values.push_back(cell.value);
    }
  }
  EXPECT_EQ(actual_values, piece_count == 0 ? std::vector<Value>{} : std::vector{sums_by_rank.begin()->second});
  return piece_count;
}

TEST(Overlay, SumsTheLowestRankAtEveryPoint) {
  RandomInstances random{5};
  int overlap_count = 0;
  for (int i = 0; i < 60; ++i) {
    const auto coordinate_count = static_cast<std::size_t>(random.sample_integer(1, 3));
    std::vector<LayerPiece> pieces;
    while (pieces.size() < 5) {
      if (const std::optional<Region> region =
              build_region_in_two_steps(draw_constraints(random, coordinate_count, true), coordinate_count)) {
        pieces.push_back({{*region, random.sample_integer(1, 3)}, 0, random.sample_bernoulli(4) ? 0U : 1U});
      }
    }
    std::vector<Cell> cells;
    compute_overlay(Region::make_whole_space(coordinate_count), pieces, {},
                    [&](const Region& region, std::span<const RankedValue> sum) {
                      cells.push_back({region, sum[0].value});
                      return true;
                    });
    cells = i % 2 == 0 ? merge_cells(cells, BoundaryPolicy::merge) : cells;
    for_each_grid_point(coordinate_count, [&](const Point& point) {
      overlap_count += expect_sum_at_point(point, pieces, cells) > 1 ? 1 : 0;
    });
  }
  EXPECT_GT(overlap_count, 200);
}

TEST(DisjointUnion, CoversEachPointExactlyOnce) {
  RandomInstances random{11};
  for (int trial = 0; trial < 30; ++trial) {
    const auto coordinate_count = static_cast<std::size_t>(random.sample_integer(2, 3));
    std::vector<Region> regions;
    for (int count = trial % 3 == 0 ? 40 : 6; count > 0; --count) {
      if (const auto region =
              build_region_in_two_steps(draw_constraints(random, coordinate_count, true), coordinate_count);
          region && region->get_dimension() == coordinate_count &&
          (trial % 3 != 0 || region->get_non_axis_aligned_faces().size() <= 1)) {
        regions.push_back(*region);
      }
    }
    const std::vector<Region> parts = compute_disjoint_union(regions);
    for_each_grid_point(coordinate_count, [&](const Point& point) {
      const auto contains_point = [&](const Region& region) { return region.contains(point); };
      ASSERT_EQ(std::ranges::count_if(parts, contains_point), std::ranges::any_of(regions, contains_point) ? 1 : 0)
          << "trial " << trial;
    });
  }
}

TEST(Notation, RoundTripsSets) {
  RandomInstances random{6};
  const Space space = make_real_space({"a", "b", "c"});
  for (int i = 0; i < 100; ++i) {
    if (const std::optional<Region> region = build_region_in_two_steps(draw_constraints(random, 3, true), 3)) {
      const Set reparsed = Set::parse(space, format_region(space, *region));
      for_each_grid_point(3, [&](const Point& point) {
        ASSERT_EQ(reparsed.contains(point), region->contains(point)) << format_region(space, *region);
      });
    }
  }
}

TEST(Notation, QuotesNonIdentifierLabels) {
  const Space space{{Coordinate::labelled("x", {"plain", "two words", "a \"b\", c", "10"})}};
  for (int label = 0; label < 4; ++label) {
    EXPECT_EQ(parse_state(space, format_point(space, Point{label})), Point{label});
  }
}

}  // namespace
}  // namespace hastings
