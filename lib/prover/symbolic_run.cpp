#include "prover/symbolic_run.hpp"

#include <atomic>
#include <numbers>

#include "prover/feasibility.hpp"
#include "prover/formula_text.hpp"
#include "prover/functions.hpp"

namespace hastings {

namespace {

/// Stands for an unknown value. It is a valid parameter of every draw.
constexpr double arbitrary_value = 0.5;

}  // namespace

struct SymbolicAccess {
  static Symbolic make_node(std::uint32_t run_id, std::uint32_t node_index) {
    Symbolic value;
    value.constant_ = arbitrary_value;
    value.node_index_ = node_index;
    value.run_id_ = run_id;
    return value;
  }
  static double get_constant(const Symbolic& value) { return value.constant_; }
  static std::uint32_t get_node_index(const Symbolic& value) { return value.node_index_; }
  static std::uint32_t get_run_id(const Symbolic& value) { return value.run_id_; }
};

namespace prover {
namespace {

thread_local SymbolicRun* current_run = nullptr;
std::atomic<std::uint32_t> last_run_id = 0;
/// The uses of a run's scalars or source on a thread that cannot record them.
std::atomic<std::uint64_t> foreign_use_count = 0;

constexpr std::size_t completion_work = 2'000'000;
constexpr std::chrono::seconds completion_timeout{1};
constexpr std::size_t clock_period = 1 << 20;

/// The node of a run has no value outside it.
double read_constant(const Symbolic& value) {
  if (SymbolicAccess::get_run_id(value) != 0) {
    ++foreign_use_count;
  }
  return SymbolicAccess::get_constant(value);
}

/// Calls `symbolic(run)` in a run that is not stopped, and otherwise `concrete(get_double)`.
template <class SymbolicFunction, class ConcreteFunction>
auto dispatch_operation(const SymbolicFunction& symbolic, const ConcreteFunction& concrete) {
  SymbolicRun* run = current_run;
  const auto call_concrete = [&] {
    return concrete(
        [&](const Symbolic& value) { return run != nullptr ? run->get_double(value) : read_constant(value); });
  };
  return run != nullptr ? run->call_guarded([&] { return symbolic(*run); }, call_concrete) : call_concrete();
}

}  // namespace

SymbolicRun::SymbolicRun(CaseEnumerator& cases, ConstantReader& constants, std::size_t max_decision_count,
                         const StepInstrumentation& instrumentation)
    : cases_{cases},
      tape_{cases, constants},
      max_decision_count_{max_decision_count},
      instrumentation_{instrumentation},
      previous_{std::exchange(current_run, this)},
      id_{++last_run_id * 2 + 1},
      deadline_{Workspace::get_current().get_deadline()},
      initial_foreign_use_count_{foreign_use_count} {}
SymbolicRun::~SymbolicRun() { current_run = previous_; }
SymbolicRun* SymbolicRun::get_current() { return current_run; }

void SymbolicRun::stop_run(std::exception_ptr error) {
  error_ = error_ ? error_ : std::move(error);
  if (std::exchange(is_stopped_, true)) {
    return;
  }
  Workspace& workspace = Workspace::get_current();
  const std::size_t remaining_work = workspace.get_work_budget();
  // The step's invariants hold only at a point that agrees with its comparisons so far.
  try {
    workspace.set_work_budget(completion_work);
    workspace.set_deadline(Deadline{completion_timeout});
    Assignment<double> point = collect_witnesses(cases_.get_region());
    Random random{1};
    for (const Atom& atom : workspace.get_atoms()) {
      if (atom.kind == Atom::Kind::variable || atom.kind == Atom::Kind::call) {
        const Interval& range = atom.variable.range;
        point.try_emplace(&atom, range == Interval{} ? random.uniform() : get_midpoint(range).to_double());
      }
    }
    Evaluator evaluator{point};
    doubles_ = tape_.compute_doubles([&](const Form& form) { return evaluator.evaluate_form(form); });
  } catch (...) {
    doubles_ = tape_.compute_doubles([](const Form& /*form*/) { return arbitrary_value; });
  }
  workspace.set_work_budget(remaining_work);
  workspace.set_deadline(deadline_);
}

void SymbolicRun::rethrow_error() const {
  if (error_) {
    std::rethrow_exception(error_);
  }
  if (foreign_use_count != initial_foreign_use_count_) {
    throw Unsupported{"the step uses symbolic scalars on another thread"};
  }
}

bool SymbolicRun::is_on_own_thread() const {
  if (current_run != this) {
    ++foreign_use_count;
  }
  return current_run == this;
}

Tape::Index SymbolicRun::get_index(const Symbolic& value) {
  const std::uint32_t run_id = SymbolicAccess::get_run_id(value);
  if (run_id != 0 && run_id != id_) {
    throw Unsupported{"the step uses a value from an earlier call"};
  }
  return run_id == 0 ? tape_.add_constant(SymbolicAccess::get_constant(value)) : SymbolicAccess::get_node_index(value);
}

Symbolic SymbolicRun::make_symbolic(Tape::Index index) const { return SymbolicAccess::make_node(id_, index); }

double SymbolicRun::get_double(const Symbolic& value) const {
  return is_stopped_ && SymbolicAccess::get_run_id(value) == id_ ? doubles_[SymbolicAccess::get_node_index(value)]
                                                                 : SymbolicAccess::get_constant(value);
}

void SymbolicRun::prefix_location(Unsupported& error) const {
  if (const std::string location = instrumentation_.get_location ? instrumentation_.get_location() : "";
      !location.empty()) {
    error.reason = location + ": " + error.reason;
  }
}

void SymbolicRun::count_concrete_call() {
  // Only an exception can end a loop that does not terminate.
  if (++concrete_call_count_ % clock_period == 0) {
    deadline_.throw_if_expired();
  }
}

}  // namespace prover

using prover::dispatch_operation;
using prover::SymbolicRun;

Symbolic::Symbolic(const Rational& value)
    : Symbolic{dispatch_operation([&](SymbolicRun& run) { return run.make_symbolic({value}); },
                                  [&](const auto& /*get_double*/) { return Symbolic{value.to_double()}; })} {}

Symbolic Symbolic::get_pi() {
  return dispatch_operation([](SymbolicRun& run) { return run.make_symbolic({prover::make_pi()}); },
                            [](const auto& /*get_double*/) { return Symbolic{std::numbers::pi}; });
}

Symbolic Symbolic::apply_operation(Operation operation, const Symbolic& left, const Symbolic& right) {
  return dispatch_operation(
      [&](SymbolicRun& run) {
        const prover::Tape::Index left_index = run.get_index(left);
        return run.make_symbolic(run.get_tape().add_operation(
            operation, left_index, prover::is_binary(operation) ? run.get_index(right) : left_index));
      },
      [&](const auto& get_double) {
        return Symbolic{prover::apply_to_doubles(operation, get_double(left), get_double(right))};
      });
}

bool Symbolic::test_relation(Relation relation, const Symbolic& left, const Symbolic& right) {
  return dispatch_operation(
      [&](SymbolicRun& run) {
        const prover::Tape::Index left_index = run.get_index(left);
        return run.get_tape().test_relation(relation, left_index, run.get_index(right));
      },
      [&](const auto& get_double) { return prover::compare_doubles(relation, get_double(left), get_double(right)); });
}

double Symbolic::to_double() const {
  return dispatch_operation(
      [&](SymbolicRun& run) {
        const prover::ExtendedForm& value = run.evaluate_symbolic(*this);
        if (!prover::is_constant(value.form)) {
          throw prover::Unsupported{"the step converts " + prover::format_form(value.form) +
                                    " to a floating-point type"};
        }
        return prover::evaluate_constant(value.form).to_double() + value.non_finite;
      },
      [&](const auto& get_double) { return get_double(*this); });
}

}  // namespace hastings
