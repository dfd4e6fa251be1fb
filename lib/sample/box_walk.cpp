#include "box_walk.hpp"

#include "random/ziggurat.hpp"
#include "store_states.hpp"
#include "table_log.hpp"

namespace hastings {

BoxWalk::BoxWalk(const CompiledFlat& flat) : flat_{&flat} {
  const auto& [regions, pieces] = *flat.piecewise_target;
  if (pieces.size() == 1 && regions.get_regions().front().is_box()) {
    box_density_ = &pieces.front().density;
  }
  for (const PiecewiseTarget::Piece& piece : pieces) {
    // The last term covers the rounding errors of the sums.
    max_error_ = std::max(max_error_, 2 * piece.density.get_approximation_error() + TableLog::max_error);
  }
}

std::optional<BoxWalk> BoxWalk::create_walk(const CompiledModel& model, const CompiledFlat& flat) {
  // With a larger error, so many steps are repeated that the filter saves no time.
  constexpr double max_useful_error = 0.2;
  const auto is_on_flat = [&](const PiecewiseTarget::Piece& piece) { return piece.containing_flat == &flat; };
  if (!model.get_rule().is_metropolis() || !flat.piecewise_target ||
      !std::ranges::all_of(flat.piecewise_target->pieces, is_on_flat)) {
    return std::nullopt;
  }
  BoxWalk walk{flat};
  for (std::size_t step_index = 0; step_index < flat.tables.size(); ++step_index) {
    const TransitionTable& table = model.get_table(flat, step_index);
    if (table.has_varying_transitions()) {
      return std::nullopt;
    }
    walk.steps_.push_back({&table, {}});
    for (const Transition& transition : table.get_constant_transitions()) {
      std::optional<BoxMove> move = walk.convert_transition(transition, model.get_space().size());
      if (!move) {
        return std::nullopt;
      }
      walk.steps_.back().moves.push_back(std::move(*move));
    }
  }
  return walk.max_error_ <= max_useful_error ? std::optional{std::move(walk)} : std::nullopt;
}

auto BoxWalk::convert_transition(const Transition& transition, std::size_t state_size) const -> std::optional<BoxMove> {
  // A constant coordinate is unchanged too, since x' is on the flat of x.
  const auto is_unchanged = [&](const Assignment& assignment) {
    const std::optional<double> slope = assignment.formula.find_slope(assignment.variable - state_size);
    return slope == 0.0 || (slope == 1.0 && assignment.formula.get_constant() == 0);
  };
  if (transition.destination != flat_ || transition.proposal == nullptr || transition.constant_terms == nullptr ||
      !std::isfinite(transition.first_term.log()) ||
      !std::ranges::all_of(transition.proposal->assignments, is_unchanged)) {
    return std::nullopt;
  }
  BoxMove move{{}, transition.first_term.log(), transition.move_index};
  for (const SectionDraw::Stage& stage : transition.proposal->component.get_draw().get_stages()) {
    const std::size_t index = stage.variable - state_size;
    const std::optional<double> slope = stage.lower.find_slope(index);
    if (stage.law || !slope || stage.width.find_slope(index) != 0.0) {
      return std::nullopt;
    }
    CoordinateDraw draw{index, stage.lower.get_constant(), *slope, stage.width.get_constant()};
    if (box_density_ != nullptr) {
      const auto& bounds = flat_->piecewise_target->regions.get_regions().front().get_coordinate_bounds();
      if (const auto entry = std::ranges::find(bounds, index, &NumericRegion::CoordinateBounds::variable);
          entry != bounds.end()) {
        draw.min_value = entry->min_value;
        draw.max_value = entry->max_value;
      }
    }
    move.draws.push_back(draw);
  }
  return move.draws.empty() ? std::nullopt : std::optional{std::move(move)};
}

/// The variables of one call of `apply_steps`. No pointer to it escapes, so they can stay in registers. With
/// `IsScalar`, the compiler knows that there is one coordinate, one move that is always selected, and one interval.
template <bool IsScalar>
class BoxWalk::Batch {
 public:
  [[gnu::flatten, gnu::noinline]] static std::size_t apply_steps(const BoxWalk& walk, ChainState& chain, Random& random,
                                                                 std::span<double> states) {
    Batch batch{walk, chain, random};
    const std::size_t change_count = store_states(
        batch.get_current(), IsScalar ? 1 : walk.steps_.size(),
        [&](std::size_t step_index) { return batch.apply_step(step_index); }, states);
    random = batch.random_;
    restore_target(chain);
    return change_count;
  }

 private:
  Batch(const BoxWalk& walk, ChainState& chain, const Random& random)
      : walk_{walk}, chain_{chain}, pair_{chain.get_pair()}, random_{random} {
    load_state();
  }

  [[nodiscard]] std::span<double> get_current() const { return pair_.first(IsScalar ? 1 : pair_.size() / 2); }
  [[nodiscard]] std::span<double> get_proposed() const {
    return pair_.subspan(get_current().size(), get_current().size());
  }

  [[gnu::noinline]] static void restore_target(ChainState& chain) {
    chain.target = chain.flat->evaluate_target(chain.get_values());
  }

  [[gnu::noinline]] static bool apply_exact_step(ChainState& chain, std::size_t step_index, Random& random) {
    restore_target(chain);
    return chain.apply_step(step_index, random, [](const TargetValue& target, std::span<const double> /*values*/) {
      return target.density;
    });
  }

  /// Unless `IsScalar`, x' equals x before and after it.
  bool apply_step(std::size_t step_index) {
    Random initial_random = random_;
    const Step& step = walk_.steps_[step_index];
    const std::size_t move_index = IsScalar ? 0 : step.table->select_constant_index(random_);
    if (!IsScalar && move_index == step.moves.size()) {
      return false;
    }
    const BoxMove& move = IsScalar ? *first_move_ : step.moves[move_index];
    const std::span<const CoordinateDraw> draws{IsScalar ? first_draw_ : move.draws.data(),
                                                IsScalar ? 1 : move.draws.size()};
    Tally& tally = IsScalar ? *first_tally_ : chain_.tallies[move.tally_index];
    if (const LogValue* density = draw_proposal(draws)) {
      const double threshold = log_density_ - (draw_exponential(random_) + move.log_factor);
      const double log_density = approximate_log_density(*density);
      if (log_density > threshold + max_error_ && log_density < HUGE_VAL) {
        ++tally.proposed;
        ++tally.accepted;
        accept_coordinates(draws);
        log_density_ = log_density;
        return true;
      }
      if (!(log_density < threshold - max_error_ && log_density > -HUGE_VAL)) [[unlikely]] {
        const bool is_accepted = apply_exact_step(chain_, step_index, initial_random);
        random_ = initial_random;
        load_state();
        return is_accepted;
      }
    }
    ++tally.proposed;
    if constexpr (!IsScalar) {
      copy_drawn_values(draws, get_current(), get_proposed());
    }
    return false;
  }

  void load_state() {
    copy_coordinates<double>(get_current(), get_proposed());
    current_scalar_ = pair_.front();
    log_density_ = chain_.target.density.log();
  }

  /// Sets x', and returns the density of its piece; null outside the support.
  const LogValue* draw_proposal(std::span<const CoordinateDraw> draws) {
    bool is_in_bounds = true;
    for (const CoordinateDraw& draw : draws) {
      const double current = IsScalar ? current_scalar_ : get_current()[draw.index];
      const double proposed = (draw.offset + draw.slope * current) + random_.uniform() * draw.width;
      get_proposed()[IsScalar ? 0 : draw.index] = proposed_scalar_ = proposed;
      is_in_bounds = is_in_bounds && std::min(proposed - draw.min_value, draw.max_value - proposed) >= 0;
    }
    if (IsScalar || box_density_ != nullptr) {
      return is_in_bounds ? box_density_ : nullptr;
    }
    const auto& [regions, pieces] = *walk_.flat_->piecewise_target;
    const PiecewiseTarget::Piece* piece = regions.find_item(get_proposed(), pieces);
    return piece == nullptr ? nullptr : &piece->density;
  }

  /// At x'. NaN if a factor is 0, subnormal or not finite.
  [[nodiscard]] double approximate_log_density(const LogValue& density) const {
    return density.approximate_log(get_proposed(), table_log_, [&](const NumericAffine& form) {
      return IsScalar ? form.evaluate_first_term(proposed_scalar_) : form(get_proposed());
    });
  }

  void accept_coordinates(std::span<const CoordinateDraw> draws) {
    if constexpr (IsScalar) {
      pair_.front() = current_scalar_ = proposed_scalar_;
    } else {
      copy_drawn_values(draws, get_proposed(), get_current());
    }
  }

  static void copy_drawn_values(std::span<const CoordinateDraw> draws, std::span<const double> source,
                                std::span<double> destination) {
    for (const CoordinateDraw& draw : draws) {
      destination[draw.index] = source[draw.index];
    }
  }

  const BoxWalk& walk_;
  ChainState& chain_;
  std::span<double> pair_;
  const LogValue* box_density_ = walk_.box_density_;
  double max_error_ = walk_.max_error_;
  const TableLog& table_log_ = TableLog::get_instance();
  Random random_;
  /// At x. It may be approximate.
  double log_density_ = 0;

  // Copies, which are used only if `IsScalar`.
  const BoxMove* first_move_ = walk_.steps_.front().moves.data();
  const CoordinateDraw* first_draw_ = IsScalar ? first_move_->draws.data() : nullptr;
  Tally* first_tally_ = IsScalar ? &chain_.tallies[first_move_->tally_index] : nullptr;
  double current_scalar_ = 0;
  double proposed_scalar_ = 0;
};

std::size_t BoxWalk::apply_steps(ChainState& chain, Random& random, std::span<double> states) const {
  const bool is_scalar = chain.get_values().size() == 1 && steps_.size() == 1 &&
                         steps_.front().table->is_deterministic() && box_density_ != nullptr;
  return is_scalar ? Batch<true>::apply_steps(*this, chain, random, states)
                   : Batch<false>::apply_steps(*this, chain, random, states);
}

}  // namespace hastings
