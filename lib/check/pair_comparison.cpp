#include "pair_comparison.hpp"

#include <algorithm>

#include "exact/work_budget.hpp"
#include "factor_fault.hpp"

namespace hastings {
namespace {

/// The pieces of the minimum rank that contain a point.
struct LowestPieces {
  RankedValue sum;
  std::vector<Constraint> equations;
};

struct MoveAtPair {
  const MoveDescription* description;
  /// Of the set of proposals.
  std::size_t dimension = 0;
  std::vector<Constraint> equations{};
  std::vector<Value> block_densities{};
};

/// Resolves min, max and abs at a point, as soon as they occur.
struct LocalValueArithmetic : detail::ScalarArithmetic<Value> {
  void apply_unary(detail::Operation operation, Value& operand) const {
    ScalarArithmetic::apply_unary(operation, operand);
    operand = operand.resolve_branches_at(point);
  }
  void apply_binary(detail::Operation operation, Value& left, const Value& right) const {
    ScalarArithmetic::apply_binary(operation, left, right);
    left = left.resolve_branches_at(point);
  }

  std::span<const Rational> point;
};

/// The target at x, and the moves from x to x'.
class DirectedPair {
 public:
  DirectedPair(const Measure& target, Point pair) : space_{target.space()}, pair_{std::move(pair)} {
    target_ = collect_pieces(*target.get_table(), {space_, ~CoordinateSet{}},
                             {pair_.begin(), pair_.begin() + std::ssize(pair_) / 2});
  }

  [[nodiscard]] const Point& get_pair() const { return pair_; }
  [[nodiscard]] bool is_in_support() const { return is_positive(target_.sum.value); }
  [[nodiscard]] Rational get_target_density() const { return target_.sum.value(pair_).get_constant(); }
  /// Of every piece whose closure contains the pair.
  [[nodiscard]] const std::vector<Affine>& get_boundaries() const { return boundaries_; }

  void add_move(const DescribedMove& described_move, MoveDensities& densities) {
    MoveAtPair move{&described_move.get_description()};
    const CoordinateSet written_coordinates = collect_written_coordinates(space_, *move.description);
    for (std::size_t i = 0; i < space_.size(); ++i) {
      if (!written_coordinates[i]) {
        if (pair_[i] != pair_[space_.size() + i]) {
          return;
        }
        boundaries_.push_back(Affine::make_variable(space_.size() + i) - Affine::make_variable(i));
        move.equations.push_back(Constraint::make_equality(boundaries_.back()));
      }
    }
    for (const auto& [subspace, table] : densities.get_blocks(described_move, pair_)) {
      const auto [sum, equations] = collect_pieces(*table, subspace, subspace.select_entries(pair_));
      if (!sum.is_present()) {
        return;
      }
      move.dimension += sum.rank;
      move.equations.insert(move.equations.end(), equations.begin(), equations.end());
      move.block_densities.push_back(sum.value);
    }
    moves_.push_back(std::move(move));
  }

  /// The flat of the lowest-dimensional flow through the pair, unless that is a null set of the move's flow.
  [[nodiscard]] std::optional<Flat> find_flow_flat() const {
    if (moves_.empty()) {
      return std::nullopt;
    }
    const MoveAtPair& move = *std::ranges::min_element(moves_, {}, &MoveAtPair::dimension);
    const Region flow = Region::make_whole_space(pair_.size())
                            .intersect_with(target_.equations)
                            ->intersect_with(move.equations)
                            .value();
    return flow.get_dimension() == target_.sum.rank + move.dimension ? std::optional{flow.get_flat()} : std::nullopt;
  }

  /// Retains the moves whose flow has mass on `flat`. Returns false unless all their terms are continuous at the pair.
  bool restrict_to_flat(const Flat& flat) {
    flat_ = flat;
    std::erase_if(moves_,
                  [&](const MoveAtPair& move) { return target_.sum.rank + move.dimension != flat.get_dimension(); });
    const auto is_crossed = [&](const Affine& form) {
      return form(pair_).is_zero() && !flat.restrict_form(form).is_constant();
    };
    return std::ranges::none_of(boundaries_, is_crossed) && std::ranges::all_of(moves_, [&](const MoveAtPair& move) {
             const Value factor = move.description->factor.value()(pair_);
             return factor.is_constant() && factor.get_constant().get_sign() >= 0 &&
                    std::ranges::all_of(move.block_densities,
                                        [&](const Value& density) { return is_positive(density); });
           });
  }

  /// Their values are numbers, unless `as_formulas`.
  [[nodiscard]] std::vector<MoveTerm> list_terms(bool as_formulas) const {
    const Flat flat = as_formulas ? flat_.value() : Flat{pair_};
    const auto evaluate_formula = [&](const Expression& formula) {
      return formula.evaluate([&](std::size_t i) { return Value{flat.get_coordinate(i)}; },
                              LocalValueArithmetic{{}, pair_});
    };
    std::vector<MoveTerm> terms;
    for (const MoveAtPair& move : moves_) {
      Value density = 1;
      for (const Value& block_density : move.block_densities) {
        density = density * flat.restrict_value(block_density);
      }
      terms.push_back({{move.description->name, move.description->origin.location},
                       density,
                       evaluate_formula(move.description->factor.value()),
                       evaluate_formula(move.description->probability)});
    }
    return terms;
  }

 private:
  /// A branch that remains at the pair may be a discontinuity.
  [[nodiscard]] bool is_positive(const Value& value) const {
    return !value.is_branch() && has_sign(value(pair_), Sign::positive);
  }

  /// `table` and `point` are on `subspace`, and the result is on the whole space.
  LowestPieces collect_pieces(const PieceTable& table, const Subspace& subspace, const Point& point) {
    LowestPieces result;
    table.for_each_candidate(Region::from_point(point), 0, {}, [&](const Cell& cell, const Flat& flat) {
      std::vector<Constraint> constraints = subspace.lift_constraints(cell.region);
      if (std::ranges::all_of(constraints, [&](const Constraint& constraint) {
            const int sign = constraint.form(pair_).get_sign();
            return sign == 0 || constraint.is_satisfied_by_sign(sign);
          })) {
        std::ranges::transform(constraints, std::back_inserter(boundaries_), &Constraint::form);
      }
      if (cell.region.contains(point) && table.get_rank(flat) <= result.sum.rank) {
        result.sum.accumulate_piece(cell.value.resolve_branches_at(point).rename_variables(
                                        [&](std::size_t i) { return subspace.get_outer_variable(i); }),
                                    table.get_rank(flat));
        std::erase_if(constraints, std::not_fn(&Constraint::is_equality));
        result.equations = std::move(constraints);
      }
      return true;
    });
    return result;
  }

  Space space_;
  Point pair_;
  std::vector<Affine> boundaries_;
  LowestPieces target_;
  std::vector<MoveAtPair> moves_;
  std::optional<Flat> flat_;
};

/// A box of `flat` around the pair that meets none of the boundaries in either direction.
Region make_pair_neighborhood(const Flat& flat, const DirectedPair& forward, const DirectedPair& reverse) {
  const Point& pair = forward.get_pair();
  std::vector<Affine> boundaries = forward.get_boundaries();
  for (const Affine& form : reverse.get_boundaries()) {
    boundaries.push_back(form.rename_variables([&](std::size_t i) { return (i + pair.size() / 2) % pair.size(); }));
  }
  std::vector<Constraint> bounds;
  for (const Affine& boundary : boundaries) {
    const Affine form = boundary(pair).get_sign() * flat.restrict_form(boundary);
    for (const auto& [variable, coefficient] : form.get_terms()) {
      // Each term may use up an equal share of the distance.
      const Rational offset = form(pair) / (coefficient * form.get_terms().size());
      const auto [lower, upper] = std::minmax({pair[variable] - offset, pair[variable] - offset / 2});
      bounds.push_back(Constraint::make_inequality(
          coefficient * (Affine::make_variable(variable) - find_simplest_fraction(lower, upper)), true));
    }
  }
  return Region{flat}.intersect_with(bounds).value();
}

/// The sum of density times acceptance probability over `terms`, if the target's density changes by `target_ratio`.
Rational compute_accepted_density(const std::vector<MoveTerm>& terms, Rule::Kind rule, const Rational& target_ratio) {
  Rational sum;
  for (const MoveTerm& term : terms) {
    const RuleInputs<Rational> ratio{1, target_ratio * term.factor.get_constant()};
    sum += term.density.get_constant() * (rule == Rule::Kind::barker ? barker(ratio) : metropolis(ratio));
  }
  return sum;
}

void add_pair_diagnosis(Verdict& verdict, const DirectedPair& forward, const DirectedPair& reverse,
                        const Measure& target, WitnessPolicy policy) {
  const Witness witness = verdict.witness();
  const auto diagnose = [&](bool as_formulas) {
    return diagnose_move_terms(verdict, witness, forward.list_terms(as_formulas), reverse.list_terms(as_formulas),
                               target, policy);
  };
  // A product over many blocks has exponentially many terms.
  if (!run_within_budget(work_per_second / 10, [&] { diagnose(true); }) && diagnose(false)) {
    Verdict::Mismatch mismatch = verdict.get_mismatch().value();
    mismatch.expected_formula = mismatch.term_formula = "";
    verdict.set_mismatch(mismatch);
  }
}

}  // namespace

PairFaults find_pair_faults(const DescribedProposal& proposal, const Measure& target, Rule::Kind rule,
                            const Point& pair, MoveDensities& densities) {
  Point transposed_pair = pair;
  std::rotate(transposed_pair.begin(), transposed_pair.begin() + std::ssize(pair) / 2, transposed_pair.end());
  DirectedPair forward{target, pair};
  DirectedPair reverse{target, transposed_pair};
  if (pair == transposed_pair || !forward.is_in_support() || !reverse.is_in_support()) {
    return {};
  }
  for (const auto& move : proposal.get_descriptions()) {
    forward.add_move(*move, densities);
    reverse.add_move(*move, densities);
  }
  const std::optional<Flat> flat = forward.find_flow_flat();
  if (!flat || !forward.restrict_to_flat(*flat) || !reverse.restrict_to_flat(flat->transpose_coordinates())) {
    return {};
  }
  const std::vector<MoveTerm> forward_terms = forward.list_terms(false);
  const std::vector<MoveTerm> reverse_terms = reverse.list_terms(false);
  const Rational jacobian = compute_transposition_jacobian(flat->transpose_coordinates(), *flat);
  const auto compute_flows = [&](Rule::Kind kind, const Rational& target_ratio) {
    return RuleInputs<Rational>{
        compute_accepted_density(forward_terms, kind, target_ratio),
        jacobian * target_ratio * compute_accepted_density(reverse_terms, kind, 1 / target_ratio)};
  };
  const Witness witness{target.space().pairs(), make_pair_neighborhood(*flat, forward, reverse), pair};
  PairFaults faults;
  // Under Barker's rule, the difference of the flows is the identity of factor.hpp. Its numerator has a degree below
  // the number of terms.
  for (std::size_t t = 1; !faults.factor && t <= forward_terms.size() + reverse_terms.size(); ++t) {
    if (const auto [flow, reverse_flow] = compute_flows(Rule::Kind::barker, t); flow != reverse_flow) {
      faults.factor = Verdict::make_refuted(incorrect_factor_reason, witness);
      add_pair_diagnosis(*faults.factor, forward, reverse, target, WitnessPolicy::allow_transpose);
    }
  }
  const auto [flow, reverse_flow] = compute_flows(rule, reverse.get_target_density() / forward.get_target_density());
  if (flow != reverse_flow) {
    const bool is_forward = flow > reverse_flow;
    faults.balance = Verdict::make_refuted(excess_flow_reason, is_forward ? witness : transpose_witness(witness));
    add_pair_diagnosis(*faults.balance, is_forward ? forward : reverse, is_forward ? reverse : forward, target,
                       WitnessPolicy::keep);
  }
  return faults;
}

}  // namespace hastings
