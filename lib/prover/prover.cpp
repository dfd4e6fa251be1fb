#include "prover/prover.hpp"

#include <fmt/format.h>

#include <hastings/exact/error.hpp>

#include "prover/constants.hpp"
#include "prover/counterexample.hpp"
#include "prover/formula_text.hpp"
#include "prover/invariance.hpp"
#include "prover/replay.hpp"
#include "prover/tracer.hpp"

namespace hastings::prover {
namespace {

using Topic = Verdict::Note::Topic;

/// The budget of each stage of a check, for each path that the limits allow.
constexpr std::size_t work_per_path = 400;
constexpr std::size_t min_work = 2'000'000;
/// Constant differences are tolerated up to this fraction of the largest rounded constant, or of 10.
constexpr double relative_constant_tolerance = 1e-13;
constexpr double rounded_constant_uncertainty = 1e-11;

constexpr std::chrono::seconds default_timeout{60};

std::string format_default_timeout() {
  return fmt::format("the prover exceeded its timeout of {} s", default_timeout.count());
}

/// One reading of the step's constants, and what was proved of it.
struct Attempt {
  ConstantReader constants{};
  Trace trace{};
  ConstantTolerance tolerance{};
  BalanceProof balance{};
  bool is_proved = false;
};

std::string describe_scope(const StepProblem& problem, const Trace& trace) {
  std::vector<std::string> items;
  if (problem.property == StepProperty::hastings_ratio || !problem.symbolic.compute_log_density) {
    items.emplace_back("every positive density on the support");
  }
  for (const Atom* parameter : trace.parameters) {
    items.push_back("every value of " + parameter->variable.name);
  }
  std::set<std::string> functions;
  for (const auto& [function, argument_count] : trace.functions) {
    if (function.kind != FunctionId::Kind::log_density) {
      functions.insert(function.kind == FunctionId::Kind::named ? "every function " + function.name : "every gradient");
    }
  }
  items.insert(items.end(), functions.begin(), functions.end());
  return fmt::format("proved on {} path{}{}{}", trace.paths.size(), trace.paths.size() == 1 ? "" : "s",
                     items.empty() ? "" : ", for ", fmt::join(items, ", "));
}

Verdict report_proof(const StepProblem& problem, const Attempt& attempt) {
  const Trace& trace = attempt.trace;
  Verdict verdict = Verdict::make_proved(describe_scope(problem, trace));
  const bool has_derivatives = std::ranges::any_of(
      trace.functions, [](const auto& entry) { return entry.first.kind != FunctionId::Kind::log_density; });
  verdict.add_note(Topic::assumption,
                   fmt::format("real arithmetic; no dependence on earlier calls or on the scalar type{}",
                               has_derivatives ? "; unknown functions inside a map are differentiable" : ""));
  double tolerance = 0;
  const auto add_tolerance = [&](double bound, std::string_view description) {
    if (bound > 0) {
      tolerance = std::max(tolerance, bound);
      verdict.set_tolerance(tolerance).add_note(Topic::tolerance, fmt::format(fmt::runtime(description), bound));
    }
  };
  add_tolerance(attempt.constants.has_snapped_constant ? snapping_tolerance : 0,
                "rounded constants were read as simple numbers within a relative {:.2g}");
  add_tolerance(attempt.tolerance.used, "rounded constants make the flows differ by a relative {:.2g}");
  add_tolerance(attempt.balance.unexplored_probability,
                "the unexplored paths have probability at most {:.2g}, from any state");
  if (std::ranges::none_of(trace.paths, [&](const Path& path) {
        return path.result == Path::Result::inside && !trace.is_staying(path);
      })) {
    verdict.add_note(Topic::caution, "the chain never leaves its state");
  }
  return verdict;
}

class StepProver {
 public:
  StepProver(const StepProblem& problem, const ProofLimits& limits, const Deadline& deadline)
      : problem_{problem}, limits_{limits}, workspace_{deadline}, random_{limits.seed} {}

  Verdict decide_property() {
    // Doubles are read exactly first. A refutation waits for the second reading, in which 0.1 * 10 is 1.
    Attempt exact;
    const bool is_traced = run_stage([&] { attempt_proof(exact, nullptr); });
    if (std::optional<Verdict> verdict = confirm_proof(exact)) {
      return *std::move(verdict);
    }
    Attempt snapped;
    // Rounding is unlikely to be why a long trace failed.
    if (!is_past_limit_ && (is_traced || workspace_.get_work_budget() > get_stage_budget() / 10 * 9)) {
      run_stage([&] {
        snapped.constants.snapped_values =
            snap_constants(exact.constants.rounded_magnitudes, exact.constants.bound_magnitudes);
      });
    }
    if (snapped.constants.snapped_values.empty()) {
      return is_traced && !exact.is_proved ? refute_property(exact) : make_undecided();
    }
    if (!run_stage([&] { attempt_proof(snapped, nullptr); })) {
      return make_undecided();
    }
    if (std::optional<Verdict> verdict = confirm_proof(snapped)) {
      return *std::move(verdict);
    }
    return snapped.is_proved ? make_undecided() : refute_property(snapped);
  }

  void inspect_trace(const std::function<void(const Trace&)>& visit_trace) {
    ConstantReader constants;
    Trace trace;
    if (!run_stage([&] { trace = trace_step(problem_, constants, {limits_.max_path_count}); })) {
      // The branch has a witness, but doubles may not reach it: it can be a tie, or narrower than their rounding.
      if (symbolic_exception_) {
        std::rethrow_exception(symbolic_exception_);
      }
      throw Undecidable{describe_failure(reason_)};
    }
    reset_budget();
    try {
      visit_trace(trace);
    } catch (const Unsupported& error) {
      throw Undecidable{describe_failure(error.reason)};
    } catch (const InputError& error) {
      // Without a location, it is a size limit of the arithmetic.
      error.get_location().file.empty() ? throw Undecidable{error.get_cause()} : throw;
    }
  }

 private:
  [[nodiscard]] std::size_t get_stage_budget() const {
    return std::max(min_work, std::min(limits_.max_path_count, SIZE_MAX / work_per_path) * work_per_path);
  }
  /// The author of a model has no option that raises the budget.
  [[nodiscard]] std::string describe_failure(const std::string& reason) const {
    return !problem_.is_user_code && workspace_.get_work_budget() == 0 ? too_many_cases_reason : reason;
  }
  void reset_budget() { workspace_.set_work_budget(get_stage_budget()); }

  /// Returns false if the prover gave up. A UserException or a Timeout passes through.
  bool run_stage(const std::function<void()>& function) {
    reset_budget();
    try {
      function();
      return true;
    } catch (const Unsupported& error) {
      reason_ = error.reason;
    } catch (const FailedRun& failure) {
      reason_ = failure.reason;
      symbolic_exception_ = failure.exception;
      // The exception reaches the caller only if the step throws it on doubles too.
      const Instance instance{Instance::Kind::bounded, limits_.seed};
      run_stage([&] {
        if (const auto point = find_path_point(failure.trace, failure.trace.paths.back(), instance, random_)) {
          replay_path(problem_, failure.trace, failure.trace.paths.back(), *point, instance);
        }
      });
    } catch (const InputError& error) {
      // A size limit of the arithmetic, or a step that did not repeat its decisions.
      reason_ = error.get_cause();
    }
    is_past_limit_ = workspace_.get_work_budget() == 0;
    return false;
  }

  void attempt_proof(Attempt& attempt, const Instance* instance) {
    attempt.trace = trace_step(problem_, attempt.constants, {limits_.max_path_count, instance});
    const Trace& trace = attempt.trace;
    const std::set<double>& rounded = attempt.constants.rounded_magnitudes;
    attempt.tolerance.limit = rounded.empty() ? 0 : relative_constant_tolerance * std::min(*rounded.rbegin(), 10.0);
    if (problem_.property == StepProperty::invariance && instance == nullptr &&
        std::ranges::all_of(trace.paths, [](const Path& path) { return path.result == Path::Result::inside; })) {
      run_stage([&] { attempt.is_proved = prove_invariance(trace, attempt.tolerance); });
    }
    if (!attempt.is_proved) {
      reset_budget();
      attempt.balance = prove_balance(trace, attempt.tolerance);
      attempt.is_proved = attempt.balance.is_proved();
      reason_ = attempt.balance.reason;
      is_past_limit_ = workspace_.get_work_budget() == 0;
    }
  }

  bool confirm_trace(const Trace& trace) {
    return run_stage([&] { verify_trace(problem_, trace, random_); });
  }

  std::optional<Verdict> confirm_proof(const Attempt& attempt) {
    return attempt.is_proved && confirm_trace(attempt.trace) ? std::optional{report_proof(problem_, attempt)}
                                                             : std::nullopt;
  }

  std::optional<Verdict> search_counterexample(const Attempt& attempt, const Instance& instance) {
    const CounterexampleSearch search{problem_, attempt.trace, instance,
                                      attempt.constants.rounded_magnitudes.empty() ? 0 : rounded_constant_uncertainty,
                                      random_};
    std::optional<Verdict> verdict;
    run_stage([&] {
      verdict = refute_by_faulty_path(search);
      if (!verdict && !is_irreversible_) {
        verdict = refute_balance(search, attempt.balance);
        is_irreversible_ = verdict && problem_.property == StepProperty::invariance;
        verdict = is_irreversible_ ? std::nullopt : verdict;
      }
    });
    if (verdict && attempt.constants.has_snapped_constant) {
      verdict->set_tolerance(snapping_tolerance);
    }
    return verdict;
  }

  Verdict refute_property(const Attempt& attempt) {
    std::optional<Verdict> verdict = search_instances(attempt);
    // A missing reverse move is only as reliable as the trace of all other paths.
    const bool needs_trace =
        verdict && verdict->get_cause() != Cause::nan_factor && verdict->get_cause() != Cause::state_outside_support;
    return verdict && (!needs_trace || confirm_trace(attempt.trace)) ? *std::move(verdict) : make_undecided();
  }

  std::optional<Verdict> search_instances(const Attempt& attempt) {
    const std::string proof_reason = reason_;
    const bool has_functions = !attempt.trace.functions.empty();
    for (std::uint64_t i = 0; i < (has_functions ? 3U : 1U); ++i) {
      if (std::optional<Verdict> verdict = search_counterexample(
              attempt, {i == 1 ? Instance::Kind::bounded : Instance::Kind::linear, limits_.seed + i})) {
        return verdict;
      }
    }
    // Concrete functions make more maps invertible, and a flat target gives ties a positive mass.
    for (const Instance::Kind kind : {Instance::Kind::linear, Instance::Kind::flat}) {
      const Instance instance{kind, limits_.seed};
      Attempt concrete{{.snapped_values = attempt.constants.snapped_values}};
      if (has_functions && !is_past_limit_ && problem_.property != StepProperty::invariance &&
          run_stage([&] { attempt_proof(concrete, &instance); })) {
        if (std::optional<Verdict> verdict =
                concrete.is_proved ? std::nullopt : search_counterexample(concrete, instance)) {
          return verdict;
        }
      }
    }
    reason_ = is_irreversible_ ? "the step could not be split into reversible steps; as a whole it is not reversible"
                               : proof_reason;
    return std::nullopt;
  }

  [[nodiscard]] Verdict make_undecided() const { return Verdict::make_undecided(describe_failure(reason_)); }

  const StepProblem& problem_;
  ProofLimits limits_;
  Workspace workspace_;
  Random random_;
  std::string reason_;
  std::exception_ptr symbolic_exception_;
  bool is_past_limit_ = false;
  bool is_irreversible_ = false;
};

}  // namespace

Verdict decide_within_timeout(const StepProblem& problem) {
  try {
    return decide_symbolically(problem, {}, Deadline{default_timeout});
  } catch (const Timeout&) {
    return Verdict::make_undecided(format_default_timeout());
  }
}

void inspect_trace(const StepProblem& problem, const std::function<void(const Trace&)>& visit_trace) {
  try {
    StepProver{problem, {}, Deadline{default_timeout}}.inspect_trace(visit_trace);
  } catch (const UserException& error) {
    std::rethrow_exception(error.exception);
  } catch (const Timeout&) {
    throw Undecidable{format_default_timeout()};
  }
}

Verdict decide_symbolically(const StepProblem& problem, const ProofLimits& limits, const Deadline& deadline) {
  if (!problem.untraceable_reason.empty()) {
    return Verdict::make_undecided(problem.untraceable_reason);
  }
  try {
    return StepProver{problem, limits, deadline}.decide_property();
  } catch (const UserException& error) {
    std::rethrow_exception(error.exception);
  }
}

}  // namespace hastings::prover
