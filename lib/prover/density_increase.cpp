#include "prover/density_increase.hpp"

#include <queue>

#include "prover/chart.hpp"
#include "prover/local_flow.hpp"
#include "prover/point_search.hpp"
#include "prover/replay.hpp"
#include "prover/reversal.hpp"

namespace hastings::prover {
namespace {

constexpr std::array candidate_scales{1.0, 0.1, 4.0, 0.01};
constexpr std::size_t candidate_state_count = 24;
/// A state is abandoned if its estimate after the first number of bisections shows no increase.
constexpr std::size_t pilot_bisection_count = 150;
constexpr std::size_t max_bisection_count = 4'000;
constexpr double min_estimated_ratio = 1.01;
/// The initial intervals end at these powers of 2 on either side of each center.
constexpr int min_interval_exponent = -12;
constexpr int max_interval_exponent = 12;
/// Of the neighbourhood of the state, relative to its coordinates.
constexpr double neighbourhood_radius = 0x1p-40;

/// A density in the current state and at most one other variable.
struct MassIntegrand {
  std::vector<Guard> guards;
  Form log_weight;
  /// Null for a point mass.
  const Atom* variable = nullptr;
  /// The mass may be concentrated near this value of `variable`, or near 0.
  Form center{};
};

void append_staying_integrands(const Trace& trace, const Path& path, std::vector<MassIntegrand>& integrands) {
  for (const FlowTerm& term : build_flow_terms(trace, path)) {
    if (term.draws.size() > 1) {
      continue;
    }
    MassIntegrand& integrand = integrands.emplace_back(MassIntegrand{term.region.get_guards(), term.get_log_weight()});
    for (const PathDraw& draw : path.draws) {
      if (!draw.variables.empty() && term.draws.contains(draw.variables[0])) {
        integrand.variable = draw.variables[0];
        integrand.center = draw.record.parameters[0].form;
      }
    }
  }
}

/// The mass that stays in each stratum, and the mass that arrives, as a function of the state there.
std::map<Stratum, std::vector<MassIntegrand>> build_mass_integrands(const Trace& trace) {
  std::map<Stratum, std::vector<MassIntegrand>> integrands;
  std::vector<FlowTerm> terms;
  for (const Path& path : trace.paths) {
    if (trace.is_staying(path)) {
      append_staying_integrands(trace, path, integrands[path.from]);
    } else if (path.result == Path::Result::inside) {
      for (FlowTerm& term : build_flow_terms(trace, path)) {
        std::ranges::move(change_to_chart(std::move(term)), std::back_inserter(terms));
      }
    }
  }
  std::erase_if(terms, [](const FlowTerm& term) { return !term.latent_centers.empty(); });
  std::map<std::pair<Stratum, Stratum>, std::vector<const FlowTerm*>> charts;
  for (const FlowClass& flow_class : classify_terms(terms)) {
    if (flow_class[0]->free_outputs.size() <= 1) {
      charts[{flow_class[0]->from, flow_class[0]->to}].push_back(flow_class[0]);
    }
  }
  for (const FlowTerm& arrival : terms) {
    for (const FlowTerm* chart : charts[{arrival.to, arrival.from}]) {
      const std::optional<TransposedTerm> transposed =
          have_same_changes(arrival, *chart) ? transpose_term(arrival, *chart, {}, make_base_region(*chart))
                                             : std::nullopt;
      if (!transposed) {
        continue;
      }
      MassIntegrand& integrand =
          integrands[arrival.to].emplace_back(MassIntegrand{transposed->region.get_guards(), transposed->log_weight});
      for (const std::size_t index : chart->free_outputs) {
        integrand.variable = intern_variable(Variable::Role::next, index);
        integrand.center = index < chart->from_count ? Form{intern_variable(Variable::Role::current, index)} : Form{};
      }
      break;
    }
  }
  return integrands;
}

/// Sums the integrands at one state, relative to the target's density there.
class MassIntegrator {
 public:
  MassIntegrator(Assignment<Ball> neighbourhood, Ball log_density)
      : balls_{std::move(neighbourhood)}, point_{round_point(balls_)}, log_density_{std::move(log_density)} {}

  void add_integrand(const MassIntegrand& integrand) {
    if (integrand.variable == nullptr) {
      add_interval(integrand, 0, 1, 0);
      return;
    }
    std::set<double> endpoints;
    for (const double center : {0.0, Evaluator{point_}.evaluate_form(integrand.center)}) {
      for (int exponent = min_interval_exponent; std::isfinite(center) && exponent <= max_interval_exponent;
           ++exponent) {
        endpoints.insert({center - std::ldexp(1.0, exponent), center, center + std::ldexp(1.0, exponent)});
      }
    }
    for (auto lower = endpoints.begin(); std::next(lower) != endpoints.end(); ++lower) {
      add_interval(integrand, *lower, *std::next(lower), 0);
    }
  }

  /// Bisects the intervals whose lower bounds are furthest below their estimates.
  bool certify_increase() {
    for (std::size_t i = 0; (lower_sum_ - Ball{1.0}).get_sign() <= 0; ++i) {
      if (intervals_.empty() || i == max_bisection_count ||
          (i >= pilot_bisection_count && estimate_sum_ < min_estimated_ratio)) {
        return false;
      }
      const MassInterval interval = intervals_.top();
      intervals_.pop();
      lower_sum_ = lower_sum_ - Ball{interval.lower_bound};
      estimate_sum_ -= interval.estimate;
      const double midpoint = std::midpoint(interval.lower, interval.upper);
      add_interval(*interval.integrand, interval.lower, midpoint, interval.priority / 2);
      add_interval(*interval.integrand, midpoint, interval.upper, interval.priority / 2);
    }
    return true;
  }

 private:
  struct MassInterval {
    friend bool operator<(const MassInterval& a, const MassInterval& b) { return a.priority < b.priority; }

    const MassIntegrand* integrand;
    double lower;
    double upper;
    double lower_bound = 0;
    double estimate = 0;
    double priority = 0;
  };

  /// `default_priority` applies if the weight is undefined at the midpoint.
  void add_interval(const MassIntegrand& integrand, double lower, double upper, double default_priority) {
    const Ball width = Ball{upper} - Ball{lower};
    if (integrand.variable != nullptr) {
      Ball& range = balls_[integrand.variable] = Ball{lower} + width * Ball{0.5};
      range.add_radius(width * Ball{0.5});
      point_[integrand.variable] = std::midpoint(lower, upper);
    }
    Evaluator on_interval{balls_};
    bool is_inside = true;
    for (const Guard& guard : integrand.guards) {
      const std::optional<bool> holds = evaluate_guard(guard, on_interval);
      if (!holds.value_or(true)) {
        return;
      }
      is_inside = is_inside && holds;
    }
    MassInterval interval{&integrand, lower, upper};
    if (const Ball log_weight = is_inside ? on_interval.evaluate_form(integrand.log_weight) - log_density_ : Ball{};
        is_inside && log_weight.is_finite()) {
      interval.lower_bound = std::max(0.0, (exp(Ball{log_weight.get_bound(-1)}) * width).get_bound(-1));
    }
    Evaluator at_midpoint{point_};
    const double mass =
        std::exp(at_midpoint.evaluate_form(integrand.log_weight) - log_density_.to_double()) * (upper - lower);
    const bool contains_midpoint = std::ranges::all_of(
        integrand.guards, [&](const Guard& guard) { return evaluate_guard(guard, at_midpoint).value_or(false); });
    interval.estimate = std::isfinite(mass) && contains_midpoint ? mass : interval.lower_bound;
    interval.priority = std::isfinite(mass) ? std::min(1.0, mass - interval.lower_bound) : default_priority;
    lower_sum_ = lower_sum_ + Ball{interval.lower_bound};
    estimate_sum_ += interval.estimate;
    if (integrand.variable != nullptr) {
      intervals_.push(interval);
    }
  }

  Assignment<Ball> balls_;
  Assignment<double> point_;
  Ball log_density_;
  std::priority_queue<MassInterval> intervals_;
  /// The exact sum of the lower bounds is in this ball.
  Ball lower_sum_;
  double estimate_sum_ = 0;
};

/// `point` is a point of `path`, whose density is therefore the target's.
bool has_density_increase(const Path& path, const Assignment<double>& point,
                          const std::vector<MassIntegrand>& integrands) {
  Assignment<Ball> neighbourhood = convert_to_balls(point);
  for (auto& [variable, value] : neighbourhood) {
    if (variable->variable.role == Variable::Role::current) {
      value.add_radius(Ball{neighbourhood_radius} * (abs(value) + Ball{neighbourhood_radius}));
    }
  }
  Evaluator evaluator{neighbourhood};
  const Ball log_density = evaluator.evaluate_form(path.log_density);
  if (!log_density.is_finite() || !std::ranges::all_of(path.region.get_guards(), [&](const Guard& guard) {
        return evaluate_guard(guard, evaluator).value_or(false);
      })) {
    return false;
  }
  std::erase_if(neighbourhood, [](const auto& entry) { return entry.first->variable.role == Variable::Role::draw; });
  MassIntegrator integrator{std::move(neighbourhood), log_density};
  for (const MassIntegrand& integrand : integrands) {
    integrator.add_integrand(integrand);
  }
  return integrator.certify_increase();
}

}  // namespace

std::optional<DensityIncrease> find_density_increase(const Trace& trace) {
  std::map<Stratum, std::vector<MassIntegrand>> integrands = build_mass_integrands(trace);
  Random random{1};
  for (std::size_t i = 0; i < candidate_state_count && !trace.paths.empty(); ++i) {
    const Path& path = trace.paths[random.draw_index(trace.paths.size())];
    const std::optional<Assignment<double>> point = find_path_point(trace, path, {Instance::Kind::flat, 1}, random, {},
                                                                    candidate_scales[i % candidate_scales.size()]);
    if (!point || !has_density_increase(path, *point, integrands[path.from])) {
      continue;
    }
    DensityIncrease increase{path.from, {}, {}};
    for (const Atom* variable : trace.charts[path.from.component].get_variables()) {
      increase.reals.push_back(point->at(variable));
    }
    for (const Atom* parameter : trace.parameters) {
      increase.parameters.emplace(parameter->variable.name, point->at(parameter));
    }
    return increase;
  }
  return std::nullopt;
}

}  // namespace hastings::prover
