// The laws of the continuous draws, as forms.
#pragma once

#include "prover/path.hpp"

namespace hastings::prover {

struct DrawLaw {
  /// The parameters are valid if these are positive.
  std::vector<Form> parameter_conditions{};
  /// The density is positive where these are.
  std::vector<Form> support_conditions{};
};

/// `draw.values` are variables, except for the last value of a Dirichlet draw.
DrawLaw describe_law(const DrawRecord<ExtendedForm>& draw);
/// The conditions of `describe_law` must hold on `region`.
Form compute_draw_log_density(const DrawRecord<ExtendedForm>& draw, const GuardedRegion& region);

bool has_distribution_function(Distribution distribution);
/// The distribution function at `value`, which is in the support.
Form compute_distribution_function(const DrawRecord<ExtendedForm>& draw, const ExtendedForm& value,
                                   const GuardedRegion& region);

std::string get_distribution_name(Distribution distribution);

}  // namespace hastings::prover
