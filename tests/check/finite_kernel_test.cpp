// Compares the passes over finite kernels with the general code, and with the definitions.
#include <map>
#include <random>

#include "support.hpp"

namespace hastings {
namespace {

using PairValues = std::map<std::pair<PointId, PointId>, Rational>;

PairValues list_pair_values(const AtomTable& table) {
  PairValues values;
  for (const Atom& atom : table.get_atoms()) {
    const Point pair = table.get_point(atom);
    values[{static_cast<PointId>(pair[0].to_integer().value()), static_cast<PointId>(pair[1].to_integer().value())}] =
        atom.value;
  }
  return values;
}

std::shared_ptr<const PointTable> make_integer_points(PointId count) {
  return make_state_table(make_finite_space(count), count);
}

/// Random moves between a few integer points of the real line. They may overlap, lack a reverse, and leave the support.
class RandomFiniteModel {
 public:
  static constexpr PointId state_count = 5;

  explicit RandomFiniteModel(unsigned seed) : random_{seed} {
    const std::shared_ptr<const PointTable> points = make_integer_points(state_count);
    const Rational scale = seed % 4 == 0 ? pow(Rational{3}, 45) : 1;
    std::vector<Atom> masses;
    for (PointId state = 0; state < state_count; ++state) {
      if (state == 0 || draw_index(6) > 0) {
        masses.push_back({state, 0, scale * (1 + draw_index(3)) + draw_index(2)});
      }
    }
    target = Measure{space, {{points, false, std::move(masses)}, {}}};
    const bool can_overlap = seed % 3 == 0;
    std::vector<std::vector<Atom>> move_atoms(1 + draw_index(3));
    for (PointId index = 0; index < state_count * state_count; ++index) {
      for (unsigned count = draw_index(8) == 0 ? 0 : can_overlap ? 2 : 1; count > 0; --count) {
        move_atoms[draw_index(move_atoms.size())].push_back(
            {index / state_count, index % state_count, Rational{1 + draw_index(2), 24}});
      }
    }
    for (std::vector<Atom>& atoms : move_atoms) {
      moves.push_back(Move::from_pieces(space.pairs(), {{points, true, std::move(atoms)}, {}}));
    }
  }

  void code_factors(const std::vector<std::string>& formulas) {
    for (Move& move : moves) {
      move.factor = parse_pair_formula(formulas[draw_index(formulas.size())]);
    }
  }
  [[nodiscard]] Expression parse_pair_formula(std::string_view text) const {
    return parse_formula(space.pairs(), text);
  }
  [[nodiscard]] Kernel get_proposal() const { return {space, moves}; }

  Space space = make_real_space({"x"});
  Measure target;
  std::vector<Move> moves;

 private:
  unsigned draw_index(std::size_t count) { return static_cast<unsigned>(random_() % count); }

  std::mt19937_64 random_;
};

/// A weight function keeps `kernel` from the passes over stored atoms.
Kernel add_unit_weight(const Kernel& kernel) {
  return kernel.multiply_by_weight([&](const Move& /*unused*/, const Transitions& /*unused*/) {
    return Function{kernel.get_pair_space(), 1};
  });
}

TEST(FiniteKernel, HasTheProbabilitiesAndErrorsOfTheGeneralCodeUnderEveryRule) {
  int error_count = 0;
  int kernel_count = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    RandomFiniteModel model{seed};
    if (seed % 2 == 1) {
      model.code_factors({"1", "(x' + 1)/(x + 1)", "2^(x - x')", "abs(x - 2)", "7^(10*x')", "1/x", "x' - 1"});
    }
    // A continuous piece that no move reaches selects the general code, and changes no probability.
    const Measure mixed_target = model.target + make_density(model.space, "10 < x < 11");
    const auto parse = [&](std::string_view text) { return model.parse_pair_formula(text); };
    for (const Rule& rule :
         {Rule::metropolis(), Rule::barker(), Rule::hastings(parse("1/(1 + x + x')")), Rule::hastings(parse("3/2")),
          Rule::delayed({parse("x + 1"), parse("1/2^x")}), Rule::delayed({parse("x")}),
          Rule::two_stage(parse("30 + x*x'")), Rule::accept_reject(parse("40")), Rule::accept_reject(parse("x")),
          Rule::minorizing(parse("10*(x + x')")), Rule::minorizing(parse("x' - 1")),
          Rule::custom(parse("min(1, x'/3)")), Rule::custom(parse("x/3"))}) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", rule " + rule.name());
      PairValues expected_values;
      PairValues actual_values;
      const std::string expected_error = get_input_error([&] {
        expected_values = list_pair_values(compute_atoms(hastings_kernel(mixed_target, model.get_proposal(), rule)));
      });
      EXPECT_EQ(
          get_input_error([&] {
            const Kernel kernel = hastings_kernel(model.target, model.get_proposal(), rule);
            EXPECT_FALSE(kernel.get_moves().front().parts.size() == 1 && kernel.get_moves().front().parts[0].weight);
            actual_values = list_pair_values(compute_atoms(kernel));
          }),
          expected_error);
      EXPECT_EQ(actual_values, expected_values);
      ++(expected_error.empty() ? kernel_count : error_count);
    }
  }
  EXPECT_GT(error_count, 40);
  EXPECT_GT(kernel_count, 100);
}

TEST(FiniteKernel, HasTheBalanceVerdictsOfTheGeneralCode) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    RandomFiniteModel model{seed};
    if (seed % 5 < 2) {
      model.code_factors({"1", "(x' + 1)/(x + 1)"});
    }
    const Kernel kernel = seed % 5 == 4 ? model.get_proposal() : hastings_kernel(model.target, model.get_proposal());
    const Kernel general_kernel = add_unit_weight(kernel);
    EXPECT_EQ(explain_verdict(is_reversible(kernel, model.target)),
              explain_verdict(is_reversible(general_kernel, model.target)))
        << seed;
    EXPECT_EQ(explain_verdict(is_invariant(kernel, model.target)),
              explain_verdict(is_invariant(general_kernel, model.target)))
        << seed;
  }
}

TEST(FiniteKernel, RotationIsInvariantButNotReversible) {
  const Kernel rotation = matrix_kernel({{0, 1, 0}, {0, 0, 1}, {1, 0, 0}});
  EXPECT_THAT(is_invariant(rotation, discrete({1, 1, 1})), Holds());
  EXPECT_THAT(is_reversible(rotation, discrete({1, 1, 1})), Fails());
  EXPECT_THAT(is_invariant(rotation, discrete({1, 1, 2})), FailsWithin("x = 2"));
}

/// The first pair of states in the support that violates the identity of factor.hpp at one of several values of t.
std::optional<Point> find_pair_violating_identity(const RandomFiniteModel& model) {
  const auto sum_terms = [&](PointId from, PointId to, const Rational& t) {
    Rational sum;
    for (const Move& move : model.moves) {
      const Point pair{from, to};
      const AtomTable densities = compute_atoms(Kernel{model.space, {move}});
      if (const Rational* density = densities.find_value(pair)) {
        const Rational factor = move.factor.value()(pair).get_constant();
        sum += *density * factor / (1 + t * factor);
      }
    }
    return sum;
  };
  const std::span<const Atom> support = model.target.get_pieces().atoms.get_atoms();
  for (std::size_t i = 0; i < support.size(); ++i) {
    for (const Atom& second : support.subspan(i + 1)) {
      for (const Rational& t : {Rational{1, 1009}, Rational{37, 41}}) {
        if (t * sum_terms(support[i].from, second.from, t) != sum_terms(second.from, support[i].from, 1 / t)) {
          return Point{support[i].from, second.from};
        }
      }
    }
  }
  return std::nullopt;
}

TEST(FiniteKernel, FactorsFailAtTheFirstPairThatViolatesTheIdentity) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    RandomFiniteModel model{seed};
    model.code_factors({"1", "1", "min(1, max(0, x*x' - 1))", "2^(x - x')", "0"});
    const Verdict verdict = has_right_factors(model.get_proposal(), model.target);
    const std::optional<Point> expected_pair = find_pair_violating_identity(model);
    ASSERT_EQ(verdict.fails(), expected_pair.has_value()) << seed;
    if (expected_pair) {
      EXPECT_THAT(verdict.witness().point, testing::UnorderedElementsAreArray(*expected_pair)) << seed;
    }
  }
}

/// It has enough transitions for several threads. The neighbours of a state are scattered, and not sorted.
TEST(FiniteKernel, LargeMetropolisKernelFollowsTheDefinition) {
  constexpr PointId state_count = 12'000;
  std::mt19937_64 random{1};
  std::vector<Rational> masses;
  Matrix matrix(state_count, state_count);
  PairValues proposal_values;
  for (PointId from = 0; from < state_count; ++from) {
    masses.push_back((from % 50 == 0 ? pow(Rational{7}, 30) : 1) * (1 + random() % 1000));
    Rational remainder = 1;
    for (const PointId offset : {1U, state_count - 1, 5003U, state_count - 5003, 77U, state_count - 77, 300U}) {
      const Rational probability = offset == 300 ? remainder : Rational{1 + random() % 100, 720};
      matrix.add_entry(from, (from + offset) % state_count, probability);
      proposal_values[{from, (from + offset) % state_count}] = probability;
      remainder -= probability;
    }
  }
  const Kernel kernel = hastings_kernel(discrete(masses), matrix_kernel(matrix));
  PairValues expected_values;
  for (const auto& [pair, probability] : proposal_values) {
    if (const auto reverse = proposal_values.find({pair.second, pair.first}); reverse != proposal_values.end()) {
      expected_values[pair] = std::min(probability, masses[pair.second] * reverse->second / masses[pair.first]);
    }
  }
  EXPECT_TRUE(list_pair_values(compute_atoms(kernel)) == expected_values);
  EXPECT_THAT(is_reversible(kernel, discrete(masses)), Holds());

  // The first transition with an excess comes from the smallest neighbour of the state whose mass is too small.
  masses[11'111] /= 2;
  EXPECT_THAT(is_reversible(kernel, discrete(masses)), FailsWithin("x = 4114, x' = 11111"));
  EXPECT_THAT(is_invariant(kernel, discrete(masses)), FailsWithin("x = 4114"));

  matrix.add_entry(11'000, 0, 1);
  matrix.add_entry(3'000, 0, 1);
  EXPECT_THAT(get_input_error([&] { matrix_kernel(matrix); }), HasSubstr("row 3001 (x = 3000) sums to 2"));
}

TEST(AtomTable, SortsAndSumsLargeInputsInAnyOrder) {
  constexpr PointId point_count = 9000;
  std::mt19937_64 random{1};
  std::vector<Atom> atoms;
  PairValues expected_values;
  for (int i = 0; i < 70'000; ++i) {
    // One row spans several blocks, and most rows are empty.
    const auto from = static_cast<PointId>(i % 4 == 0 ? 4000 : random() % 3000 * 3);
    const Atom& atom = atoms.emplace_back(Atom{from, static_cast<PointId>(random() % point_count), 1 + i % 7});
    expected_values[{atom.from, atom.to}] += atom.value;
  }
  for (int order_index = 0; order_index < 3; ++order_index) {
    const AtomTable table{make_integer_points(point_count), true, atoms};
    EXPECT_EQ(table.get_atoms().size(), expected_values.size());
    EXPECT_TRUE(std::ranges::all_of(expected_values, [&](const auto& entry) {
      const Rational* value = table.find_value(entry.first.first, entry.first.second);
      return value != nullptr && *value == entry.second;
    }));
    // The second input is grouped by row, and the third has one atom out of order.
    if (order_index == 0) {
      std::ranges::sort(atoms, {}, &Atom::from);
    } else {
      std::swap(atoms[100], atoms[69'000]);
    }
  }
}

}  // namespace
}  // namespace hastings
