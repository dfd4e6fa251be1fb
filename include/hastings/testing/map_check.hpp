// Checks a move in Green's form at many points, without a chain or a target.
//
// From x, the move draws u with density g(u | x), and maps (x, u) to (x', u'). The reverse move draws u' given x', and
// applies the inverse map. The Hastings factor is g'(u' | x') / g(u | x) times |det d(x', u') / d(x, u)| (Green 1995).
// It excludes the probabilities of selecting the two moves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/random/random.hpp>
#include <hastings/verdict/verdict.hpp>
#include <vector>

namespace hastings {

using Reals = std::vector<double>;

struct Extended {
  Reals state;
  Reals auxiliary{};
};

struct AuxiliaryMove {
  /// Draws u given x. Omit both `draw` and `log_density` if the move has no auxiliary variable.
  std::function<Reals(const Reals& state, Random&)> draw{};
  /// Returns -infinity outside the support. A constant may be omitted only if the reverse density omits the same one.
  std::function<double(const Extended&)> log_density{};
  std::function<Extended(const Extended&)> map{};
  /// The coded log factor at (x, u). It is optional for the reverse move.
  std::function<double(const Extended&)> log_factor{};
};

struct MapOptions {
  std::size_t points = 2'000;
  /// The absolute tolerance for log factors, and the relative tolerance for the round trip.
  double tolerance = 1e-6;
  std::uint64_t seed = 1;
  /// The false-alarm rate of the test that the draws follow their densities.
  double false_alarm_rate = 1e-6;
};

using DrawState = std::function<Reals(Random&)>;

/// Tests the round trip, the coded factors against numerical Jacobians, and each draw against its density. `draw_state`
/// generates the start states, whose law is arbitrary. A passing verdict reads "no fault found".
Verdict check_map(const AuxiliaryMove& forward, const AuxiliaryMove& reverse, const DrawState& draw_state,
                  const MapOptions& options = {});
/// For a move that is its own reverse.
inline Verdict check_map(const AuxiliaryMove& move, const DrawState& draw_state, const MapOptions& options = {}) {
  return check_map(move, move, draw_state, options);
}

}  // namespace hastings
