// The implications of a flow for a closed set A, on each cell.
//
// A cell has "positive mass" if A has positive mass in it, and "full mass" if A contains almost all of it. Each link
// gives implications between these facts. A class of cells is irreducible if positive mass in any cell implies full
// mass in all.
#pragma once

#include <hastings/detail/chain/state_cells.hpp>
#include <map>
#include <vector>

namespace hastings {

class CellGraph {
 public:
  /// The flow has positive density throughout `certain_flow`, and is 0 outside `certain_flow` and `possible_flow`.
  CellGraph(StateCells cells, const Pieces& certain_flow, const Pieces& possible_flow);

  [[nodiscard]] const StateCells& get_cells() const { return cells_; }
  /// Every link that may exist.
  [[nodiscard]] const std::vector<Arc>& get_arcs() const { return arcs_; }
  /// Whether, along some direction, arbitrarily short steps of both signs exist from every interior point.
  [[nodiscard]] bool has_short_steps(Node node) const { return has_short_steps_[node]; }
  /// Whether positive mass in the cell implies full mass in it.
  [[nodiscard]] bool is_internally_mixing(Node node) const { return is_internally_mixing_[node]; }

  /// Whether `communicating_class` is proved irreducible.
  [[nodiscard]] bool can_prove_irreducible(const CommunicatingClasses::Class& communicating_class) const;
  /// Whether the chain's cyclic classes are unions of the cells of `communicating_class`, and all links are certain.
  [[nodiscard]] bool can_determine_period(const CommunicatingClasses::Class& communicating_class) const;

 private:
  void analyze_internal_links(Node node, const std::vector<Region>& links);
  [[nodiscard]] bool is_fully_linked(const Arc& arc, const std::vector<Region>& links) const;
  [[nodiscard]] CommunicatingClasses build_implication_classes() const;

  StateCells cells_;
  std::vector<Arc> arcs_;
  /// The number of leading entries of `arcs_` that are certain.
  std::size_t certain_arc_count_ = 0;
  /// The certain links that start or end in a continuous cell.
  std::map<Arc, std::vector<Region>> links_;
  std::vector<bool> has_short_steps_;
  std::vector<bool> is_internally_mixing_;
  mutable std::optional<CommunicatingClasses> implication_classes_;
};

}  // namespace hastings
