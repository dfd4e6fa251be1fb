#include "model_problem.hpp"

#include <hastings/detail/step/step_source.hpp>

namespace hastings {
namespace {

StateSpace make_problem_space(const StepModel& model, ProblemKind kind) {
  StateSpace space;
  const auto add_component = [&]() -> StateComponent& {
    const StateBlock index{StateBlock::Kind::integer, 1, Interval::point(space.components.size())};
    return space.components.emplace_back(1, index);
  };
  for (const TargetFlat& flat : model.flats) {
    StateComponent& component = add_component();
    for (const std::size_t index : model.finite_coordinates) {
      const Coordinate& coordinate = model.space.get_coordinate(index);
      component.push_back({StateBlock::Kind::integer, 1, Interval::closed(coordinate.first, coordinate.last)});
    }
    for (const Interval& range : flat.ranges) {
      component.push_back({StateBlock::Kind::real, 1, range});
    }
  }
  if (kind == ProblemKind::unrestricted_proposal) {
    add_component().push_back({StateBlock::Kind::real, model.space.size()});
  }
  return space;
}

/// A transition within the declared ranges needs its reverse, however improbable that is. So the widest range is traced
/// in full, if the paths stay few.
std::size_t select_poisson_count(const StepModel& model) {
  constexpr double max_path_count = 4'096;
  std::size_t max_value_count = 0;
  double state_count = 1;
  for (const std::size_t index : model.finite_coordinates) {
    const std::size_t value_count = model.space.get_coordinate(index).get_value_count();
    max_value_count = std::max(max_value_count, value_count);
    state_count *= static_cast<double>(value_count);
  }
  return state_count * static_cast<double>(max_value_count) <= max_path_count ? max_value_count : 0;
}

std::vector<std::vector<std::string>> list_problem_names(const StepModel& model) {
  std::vector<std::vector<std::string>> names;
  for (const TargetFlat& flat : model.flats) {
    names.push_back({"the index of the flat"});
    for (const std::vector<std::size_t>* indices : {&model.finite_coordinates, &flat.free_coordinates}) {
      for (const std::size_t index : *indices) {
        names.back().push_back(model.space.get_names()[index]);
      }
    }
  }
  return names;
}

/// Sets x' of `evaluator`.
template <class Scalar>
void load_problem_state(const StepModel& model, const FlatState<Scalar>& state, StepEvaluator<Scalar>& evaluator) {
  for (std::size_t i = 0; i < model.finite_coordinates.size(); ++i) {
    evaluator.get_proposed()[model.finite_coordinates[i]] = static_cast<double>(state.integers[i + 1]);
  }
  evaluator.set_proposed(*state.component, state.reals);
}

/// One call of the step or of the log density.
template <class Scalar>
class ModelRun {
 public:
  using TargetValue = typename StepEvaluator<Scalar>::TargetValue;

  ModelRun(const StepModel& model, StepEnvironment<Scalar>& environment, const SetMoveSampler& set_sampler)
      : model_{model}, environment_{environment}, source_{environment}, evaluator_{model}, set_sampler_{set_sampler} {
    for (std::size_t i = 0; i < model.symbols.size(); ++i) {
      evaluator_.get_symbols()[i] = environment.get_parameter(model.symbols[i].name, model.symbols[i].range);
    }
  }

  /// A point of a flat that is also on a lower one belongs to the component of that.
  Scalar compute_log_density(const FlatState<Scalar>& state) {
    if (is_unrestricted(state)) {
      return 0;
    }
    load_problem_state(model_, state, evaluator_);
    const std::optional<TargetValue> target = evaluator_.evaluate_target();
    return target && target->flat_index == state.component ? target->log_density : Scalar{-HUGE_VAL};
  }

  Scalar run_proposal(ProblemKind kind, std::size_t step_index, FlatState<Scalar>& state) {
    if (is_unrestricted(state)) {
      return 0;
    }
    load_problem_state(model_, state, evaluator_);
    if (std::same_as<Scalar, double> && !set_sampler_) {
      // A replay reports an invalid density at the current state, where the trace found it.
      evaluator_.evaluate_target();
    }
    const std::optional<std::size_t> move_index = propose_state(step_index);
    if (!move_index) {
      return 0;
    }
    if (kind == ProblemKind::unrestricted_proposal) {
      const std::span<const Scalar> proposed = evaluator_.get_proposed();
      state = {model_.flats.size(), {std::ssize(model_.flats)}, {proposed.begin(), proposed.end()}};
    } else if (const std::optional<TargetValue> target = evaluator_.evaluate_target()) {
      store_state(target->flat_index, state);
    } else {
      state.component.reset();
      return 0;
    }
    if (kind == ProblemKind::indexed_proposal || kind == ProblemKind::unrestricted_proposal) {
      return static_cast<double>(*move_index);
    }
    return kind == ProblemKind::proposal && model_.has_coded_factors()
               ? evaluator_.compute_coded_log_factor(*move_index)
               : 0;
  }

  void run_whole_step(Rule::Kind rule, std::size_t step_index, FlatState<Scalar>& state) {
    load_problem_state(model_, state, evaluator_);
    const std::optional<TargetValue> current = evaluator_.evaluate_target();
    const std::optional<std::size_t> move_index = current ? propose_state(step_index) : std::nullopt;
    const std::optional<TargetValue> proposed = move_index ? evaluator_.evaluate_target() : std::nullopt;
    if (!proposed) {
      return;
    }
    const auto probability = evaluator_.compute_acceptance(rule, step_index, *move_index, *current, *proposed);
    if (source_.uniform() < convert_to_scalar(probability)) {
      store_state(proposed->flat_index, state);
    }
  }

 private:
  static double convert_to_scalar(LogNumber number) { return number.to_double(); }
  static Symbolic convert_to_scalar(const Symbolic& number) { return number; }

  [[nodiscard]] bool is_unrestricted(const FlatState<Scalar>& state) const {
    return state.component == model_.flats.size();
  }

  /// Copies x' to x, and proposes another x'. Returns the move, or nothing if the state stays.
  std::optional<std::size_t> propose_state(std::size_t step_index) {
    std::ranges::copy(evaluator_.get_proposed(), evaluator_.get_current().begin());
    const std::optional<std::size_t> move_index = evaluator_.select_move(step_index, source_);
    const bool is_moving = move_index && evaluator_.propose_state(*move_index, source_, [&](std::size_t index) {
      return draw_from_set(index);
    }) && !std::ranges::equal(evaluator_.get_current(), evaluator_.get_proposed());
    return is_moving ? move_index : std::nullopt;
  }

  /// Selects a cell uniformly and draws its free variables from the standard normal law. The weight of the run then
  /// replaces their density by that of the cell.
  bool draw_from_set(std::size_t move_index) {
    if constexpr (std::same_as<Scalar, double>) {
      if (set_sampler_) {
        return set_sampler_(move_index, evaluator_, environment_);
      }
    }
    const auto& cells_by_integers = model_.moves[move_index].set_move->cells;
    const auto entry = cells_by_integers.find(evaluator_.get_integers(evaluator_.get_current()));
    if (entry == cells_by_integers.end() || entry->second.empty()) {
      return false;
    }
    const std::vector<MoveCell>& cells = entry->second;
    const MoveCell& cell = cells[source_.integer(std::size_t{0}, cells.size() - 1)];
    Scalar log_weight = log(Scalar{static_cast<double>(cells.size())});
    for (const std::size_t variable : cell.free_variables) {
      const Scalar& value = evaluator_.get_proposed()[variable - model_.space.size()] = source_.normal();
      log_weight += (value * value + log(2 * Expression::get_pi().evaluate([&](std::size_t) { return value; }))) / 2;
    }
    if (!are_satisfied(cell.conditions, evaluator_.get_variables())) {
      return false;
    }
    evaluator_.apply_assignments(cell.assignments);
    environment_.apply_log_weight(log_weight + cell.log_density.evaluate(evaluator_.get_variables()));
    return true;
  }

  void store_state(std::size_t flat_index, FlatState<Scalar>& state) {
    const std::span<const Scalar> proposed = evaluator_.get_proposed();
    const std::vector<std::int64_t>& integers = evaluator_.get_integers(proposed);
    state.component = flat_index;
    state.integers.assign(1, static_cast<std::int64_t>(flat_index));
    state.integers.insert(state.integers.end(), integers.begin(), integers.end());
    state.reals.clear();
    for (const std::size_t index : model_.flats[flat_index].free_coordinates) {
      state.reals.push_back(proposed[index]);
    }
  }

  const StepModel& model_;
  StepEnvironment<Scalar>& environment_;
  StepSource<Scalar> source_;
  StepEvaluator<Scalar> evaluator_;
  const SetMoveSampler& set_sampler_;
};

template <class Scalar>
StepFunctions<Scalar> make_model_functions(const StepModel& model, const ProblemOptions& options,
                                           const SetMoveSampler& set_sampler) {
  const auto run_step = [=, &model](FlatState<Scalar>& state, StepEnvironment<Scalar>& environment) -> Scalar {
    ModelRun<Scalar> run{model, environment, set_sampler};
    if (options.kind == ProblemKind::whole_step) {
      run.run_whole_step(options.rule, options.step_index, state);
      return 0;
    }
    if (options.kind == ProblemKind::whole_sweep) {
      for (std::size_t i = 0; i < model.steps.size(); ++i) {
        run.run_whole_step(options.rule, i, state);
      }
      return 0;
    }
    return run.run_proposal(options.kind, options.step_index, state);
  };
  return {run_step, [&model](const FlatState<Scalar>& state) {
            return ModelRun<Scalar>{model, *StepEnvironment<Scalar>::get_current(), {}}.compute_log_density(state);
          }};
}

}  // namespace

StepProblem make_model_problem(const StepModel& model, const ProblemOptions& options,
                               const SetMoveSampler& set_sampler) {
  const ProblemKind kind = options.kind;
  return {.property = kind == ProblemKind::whole_sweep  ? StepProperty::invariance
                      : kind == ProblemKind::whole_step ? StepProperty::detailed_balance
                                                        : StepProperty::hastings_ratio,
          .space = make_problem_space(model, kind),
          .numeric = make_model_functions<double>(model, options, set_sampler),
          .symbolic = make_model_functions<Symbolic>(model, options, set_sampler),
          .instrumentation = {.detects_mutation = true},
          .is_user_code = false,
          .min_poisson_count = select_poisson_count(model),
          .uses_only_support = options.uses_only_support,
          .coordinate_names = list_problem_names(model)};
}

std::vector<double> expand_problem_state(const StepModel& model, std::span<const double> values) {
  const std::size_t integer_count = 1 + model.finite_coordinates.size();
  const std::span<const double> reals = values.subspan(integer_count);
  FlatState<double> state{static_cast<std::size_t>(values[0]), {}, {reals.begin(), reals.end()}};
  for (const double value : values.first(integer_count)) {
    state.integers.push_back(static_cast<std::int64_t>(value));
  }
  StepEvaluator<double> evaluator{model};
  load_problem_state(model, state, evaluator);
  return {evaluator.get_proposed().begin(), evaluator.get_proposed().end()};
}

}  // namespace hastings
