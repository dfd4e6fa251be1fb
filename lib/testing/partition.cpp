#include "partition.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace hastings {
namespace {

constexpr std::size_t quantile_count = 12;
/// Each tail bin has the reciprocal of this as its probability.
constexpr std::size_t tail_divisor = 128;
constexpr double unbounded_edge = std::numeric_limits<double>::infinity();

/// The bins in [begin, end).
BinMask make_mask(std::size_t begin, std::size_t end) { return (BinMask{1} << end) - (BinMask{1} << begin); }

/// The bin that splits the counts in [begin, end) most evenly; `end` if only one bin has a positive count.
std::size_t find_split(const std::vector<std::size_t>& cumulative_counts, std::size_t begin, std::size_t end) {
  std::size_t split = end;
  std::size_t max_smaller_count = 0;
  for (std::size_t bin = begin; bin < end; ++bin) {
    const std::size_t smaller_count =
        std::min(cumulative_counts[bin] - cumulative_counts[begin], cumulative_counts[end] - cumulative_counts[bin]);
    if (smaller_count > max_smaller_count) {
      max_smaller_count = smaller_count;
      split = bin;
    }
  }
  return split;
}

}  // namespace

Partition::Partition(std::string name, const std::vector<double>& sample) : name_{std::move(name)} {
  compute_bounds(sample);
  compute_quartile_sets(sample);
}

void Partition::compute_bounds(std::vector<double> sample) {
  bounds_.push_back({unbounded_edge, true});
  if (std::erase(sample, absent_value) > 0) {
    bounds_.push_back({absent_value, true});
  }
  std::erase_if(sample, [](double value) { return std::isnan(value); });
  std::ranges::sort(sample);
  if (!sample.empty()) {
    const std::size_t last = sample.size() - 1;
    std::vector<std::size_t> indices{last / tail_divisor, last - last / tail_divisor};
    for (std::size_t quantile = 1; quantile <= quantile_count; ++quantile) {
      indices.push_back(quantile * last / quantile_count);
    }
    bounds_.push_back({sample.front(), false});
    for (const std::size_t index : indices) {
      bounds_.push_back({sample[index], true});
      if (index > 0 && sample[index - 1] == sample[index]) {
        bounds_.push_back({sample[index], false});
      }
    }
  }
  std::erase(bounds_, UpperBound{-unbounded_edge, false});
  std::ranges::sort(bounds_, {}, [](const UpperBound& bound) { return std::pair{bound.value, bound.is_inclusive}; });
  bounds_.erase(std::unique(bounds_.begin(), bounds_.end()), bounds_.end());
  for (const auto& [value, is_inclusive] : bounds_) {
    inclusive_bounds_.push_back(is_inclusive ? value : std::nextafter(value, -unbounded_edge));
  }
}

void Partition::compute_quartile_sets(const std::vector<double>& sample) {
  const std::size_t end = get_bin_count();
  std::vector<std::size_t> cumulative_counts(end + 1);
  for (const double value : sample) {
    ++cumulative_counts[find_bin(value) + 1U];
  }
  std::partial_sum(cumulative_counts.begin(), cumulative_counts.end(), cumulative_counts.begin());
  const std::size_t median = find_split(cumulative_counts, 0, end);
  if (median == end) {
    return;
  }
  median_bin_ = median;
  const BinMask upper_half = make_mask(median, end);
  const BinMask even_quartiles = make_mask(find_split(cumulative_counts, 0, median), median) |
                                 make_mask(find_split(cumulative_counts, median, end), end);
  quartile_sets_ = even_quartiles == 0 ? std::vector{upper_half}
                                       : std::vector{upper_half, upper_half ^ even_quartiles, even_quartiles};
}

std::string Partition::format_range(std::size_t first, std::size_t last) const {
  const UpperBound lower = first == 0 ? UpperBound{absent_value, true} : bounds_[first - 1];
  const UpperBound upper = bounds_[std::min(last, bounds_.size() - 1)];
  const bool has_lower = lower.value != absent_value;
  const bool has_upper = upper != UpperBound{unbounded_edge, true};
  if (first == bounds_.size() || upper.value == absent_value) {
    return name_ + (first == bounds_.size() ? " is NaN" : " is absent");
  }
  if (!has_lower && !has_upper) {
    return name_ + (first == 0 ? " is not NaN" : " is present");
  }
  if (lower.value == upper.value) {
    return fmt::format("{} = {:.6g}", name_, lower.value);
  }
  return (has_lower ? fmt::format("{:.6g} {} ", lower.value, lower.is_inclusive ? "<" : "<=") : "") + name_ +
         (has_upper ? fmt::format(" {} {:.6g}", upper.is_inclusive ? "<=" : "<", upper.value) : "") +
         (first == 0 && bounds_.front().value == absent_value ? " or absent" : "");
}

std::string Partition::format_set(BinMask mask) const {
  std::vector<std::string> ranges;
  while (mask != 0) {
    const auto begin = static_cast<std::size_t>(std::countr_zero(mask));
    const std::size_t end = begin + static_cast<std::size_t>(std::countr_one(mask >> begin));
    ranges.push_back(format_range(begin, end - 1));
    mask ^= make_mask(begin, end);
  }
  return fmt::format("{{{}}}", fmt::join(ranges, " or "));
}

}  // namespace hastings
