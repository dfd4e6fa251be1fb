// Connects the operations of Symbolic to the tape of the current run.
#pragma once

#include <exception>
#include <functional>
#include <hastings/detail/prover/step_problem.hpp>

#include "prover/deadline.hpp"
#include "prover/tape.hpp"

namespace hastings::prover {

/// The run is the current one of its thread for its lifetime.
///
/// No exception of the prover may pass through the user's code, which may catch it or be noexcept. So a run that cannot
/// continue is stopped: it stores the cause, and the step finishes on the doubles of one point of its region.
class SymbolicRun {
 public:
  SymbolicRun(CaseEnumerator& cases, ConstantReader& constants, std::size_t max_decision_count,
              const StepInstrumentation& instrumentation);
  SymbolicRun(const SymbolicRun&) = delete;
  SymbolicRun& operator=(const SymbolicRun&) = delete;
  ~SymbolicRun();

  /// Null if this thread has no run.
  static SymbolicRun* get_current();

  /// Returns `symbolic()`, or else `concrete()` if the run is stopped, or if `symbolic` throws and so stops it.
  template <class SymbolicFunction, class ConcreteFunction>
  auto call_guarded(const SymbolicFunction& symbolic, const ConcreteFunction& concrete) {
    if (!is_on_own_thread()) {
      return concrete();
    }
    if (!is_stopped_) {
      try {
        if (cases_.get_decision_count() < max_decision_count_) {
          return symbolic();
        }
        stop_run(nullptr);
      } catch (const Truncation&) {
        stop_run(nullptr);
      } catch (Unsupported& error) {
        prefix_location(error);
        stop_run(std::current_exception());
      } catch (...) {
        stop_run(std::current_exception());
      }
    }
    count_concrete_call();
    return concrete();
  }

  /// The first `error` is stored. Without one, the run is truncated.
  void stop_run(std::exception_ptr error);
  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  /// Also throws if a symbolic scalar was used on another thread during the run.
  void rethrow_error() const;
  [[nodiscard]] const Deadline& get_deadline() const { return deadline_; }

  // These may throw, and require that the run is not stopped.

  [[nodiscard]] Tape& get_tape() { return tape_; }
  [[nodiscard]] CaseEnumerator& get_cases() { return cases_; }
  Tape::Index get_index(const Symbolic& value);
  [[nodiscard]] Symbolic make_symbolic(Tape::Index index) const;
  Symbolic make_symbolic(ExtendedForm value) { return make_symbolic(tape_.add_value(std::move(value))); }
  const ExtendedForm& evaluate_symbolic(const Symbolic& value) { return tape_.evaluate_node(get_index(value)); }

  /// Arbitrary unless the run is stopped.
  [[nodiscard]] double get_double(const Symbolic& value) const;

 private:
  /// Records a use on another thread.
  [[nodiscard]] bool is_on_own_thread() const;
  void count_concrete_call();
  void prefix_location(Unsupported& error) const;

  CaseEnumerator& cases_;
  Tape tape_;
  std::size_t max_decision_count_;
  const StepInstrumentation& instrumentation_;
  SymbolicRun* previous_;
  std::uint32_t id_;
  Deadline deadline_;
  std::uint64_t initial_foreign_use_count_;
  bool is_stopped_ = false;
  std::exception_ptr error_;
  std::vector<double> doubles_;
  std::size_t concrete_call_count_ = 0;
};

}  // namespace hastings::prover
