// Splits a sweep into consecutive steps, or a random mixture into its components.
#pragma once

#include "prover/cancellation.hpp"
#include "prover/path.hpp"

namespace hastings::prover {

struct Stages {
  Trace first;
  Trace remainder;
};

/// The first stage of a path has `draw_count` draws, and ends before the next one.
struct Cut {
  std::size_t draw_count;
  bool counts_thresholds;
};

bool splits_any_path(const Trace& trace, const Cut& cut);

/// Guesses the state at `cut`, and verifies that the two steps compose to `trace`. Empty if that fails, or if the first
/// step would never move.
std::optional<Stages> split_stages(const Trace& trace, const Cut& cut, ConstantTolerance& tolerance);

/// The step given each value of its first draw, if that is discrete and its law does not depend on the state.
std::vector<Trace> split_mixture(const Trace& trace);

}  // namespace hastings::prover
