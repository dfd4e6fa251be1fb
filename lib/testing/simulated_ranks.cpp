#include "simulated_ranks.hpp"

#include <fmt/format.h>

namespace hastings {
namespace {

using RankSample = std::vector<RoundedPair::Estimate>;

/// The rank of the first value. Another value within the errors is a tie if it is an atom, and otherwise may be on
/// either side.
UniformRange compute_rank(const RankSample& sample, bool is_rounded, std::size_t unresolved_count, double uniform) {
  const auto [logged, logged_error] = sample.front();
  double lower_count = 0;
  double tie_count = 0;
  auto uncertain_count = static_cast<double>(unresolved_count);
  for (const auto& [value, error] : std::span{sample}.subspan(1)) {
    if (std::abs(value - logged) > error + logged_error) {
      lower_count += value < logged ? 1 : 0;
    } else if (!std::isnan(value - logged) &&
               (!is_rounded || error + logged_error == 0 ||
                std::ranges::count(std::span{sample}.subspan(1), value, &RoundedPair::Estimate::value) > 1)) {
      ++tie_count;
    } else {
      ++uncertain_count;
    }
  }
  const double rank = lower_count + uniform * (tie_count + 1);
  const auto count = static_cast<double>(sample.size() + unresolved_count);
  return {rank / count, (rank + uncertain_count) / count};
}

}  // namespace

SimulatedRanks::SimulatedRanks(const Space& space, const std::vector<std::size_t>& coordinates)
    : coordinates_{coordinates} {
  constexpr std::size_t max_product_distance = 3;
  for (const std::size_t index : coordinates) {
    names_.push_back(fmt::format("the rank of {}' among simulated proposals", space.get_names()[index]));
  }
  for (std::size_t k = 0; k < coordinates.size(); ++k) {
    for (std::size_t j = k - std::min(k, max_product_distance); j < k; ++j) {
      products_.emplace_back(j, k);
      names_.push_back(fmt::format("the rank of the centred product of {}' and {}' among simulated proposals",
                                   space.get_names()[coordinates[j]], space.get_names()[coordinates[k]]));
    }
  }
}

std::vector<UniformRange> SimulatedRanks::compute_ranks(const RoundedPair& pair,
                                                        std::span<const SimulatedProposal* const> proposals,
                                                        Random& random) const {
  const std::size_t state_size = pair.values.size() / 2;
  const auto is_distinct = [](const SimulatedProposal* proposal) {
    return proposal->kind == SimulatedProposal::Kind::distinct;
  };
  const auto unresolved_count = static_cast<std::size_t>(std::ranges::count_if(proposals, std::not_fn(is_distinct)));
  std::vector<UniformRange> ranks;
  std::vector<RankSample> deviations;
  for (const std::size_t index : coordinates_) {
    RankSample sample{{pair.values[state_size + index], pair.errors[state_size + index]}};
    for (const SimulatedProposal* proposal : proposals) {
      if (is_distinct(proposal)) {
        sample.push_back({proposal->state[index], proposal->errors[index]});
      }
    }
    ranks.push_back(compute_rank(sample, pair.is_rounded, unresolved_count, random.uniform()));
    if (!products_.empty()) {
      RankSample sorted = sample;
      const auto median = sorted.begin() + std::ssize(sorted) / 2;
      std::ranges::nth_element(sorted, median, {}, [](const RoundedPair::Estimate& estimate) {
        return std::fmin(estimate.value, HUGE_VAL);
      });
      for (auto& [value, error] : sample) {
        value -= median->value;
        error += median->error;
      }
      deviations.push_back(std::move(sample));
    }
  }
  for (const auto& [j, k] : products_) {
    RankSample sample;
    std::ranges::transform(deviations[j], deviations[k], std::back_inserter(sample), [](const auto& a, const auto& b) {
      return RoundedPair::Estimate{a.value * b.value,
                                   std::abs(a.value) * b.error + std::abs(b.value) * a.error + a.error * b.error};
    });
    ranks.push_back(compute_rank(sample, pair.is_rounded, unresolved_count, random.uniform()));
  }
  return ranks;
}

}  // namespace hastings
