#include <hastings/sample/sampler.hpp>

#include "numeric_region.hpp"

namespace hastings {

ModelState ModelState::from_point(const Point& point) { return {Flat{point}, to_doubles(point)}; }

Point ModelState::to_exact_point() const {
  Point point(values.size());
  for (std::size_t i = 0; i < point.size(); ++i) {
    point[i] = flat.is_free(i) ? Rational::from_double(values[i]) : (*flat.get_formula(i))(point);
  }
  return point;
}

}  // namespace hastings
