#include "step_conversion.hpp"

#include <algorithm>

#include "kernel/described_proposal.hpp"
#include "move_compiler.hpp"
#include "target_builder.hpp"
#include "validation.hpp"

namespace hastings {

std::shared_ptr<const StepModel> convert_to_step_model(const Model& model) {
  constexpr std::size_t max_piece_count = 100;
  const auto throw_undecidable = []() -> Kernel { throw Undecidable{"the model has no form for the prover"}; };
  const Pieces& pieces = model.target.value().get_pieces();
  if (model.kernel || model.rule.formula || model.rule.needs_densities() ||
      pieces.atoms.get_atoms().size() + pieces.cells.size() > max_piece_count ||
      std::ranges::any_of(pieces.cells,
                          [](const Cell& cell) { return cell.value.is_branch() || cell.value.is_zero(); })) {
    throw_undecidable();
  }
  const auto result = std::make_shared<StepModel>();
  result->space = model.space;
  result->finite_coordinates = model.space.get_finite_coordinates();
  TargetBuilder target{model.space, {}, {}};
  target.add_measure(*model.target, {});
  result->flats = std::move(target).build_flats();
  for (const auto& [name, kernel] : build_proposal_sweep(model).steps) {
    if (kernel.get_description() == nullptr) {
      throw_undecidable();
    }
    StepModel::Step& step = result->steps.emplace_back(StepModel::Step{name, {}});
    for (const auto& move : kernel.get_description()->get_descriptions()) {
      step.move_indices.push_back(result->moves.size());
      result->moves.push_back(compile_move(*result, {move->get_description()},
                                           [&](const MoveDescription& /*move*/) { return throw_undecidable(); }));
    }
  }
  result->is_sweep = model.sweep.has_value();
  result->set_rule(model.rule);
  validate_formulas(*result);
  return result;
}

}  // namespace hastings
