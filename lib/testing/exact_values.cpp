#include "exact_values.hpp"

#include <algorithm>
#include <cmath>
#include <hastings/chain/analysis.hpp>

#include "exact/arb.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// The evaluation limit of quadrature. It is low because a summary prints few digits.
constexpr double summary_evaluation_count = 1e5;
constexpr std::size_t max_coupled_coordinate_count = 6;
constexpr std::size_t max_lumped_piece_count = 200;

Amount integrate_within_budget(const Pieces& pieces) {
  const bool is_too_expensive = std::ranges::any_of(pieces.cells, [](const Cell& cell) {
    return cell.value.is_branch() && cell.region.get_dimension() > max_coupled_coordinate_count;
  });
  return is_too_expensive
             ? Amount::make_unknown()
             : Amount{pieces.atoms.compute_total()} + integrate_cells(pieces.cells, summary_evaluation_count);
}

Amount divide_integrals(const Amount& numerator, const Amount& denominator) {
  return numerator.is_infinite() ? numerator : numerator / denominator;
}

std::size_t count_pieces(const Pieces& pieces) { return pieces.atoms.get_atoms().size() + pieces.cells.size(); }

void add_exact_errors(SampleReport& report, const Kernel& kernel, const Measure& target) {
  const std::optional<Lumping> lumping = lump_exactly(kernel, target);
  const double draw_count = static_cast<double>(report.run.steps) * static_cast<double>(report.run.chains);
  for (std::size_t i = 0; lumping && i < report.coordinates.size(); ++i) {
    const Analysis analysis =
        analyze(*lumping, target,
                {.function = Function{target.space(), Expression::make_variable(i)}, .precision = Precision::floating});
    if (const Amount& variance = analysis.moments.value().asymptotic_variance; variance.is_finite()) {
      report.coordinates[i].exact_mcse = std::sqrt(std::max(variance.to_double(), 0.0) / draw_count);
    }
  }
}

}  // namespace

Amount compute_dimension_fraction(const Measure& measure, const Amount& mass, std::size_t dimension) {
  Pieces pieces{dimension == 0 ? measure.get_pieces().atoms : AtomTable{measure.space()}, {}};
  std::ranges::copy_if(measure.get_pieces().cells, std::back_inserter(pieces.cells),
                       [&](const Cell& cell) { return cell.region.get_dimension() == dimension; });
  return clamp_probability(integrate_within_budget(pieces) / mass);
}

void add_exact_moments(SampleReport& report, const Measure& target, const Amount& mass) {
  const auto compute_mean = [&](const Expression& function) {
    return divide_integrals(integrate_within_budget(reweight_pieces(target.get_pieces(), {target.space(), function})),
                            mass);
  };
  for (std::size_t i = 0; i < report.coordinates.size(); ++i) {
    SampleReport::Quantity& quantity = report.coordinates[i];
    const Amount mean = quantity.exact_mean = compute_mean(Expression::make_variable(i));
    if (!mean.is_finite()) {
      quantity.exact_variance = mean;
      continue;
    }
    // The second moment is taken about a point near the mean, to avoid cancellation between approximate integrals.
    const Rational centre = mean.is_exact() ? floor(mean.exact()) : round_to_binary(mean.get_estimate(), 64);
    const Amount second_moment = compute_mean(pow(Expression::make_variable(i) - centre, 2));
    quantity.exact_variance =
        second_moment.is_infinite() ? second_moment : clamp_below(second_moment - (mean - centre) * (mean - centre), 0);
  }
}

void add_exact_rates(SampleReport& report, const Model& model, const Sampler& sampler, const Sweep& exact_sweep,
                     const Amount& mass) {
  const Measure& target = model.target.value();
  const Sweep proposal_sweep = build_proposal_sweep(model);
  std::vector<Amount> proposed_masses(report.moves.size());
  std::vector<Amount> accepted_masses(report.moves.size());
  std::size_t cell_count = 0;
  for (std::size_t step_index = 0; step_index < exact_sweep.steps.size(); ++step_index) {
    const std::vector<Move>& moves = exact_sweep.steps[step_index].kernel.get_moves();
    for (std::size_t move_index = 0; move_index < moves.size(); ++move_index) {
      const std::size_t report_index = sampler.get_move_index(step_index, move_index);
      const JointMeasure accepted_flow = flow(target, moves[move_index]);
      cell_count += accepted_flow.get_pieces().cells.size();
      proposed_masses[report_index] =
          proposed_masses[report_index] +
          integrate_within_budget(
              flow(target, proposal_sweep.steps[step_index].kernel.get_moves()[move_index]).get_pieces());
      accepted_masses[report_index] =
          accepted_masses[report_index] + integrate_within_budget(accepted_flow.get_pieces());
    }
  }
  Amount total_accepted_mass = 0;
  for (std::size_t i = 0; i < report.moves.size(); ++i) {
    report.moves[i].exact_acceptance = clamp_probability(accepted_masses[i] / proposed_masses[i]);
    total_accepted_mass = total_accepted_mass + accepted_masses[i];
  }
  // With several steps, one move can undo another, so the accepted masses do not determine the move rate.
  if (exact_sweep.steps.size() == 1) {
    report.move_rate.exact = clamp_probability(total_accepted_mass / mass);
    if (report.run.thin == 1 && cell_count + count_pieces(target.get_pieces()) <= max_lumped_piece_count) {
      add_exact_errors(report, exact_sweep.steps.front().kernel, target);
    }
  }
}

}  // namespace hastings
