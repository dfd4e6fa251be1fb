// Products of simplices, on which the Bernstein coefficients of a polynomial can prove its sign.
//
// Corners are homogeneous, as in double_description.hpp, so a corner may be a direction and a simplex unbounded.
#pragma once

#include <cstddef>
#include <hastings/detail/exact/polynomial.hpp>
#include <hastings/detail/geometry/region.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace hastings {

class SimplexProduct {
 public:
  /// Tiles the projection of `region` on `variables`, which must be free. Returns nullopt if that needs more than
  /// `max_tile_count` tiles.
  static std::optional<std::vector<SimplexProduct>> tile_region(const Region& region,
                                                                const std::vector<std::size_t>& variables,
                                                                std::size_t max_tile_count);

  /// 1 or -1 if the polynomial provably has that sign throughout the interior; otherwise 0.
  [[nodiscard]] int compute_sign(const Polynomial& polynomial) const;
  /// An interior point of R^size, with 0 in the coordinates that are not tiled.
  [[nodiscard]] Point get_center(std::size_t size) const;
  /// Interior points very near each corner, or very far along it if it is a direction.
  [[nodiscard]] std::vector<Point> get_near_corner_points(std::size_t size) const;
  /// Splits the longest edge of a factor that contains one of `variables`, choosing among those factors round-robin.
  [[nodiscard]] std::pair<SimplexProduct, SimplexProduct> bisect_longest_edge(
      const std::vector<std::size_t>& variables) const;

  using Corner = std::vector<Rational>;
  struct Simplex {
    std::vector<std::size_t> variables;
    std::vector<Corner> corners;
    std::size_t split_count = 0;
  };

 private:
  std::vector<Simplex> factors_;
};

}  // namespace hastings
