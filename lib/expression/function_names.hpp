// The functions of one argument in the syntax of model files.
#pragma once

#include <array>
#include <hastings/detail/expression/graph.hpp>
#include <string_view>

namespace hastings {

struct UnaryFunction {
  std::string_view name;
  detail::Operation operation;
};

inline constexpr std::array<UnaryFunction, 6> unary_functions{{{"abs", detail::Operation::abs},
                                                               {"exp", detail::Operation::exp},
                                                               {"log", detail::Operation::log},
                                                               {"sqrt", detail::Operation::sqrt},
                                                               {"lgamma", detail::Operation::lgamma},
                                                               {"normal_cdf", detail::Operation::normal_cdf}}};

}  // namespace hastings
