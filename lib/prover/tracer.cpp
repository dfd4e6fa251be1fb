#include "prover/tracer.hpp"

#include <fmt/format.h>

#include "exact/work_budget.hpp"
#include "prover/symbolic_environment.hpp"
#include "prover/unexplored_mass.hpp"

namespace hastings::prover {
namespace {

/// A redraw loop that repeats with probability 1/2 is then truncated at a mass below 1e-12. Each coordinate adds the
/// decisions on its support.
constexpr std::size_t base_decision_count = 44;
constexpr std::size_t decision_count_per_coordinate = 4;
constexpr std::size_t max_truncated_count = 64;
constexpr std::size_t extrapolated_path_count = 64;
constexpr int min_extrapolated_depth = 5;

/// The search has explored the forks of the first path below those that it shares with the current path. Assumes that
/// the tree grows at the same rate through the shared ones.
double extrapolate_path_count(const std::vector<std::uint64_t>& first_options,
                              const std::vector<std::uint64_t>& options) {
  const auto explored_count = first_options.end() - std::ranges::mismatch(first_options, options).in1;
  if (explored_count < min_extrapolated_depth) {
    return 0;
  }
  return std::pow(extrapolated_path_count,
                  static_cast<double>(first_options.size()) / static_cast<double>(explored_count));
}

/// Advances `integers` like an odometer. Returns false after the last assignment.
bool advance_integers(std::vector<std::int64_t>& integers, const std::vector<Interval>& ranges) {
  for (std::size_t i = 0; i < integers.size(); ++i) {
    if (ranges[i].contains(++integers[i])) {
      return true;
    }
    integers[i] = *ranges[i].lower.value.to_integer();
  }
  return false;
}

class Tracer {
 public:
  Tracer(const StepProblem& problem, ConstantReader& constants, const TracerOptions& options)
      : problem_{problem}, constants_{constants}, options_{options}, trace_{problem.property} {
    for (StateComponent component : problem.space.components) {
      for (StateBlock& block : component) {
        block.range = constants.read_range(block.range);
      }
      trace_.charts.emplace_back(component);
    }
  }

  void trace_stratum(const Stratum& stratum) {
    CaseEnumerator cases{trace_.charts[stratum.component].get_support(), true};
    std::vector<std::uint64_t> first_options;
    std::size_t path_count = 0;
    truncated_count_ = 0;
    do {
      trace_path(stratum, cases);
      first_options = path_count++ == 0 ? cases.get_options() : first_options;
      const bool is_hopeless =
          path_count == extrapolated_path_count && extrapolate_path_count(first_options, cases.get_options()) >
                                                       16 * static_cast<double>(options_.max_path_count);
      if (++run_count_ > options_.max_path_count || is_hopeless) {
        throw Unsupported{problem_.is_user_code
                              ? fmt::format("the step has more than max_path_count = {} paths", options_.max_path_count)
                              : too_many_cases_reason};
      }
    } while (cases.advance_case());
  }

  Trace release_trace() { return std::move(trace_); }

 private:
  void trace_path(const Stratum& stratum, CaseEnumerator& cases) {
    const ComponentChart& chart = trace_.charts[stratum.component];
    const std::size_t coordinate_count = chart.get_coordinates().size() + stratum.integers.size();
    SymbolicRun run{
        cases, constants_,
        problem_.is_user_code ? base_decision_count + decision_count_per_coordinate * coordinate_count : SIZE_MAX,
        problem_.instrumentation};
    Path path{stratum};
    SymbolicEnvironment environment{problem_, options_.instance, run, cases, trace_, path};
    const StepEnvironment<Symbolic>::Scope scope{environment};
    FlatState<Symbolic> state{stratum.component, stratum.integers};
    for (const Form& coordinate : chart.get_coordinates()) {
      state.reals.push_back(run.make_symbolic({coordinate}));
    }
    const auto finish_path = [&] {
      path.region = cases.get_region();
      path.options = cases.get_options();
      environment.mark_threshold_draws();
    };
    const auto throw_failed_run = [&](const std::string& reason, const std::exception_ptr& exception = nullptr) {
      finish_path();
      trace_.paths.push_back(std::move(path));
      throw FailedRun{std::move(trace_), reason, exception};
    };
    bool has_density = true;
    try {
      has_density = evaluate_initial_density(state, environment, run, path);
      trace_.has_piecewise_density = trace_.has_piecewise_density || !has_density || !cases.get_options().empty();
      if (has_density) {
        const Symbolic log_ratio = problem_.symbolic.run_step(state, environment);
        classify_result(state, log_ratio, environment, run, path);
      }
    } catch (const Timeout&) {
      throw;
    } catch (const std::exception& error) {
      if (!run.is_stopped()) {
        throw_failed_run(fmt::format("the step throws an exception on symbolic scalars: {}", error.what()),
                         std::current_exception());
      }
    } catch (...) {
      throw_if_task_stopped();
      if (!run.is_stopped()) {
        throw_failed_run("the step throws an exception on symbolic scalars");
      }
    }
    try {
      run.rethrow_error();
    } catch (const InvalidDraw& error) {
      throw_failed_run(error.reason);
    }
    finish_path();
    if (run.is_stopped()) {
      path.result = Path::Result::truncated;
      validate_truncation(path);
    }
    if (has_density) {
      trace_.paths.push_back(std::move(path));
    }
  }

  /// Gives up early on loops whose remainder will not be bounded.
  void validate_truncation(const Path& path) {
    if (++truncated_count_ > max_truncated_count) {
      throw Unsupported{"a loop has several ways to repeat, so its paths multiply"};
    }
    if (truncated_count_ == 1) {
      UnexploredMass{}.add_path(trace_, path);
    }
  }

  /// Empty if the run is stopped.
  static std::optional<ExtendedForm> evaluate_guarded(SymbolicRun& run, const Symbolic& value) {
    return run.call_guarded([&] { return std::optional{run.evaluate_symbolic(value)}; },
                            [] { return std::optional<ExtendedForm>{}; });
  }

  /// A given density is 0 where its logarithm is -infinity or NaN. Empty if the run is stopped or the density is 0.
  static std::optional<Form> evaluate_log_density(const FlatState<Symbolic>& state, SymbolicEnvironment& environment,
                                                  SymbolicRun& run) {
    const std::optional<ExtendedForm> value = evaluate_guarded(run, environment.compute_log_density(state));
    if (value && value->non_finite > 0) {
      run.stop_run(std::make_exception_ptr(Unsupported{"the log density may be infinite"}));
    }
    return value && value->is_finite() ? std::optional{value->form} : std::nullopt;
  }

  bool evaluate_initial_density(const FlatState<Symbolic>& state, SymbolicEnvironment& environment, SymbolicRun& run,
                                Path& path) const {
    const bool is_proposal = problem_.property == StepProperty::hastings_ratio;
    if (is_proposal && !problem_.symbolic.compute_log_density) {
      return true;
    }
    const std::optional<Form> log_density = evaluate_log_density(state, environment, run);
    if (run.is_stopped()) {
      run.stop_run(std::make_exception_ptr(Unsupported{"the log density has too many branches"}));
    }
    (is_proposal ? path.log_target_ratio : path.log_density) = log_density.value_or(Form{});
    return log_density.has_value();
  }

  void classify_result(const FlatState<Symbolic>& state, const Symbolic& log_ratio, SymbolicEnvironment& environment,
                       SymbolicRun& run, Path& path) const {
    const auto evaluate_next = [&] {
      return environment.evaluate_state_in_space(state, problem_.property == StepProperty::hastings_ratio);
    };
    std::optional<std::vector<Form>> next =
        run.call_guarded(evaluate_next, [] { return std::optional<std::vector<Form>>{}; });
    const std::optional<Form> log_density =
        next && problem_.symbolic.compute_log_density ? evaluate_log_density(state, environment, run) : Form{};
    if (!next || !log_density) {
      path.result = Path::Result::outside;
      return;
    }
    path.to = {*state.component, state.integers};
    path.next = *std::move(next);
    path.log_target_ratio =
        run.call_guarded([&] { return *log_density - path.log_target_ratio; }, [] { return Form{}; });
    const ExtendedForm ratio = evaluate_guarded(run, log_ratio).value_or(ExtendedForm{});
    if (ratio.non_finite > 0) {
      run.stop_run(std::make_exception_ptr(Unsupported{"the log ratio may be +infinity"}));
    }
    path.log_ratio = ratio.form;
    path.result = ratio.is_finite()              ? Path::Result::inside
                  : std::isnan(ratio.non_finite) ? Path::Result::nan_ratio
                                                 : Path::Result::zero_ratio;
  }

  const StepProblem& problem_;
  ConstantReader& constants_;
  TracerOptions options_;
  Trace trace_;
  std::size_t run_count_ = 0;
  /// In the current stratum.
  std::size_t truncated_count_ = 0;
};

}  // namespace

Trace trace_step(const StepProblem& problem, ConstantReader& constants, const TracerOptions& options) {
  Tracer tracer{problem, constants, options};
  for (std::size_t component = 0; component < problem.space.components.size(); ++component) {
    Stratum stratum{component};
    std::vector<Interval> ranges;
    for (const StateBlock& block : problem.space.components[component]) {
      if (block.kind == StateBlock::Kind::integer) {
        ranges.insert(ranges.end(), block.size, block.range);
        stratum.integers.insert(stratum.integers.end(), block.size, *block.range.lower.value.to_integer());
      }
    }
    do {
      tracer.trace_stratum(stratum);
    } while (advance_integers(stratum.integers, ranges));
  }
  return tracer.release_trace();
}

}  // namespace hastings::prover
