#include "prover/symbolic_environment.hpp"

#include <fmt/format.h>

#include <numeric>

#include "prover/draw_laws.hpp"
#include "prover/evaluator.hpp"
#include "prover/formula_text.hpp"
#include "prover/functions.hpp"

namespace hastings::prover {
namespace {

/// A loop of discrete draws is truncated below this probability, which is about 1e-13.
constexpr double min_log_path_probability = -30;
constexpr std::size_t min_truncated_draw_count = 8;
constexpr int max_poisson_mean = 500;
constexpr std::uint64_t max_integer_count = 1'000'000;
const Instance completion_instance{Instance::Kind::bounded, 1};

bool has_valid_integers(const StateComponent& component, std::span<const std::int64_t> integers) {
  auto integer = integers.begin();
  for (const StateBlock& block : component) {
    for (std::size_t i = 0; i < block.size && block.kind == StateBlock::Kind::integer; ++i) {
      if (!block.range.contains(*integer++)) {
        return false;
      }
    }
  }
  return true;
}

std::vector<Form> append_integers(std::vector<Form> reals, const std::vector<std::int64_t>& integers) {
  reals.insert(reals.end(), integers.begin(), integers.end());
  return reals;
}

}  // namespace

template <class SymbolicFunction, class ConcreteFunction>
auto SymbolicEnvironment::dispatch_call(const SymbolicFunction& symbolic, const ConcreteFunction& concrete) {
  return run_.call_guarded(symbolic, [&] {
    if (!numeric_environment_) {
      numeric_environment_.emplace(problem_, completion_instance, random_, run_.get_deadline());
    }
    return static_cast<decltype(symbolic())>(concrete(*numeric_environment_));
  });
}

std::vector<double> SymbolicEnvironment::get_doubles(std::span<const Symbolic> values) const {
  std::vector<double> doubles;
  std::ranges::transform(values, std::back_inserter(doubles),
                         [&](const Symbolic& value) { return run_.get_double(value); });
  return doubles;
}

FlatState<double> SymbolicEnvironment::get_doubles(const FlatState<Symbolic>& state) const {
  return {state.component, state.integers, get_doubles(state.reals)};
}

std::vector<Form> SymbolicEnvironment::evaluate_finite(std::span<const Symbolic> values, std::string_view subject) {
  std::vector<Form> forms;
  for (const Symbolic& value : values) {
    const ExtendedForm& extended = run_.evaluate_symbolic(value);
    if (!extended.is_finite()) {
      throw Unsupported{fmt::format("an argument of {} may be {}", subject, extended.non_finite)};
    }
    forms.push_back(extended.form);
  }
  return forms;
}

PathDraw SymbolicEnvironment::start_draw(Distribution distribution, std::span<const Symbolic> parameters) {
  PathDraw draw{{distribution, {}, {}}};
  draw.guard_index = cases_.get_region().get_guards().size();
  draw.decision_index = cases_.get_options().size();
  for (const Symbolic& parameter : parameters) {
    draw.record.parameters.push_back(run_.evaluate_symbolic(parameter));
  }
  return draw;
}

void SymbolicEnvironment::require_parameter(const PathDraw& draw, const Form& form, Signs signs) {
  if (!cases_.decide_condition(form, signs)) {
    throw InvalidDraw{{"a parameter of " + get_distribution_name(draw.record.distribution) + " may be invalid"}};
  }
}

std::vector<Symbolic> SymbolicEnvironment::trace_continuous_draw(Distribution distribution,
                                                                 std::span<const Symbolic> parameters) {
  PathDraw draw = start_draw(distribution, parameters);
  const bool is_dirichlet = distribution == Distribution::dirichlet;
  require_parameter(draw, parameters.size(), positive);
  Form remainder = 1;
  for (std::size_t i = 0; i < (is_dirichlet ? parameters.size() - 1 : 1); ++i) {
    draw.variables.push_back(intern_variable(Variable::Role::draw, variable_count_++));
    remainder = remainder - draw.record.values.emplace_back(ExtendedForm{Form{draw.variables.back()}}).form;
  }
  if (is_dirichlet) {
    draw.record.values.push_back({remainder});
  }
  const DrawLaw law = describe_law(draw.record);
  for (const Form& condition : law.parameter_conditions) {
    require_parameter(draw, condition, positive);
  }
  const std::vector<Guard>& guards = cases_.get_region().get_guards();
  const std::ptrdiff_t guard_count = std::ssize(guards);
  for (const Form& condition : law.support_conditions) {
    cases_.assume_condition(condition, positive);
  }
  draw.support_guards.assign(guards.begin() + guard_count, guards.end());
  draw.log_density = compute_draw_log_density(draw.record, cases_.get_region());
  std::vector<Symbolic> values;
  values.reserve(draw.record.values.size());
  for (const ExtendedForm& value : draw.record.values) {
    values.push_back(run_.make_symbolic(value));
  }
  if (distribution == Distribution::uniform && draw.record.parameters[0].form.is_empty() &&
      draw.record.parameters[1].form == 1) {
    uniform_nodes_.emplace_back(path_.draws.size(), run_.get_index(values[0]));
  }
  path_.draws.push_back(std::move(draw));
  return values;
}

void SymbolicEnvironment::mark_threshold_draws() {
  for (const auto& [draw_index, node] : uniform_nodes_) {
    path_.draws[draw_index].is_threshold = !run_.get_tape().is_operand(node);
  }
}

void SymbolicEnvironment::truncate_improbable_path() const {
  if (discrete_draw_count_ >= min_truncated_draw_count && log_probability_ < min_log_path_probability) {
    throw Truncation{};
  }
}

void SymbolicEnvironment::finish_discrete_draw(PathDraw draw, const Rational& value, Form log_probability) {
  ++discrete_draw_count_;
  log_probability_ += is_constant(log_probability) ? evaluate_constant(log_probability).to_double() : 0;
  draw.record.values.push_back({value});
  draw.log_density = std::move(log_probability);
  path_.draws.push_back(std::move(draw));
}

std::size_t SymbolicEnvironment::trace_choice(std::span<const Symbolic> weights) {
  truncate_improbable_path();
  PathDraw draw = start_draw(Distribution::choice, weights);
  const std::vector<Form> forms = evaluate_finite(weights, "choice");
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    require_parameter(draw, forms[i], zero | positive);
    if (cases_.decide_condition(forms[i], positive)) {
      indices.push_back(i);
    }
  }
  require_parameter(draw, indices.size(), positive);
  const std::size_t index = indices[cases_.decide_option(Decision::make_choice(indices.size()))];
  const GuardedRegion& region = cases_.get_region();
  finish_discrete_draw(std::move(draw), index,
                       compute_log_abs(forms[index], region) - compute_log_abs(compute_sum(forms), region));
  return index;
}

std::int64_t SymbolicEnvironment::trace_poisson(const Symbolic& mean) {
  PathDraw draw = start_draw(Distribution::poisson, {&mean, 1});
  const Form rate = evaluate_finite({&mean, 1}, "poisson")[0];
  require_parameter(draw, rate, zero | positive);
  if (cases_.decide_condition(rate, zero)) {
    finish_discrete_draw(std::move(draw), 0, 0);
    return 0;
  }
  const End upper = cases_.get_region().compute_range(rate).upper;
  if (!upper.is_bounded() || upper.value > max_poisson_mean) {
    throw Unsupported{fmt::format("the mean of poisson, {}, may exceed {}", format_form(rate), max_poisson_mean)};
  }
  // Chernoff's bound: log P(K >= k) <= k - m + k log(m / k) for k > m, which increases with the mean m.
  const double max_mean = upper.value.to_double() * (1 + 1e-9);
  const auto bound_log_tail = [&](double k) { return k - max_mean + k * std::log(max_mean / k); };
  auto tail_start =
      std::max(static_cast<std::int64_t>(max_mean) + 1, static_cast<std::int64_t>(problem_.min_poisson_count));
  while (bound_log_tail(static_cast<double>(tail_start)) > min_log_path_probability - 1) {
    ++tail_start;
  }
  const auto value = static_cast<std::int64_t>(
      cases_.decide_option(Decision::make_integer(0, static_cast<std::uint64_t>(tail_start))));
  if (value == tail_start) {
    finish_discrete_draw(std::move(draw), value, Rational::from_double(min_log_path_probability));
    throw Truncation{};
  }
  const GuardedRegion& region = cases_.get_region();
  finish_discrete_draw(std::move(draw), value,
                       value * compute_log_abs(rate, region) - rate - compute_lgamma(value + 1, region));
  return value;
}

void SymbolicEnvironment::record_call(const std::vector<Form>& arguments) {
  if (std::ranges::find(path_.calls, arguments) == path_.calls.end()) {
    path_.calls.push_back(arguments);
  }
}

Symbolic SymbolicEnvironment::trace_call(const FunctionId& function, const std::vector<Form>& arguments) {
  trace_.functions.emplace(function, arguments.size());
  const Symbolic value = run_.make_symbolic(
      {instance_ == nullptr ? make_call(function, arguments) : instantiate_function(*instance_, function, arguments)});
  if (function.kind != FunctionId::Kind::gradient) {
    calls_.push_back({function, {}, value});
    for (const Form& argument : arguments) {
      calls_.back().arguments.push_back(run_.make_symbolic({argument}));
    }
  }
  return value;
}

double SymbolicEnvironment::get_call_offset(const FunctionId& function, std::span<const double> arguments) const {
  double min_distance = HUGE_VAL;
  double offset = 0;
  for (const TracedCall& call : calls_) {
    if (call.function != function || call.arguments.size() != arguments.size()) {
      continue;
    }
    const std::vector<double> point = get_doubles(call.arguments);
    const double distance = std::inner_product(point.begin(), point.end(), arguments.begin(), 0.0, std::plus{},
                                               [](double a, double b) { return std::abs(a - b); });
    if (distance < min_distance) {
      min_distance = distance;
      offset = run_.get_double(call.value) - completion_instance.make_function(function, point.size()).evaluate(point);
    }
  }
  return offset;
}

std::optional<std::vector<Form>> SymbolicEnvironment::evaluate_state_in_space(const FlatState<Symbolic>& state,
                                                                              bool is_rejectable) {
  if (!state.component || !has_valid_integers(problem_.space.components[*state.component], state.integers)) {
    return std::nullopt;
  }
  std::vector<Form> coordinates;
  for (const Symbolic& real : state.reals) {
    const ExtendedForm& value = run_.evaluate_symbolic(real);
    if (!value.is_finite()) {
      return std::nullopt;
    }
    coordinates.push_back(value.form);
  }
  const auto is_satisfied = [&](const Constraint& constraint) {
    const bool holds = cases_.decide_condition(constraint.form, constraint.signs);
    // The cause may be rounding, and a real density would not reject the state.
    if (!holds && is_rejectable && constraint.signs == zero) {
      throw Unsupported{"the sum of a simplex differs from 1 by " + format_form(constraint.form)};
    }
    return holds;
  };
  return std::ranges::all_of(trace_.charts[*state.component].list_constraints(coordinates), is_satisfied)
             ? std::optional{std::move(coordinates)}
             : std::nullopt;
}

Symbolic SymbolicEnvironment::draw_real(Distribution distribution, std::span<const Symbolic> parameters) {
  return dispatch_call(
      [&] { return trace_continuous_draw(distribution, parameters)[0]; },
      [&](NumericEnvironment& numeric) { return numeric.draw_real(distribution, get_doubles(parameters)); });
}

std::vector<Symbolic> SymbolicEnvironment::draw_dirichlet(std::span<const Symbolic> concentrations) {
  return dispatch_call([&] { return trace_continuous_draw(Distribution::dirichlet, concentrations); },
                       [&](NumericEnvironment& numeric) {
                         const std::vector<double> values = numeric.draw_dirichlet(get_doubles(concentrations));
                         return std::vector<Symbolic>{values.begin(), values.end()};
                       });
}

std::int64_t SymbolicEnvironment::draw_integer(std::int64_t first, std::int64_t last) {
  const auto trace_integer = [&] {
    truncate_improbable_path();
    PathDraw draw = start_draw(Distribution::integer, {});
    draw.record.parameters = {{first}, {last}};
    const Rational count = Rational{last} - first + 1;
    require_parameter(draw, count, positive);
    if (count > max_integer_count) {
      throw Unsupported{fmt::format("integer({}, {}) has too many values", first, last)};
    }
    const auto lower = static_cast<std::uint64_t>(first);
    const auto value = static_cast<std::int64_t>(
        lower + cases_.decide_option(Decision::make_integer(lower, static_cast<std::uint64_t>(last))));
    finish_discrete_draw(std::move(draw), value, -compute_log_abs(count, {}));
    return value;
  };
  return dispatch_call(trace_integer, [&](NumericEnvironment& numeric) { return numeric.draw_integer(first, last); });
}

std::size_t SymbolicEnvironment::draw_choice(std::span<const Symbolic> weights) {
  return dispatch_call([&] { return trace_choice(weights); },
                       [&](NumericEnvironment& numeric) { return numeric.draw_choice(get_doubles(weights)); });
}

std::int64_t SymbolicEnvironment::draw_poisson(const Symbolic& mean) {
  return dispatch_call([&] { return trace_poisson(mean); },
                       [&](NumericEnvironment& numeric) { return numeric.draw_poisson(run_.get_double(mean)); });
}

std::uint64_t SymbolicEnvironment::draw_bits() {
  return dispatch_call(
      []() -> std::uint64_t {
        throw Unsupported{
            "the step uses the source as an engine (as <random> does), or passes only doubles to a Parameter or an "
            "UnknownFunction"};
      },
      [](NumericEnvironment& numeric) { return numeric.draw_bits(); });
}

void SymbolicEnvironment::apply_log_weight(const Symbolic& log_weight) {
  run_.call_guarded(
      [&] {
        path_.log_weight = path_.log_weight + evaluate_finite({&log_weight, 1}, "the weight")[0];
      },
      [] {});
}

Symbolic SymbolicEnvironment::compute_log_density(const FlatState<Symbolic>& state) {
  // The user's log density is called outside `dispatch_call`, so that its exceptions reach the step.
  const auto trace_unknown_density = [&]() -> std::optional<Symbolic> {
    const std::optional<std::vector<Form>> reals = evaluate_state_in_space(state, true);
    if (!reals || problem_.symbolic.compute_log_density) {
      return reals ? std::nullopt : std::optional<Symbolic>{-HUGE_VAL};
    }
    record_call(*reals);
    return trace_call({FunctionId::Kind::log_density, {}, *state.component}, append_integers(*reals, state.integers));
  };
  const std::optional<Symbolic> value = dispatch_call(trace_unknown_density, [&](NumericEnvironment& numeric) {
    std::vector<double> arguments = get_doubles(state.reals);
    arguments.insert(arguments.end(), state.integers.begin(), state.integers.end());
    return Symbolic{numeric.compute_log_density(get_doubles(state)) +
                    get_call_offset({FunctionId::Kind::log_density, {}, state.component.value_or(0)}, arguments)};
  });
  return value ? *value : problem_.symbolic.compute_log_density(state);
}

std::vector<Symbolic> SymbolicEnvironment::compute_gradient(const FlatState<Symbolic>& state) {
  const auto trace_gradient = [&] {
    if (!state.component) {
      throw Unsupported{"the argument of the gradient may have the shape of no component"};
    }
    const std::vector<Form> reals = evaluate_finite(state.reals, "the gradient");
    record_call(reals);
    const std::vector<Form> arguments = append_integers(reals, state.integers);
    std::vector<Symbolic> gradient;
    gradient.reserve(reals.size());
    for (std::size_t i = 0; i < reals.size(); ++i) {
      gradient.push_back(trace_call({FunctionId::Kind::gradient, {}, *state.component, i}, arguments));
    }
    return gradient;
  };
  return dispatch_call(trace_gradient, [&](NumericEnvironment& numeric) {
    const std::vector<double> gradient = numeric.compute_gradient(get_doubles(state));
    return std::vector<Symbolic>{gradient.begin(), gradient.end()};
  });
}

Symbolic SymbolicEnvironment::call_function(const std::string& name, std::span<const Symbolic> arguments) {
  return dispatch_call(
      [&] {
        const std::vector<Form> forms = evaluate_finite(arguments, name);
        record_call(forms);
        return trace_call({FunctionId::Kind::named, name}, forms);
      },
      [&](NumericEnvironment& numeric) {
        const std::vector<double> values = get_doubles(arguments);
        return numeric.call_function(name, values) + get_call_offset({FunctionId::Kind::named, name}, values);
      });
}

Symbolic SymbolicEnvironment::get_parameter(const std::string& name, const Interval& range) {
  return dispatch_call(
      [&] {
        const Atom* parameter =
            intern_atom({.kind = Atom::Kind::variable, .variable = {Variable::Role::parameter, 0, name, range}});
        trace_.parameters.insert(parameter);
        return run_.make_symbolic({Form{parameter}});
      },
      [&](NumericEnvironment& numeric) { return numeric.get_parameter(name, range); });
}

}  // namespace hastings::prover
