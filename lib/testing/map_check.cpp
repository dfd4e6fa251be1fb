#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/exact/error.hpp>
#include <hastings/testing/map_check.hpp>

#include "auxiliary_draw.hpp"
#include "frequency.hpp"
#include "jacobian.hpp"
#include "verdict/factor_diagnosis.hpp"

namespace hastings {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();
constexpr std::size_t max_normaliser_comparison_count = 6;
/// The rejection threshold in standard errors. It applies only if the standard error is at most `max_normaliser_error`,
/// so that the normal approximation holds in the tail.
constexpr double normaliser_threshold = 8;
constexpr double max_normaliser_error = 0.02;

Reals flatten_point(const Extended& point) {
  Reals values = point.state;
  values.insert(values.end(), point.auxiliary.begin(), point.auxiliary.end());
  return values;
}

std::string format_extended_point(const Extended& point) {
  return fmt::format("x = ({})", fmt::join(point.state, ", ")) +
         (point.auxiliary.empty() ? "" : fmt::format(", u = ({})", fmt::join(point.auxiliary, ", ")));
}

double evaluate_log_density(const AuxiliaryMove& move, const Extended& point) {
  return move.log_density ? move.log_density(point) : 0;
}

/// The terms of the expected log factor at one point.
struct ExpectedFactor {
  [[nodiscard]] double get_log_value() const { return log_density_ratio + jacobian.value; }

  double log_density_ratio;
  LogJacobian jacobian;
};

/// Checks one direction of a pair of moves.
class DirectionChecker {
 public:
  DirectionChecker(const AuxiliaryMove& move, const AuxiliaryMove& reverse_move, bool is_reverse,
                   const MapOptions& options)
      : move_{move}, reverse_move_{reverse_move}, is_reverse_{is_reverse}, options_{options} {}

  /// Checks the move at one draw from `state`. Returns the failed verdict, or nullopt if no check fails.
  std::optional<Verdict> check_from_state(const Reals& state, Random& random) {
    const Extended from{state, move_.draw ? move_.draw(state, random) : Reals{}};
    const Extended to = move_.map(from);
    const auto make_failure = [&](const std::string& reason) {
      return Verdict::make_refuted((is_reverse_ ? "in the reverse move, " : "") + reason,
                                   {.replay = Witness::Replay{from.state, from.auxiliary, to.state, to.auxiliary}})
          .weaken_evidence(Evidence::tolerance);
    };
    start_states.push_back(state);
    const Reals start_values = flatten_point(from);
    if (flatten_point(to).size() != start_values.size()) {
      return make_failure(fmt::format("the dimensions do not match: the map has {} inputs and {} outputs",
                                      start_values.size(), flatten_point(to).size()));
    }
    const double forward_log_density = evaluate_log_density(move_, from);
    if (!std::isfinite(forward_log_density)) {
      return make_failure(fmt::format("the draw returned a u whose log density is {}", forward_log_density));
    }
    if (!to.auxiliary.empty() && !reverse_move_.draw) {
      return make_failure("the map returns a u', but the reverse move has no draw");
    }
    const double log_density_ratio = evaluate_log_density(reverse_move_, to) - forward_log_density;
    if (log_density_ratio == minus_infinity) {
      return !move_.log_factor || move_.log_factor(from) == minus_infinity
                 ? std::nullopt
                 : std::optional{
                       make_failure("the reverse move cannot draw this u', so the factor must be 0")
                           .set_mismatch({Verdict::Mismatch::Quantity::factor, std::exp(move_.log_factor(from)), 0.0})};
    }
    if (const Extended round_trip_point = reverse_move_.map(to); !is_round_trip(from, to, round_trip_point)) {
      return make_failure("the reverse map is not the inverse of the map")
          .add_note(Verdict::Note::Topic::finding, "the round trip ends at " + format_extended_point(round_trip_point));
    }
    reversible_pairs.emplace_back(state, to.state);
    return move_.log_factor ? check_factor(from, to, log_density_ratio, make_failure) : std::nullopt;
  }

  std::vector<Reals> start_states;
  /// The pairs (x, x') for which the reverse move exists.
  std::vector<std::pair<Reals, Reals>> reversible_pairs;
  std::size_t compared_factor_count = 0;

 private:
  [[nodiscard]] bool is_round_trip(const Extended& from, const Extended& to, const Extended& round_trip_point) const {
    double scale = 0;
    for (const Reals& values : {flatten_point(from), flatten_point(to)}) {
      for (const double value : values) {
        scale = std::max(scale, std::abs(value));
      }
    }
    const auto is_near = [&](double a, double b) {
      return std::abs(a - b) <= options_.tolerance * std::abs(a) + 1e-12 * scale;
    };
    return std::ranges::equal(from.state, round_trip_point.state, is_near) &&
           std::ranges::equal(from.auxiliary, round_trip_point.auxiliary, is_near);
  }

  std::optional<Verdict> check_factor(const Extended& from, const Extended& to, double log_density_ratio,
                                      const std::function<Verdict(const std::string&)>& make_failure) {
    const auto state_size = std::ssize(from.state);
    const auto apply_map = [&](const Reals& values) {
      return flatten_point(
          move_.map({{values.begin(), values.begin() + state_size}, {values.begin() + state_size, values.end()}}));
    };
    const auto compute_jacobian = [&](double step_multiplier) {
      return compute_log_jacobian(apply_map, flatten_point(from),
                                  from.state.size() == to.state.size() ? from.state.size() : 0, options_.tolerance / 10,
                                  step_multiplier);
    };
    const std::optional<LogJacobian> jacobian = compute_jacobian(1);
    if (!jacobian) {
      return std::nullopt;
    }
    const ExpectedFactor factor{log_density_ratio, *jacobian};
    const double coded_log_factor = move_.log_factor(from);
    if (std::abs(coded_log_factor - factor.get_log_value()) <= options_.tolerance) {
      ++compared_factor_count;
      return std::nullopt;
    }
    // Rounding inside the map can bias one set of step sizes, but is unlikely to bias an unrelated set equally.
    if (const std::optional<LogJacobian> second_jacobian = compute_jacobian(0.37);
        !second_jacobian || std::abs(second_jacobian->value - jacobian->value) > options_.tolerance / 10) {
      return std::nullopt;
    }
    return make_failure("the coded factor is incorrect")
        .set_cause(diagnose_log_factor(coded_log_factor, factor.get_log_value(), options_.tolerance,
                                       FactorTerms<double>{jacobian->value, 0, jacobian->leading_block_value}))
        .set_mismatch({Verdict::Mismatch::Quantity::factor, std::exp(coded_log_factor),
                       std::exp(factor.get_log_value()), is_reverse_})
        .add_note(
            Verdict::Note::Topic::hint,
            fmt::format("the expected factor is the Jacobian, {:.8g}, times the ratio of the draws' densities, {:.8g}",
                        std::exp(jacobian->value), std::exp(log_density_ratio)));
  }

  const AuxiliaryMove& move_;
  const AuxiliaryMove& reverse_move_;
  bool is_reverse_;
  const MapOptions& options_;
};

/// Tests `move.draw` against its density. Returns a failed verdict, or else adds a coverage note to `summary`.
std::optional<Verdict> check_draw(const AuxiliaryMove& move, const std::vector<Reals>& states, const std::string& name,
                                  double false_alarm_rate, Random& random, Verdict& summary) {
  if (!move.draw) {
    return std::nullopt;
  }
  Verdict failure = Verdict::make_refuted(fmt::format("the {} move's draw does not follow its log density", name))
                        .weaken_evidence(Evidence::statistical);
  if (const auto mismatch_description = find_density_mismatch(move, states, false_alarm_rate / 2, random)) {
    return failure.add_note(Verdict::Note::Topic::finding, *mismatch_description);
  }
  const Verdict joint_verdict = test_joint_law(move, states, false_alarm_rate / 2, random);
  const std::string subject = fmt::format("Metropolis sweeps with the {} move's density", name);
  if (joint_verdict.fails()) {
    return failure.add_note(Verdict::Note::Topic::finding,
                            fmt::format("under {}, {}", subject, joint_verdict.get_notes().back().text));
  }
  summary.add_note(joint_verdict.holds() ? Verdict::Note::Topic::coverage : Verdict::Note::Topic::caution,
                   fmt::format("{}: {}", subject, joint_verdict.get_reason()));
  return std::nullopt;
}

/// Compares the normalising constants of the two densities. Lowers `min_error` to the minimum standard error of the log
/// ratios that were compared.
std::optional<Verdict> check_normalisers(const AuxiliaryMove& forward, const AuxiliaryMove& reverse,
                                         const DirectionChecker& forward_checker, Random& random, double& min_error) {
  for (const auto& [from, to] : std::span{forward_checker.reversible_pairs}.first(
           std::min(forward_checker.reversible_pairs.size(), max_normaliser_comparison_count))) {
    const Estimate forward_normaliser = estimate_log_normaliser(forward, from, random);
    const Estimate reverse_normaliser = estimate_log_normaliser(reverse, to, random);
    const double error = std::hypot(forward_normaliser.error, reverse_normaliser.error);
    if (!(error <= max_normaliser_error) || !std::isfinite(forward_normaliser.value - reverse_normaliser.value)) {
      continue;
    }
    min_error = std::min(min_error, error);
    if (std::abs(forward_normaliser.value - reverse_normaliser.value) > normaliser_threshold * error + 1e-9) {
      return Verdict::make_refuted(
                 "the draws' densities omit constants that do not cancel, or are not those of the draws",
                 {.replay = Witness::Replay{.state = from, .next_state = to}})
          .add_note(Verdict::Note::Topic::finding,
                    fmt::format(
                        "the density from x integrates to about {:.3g}, and that of the reverse move from x' to {:.3g}",
                        std::exp(forward_normaliser.value), std::exp(reverse_normaliser.value)))
          .weaken_evidence(Evidence::statistical);
    }
  }
  return std::nullopt;
}

void validate_move(const AuxiliaryMove& move, std::string_view name) {
  if (!move.map) {
    throw InputError{fmt::format("check_map: {}.map must be set, got an empty function", name)};
  }
  if (static_cast<bool>(move.draw) != static_cast<bool>(move.log_density)) {
    throw InputError{fmt::format("check_map: {0}.draw and {0}.log_density must be set together, got only {0}.{1}", name,
                                 move.draw ? "draw" : "log_density")};
  }
}

void validate_arguments(const AuxiliaryMove& forward, const AuxiliaryMove& reverse, const MapOptions& options) {
  validate_move(forward, "forward");
  validate_move(reverse, "reverse");
  validate_false_alarm_rate(options.false_alarm_rate);
  if (!forward.log_factor) {
    throw InputError{"check_map: forward.log_factor must be set, got an empty function"};
  }
  if (options.points == 0) {
    throw InputError{"check_map: options.points must be positive, got 0"};
  }
  if (!(options.tolerance > 0)) {
    throw InputError{fmt::format("check_map: options.tolerance must be positive, got {}", options.tolerance)};
  }
}

}  // namespace

Verdict check_map(const AuxiliaryMove& forward, const AuxiliaryMove& reverse, const DrawState& draw_state,
                  const MapOptions& options) {
  validate_arguments(forward, reverse, options);
  Random random{options.seed};
  DirectionChecker forward_checker{forward, reverse, false, options};
  DirectionChecker reverse_checker{reverse, forward, true, options};
  for (std::size_t point_index = 0; point_index < options.points; ++point_index) {
    const std::size_t previous_pair_count = forward_checker.reversible_pairs.size();
    std::optional<Verdict> failure = forward_checker.check_from_state(draw_state(random), random);
    if (!failure && forward_checker.reversible_pairs.size() > previous_pair_count) {
      failure = reverse_checker.check_from_state(forward_checker.reversible_pairs.back().second, random);
    }
    if (failure) {
      return *failure;
    }
  }
  if (2 * forward_checker.compared_factor_count <= forward_checker.reversible_pairs.size()) {
    return Verdict::make_undecided(
        fmt::format("of {} points, {} have a reverse move, and only {} of those a Jacobian that could be computed",
                    options.points, forward_checker.reversible_pairs.size(), forward_checker.compared_factor_count));
  }
  Verdict verdict = Verdict::make_no_fault_found(
      fmt::format("{} round trips, and {} log factors to within {:.2g}",
                  forward_checker.reversible_pairs.size() + reverse_checker.reversible_pairs.size(),
                  forward_checker.compared_factor_count + reverse_checker.compared_factor_count, options.tolerance));
  const double draw_level = options.false_alarm_rate / 4;
  if (std::optional<Verdict> failure =
          check_draw(forward, forward_checker.start_states, "forward", draw_level, random, verdict)) {
    return *failure;
  }
  if (std::optional<Verdict> failure =
          check_draw(reverse, reverse_checker.start_states, "reverse", draw_level, random, verdict)) {
    return *failure;
  }
  double min_error = std::numeric_limits<double>::infinity();
  if (std::optional<Verdict> failure = check_normalisers(forward, reverse, forward_checker, random, min_error)) {
    return *failure;
  }
  if (std::isinf(min_error)) {
    return verdict.add_note(Verdict::Note::Topic::caution, "the constants of the two densities could not be compared");
  }
  // A difference is missed only if it is underestimated by more than three standard errors.
  return min_error == 0 ? verdict
                        : verdict.add_note(Verdict::Note::Topic::power,
                                           fmt::format("the log constants of the two densities differ by "
                                                       "less than an estimated {}",
                                                       format_upper_bound((normaliser_threshold + 3) * min_error)));
}

}  // namespace hastings
