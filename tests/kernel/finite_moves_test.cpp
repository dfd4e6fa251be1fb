// Moves on a grid, against a direct enumeration of their definition.
#include <map>

#include "support.hpp"

namespace hastings {
namespace {

constexpr int max_grid_value = 11;
constexpr int max_draw_distance = 3;

struct GridMoveCase {
  std::string to;
  std::string from = "i >= 0";
  std::string weight = "1";
  std::string probability = "1/2";
  /// Applies to i', on the declared range.
  std::optional<Fold::Kind> fold{};
};

bool are_conditions_satisfied(const Conditions& conditions, const Point& point) {
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    const int sign = condition.difference(point).get_constant().get_sign();
    return std::array{sign > 0, sign >= 0, sign == 0, sign != 0}.at(static_cast<std::size_t>(condition.kind));
  });
}

int fold_grid_value(int value, const std::optional<Fold>& fold) {
  if (!fold) {
    return value;
  }
  return fold->kind == Fold::Kind::wrap ? (value + max_grid_value + 1) % (max_grid_value + 1)
                                        : std::min(std::abs(value), 2 * max_grid_value - value);
}

void add_expected_row(const MoveDescription& move, int i, int j, std::map<Point, Rational>& densities) {
  std::map<Point, Rational> weights;
  Rational total_weight;
  for (int next_i = i - max_draw_distance; next_i <= i + max_draw_distance; ++next_i) {
    for (int next_j = j - max_draw_distance; next_j <= j + max_draw_distance; ++next_j) {
      if (const Point pair{i, j, next_i, next_j}; are_conditions_satisfied(move.to, pair)) {
        const Rational weight = move.weight.value()(pair).get_constant();
        weights[{i, j, fold_grid_value(next_i, move.fold), next_j}] += weight;
        total_weight += weight;
      }
    }
  }
  for (const auto& [pair, weight] : weights) {
    if (!weight.is_zero()) {
      densities[pair] = move.probability(pair).get_constant() * weight / total_weight;
    }
  }
}

std::map<Point, Rational> collect_atom_values(const AtomTable& table) {
  std::map<Point, Rational> values;
  for (const Atom& atom : table.get_atoms()) {
    values[table.get_point(atom)] = atom.value;
  }
  return values;
}

TEST(FiniteMove, EqualsEnumerationOfItsDefinition) {
  const Space space{{Coordinate::integer("i", 0, max_grid_value), Coordinate::integer("j", 0, max_grid_value)}};
  const std::string unit_step = "abs(i' - i) + abs(j' - j) = 1";
  const std::vector<GridMoveCase> cases{
      {.to = unit_step},
      {.to = unit_step + ", 0 <= i' <= 11, 0 < j' < 9"},
      {.to = unit_step + ", i' + j' <= 14", .from = "i + j <= 14"},
      {.to = unit_step, .from = "i != 4, j < i + 5"},
      {.to = unit_step, .from = "i = j"},
      {.to = unit_step, .weight = "(i' - 3)^2"},
      {.to = unit_step, .probability = "1/(1 + j)"},
      {.to = unit_step, .fold = Fold::Kind::wrap},
      {.to = "abs(i' - i) <= 2, j' = j", .fold = Fold::Kind::reflect},
      {.to = "abs(i' - i) < 2.5, j' = j, 2*i' != 10, 3*i' > 4"},
      {.to = "i' = max(i - 1, 5), abs(j' - j) < 2", .from = "i >= 3"},
      {.to = "2*(i' - i) = j' - j, abs(j' - j) <= 3"},
  };
  for (const GridMoveCase& test_case : cases) {
    MoveDescription move{.from = parse_pair_conditions(space, test_case.from),
                         .probability = parse_formula(space, test_case.probability),
                         .to = parse_pair_conditions(space, test_case.to),
                         .weight = parse_formula(space.pairs(), test_case.weight)};
    if (test_case.fold) {
      move.fold = Fold{*test_case.fold, parse_pair_conditions(space, "0 <= i' <= 11")};
    }
    std::map<Point, Rational> expected;
    for (int i = 0; i <= max_grid_value; ++i) {
      for (int j = 0; j <= max_grid_value; ++j) {
        if (are_conditions_satisfied(move.from, {i, j})) {
          add_expected_row(move, i, j, expected);
        }
      }
    }
    SCOPED_TRACE(test_case.to + "; from " + test_case.from);
    const Kernel kernel = proposal(space, {move});
    EXPECT_EQ(collect_atom_values(kernel.get_moves().front().build_unrestricted_densities().atoms), expected);
    std::erase_if(expected, [](const auto& entry) {
      const Point& pair = entry.first;
      return std::min(pair[2], pair[3]) < 0 || std::max(pair[2], pair[3]) > max_grid_value ||
             (pair[0] == pair[2] && pair[1] == pair[3]);
    });
    EXPECT_EQ(collect_atom_values(compute_atoms(kernel)), expected);
  }
}

TEST(FiniteMove, SupportsRangesTooLargeToIndex) {
  const Space space{{Coordinate::integer("i", 0, 100'000), Coordinate::integer("j", 0, 100'000)}};
  const Kernel kernel = proposal(space, {{.from = parse_pair_conditions(space, "i = 0, j = 7"),
                                          .to = parse_pair_conditions(space, "abs(i' - i) = 1")}});
  EXPECT_EQ(collect_atom_values(compute_atoms(kernel)), (std::map<Point, Rational>{{{0, 7, 1, 7}, Rational{1, 2}}}));
}

}  // namespace
}  // namespace hastings
