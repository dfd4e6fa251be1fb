#include <fmt/format.h>

#include <algorithm>
#include <hastings/kernel/compose.hpp>
#include <hastings/measure/builders.hpp>

#include "described_proposal.hpp"
#include "exact/work_budget.hpp"

namespace hastings {

Kernel mixture(const std::vector<std::pair<Rational, Kernel>>& components) {
  if (components.empty()) {
    throw InputError{"mixture: components must contain at least one kernel, got 0"};
  }
  Space state_space = components.front().second.get_state_space();
  Rational total_probability;
  std::vector<Move> moves;
  double relative_error = 0;
  for (std::size_t index = 0; index < components.size(); ++index) {
    const auto& [probability, kernel] = components[index];
    state_space = get_common_space(state_space, kernel.get_state_space());
    total_probability += probability;
    relative_error = std::max(relative_error, kernel.get_relative_error());
    if (probability.get_sign() < 0) {
      throw InputError{fmt::format("mixture: the probability of components[{}] must be non-negative, got {}", index,
                                   probability.to_string())};
    }
    if (total_probability > 1) {
      throw InputError{fmt::format("mixture: the probabilities of components[0..{}] must sum to at most 1, got {}",
                                   index, total_probability.to_string())};
    }
    const Function weight{state_space.pairs(), Expression{probability}};
    const Kernel scaled_kernel = kernel.multiply_by_weight(
        [&](const Move& /*unused*/, const Transitions& /*unused*/) -> const Function& { return weight; });
    std::ranges::copy(scaled_kernel.get_moves(), std::back_inserter(moves));
  }
  return {state_space, std::move(moves), relative_error};
}

bool is_finite(const Kernel& kernel) {
  return std::ranges::all_of(kernel.get_moves(), [](const Move& move) {
    return std::ranges::all_of(move.parts,
                               [](const Transitions& part) { return part.table->get_pieces().cells.empty(); });
  });
}

Kernel product(const Kernel& first, const Kernel& second) {
  const Space pair_space = get_common_space(first.get_pair_space(), second.get_pair_space());
  if (!is_finite(first) || !is_finite(second)) {
    throw Undecidable{
        fmt::format("only finite kernels can be composed exactly, but the {} kernel has continuous pieces",
                    is_finite(first) ? "second" : "first")};
  }
  const AtomTable first_atoms = compute_atoms(first);
  const AtomTable second_atoms = compute_atoms(second);
  const std::shared_ptr<const PointTable> points = merge_tables(first_atoms.get_points(), second_atoms.get_points());
  const auto add_diagonal = [&](const AtomTable& off_diagonal) {
    const AtomTable table = off_diagonal.reindex_points(points);
    const AtomTable exit_probabilities = table.compute_first_marginal();
    std::vector<Atom> diagonal_atoms;
    diagonal_atoms.reserve(points->size());
    for (PointId state = 0; state < points->size(); ++state) {
      diagonal_atoms.push_back(
          {state, state,
           exit_probabilities.find_value(state) == nullptr ? 1 : 1 - *exit_probabilities.find_value(state)});
    }
    return add_scaled_table(table, 1, table.with_atoms(std::move(diagonal_atoms)));
  };
  const AtomTable left_matrix = add_diagonal(first_atoms);
  const AtomTable right_matrix = add_diagonal(second_atoms);
  std::vector<Atom> entries;
  std::vector<Rational> row_accumulator(points->size());
  std::vector<PointId> non_zero_columns;
  for (PointId from = 0; from < points->size(); ++from) {
    for (const Atom& left_entry : left_matrix.get_row(from)) {
      charge_work(right_matrix.get_row(left_entry.to).size(), 60);
      for (const Atom& right_entry :
           left_entry.value.is_zero() ? std::span<const Atom>{} : right_matrix.get_row(left_entry.to)) {
        if (row_accumulator[right_entry.to].is_zero() && !right_entry.value.is_zero()) {
          non_zero_columns.push_back(right_entry.to);
        }
        row_accumulator[right_entry.to] += left_entry.value * right_entry.value;
      }
    }
    std::ranges::sort(non_zero_columns);
    for (const PointId to : std::exchange(non_zero_columns, {})) {
      entries.push_back({from, to, std::exchange(row_accumulator[to], {})});
    }
    limits::atoms.validate_count(entries.size());
  }
  return {pair_space.get_state_space(),
          {Move::from_pieces(pair_space, {left_matrix.with_atoms(std::move(entries)), {}})},
          first.get_relative_error() + second.get_relative_error()};
}

Kernel power(const Kernel& kernel, std::size_t step_count) {
  if (step_count <= 1) {
    return step_count == 1 ? kernel : Kernel{kernel.get_state_space(), {}};
  }
  const Kernel half_power = power(kernel, step_count / 2);
  const Kernel even_power = product(half_power, half_power);
  return step_count % 2 == 0 ? even_power : product(even_power, kernel);
}

Kernel Sweep::compose_steps() const {
  Kernel result = steps.at(0).kernel;
  for (const Step& sweep_step : std::span{steps}.subspan(1)) {
    result = product(result, sweep_step.kernel);
  }
  return result;
}

Kernel concatenate_moves(const Sweep& sweep) {
  const Space state_space = sweep.steps.at(0).kernel.get_state_space();
  if (std::ranges::all_of(sweep.steps, [](const Sweep::Step& step) { return step.kernel.get_description(); })) {
    DescribedProposal::Descriptions descriptions;
    for (const Sweep::Step& sweep_step : sweep.steps) {
      std::ranges::copy(sweep_step.kernel.get_description()->get_descriptions(), std::back_inserter(descriptions));
    }
    return {std::make_shared<const DescribedProposal>(std::move(descriptions)), state_space};
  }
  std::vector<Move> moves;
  for (const Sweep::Step& sweep_step : sweep.steps) {
    std::ranges::copy(sweep_step.kernel.get_moves(), std::back_inserter(moves));
  }
  return {state_space, std::move(moves)};
}

Measure step(const Measure& law, const Kernel& kernel) {
  const JointMeasure step_flow = flow(law, kernel);
  const Pieces staying_mass = add_scaled_pieces(law.get_pieces(), -1, first_marginal(step_flow).get_pieces());
  return {step_flow.space().get_state_space(),
          sum_pieces(add_scaled_pieces(staying_mass, 1, second_marginal(step_flow).get_pieces()))};
}

Measure step(const Measure& law, const Sweep& sweep) {
  Measure result = law;
  for (const Sweep::Step& sweep_step : sweep.steps) {
    result = step(result, sweep_step.kernel);
  }
  return result;
}

Row row(const Sweep& sweep, const Point& from) {
  if (sweep.steps.size() == 1) {
    return row(sweep.steps.front().kernel, from);
  }
  const Measure initial_law = dirac(sweep.steps.at(0).kernel.get_state_space(), from);
  const Measure final_law = step(initial_law, sweep);
  const Rational* mass_at_start = final_law.get_pieces().atoms.find_value(from);
  const Rational staying_probability = mass_at_start == nullptr ? 0 : *mass_at_start;
  return {from,
          staying_probability,
          {final_law.space(),
           sum_pieces(add_scaled_pieces(final_law.get_pieces(), -staying_probability, initial_law.get_pieces()))}};
}

}  // namespace hastings
