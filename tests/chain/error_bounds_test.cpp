// The bounds of each approximate result for a finite chain must contain the exact value, from Boost.Multiprecision or a
// closed form.
#include <boost/multiprecision/gmp.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

using Exact = boost::multiprecision::number<boost::multiprecision::gmp_rational, boost::multiprecision::et_off>;
using ExactVector = std::vector<Exact>;
using ExactMatrix = std::vector<ExactVector>;

Exact to_exact(const Rational& value) { return Exact{value.to_string()}; }

Rational make_power_of_ten(int exponent) { return pow(Rational{10}, exponent); }

void expect_enclosure(const Amount& amount, const Exact& expected, double max_relative_error) {
  ASSERT_TRUE(amount.is_finite());
  EXPECT_TRUE(to_exact(amount.get_lower_bound()) <= expected && expected <= to_exact(amount.get_upper_bound()))
      << amount.to_decimal_string() << " misses " << expected.convert_to<double>();
  EXPECT_LE(amount.get_relative_error(), max_relative_error) << amount.to_decimal_string();
}

constexpr double infinite_tolerance = std::numeric_limits<double>::infinity();

/// Returns I - P.
ExactMatrix make_laplacian(const FiniteChain& chain) {
  ExactMatrix matrix(chain.size(), ExactVector(chain.size()));
  for (const Atom& move : chain.get_transitions().get_atoms()) {
    matrix[move.from][move.to] -= to_exact(move.value);
    matrix[move.from][move.from] += to_exact(move.value);
  }
  return matrix;
}

/// Applies Gaussian elimination without pivoting to the first `column_count` columns.
void eliminate_columns(ExactMatrix& matrix, std::size_t column_count) {
  for (std::size_t pivot = 0; pivot < column_count; ++pivot) {
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      const Exact multiplier = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t column = pivot; column < matrix[row].size(); ++column) {
        matrix[row][column] -= multiplier * matrix[pivot][column];
      }
    }
  }
}

/// Solves the system with the last unknown fixed at 0 and the last equation removed.
ExactVector solve_grounded(ExactMatrix matrix, const ExactVector& right_side) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    matrix[row].back() = right_side[row];
  }
  eliminate_columns(matrix, matrix.size() - 1);
  ExactVector solution(matrix.size());
  for (std::size_t row = 0; row + 1 < matrix.size(); ++row) {
    solution[row] = matrix[row].back() / matrix[row][row];
  }
  return solution;
}

ExactVector compute_exact_law(const FiniteChain& chain) {
  const ExactMatrix laplacian = make_laplacian(chain);
  ExactMatrix transposed = laplacian;
  ExactVector last_row;
  for (std::size_t row = 0; row < chain.size(); ++row) {
    last_row.push_back(-laplacian.back()[row]);
    for (std::size_t column = 0; column < chain.size(); ++column) {
      transposed[row][column] = laplacian[column][row];
    }
  }
  ExactVector law = solve_grounded(transposed, last_row);
  law.back() = 1;
  const Exact total = std::accumulate(law.begin(), law.end(), Exact{});
  std::ranges::for_each(law, [&](Exact& weight) { weight /= total; });
  return law;
}

struct ExactMoments {
  Exact mean;
  Exact variance;
  Exact asymptotic_variance;
  Exact move_rate;
};

/// Returns the moments of the state index under `law`.
ExactMoments compute_exact_moments(const FiniteChain& chain, const ExactVector& law) {
  ExactMoments moments;
  ExactVector centered;
  for (Node state = 0; state < chain.size(); ++state) {
    moments.mean += law[state] * state;
    moments.move_rate += law[state] * to_exact(chain.get_exit_probability(state));
  }
  for (Node state = 0; state < chain.size(); ++state) {
    centered.push_back(state - moments.mean);
  }
  const ExactVector g = solve_grounded(make_laplacian(chain), centered);
  for (Node state = 0; state < chain.size(); ++state) {
    moments.variance += law[state] * centered[state] * centered[state];
    moments.asymptotic_variance += law[state] * centered[state] * (2 * g[state] - centered[state]);
  }
  return moments;
}

/// Counts the eigenvalues of I - P below `shift`, by Sylvester's law of inertia. `chain` must be reversible.
int count_eigenvalues_below(const FiniteChain& chain, const Rational& shift) {
  ExactMatrix matrix = make_laplacian(chain);
  for (Node state = 0; state < chain.size(); ++state) {
    matrix[state][state] -= to_exact(shift);
  }
  eliminate_columns(matrix, chain.size());
  int count = 0;
  for (Node state = 0; state < chain.size(); ++state) {
    count += matrix[state][state] < 0 ? 1 : 0;
  }
  return count;
}

void expect_gap_enclosure(const Amount& gap, const FiniteChain& chain, double max_relative_error) {
  ASSERT_TRUE(gap.is_finite());
  EXPECT_TRUE(gap.get_lower_bound() == 0 || count_eigenvalues_below(chain, gap.get_lower_bound()) == 1) << gap;
  EXPECT_GE(count_eigenvalues_below(chain, gap.get_upper_bound()), 2) << gap;
  EXPECT_LE(gap.get_relative_error(), max_relative_error) << gap;
}

/// Draws a path with chords. A third of the weights are as small as 10^-max_exponent, which makes the chain metastable.
std::vector<Atom> draw_transitions(RandomInstances& random, Node state_count, int max_exponent, bool is_reversible) {
  const auto draw_weight = [&] {
    return Rational{random.sample_integer(1, 9), 10} *
           make_power_of_ten(random.sample_bernoulli(3) ? -random.sample_integer(0, max_exponent) : 0);
  };
  std::vector<Rational> masses(state_count);
  std::ranges::generate(masses, draw_weight);
  std::vector<Atom> transitions;
  for (Node from = 0; from < state_count; ++from) {
    for (Node to = from + 1; to < state_count; ++to) {
      if (to == from + 1 || random.sample_bernoulli(3)) {
        const Rational weight = draw_weight() / state_count;
        transitions.push_back({from, to, weight * std::min(masses[to] / masses[from], Rational{1})});
        transitions.push_back(
            {to, from,
             is_reversible ? weight * std::min(masses[from] / masses[to], Rational{1}) : draw_weight() / state_count});
      }
    }
  }
  return transitions;
}

Kernel make_kernel(Node state_count, const std::vector<Atom>& transitions) {
  Matrix entries(state_count, state_count);
  const FiniteChain chain{state_count, transitions};
  for (Node state = 0; state < state_count; ++state) {
    entries.add_entry(state, state, 1 - chain.get_exit_probability(state));
    for (const Atom& move : chain.get_transitions().get_row(state)) {
      entries.add_entry(state, move.to, move.value);
    }
  }
  return matrix_kernel(entries);
}

AnalysisOptions make_float_options(Node state_count) {
  return {Function{make_finite_space(state_count), Expression::make_variable(0)}, Point{0}, 4, Precision::floating};
}

/// `analysis` must have been computed with `make_float_options`.
void expect_analysis_enclosures(const Analysis& analysis, const FiniteChain& chain, double max_relative_error) {
  const ExactVector law = compute_exact_law(chain);
  const ExactMoments expected = compute_exact_moments(chain, law);
  const Moments& moments = analysis.moments.value();
  expect_enclosure(analysis.move_rate, expected.move_rate, max_relative_error);
  expect_enclosure(moments.mean, expected.mean, max_relative_error);
  expect_enclosure(moments.variance, expected.variance, max_relative_error);
  expect_enclosure(moments.asymptotic_variance, expected.asymptotic_variance, max_relative_error);
  expect_enclosure(moments.efficiency, expected.variance / expected.asymptotic_variance, max_relative_error);
  const AtomTable& weights = analysis.stationary.measure.get_pieces().atoms;
  std::vector<Rational> current(chain.size());
  for (Node state = 0; state < chain.size(); ++state) {
    expect_enclosure(*weights.find_value(Point{state}) * analysis.stationary.scale, law[state], max_relative_error);
  }
  current[0] = 1;
  for (const Amount& distance : analysis.distances) {
    Exact sum;
    for (Node state = 0; state < chain.size(); ++state) {
      sum += abs(to_exact(current[state]) - law[state]);
    }
    expect_enclosure(distance, sum / 2, infinite_tolerance);
    EXPECT_LE(distance.get_absolute_error(), max_relative_error);
    current = chain.apply_step(current);
  }
}

TEST(ErrorBounds, ContainExactValuesOfIllConditionedChains) {
  RandomInstances random{31};
  for (std::size_t trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const auto state_count = static_cast<Node>(random.sample_integer(2, 8));
    const std::vector<Atom> transitions =
        draw_transitions(random, state_count, std::array{0, 30, 400}[trial % 3], trial % 2 == 0);
    expect_analysis_enclosures(analyze(make_kernel(state_count, transitions), make_float_options(state_count)),
                               {state_count, transitions}, 1e-6);
  }
}

TEST(ErrorBounds, ContainTheGapOfMetastableChains) {
  RandomInstances random{32};
  for (std::size_t trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    const auto state_count = static_cast<Node>(random.sample_integer(2, 8));
    const FiniteChain chain{state_count,
                            draw_transitions(random, state_count, std::array{0, 30, 400}[trial % 3], true)};
    expect_gap_enclosure(spectral_gap(chain), chain, 1e-8);
  }
}

TEST(ErrorBounds, ContainTheProbabilitiesOfAbsorption) {
  RandomInstances random{33};
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    constexpr Node transient_count = 5;
    std::vector<Atom> transitions = draw_transitions(random, transient_count, 200, false);
    const Rational first_exit_probability = make_power_of_ten(-random.sample_integer(1, 400));
    transitions.push_back({1, transient_count, first_exit_probability});
    transitions.push_back({3, transient_count + 1, make_power_of_ten(-random.sample_integer(1, 400))});
    ExactMatrix laplacian = make_laplacian({transient_count + 2, transitions});
    laplacian.resize(transient_count + 1);
    std::ranges::for_each(laplacian, [](ExactVector& row) { row.pop_back(); });
    const Exact expected = solve_grounded(laplacian, {0, to_exact(first_exit_probability), 0, 0, 0, 0}).front();
    const Analysis analysis =
        analyze(make_kernel(transient_count + 2, transitions), make_float_options(transient_count + 2));
    expect_enclosure(analysis.class_probabilities.at(0), expected, 1e-10);
    expect_enclosure(analysis.class_probabilities.at(1), 1 - expected, 1e-10);
    expect_enclosure(analysis.moments.value().variance, expected * (1 - expected), 1e-10);
    EXPECT_TRUE(analysis.moments.value().asymptotic_variance.is_infinite());
  }
}

TEST(ErrorBounds, ContainExactValuesOfEveryKernelWithinRoundingError) {
  RandomInstances random{34};
  for (int trial = 0; trial < 80; ++trial) {
    SCOPED_TRACE(trial);
    const auto state_count = static_cast<Node>(random.sample_integer(2, 6));
    const bool is_reversible = trial % 2 == 0;
    const std::vector<Atom> transitions = draw_transitions(random, state_count, 2, is_reversible);
    const Rational error = make_power_of_ten(-random.sample_integer(9, 12));
    std::vector<Atom> rounded = transitions;
    Matrix errors(state_count, state_count);
    for (Atom& entry : rounded) {
      entry.value += random.sample_bernoulli(2) ? error : -error;
      errors.add_entry(entry.from, entry.to, error);
    }
    Model model{.space = make_finite_space(state_count), .kernel = make_kernel(state_count, rounded)};
    const AtomTable error_table = FiniteChain{state_count, errors.entries}.get_transitions();
    model.rounding.kernel = Kernel::from_pieces(model.space.pairs(), {error_table, {}});
    model.rounding.relative_error = error.to_double();
    const Analysis analysis = analyze(model, make_float_options(state_count));
    expect_analysis_enclosures(analysis, {state_count, transitions}, 0.1);
    if (is_reversible) {
      expect_gap_enclosure(analysis.spectral_gap.value(), {state_count, transitions}, 0.1);
    }
  }
}

TEST(ErrorBounds, ContainExactValuesOfEveryTargetWithinRoundingError) {
  RandomInstances random{35};
  for (int trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    const auto state_count = static_cast<Node>(random.sample_integer(2, 6));
    const Rational error = make_power_of_ten(-8);
    std::vector<Rational> masses;
    std::vector<Rational> rounded;
    for (Node state = 0; state < state_count; ++state) {
      masses.push_back(random.sample_integer(1, 9) * make_power_of_ten(-random.sample_integer(0, 4)));
      rounded.push_back(masses.back() + (random.sample_bernoulli(2) ? error : -error));
    }
    Model model{.space = make_finite_space(state_count),
                .target = discrete(rounded),
                .proposal = make_kernel(state_count, draw_transitions(random, state_count, 0, false))};
    model.rounding.target = discrete(std::vector(state_count, error));
    model.rounding.relative_error = error.to_double();
    const FiniteChain chain =
        lump_exactly(hastings_kernel(discrete(masses), *model.proposal), discrete(masses)).value().chain;
    const Analysis analysis = analyze(model, make_float_options(state_count));
    expect_analysis_enclosures(analysis, chain, 0.1);
    expect_gap_enclosure(analysis.spectral_gap.value(), chain, 0.1);
  }
}

TEST(ErrorBounds, AllowLargeRelativeErrorInNegligibleEntry) {
  const Rational third{1, 3};
  const Rational error = make_power_of_ten(-9);
  const FiniteChain rounded{
      3, {{0, 1, third}, {1, 2, third}, {2, 0, third}, {0, 2, error}}, {{0, 2, error}, {1, 0, error}}};
  const ExactVector law = compute_exact_law({3, {{0, 1, third}, {1, 2, third}, {2, 0, third}, {1, 0, error}}});
  expect_enclosure(stationary_law(rounded).compute_expectation(std::vector<Rational>{1, 0, 0}), law[0], 1e-6);
}

void add_edge(std::vector<Atom>& transitions, Node first, Node second, const Rational& probability) {
  transitions.insert(transitions.end(), {{first, second, probability}, {second, first, probability}});
}

/// Adds random cycles through the `state_count` states that start at `first_state`. They leave the uniform law
/// invariant.
void add_random_cycles(std::vector<Atom>& transitions, RandomInstances& random, Node first_state, Node state_count,
                       int cycle_count, bool is_symmetric) {
  std::vector<Node> order(state_count);
  std::iota(order.begin(), order.end(), first_state);
  for (int cycle = 0; cycle < cycle_count; ++cycle) {
    for (Node i = 1; i < state_count; ++i) {
      std::swap(order[i], order[static_cast<Node>(random.sample_integer(0, static_cast<int>(i)))]);
    }
    for (Node i = 0; i < state_count; ++i) {
      transitions.push_back({order[i], order[(i + 1) % state_count], Rational{1, 20}});
      if (is_symmetric) {
        transitions.push_back({order[(i + 1) % state_count], order[i], Rational{1, 20}});
      }
    }
  }
}

/// Couples two blocks of `state_count` states with uniform laws, so that the first block has probability 3/4.
void expect_coupled_block_enclosures(std::vector<Atom> transitions, Node state_count) {
  const Rational rate = make_power_of_ten(-24);
  transitions.insert(transitions.end(), {{0, state_count, rate}, {state_count, 0, 3 * rate}});
  const FiniteChain chain{2 * state_count, std::move(transitions)};
  const StationaryLaw law = stationary_law(chain, Precision::floating);
  std::vector<Rational> indicator(state_count, 1);
  indicator.resize(chain.size());
  expect_enclosure(law.compute_expectation(indicator), Exact{3, 4}, 1e-6);
  // This is the asymptotic variance of the lumped two-state chain, which agrees to a relative 1e-15.
  const double expected = 2 * (3.0 / 16) * state_count / 4e-24;
  const Amount variance = asymptotic_variance(chain, law, indicator, Precision::floating);
  EXPECT_NEAR(variance.to_double(), expected, variance.get_absolute_error());
  EXPECT_LT(variance.get_relative_error(), 1e-5);
}

TEST(StationaryLaw, IsAccurateForWeaklyCoupledRings) {
  constexpr Node state_count = 10'000;
  std::vector<Atom> transitions;
  transitions.reserve(std::size_t{2} * state_count);
  for (Node state = 0; state < 2 * state_count; ++state) {
    transitions.push_back({state, state / state_count * state_count + (state + 1) % state_count, Rational{1, 2}});
  }
  expect_coupled_block_enclosures(std::move(transitions), state_count);
}

TEST(StationaryLaw, IsAccurateForWeaklyCoupledExpanders) {
  RandomInstances random{36};
  constexpr Node state_count = 3'000;
  std::vector<Atom> transitions;
  add_random_cycles(transitions, random, 0, state_count, 6, false);
  add_random_cycles(transitions, random, state_count, state_count, 6, false);
  expect_coupled_block_enclosures(std::move(transitions), state_count);
}

TEST(StationaryLaw, BoundsEachProbabilityOfABadlyScaledExpander) {
  // Dividing the rates out of a state by w multiplies its stationary weight by w.
  RandomInstances random{37};
  constexpr Node state_count = 4'000;
  std::vector<Atom> transitions;
  add_random_cycles(transitions, random, 0, state_count, 6, false);
  std::vector<Rational> weights(state_count);
  std::ranges::generate(weights, [&] { return make_power_of_ten(random.sample_integer(0, 400)); });
  std::ranges::for_each(transitions, [&](Atom& move) { move.value /= weights[move.from]; });
  const StationaryLaw law = stationary_law({state_count, transitions}, Precision::floating);
  const Rational total = compute_pairwise_sum(weights);
  for (Node state = 0; state < state_count; state += 40) {
    expect_enclosure(law.weights[state] * law.get_scale(), to_exact(weights[state] / total), 1e-8);
  }
}

TEST(StationaryLaw, DetectsReversibilityWithoutExactLaw) {
  constexpr Node state_count = 1'500;
  std::vector<Atom> transitions;
  for (Node state = 0; state + 1 < state_count; ++state) {
    transitions.insert(transitions.end(), {{state, state + 1, make_power_of_ten(-150)}, {state + 1, state, {1, 2}}});
  }
  const StationaryLaw law = stationary_law({state_count, transitions}, Precision::floating);
  EXPECT_GT(law.error, 0);
  EXPECT_TRUE(law.is_reversible);
}

TEST(SpectralGap, ScalesWithTheTransitionProbabilities) {
  constexpr Node state_count = 201;
  for (const int exponent : {-1, -150, -400}) {
    std::vector<Atom> transitions;
    for (Node state = 0; state < state_count; ++state) {
      add_edge(transitions, state, (state + 1) % state_count, make_power_of_ten(exponent));
    }
    const Amount scaled = spectral_gap({state_count, transitions}) / make_power_of_ten(exponent);
    EXPECT_NEAR(scaled.to_double(), 4 * std::pow(std::sin(std::numbers::pi / state_count), 2),
                scaled.get_absolute_error());
    EXPECT_LT(scaled.get_relative_error(), 1e-9);
  }
}

TEST(SpectralGap, BoundsRepeatedEigenvalues) {
  for (const Node dimension : {6U, 13U}) {
    std::vector<Atom> transitions;
    for (Node state = 0; state < 1U << dimension; ++state) {
      for (Node bit = 0; bit < dimension; ++bit) {
        transitions.push_back({state, state ^ (1U << bit), Rational{1, dimension}});
      }
    }
    expect_enclosure(spectral_gap({1U << dimension, transitions}), Exact{2, dimension}, 1e-8);
  }
  constexpr Node state_count = 300;
  std::vector<Atom> star;
  std::vector<Atom> clique;
  for (Node state = 1; state < state_count; ++state) {
    add_edge(star, 0, state, Rational{1, state_count});
    for (Node other_state = 0; other_state < state; ++other_state) {
      add_edge(clique, other_state, state, Rational{1, state_count});
    }
  }
  expect_enclosure(spectral_gap({state_count, star}), Exact{1, state_count}, 1e-8);
  expect_enclosure(spectral_gap({state_count, clique}), 1, 1e-7);
}

TEST(SpectralGap, BoundsTheEdgeOfAClusterOfEigenvalues) {
  constexpr Node state_count = 3'000;
  std::vector<Atom> transitions;
  for (Node state = 0; state + 1 < state_count; ++state) {
    transitions.insert(transitions.end(), {{state, state + 1, {1, 5}}, {state + 1, state, {4, 5}}});
  }
  const Amount gap = spectral_gap({state_count, transitions});
  EXPECT_NEAR(gap.to_double(), 1 - 0.8 * std::cos(std::numbers::pi / state_count), gap.get_absolute_error());
  EXPECT_LT(gap.get_relative_error(), 1e-8);
}

TEST(SpectralGap, FindsBottleneckOfThreeCoupledExpanders) {
  RandomInstances random{38};
  constexpr Node state_count = 2'500;
  std::vector<Atom> transitions;
  for (Node block = 0; block < 3; ++block) {
    add_random_cycles(transitions, random, block * state_count, state_count, 5, true);
  }
  for (Node state = 0; state < state_count; ++state) {
    add_edge(transitions, state, state_count + state, Rational{1, 100});
  }
  add_edge(transitions, 0, 2 * state_count, make_power_of_ten(-12));
  const Amount gap = spectral_gap({3 * state_count, transitions});
  // This is the gap of the lumped two-state chain, which agrees to a relative 1e-10.
  const double expected = 1e-12 * (1.0 / state_count + 0.5 / state_count);
  EXPECT_NEAR(gap.to_double(), expected, 1e-6 * expected);
  EXPECT_GT(gap.get_lower_bound().to_double(), expected / 4);
  EXPECT_LT(gap.get_upper_bound().to_double(), 2 * expected);
}

TEST(Analysis, DoesNotAssumeApproximateClassMeansAreEqual) {
  // Two rings whose means of the function differ by 1e-30.
  const Rational half{1, 2};
  const Kernel kernel =
      make_kernel(6, {{0, 1, half}, {1, 2, half}, {2, 0, half}, {3, 4, half}, {4, 5, half}, {5, 3, half}});
  const Function f = parse_function(kernel.get_state_space(), "abs(x - 5/2) + 1e-30 * x");
  EXPECT_TRUE(analyze(kernel, {.function = f}).moments.value().asymptotic_variance.is_infinite());
  EXPECT_FALSE(analyze(kernel, {.function = f, .precision = Precision::floating})
                   .moments.value()
                   .asymptotic_variance.is_finite());
}

TEST(AnalyzeCommand, ReportsLimitingLawOfInitialState) {
  const TemporaryDirectory directory;
  directory.write_file("ruin.toml", R"(kernel = [[1, 0, 0], ["9/20", "1/2", "1/20"], [0, 0, 1]])");
  const std::string command = R"(analyze ruin.toml --function x --from "x = 1" --steps 3)";
  const auto output =
      nlohmann::json::parse(run_program(split_command_line(command + " --json"), directory.get_path()).out);
  EXPECT_EQ(output["class_probabilities"], nlohmann::json::array({"9/10", "1/10"}));
  EXPECT_EQ(output["stationary"][0]["density"], "9/10");
  EXPECT_EQ(output["mean"], "1/5");
  EXPECT_EQ(output["total_variation"], "1/8");
  EXPECT_THAT(run_program(split_command_line(command), directory.get_path()).out,
              HasSubstr("ends in class 2      0.1 (1/10)"));
}

}  // namespace
}  // namespace hastings
