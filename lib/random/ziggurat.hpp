// The standard draws of Random, for loops that inline them.
#pragma once

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <hastings/random/random.hpp>

namespace hastings {

inline double draw_normal(Random& random) { return boost::random::normal_distribution<double>{}(random); }
inline double draw_exponential(Random& random) { return boost::random::exponential_distribution<double>{}(random); }

}  // namespace hastings
