#include <hastings/detail/check/kernel_report.hpp>

#include "measure/evaluator.hpp"

namespace hastings {
namespace {

std::optional<Pieces> compute_staying_probability(const KernelReport& report, const Measure& domain) {
  PiecesBuilder atom_outflow_builder{report.state_space};
  PartialIntegral integral;
  for (const Pieces& densities : report.move_densities) {
    atom_outflow_builder.add_atoms(densities.atoms.compute_first_marginal());
    for (const Cell& cell : densities.cells) {
      integrate_out_pointwise(cell, report.state_space.size(), integral);
    }
  }
  if (!integral.is_exact()) {
    return std::nullopt;
  }
  // Every summand contributes at each of its points, so all are given the same rank.
  const std::size_t state_size = report.state_space.size();
  const Function cell_outflow{
      report.state_space,
      std::make_shared<const PieceTable>(Pieces{AtomTable{report.state_space}, std::move(integral.exact_summands)},
                                         std::vector<Flat>{}, state_size)};
  const Function atom_outflow{report.state_space,
                              std::make_shared<const PieceTable>(std::move(atom_outflow_builder).build_pieces())};
  const Function staying_function{{domain.get_support(), atom_outflow, cell_outflow},
                                  [](std::span<const RankedValue> values) {
                                    return RankedValue{1 - values[1].value - values[2].value, 0};
                                  }};
  std::vector<Cell> cells;
  for_each_value(staying_function, domain.get_support_table()->get_pieces(), [&](const Cell& cell) {
    cells.push_back(cell);
    return true;
  });
  return Pieces{AtomTable{report.state_space}, merge_cells(std::move(cells), BoundaryPolicy::merge)};
}

}  // namespace

KernelReport build_kernel_report(const Kernel& kernel, const Measure& domain) {
  const Function domain_indicator{{domain.get_support().apply_to_current()}, [](std::span<const RankedValue> values) {
                                    return RankedValue{values[0].is_present() ? 1 : 0, 0};
                                  }};
  const Kernel restricted_kernel = kernel.multiply_by_weight(
      [&](const Move& /*unused*/, const Transitions& /*unused*/) -> const Function& { return domain_indicator; });
  KernelReport report{get_common_space(kernel.get_state_space(), domain.space()), {}, {}};
  for (std::size_t dimension = 0; dimension <= report.state_space.size(); ++dimension) {
    report.move_densities.push_back(compute_densities(restricted_kernel, dimension));
  }
  report.staying_probability = compute_staying_probability(report, domain);
  return report;
}

}  // namespace hastings
