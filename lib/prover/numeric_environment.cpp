#include "prover/numeric_environment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace hastings::prover {
namespace {

double sample_distribution(Random& random, Distribution distribution, std::span<const double> parameters) {
  switch (distribution) {
    case Distribution::uniform:
      return random.uniform(parameters[0], parameters[1]);
    case Distribution::normal:
      return random.normal(parameters[0], parameters[1]);
    case Distribution::truncated_normal:
      return random.truncated_normal(parameters[0], parameters[1], parameters[2], parameters[3]);
    case Distribution::lognormal:
      return random.lognormal(parameters[0], parameters[1]);
    case Distribution::exponential:
      return random.exponential(parameters[0]);
    case Distribution::gamma:
      return random.gamma(parameters[0], parameters[1]);
    case Distribution::beta:
      return random.beta(parameters[0], parameters[1]);
    case Distribution::student_t:
      return random.student_t(parameters[0]);
    case Distribution::cauchy:
      return random.cauchy(parameters[0], parameters[1]);
    default:
      throw std::logic_error{"draw_real: distribution must be continuous and univariate"};
  }
}

}  // namespace

NumericEnvironment::NumericEnvironment(const StepProblem& problem, Instance instance, Random& random,
                                       const Deadline& deadline, LogDensity log_density)
    : problem_{&problem},
      instance_{std::move(instance)},
      random_{&random},
      deadline_{&deadline},
      log_density_{std::move(log_density)},
      log_densities_(problem.space.components.size()),
      gradients_(problem.space.components.size()) {}

double NumericEnvironment::run_step(FlatState<double>& state) {
  const Scope scope{*this};
  call_count_ = 0;
  return problem_->numeric.run_step(state, *this);
}

double NumericEnvironment::replay_step(FlatState<double>& state, std::vector<DrawRecord<double>>& records,
                                       const DrawEditor& replace_values) {
  replace_values_ = replace_values;
  records_ = &records;
  try {
    const double log_ratio = run_step(state);
    records_ = nullptr;
    return log_ratio;
  } catch (...) {
    records_ = nullptr;
    throw;
  }
}

std::size_t NumericEnvironment::get_raw_draw_count() const { return raw_draw_count_; }

void NumericEnvironment::count_call() {
  // An exception is the last resort, since the step may be noexcept. Callers test the deadline between runs.
  constexpr std::size_t calls_per_clock_read = std::size_t{1} << 22U;
  if (++call_count_ % calls_per_clock_read == 0) {
    deadline_->throw_if_expired();
  }
}

void NumericEnvironment::replay_draw(Distribution distribution, std::span<const double> parameters,
                                     std::span<double> values) {
  records_->push_back({distribution, {parameters.begin(), parameters.end()}, {values.begin(), values.end()}});
  if (replace_values_) {
    replace_values_(records_->back());
    std::ranges::copy(records_->back().values, values.begin());
  }
}

double NumericEnvironment::draw_real(Distribution distribution, std::span<const double> parameters) {
  count_call();
  double value = sample_distribution(*random_, distribution, parameters);
  if (records_ != nullptr) {
    replay_draw(distribution, parameters, {&value, 1});
  }
  return value;
}

std::vector<double> NumericEnvironment::draw_dirichlet(std::span<const double> concentrations) {
  count_call();
  std::vector<double> values = random_->dirichlet(concentrations);
  if (records_ != nullptr) {
    replay_draw(Distribution::dirichlet, concentrations, values);
  }
  return values;
}

std::int64_t NumericEnvironment::draw_integer(std::int64_t first, std::int64_t last) {
  count_call();
  const std::int64_t sampled = random_->integer(first, last);
  if (records_ == nullptr) {
    return sampled;
  }
  const std::array bounds{static_cast<double>(first), static_cast<double>(last)};
  auto value = static_cast<double>(sampled);
  replay_draw(Distribution::integer, bounds, {&value, 1});
  // Above 2^53, the conversions to double may have rounded outwards.
  return value >= bounds[1] ? last : std::max(first, static_cast<std::int64_t>(value));
}

std::size_t NumericEnvironment::draw_choice(std::span<const double> weights) {
  count_call();
  auto index = static_cast<double>(random_->choice(weights));
  if (records_ != nullptr) {
    replay_draw(Distribution::choice, weights, {&index, 1});
  }
  return static_cast<std::size_t>(index);
}

std::int64_t NumericEnvironment::draw_poisson(const double& mean) {
  count_call();
  auto count = static_cast<double>(random_->poisson<std::int64_t>(mean));
  if (records_ != nullptr) {
    replay_draw(Distribution::poisson, {&mean, 1}, {&count, 1});
  }
  return static_cast<std::int64_t>(count);
}

std::uint64_t NumericEnvironment::draw_bits() {
  count_call();
  ++raw_draw_count_;
  return (*random_)();
}

std::span<const double> NumericEnvironment::flatten_arguments(const FlatState<double>& state) {
  if (state.integers.empty()) {
    return state.reals;
  }
  arguments_ = state.reals;
  for (const std::int64_t integer : state.integers) {
    arguments_.push_back(static_cast<double>(integer));
  }
  return arguments_;
}

double NumericEnvironment::compute_log_density(const FlatState<double>& state) {
  if (get_current() != this) {
    call_count_ = 0;
  }
  count_call();
  if (!problem_->space.contains(state)) {
    return -std::numeric_limits<double>::infinity();
  }
  const LogDensity& given_density = problem_->numeric.compute_log_density;
  if (given_density || log_density_) {
    const Scope scope{*this};
    return given_density ? given_density(state) : log_density_(state);
  }
  const std::span<const double> arguments = flatten_arguments(state);
  std::optional<InstanceFunction>& function = log_densities_[*state.component];
  if (!function) {
    function = instance_.make_function({.kind = FunctionId::Kind::log_density, .component = *state.component},
                                       arguments.size());
  }
  return function->evaluate(arguments);
}

std::vector<double> NumericEnvironment::compute_gradient(const FlatState<double>& state) {
  count_call();
  std::vector<double> gradient(state.reals.size());
  if (!state.component) {
    return gradient;
  }
  const std::span<const double> arguments = flatten_arguments(state);
  std::vector<InstanceFunction>& functions = gradients_[*state.component];
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    if (i == functions.size()) {
      functions.push_back(instance_.make_function(
          {.kind = FunctionId::Kind::gradient, .component = *state.component, .element = i}, arguments.size()));
    }
    gradient[i] = functions[i].evaluate(arguments);
  }
  return gradient;
}

double NumericEnvironment::call_function(const std::string& name, std::span<const double> arguments) {
  count_call();
  for (const NamedFunction& cached : functions_) {
    if (cached.function.linear.size() == arguments.size() && cached.name == name) {
      return cached.function.evaluate(arguments);
    }
  }
  functions_.push_back({name, instance_.make_function({.name = name}, arguments.size())});
  return functions_.back().function.evaluate(arguments);
}

double NumericEnvironment::get_parameter(const std::string& name, const Interval& range) {
  count_call();
  for (const NamedParameter& cached : parameters_) {
    if (cached.name == name) {
      if (cached.range != range) {
        throw InputError{"Parameter: name " + quote_text(name) + " is used with two different ranges"};
      }
      return cached.value;
    }
  }
  parameters_.push_back({name, range, instance_.select_parameter(name, range).to_double()});
  return parameters_.back().value;
}

}  // namespace hastings::prover
