// Antiderivatives of rational functions, where they are also rational functions.
#pragma once

#include <cstddef>
#include <hastings/exact/value.hpp>
#include <optional>

namespace hastings {

/// Returns nullopt if the antiderivative in `variable` contains a logarithm or an arctangent. `ratio` must not branch.
std::optional<Value> find_rational_antiderivative(const Value& ratio, std::size_t variable);

}  // namespace hastings
