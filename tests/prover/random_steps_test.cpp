// Properties of the prover on seeded random proposals. One closure interprets each family at run time.
#include <array>
#include <string>
#include <variant>
#include <vector>

#include "prover/assertions.hpp"
#include "prover/moves.hpp"
#include "support.hpp"

namespace hastings::test_moves {
namespace {

using namespace matchers;

double select_number(Random& random, const std::vector<double>& numbers) {
  return numbers[random.draw_index(numbers.size())];
}

/// Checks that the witness reproduces its next state and the coded ratio. `run_proposal(state, source)` modifies a
/// vector of coordinates, and returns the log ratio.
void expect_replay_matches(const Verdict& verdict, const auto& run_proposal) {
  ASSERT_TRUE(verdict.has_witness() && verdict.witness().replay && verdict.get_mismatch()) << verdict;
  const Witness::Replay& replay = *verdict.witness().replay;
  const Verdict::Mismatch& mismatch = *verdict.get_mismatch();
  std::vector<double> state = replay.state;
  ReplaySource source{replay.draws};
  const double log_ratio = run_proposal(state, source);
  EXPECT_THAT(state, testing::Pointwise(testing::DoubleNear(1e-9), replay.next_state)) << verdict;
  ASSERT_EQ(mismatch.quantity, Verdict::Mismatch::Quantity::log_factor) << verdict;
  EXPECT_NEAR(log_ratio, std::get<double>(mismatch.actual), 1e-9) << verdict;
}

// Mixtures that the measure engine can also state, on k in 0..2 and 1 < x < 4.

struct MixtureComponent {
  enum class Kind : std::uint8_t { window, uniform_multiplier, affine_map, integer_jump };

  Kind kind;
  /// Proportional to the selection probability.
  int weight;
  /// The half-width, the largest multiplier, the slope, or the increment of k.
  Rational size;
  /// The intercept of the affine map.
  Rational intercept = 0;
  /// The coded factor is `coefficient` * (x / x')^`exponent`.
  Rational coefficient = 1;
  int exponent = 0;
};
using Mixture = std::vector<MixtureComponent>;

/// Appends a move, and its reverse move if that differs, with the correct factors.
void append_reversible_moves(Mixture& mixture, Random& random) {
  using enum MixtureComponent::Kind;
  const int weight = random.integer(1, 3);
  const int reverse_weight = random.integer(1, 3);
  const Rational selection_ratio{reverse_weight, weight};
  const Rational size{random.integer(3, 5), 2};
  switch (random.integer(0, 3)) {
    case 0:
      mixture.push_back({.kind = window, .weight = weight, .size = size / 2});
      break;
    case 1:
      mixture.push_back({.kind = uniform_multiplier, .weight = weight, .size = size, .exponent = 1});
      break;
    case 2: {
      const Rational intercept{random.integer(-1, 1), 2};
      mixture.push_back({affine_map, weight, size, intercept, size * selection_ratio});
      mixture.push_back({affine_map, reverse_weight, 1 / size, -intercept / size, 1 / (size * selection_ratio)});
      break;
    }
    default: {
      const int increment = random.integer(1, 2);
      mixture.push_back({integer_jump, weight, increment, 0, selection_ratio});
      mixture.push_back({integer_jump, reverse_weight, -increment, 0, 1 / selection_ratio});
    }
  }
}

Verdict check_with_measure_engine(const Mixture& mixture) {
  const Space space{{Coordinate::integer("k", 0, 2), Coordinate::real("x")}};
  int total_weight = 0;
  for (const MixtureComponent& component : mixture) {
    total_weight += component.weight;
  }
  std::vector<MoveDescription> moves;
  for (const MixtureComponent& component : mixture) {
    const MoveDescription move = [&] {
      switch (component.kind) {
        case MixtureComponent::Kind::window:
          return window(space, "x", component.size);
        case MixtureComponent::Kind::uniform_multiplier:
          return scale(space, "x", component.size);
        case MixtureComponent::Kind::affine_map:
          return affine_map(space, {{"x", component.size * space["x"] + component.intercept}});
        default:
          return affine_map(space, {{"k", space["k"] + component.size}});
      }
    }();
    moves.push_back(move.chosen_with(Rational{component.weight, total_weight})
                        .with_factor(component.coefficient * pow(space["x"] / space["x'"], component.exponent)));
  }
  return has_right_factors(proposal(space, moves), make_density(space, "1 < x < 4"));
}

auto make_mixture_proposal(const Mixture& mixture) {
  std::vector<int> weights;
  for (const MixtureComponent& component : mixture) {
    weights.push_back(component.weight);
  }
  return [=]<class Scalar>(std::tuple<int, Scalar>& state, auto& random) {
    auto& [k, x] = state;
    const MixtureComponent& component = mixture[random.choice(weights)];
    const auto size = convert_real<Scalar>(component.size);
    const Scalar previous = x;
    switch (component.kind) {
      case MixtureComponent::Kind::window:
        x += random.uniform(-size, size);
        break;
      case MixtureComponent::Kind::uniform_multiplier:
        x *= random.uniform(1 / size, size);
        break;
      case MixtureComponent::Kind::affine_map:
        x = size * x + convert_real<Scalar>(component.intercept);
        break;
      default:
        k += static_cast<int>(component.size.to_double());
    }
    return log(convert_real<Scalar>(component.coefficient) * pow(previous / x, component.exponent));
  };
}

TEST(RandomSteps, ProverAgreesWithMeasureEngine) {
  Random random{1};
  constexpr int trial_count = 40;
  int failure_count = 0;
  for (int trial = 0; trial < trial_count; ++trial) {
    SCOPED_TRACE("trial " + std::to_string(trial));
    Mixture mixture;
    for (int count = random.integer(1, 3); count > 0; --count) {
      append_reversible_moves(mixture, random);
    }
    MixtureComponent& perturbed = mixture[random.draw_index(mixture.size())];
    switch (trial % 6) {
      case 1:
        perturbed.coefficient *= Rational{random.integer(9, 16), 8};
        break;
      case 3:
        ++perturbed.exponent;
        break;
      case 5:
        ++perturbed.weight;
        break;
      default:
        break;
    }

    const Verdict expected = check_with_measure_engine(mixture);
    ASSERT_THAT(expected, trial % 2 == 0 ? testing::Matcher<Verdict>{IsProved()} : testing::Not(IsUndecided()));
    const auto propose = make_mixture_proposal(mixture);
    const Verdict verdict =
        check_hastings_ratio(propose, std::tuple{IntegerSpace{0, 2}, Interval::open(1, 4)}, small_sample_options);
    if (expected.holds()) {
      EXPECT_THAT(verdict, IsProvedWithinTolerance());
      continue;
    }
    ++failure_count;
    EXPECT_THAT(verdict, IsRefuted());
    expect_replay_matches(verdict, [&](std::vector<double>& coordinates, ReplaySource& source) {
      std::tuple state{static_cast<int>(coordinates.at(0)), coordinates.at(1)};
      const double log_ratio = propose(state, source);
      coordinates = {static_cast<double>(std::get<0>(state)), std::get<1>(state)};
      return log_ratio;
    });
  }
  EXPECT_GE(failure_count, trial_count / 4);
}

// Random walks in the coordinate g(x), where g is a composition of bijections onto the real line.

enum class Domain : std::uint8_t { real, positive, unit };

struct Bijection {
  enum class Kind : std::uint8_t { affine, exp, log, logit, sigmoid, reciprocal, square, moebius };

  template <class Scalar>
  [[nodiscard]] Scalar compute_image(const Scalar& x) const {
    switch (kind) {
      case Kind::affine:
        return a * x + b;
      case Kind::exp:
        return exp(x);
      case Kind::log:
        return log(x);
      case Kind::logit:
        return log(x / (1 - x));
      case Kind::sigmoid:
        return 1 / (1 + exp(-x));
      case Kind::reciprocal:
        return 1 / x;
      case Kind::square:
        return x * x;
      default:
        return x / (x + a);
    }
  }

  template <class Scalar>
  [[nodiscard]] Scalar compute_preimage(const Scalar& y) const {
    switch (kind) {
      case Kind::affine:
        return (y - b) / a;
      case Kind::exp:
        return log(y);
      case Kind::log:
        return exp(y);
      case Kind::logit:
        return 1 / (1 + exp(-y));
      case Kind::sigmoid:
        return log(y / (1 - y));
      case Kind::reciprocal:
        return 1 / y;
      case Kind::square:
        return sqrt(y);
      default:
        return a * y / (1 - y);
    }
  }

  /// The logarithm of the absolute derivative, up to a constant.
  template <class Scalar>
  [[nodiscard]] Scalar compute_log_derivative(const Scalar& x) const {
    switch (kind) {
      case Kind::affine:
        return 0;
      case Kind::exp:
        return x;
      case Kind::log:
        return -log(x);
      case Kind::logit:
        return -log(x) - log1p(-x);
      case Kind::sigmoid:
        return -x - 2 * log1p(exp(-x));
      case Kind::reciprocal:
        return -2 * log(x);
      case Kind::square:
        return log(x);
      default:
        return -2 * log(x + a);
    }
  }

  Kind kind;
  Domain codomain;
  double a = 1;
  double b = 0;
};

/// On each domain, the last candidate maps onto the real line.
std::vector<Bijection> draw_candidate_bijections(Random& random, Domain domain) {
  using Kind = Bijection::Kind;
  const double a = select_number(random, {0.5, 1.5, 2, 3});
  switch (domain) {
    case Domain::real:
      return {{Kind::exp, Domain::positive},
              {Kind::sigmoid, Domain::unit},
              {Kind::affine, Domain::real, -a, select_number(random, {-1, 0.25, 2})}};
    case Domain::positive:
      return {{Kind::affine, Domain::positive, a},
              {Kind::reciprocal, Domain::positive},
              {Kind::square, Domain::positive},
              {Kind::moebius, Domain::unit, a},
              {Kind::log, Domain::real}};
    default:
      return {{Kind::affine, Domain::unit, -1, 1}, {Kind::square, Domain::unit}, {Kind::logit, Domain::real}};
  }
}

std::vector<Bijection> draw_composition(Random& random, Domain domain) {
  std::vector<Bijection> composition;
  for (int count = random.integer(1, 3); count > 0 || domain != Domain::real; --count) {
    const std::vector<Bijection> candidates = draw_candidate_bijections(random, domain);
    composition.push_back(count > 0 ? candidates[random.draw_index(candidates.size())] : candidates.back());
    domain = composition.back().codomain;
  }
  return composition;
}

/// The defaults give the correct ratio.
struct RatioMutation {
  int sign = 1;
  /// The index of a bijection whose derivative is squared.
  std::optional<std::size_t> squared_index{};
  double constant = 0;
  /// Added to the log ratio from the states in (1/2, 1/2 + 2^-10).
  double local_error = 0;
};

/// Proposes y = g^-1(g(x) + z), whose Hastings ratio is |g'(x) / g'(y)|.
auto make_transformed_walk(const std::vector<Bijection>& composition, const RatioMutation& mutation) {
  return [=]<class Scalar>(Scalar& x, auto& random) {
    const auto transform = [&](Scalar value) {
      Scalar log_derivative = 0;
      for (std::size_t i = 0; i < composition.size(); ++i) {
        log_derivative += (i == mutation.squared_index ? 2 : 1) * composition[i].compute_log_derivative(value);
        value = composition[i].compute_image(value);
      }
      return std::pair{value, log_derivative};
    };
    const bool has_local_error = mutation.local_error != 0 && 0.5 < x && x < 0.5 + 0x1p-10;
    const auto [image, log_derivative] = transform(x);
    x = image + random.normal();
    for (std::size_t i = composition.size(); i-- > 0;) {
      x = composition[i].compute_preimage(x);
    }
    return mutation.sign * (log_derivative - transform(x).second) + mutation.constant +
           (has_local_error ? mutation.local_error : 0);
  };
}

TEST(RandomSteps, ChainRuleRatioIsProvedAndNoMutationIs) {
  Random random{2};
  const std::array spaces{real_line, half_line, unit_interval};
  int refutation_count = 0;
  for (std::size_t trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE("trial " + std::to_string(trial));
    const std::size_t domain_index = trial % spaces.size();
    const std::vector<Bijection> composition = draw_composition(random, static_cast<Domain>(domain_index));
    const auto check_mutation = [&](const RatioMutation& mutation) {
      return check_hastings_ratio(make_transformed_walk(composition, mutation), spaces.at(domain_index),
                                  {.draw_count = 2'000});
    };
    const auto evaluate_log_ratio = [&](const RatioMutation& mutation) {
      double x = 0.5 + 0x1p-11;
      ReplaySource source{0.7};
      return make_transformed_walk(composition, mutation)(x, source);
    };
    EXPECT_THAT(check_mutation({}), IsProved());

    const std::vector<RatioMutation> mutations{{.sign = -1},
                                               {.squared_index = random.draw_index(composition.size())},
                                               {.constant = select_number(random, {-1, 0.125, 0x1p-16})},
                                               {.local_error = 1}};
    for (const RatioMutation& mutation : mutations) {
      if (std::abs(evaluate_log_ratio(mutation) - evaluate_log_ratio({})) < 1e-9) {
        continue;
      }
      const Verdict verdict = check_mutation(mutation);
      EXPECT_THAT(verdict, HasNoProof());
      if (testing::Value(verdict, IsRefuted())) {
        ++refutation_count;
        expect_replay_matches(verdict, [&](std::vector<double>& state, ReplaySource& source) {
          return make_transformed_walk(composition, mutation)(state.at(0), source);
        });
      }
    }
  }
  EXPECT_GE(refutation_count, 24);
}

}  // namespace
}  // namespace hastings::test_moves
