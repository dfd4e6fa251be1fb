// Samples a model as specified, in double precision and in log space:
//
//   const Sampler sampler{read_model("model.toml")};
//   Chain chain{sampler, Random{seed}};
//   chain.step();
//
// The sampler draws from the proposal and then applies the rule. It does not use the exact kernel, against which
// `matches_kernel` tests it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/detail/geometry/flat.hpp>
#include <hastings/measure/measure.hpp>
#include <hastings/model/model.hpp>
#include <hastings/random/random.hpp>
#include <hastings/sample/metropolis.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hastings {

// States in double precision, each with the exact flat that contains it.
//
// A state represents a generic point of its flat. It lies on another flat only if its whole flat does, so rounding
// never makes it an atom. Its dependent coordinates are computed from the free ones, so rounding errors do not move it
// off the flat.

struct ModelState {
  /// The state whose flat is `point` alone.
  static ModelState from_point(const Point& point);
  /// The point of `flat` whose free coordinates equal those of `values`.
  [[nodiscard]] Point to_exact_point() const;

  Flat flat;
  std::vector<double> values;
};

/// The argument of a LogDensity: a non-owning view of a state.
class StateView {
 public:
  StateView(std::span<const double> values, std::span<const std::uint8_t> is_free)
      : values_{values}, is_free_{is_free} {}

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] double operator[](std::size_t i) const { return values_[i]; }
  [[nodiscard]] std::span<const double> get_values() const { return values_; }
  /// Whether the density is with respect to Lebesgue measure in coordinate `i`. False at a point mass, for an integer
  /// or a label, and where the earlier coordinates determine it.
  [[nodiscard]] bool is_free(std::size_t i) const { return is_free_[i] != 0; }

 private:
  std::span<const double> values_;
  std::span<const std::uint8_t> is_free_;
};

/// It may omit an additive constant, which must be the same for all flats.
using LogDensity = std::function<double(const StateView&)>;

// Independent draws from a measure, exact up to rounding.
//
// A piece is selected in proportion to its mass, and then each coordinate by inverting its conditional distribution
// function. If that function is not rational, the draw uses rejection sampling with a proved upper bound.

/// Immutable, and safe to share between threads.
class TargetDraws {
 public:
  /// Throws InputError if `target` is the zero measure.
  explicit TargetDraws(const Measure& target);

  /// False if the mass is infinite, or no efficient rejection bound was found. Draws then lie in the support, but do
  /// not have the law of the target.
  [[nodiscard]] bool is_exact() const;
  ModelState operator()(Random& random) const;
  /// Draws one state from each of at most `max_piece_count` pieces, regardless of their masses.
  [[nodiscard]] std::vector<ModelState> draw_from_each_piece(std::size_t max_piece_count, Random& random) const;

 private:
  class Mixture;
  std::shared_ptr<const Mixture> mixture_;
};

class CompiledModel;
class CompiledStepModel;
struct MoveTable;

/// A model, compiled for sampling. It is cheap to copy and safe to share between threads.
class Sampler {
 public:
  /// If `reference` names a reference measure, proposals are accepted by Chen's formula (1) with respect to it. Throws
  /// as `build_transition_sweep` does. A model with `step_model` takes no reference measure, needs a value for each
  /// symbol, and throws Undecidable if its factor is neither coded nor derivable.
  explicit Sampler(const Model& model, const std::optional<std::string>& reference = {});

  [[nodiscard]] const Space& get_space() const;
  /// Moves with the same name share one entry.
  [[nodiscard]] const std::vector<std::string>& get_move_names() const;
  /// The index in `get_move_names()` of move `index_in_step` of step `step_index` of the sweep.
  [[nodiscard]] std::size_t get_move_index(std::size_t step_index, std::size_t index_in_step) const;
  /// Returns 1 unless the model is a sweep.
  [[nodiscard]] std::size_t get_sweep_length() const;
  /// Draws from the target, or uniformly from all states if the model is a complete kernel without a target.
  /// Throws Undecidable for a model with `step_model`, as `get_compiled_model` does.
  [[nodiscard]] const TargetDraws& get_target_draws() const;
  [[nodiscard]] const std::shared_ptr<const CompiledModel>& get_compiled_model() const;
  /// Null unless the model has `step_model`.
  [[nodiscard]] const std::shared_ptr<const CompiledStepModel>& get_compiled_step_model() const { return step_model_; }

 private:
  [[nodiscard]] const MoveTable& get_move_table() const;

  /// Exactly one of them is set.
  std::shared_ptr<const CompiledModel> model_;
  std::shared_ptr<const CompiledStepModel> step_model_;
};

struct ChainOptions {
  /// The initial state; by default, a draw from the model's target, which is approximate for a model with
  /// `step_model`.
  std::optional<ModelState> start{};
  /// Replaces the target's density on its support. The derived factor remains correct.
  LogDensity log_density{};
};

class Chain {
 public:
  /// Throws InputError if `options.start` is outside the support.
  Chain(const Sampler& sampler, Random random, ChainOptions options = {});
  Chain(Chain&& other) noexcept;
  Chain& operator=(Chain&& other) noexcept;
  ~Chain();

  /// Applies one step, or one sweep. Returns whether the state changed.
  bool step();
  /// Applies only step `step_index` of a sweep.
  bool step(std::size_t step_index);
  /// Throws InputError if `state` is outside the support.
  void set_state(const ModelState& state);

  /// The span remains valid after a step, and then holds the new state.
  [[nodiscard]] std::span<const double> values() const;
  [[nodiscard]] ModelState state() const;
  /// The dimension of the target's lowest-dimensional piece that contains the state.
  [[nodiscard]] std::size_t get_dimension() const;
  [[nodiscard]] double log_density() const;
  /// The acceptance probability of the last proposal; 0 if the last step proposed no other state. For a sweep, it is
  /// the mean over the moves of the value from each move's last application, by either overload of `step`; a move that
  /// has not been applied contributes 0.
  [[nodiscard]] LogNumber acceptance() const;
  /// The tallies in the order of Sampler::get_move_names. A proposal of the current state, or of a state outside a
  /// declared range, is not counted.
  [[nodiscard]] const std::vector<Tally>& tallies() const;
  void clear_tallies();

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace hastings
