// The target's support, as the moves on some of the coordinates see it. docs/mathematics.md has the proofs.
#pragma once

#include <hastings/measure/measure.hpp>

#include "geometry/subspace.hpp"

namespace hastings {

struct LocalSupports {
  /// A support on the subspace, for some values of the other coordinates.
  struct Section {
    Measure support;
    /// Those values, as a set of whole states. If it is empty, `support` is the projection of the whole target.
    std::optional<Region> outer_states;
  };

  Subspace subspace;
  std::vector<Section> sections;
  /// Whether factors that are correct on each section are correct on the target's support.
  bool is_sufficient = true;
};

class SupportProjector {
 public:
  explicit SupportProjector(Measure target);

  /// The subspace contains `coordinates`.
  [[nodiscard]] LocalSupports project_support(const CoordinateSet& coordinates) const;
  /// Whether the target's pieces lie on one flat of the real coordinates, on which the real ones among `coordinates`
  /// are independent.
  [[nodiscard]] bool has_independent_coordinates(const CoordinateSet& coordinates) const;

 private:
  [[nodiscard]] Measure project_pieces(const Subspace& subspace) const;
  [[nodiscard]] LocalSupports split_into_sections(CoordinateSet coordinates) const;

  Measure target_;
  /// The pieces, without their finite coordinates, share it. It is empty if they do not.
  std::optional<Flat> real_flat_;
};

}  // namespace hastings
