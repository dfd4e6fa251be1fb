// Formats measures, functions and sets as lists of pieces, for the text and JSON writers.
#pragma once

#include <cstddef>
#include <hastings/check/report.hpp>
#include <string>
#include <vector>

#include "geometry/notation.hpp"

namespace hastings {

struct Listing {
  struct Entry {
    std::string region_text;
    std::size_t dimension = 0;
    std::string value;
    /// Set if the value is constant.
    std::optional<double> number;
    bool is_approximate = false;
  };

  std::vector<Entry> entries;
  bool is_truncated = false;
  /// For a Function: whether it is 0 on some region that is not listed.
  bool has_omitted_zeros = false;
};

enum class RegionSyntax : bool {
  /// Each region is a convex polyhedron. Where regions overlap, that of the lowest dimension applies.
  convex,
  /// A region may also have `!=` and nonlinear conditions, so that an entry holds at every point of its region.
  general,
};

/// Lists at most `max_entry_count` pieces, and stops enumerating once it has enough.
class Lister {
 public:
  Lister(std::size_t max_entry_count, RegionSyntax syntax) : max_entry_count_{max_entry_count}, syntax_{syntax} {}

  [[nodiscard]] std::size_t get_max_entry_count() const { return max_entry_count_; }
  /// Each value equals `get_density()` on its region. A boundary on which the density differs is omitted.
  [[nodiscard]] Listing operator()(const ScaledMeasure& measure, Primes primes = Primes::as_declared) const;
  [[nodiscard]] Listing operator()(const Derivative& derivative) const;
  /// Lists `pieces` without summing them: they must be disjoint on each flat.
  [[nodiscard]] Listing operator()(const Space& space, const Pieces& pieces) const;
  [[nodiscard]] Listing operator()(const Set& set) const;
  /// Lists one member of the formulas of the step `move`, where it is not empty.
  [[nodiscard]] Listing operator()(const std::vector<FactorFormula>& formulas, const std::string& move,
                                   std::string FactorFormula::*value = &FactorFormula::value) const;
  /// Lists the non-zero values of `function`, at every point that is significant at `resolution`.
  [[nodiscard]] Listing operator()(const Function& function, Resolution resolution = {}) const;

 private:
  struct Source;
  /// Returns false if it did not visit all cells.
  using CellEnumerator = std::function<bool(const CellVisitor&)>;
  [[nodiscard]] std::size_t get_max_cell_count() const;
  [[nodiscard]] Listing build_listing(const Source& source, const CellEnumerator& enumerate_cells) const;
  void append_entries(const Source& source, const Cell& cell, const std::string& region_text, Listing& listing) const;

  std::size_t max_entry_count_;
  RegionSyntax syntax_;
};

/// The names of the steps that have formulas, in order. The only step of a model without a sweep has an empty name.
std::vector<std::string> list_formula_moves(const std::vector<FactorFormula>& formulas);

}  // namespace hastings
