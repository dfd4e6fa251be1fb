#include "prover/replay.hpp"

#include <boost/container_hash/hash.hpp>
#include <cfenv>
#include <deque>
#include <numeric>

#include "prover/feasibility.hpp"

namespace hastings::prover {
namespace {

/// The relative error of the coefficients that stands for the rounding errors of the user's code.
constexpr double replay_uncertainty = 1e-10;
constexpr double replay_tolerance = 1e-7;
constexpr std::size_t min_replay_count = 8;
constexpr std::size_t max_replay_count = 600;
constexpr std::ptrdiff_t max_reversed_draw_count = 4;
constexpr std::ptrdiff_t max_reversed_draw_index = 12;

constexpr std::size_t min_repetition_count = 128;
constexpr std::size_t max_repetition_count = 5'120;

/// `instance`, with the values that `point` gives to parameters.
Instance bind_parameters(Instance instance, const Assignment<double>& point) {
  for (const auto& [variable, value] : point) {
    if (variable->variable.role == Variable::Role::parameter) {
      instance.set_parameter(variable->variable.name, value);
    }
  }
  return instance;
}

/// A traced number at one point.
struct ExpectedValue {
  [[nodiscard]] bool matches(double actual) const {
    return actual == value || (std::isnan(actual) && std::isnan(value)) ||
           (std::isfinite(actual) &&
            std::abs(actual - value) <= replay_tolerance * std::max(1e-3, std::abs(actual)) + radius);
  }

  double value = 0;
  double radius = 0;
};

bool matches_values(const std::vector<ExpectedValue>& expected, const std::vector<double>& actual) {
  return std::ranges::equal(expected, actual, &ExpectedValue::matches);
}

std::vector<double> get_values(const std::vector<ExpectedValue>& expected) {
  std::vector<double> values;
  std::ranges::transform(expected, std::back_inserter(values), &ExpectedValue::value);
  return values;
}

/// What a path predicts at one point.
class ExpectedRun {
 public:
  ExpectedRun(const Trace& trace, const Path& path, Evaluator<Ball>& evaluator) : path_{path} {
    const auto evaluate_value = [&](const ExtendedForm& value) {
      const Ball ball = evaluator.evaluate_form(value.form);
      has_singularity_ = has_singularity_ || !ball.is_finite();
      return ExpectedValue{ball.to_double() + value.non_finite, ball.get_radius()};
    };
    const auto evaluate_values = [&](const auto& values) {
      std::vector<ExpectedValue> expected;
      std::ranges::transform(values, std::back_inserter(expected),
                             [&](const auto& value) { return evaluate_value({value}); });
      return expected;
    };
    state_ = {path.from.component, path.from.integers,
              get_values(evaluate_values(trace.charts[path.from.component].get_coordinates()))};
    for (const PathDraw& draw : path.draws) {
      draws_.push_back(
          {draw.record.distribution, evaluate_values(draw.record.parameters), evaluate_values(draw.record.values)});
    }
    next_ = evaluate_values(path.next);
    log_density_ = evaluate_value({path.log_density});
    log_ratio_ = evaluate_value({path.log_ratio, path.result == Path::Result::nan_ratio    ? std::nan("")
                                                 : path.result == Path::Result::zero_ratio ? -HUGE_VAL
                                                                                           : 0});
  }

  /// Each draw of the step gets the first unused one in `order` that has the same law.
  ReplayedRun replay_in_order(NumericEnvironment& environment, std::vector<std::size_t> order,
                              bool compares_density) const {
    ReplayedRun run{state_, state_};
    bool has_other_draw = false;
    const auto replace_values = [&](DrawRecord<double>& draw) {
      const auto index = std::ranges::find_if(order, [&](std::size_t i) {
        return draws_[i].distribution == draw.distribution && matches_values(draws_[i].parameters, draw.parameters);
      });
      has_other_draw = has_other_draw || index == order.end();
      if (index != order.end()) {
        draw.values = get_values(draws_[*index].values);
        order.erase(index);
      }
      run.script.insert(run.script.end(), draw.values.begin(), draw.values.end());
    };
    std::vector<DrawRecord<double>> records;
    std::feclearexcept(FE_OVERFLOW | FE_UNDERFLOW);
    run.log_ratio = environment.replay_step(run.next_state, records, replace_values);
    const bool is_inside = std::isfinite(environment.compute_log_density(run.next_state));
    const bool matches_density = !compares_density || log_density_.matches(environment.compute_log_density(state_));
    run.is_inconclusive = has_singularity_ || std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW) != 0;
    run.matches_path = !has_singularity_ && !has_other_draw && order.empty() && environment.get_raw_draw_count() == 0 &&
                       matches_density && matches_result(run, is_inside);
    return run;
  }

 private:
  [[nodiscard]] bool matches_result(const ReplayedRun& run, bool is_inside) const {
    if (!is_inside || path_.result == Path::Result::outside) {
      return !is_inside && path_.result == Path::Result::outside;
    }
    return Stratum{*run.next_state.component, run.next_state.integers} == path_.to &&
           matches_values(next_, run.next_state.reals) && log_ratio_.matches(run.log_ratio);
  }

  const Path& path_;
  FlatState<double> state_;
  std::vector<DrawRecord<ExpectedValue>> draws_;
  std::vector<ExpectedValue> next_;
  ExpectedValue log_density_;
  ExpectedValue log_ratio_;
  bool has_singularity_ = false;
};

/// The order of evaluation of operands is unspecified, and GCC's differs between built-in and overloaded operators. So
/// the draws of one expression may be reversed on doubles. Returns the likely alternatives to `order`.
std::vector<std::vector<std::size_t>> list_draw_orders(const std::vector<std::size_t>& order) {
  std::vector<std::vector<std::size_t>> orders;
  const auto size = std::ssize(order);
  for (std::ptrdiff_t length = 2; length <= std::min(size, max_reversed_draw_count); ++length) {
    for (std::ptrdiff_t first = 0; first + length <= std::min(size, max_reversed_draw_index); ++first) {
      // One expression, or one in each round of a loop that may have another draw.
      for (const std::ptrdiff_t period : {size, length, length + 1}) {
        std::vector<std::size_t> candidate = order;
        for (std::ptrdiff_t start = first; start + length <= size; start += period) {
          std::reverse(candidate.begin() + start, candidate.begin() + start + length);
        }
        if (std::ranges::find(orders, candidate) == orders.end()) {
          orders.push_back(std::move(candidate));
        }
      }
    }
  }
  return orders;
}

template <class Function>
auto call_user_code(const Function& function) {
  try {
    return function();
  } catch (const InputError&) {
    throw UserException{std::current_exception()};
  }
}

/// Empty if the path has no known point. A proof is about real arithmetic, so an overflow only rules out its point.
std::optional<ReplayedRun> confirm_path(const StepProblem& problem, const Trace& trace, const Path& path,
                                        const Instance& instance, Random& random) {
  bool has_mismatch = false;
  for (const double scale : {1.0, 1.0, 0.1, 0.01, 1e-3, 1e-5}) {
    const std::optional<Assignment<double>> point = find_path_point(trace, path, instance, random, {}, scale);
    if (!point) {
      break;
    }
    ReplayedRun run = replay_path(problem, trace, path, *point, instance);
    if (run.matches_path) {
      run.instance = bind_parameters(instance, *point);
      return run;
    }
    has_mismatch = true;
    // A point with few digits can lie on a null set, such as an atom of the target. In a model, only that can differ.
    if (!run.is_inconclusive && problem.is_user_code) {
      break;
    }
  }
  if (has_mismatch) {
    throw Unsupported{"the step gives other results on doubles than on symbolic scalars"};
  }
  return std::nullopt;
}

/// A hash of the results of steps from the states of `runs`, with the same draws on each call.
std::size_t hash_random_runs(const StepProblem& problem, const std::vector<ReplayedRun>& runs) {
  Random random{1};
  std::deque<NumericEnvironment> environments;
  for (const ReplayedRun& run : runs) {
    environments.emplace_back(problem, run.instance.value(), random, Workspace::get_current().get_deadline());
  }
  const std::size_t size = runs[0].script.size() + runs[0].state.reals.size();
  const std::size_t repetition_count = problem.instrumentation.detects_mutation
                                           ? min_repetition_count
                                           : std::max(min_repetition_count, max_repetition_count / (1 + size / 8));
  std::size_t hash = 0;
  FlatState<double> state;
  for (std::size_t i = 0; i < repetition_count; ++i) {
    state = runs[i % runs.size()].state;
    boost::hash_combine(hash, environments[i % runs.size()].run_step(state));
    boost::hash_range(hash, state.reals.begin(), state.reals.end());
    boost::hash_range(hash, state.integers.begin(), state.integers.end());
  }
  return hash;
}

}  // namespace

std::optional<Assignment<double>> find_path_point(const Trace& trace, const Path& path, const Instance& instance,
                                                  Random& random, const Assignment<double>& fixed, double scale) {
  AtomSet variables = trace.get_variables(path);
  variables.insert(trace.parameters.begin(), trace.parameters.end());
  std::optional<Assignment<double>> point =
      find_point(path.region, {.variables = variables, .instance = &instance, .fixed = fixed, .scale = scale}, random);
  if (!point) {
    return std::nullopt;
  }
  const Assignment<Ball> balls = convert_to_balls(*point);
  Evaluator evaluator{balls, &instance, replay_uncertainty};
  const auto is_confirmed = [&](const Guard& guard) { return evaluate_guard(guard, evaluator).value_or(false); };
  return std::ranges::all_of(path.region.get_guards(), is_confirmed) ? point : std::nullopt;
}

ReplayedRun replay_path(const StepProblem& problem, const Trace& trace, const Path& path,
                        const Assignment<double>& point, const Instance& instance) {
  const Assignment<Ball> balls = convert_to_balls(point);
  Evaluator evaluator{balls, &instance, replay_uncertainty};
  const ExpectedRun expected{trace, path, evaluator};
  Random random{1};
  NumericEnvironment environment{problem, bind_parameters(instance, point), random,
                                 Workspace::get_current().get_deadline()};
  const auto replay_in_order = [&](const std::vector<std::size_t>& order) {
    return call_user_code(
        [&] { return expected.replay_in_order(environment, order, problem.property != StepProperty::hastings_ratio); });
  };
  std::vector<std::size_t> order(path.draws.size());
  std::iota(order.begin(), order.end(), 0);
  ReplayedRun run = replay_in_order(order);
  if (!run.matches_path) {
    for (const std::vector<std::size_t>& other_order : list_draw_orders(order)) {
      if (ReplayedRun other_run = replay_in_order(other_order); other_run.matches_path) {
        return other_run;
      }
    }
  }
  return run;
}

void verify_trace(const StepProblem& problem, const Trace& trace, Random& random) {
  const Instance instance{Instance::Kind::bounded, 1};
  const std::size_t path_count = trace.paths.size();
  const std::size_t replay_count = path_count == 0 ? 0 : std::clamp(path_count, min_replay_count, max_replay_count);
  std::vector<ReplayedRun> runs;
  for (std::size_t i = 0; i < replay_count; ++i) {
    const Path& path = trace.paths[path_count > replay_count ? random.draw_index(path_count) : i % path_count];
    if (auto run = path.result == Path::Result::truncated ? std::nullopt
                                                          : confirm_path(problem, trace, path, instance, random)) {
      runs.push_back(*std::move(run));
    }
  }
  if (runs.empty()) {
    throw Unsupported{"no traced path could be confirmed on doubles"};
  }
  const auto compute_hash = [&] { return hash_random_runs(problem, runs); };
  if (const std::size_t first_hash = call_user_code(compute_hash); call_user_code(compute_hash) != first_hash) {
    throw Unsupported{"the step gives different results for the same state and draws"};
  }
}

}  // namespace hastings::prover
