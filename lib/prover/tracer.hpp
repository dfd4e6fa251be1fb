// Enumerates the paths of a step, by running it on symbolic scalars once for each.
#pragma once

#include <exception>

#include "prover/path.hpp"

namespace hastings::prover {

inline constexpr const char* too_many_cases_reason =
    "the model has too many cases for the prover, which traces each value of the integers and of the discrete draws";

struct TracerOptions {
  std::size_t max_path_count;
  /// If set, its functions replace the unknown ones.
  const Instance* instance = nullptr;
};

/// The user's code threw, or made an invalid draw, on a path that may be infeasible. That is the last path of `trace`.
struct FailedRun {
  Trace trace;
  std::string reason;
  /// Null for an invalid draw.
  std::exception_ptr exception{};
};

/// Throws Unsupported if the step cannot be traced, and FailedRun.
Trace trace_step(const StepProblem& problem, ConstantReader& constants, const TracerOptions& options);

}  // namespace hastings::prover
