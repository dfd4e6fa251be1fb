// The checks of a model that has an exact kernel.
#pragma once

#include <hastings/check/report.hpp>

namespace hastings {

inline constexpr const char* missing_support_reason =
    "the correct factors depend on the target's support; give a [[target]], for example with density 1 on that support";

CheckReport check_exact_model(const Model& model, const CheckOptions& options);

}  // namespace hastings
