// Initial states for the chains of a StepModel: approximate draws from its target, which has no exact sampler.
//
// Student laws are fitted to each piece of the target from several points, and importance sampling estimates the
// piece's mass. A draw selects a piece by its mass and a point by importance resampling, and then takes Metropolis
// steps that do not depend on the model's moves. A mode that no fit finds is never drawn.
#pragma once

#include <set>

#include "piece_density.hpp"
#include "student_fit.hpp"

namespace hastings {

/// Immutable, and safe to share between threads. It does not depend on the seed of a run.
class StartDraws {
 public:
  /// What the fit shows of the target. These are numerical indications, not proofs.
  struct Diagnostics {
    bool has_infinite_mass = false;
    std::set<std::size_t> infinite_variance_coordinates{};
    /// Whether a noticeable fraction of the mass is nearer to a bound than doubles resolve.
    bool has_unresolved_mass = false;
    /// Whether the importance weights are too uneven for the draws to approximate the target.
    bool has_poor_fit = false;
  };

  /// `model` must outlive this object, and have no symbols.
  explicit StartDraws(const StepModel& model);

  [[nodiscard]] const Diagnostics& get_diagnostics() const { return diagnostics_; }
  /// If the mass is infinite, it is only a state of the support. Throws InputError if none was found.
  [[nodiscard]] std::vector<double> draw_state(Random& random) const;

 private:
  struct FittedPiece {
    PieceDensity density;
    /// A point of positive density.
    std::vector<double> supported_point{};
    /// Their equally weighted mixture approximates `density`.
    std::vector<StudentLaw> laws{};
  };
  class WeightedPoints;

  static void fit_piece(FittedPiece& piece, std::size_t start_count, Random& random);

  Location target_location_;
  std::vector<FittedPiece> pieces_;
  /// The mass of each piece, up to a common factor.
  std::vector<double> masses_;
  Diagnostics diagnostics_;
};

}  // namespace hastings
