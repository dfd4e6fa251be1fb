#include <hastings/exact/error.hpp>
#include <hastings/measure/derivative.hpp>

#include "evaluator.hpp"
#include "geometry/notation.hpp"

namespace hastings {

Function divide_density_functions(const Function& density, const Function& base) {
  return {{density, base}, [](std::span<const RankedValue> densities) {
            return RankedValue{divide_densities(densities[0], densities[1]), 0};
          }};
}

Function compute_derivative(const Measure& measure, const Measure& base) {
  return divide_density_functions(measure.get_density(), base.get_density());
}

Value divide_densities(const RankedValue& measure, const RankedValue& base) {
  return measure.rank == base.rank && !measure.value.is_zero()
             ? select_if_zero(base.value, 0, measure.value / base.value)
             : 0;
}

Value get_singular_value(const RankedValue& measure, const RankedValue& base) {
  return measure.rank == base.rank ? select_if_zero(base.value, measure.value, 0) : measure.value;
}

Measure compute_singular_part(const Measure& measure, const Measure& base) {
  const Space space = get_common_space(measure.space(), base.space());
  return {space, reweight_pieces(measure.get_pieces(), base.get_support(), get_singular_value)};
}

LebesgueDecomposition decompose(const Measure& measure, const Measure& base) {
  const Measure singular = compute_singular_part(measure, base);
  const auto get_continuous_value = [](const RankedValue& piece, const RankedValue& support) {
    return piece.value - get_singular_value(piece, support);
  };
  return {compute_derivative(measure, base),
          {singular.space(), reweight_pieces(measure.get_pieces(), base.get_support(), get_continuous_value)},
          singular};
}

Verdict is_absolutely_continuous(const Measure& measure, const Measure& base) {
  const Measure singular = compute_singular_part(measure, base);
  Verdict verdict = check_vanishing(singular.space(), singular.get_pieces(),
                                    "the measure has positive mass on a null set of the base measure");
  return verdict.set_mass(singular.total_mass(), Verdict::MassKind::singular_part);
}

Function radon_nikodym(const Measure& measure, const Measure& base) {
  const Verdict verdict = is_absolutely_continuous(measure, base);
  if (verdict.fails()) {
    throw InputError{
        "radon_nikodym: measure must be absolutely continuous with respect to base, but has positive mass on " +
        describe_region(verdict.witness().space, verdict.witness().get_region()) + ", where base has none"};
  }
  if (verdict.is_undecided()) {
    throw Undecidable{verdict.get_reason()};
  }
  return compute_derivative(measure, base);
}

}  // namespace hastings
