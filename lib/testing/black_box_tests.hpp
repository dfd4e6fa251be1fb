// `two_sample_test` and `rank_test`, for a caller that combines several of them.
#pragma once

#include <hastings/testing/statistical_tests.hpp>

namespace hastings {

struct BlackBoxResult {
  Verdict verdict;
  /// The change in probability that the reason of a passed test states as detectable.
  double detectable_change = 1;
};

/// With a smaller `max_round_count`, which must be at least 2, a correct step needs a second round less often, and the
/// detectable change is larger.
BlackBoxResult run_two_sample_test(const BlackBox& box, const TestOptions& options, int max_round_count);
BlackBoxResult run_rank_test(const BlackBox& box, const TestOptions& options, int max_round_count);

}  // namespace hastings
