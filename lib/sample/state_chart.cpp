#include "state_chart.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hastings {
namespace {

constexpr double missing_bound = std::numeric_limits<double>::infinity();

std::int64_t convert_integer_bound(const Rational& bound) {
  using Limits = std::numeric_limits<std::int64_t>;
  return std::stoll(std::clamp(bound, Rational{Limits::min()}, Rational{Limits::max()}).to_string());
}

}  // namespace

double StateChart::Segment::map_to_values(std::span<const double> point, std::span<double> values) const {
  double log_jacobian = 0;
  if (std::isfinite(lower) && std::isfinite(upper)) {
    // The gaps are proportional to exp(point[0]), ..., exp(point[dimension - 1]), 1.
    double shift = 0;
    for (const double coordinate : point) {
      shift = std::max(shift, coordinate);
      log_jacobian += coordinate;
    }
    const double last_weight = std::exp(-shift);
    double sum = last_weight;
    for (std::size_t i = 0; i < dimension; ++i) {
      values[i] = std::exp(point[i] - shift);
      sum += values[i];
    }
    const double unit = (upper - lower) / sum;
    for (std::size_t i = 0; i < dimension; ++i) {
      values[i] = unit * values[i] + (is_simplex ? 0 : i == 0 ? lower : values[i - 1]);
    }
    if (is_simplex) {
      values[dimension] = unit * last_weight;
    }
    return log_jacobian + static_cast<double>(dimension + 1) * (std::log(unit) - shift) - std::log(upper - lower);
  }
  const bool is_descending = std::isfinite(upper);
  double value = is_descending ? upper : lower;
  for (std::size_t i = 0; i < dimension; ++i) {
    if (i == 0 && std::isinf(value)) {
      value = point[i];
    } else {
      value += is_descending ? -std::exp(point[i]) : std::exp(point[i]);
      log_jacobian += point[i];
    }
    values[is_descending ? dimension - 1 - i : i] = value;
  }
  return log_jacobian;
}

double StateChart::Segment::map_from_values(std::span<const double> values, std::span<double> point) const {
  double log_jacobian = 0;
  if (std::isfinite(lower) && std::isfinite(upper)) {
    const double log_last_gap = std::log(is_simplex ? values.back() : upper - values.back());
    for (std::size_t i = 0; i < dimension; ++i) {
      const double log_gap = std::log(values[i] - (is_simplex ? 0 : i == 0 ? lower : values[i - 1]));
      point[i] = log_gap - log_last_gap;
      log_jacobian += log_gap;
    }
    return log_jacobian + log_last_gap - std::log(upper - lower);
  }
  const bool is_descending = std::isfinite(upper);
  double previous = is_descending ? upper : lower;
  for (std::size_t i = 0; i < dimension; ++i) {
    const double value = values[is_descending ? dimension - 1 - i : i];
    if (std::isinf(previous)) {
      point[i] = value;
    } else {
      point[i] = std::log(std::abs(value - previous));
      log_jacobian += point[i];
    }
    previous = value;
  }
  return log_jacobian;
}

StateChart::StateChart(const StateSpace& space, std::size_t component) : component_{component} {
  for (const auto& [kind, size, range] : space.components[component]) {
    const double lower = range.lower.is_bounded() ? range.lower.value.to_double() : -missing_bound;
    const double upper = range.upper.is_bounded() ? range.upper.value.to_double() : missing_bound;
    if (kind == StateBlock::Kind::integer) {
      integer_ranges_.insert(integer_ranges_.end(), size,
                             {convert_integer_bound(range.lower.value), convert_integer_bound(range.upper.value)});
    } else if (kind == StateBlock::Kind::real) {
      for (std::size_t i = 0; i < size; ++i) {
        add_segment({1, lower, upper});
      }
    } else if (size > 0) {
      add_segment(kind == StateBlock::Kind::simplex ? Segment{size - 1, 0, 1, true} : Segment{size, lower, upper});
    }
  }
}

void StateChart::add_segment(const Segment& segment) {
  segments_.push_back(segment);
  real_count_ += segment.get_value_count();
  const bool has_lower = std::isfinite(segment.lower);
  const bool has_upper = std::isfinite(segment.upper);
  is_identity_ = is_identity_ && segment.dimension == 1 && !has_lower && !has_upper;
  for (std::size_t i = 0; i < segment.dimension; ++i) {
    kinds_.push_back(has_lower && has_upper            ? CoordinateKind::log_ratio
                     : has_lower || has_upper || i > 0 ? CoordinateKind::log_gap
                                                       : CoordinateKind::identity);
  }
}

StateChart::Segment StateChart::make_integer_segment(const IntegerRange& range) {
  constexpr double max_bounded_length = 1'000;
  const auto first = static_cast<double>(range.first);
  const auto last = static_cast<double>(range.last);
  return last - first <= max_bounded_length ? Segment{1, first - 0.5, last + 0.5}
                                            : Segment{1, -missing_bound, missing_bound};
}

double StateChart::map_to_reals(std::span<const double> point, std::vector<double>& reals) const {
  reals.resize(real_count_);
  if (is_identity_) {
    std::ranges::copy(point.first(real_count_), reals.begin());
    return 0;
  }
  std::span<double> values{reals};
  double log_jacobian = 0;
  for (const Segment& segment : segments_) {
    log_jacobian += segment.map_to_values(point.first(segment.dimension), values.first(segment.get_value_count()));
    point = point.subspan(segment.dimension);
    values = values.subspan(segment.get_value_count());
  }
  return log_jacobian;
}

double StateChart::map_from_reals(std::span<const double> reals, std::span<double> point) const {
  if (is_identity_) {
    std::ranges::copy(reals.first(real_count_), point.begin());
    return 0;
  }
  double log_jacobian = 0;
  for (const Segment& segment : segments_) {
    log_jacobian += segment.map_from_values(reals.first(segment.get_value_count()), point.first(segment.dimension));
    point = point.subspan(segment.dimension);
    reals = reals.subspan(segment.get_value_count());
  }
  return log_jacobian;
}

double StateChart::map_to_state(std::span<const double> point, FlatState<double>& state) const {
  state.component = component_;
  state.integers.resize(integer_ranges_.size());
  double log_jacobian = map_to_reals(point, state.reals);
  for (std::size_t i = 0; i < integer_ranges_.size(); ++i) {
    double value = 0;
    log_jacobian +=
        make_integer_segment(integer_ranges_[i]).map_to_values(point.subspan(kinds_.size() + i, 1), {&value, 1});
    // Above this, doubles cannot represent the noise.
    if (!(std::abs(value) < 0x1p44)) {
      state.component.reset();
      break;
    }
    state.integers[i] = std::llround(value);
  }
  return log_jacobian;
}

double StateChart::map_from_state(const FlatState<double>& state, std::span<double> point, Random& random) const {
  double log_jacobian = map_from_reals(state.reals, point);
  for (std::size_t i = 0; i < integer_ranges_.size(); ++i) {
    const double value = static_cast<double>(state.integers[i]) + random.uniform(-0.5, 0.5);
    log_jacobian +=
        make_integer_segment(integer_ranges_[i]).map_from_values({&value, 1}, point.subspan(kinds_.size() + i, 1));
  }
  return log_jacobian;
}

}  // namespace hastings
