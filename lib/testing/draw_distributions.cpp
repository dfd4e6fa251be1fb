#include "draw_distributions.hpp"

#include <boost/math/distributions/bernoulli.hpp>
#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/cauchy.hpp>
#include <boost/math/distributions/exponential.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/distributions/uniform.hpp>

namespace hastings {
namespace {

namespace policies = boost::math::policies;
/// An error gives NaN or an infinity.
using DrawPolicy = policies::policy<policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
                                    policies::overflow_error<policies::ignore_error>,
                                    policies::evaluation_error<policies::ignore_error>,
                                    policies::discrete_quantile<policies::integer_round_up>>;

/// Calls `function` with the Boost distribution. The law `integer` is the ceiling of a uniform number.
template <class Function>
double visit_draw_law(Distribution distribution, const DrawParameters<double>& parameters, const Function& function) {
  namespace math = boost::math;
  const auto [first, second] = parameters;
  switch (distribution) {
    case Distribution::uniform:
      return function(math::uniform_distribution<double, DrawPolicy>{first, second});
    case Distribution::normal:
      return function(math::normal_distribution<double, DrawPolicy>{first, second});
    case Distribution::lognormal:
      return function(math::lognormal_distribution<double, DrawPolicy>{first, second});
    case Distribution::exponential:
      return function(math::exponential_distribution<double, DrawPolicy>{1 / first});
    case Distribution::gamma:
      return function(math::gamma_distribution<double, DrawPolicy>{first, second});
    case Distribution::beta:
      return function(math::beta_distribution<double, DrawPolicy>{first, second});
    case Distribution::student_t:
      return function(math::students_t_distribution<double, DrawPolicy>{first});
    case Distribution::cauchy:
      return function(math::cauchy_distribution<double, DrawPolicy>{first, second});
    case Distribution::integer:
      return function(math::uniform_distribution<double, DrawPolicy>{first - 1, second});
    case Distribution::choice:
      return function(math::bernoulli_distribution<double, DrawPolicy>{first});
    case Distribution::poisson:
      return function(
          math::poisson_distribution<double, DrawPolicy>{std::max(first, std::numeric_limits<double>::min())});
    default:
      throw std::logic_error{"visit_draw_law: a model file has no such distribution"};
  }
}

}  // namespace

double compute_draw_cdf(Distribution distribution, const DrawParameters<double>& parameters, double value,
                        double uniform) {
  return std::isnan(value) ? value : visit_draw_law(distribution, parameters, [&](const auto& law) {
    const auto compute_cdf = [&](double point) {
      const auto [lower, upper] = support(law);
      return point < lower ? 0 : point >= upper ? 1 : cdf(law, point);
    };
    return get_model_draw_law(distribution).is_discrete()
               ? std::lerp(compute_cdf(std::round(value) - 1), compute_cdf(std::round(value)), uniform)
               : compute_cdf(value);
  });
}

double compute_draw_quantile(Distribution distribution, const DrawParameters<double>& parameters, double probability) {
  const double value =
      visit_draw_law(distribution, parameters, [&](const auto& law) { return quantile(law, probability); });
  return get_model_draw_law(distribution).is_discrete() ? std::ceil(value) : value;
}

}  // namespace hastings
