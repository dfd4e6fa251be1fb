// Batches of steps on a target that is one piece. They give the same states as `StepChain::apply_step`, which repeats
// any step that has an invalid or non-finite value, or that proposes the current state.
#include "accept_mask.hpp"
#include "random/ziggurat.hpp"
#include "step_chain.hpp"
#include "store_states.hpp"

namespace hastings {
namespace {

/// A normal or uniform draw, as location + scale times a standard one.
struct LocationScaleDraw {
  struct Parameters {
    [[nodiscard]] bool is_valid() const { return std::isfinite(location) && scale > 0 && scale < HUGE_VAL; }

    double location;
    double scale;
  };

  [[nodiscard]] Parameters evaluate_parameters(const std::vector<double>& variables) const {
    const double location = formulas[0].evaluate(variables);
    const double second = formulas[1].evaluate(variables);
    return {location, is_normal ? second : second - location};
  }

  const CompiledExpression* formulas;
  bool is_normal;
  /// Set if they are constant and valid.
  std::optional<Parameters> constant_parameters{};
};

struct BatchMove {
  const StepMove* move;
  Tally* tally;
  /// Whether `draws` has all draws of the move.
  bool is_location_scale = true;
  std::vector<LocationScaleDraw> draws{};
};

BatchMove prepare_batch_move(const StepMove& move, Tally& tally) {
  BatchMove result{&move, &tally};
  for (const MoveDraw& draw : move.draws) {
    if (draw.distribution != Distribution::normal && draw.distribution != Distribution::uniform) {
      return {&move, &tally, false};
    }
    LocationScaleDraw converted{draw.parameters.data(), draw.distribution == Distribution::normal};
    if (std::ranges::all_of(draw.parameters, &CompiledExpression::is_constant)) {
      const LocationScaleDraw::Parameters parameters = converted.evaluate_parameters({});
      converted.constant_parameters = parameters.is_valid() ? std::optional{parameters} : std::nullopt;
    }
    result.draws.push_back(converted);
  }
  return result;
}

}  // namespace

/// The variables of one call of `try_apply_steps`. No pointer to it escapes, so they can stay in registers. With
/// `IsScalar`, the compiler knows that there is one coordinate, and one move that is always selected, and that has one
/// LocationScaleDraw and one assignment.
template <bool IsScalar>
class StepChain::Batch {
 public:
  [[gnu::flatten, gnu::noinline]] static std::size_t apply_steps(StepChain& chain, const BatchMove* moves,
                                                                 Random& random, std::span<double> states) {
    Batch batch{chain, moves, random};
    const std::size_t change_count = store_states(
        {batch.pair_, batch.get_size()}, IsScalar ? 1 : chain.model_->steps.size(),
        [&](std::size_t step_index) { return batch.apply_step(step_index); }, states);
    random = batch.random_;
    return change_count;
  }

 private:
  enum class Outcome : std::uint8_t { no_proposal, proposal, invalid_parameter };

  Batch(StepChain& chain, const BatchMove* moves, const Random& random)
      : chain_{chain}, moves_{moves}, random_{random} {}

  [[gnu::noinline]] static bool apply_general_step(StepChain& chain, std::size_t step_index, Random& random) {
    return chain.apply_step(step_index, random);
  }

  [[gnu::noinline]] static bool propose_general_state(StepChain& chain, std::size_t move_index, Random& random) {
    return chain.evaluator_.propose_state(move_index, random, [](std::size_t /*set_move_index*/) { return false; });
  }

  bool apply_step(std::size_t step_index) {
    Random initial_random = random_;
    const auto repeat_step = [&] {
      const bool is_accepted = apply_general_step(chain_, step_index, initial_random);
      random_ = initial_random;
      return is_accepted;
    };
    const std::optional<std::size_t> move_index = IsScalar ? 0 : chain_.evaluator_.select_move(step_index, random_);
    const Outcome outcome = move_index ? propose_state(*move_index) : Outcome::no_proposal;
    if (outcome == Outcome::no_proposal) [[unlikely]] {
      return false;
    }
    if (outcome == Outcome::invalid_parameter || !is_finite_displacement()) [[unlikely]] {
      return repeat_step();
    }
    Tally& tally = *moves_[*move_index].tally;
    if (has_support_conditions_ && !are_satisfied(piece_.conditions, variables_)) {
      ++tally.proposed;
      return false;
    }
    const double log_density = piece_.log_density.evaluate(variables_);
    if (!std::isfinite(log_density)) [[unlikely]] {
      return repeat_step();
    }
    // A probability above 1 accepts the same proposals as 1.
    double log_probability = log_density - chain_.target_.log_density;
    if (!(IsScalar ? is_symmetric_metropolis_ : chain_.evaluator_.is_symmetric_metropolis(step_index))) [[unlikely]] {
      log_probability =
          chain_.evaluator_.compute_acceptance(step_index, *move_index, chain_.target_, {0, log_density}).log();
      if (!(log_probability < HUGE_VAL)) [[unlikely]] {
        return repeat_step();
      }
    }
    const AcceptMask mask{log_probability, -draw_exponential(random_)};
    for (std::size_t i = 0; i < get_size(); ++i) {
      pair_[i] = mask.select_value(pair_[get_size() + i], pair_[i]);
    }
    chain_.target_.log_density = mask.select_value(log_density, chain_.target_.log_density);
    ++tally.proposed;
    tally.accepted += static_cast<std::uint64_t>(mask.is_accepted());
    return mask.is_accepted();
  }

  Outcome propose_state(std::size_t move_index) {
    const BatchMove& batch_move = moves_[move_index];
    const StepMove& move = *batch_move.move;
    if constexpr (!IsScalar) {
      if (!batch_move.is_location_scale) {
        Random random = random_;
        const bool has_proposal = propose_general_state(chain_, move_index, random);
        random_ = random;
        return has_proposal ? Outcome::proposal : Outcome::no_proposal;
      }
      copy_coordinates<double>({pair_, get_size()}, {pair_ + get_size(), get_size()});
    }
    if (!move.non_empty_conditions.empty()) [[unlikely]] {
      if (!are_satisfied(move.non_empty_conditions, variables_)) {
        return Outcome::no_proposal;
      }
    }
    double* value = draws_;
    for (const LocationScaleDraw& draw : std::span{batch_move.draws.data(), IsScalar ? 1 : batch_move.draws.size()}) {
      LocationScaleDraw::Parameters parameters{};
      if (draw.constant_parameters) [[likely]] {
        parameters = *draw.constant_parameters;
      } else if (parameters = draw.evaluate_parameters(variables_); !parameters.is_valid()) {
        return Outcome::invalid_parameter;
      }
      *value++ = parameters.location + (draw.is_normal ? draw_normal(random_) : random_.uniform()) * parameters.scale;
    }
    for (const auto& [variable, formula] : std::span{move.assignments.data(), IsScalar ? 1 : move.assignments.size()}) {
      pair_[IsScalar ? 1 : variable] = formula.evaluate(variables_);
    }
    return Outcome::proposal;
  }

  /// False if x' equals x or is not finite.
  [[nodiscard]] bool is_finite_displacement() const {
    double distance = std::abs(pair_[get_size()] - pair_[0]);
    for (std::size_t i = 1; i < get_size(); ++i) {
      distance += std::abs(pair_[get_size() + i] - pair_[i]);
    }
    return distance > 0 && distance < HUGE_VAL;
  }

  [[nodiscard]] std::size_t get_size() const { return IsScalar ? 1 : chain_.current_.size(); }

  StepChain& chain_;
  const BatchMove* moves_;
  Random random_;
  const std::vector<double>& variables_ = chain_.evaluator_.get_variables();
  /// They point into `variables_`, which starts with x and x'.
  double* pair_ = chain_.current_.data();
  double* draws_ = chain_.evaluator_.get_draws().data();
  const TargetPiece& piece_ = *chain_.evaluator_.get_only_piece();
  bool has_support_conditions_ = !piece_.conditions.empty();
  /// Of the first step.
  bool is_symmetric_metropolis_ = chain_.evaluator_.is_symmetric_metropolis(0);
};

std::optional<std::size_t> StepChain::try_apply_steps(std::span<double> states, Random& random) {
  // Preparing a move costs about as much as applying it.
  const std::size_t step_count = states.size() / current_.size() * model_->steps.size();
  if (log_density_ || evaluator_.get_only_piece() == nullptr || step_count < 2 * model_->moves.size()) {
    return std::nullopt;
  }
  std::vector<BatchMove> moves;
  for (const StepMove& move : model_->moves) {
    if (move.set_move) {
      return std::nullopt;
    }
    moves.push_back(prepare_batch_move(move, tallies_[tally_indices_[moves.size()]]));
  }
  const std::vector<VariableAssignment>& assignments = model_->moves.front().assignments;
  const bool is_scalar = current_.size() == 1 && moves.size() == 1 && model_->steps.size() == 1 &&
                         model_->is_selection_certain(0) && moves.front().draws.size() == 1 &&
                         assignments.size() == 1 && assignments.front().variable == 1;
  return is_scalar ? Batch<true>::apply_steps(*this, moves.data(), random, states)
                   : Batch<false>::apply_steps(*this, moves.data(), random, states);
}

}  // namespace hastings
