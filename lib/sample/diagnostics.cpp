#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <hastings/exact/error.hpp>
#include <hastings/sample/diagnostics.hpp>
#include <numeric>

#include "autocovariance.hpp"
#include "rank_diagnostics.hpp"

namespace hastings {
namespace {

/// The first and second half of each chain, concatenated. The middle draw of a chain of odd length is omitted.
struct SplitChains {
  explicit SplitChains(const Traces& chains) : length{chains.front().size() / 2} {
    const auto half_length = static_cast<std::ptrdiff_t>(length);
    draws.reserve(2 * length * chains.size());
    for (const std::vector<double>& chain : chains) {
      draws.insert(draws.end(), chain.begin(), chain.begin() + half_length);
      draws.insert(draws.end(), chain.end() - half_length, chain.end());
    }
  }

  std::size_t length;
  std::vector<double> draws;
};

struct EffectiveSize {
  double value = Summary::undefined;
  bool is_capped = false;
};

/// The within-chain and total variances of split chains, and the statistics derived from them.
class VarianceComponents {
 public:
  VarianceComponents(std::vector<double> draws, std::size_t length)
      : draw_count_{static_cast<double>(draws.size())},
        chain_length_{length},
        autocovariance_{std::move(draws), length},
        within_variance_{autocovariance_(0) * static_cast<double>(length) / static_cast<double>(length - 1)},
        total_variance_{autocovariance_(0) + boost::math::statistics::sample_variance(autocovariance_.get_means())} {}

  [[nodiscard]] double compute_rhat() const { return std::sqrt(total_variance_ / within_variance_); }

  /// Uses Geyer's (1992) initial monotone sequence: sums pairs of autocorrelations while they are positive, and makes
  /// them non-increasing.
  EffectiveSize compute_effective_size() {
    if (chain_length_ < 3 || !(total_variance_ > 0)) {
      return {};
    }
    double even_correlation = 1;
    double pair_sum = even_correlation + compute_correlation(1);
    // If the lag-1 correlation is -1, the chain alternates, and posterior's estimate is half the number of draws.
    const bool is_alternating = pair_sum <= 0;
    double min_pair_sum = pair_sum;
    double sum = 0;
    for (std::size_t lag = 2; lag + 3 < chain_length_ && pair_sum > 0; lag += 2) {
      min_pair_sum = std::min(min_pair_sum, pair_sum);
      sum += min_pair_sum;
      even_correlation = compute_correlation(lag);
      pair_sum = even_correlation + compute_correlation(lag + 1);
    }
    // With no pair to sum, posterior counts only lag 0. The last even lag stabilises the estimate for antithetic
    // chains.
    const double autocorrelation_time =
        2 * (sum > 0 ? sum : 1) - 1 + (pair_sum >= 0 || even_correlation > 0 ? even_correlation : 0);
    const double min_time = 1 / std::log10(draw_count_);
    return {draw_count_ / std::max(autocorrelation_time, min_time), is_alternating || autocorrelation_time < min_time};
  }

 private:
  double compute_correlation(std::size_t lag) {
    return 1 - (within_variance_ - autocovariance_(lag)) / total_variance_;
  }

  double draw_count_;
  std::size_t chain_length_;
  Autocovariance autocovariance_;
  double within_variance_;
  double total_variance_;
};

struct IndexedDraw {
  double value;
  std::size_t index;
};
constexpr auto is_value_less = [](const IndexedDraw& a, const IndexedDraw& b) { return a.value < b.value; };

/// Blom's normal scores of ranks. Each untied score is computed once, for all rankings and for both signs.
class RankScores {
 public:
  explicit RankScores(std::size_t draw_count) : draw_count_{draw_count}, lower_scores_(draw_count / 2 + 1) {}

  /// With ties averaged, in order of IndexedDraw::index. Draws whose index is at least `draw_count` are not ranked.
  std::vector<double> compute_scores(std::span<const IndexedDraw> sorted_draws) {
    const auto is_ranked = [&](const IndexedDraw& draw) { return draw.index < draw_count_; };
    std::vector<double> scores(sorted_draws.size());
    for (std::size_t begin = 0, end = 0, lower_count = 0; begin < sorted_draws.size(); begin = end) {
      std::size_t tie_count = 0;
      for (; end < sorted_draws.size() && sorted_draws[end].value == sorted_draws[begin].value; ++end) {
        tie_count += is_ranked(sorted_draws[end]) ? 1U : 0U;
      }
      const double score = tie_count == 0 ? 0 : get_score(2 * lower_count + tie_count + 1);
      for (const IndexedDraw& draw : sorted_draws.subspan(begin, end - begin)) {
        scores[draw.index] = score;
      }
      lower_count += tie_count;
    }
    scores.resize(draw_count_);
    return scores;
  }

 private:
  /// `doubled_rank` is twice the rank, which starts at 1.
  double get_score(std::size_t doubled_rank) {
    const std::size_t lower_rank = std::min(doubled_rank, 2 * (draw_count_ + 1) - doubled_rank);
    double uncached_score = 0;
    double& score = lower_rank % 2 == 0 ? lower_scores_[lower_rank / 2] : uncached_score;
    if (score == 0) {
      namespace policies = boost::math::policies;
      const boost::math::normal_distribution<double, policies::policy<policies::promote_double<false>>> normal;
      score =
          quantile(normal, (static_cast<double>(lower_rank) / 2 - 0.375) / (static_cast<double>(draw_count_) + 0.25));
    }
    return lower_rank == doubled_rank ? score : -score;
  }

  /// It is even.
  std::size_t draw_count_;
  /// Indexed by rank; 0 until the first use.
  std::vector<double> lower_scores_;
};

/// R's default quantile (type 7), with its 1-based index, which rounds differently from a 0-based one.
double compute_quantile(const std::vector<IndexedDraw>& sorted_draws, double probability) {
  const double index = 1 + probability * static_cast<double>(sorted_draws.size() - 1);
  const double lower_value = sorted_draws[static_cast<std::size_t>(index) - 1].value;
  const double upper_value = sorted_draws[static_cast<std::size_t>(std::ceil(index)) - 1].value;
  const double fraction = index - std::floor(index);
  return lower_value == upper_value ? lower_value : (1 - fraction) * lower_value + fraction * upper_value;
}

/// Undefined, as in posterior, if a draw is infinite or the range of the draws is less than the machine epsilon.
EffectiveSize compute_tail_size(const SplitChains& split_chains, const std::vector<IndexedDraw>& sorted_draws) {
  const double min_draw = sorted_draws.front().value;
  const double max_draw = sorted_draws.back().value;
  if (std::isinf(min_draw) || std::isinf(max_draw) || max_draw - min_draw < std::numeric_limits<double>::epsilon()) {
    return {};
  }
  const auto compute_size = [&](double probability) {
    const double quantile_value = compute_quantile(sorted_draws, probability);
    std::vector<double> indicators(split_chains.draws.size());
    std::ranges::transform(split_chains.draws, indicators.begin(),
                           [&](double draw) { return draw <= quantile_value ? 1 : 0; });
    return VarianceComponents{std::move(indicators), split_chains.length}.compute_effective_size();
  };
  const EffectiveSize lower_tail_size = compute_size(0.05);
  const EffectiveSize upper_tail_size = compute_size(0.95);
  return std::isnan(upper_tail_size.value) || upper_tail_size.value < lower_tail_size.value ? upper_tail_size
                                                                                            : lower_tail_size;
}

/// R-hat of the distances from the median. Undefined if they are all equal, or if the median is not finite.
double compute_folded_rhat(const SplitChains& split_chains, std::vector<IndexedDraw> sorted_draws,
                           RankScores& rank_scores) {
  const double median = compute_quantile(sorted_draws, 0.5);
  if (!std::isfinite(median)) {
    return Summary::undefined;
  }
  const auto median_iterator =
      std::lower_bound(sorted_draws.begin(), sorted_draws.end(), IndexedDraw{median, 0}, is_value_less);
  for (IndexedDraw& draw : sorted_draws) {
    draw.value = std::abs(draw.value - median);
  }
  std::reverse(sorted_draws.begin(), median_iterator);
  std::inplace_merge(sorted_draws.begin(), median_iterator, sorted_draws.end(), is_value_less);
  return VarianceComponents{rank_scores.compute_scores(sorted_draws), split_chains.length}.compute_rhat();
}

/// A power of two by which to divide numbers up to `magnitude`, so that their squares neither overflow nor underflow.
double get_scale(double magnitude) { return magnitude == 0 ? 1 : std::ldexp(1.0, std::ilogb(magnitude) / 256 * 256); }

}  // namespace

Summary summarize_mean(const Traces& chains) {
  std::vector<double> pooled_draws;
  pooled_draws.reserve(chains.empty() ? 0 : chains.size() * chains.front().size());
  for (const std::vector<double>& chain : chains) {
    if (chain.size() != chains.front().size()) {
      throw InputError{fmt::format("summarize: chains[{}] must have the length of chains[0] = {}, got {}",
                                   &chain - &chains.front(), chains.front().size(), chain.size())};
    }
    pooled_draws.insert(pooled_draws.end(), chain.begin(), chain.end());
  }
  Summary summary;
  if (pooled_draws.size() < 2 || !std::ranges::all_of(pooled_draws, [](double draw) { return std::isfinite(draw); })) {
    summary.mean = pooled_draws.empty() ? summary.mean : std::accumulate(pooled_draws.begin(), pooled_draws.end(), 0.0);
    return summary;
  }
  const double scale =
      get_scale(*std::ranges::max_element(pooled_draws, {}, [](double draw) { return std::abs(draw); }));
  // Centring on `origin` prevents the loss of small updates to a large running mean. Scaling comes first, since a
  // difference can overflow.
  const double origin = pooled_draws.front() / scale;
  const auto standardize_draws = [&](std::vector<double> draws) {
    std::ranges::transform(draws, draws.begin(), [&](double draw) { return draw / scale - origin; });
    return draws;
  };
  const auto [mean, variance] =
      boost::math::statistics::mean_and_sample_variance(standardize_draws(std::move(pooled_draws)));
  summary.mean = scale * (origin + mean);
  summary.sd = scale * std::sqrt(variance);
  if (SplitChains split_chains{chains}; split_chains.length > 1) {
    const EffectiveSize size = VarianceComponents{standardize_draws(std::move(split_chains.draws)), split_chains.length}
                                   .compute_effective_size();
    summary.mcse = summary.sd / std::sqrt(size.value);
    summary.is_mcse_capped = size.is_capped;
  }
  return summary;
}

Summary summarize(const Traces& chains) {
  Summary summary = summarize_mean(chains);
  add_rank_diagnostics(chains, RankStatistics::effective_sizes_and_rhat, summary);
  return summary;
}

void add_rank_diagnostics(const Traces& chains, RankStatistics statistics, Summary& summary) {
  if (chains.empty() || chains.front().size() < 4) {
    return;
  }
  const SplitChains split_chains{chains};
  if (std::ranges::any_of(split_chains.draws, [](double draw) { return std::isnan(draw); })) {
    return;
  }
  std::vector<IndexedDraw> sorted_draws;
  sorted_draws.reserve(split_chains.draws.size() + chains.size());
  for (const double draw : split_chains.draws) {
    sorted_draws.push_back({draw, sorted_draws.size()});
  }
  // The middle draw of a chain of odd length contributes only to the quantiles.
  bool has_quantiles = true;
  for (const std::vector<double>& chain : chains) {
    if (chain.size() % 2 == 1 && std::isnan(chain[split_chains.length])) {
      has_quantiles = false;
    } else if (chain.size() % 2 == 1) {
      sorted_draws.push_back({chain[split_chains.length], sorted_draws.size()});
    }
  }
  boost::sort::pdqsort_branchless(sorted_draws.begin(), sorted_draws.end(), is_value_less);

  RankScores rank_scores{split_chains.draws.size()};
  VarianceComponents bulk_variances{rank_scores.compute_scores(sorted_draws), split_chains.length};
  const EffectiveSize bulk_size = bulk_variances.compute_effective_size();
  summary.ess_bulk = bulk_size.value;
  summary.is_ess_bulk_capped = bulk_size.is_capped;
  if (has_quantiles) {
    const EffectiveSize tail_size = compute_tail_size(split_chains, sorted_draws);
    summary.ess_tail = tail_size.value;
    summary.is_ess_tail_capped = tail_size.is_capped;
  }
  if (has_quantiles && statistics == RankStatistics::effective_sizes_and_rhat) {
    const double folded_rhat = compute_folded_rhat(split_chains, std::move(sorted_draws), rank_scores);
    summary.rhat = std::isnan(folded_rhat) ? folded_rhat : std::max(bulk_variances.compute_rhat(), folded_rhat);
  }
}

}  // namespace hastings
