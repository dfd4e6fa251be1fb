// Runs the phases of a check on Python functions, and carries timeouts and interrupts across both languages.
#include "testing/step_check.hpp"

#include <nanobind/eval.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <cfenv>
#include <cmath>

#include "state_conversion.hpp"
#include "text.hpp"

namespace hastings::python {
namespace {

/// The Python type of prover::Timeout. It is not an Exception, so a handler in the user's step is unlikely to catch it.
nb::handle timeout_type;
/// A runner raises it if the user's code has left the range of doubles, which rules out the point of that run.
nb::handle float_range_error_type;

/// `runner` is a hastings._step_runner.StepRunner.
class PythonStepCheck {
 public:
  PythonStepCheck(StepProperty property, StateSpace space, bool has_log_density, const StepOptions& options)
      : property_{property},
        space_{std::move(space)},
        has_log_density_{has_log_density},
        check_{options, [this] { return poll_interrupt(); }} {}
  PythonStepCheck(const PythonStepCheck&) = delete;
  PythonStepCheck& operator=(const PythonStepCheck&) = delete;
  ~PythonStepCheck() = default;

  Verdict attempt_proof(const nb::object& runner) {
    StepProblem problem = make_problem(runner);
    problem.symbolic = adapt_runner<Symbolic>(runner);
    problem.instrumentation.detects_mutation = true;
    problem.instrumentation.get_location = [&] { return locate_user_code(runner); };
    Verdict verdict = check_.attempt_proof(problem);
    rethrow_interrupt();
    if (!verdict.is_undecided()) {
      for (const nb::handle assumption : runner.attr("list_assumptions")()) {
        verdict.add_note(Verdict::Note::Topic::assumption, encode_text(nb::str{assumption}));
      }
    }
    return verdict;
  }

  Verdict run_tests(const nb::object& runner, const nb::str& missing_proof) {
    StepProblem problem = make_problem(runner);
    problem.instrumentation.get_cost = [&] { return nb::cast<std::size_t>(runner.attr("cost")); };
    Verdict verdict = check_.run_tests(problem, encode_text(missing_proof));
    rethrow_interrupt();
    return verdict;
  }

  /// Called from another thread. It ends a loop that calls nothing in the library.
  void interrupt_user_code() {
    if (call_depth_ > 0) {
      has_async_exception_ = true;
      PyThreadState_SetAsyncExc(thread_id_, timeout_type.ptr());
    }
  }

 private:
  StepProblem make_problem(const nb::object& runner) {
    return {.property = property_, .space = space_, .numeric = adapt_runner<double>(runner)};
  }

  template <class Scalar>
  StepFunctions<Scalar> adapt_runner(const nb::object& runner) {
    StepFunctions<Scalar> functions;
    functions.run_step = [this, &runner, method = nb::object{runner.attr("run_step")}](
                             FlatState<Scalar>& state, StepEnvironment<Scalar>& /*environment*/) {
      const nb::object result = call_user_code(runner, method, state);
      if (result.is_none()) {
        return Scalar{std::nan("")};
      }
      const auto [next_state, log_ratio] = nb::cast<std::pair<StateArgument, nb::object>>(result);
      state = read_state<Scalar>(next_state);
      return read_scalar<Scalar>(log_ratio);
    };
    if (has_log_density_) {
      functions.compute_log_density =
          [this, &runner, method = nb::object{runner.attr("compute_log_density")}](const FlatState<Scalar>& state) {
            const nb::object result = call_user_code(runner, method, state);
            return result.is_none() ? Scalar{std::nan("")} : read_scalar<Scalar>(result);
          };
    }
    return functions;
  }

  /// Returns None after a FloatRangeError.
  template <class Scalar>
  nb::object call_user_code(const nb::object& runner, const nb::object& method, const FlatState<Scalar>& state) {
    constexpr bool is_symbolic = std::same_as<Scalar, Symbolic>;
    check_.get_deadline().throw_if_expired();
    try {
      const CallScope scope{*this};
      return method(make_state_tuple(state), is_symbolic);
    } catch (nb::python_error& error) {
      if (error.matches(float_range_error_type)) {
        std::feraiseexcept(FE_OVERFLOW);
        return nb::none();
      }
      if (error.matches(PyExc_Exception)) {
        // The tracer quotes the exception of an outermost call.
        if (is_symbolic && call_depth_ == 0) {
          throw std::runtime_error{encode_text(nb::str{runner.attr("describe_exception")(error.value())})};
        }
        throw;
      }
      record_interrupt(error);
      throw prover::Timeout{};
    }
  }

  struct CallScope {
    explicit CallScope(PythonStepCheck& owner) : check{owner} { ++check.call_depth_; }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    ~CallScope() {
      if (--check.call_depth_ == 0 && std::exchange(check.has_async_exception_, false)) {
        check.consume_async_exception();
      }
    }

    PythonStepCheck& check;
  };

  /// A pending exception would be raised outside the check, so an empty evaluation receives it. Cancelling it through
  /// PyThreadState_SetAsyncExc would make Python 3.11 loop forever in the next traced call.
  void consume_async_exception() noexcept {
    try {
      nb::eval("None", nb::dict{});
    } catch (const nb::python_error& error) {
      record_interrupt(error);
    }
  }

  /// Called in the handler of `error`.
  void record_interrupt(const nb::python_error& error) {
    if (!error.matches(timeout_type) && !error.matches(PyExc_Exception)) {
      interrupt_ = std::current_exception();
    }
  }

  /// The prover calls this inside its own handlers, so an interrupt is stored, and not thrown.
  std::string locate_user_code(const nb::object& runner) {
    try {
      return encode_text(nb::str{runner.attr("get_location")()});
    } catch (const nb::python_error& error) {
      record_interrupt(error);
      return "";
    }
  }

  bool poll_interrupt() {
    if (!interrupt_ && PyErr_CheckSignals() != 0) {
      interrupt_ = std::make_exception_ptr(nb::python_error{});
    }
    return static_cast<bool>(interrupt_);
  }

  void rethrow_interrupt() {
    if (interrupt_) {
      std::rethrow_exception(std::exchange(interrupt_, nullptr));
    }
  }

  StepProperty property_;
  StateSpace space_;
  bool has_log_density_;
  StepCheck check_;
  decltype(PyThread_get_thread_ident()) thread_id_ = PyThread_get_thread_ident();
  int call_depth_ = 0;
  bool has_async_exception_ = false;
  /// KeyboardInterrupt, SystemExit or the like, which ends the check as a timeout does.
  std::exception_ptr interrupt_;
};

}  // namespace

void bind_step_check(nb::module_& module) {
  timeout_type = PyErr_NewException("hastings._core.CheckTimeout", PyExc_BaseException, nullptr);
  float_range_error_type = PyErr_NewException("hastings._core.FloatRangeError", nullptr, nullptr);
  module.attr("FloatRangeError") = float_range_error_type;
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    try {
      std::rethrow_exception(exception);
    } catch (const prover::Timeout&) {
      PyErr_SetNone(timeout_type.ptr());
    }
  });

  nb::enum_<StepProperty>(module, "StepProperty")
      .value("hastings_ratio", StepProperty::hastings_ratio)
      .value("detailed_balance", StepProperty::detailed_balance)
      .value("invariance", StepProperty::invariance);

  const StepOptions defaults;
  nb::class_<PythonStepCheck>(module, "StepCheck", "The timeout counts from construction.")
      .def(
          "__init__",
          [](PythonStepCheck* self, StepProperty property, const StateSpace& space, bool has_log_density,
             double timeout, std::size_t max_path_count, std::size_t draw_count, std::uint64_t seed,
             double false_alarm_rate) {
            new (self) PythonStepCheck{
                property,
                space,
                has_log_density,
                {std::chrono::duration<double>{timeout}, max_path_count, draw_count, seed, false_alarm_rate}};
          },
          nb::arg("step_property"), nb::arg("space"), nb::arg("has_log_density"), nb::arg("timeout"),
          nb::arg("max_path_count"), nb::arg("draw_count"), nb::arg("seed"), nb::arg("false_alarm_rate"))
      .def("attempt_proof", &PythonStepCheck::attempt_proof, nb::arg("runner"))
      .def("run_tests", &PythonStepCheck::run_tests, nb::arg("runner"), nb::arg("missing_proof"))
      .def("interrupt_user_code", &PythonStepCheck::interrupt_user_code);

  module.attr("DEFAULT_TIMEOUT") = defaults.timeout.count();
  module.attr("DEFAULT_MAX_PATH_COUNT") = defaults.max_path_count;
  module.attr("DEFAULT_DRAW_COUNT") = defaults.draw_count;
  module.attr("DEFAULT_SEED") = defaults.seed;
  module.attr("DEFAULT_FALSE_ALARM_RATE") = defaults.false_alarm_rate;
}

}  // namespace hastings::python
