#include <algorithm>
#include <hastings/detail/geometry/integrate.hpp>
#include <hastings/detail/geometry/sign.hpp>

#include "exact/antiderivative.hpp"
#include "exact/substitution.hpp"
#include "projection.hpp"
#include "quadrature.hpp"
#include "slices.hpp"

namespace hastings {
namespace {

bool has_test_on_variable(const Value& value, std::size_t variable) {
  return value.is_branch() &&
         (value.get_test().get_degree_in(variable) > 0 || has_test_on_variable(value.get_negative_branch(), variable) ||
          has_test_on_variable(value.get_non_negative_branch(), variable));
}

Polynomial substitute_bound(const Polynomial& polynomial, std::size_t variable, const Affine& bound) {
  return substitute_variable(polynomial, variable, Polynomial{bound});
}

/// Whether the integral of the non-zero `ratio` diverges at the endpoint `bound` of a slice.
bool is_divergent_at(const Value& ratio, std::size_t variable, const std::optional<Affine>& bound) {
  if (!bound) {
    return ratio.get_numerator().get_degree_in(variable) + 1 >= ratio.get_denominator().get_degree_in(variable);
  }
  return ratio.get_denominator().get_degree_in(variable) > 0 &&
         substitute_bound(ratio.get_denominator(), variable, *bound).is_zero();
}

/// The limit of `antiderivative` at the endpoint `bound` of a slice. The integral must converge there.
Value compute_limit_at(const Value& antiderivative, std::size_t variable, const std::optional<Affine>& bound) {
  if (bound) {
    return {substitute_bound(antiderivative.get_numerator(), variable, *bound),
            substitute_bound(antiderivative.get_denominator(), variable, *bound)};
  }
  const std::size_t degree = antiderivative.get_denominator().get_degree_in(variable);
  return {antiderivative.get_numerator().get_coefficient(variable, degree),
          antiderivative.get_denominator().get_coefficient(variable, degree)};
}

class Integrator {
 public:
  using Stage = IteratedIntegral::Stage;
  using Stages = std::vector<Stage>;

  /// `trace`, if given, receives the stages of each exact summand.
  Integrator(std::size_t retained_count, std::size_t fixed_count, PartialIntegral& result,
             std::vector<Stages>* trace = nullptr)
      : retained_count_{retained_count}, fixed_count_{fixed_count}, result_{result}, trace_{trace} {}

  void integrate_cell(const Cell& cell) {
    if (cell.value.is_zero()) {
      return;
    }
    if (cell.value.is_constant() && cell.region.get_non_axis_aligned_faces().empty()) {
      integrate_box(cell);
    } else if (cell.region.get_flat().get_fibre_dimension(retained_count_) == 0) {
      record_summand(cell.region, cell.value);
    } else {
      const Resolution resolution{fixed_count_, cell.region.get_flat().get_fibre_dimension(fixed_count_)};
      for (Cell& part :
           split_at_branches({clear_dependent_coordinates(cell.region, retained_count_), cell.value}, resolution)) {
        part.value = prune_dead_branches(part);
        for (const Cell& subcell : split_at_poles(part, resolution)) {
          integrate_one_variable(subcell);
        }
      }
    }
  }

 private:
  void integrate_box(const Cell& cell) {
    Rational integral = cell.value.get_constant();
    for (std::size_t i = retained_count_; i < cell.region.size(); ++i) {
      if (const Interval& range = cell.region.get_bounds(i); cell.region.get_flat().is_free(i)) {
        if (!range.is_bounded()) {
          result_.divergent_regions.push_back(cell.region.truncate_coordinates(retained_count_));
          return;
        }
        integral *= range.upper.value - range.lower.value;
      }
    }
    record_summand(cell.region, std::move(integral));
  }

  /// `region` must be a box in the remaining free coordinates with index >= `retained_count_`.
  void record_summand(const Region& region, Value integral) {
    result_.exact_summands.push_back({region.truncate_coordinates(retained_count_), std::move(integral)});
    if (trace_ != nullptr) {
      Stages& stages = trace_->emplace_back();
      for (std::size_t i = retained_count_; i < region.size(); ++i) {
        if (region.get_flat().is_free(i)) {
          stages.push_back({i, region.get_bounds(i).lower.value, region.get_bounds(i).upper.value});
        }
      }
      stages.insert(stages.end(), stage_stack_.rbegin(), stage_stack_.rend());
    }
  }

  static Stage make_stage(const Cell& cell, std::size_t variable, const Slice& slice, const Value& integral) {
    Stage stage{variable, slice.lower, slice.upper};
    if (std::ranges::count(cell.value.get_variables(), variable) > 0) {
      stage.distribution =
          integrate_over_slice(cell, variable, {slice.base, slice.lower, Affine::make_variable(variable)}) / integral;
    }
    return stage;
  }

  static std::vector<Cell> split_at_poles(const Cell& cell, Resolution resolution) {
    if (cell.value.is_branch() || cell.value.is_undefined() || cell.value.is_polynomial()) {
      return {cell};
    }
    return split_at_linear_factors(cell, cell.value.get_denominator(), resolution);
  }

  /// Whether almost every line along `variable` is provably disjoint from the poles of `ratio`. An irreducible
  /// polynomial of constant sign vanishes only on a set of codimension 2.
  static bool is_pole_free(const Region& region, const Value& ratio, std::size_t variable) {
    return ratio.is_polynomial() ||
           std::ranges::all_of(ratio.get_denominator().compute_factorization().factors, [&](const auto& entry) {
             const Cell factor{region, Value{entry.factor}};
             return entry.factor.get_degree_in(variable) == 0 || find_sign(factor, Sign::negative).is_proved_absent() ||
                    find_sign(factor, Sign::positive).is_proved_absent();
           });
  }

  /// Whether a hypersurface of poles provably intersects the interior of `cell`.
  static bool has_interior_pole(const Cell& cell) {
    return !cell.value.is_branch() &&
           std::ranges::any_of(cell.value.get_denominator().compute_factorization().factors, [&](const auto& entry) {
             const Cell factor{cell.region, Value{entry.factor}};
             return find_sign(factor, Sign::negative).occurrence && find_sign(factor, Sign::positive).occurrence;
           });
  }

  /// The integral over `variable` between the bounds of `slice`; undefined on each branch where it has no rational
  /// form.
  static Value integrate_over_slice(const Cell& cell, std::size_t variable, const Slice& slice) {
    return cell.value.map_leaves([&](const Value& leaf) {
      if (leaf.is_zero() || leaf.is_undefined()) {
        return leaf;
      }
      if (leaf.is_constant() && slice.lower && slice.upper) {
        return leaf * Value{*slice.upper - *slice.lower};
      }
      if (is_divergent_at(leaf, variable, slice.lower) || is_divergent_at(leaf, variable, slice.upper)) {
        return Value::make_undefined();
      }
      const std::optional<Value> antiderivative = find_rational_antiderivative(leaf, variable);
      if (!antiderivative || !is_pole_free(cell.region, leaf, variable)) {
        return Value::make_undefined();
      }
      return compute_limit_at(*antiderivative, variable, slice.upper) -
             compute_limit_at(*antiderivative, variable, slice.lower);
    });
  }

  bool try_integrate_variable(const Cell& cell, std::size_t variable) {
    std::vector<std::pair<Cell, Stage>> integrated_slices;
    std::vector<Region> divergent_regions;
    for (const Slice& slice : split_into_slices(cell.region, variable, fixed_count_)) {
      const Value integral = integrate_over_slice(cell, variable, slice);
      if (!integral.has_matching_leaf(&Value::is_undefined)) {
        integrated_slices.emplace_back(Cell{slice.base, slice.base.get_flat().restrict_value(integral)},
                                       trace_ == nullptr ? Stage{} : make_stage(cell, variable, slice, integral));
      } else if (!cell.value.is_branch() && (is_divergent_at(cell.value, variable, slice.lower) ||
                                             is_divergent_at(cell.value, variable, slice.upper))) {
        divergent_regions.push_back(project_region(slice.base, retained_count_));
      } else {
        return false;
      }
    }
    std::ranges::move(divergent_regions, std::back_inserter(result_.divergent_regions));
    for (auto& [outer_integrand, stage] : integrated_slices) {
      stage_stack_.push_back(std::move(stage));
      integrate_cell(outer_integrand);
      stage_stack_.pop_back();
    }
    return true;
  }

  void integrate_one_variable(const Cell& cell) {
    if (cell.value.is_zero()) {
      return;
    }
    if (!cell.value.is_undefined()) {
      for (std::size_t i = cell.region.size(); i-- > retained_count_;) {
        if (cell.region.get_flat().is_free(i) && !has_test_on_variable(cell.value, i) &&
            try_integrate_variable(cell, i)) {
          return;
        }
      }
      if (retained_count_ == 0 && has_interior_pole(cell)) {
        result_.divergent_regions.push_back(Region::make_whole_space(0));
        return;
      }
    }
    result_.non_rational_summands.push_back(cell);
  }

  std::size_t retained_count_;
  std::size_t fixed_count_;
  PartialIntegral& result_;
  std::vector<Stages>* trace_;
  /// Ordered from innermost to outermost.
  Stages stage_stack_;
};

}  // namespace

void integrate_out(const Cell& cell, std::size_t retained_count, PartialIntegral& result) {
  Integrator{retained_count, 0, result}.integrate_cell(cell);
}

void integrate_out_pointwise(const Cell& cell, std::size_t retained_count, PartialIntegral& result) {
  Integrator{retained_count, retained_count, result}.integrate_cell(cell);
}

std::optional<std::vector<IteratedIntegral>> compute_iterated_integrals(const Cell& cell, std::size_t retained_count) {
  PartialIntegral integral;
  std::vector<Integrator::Stages> trace;
  Integrator{retained_count, 0, integral, &trace}.integrate_cell(cell);
  if (!integral.is_exact()) {
    return std::nullopt;
  }
  std::vector<IteratedIntegral> result;
  result.reserve(trace.size());
  for (std::size_t i = 0; i < trace.size(); ++i) {
    result.push_back({std::move(integral.exact_summands[i]), std::move(trace[i])});
  }
  return result;
}

Amount integrate_cells(std::span<const Cell> cells, double evaluation_count) {
  PartialIntegral partial_integral;
  std::vector<Rational> exact_terms;
  for (const Cell& cell : cells) {
    integrate_out(cell, 0, partial_integral);
    if (!partial_integral.divergent_regions.empty()) {
      return Amount::make_infinite();
    }
    for (const Cell& summand : std::exchange(partial_integral.exact_summands, {})) {
      if (!summand.value.is_constant()) {
        return Amount::make_unknown();
      }
      exact_terms.push_back(summand.value.get_constant());
    }
  }
  const Amount total = compute_pairwise_sum(std::move(exact_terms));
  return partial_integral.non_rational_summands.empty()
             ? total
             : total + enclose_integral(partial_integral.non_rational_summands, evaluation_count);
}

}  // namespace hastings
