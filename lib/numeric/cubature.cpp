#include "cubature.hpp"

#include <algorithm>

#include "box_mean.hpp"
#include "exact/arb.hpp"
#include "exact/work_budget.hpp"

namespace hastings::numeric {
namespace {

constexpr double multiplications_per_evaluation = 60;
constexpr double work_per_multiplication = 1;
constexpr double min_evaluation_count = 1e4;
/// Evaluations allowed in addition to the caller's budget: to bound the integrand, to converge in one dimension, or to
/// reach `min_box_count_` when each box is expensive.
constexpr double extended_evaluation_count = 4e6;
constexpr double max_evaluations_per_box = 200;
constexpr double relative_tolerance = 1e-14;
/// The maximum number of bisections of one box. It resolves features down to about 1e-1200 in one dimension.
constexpr std::int64_t max_depth = 4'000;

struct Subregion {
  /// log2 of the width of the integral's enclosure.
  [[nodiscard]] double get_log_error() const {
    return std::log2(mean.upper - mean.lower) + static_cast<double>(mean.exponent - depth);
  }

  std::size_t integrand_index = 0;
  std::shared_ptr<const RationalBox> box{};
  Anchors anchors{};
  /// The volume is 2^-depth.
  std::int64_t depth = 0;
  BoxMean mean{};
  double priority = 0;
};

/// A sum of doubles with unlimited exponents.
class BallSum {
 public:
  void add_term(double value, std::int64_t exponent) {
    arb_set_d(term_.get_pointer(), value);
    arb_mul_2exp_si(term_.get_pointer(), term_.get_pointer(), exponent);
    arb_add(sum_.get_pointer(), sum_.get_pointer(), term_.get_pointer(), 128);
  }
  [[nodiscard]] const RealBall& get_ball() const { return sum_; }

 private:
  RealBall sum_;
  RealBall term_;
};

class Cubature {
 public:
  Cubature(std::span<const CubeIntegrand> integrands, double evaluation_count)
      : budget_{std::max(evaluation_count, min_evaluation_count) * multiplications_per_evaluation},
        min_box_count_{std::min(evaluation_count / max_evaluations_per_box, 500.0)} {
    const double max_node_count =
        std::clamp(evaluation_count / static_cast<double>(32 * integrands.size()), 256.0, 32'768.0);
    evaluators_.reserve(integrands.size());
    for (const auto& [value, variables] : integrands) {
      evaluators_.emplace_back(ExpandedValue{value, variables, true}, max_node_count);
      const std::vector halves(variables.size(), Rational{1, 2});
      add_subregion({evaluators_.size() - 1, std::make_shared<const RationalBox>(RationalBox{halves, halves})});
      is_univariate_ = is_univariate_ && variables.size() == 1;
    }
  }

  Amount compute_integral() && {
    for (std::size_t next_check_count = 0; !queue_.empty() && is_bounded_ && has_budget();) {
      if (queue_.front().priority < infinity && queue_.size() + finished_.size() >= next_check_count) {
        if (has_converged()) {
          break;
        }
        next_check_count = (queue_.size() + finished_.size()) * 9 / 8 + 1;
      }
      bisect_max_error_subregion();
    }
    return is_bounded_ && (queue_.empty() || queue_.front().priority < infinity) ? sum_subregions()
                                                                                 : Amount::make_unknown();
  }

 private:
  void add_subregion(Subregion subregion) {
    BoxMeanEvaluator& evaluator = evaluators_[subregion.integrand_index];
    subregion.mean = evaluator.enclose_mean(subregion.box, subregion.depth, subregion.anchors);
    subregion.priority = subregion.get_log_error();
    const double box_cost = evaluator.take_cost() + 20 * multiplications_per_evaluation;
    cost_ += box_cost;
    charge_work(box_cost * work_per_multiplication);
    if (subregion.mean.split_axis && subregion.depth < max_depth) {
      queue_.push_back(std::move(subregion));
      std::ranges::push_heap(queue_, {}, &Subregion::priority);
    } else {
      is_bounded_ = is_bounded_ && subregion.priority < infinity;
      finished_.push_back({.depth = subregion.depth, .mean = subregion.mean, .priority = subregion.priority});
    }
  }

  void bisect_max_error_subregion() {
    std::ranges::pop_heap(queue_, {}, &Subregion::priority);
    const Subregion parent = std::move(queue_.back());
    queue_.pop_back();
    const std::size_t axis = parent.mean.split_axis.value();
    for (const int side : {-1, 1}) {
      auto box = std::make_shared<RationalBox>(*parent.box);
      box->half_widths[axis] /= 2;
      box->centers[axis] += side * box->half_widths[axis];
      add_subregion({parent.integrand_index, std::move(box), parent.anchors, parent.depth + 1});
    }
  }

  [[nodiscard]] bool has_budget() const {
    const bool is_extended = is_univariate_ || queue_.front().priority == infinity ||
                             static_cast<double>(queue_.size() + finished_.size()) < min_box_count_;
    return cost_ < budget_ + (is_extended ? extended_evaluation_count * multiplications_per_evaluation : 0);
  }

  /// Whether the error that bisection can remove is negligible relative to the integral of |f| or to the rounding
  /// error.
  [[nodiscard]] bool has_converged() const {
    const double log_unit = queue_.front().priority;
    double removable_error = 0;
    double allowed_error = 0;
    for (const std::vector<Subregion>* subregions : {&queue_, &finished_}) {
      for (const Subregion& subregion : *subregions) {
        (subregions == &queue_ ? removable_error : allowed_error) += std::exp2(subregion.priority - log_unit);
        const double min_magnitude = std::max({subregion.mean.lower, -subregion.mean.upper, 0.0});
        allowed_error += std::exp2(std::log2(relative_tolerance * min_magnitude) - log_unit +
                                   static_cast<double>(subregion.mean.exponent - subregion.depth));
      }
    }
    return !(removable_error > allowed_error);
  }

  [[nodiscard]] Amount sum_subregions() const {
    const auto sum_field = [&](double BoxMean::*field) {
      BallSum sum;
      for (const std::vector<Subregion>* subregions : {&queue_, &finished_}) {
        for (const Subregion& subregion : *subregions) {
          sum.add_term(subregion.mean.*field, subregion.mean.exponent - subregion.depth);
        }
      }
      return sum.get_ball();
    };
    const RealBall lower = sum_field(&BoxMean::lower);
    const RealBall upper = sum_field(&BoxMean::upper);
    return Amount::from_bounds(lower.get_midpoint() - lower.get_radius(), sum_field(&BoxMean::estimate).get_midpoint(),
                               upper.get_midpoint() + upper.get_radius());
  }

  std::vector<BoxMeanEvaluator> evaluators_;
  /// A heap by priority.
  std::vector<Subregion> queue_;
  std::vector<Subregion> finished_;
  double budget_;
  double min_box_count_;
  double cost_ = 0;
  bool is_univariate_ = true;
  bool is_bounded_ = true;
};

}  // namespace

Amount integrate_over_cubes(std::span<const CubeIntegrand> integrands, double evaluation_count) {
  return Cubature{integrands, evaluation_count}.compute_integral();
}

}  // namespace hastings::numeric
