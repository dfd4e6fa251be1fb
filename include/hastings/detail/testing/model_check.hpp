// The entry point of the checks of a model. It is above them, since a model with draws may need statistical tests.
#pragma once

#include <functional>
#include <hastings/check/report.hpp>
#include <string>
#include <vector>

namespace hastings {

/// `required_check_names` lists additional checks that must hold. Throws InputError if one is unknown or does not apply
/// to `model`. `on_stage` receives a short name of each stage before it starts.
CheckReport check(
    const Model& model, const std::vector<std::string>& required_check_names = {},
    const std::function<void(const std::string&)>& on_stage = [](const std::string& /*unused*/) {});

/// It is a template only so that `check(model, {})` selects the overload above.
template <class = void>
CheckReport check(const Model& model, const CheckOptions& options);

}  // namespace hastings
