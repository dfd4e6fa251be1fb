#include "exact/formula_format.hpp"
#include "geometry/projection.hpp"
#include "support.hpp"

namespace hastings {
namespace {

MoveDescription draw_move(RandomInstances& random, const Space& space) {
  const std::string name =
      space.get_names()[static_cast<std::size_t>(random.sample_integer(0, static_cast<int>(space.size()) - 1))];
  const Interval range = Interval::open(1, 2);
  const Rational width{random.sample_integer(1, 3), 4};
  switch (random.sample_integer(0, space.size() > 1 ? 6 : 5)) {
    case 0:
      return window(space, name, width * space[name]).starting_in({space[name] > 0});
    case 1:
      return window(space, name, width, Edge::redraw, range);
    case 2:
      return window(space, name, width, random.sample_bernoulli(2) ? Edge::reflect : Edge::wrap, range);
    case 3:
      return scale(space, name, 1 + width);
    case 4:
      return update(space, name, range).with_weight(width + pow(space[name + "'"], 2));
    case 5:
      return affine_map(space, {{name, 3 - space[name]}});
    default:
      return exchange(space, "a", "b", width, random.sample_integer(1, 2));
  }
}

/// Splits the proposal `moves` into one move per piece of `factor`. Each move's factor is parsed from the piece's
/// formatted text.
Kernel attach_piecewise_factor(const Kernel& moves, const std::vector<Cell>& factor) {
  const Space& pairs = moves.get_pair_space();
  std::vector<Move> coded_moves;
  for (const Cell& piece : factor) {
    Pieces densities{pairs};
    for (const Move& move : moves.get_moves()) {
      for (const Cell& cell : move.parts.at(0).table->get_pieces().cells) {
        if (const auto part = cell.region.intersect_with(piece.region);
            part && part->get_flat() == piece.region.get_flat() && part->get_flat() == cell.region.get_flat()) {
          densities.cells.push_back({*part, cell.value});
        }
      }
    }
    coded_moves.push_back(Move::from_pieces(pairs, densities));
    coded_moves.back().factor = parse_formula(pairs, format_formula(piece.value, pairs.get_names()));
  }
  return {moves.get_state_space(), coded_moves};
}

/// Doubles the factor on a small box inside one piece, and returns that box.
Region perturb_factor(std::vector<Cell>& factor, RandomInstances& random) {
  std::erase_if(factor, [](const Cell& cell) { return cell.value.is_zero(); });
  std::swap(factor.back(),
            factor[static_cast<std::size_t>(random.sample_integer(0, static_cast<int>(factor.size()) - 1))]);
  const Cell selected_cell = factor.back();
  factor.pop_back();
  Box box;
  for (const Rational& centre : find_simple_point(selected_cell.region, 3)) {
    box.push_back(Interval::open(centre - Rational{1, 1000}, centre + Rational{1, 1000}));
  }
  Region perturbed_box = selected_cell.region.intersect_with(box).value();
  factor.push_back({perturbed_box, 2 * selected_cell.value});
  for (const Region& remainder : subtract_region(selected_cell.region, perturbed_box)) {
    factor.push_back(restrict_cell(selected_cell, remainder));
  }
  return perturbed_box;
}

TEST(Factor, HoldsWhenDerivedAndFailsOnPerturbedPiece) {
  RandomInstances random{12};
  int overlap_count = 0;
  int branching_count = 0;
  for (int trial = 0; trial < 30; ++trial) {
    const Space space = trial % 3 == 0 ? make_real_space({"a", "b"}) : make_real_space({"a"});
    const Measure target =
        with_density(Box(space.size(), Interval::open(1, 2)), random.sample_density(space)).with_space(space);
    const Rational half{1, 2};
    const Kernel moves =
        proposal(space, {draw_move(random, space).chosen_with(half), draw_move(random, space).chosen_with(half)});
    overlap_count += decompose(flow(target, moves.get_moves()[0]), flow(target, moves.get_moves()[1]))
                             .continuous.get_pieces()
                             .empty()
                         ? 0
                         : 1;

    std::vector<Cell> factor = HastingsFactor{target, moves}.compute_pieces().cells;
    const Kernel correct_kernel = attach_piecewise_factor(moves, factor);
    const BalanceChecker balance{hastings_kernel(target, correct_kernel), target};
    ASSERT_THAT(has_right_factors(correct_kernel, target), Holds());
    ASSERT_THAT(balance.check_reversibility(), Holds());
    ASSERT_THAT(are_equal(balance.get_flow(), flow(target, hastings_kernel(target, moves))), Holds());
    branching_count += std::ranges::any_of(balance.get_flow().get_pieces().cells,
                                           [](const Cell& cell) { return prune_dead_branches(cell).is_branch(); })
                           ? 1
                           : 0;

    const Region perturbed_region = perturb_factor(factor, random);
    const Verdict verdict = has_right_factors(attach_piecewise_factor(moves, factor), target);
    ASSERT_THAT(verdict, Fails());
    ASSERT_TRUE(
        perturbed_region.contains(verdict.witness().point) ||
        perturbed_region.embed_in_space(perturbed_region.size(), space.size()).contains(verdict.witness().point));
  }
  EXPECT_GE(std::min(overlap_count, branching_count), 5);
}

constexpr const char* spike_and_slab_target = R"(
[[target]]
on = "x = 0"
mass = 1
[[target]]
on = "0 < x < 1"
mass = 1
)";

std::string make_birth_death_model(const std::string& birth_factor, const std::string& death_factor) {
  return spike_and_slab_target +
         ("[[move]]\nname = 'birth'\nfrom = 'x = 0'\nto = \"0 < x' < 1\"\nfactor = " + birth_factor +
          "\n[[move]]\nname = 'death'\nfrom = 'x > 0'\nprobability = '1/4'\nto = \"x' = 0\"\nfactor = " + death_factor);
}

TEST(Factor, ReportsLikelyCause) {
  const auto explain_factor_verdict = [](const std::string& model) {
    return explain_verdict(run_named_check("factor", model));
  };
  const std::string half_line_target = "[[target]]\non = 'x > 0'\ndensity = 1\n";
  EXPECT_THAT(run_named_check("factor", make_birth_death_model("0.25", "4")), Holds());
  EXPECT_THAT(explain_factor_verdict(make_birth_death_model("4", "0.25")), HasSubstr("inverted"));
  EXPECT_THAT(explain_factor_verdict(make_birth_death_model("1", "1")), HasSubstr("selection probabilities"));
  EXPECT_THAT(
      explain_factor_verdict(half_line_target +
                             "[[move]]\nprobability = 0.5\nto = \"x' = 3*x\"\nfactor = 1\n[[move]]\nprobability = "
                             "0.5\nto = \"x' = x/3\"\nfactor = 1"),
      HasSubstr("the Jacobian, "));
  EXPECT_THAT(explain_factor_verdict(half_line_target + "[[move]]\nto = \"x < x' < x + 1\"\nfactor = 1"),
              HasSubstr("no reverse move exists for x > 0"));
  EXPECT_THAT(explain_factor_verdict(half_line_target + "[[move]]\nto = \"x' = 1\"\nfactor = 1"),
              HasSubstr("mass compared with density"));
  EXPECT_THAT(explain_factor_verdict(half_line_target + "[[move]]\nto = \"x/2 < x' < 2*x\"\nfactor = 1"),
              HasSubstr("x/x', is missing"));
}

TEST(Factor, ReportsIncorrectMoveInsteadOfItsReverse) {
  const Verdict birth_verdict = run_named_check("factor", make_birth_death_model("0.125", "4"));
  EXPECT_THAT(birth_verdict, FailsWithin("x = 0, x' > 0"));
  EXPECT_THAT(explain_verdict(birth_verdict), HasSubstr("\"birth\" (model.toml:8)"));
  EXPECT_THAT(explain_verdict(birth_verdict), HasSubstr("factor is 1/8, expected 1/4"));
  EXPECT_THAT(explain_verdict(run_named_check("factor", make_birth_death_model("0.25", "5"))), HasSubstr("\"death\""));
  // The excess flow passes through "death", but the incorrect factor belongs to "birth".
  EXPECT_THAT(explain_verdict(run_named_check("reversible", make_birth_death_model("0.125", "4"))),
              HasSubstr("\"birth\""));
}

TEST(Factor, IsValidatedOnlyOnProposedPairs) {
  const auto get_factor_error = [](const std::string& factor) {
    return get_input_error([&] {
      check(parse_model("[[target]]\non = '0 < x < 1'\nmass = 1\n[[move]]\nto = \"x - 1 < x' < x + 1\"\nfactor = \"" +
                        factor + "\""));
    });
  };
  EXPECT_EQ(get_factor_error("x/x'"), "");
  EXPECT_EQ(get_factor_error("1/(x - x')^2"), "");
  EXPECT_THAT(get_factor_error("x - x'"), HasSubstr("model.toml:6: factor: must be non-negative"));
  EXPECT_THAT(get_factor_error("1/max(0, x - x')"), HasSubstr("undefined"));
}

TEST(Balance, IsDecidedForAWindowInSixCoordinates) {
  const Space space = Space::make_real(6);
  Expression sum = 1;
  MoveDescription move;
  for (std::size_t i = 0; i < space.size(); ++i) {
    sum = sum + Expression::make_variable(i);
    move = move.ending_in(window(space, space.get_names()[i], Rational{1, 4}).to);
  }
  const Measure target = with_density(Box(space.size(), Interval::open(0, 1)), sum);
  EXPECT_THAT(is_reversible(hastings_kernel(target, proposal(space, {move})), target), Holds());
}

TEST(ReversibleLaw, IsFoundAcrossOneCoordinateUpdates) {
  const Space plane = make_real_space({"a", "b"});
  const Measure square = make_density(plane, "0 < a < 1, 0 < b < 1");
  const Expression biased_factor = parse_formula(plane.pairs(), "a' * (a' + b') / (a * (a + b))");
  const auto make_update_move = [&](const char* name) {
    return update(plane, name, Interval::open(0, 1)).chosen_with(Rational{1, 2}).with_factor(biased_factor);
  };
  const ScaledMeasure law =
      reversible_law(hastings_kernel(square, proposal(plane, {make_update_move("a"), make_update_move("b")})), square)
          .value();
  EXPECT_EQ(law.scale.exact() * law.measure, make_density(plane, "0 < a < 1, 0 < b < 1", "12*a*(a + b)/7"));
}

TEST(ReversibleLaw, PreservesMassOfEachClosedClass) {
  const Rational half{1, 2};
  const Kernel kernel = matrix_kernel({{half, half, 0}, {1, 0, 0}, {0, 0, 1}});
  const ScaledMeasure law = reversible_law(kernel, discrete({1, 2, 1})).value();
  EXPECT_EQ(law.scale.exact() * law.measure, discrete({half, Rational{1, 4}, Rational{1, 4}}));
}

TEST(ReversibleLaw, IsOmittedIfClassesAreSmallerThanCells) {
  const CheckReport report =
      check(parse_model("coordinates = ['x', 'y']\n[[target]]\non = '0 < x < 1, 0 < y < 1'\nmass = 1\n"
                        "[[move]]\nto = \"0 < x' < 1\"\nfactor = \"(x' + y)/(x + y)\""));
  EXPECT_EQ(report.outcome(), Verdict::Outcome::fails);
  EXPECT_FALSE(report.targets_instead.has_value());
}

TEST(ReversibleLaw, IsAbsentForNonReversibleChain) {
  const Rational third{1, 3};
  EXPECT_FALSE(reversible_law(matrix_kernel({{0, third, 2 * third}, {2 * third, 0, third}, {third, 2 * third, 0}}),
                              discrete({1, 2, 3}))
                   .has_value());
}

TEST(Invariance, HoldsWithoutBalanceOnACircle) {
  const Space line;
  const Measure circle = uniform(Interval::right_open(0, 1));
  const Kernel drift_kernel =
      proposal(line, {{.from = parse_pair_conditions(line, "0 <= x < 1"),
                       .to = parse_pair_conditions(line, "x < x' < x + 1/3"),
                       .fold = Fold{Fold::Kind::wrap, parse_pair_conditions(line, "0 <= x' < 1")}}});
  EXPECT_THAT(is_invariant(drift_kernel, circle), Holds());
  EXPECT_EQ(is_reversible(drift_kernel, circle).mass(), 1);
}

TEST(Invariance, IsRefutedButNeverProvedByQuadrature) {
  const Space line;
  const Measure target = uniform(Interval::open(0, 1));
  // One step maps the uniform law to the density -log x, at total variation distance 1/e.
  const Verdict verdict = is_invariant(proposal(line, {{.to = parse_pair_conditions(line, "0 < x' < x")}}), target);
  ASSERT_THAT(verdict, Fails());
  EXPECT_FALSE(verdict.is_exact());
  EXPECT_NEAR(verdict.mass().to_double(), std::exp(-1), 1e-4);

  // This joint has equal marginals, since the logarithms cancel between its three blocks, but they can only be compared
  // by quadrature.
  const JointMeasure cycle = make_joint_density("1 < x < 2, 2 < x' < 3", "1/(x + x' - 1)") +
                             make_joint_density("2 < x < 3, 3 < x' < 4", "1/(x + x' - 3)") +
                             make_joint_density("3 < x < 4, 1 < x' < 2", "1/(x + x' - 2)");
  const Kernel kernel{line, {Move::from_pieces(line.pairs(), cycle.get_pieces())}};
  EXPECT_THAT(is_invariant(kernel, lebesgue(Interval::open(1, 4))), IsUndecided());
}

TEST(Invariance, FailsIfAtomReceivesInfiniteMass) {
  EXPECT_THAT(is_invariant(independent_proposal(dirac(0)), lebesgue(Interval{})), FailsWithin("x = 0"));
}

TEST(Balance, DetectsSmallPerturbationAmongOverlappingBoxes) {
  const Space space = make_real_space({"a", "b", "c"});
  const Measure boxes = make_density(space, "0 < a < 2, 0 < b < 2, 0 < c < 2") +
                        make_density(space, "1 < a < 3, 1 < b < 3, 1 < c < 3", "2");
  const Kernel correct_kernel =
      hastings_kernel(boxes, proposal(space, {{.to = parse_pair_conditions(space, "a - 1/2 < a' < a + 1/3")}}));
  EXPECT_THAT(is_reversible(correct_kernel, boxes), Holds());
  const Measure perturbation = make_density(space, "1.5 < a < 1.51, 1.5 < b < 1.51, 1.5 < c < 1.51", "1/1000");
  EXPECT_THAT(is_reversible(correct_kernel, boxes + perturbation),
              FailsWithin("1.5 < a < 1.51, 1.5 < b < 1.51, 1.5 < c < 1.51"));
}

TEST(Balance, MeasuresImbalanceOfMissingJacobianOnSimplex) {
  const Model model = parse_model(R"(
    coordinates = ["a", "b"]
    target = [{ on = "a > 0, b > 0, a + b < 1", density = 1 }]
    move = [{ from = "a > 0, b > 0", to = "a/2 < a' < 2*a, b/2 < b' < 2*b", factor = 1 }])");
  // With a' = u a and b' = v b, this is 4/9 of the integral, over u v > 1, of 1 - 1/(u v) times the fraction of the
  // triangle that is mapped into it. The expected value is from a midpoint rule on 3,000 by 3,000 points.
  const Amount imbalance = is_reversible(build_transition_kernel(model), *model.target).mass();
  EXPECT_NEAR(imbalance.to_double(), 0.14161, std::min(imbalance.get_absolute_error(), 0.005));
}

TEST(DerivedFactor, IgnoresAMoveThatStartsOnlyInAGapOfTheSupport) {
  const Model model = parse_model(R"(
    target = [{ on = "0 < x < 1", density = 1 }, { on = "2 < x < 3", density = 1 }]
    move = [{ to = "x' = 3 - x", probability = "1/4" }, { from = "2 < x < 3", to = "x' = x - 2", probability = "1/4" },
            { from = "1 < x < 2", to = "x' = x + 2", probability = "1/4" }]
    accept = { rule = "barker" })");
  // The reflection is an involution with probability 1/4, and Barker's rule accepts it with probability 1/2.
  EXPECT_EQ(row(build_transition_sweep(model), {Rational{1, 2}}).stay, Rational(7, 8));
}

}  // namespace
}  // namespace hastings
