#include "set_move_draws.hpp"

#include <boost/container/small_vector.hpp>
#include <set>
#include <shared_mutex>

#include "compiled_flat.hpp"

namespace hastings {

std::vector<Affine> list_flat_equations(const StepModel& model, const TargetFlat& flat) {
  std::vector<Affine> equations;
  equations.reserve(flat.dependent_coordinates.size());
  for (const auto& [variable, value] : flat.dependent_coordinates) {
    equations.push_back((Affine::make_variable(variable) - value.get_expression().to_affine().value())
                            .rename_variables([&](std::size_t index) { return index - model.space.size(); }));
  }
  return equations;
}

Flat make_state_flat(const StepModel& model, std::span<const double> state, std::span<const Affine> equations) {
  Flat flat{state.size()};
  for (const std::size_t index : model.finite_coordinates) {
    flat = flat.intersect_with_hyperplane(Affine::make_variable(index) - Rational::from_double(state[index]));
  }
  for (const Affine& equation : equations) {
    if (const Affine form = flat.restrict_form(equation); !form.is_constant()) {
      flat = flat.intersect_with_hyperplane(form);
    }
  }
  return flat;
}

class SetMoveDraws::CompiledMove {
 public:
  CompiledMove(const StepModel& model, const Kernel& kernel, bool is_unrestricted)
      : model_{model},
        proposal_{is_unrestricted
                      ? CompiledProposal{{kernel}, get_target_or_default({.space = model.space, .proposal = kernel})}
                      : CompiledProposal{{kernel}, AtomPolicy::included}} {
    std::set<Affine> equations;
    for (const TargetFlat& flat : model.flats) {
      std::ranges::copy(list_flat_equations(model, flat), std::inserter(equations, equations.end()));
    }
    for (const CompiledProposal::Part& part : proposal_.get_parts(0)) {
      for_each_piece(part.transitions.table->get_pieces(), [&](const Cell& cell) {
        for (std::size_t i = 0; i < model.space.size(); ++i) {
          if (const Affine* formula = cell.region.get_flat().get_formula(i);
              formula != nullptr && !model.space.get_coordinate(i).is_finite()) {
            equations.insert(Affine::make_variable(i) - *formula);
          }
        }
        return true;
      });
    }
    for (const Affine& equation : equations) {
      hyperplanes_.push_back({equation, NumericAffine{equation}});
    }
  }

  const TransitionTable& get_table(std::span<const double> state) const {
    FlatKey key;
    for (const std::size_t index : model_.finite_coordinates) {
      key.push_back(static_cast<std::int64_t>(state[index]));
    }
    for (std::size_t i = 0; i < hyperplanes_.size(); ++i) {
      if (const NumericAffine& form = hyperplanes_[i].numeric_form;
          std::abs(form(state)) <= CompiledCondition::default_tolerance * form.sum_absolute_terms(state)) {
        key.push_back(static_cast<std::int64_t>(i));
      }
    }
    {
      const std::shared_lock lock{mutex_};
      if (const auto cached = tables_.find(key); cached != tables_.end()) {
        return cached->second;
      }
    }
    const std::scoped_lock lock{mutex_};
    const auto cached = tables_.find(key);
    return cached != tables_.end() ? cached->second : tables_.emplace(key, compile_table(key, state)).first->second;
  }

 private:
  /// The finite coordinates of a state, and then the indices of the hyperplanes that contain it.
  using FlatKey = boost::container::small_vector<std::int64_t, 16>;
  struct Hyperplane {
    Affine form;
    NumericAffine numeric_form;
  };

  TransitionTable compile_table(const FlatKey& key, std::span<const double> state) const {
    std::vector<Affine> equations;
    for (std::size_t i = model_.finite_coordinates.size(); i < key.size(); ++i) {
      equations.push_back(hyperplanes_[static_cast<std::size_t>(key[i])].form);
    }
    std::vector<Transition> transitions;
    std::vector<std::unique_ptr<const ContinuousProposal>> proposals;
    for (ProposalPiece& piece : proposal_.compile_pieces(make_state_flat(model_, state, equations), 0)) {
      for (ProposalComponent& component : piece.components) {
        proposals.push_back(std::make_unique<const ContinuousProposal>(
            ContinuousProposal{make_proposal_assignments(piece.cell.region.get_flat()), {}, {}, std::move(component)}));
        transitions.push_back({.proposal = proposals.back().get()});
      }
    }
    return {{}, {}, transitions, std::move(proposals)};
  }

  const StepModel& model_;
  CompiledProposal proposal_;
  std::vector<Hyperplane> hyperplanes_;
  mutable std::shared_mutex mutex_;
  mutable std::map<FlatKey, TransitionTable> tables_;
};

SetMoveDraws::SetMoveDraws(const StepModel& model, bool is_unrestricted) {
  for (const StepMove& move : model.moves) {
    moves_.push_back(move.set_move ? std::make_unique<const CompiledMove>(model, move.set_move->kernel, is_unrestricted)
                                   : nullptr);
  }
}

SetMoveDraws::~SetMoveDraws() = default;

bool SetMoveDraws::draw_proposal(std::size_t move_index, std::span<const double> current, std::span<double> proposed,
                                 Random& random) const {
  const Transition* transition = moves_[move_index]->get_table(current).select_transition(current, random);
  if (transition == nullptr) {
    return false;
  }
  boost::container::small_vector<double, 64> pair(current.begin(), current.end());
  pair.insert(pair.end(), current.begin(), current.end());
  transition->proposal->draw_state({pair.data(), pair.size()}, random);
  std::copy(pair.begin() + std::ssize(current), pair.end(), proposed.begin());
  return true;
}

}  // namespace hastings
