#include "step_factor.hpp"

#include <fmt/format.h>

#include <hastings/check/report.hpp>

namespace hastings {
namespace {

std::shared_ptr<const StepModel> make_group_model(const StepModel& model, const std::vector<const StepMove*>& moves) {
  StepModel::Step step;
  std::ranges::transform(moves, std::back_inserter(step.move_indices),
                         [&](const StepMove* move) { return static_cast<std::size_t>(move - model.moves.data()); });
  return copy_step_model(model, {std::move(step)});
}

}  // namespace

StepFactor::StepFactor(const Matcher& matcher, const std::vector<const StepMove*>& moves, bool is_coded)
    : model_{make_group_model(matcher.get_step_model(), moves)}, evaluator_{*model_}, is_coded_{is_coded} {}

std::optional<Verdict> StepFactor::judge_coded_factors(const Matcher& matcher) {
  const StepModel& step_model = matcher.get_step_model();
  if (!step_model.has_coded_factors()) {
    return std::nullopt;
  }
  try {
    const CheckReport report =
        check(Model{.space = step_model.space, .step_model = copy_step_model(step_model, step_model.steps)});
    const Check* factor_check = report.find("factor");
    return factor_check != nullptr ? factor_check->verdict
                                   : Verdict::make_undecided("`hastings check` has no verdict on them");
  } catch (const Undecidable& error) {
    return Verdict::make_undecided(error.what());
  }
}

bool StepFactor::has_reverse_move() const {
  const auto& classes = model_->get_derived_factor(0).classes;
  return classes.empty() || std::ranges::any_of(classes, [](const auto& entry) {
           return std::ranges::any_of(entry.second, [](const FactorClass& candidate) {
             return candidate.forward_terms.empty() || !candidate.backward_terms.empty();
           });
         });
}

double StepFactor::compute_coded_log_factor(const BranchPiece& piece) {
  StepEvaluator<double>& step = piece.evaluator->get_evaluator();
  const ProposalBranch* branch = piece.manifold.branch;
  for (std::size_t i = 0; branch != nullptr && i < branch->draws.size(); ++i) {
    step.get_draws()[i] = branch->draws[i] ? branch->draws[i]->evaluate(step.get_variables()) : 0;
  }
  return piece.move->log_factor->evaluate(step.get_variables());
}

double StepFactor::compute_derived_log_factor(const BranchPiece& piece) {
  StepEvaluator<double>& step = piece.evaluator->get_evaluator();
  std::ranges::copy(step.get_current(), evaluator_.get_current().begin());
  std::ranges::copy(step.get_proposed(), evaluator_.get_proposed().begin());
  const auto [forward, backward] = evaluator_.compute_derived_factor(0, piece.move_index, {piece.manifold.flat_index},
                                                                     evaluator_.evaluate_target().value());
  // Without a branch to project it, a rounded pair can miss the manifold of its class.
  return piece.manifold.branch == nullptr && backward.is_zero() ? std::nan("") : (backward / forward).log();
}

const PairFunction& StepFactor::get_function(const BranchPiece& piece) {
  if (const auto cached = functions_.find(&piece); cached != functions_.end()) {
    return cached->second;
  }
  const StepMove& move = *piece.move;
  const ProposalBranch* branch = piece.manifold.branch;
  for (std::size_t i = 0; i < move.draws.size() && is_coded_; ++i) {
    if (move.log_factor->get_expression().has_variable(model_->get_draw_offset() + i) &&
        (branch == nullptr || i >= branch->draws.size() || !branch->draws[i])) {
      throw Undecidable{
          fmt::format("the coded factor of the move {} uses the draw {}, which cannot be computed from x and x'",
                      move.format_label(), move.draws[i].name)};
    }
  }
  return functions_[&piece] = [this, &piece](std::span<const double> pair) {
    return LogNumber::from_log(!piece.needs_factor(pair) ? std::nan("")
                               : is_coded_               ? compute_coded_log_factor(piece)
                                                         : compute_derived_log_factor(piece));
  };
}

}  // namespace hastings
