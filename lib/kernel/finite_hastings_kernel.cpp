#include "finite_hastings_kernel.hpp"

#include <cmath>
#include <hastings/kernel/compose.hpp>
#include <hastings/kernel/hastings_kernel.hpp>

#include "exact/work_budget.hpp"
#include "flow.hpp"
#include "measure/rounded_matrix.hpp"
#include "pair_formula.hpp"

namespace hastings {
namespace {

/// `probability` times `acceptance`, in floating point. The result never exceeds `probability`, so that a row's sum
/// stays at most 1. Returns nullopt on overflow or underflow.
std::optional<Rational> round_accepted_probability(const Rational& probability, double acceptance) {
  if (acceptance > 1 - 0x1p-48) {
    return probability;
  }
  const double result = approximate_value(probability) * acceptance;
  return std::isnormal(acceptance) && std::isnormal(result) ? std::optional{Rational::from_double(result)}
                                                            : std::nullopt;
}

struct FiniteAcceptInputs {
  const TableSum& proposal;
  /// One for each point of `proposal`.
  std::span<const Atom> masses;
  const Rule& rule;
  bool allows_rounding;
};

/// Multiplies the atoms of one move by their acceptance probabilities. Throws InputError on an invalid value.
class AcceptTransform {
 public:
  AcceptTransform(const FiniteAcceptInputs& inputs, const Move& move) : inputs_{inputs} {
    const PointTable& points = *inputs.proposal.get_points();
    if (move.factor) {
      factor_.emplace(*move.factor, points);
    } else {
      reverse_lookup_.emplace(inputs.proposal);
    }
    for (const Expression& parameter : inputs.rule.parameters) {
      parameters_.emplace_back(parameter, points);
      if (inputs.rule.kind == Rule::Kind::delayed) {
        parameters_.emplace_back(parameter, points, PairFormula::Order::swapped);
      }
    }
    parameter_batches_.resize(parameters_.size());
    parameter_values_.resize(parameters_.size());
  }

  void operator()(std::span<const Atom> batch, std::span<Atom> outputs) {
    prefetch_destinations(batch, inputs_.masses);
    if (factor_) {
      factors_ = factor_->evaluate_batch(batch);
    }
    if (reverse_lookup_) {
      reverses_ = reverse_lookup_->find_reverses(batch);
    }
    for (std::size_t k = 0; k < parameters_.size(); ++k) {
      parameter_batches_[k] = parameters_[k].evaluate_batch(batch);
    }
    if (inputs_.rule.kind == Rule::Kind::metropolis && !factor_ && !inputs_.proposal.is_merged()) {
      accept_batch<true>(batch, outputs);
    } else {
      accept_batch<false>(batch, outputs);
    }
  }

 private:
  /// `IsDefault` tells the compiler that the rule is Metropolis's, the factor is derived, and the moves are disjoint.
  template <bool IsDefault>
  [[gnu::flatten, gnu::noinline]] void accept_batch(std::span<const Atom> batch, std::span<Atom> outputs) {
    const Rule::Kind kind = IsDefault ? Rule::Kind::metropolis : inputs_.rule.kind;
    const bool is_coded = !IsDefault && factor_.has_value();
    const std::span<const Atom> masses = inputs_.masses;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Atom& atom = batch[i];
      prefetch_next_batch(atom);
      prefetch_next_batch(outputs[i]);
      const Fraction probability{atom.value};
      const PairDensities<Fraction> densities{Fraction{masses[atom.from].value}, Fraction{masses[atom.to].value},
                                              is_coded    ? 1
                                              : IsDefault ? probability
                                                          : Fraction{inputs_.proposal.get_total(atom)},
                                              is_coded ? factors_[i] : Fraction{*reverses_[i]}};
      const bool are_inputs_valid = densities.current.is_positive() && densities.proposed.is_positive() &&
                                    (IsDefault || (load_parameters(i) && densities.backward.is_non_negative()));
      const Fraction acceptance = are_inputs_valid
                                      ? acceptance_probability<Fraction>(kind, densities, parameter_values_)
                                      : Fraction::make_overflowed();
      if (const Fraction product = probability * acceptance;
          !product.has_overflowed() && (IsDefault || acceptance.is_probability())) [[likely]] {
        reducer_.assign_value(outputs[i].value, product, !acceptance.is_one());
      } else {
        set_exact_probability(outputs[i], acceptance, is_coded ? nullptr : reverses_[i]);
      }
    }
    reducer_.flush_queue();
  }

  /// Returns whether all parameters at the atom with `index` are non-negative.
  bool load_parameters(std::size_t index) {
    for (std::size_t k = 0; k < parameter_values_.size(); ++k) {
      parameter_values_[k] = parameter_batches_[k][index];
      if (!parameter_values_[k].is_non_negative()) {
        return false;
      }
    }
    return true;
  }

  static Value require_non_negative(Value value) {
    if (!value.is_constant() || value.get_constant().get_sign() < 0) {
      throw InputError{"a factor, a parameter or an acceptance probability is negative or undefined"};
    }
    return value;
  }

  /// `output` has the proposal's probability. `acceptance` is the result on machine words.
  [[gnu::noinline]] void set_exact_probability(Atom& output, Fraction acceptance, const Rational* reverse) {
    if (!acceptance.is_one()) {
      output.value = compute_exact_probability(output, reverse);
    }
  }

  /// For masses of 0, big integers and invalid values. `reverse` is null if the factor is coded.
  Rational compute_exact_probability(const Atom& atom, const Rational* reverse) {
    const Rational& current_mass = inputs_.masses[atom.from].value;
    const Rational& proposed_mass = inputs_.masses[atom.to].value;
    if (current_mass.is_zero() || proposed_mass.is_zero()) {
      return proposed_mass.is_zero() ? 0 : atom.value;
    }
    const Rule::Kind kind = inputs_.rule.kind;
    if (inputs_.allows_rounding && reverse != nullptr &&
        (kind == Rule::Kind::metropolis || kind == Rule::Kind::barker)) {
      const RuleInputs<double> flows{
          approximate_value(current_mass) * approximate_value(inputs_.proposal.get_total(atom)),
          approximate_value(proposed_mass) * approximate_value(*reverse)};
      if (std::optional<Rational> rounded_probability =
              std::isnormal(flows.forward) && std::isnormal(flows.backward)
                  ? round_accepted_probability(atom.value,
                                               kind == Rule::Kind::barker ? barker(flows) : metropolis(flows))
                  : std::nullopt) {
        return std::move(*rounded_probability);
      }
    }
    std::vector<Value> parameter_values;
    parameter_values.reserve(parameters_.size());
    for (PairFormula& parameter : parameters_) {
      parameter_values.push_back(require_non_negative(parameter.evaluate_exactly(atom)));
    }
    const PairDensities<Value> densities{
        current_mass, proposed_mass, reverse == nullptr ? 1 : inputs_.proposal.get_total(atom),
        reverse == nullptr ? require_non_negative(factor_.value().evaluate_exactly(atom)) : *reverse};
    const Value acceptance = require_non_negative(acceptance_probability<Value>(kind, densities, parameter_values));
    if (acceptance.get_constant() > 1) {
      throw InputError{"an acceptance probability exceeds 1"};
    }
    return atom.value * acceptance.get_constant();
  }

  FiniteAcceptInputs inputs_;
  std::optional<PairFormula> factor_;
  std::optional<ReverseLookup> reverse_lookup_;
  /// In the order that `acceptance_probability` expects.
  std::vector<PairFormula> parameters_;

  // The values for the current batch.
  std::span<const Fraction> factors_;
  std::span<const Rational* const> reverses_;
  std::vector<std::span<const Fraction>> parameter_batches_;
  std::vector<Fraction> parameter_values_;
  FractionReducer reducer_;
};

/// Whether the formulas of `proposal` and `rule` suit each other and the space.
bool are_formulas_applicable(const Kernel& proposal, const Rule& rule) {
  const std::size_t pair_size = proposal.get_pair_space().size();
  const std::size_t parameter_size = rule.kind == Rule::Kind::delayed ? pair_size / 2 : pair_size;
  return !rule.formula && !(has_coded_factors(proposal) && rule.needs_densities()) &&
         std::ranges::all_of(
             proposal.get_moves(),
             [&](const Move& move) { return !move.factor || move.factor->get_variable_bound() <= pair_size; }) &&
         std::ranges::all_of(rule.parameters, [&](const Expression& parameter) {
           return parameter.get_variable_bound() <= parameter_size;
         });
}

}  // namespace

std::optional<Kernel> try_build_finite_hastings_kernel(const Measure& target, const Kernel& proposal, const Rule& rule,
                                                       bool allows_rounding) {
  if (!target.get_pieces().cells.empty() || !is_finite(proposal) || !are_formulas_applicable(proposal, rule)) {
    return std::nullopt;
  }
  const TableSum proposal_sum = sum_move_tables(proposal);
  const AtomTable masses = align_to_points(target.get_pieces().atoms, proposal_sum.get_points());
  const FiniteAcceptInputs inputs{proposal_sum, masses.get_atoms(), rule, allows_rounding};
  std::vector<Move> moves = proposal.get_moves();
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const AtomTable& move_atoms = proposal_sum.get_summands()[i];
    charge_work(move_atoms.get_atoms().size(), 25);
    try {
      AtomTable accepted_atoms = move_atoms.transform_batches([&] { return AcceptTransform{inputs, moves[i]}; });
      moves[i].parts = Move::from_pieces(proposal.get_pair_space(), {std::move(accepted_atoms), {}}).parts;
    } catch (const InputError&) {
      return std::nullopt;
    }
    moves[i].build_unrestricted_densities = nullptr;
  }
  return Kernel{target.space(), std::move(moves)};
}

}  // namespace hastings
