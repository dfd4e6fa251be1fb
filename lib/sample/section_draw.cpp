#include "section_draw.hpp"

#include <boost/math/tools/toms748_solve.hpp>

#include "log_value.hpp"

namespace hastings {

/// The law of t, where the variable is lower + t * width.
struct SectionDraw::Law {
  enum class Range : std::uint8_t { unit, half_line, line };

  Range range;
  AdaptivePrecisionValue cdf;
};

SectionDraw::SectionDraw(const IteratedIntegral& integral, const Region& region) {
  for (const IteratedIntegral::Stage& stage : integral.stages) {
    const bool is_bounded = stage.lower && stage.upper;
    const bool is_descending = !stage.lower && stage.upper;
    const Affine lower = stage.lower.value_or(stage.upper.value_or(Affine{}));
    const Affine width = is_bounded ? *stage.upper - *stage.lower : Affine{is_descending ? -1 : 1};
    stages_.push_back({stage.variable, NumericAffine{lower}, NumericAffine{width}, nullptr});
    if (!stage.distribution) {
      continue;
    }
    const Value cdf_in_t = stage.distribution->substitute_variables([&](std::size_t i) {
      return i == stage.variable ? Polynomial{lower} + Polynomial::make_variable(i) * Polynomial{width}
                                 : Polynomial::make_variable(i);
    });
    Point origin = compute_expansion_origin(region);
    origin[stage.variable] = is_bounded ? Rational{1, 2} : 0;
    const Law::Range range = is_bounded                   ? Law::Range::unit
                             : stage.lower || stage.upper ? Law::Range::half_line
                                                          : Law::Range::line;
    stages_.back().law = std::make_shared<const Law>(Law{range, {is_descending ? 1 - cdf_in_t : cdf_in_t, origin}});
  }
}

double SectionDraw::compute_quantile(const Stage& stage, double probability, std::span<double> point) {
  const Law& law = *stage.law;
  const auto compute_residual = [&](double t) {
    point[stage.variable] = t;
    return law.cdf.evaluate_difference(probability, point);
  };
  std::pair lower_bracket{0.0, -probability};
  std::pair upper_bracket{1.0, 1 - probability};
  if (law.range != Law::Range::unit) {
    for (upper_bracket.second = compute_residual(1); upper_bracket.second < 0;
         upper_bracket.second = compute_residual(upper_bracket.first *= 4)) {
      lower_bracket = upper_bracket;
    }
  }
  if (law.range == Law::Range::line && lower_bracket.first == 0) {
    for (lower_bracket.second = compute_residual(0); lower_bracket.second > 0;
         lower_bracket.second = compute_residual(lower_bracket.first = 4 * lower_bracket.first - 1)) {
      upper_bracket = lower_bracket;
    }
  }
  if (std::isnan(lower_bracket.second + upper_bracket.second)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  boost::uintmax_t max_evaluation_count = 400;
  const auto [root_lower_bound, root_upper_bound] = boost::math::tools::toms748_solve(
      compute_residual, lower_bracket.first, upper_bracket.first, lower_bracket.second, upper_bracket.second,
      boost::math::tools::eps_tolerance<double>{46}, max_evaluation_count);
  return stage.lower(point) + (root_lower_bound + root_upper_bound) / 2 * stage.width(point);
}

SectionDraw::CdfValues SectionDraw::compute_cdf_values(std::span<const double> point) const {
  CdfValues result;
  std::vector<double> scaled_point(point.begin(), point.end());
  for (const Stage& stage : stages_) {
    const Law::Range range = stage.law ? stage.law->range : Law::Range::unit;
    const double t = (point[stage.variable] - stage.lower(point)) / stage.width(point);
    const double clamped_t = range == Law::Range::line   ? t
                             : range == Law::Range::unit ? std::clamp(t, 0.0, 1.0)
                                                         : std::max(t, 0.0);
    result.excess += std::abs(t - clamped_t);
    scaled_point[stage.variable] = clamped_t;
    result.values.push_back(stage.law ? stage.law->cdf.evaluate_accurately(scaled_point) : clamped_t);
    scaled_point[stage.variable] = point[stage.variable];
  }
  return result;
}

}  // namespace hastings
