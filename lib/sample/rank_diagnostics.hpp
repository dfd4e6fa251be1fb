// The statistics of `summarize` that depend only on the order of the draws.
#pragma once

#include <cstdint>
#include <hastings/sample/diagnostics.hpp>

namespace hastings {

enum class RankStatistics : std::uint8_t { effective_sizes, effective_sizes_and_rhat };

/// Sets those fields of `summary`, where they are defined. All `chains` must have the same length.
void add_rank_diagnostics(const Traces& chains, RankStatistics statistics, Summary& summary);

}  // namespace hastings
