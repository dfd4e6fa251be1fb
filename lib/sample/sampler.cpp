#include <fmt/format.h>

#include <cmath>
#include <hastings/sample/sampler.hpp>

#include "model_chain.hpp"

namespace hastings {

Sampler::Sampler(const Model& model, const std::optional<std::string>& reference) {
  if (!model.step_model) {
    model_ = std::make_shared<const CompiledModel>(model, reference);
  } else if (reference) {
    throw InputError{
        "a reference measure (--reference) does not apply to a model with draws, symbols or irrational formulas, which "
        "is sampled with its coded or derived factor"};
  } else {
    step_model_ = std::make_shared<const CompiledStepModel>(model.step_model);
  }
  constexpr std::int64_t max_exact_integer = std::int64_t{1} << 53;
  for (const std::size_t i : model.space.get_finite_coordinates()) {
    if (const Coordinate& coordinate = model.space.get_coordinate(i);
        coordinate.first < -max_exact_integer || coordinate.last > max_exact_integer) {
      throw InputError{
          fmt::format("draws are doubles, so the range of {} must lie within 2^53 of 0, got {}..{}; shift the range",
                      coordinate.name, coordinate.first, coordinate.last)};
    }
  }
  if (model.target && !model.space.is_finite()) {
    const AtomTable& atoms = model.target->get_pieces().atoms;
    for (const Atom& atom : atoms.get_atoms()) {
      if (std::ranges::any_of(atoms.get_point(atom), [](const Rational& x) { return std::isinf(x.to_double()); })) {
        throw InputError{"target: draws are doubles, but an atom lies beyond 1e308; rescale its coordinate"};
      }
    }
  }
}

const Space& Sampler::get_space() const { return model_ ? model_->get_space() : step_model_->get_model().space; }
const MoveTable& Sampler::get_move_table() const {
  return model_ ? model_->get_move_table() : step_model_->get_move_table();
}
const std::vector<std::string>& Sampler::get_move_names() const { return get_move_table().names; }
std::size_t Sampler::get_move_index(std::size_t step_index, std::size_t index_in_step) const {
  return get_move_table().indices_by_step.at(step_index).at(index_in_step);
}
std::size_t Sampler::get_sweep_length() const { return get_move_table().indices_by_step.size(); }

const TargetDraws& Sampler::get_target_draws() const { return get_compiled_model()->get_target_draws(); }

const std::shared_ptr<const CompiledModel>& Sampler::get_compiled_model() const {
  if (!model_) {
    throw Undecidable{
        "a model with draws, symbols or irrational formulas has no exact kernel and no exact draws from its target; "
        "`check` proves its balance, and Chain runs it"};
  }
  return model_;
}

class Chain::Implementation : public ModelChain {
 public:
  using ModelChain::ModelChain;
};

Chain::Chain(const Sampler& sampler, Random random, ChainOptions options)
    : implementation_{std::make_unique<Implementation>(sampler, random, std::move(options))} {}
Chain::Chain(Chain&& other) noexcept = default;
Chain& Chain::operator=(Chain&& other) noexcept = default;
Chain::~Chain() = default;

bool Chain::step() { return implementation_->advance_state(); }

bool Chain::step(std::size_t step_index) {
  if (const std::size_t sweep_length = implementation_->get_sweep_length(); step_index >= sweep_length) {
    throw InputError{
        fmt::format("Chain::step: step_index must be below the sweep length {}, got {}", sweep_length, step_index)};
  }
  return implementation_->apply_step(step_index);
}

void Chain::set_state(const ModelState& state) { implementation_->set_state(state); }
std::span<const double> Chain::values() const { return implementation_->get_values(); }
LogNumber Chain::acceptance() const { return implementation_->get_acceptance(); }
ModelState Chain::state() const { return implementation_->get_state(); }
std::size_t Chain::get_dimension() const { return implementation_->get_dimension(); }
double Chain::log_density() const { return implementation_->get_log_density(); }
const std::vector<Tally>& Chain::tallies() const { return implementation_->get_tallies(); }
void Chain::clear_tallies() { implementation_->clear_tallies(); }

}  // namespace hastings
