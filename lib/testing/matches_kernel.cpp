#include <fmt/format.h>

#include <hastings/measure/builders.hpp>
#include <hastings/testing/statistical_tests.hpp>
#include <limits>

#include "bin_counts.hpp"
#include "geometry/projection.hpp"
#include "numeric/numeric_value.hpp"

namespace hastings {
namespace {

constexpr std::size_t min_draw_count = 3;
constexpr std::size_t max_draw_count = 1'024;
constexpr std::size_t max_piece_count = 16;
/// Rows are added while their total cost is at most this value. An atom costs 1.
constexpr double cost_budget = 100'000;
constexpr std::size_t pilot_step_count = 64;

/// Chains use the random streams with indices from 1.
constexpr std::uint64_t test_stream_index = 0;

/// The approximate cost of constructing `cell` in a row and integrating it over its bins. Elapsed time would not be
/// reproducible.
double estimate_cell_cost(const Cell& cell) {
  const bool is_constant_box = cell.region.get_non_axis_aligned_faces().empty() && cell.value.is_constant();
  const double complexity = is_constant_box ? 1
                                            : std::pow(4, cell.region.get_dimension()) +
                                                  static_cast<double>(estimate_evaluation_cost(cell.value)) / 8;
  return cell.region.get_dimension() == 0 ? 1 : 100 * complexity;
}

/// A point slightly above the values of `state`, as the sampler interprets them, so that it lies on no boundary.
Point make_generic_point(const ModelState& state) {
  Point point = state.to_exact_point();
  for (std::size_t i = 0; i < point.size(); ++i) {
    const double magnitude = std::max(std::abs(state.values[i]), std::numeric_limits<double>::min());
    const Rational perturbation =
        pow(Rational{2}, std::ilogb(magnitude) - std::numeric_limits<double>::digits - 7) * (i + 1);
    point[i] = state.flat.is_free(i) ? point[i] + perturbation : (*state.flat.get_formula(i))(point);
  }
  return point;
}

struct StartRow {
  RowBins row;
  /// The number of times that the start state was drawn.
  std::uint64_t multiplicity;
};

/// Builds the binned rows of start states. Each batch of states requires one computation of the flow.
class StartRowBuilder {
 public:
  StartRowBuilder(const Kernel& kernel, const StepFunction& step, Random& random)
      : kernel_{kernel}, step_{step}, random_{random} {}

  void add_states(const std::vector<ModelState>& states) {
    MeasureBuilder new_states{kernel_.get_state_space()};
    std::map<Point, std::pair<const ModelState*, std::vector<Cell>>> rows;
    for (const ModelState& state : states) {
      if (Point point = make_generic_point(state); multiplicities_[point]++ == 0) {
        new_states.add_atom(point, 1);
        rows[std::move(point)].first = &state;
      }
    }
    const std::size_t state_size = kernel_.get_state_space().size();
    for_each_piece(flow(std::move(new_states).build(), kernel_).get_pieces(), [&](const Cell& cell) {
      // Given x, a transposed cell is free only in its first half.
      const Cell transposed_cell = transpose_cell(cell, 1);
      rows.at(find_simple_point(Region{cell.region.get_flat().truncate_coordinates(state_size)}))
          .second.push_back({transposed_cell.region.truncate_coordinates(state_size), transposed_cell.value});
      total_cost += estimate_cell_cost(cell);
      return true;
    });
    for (const auto& [point, row] : rows) {
      RowBins::States pilot_states(pilot_step_count, row.first->values);
      for (std::vector<double>& state : pilot_states) {
        step_(*row.first, state, random_);
      }
      bins_.emplace(point, RowBins{*row.first, row.second, pilot_states, bins_.size()});
    }
    state_count += states.size();
  }

  std::vector<StartRow> build_rows() && {
    std::vector<StartRow> result;
    result.reserve(bins_.size());
    for (auto& [point, row] : bins_) {
      result.push_back({std::move(row), multiplicities_.at(point)});
    }
    return result;
  }

  double total_cost = 0;
  std::size_t state_count = 0;

 private:
  const Kernel& kernel_;
  const StepFunction& step_;
  Random& random_;
  std::map<Point, std::uint64_t> multiplicities_;
  std::map<Point, RowBins> bins_;
};

struct MoveResult {
  Verdict verdict;
  double detectable_error;
};

MoveResult test_move(const StepFunction& step, const Kernel& kernel, const TargetDraws& target_draws,
                     const MatchOptions& options, double budget_fraction, Random& random) {
  validate_false_alarm_rate(options.false_alarm_rate);
  StartRowBuilder builder{kernel, step, random};
  const auto get_remaining_capacity = [&] {
    const double count = (budget_fraction * cost_budget / std::max(builder.total_cost, 1.0) - 1) *
                         static_cast<double>(builder.state_count);
    return static_cast<std::size_t>(
        std::clamp(count, 0.0, static_cast<double>(max_draw_count - std::min(max_draw_count, builder.state_count))));
  };
  const auto add_draws = [&](std::size_t count) {
    std::vector<ModelState> batch;
    std::generate_n(std::back_inserter(batch), count, [&] { return target_draws(random); });
    builder.add_states(batch);
  };
  add_draws(min_draw_count);
  builder.add_states(target_draws.draw_from_each_piece(std::min(max_piece_count, get_remaining_capacity()), random));
  while (get_remaining_capacity() > builder.state_count / 4) {
    add_draws(std::min(get_remaining_capacity(), 8 * builder.state_count));
  }
  const std::uint64_t steps_per_state = options.steps / builder.state_count + 1;
  const std::vector<StartRow> start_rows = std::move(builder).build_rows();
  BinCounts bin_counts;
  for (const auto& [row, multiplicity] : start_rows) {
    bin_counts.count_steps(row, multiplicity * steps_per_state, step, random);
  }
  Verdict verdict = bin_counts.make_verdict(kernel.get_state_space(), start_rows.size(), options.false_alarm_rate);
  if (verdict.holds() && !target_draws.is_exact()) {
    verdict.add_note(Verdict::Note::Topic::caution,
                     "the target has no exact sampler, so the start states may miss most of its mass");
  }
  return {std::move(verdict), bin_counts.get_detectable_error(options.false_alarm_rate)};
}

}  // namespace

Verdict matches_kernel(const StepFunction& step, const Kernel& kernel, const Measure& target,
                       const MatchOptions& options) {
  Random random{options.seed, test_stream_index};
  return test_move(step, {get_common_space(target.space(), kernel.get_state_space()), kernel.get_moves()},
                   TargetDraws{target}, options, 1, random)
      .verdict;
}

Verdict matches_kernel(const Sampler& sampler, const Sweep& exact_sweep, const TargetDraws& target_draws,
                       const MatchOptions& options) {
  const std::size_t sweep_length = exact_sweep.steps.size();
  if (sweep_length != sampler.get_sweep_length()) {
    throw InputError{fmt::format("matches_kernel: exact_sweep must have the sampler's sweep length {}, got {}",
                                 sampler.get_sweep_length(), sweep_length)};
  }
  get_common_space(sampler.get_space(), exact_sweep.steps.front().kernel.get_state_space());
  Random random{options.seed, test_stream_index};
  Chain chain{sampler, Random{random(), test_stream_index}};
  const auto move_fraction = 1 / static_cast<double>(sweep_length);
  const MatchOptions move_options{options.seed, options.false_alarm_rate * move_fraction, options.steps / sweep_length};
  std::optional<MoveResult> reported_result;
  for (std::size_t step_index = 0; step_index < sweep_length && !(reported_result && reported_result->verdict.fails());
       ++step_index) {
    const StepFunction run_step = [&](const ModelState& from, std::span<double> to, Random& /*unused*/) {
      chain.set_state(from);
      chain.step(step_index);
      std::ranges::copy(chain.values(), to.begin());
    };
    MoveResult result =
        test_move(run_step, exact_sweep.steps[step_index].kernel, target_draws, move_options, move_fraction, random);
    Verdict& verdict = result.verdict;
    if (sweep_length > 1) {
      verdict.holds()
          ? verdict.set_reason("each move of the sweep; for the one with the least power, " + verdict.get_reason())
          : verdict.set_move({exact_sweep.steps[step_index].name});
    }
    if (!reported_result || is_worse(verdict, reported_result->verdict) ||
        (reported_result->verdict.holds() && result.detectable_error > reported_result->detectable_error)) {
      reported_result = std::move(result);
    }
  }
  return reported_result.value().verdict;
}

}  // namespace hastings
