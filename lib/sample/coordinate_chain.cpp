#include <fmt/format.h>

#include <hastings/check/factor.hpp>
#include <hastings/sample/coordinate_chain.hpp>
#include <sstream>

#include "chain_state.hpp"
#include "geometry/notation.hpp"

namespace hastings {
namespace {

/// The exact value of each coordinate that is not free.
using FixedValues = std::vector<std::optional<Rational>>;

const Model& require_correct_for_every_target(const Model& model) {
  model.validate_fields();
  const Rule::Kind rule = model.rule.kind;
  if (model.kernel) {
    throw InputError{"CheckedMove: model must have a proposal, got a complete kernel"};
  }
  if (rule != Rule::Kind::metropolis && rule != Rule::Kind::barker && rule != Rule::Kind::delayed) {
    throw InputError{"CheckedMove: model.rule must be metropolis, barker or delayed, got another rule"};
  }
  const Measure& support = model.get_target_for_accept_step();
  for (const Cell& cell : support.get_pieces().cells) {
    for (std::size_t i = 0; i < cell.region.size(); ++i) {
      if (const Affine* formula = cell.region.get_flat().get_formula(i);
          formula != nullptr && !formula->is_constant()) {
        throw InputError{"CheckedMove: the support of model.target must be axis-aligned, got " +
                         describe_region(model.space, cell.region) +
                         "; use a full-dimensional support, and a move that preserves the sum"};
      }
    }
  }
  for (const Sweep::Step& step : build_proposal_sweep(model).steps) {
    if (const Verdict verdict =
            has_coded_factors(step.kernel) ? has_right_factors(step.kernel, support) : Verdict::make_proved();
        !verdict.holds()) {
      std::ostringstream explanation;
      explanation << verdict;
      throw InputError{
          "CheckedMove: the coded factors of model must be correct for every target; omit them to have them derived. "
          "The check " +
          explanation.str()};
    }
  }
  return model;  // NOLINT(bugprone-return-const-ref-from-parameter): used within a member initialiser
}

Flat make_flat(const FixedValues& fixed_values) {
  Flat flat{fixed_values.size()};
  for (std::size_t i = 0; i < fixed_values.size(); ++i) {
    flat = fixed_values[i] ? flat.intersect_with_hyperplane(Affine::make_variable(i) - *fixed_values[i]) : flat;
  }
  return flat;
}

/// The state and the caches of one move in a CoordinateChain.
struct MoveState {
  const CompiledFlat& get_compiled_flat(const FixedValues& fixed_values) {
    auto entry = compiled_flats.find(fixed_values);
    return *(entry != compiled_flats.end()
                 ? entry
                 : compiled_flats.emplace(fixed_values, &chain_state.get_model().compile_flat(make_flat(fixed_values)))
                       .first)
                ->second;
  }

  const FixedValues& get_fixed_values(const CompiledFlat& compiled_flat) {
    FixedValues& result = fixed_values_by_flat[&compiled_flat];
    if (result.empty()) {
      const Flat flat = chain_state.get_model().get_exact_flat(compiled_flat);
      for (std::size_t i = 0; i < flat.size(); ++i) {
        result.push_back(flat.is_free(i) ? std::nullopt : std::optional{flat.get_formula(i)->get_constant()});
      }
    }
    return result;
  }

  ChainState chain_state;
  std::map<FixedValues, const CompiledFlat*> compiled_flats{};
  std::map<const CompiledFlat*, FixedValues> fixed_values_by_flat{};
};

}  // namespace

CheckedMove::CheckedMove(const Model& model) : sampler_{require_correct_for_every_target(model)} {}

class CoordinateChain::Implementation {
 public:
  Implementation(const std::vector<Element>& start, LogDensity log_density, Random random_stream)
      : random{random_stream}, log_density_{std::move(log_density)} {
    for (const Element& element : start) {
      values_.push_back(element.value);
      is_free_.push_back(element.exact_value ? 0 : 1);
      fixed_values_.push_back(element.exact_value);
    }
    density = validate_initial_density(log_density_(get_state()));
  }

  [[nodiscard]] StateView get_state() const { return {values_, is_free_}; }

  bool apply_move(const Sampler& sampler, std::span<const std::size_t> coordinate_indices) {
    auto entry = move_states.find(sampler.get_compiled_model().get());
    MoveState& move_state =
        (entry != move_states.end()
             ? entry
             : move_states
                   .emplace(sampler.get_compiled_model().get(), MoveState{ChainState{sampler.get_compiled_model()}})
                   .first)
            ->second;
    ChainState& chain_state = move_state.chain_state;
    load_coordinates(move_state, coordinate_indices);
    const auto compute_proposed_density = [&](const TargetValue& target, std::span<const double> proposed_values) {
      store_coordinates(coordinate_indices, proposed_values, *target.containing_flat);
      return LogNumber::from_log(log_density_(get_state()));
    };
    bool is_accepted = false;
    // `log_density_` may throw, and the state must then remain consistent.
    const auto store_state = [&] {
      store_coordinates(coordinate_indices, chain_state.get_values(), *chain_state.flat);
      const FixedValues& fixed_values =
          is_accepted ? move_state.get_fixed_values(*chain_state.flat) : selected_fixed_values_;
      for (std::size_t i = 0; i < coordinate_indices.size(); ++i) {
        fixed_values_[coordinate_indices[i]] = fixed_values[i];
      }
      density = chain_state.target.density;
    };
    try {
      for (std::size_t step_index = 0; step_index < sampler.get_sweep_length(); ++step_index) {
        is_accepted = chain_state.apply_step(step_index, random, compute_proposed_density) || is_accepted;
      }
    } catch (...) {
      store_state();
      throw;
    }
    store_state();
    return is_accepted;
  }

  Random random;
  LogNumber density;
  std::map<const CompiledModel*, MoveState> move_states;

 private:
  void load_coordinates(MoveState& move_state, std::span<const std::size_t> coordinate_indices) {
    ChainState& chain_state = move_state.chain_state;
    selected_fixed_values_.resize(chain_state.get_values().size());
    const auto is_valid = [&](std::size_t i) {
      return i < values_.size() && std::ranges::count(coordinate_indices, i) == 1;
    };
    if (coordinate_indices.size() != selected_fixed_values_.size() ||
        !std::ranges::all_of(coordinate_indices, is_valid)) {
      throw InputError{
          fmt::format("CoordinateChain::step: coordinate_indices must be {} distinct indices below {}, got {{{}}}",
                      selected_fixed_values_.size(), values_.size(), fmt::join(coordinate_indices, ", "))};
    }
    for (std::size_t i = 0; i < selected_fixed_values_.size(); ++i) {
      selected_fixed_values_[i] = fixed_values_[coordinate_indices[i]];
      chain_state.get_values()[i] = values_[coordinate_indices[i]];
    }
    chain_state.flat = &move_state.get_compiled_flat(selected_fixed_values_);
    const TargetValue target = chain_state.flat->evaluate_target(chain_state.get_values());
    if (target.containing_flat != chain_state.flat || target.density.is_zero()) {
      throw_support_error(coordinate_indices);
    }
    chain_state.target = {density, target.containing_flat};
  }

  [[noreturn]] void throw_support_error(std::span<const std::size_t> coordinate_indices) const {
    std::vector<std::string> descriptions;
    for (const std::size_t i : coordinate_indices) {
      descriptions.push_back(
          fmt::format("coordinate {} is {} at {}", i, fixed_values_[i] ? "fixed" : "free", values_[i]));
    }
    throw InputError{
        fmt::format("CoordinateChain::step: the support of move has no piece where {}; an atom or an integer is fixed, "
                    "and a point of a density is free",
                    fmt::join(descriptions, " and "))};
  }

  void store_coordinates(std::span<const std::size_t> coordinate_indices, std::span<const double> values,
                         const CompiledFlat& compiled_flat) {
    for (std::size_t i = 0; i < coordinate_indices.size(); ++i) {
      values_[coordinate_indices[i]] = values[i];
      is_free_[coordinate_indices[i]] = compiled_flat.is_free(i) ? 1 : 0;
    }
  }

  LogDensity log_density_;
  std::vector<double> values_;
  std::vector<std::uint8_t> is_free_;
  FixedValues fixed_values_;
  /// The fixed values of the selected coordinates, before the step.
  FixedValues selected_fixed_values_;
};

CoordinateChain::CoordinateChain(const std::vector<Element>& start, LogDensity log_density, Random random)
    : implementation_{std::make_unique<Implementation>(start, std::move(log_density), random)} {}
CoordinateChain::CoordinateChain(CoordinateChain&& other) noexcept = default;
CoordinateChain& CoordinateChain::operator=(CoordinateChain&& other) noexcept = default;
CoordinateChain::~CoordinateChain() = default;

bool CoordinateChain::step(const CheckedMove& move, std::span<const std::size_t> coordinate_indices) {
  return implementation_->apply_move(move.get_sampler(), coordinate_indices);
}

StateView CoordinateChain::state() const { return implementation_->get_state(); }
double CoordinateChain::log_density() const { return implementation_->density.log(); }
Random& CoordinateChain::get_random() { return implementation_->random; }

std::vector<Tally> CoordinateChain::tallies(const CheckedMove& move) const {
  const auto entry = implementation_->move_states.find(move.get_sampler().get_compiled_model().get());
  return entry == implementation_->move_states.end() ? std::vector<Tally>(move.get_sampler().get_move_names().size())
                                                     : entry->second.chain_state.tallies;
}

}  // namespace hastings
