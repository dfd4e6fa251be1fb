// Gauss-Legendre rules for the mean of a function on [-1, 1].
#pragma once

#include <cstddef>
#include <vector>

namespace hastings::numeric {

inline constexpr std::size_t max_gauss_order = 32;

struct GaussNode {
  double abscissa = 0;
  double weight = 0;
};

/// `order` nodes, from 1 to `max_gauss_order`. Each number is Arb's enclosure, rounded once; the weights sum to 1.
const std::vector<GaussNode>& get_gauss_rule(std::size_t order);

}  // namespace hastings::numeric
