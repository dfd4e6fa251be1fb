#include "recorder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rank_diagnostics.hpp"

namespace hastings {
namespace {

// The two maximum counts are totals over all chains.
constexpr std::uint64_t max_stored_count_per_column = 1U << 20U;
constexpr std::uint64_t max_stored_count = 1U << 23U;
constexpr std::uint64_t min_stored_count_per_chain = 64;

/// The effective size of all `draw_count` draws, from that of one random draw in each block of `stride`, and that of
/// `window_count` consecutive draws.
///
/// Selecting one draw from each block adds between 0 and `stride` to the autocorrelation time. That bounds the time,
/// also where the window is too short for the chain's slow modes, and the window estimates it within the bounds.
double extrapolate_effective_size(double thinned_size, double window_size, double draw_count, double window_count,
                                  double stride) {
  constexpr double sampling_margin = 1.05;
  const double max_time = draw_count / thinned_size;
  const double autocorrelation_time = std::fmin(window_count / window_size, max_time);
  return std::isnan(max_time) ? max_time
                              : draw_count / std::max(autocorrelation_time, max_time - sampling_margin * stride);
}

template <class Real>
struct OffsetSums {
  Real sum = 0;
  Real sum_of_squares = 0;
};

/// The sums of the offsets from `origin` of `count` values, which are `stride` apart.
template <class Real>
OffsetSums<Real> sum_offsets(const double* values, std::size_t count, std::size_t stride, Real origin) {
  const auto add_value = [&](OffsetSums<Real>& sums, std::size_t index) {
    const Real offset = values[index * stride] - origin;
    sums.sum += offset;
    sums.sum_of_squares += offset * offset;
  };
  // Two partial sums halve the latency.
  OffsetSums<Real> even_sums;
  OffsetSums<Real> odd_sums;
  for (std::size_t i = 1; i < count; i += 2) {
    add_value(even_sums, i - 1);
    add_value(odd_sums, i);
  }
  if (count % 2 == 1) {
    add_value(even_sums, count - 1);
  }
  return {even_sums.sum + odd_sums.sum, even_sums.sum_of_squares + odd_sums.sum_of_squares};
}

/// As `sum_offsets<long double>`. Unless the squares overflow or underflow, it sums doubles about the first value, and
/// then shifts the sums to `origin`.
OffsetSums<long double> sum_block_offsets(const double* values, std::size_t count, std::size_t stride,
                                          long double origin) {
  constexpr double min_sum_of_squares = 1e-280;
  const auto [sum, sum_of_squares] = sum_offsets(values, count, stride, values[0]);
  if (!(sum_of_squares > min_sum_of_squares && sum_of_squares < HUGE_VAL)) {
    return sum_offsets(values, count, stride, origin);
  }
  const long double shift = values[0] - origin;
  const long double shifted_sum = sum + static_cast<double>(count) * shift;
  return {shifted_sum, sum_of_squares + shift * (sum + shifted_sum)};
}

}  // namespace

void Recorder::initialize_columns(std::span<const double> values) {
  const std::uint64_t capacity = std::max(
      min_stored_count_per_chain,
      std::min(max_stored_count_per_column, max_stored_count / std::max<std::size_t>(values.size(), 1)) / chain_count_);
  // With an even stride, the block means of a chain that alternates would be constant.
  stride_ = ((total_draw_count_ - 1) / capacity + 1) | 1U;
  window_start_ = total_draw_count_ - (stride_ > 1 ? std::max(min_stored_count_per_chain, capacity / 4) : 0);
  for (const double value : values) {
    Column& column = columns_.emplace_back(Column{std::isfinite(value) ? value : 0});
    column.thinned_draws.reserve(total_draw_count_ / stride_);
    column.block_means.reserve(stride_ > 1 ? total_draw_count_ / stride_ : 0);
    column.window.reserve(total_draw_count_ - window_start_);
  }
}

void Recorder::add_draws(std::span<const double> draws, std::size_t column_count) {
  if (stride_ == 0) {
    initialize_columns(draws.first(column_count));
  }
  if (stride_ == 1) {
    for (std::size_t i = 0; i < column_count; ++i) {
      for (std::size_t k = i; k < draws.size(); k += column_count) {
        columns_[i].thinned_draws.push_back(draws[k]);
      }
    }
    return;
  }
  while (!draws.empty()) {
    const std::size_t value_count =
        std::min<std::uint64_t>(draws.size() / column_count, stride_ - draw_count_ % stride_) * column_count;
    add_to_block(draws.first(value_count));
    draws = draws.subspan(value_count);
  }
}

void Recorder::add_to_block(std::span<const double> draws) {
  const std::uint64_t begin = draw_count_;
  const std::uint64_t end = draw_count_ += draws.size() / get_column_count();
  if (begin % stride_ == 0) {
    selected_index_ = begin + random_.draw_index(stride_);
  }
  const bool completes_block = end % stride_ == 0;
  for (std::size_t i = 0; i < get_column_count(); ++i) {
    Column& column = columns_[i];
    const auto get_draw = [&](std::uint64_t index) { return draws[(index - begin) * get_column_count() + i]; };
    const auto [added_sum, added_squares] =
        sum_block_offsets(&draws[i], end - begin, get_column_count(), column.first_draw);
    const long double sum = column.block_sum + added_sum;
    column.sum_of_squares += added_squares;
    column.block_sum = completes_block ? 0 : sum;
    for (std::uint64_t index = std::max(begin, window_start_); index < end; ++index) {
      column.window.push_back(get_draw(index));
    }
    if (begin <= selected_index_ && selected_index_ < end) {
      column.selected_draw = get_draw(selected_index_);
    }
    if (completes_block) {
      column.thinned_draws.push_back(column.selected_draw);
      column.block_means.push_back(static_cast<double>(column.first_draw + sum / static_cast<double>(stride_)));
      column.sum += sum;
    }
  }
}

Summary Recorder::summarize_column(std::span<Recorder> recorders, std::size_t column_index) {
  const auto take_traces = [&](std::vector<double> Column::*member) {
    Traces traces;
    for (Recorder& recorder : recorders) {
      traces.push_back(std::move(recorder.columns_[column_index].*member));
    }
    return traces;
  };
  const Recorder& first_recorder = recorders.front();
  if (first_recorder.stride_ == 1) {
    return summarize(take_traces(&Column::thinned_draws));
  }
  Summary result;
  add_rank_diagnostics(take_traces(&Column::thinned_draws), RankStatistics::effective_sizes_and_rhat, result);
  const Summary block_summary = summarize_mean(take_traces(&Column::block_means));
  result.mcse = block_summary.mcse;
  result.is_mcse_capped = block_summary.is_mcse_capped;

  const auto chain_length = static_cast<double>(first_recorder.total_draw_count_);
  const auto chain_count = static_cast<double>(recorders.size());
  Summary window_summary;
  add_rank_diagnostics(take_traces(&Column::window), RankStatistics::effective_sizes, window_summary);
  for (const auto& [effective_size, is_capped] : {std::pair{&Summary::ess_bulk, &Summary::is_ess_bulk_capped},
                                                  std::pair{&Summary::ess_tail, &Summary::is_ess_tail_capped}}) {
    result.*effective_size = extrapolate_effective_size(
        result.*effective_size, window_summary.*effective_size, chain_length * chain_count,
        static_cast<double>(first_recorder.total_draw_count_ - first_recorder.window_start_) * chain_count,
        static_cast<double>(first_recorder.stride_));
    result.*is_capped = window_summary.*is_capped && !std::isnan(result.*effective_size);
  }

  // Means are relative to the first chain's first draw, so that a constant is reproduced exactly.
  const long double origin = first_recorder.columns_[column_index].first_draw;
  const auto get_mean_offset = [&](const Column& sums) { return (sums.sum + sums.block_sum) / chain_length; };
  long double mean = 0;
  for (const Recorder& recorder : recorders) {
    mean += (recorder.columns_[column_index].first_draw - origin + get_mean_offset(recorder.columns_[column_index])) /
            chain_count;
  }
  long double sum_of_squares = 0;
  for (const Recorder& recorder : recorders) {
    const Column& sums = recorder.columns_[column_index];
    const long double offset = get_mean_offset(sums);
    const long double deviation = sums.first_draw - origin + offset - mean;
    sum_of_squares += sums.sum_of_squares + chain_length * (deviation * deviation - offset * offset);
  }
  result.mean = static_cast<double>(origin + mean);
  result.sd = static_cast<double>(std::sqrt(std::max(sum_of_squares, 0.0L) / (chain_length * chain_count - 1)));
  return result;
}

}  // namespace hastings
