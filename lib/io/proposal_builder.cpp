#include <algorithm>

#include "kernel/described_proposal.hpp"
#include "model_sections.hpp"

namespace hastings {
namespace {

bool has_formula(const MoveDescription& move) { return move.weight || !move.probability.is_constant(); }

/// Adds two opposite corners of the bounding box of `atoms`.
void add_atom_support(const AtomTable& atoms, ProposalBuilder& builder) {
  if (atoms.empty()) {
    return;
  }
  Point min_corner = atoms.get_point(atoms.get_atoms().front());
  Point max_corner = min_corner;
  Point buffer;
  for (const Atom& atom : atoms.get_atoms()) {
    const std::span<const Rational> point = atoms.get_points()->load_point(atom.from, buffer);
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (point[i] < min_corner[i]) {
        min_corner[i] = point[i];
      } else if (point[i] > max_corner[i]) {
        max_corner[i] = point[i];
      }
    }
  }
  builder.add_support(Region::from_point(min_corner));
  builder.add_support(Region::from_point(max_corner));
}

}  // namespace

ProposalBuilder::ProposalBuilder(const Model& model, const std::string& state) : space_{model.space} {
  if (!state.empty()) {
    add_support(Region::from_point(
        run_with_location({}, "the starting state", [&] { return parse_state(space_, state, model.parameters); })));
  }
}

void ProposalBuilder::add_support(const Region& region) {
  Box extended_box;
  for (std::size_t i = 0; i < region.size(); ++i) {
    extended_box.push_back(
        compute_closed_hull(box_ ? (*box_)[i] : region.compute_enclosure(i), region.compute_enclosure(i)));
  }
  box_ = std::move(extended_box);
}

/// A weight or a probability is often valid only on the target's support. If construction fails, such moves are
/// restricted to its bounding box.
Kernel ProposalBuilder::build_proposal(std::vector<MoveDescription> moves) const {
  try {
    return proposal(space_, moves, box_);
  } catch (const MoveFormulaError&) {
    if (!box_ || std::ranges::none_of(moves, has_formula)) {
      throw;
    }
  }
  for (MoveDescription& move : moves) {
    for (std::size_t i = 0; has_formula(move) && i < box_->size(); ++i) {
      move = move.starting_in(make_interval_conditions(Expression::make_variable(i), (*box_)[i]));
    }
  }
  return proposal(space_, moves, box_);
}

void build_exact_moves(const TomlSource& source, const std::vector<StepMoveDescription>& moves,
                       const std::string& state, Model& model) {
  ProposalBuilder builder{model, state};
  const auto needs_support = [](const StepMoveDescription& description) {
    return description.move.fold || has_formula(description.move);
  };
  if (model.target && std::ranges::any_of(moves, needs_support)) {
    add_atom_support(model.target->get_pieces().atoms, builder);
    for (const Cell& cell : model.target->get_pieces().cells) {
      builder.add_support(cell.region);
    }
  }
  Sweep sweep;
  for (const auto& [name, indices] : read_steps(source, moves, model)) {
    std::vector<MoveDescription> step_moves;
    step_moves.reserve(indices.size());
    for (const std::size_t index : indices) {
      step_moves.push_back(moves[index].move);
    }
    const auto build_step = [&] { return builder.build_proposal(std::move(step_moves)); };
    const toml::node* names = source.get_root().get("sweep");
    sweep.steps.push_back(
        {name, names != nullptr ? run_with_location(source.get_location(*names), "sweep", build_step) : build_step()});
  }
  const Kernel combined_kernel = source.get_root().contains("sweep")
                                     ? concatenate_moves(model.sweep.emplace(std::move(sweep)))
                                     : model.proposal.emplace(std::move(sweep.steps.front().kernel));
  for (const auto& move : combined_kernel.get_description()->get_descriptions()) {
    if (const MoveDescription& description = move->get_description(); move->is_stationary()) {
      model.warnings.push_back("the move " + format_move_label(description.name, description.origin.location) +
                               " never leaves the current state");
    }
  }
}

}  // namespace hastings
