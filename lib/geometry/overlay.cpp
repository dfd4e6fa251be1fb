#include <algorithm>
#include <hastings/detail/geometry/overlay.hpp>
#include <memory>
#include <tuple>
#include <utility>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_sample_size = 9;

enum class Side : std::uint8_t { inside, outside, straddling, touching_inside, touching_outside };

/// Classifies `range` against the inequality `splitter`, which holds above `threshold` if `is_lower_bound`, and
/// otherwise below it.
Side classify_side(const Interval& range, const Rational& threshold, bool is_lower_bound, const Constraint& splitter) {
  const auto& [lower, upper] = range;
  const bool is_above = lower.is_bounded() && lower.value >= threshold;
  const bool is_below = upper.is_bounded() && upper.value <= threshold;
  if (!is_above && !is_below) {
    return Side::straddling;
  }
  const End& nearest_end = is_above ? lower : upper;
  const bool is_inside = is_above && is_below ? !splitter.is_strict() : is_above == is_lower_bound;
  const bool is_separated =
      nearest_end.is_open() || nearest_end.value != threshold || is_inside != splitter.is_strict();
  return is_inside ? (is_separated ? Side::inside : Side::touching_inside)
                   : (is_separated ? Side::outside : Side::touching_outside);
}

/// Classifies `region` against the inequality `splitter`, using only its bounding box and its parallel faces. The last
/// coefficient of `splitter` must be 1 or -1.
Side classify_side(const Region& region, const Constraint& splitter) {
  const auto& [variable, coefficient] = splitter.get_last_term();
  if (splitter.form.get_terms().size() == 1 && region.get_flat().is_free(variable)) {
    const bool is_lower_bound = coefficient.get_sign() > 0;
    return classify_side(region.get_bounds(variable),
                         is_lower_bound ? -splitter.form.get_constant() : splitter.form.get_constant(), is_lower_bound,
                         splitter);
  }
  const Side side =
      classify_side(region.compute_enclosure(region.get_flat().restrict_form(splitter.form)), 0, true, splitter);
  for (const Constraint& face :
       side == Side::straddling ? region.get_non_axis_aligned_faces() : std::span<const Constraint>{}) {
    if (face.form.get_terms() == splitter.form.get_terms() &&
        face.form.get_constant() <= splitter.form.get_constant()) {
      return Side::touching_inside;
    }
    if (const Affine sum = face.form + splitter.form; sum.is_constant() && sum.get_constant().get_sign() <= 0) {
      return Side::touching_outside;
    }
  }
  return side;
}

/// A region that remains to be split.
struct Node {
  Region region;
  /// Each piece is clipped to `region`.
  std::vector<std::unique_ptr<LayerPiece>> pieces;
  /// For each layer, the sum of the pieces that cover `region`.
  std::vector<RankedValue> layers;
  /// Inequalities that hold on `region` up to a negligible set, but are not in its description.
  std::vector<Constraint> implied_constraints;
};

class Overlay {
 public:
  Overlay(const OverlayOptions& options, const OverlayVisitor& visit) : options_{options}, visit_{visit} {}

  bool traverse_tree(Node root) {
    pending_nodes_.push_back(std::move(root));
    while (!pending_nodes_.empty()) {
      Node node = std::move(pending_nodes_.back());
      pending_nodes_.pop_back();
      if (!process_node(std::move(node))) {
        return false;
      }
    }
    return true;
  }

 private:
  /// Whether a piece's endpoint `end` differs from `node_end` by more than a negligible set.
  [[nodiscard]] bool is_splitting_face(const Node& node, std::size_t axis, const End& end, const End& node_end) const {
    return !node_end.is_bounded() || end.value != node_end.value ||
           (end.is_open() && !node_end.is_open() &&
            options_.resolution.is_face_significant(node.region.get_flat(), axis));
  }

  [[nodiscard]] bool is_splitting_face(const Node& node, const Constraint& face) const {
    const bool is_boundary_significant =
        options_.resolution.is_face_significant(node.region.get_flat(), face.get_last_term().variable);
    return std::ranges::none_of(node.region.get_non_axis_aligned_faces(), [&](const Constraint& node_face) {
      return node_face.form == face.form && (node_face.is_strict() || !face.is_strict() || !is_boundary_significant);
    });
  }

  /// Calls `visit_face` with each face of `piece` that is not a face of `node`, until it returns false.
  template <class FaceVisitor>
  [[nodiscard]] bool for_each_face(const Node& node, const Region& piece, const FaceVisitor& visit_face) const {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved
    const auto visit_unless_implied = [&](Constraint face) {
      return std::ranges::find(node.implied_constraints, face) != node.implied_constraints.end() ||
             visit_face(std::move(face));
    };
    for (std::size_t i = 0; i < piece.size(); ++i) {
      if (!node.region.get_flat().is_free(i)) {
        continue;
      }
      if (const Affine* formula = piece.get_flat().get_formula(i)) {
        const Affine form = Affine::make_variable(i) - *formula;
        for (const Constraint& half_space :
             {Constraint::make_inequality(form, false), Constraint::make_inequality(-form, false)}) {
          if (classify_side(node.region, half_space) != Side::inside && is_splitting_face(node, half_space) &&
              !visit_unless_implied(half_space)) {
            return false;
          }
        }
        continue;
      }
      const auto& [lower, upper] = piece.get_bounds(i);
      if ((piece.has_irredundant_lower_bound(i) && is_splitting_face(node, i, lower, node.region.get_bounds(i).lower) &&
           !visit_unless_implied(Constraint::make_lower_bound(Affine::make_variable(i), lower))) ||
          (piece.has_irredundant_upper_bound(i) && is_splitting_face(node, i, upper, node.region.get_bounds(i).upper) &&
           !visit_unless_implied(Constraint::make_upper_bound(Affine::make_variable(i), upper)))) {
        return false;
      }
    }
    return std::ranges::all_of(piece.get_non_axis_aligned_faces(), [&](const Constraint& face) {
      return !is_splitting_face(node, face) || visit_unless_implied(face);
    });
  }

  [[nodiscard]] std::vector<Constraint> collect_faces(const Node& node, const Region& piece) const {
    std::vector<Constraint> result;
    std::ignore = for_each_face(node, piece, [&](Constraint face) {
      result.push_back(std::move(face));
      return true;
    });
    return result;
  }

  [[nodiscard]] bool covers_node(const Node& node, const Region& piece) const {
    // A fast path, which avoids constructing a face for most pieces.
    for (std::size_t i = 0; node.implied_constraints.empty() && i < piece.size(); ++i) {
      if ((piece.has_irredundant_lower_bound(i) &&
           is_splitting_face(node, i, piece.get_bounds(i).lower, node.region.get_bounds(i).lower)) ||
          (piece.has_irredundant_upper_bound(i) &&
           is_splitting_face(node, i, piece.get_bounds(i).upper, node.region.get_bounds(i).upper))) {
        return false;
      }
    }
    return for_each_face(node, piece, [](const Constraint&) { return false; });
  }

  void accumulate_covering_pieces(Node& node) const {
    const bool is_first_cover_only = options_.visit_mode == OverlayOptions::VisitMode::first_cover;
    const auto is_overridden = [&](const std::unique_ptr<LayerPiece>& piece) {
      const RankedValue& layer = node.layers[piece->layer_index];
      return piece->rank > layer.rank || (is_first_cover_only && layer.is_present());
    };
    std::erase_if(node.pieces, [&](const std::unique_ptr<LayerPiece>& piece) {
      if (is_overridden(piece) || !covers_node(node, piece->cell.region)) {
        return false;
      }
      node.layers[piece->layer_index].accumulate_piece(piece->cell.value, piece->rank);
      return true;
    });
    std::erase_if(node.pieces, is_overridden);
  }

  /// Takes the median face in each direction over a sample of the pieces, and returns the one that partitions the
  /// sample at the minimum cost.
  [[nodiscard]] Constraint choose_splitter(const Node& node) const {
    std::vector<const Region*> sample;
    std::vector<Constraint> candidates;
    const std::size_t sample_count = std::min(node.pieces.size(), max_sample_size);
    for (std::size_t i = 0; i < sample_count; ++i) {
      sample.push_back(&node.pieces[i * node.pieces.size() / sample_count]->cell.region);
      for (Constraint& face : collect_faces(node, *sample.back())) {
        candidates.push_back(face.get_last_term().coefficient.get_sign() > 0 ? std::move(face)
                                                                             : face.make_complement());
      }
    }
    std::ranges::sort(candidates);
    const Constraint* best_splitter = &candidates.front();
    std::size_t min_cost = RankedValue::absent_rank;
    for (auto first = candidates.begin(); first != candidates.end();) {
      const auto last = std::find_if(first, candidates.end(),
                                     [&](const auto& c) { return c.form.get_terms() != first->form.get_terms(); });
      const Constraint& median = first[(last - first) / 2];
      std::size_t inside_count = 0;
      std::size_t outside_count = 0;
      for (const Region* piece : sample) {
        const Side side = classify_side(*piece, median);
        inside_count += side == Side::outside || side == Side::touching_outside ? 0U : 1U;
        outside_count += side == Side::inside || side == Side::touching_inside ? 0U : 1U;
      }
      const std::size_t cost = 2 * (inside_count * inside_count + outside_count * outside_count) +
                               (median.form.get_terms().size() > 1 ? 1 : 0);
      if (cost < min_cost) {
        min_cost = cost;
        best_splitter = &median;
      }
      first = last;
    }
    return *best_splitter;
  }

  void clip_piece_into(Node& child, const LayerPiece& piece, const Constraint& splitter) const {
    if (std::optional<Region> part = piece.cell.region.intersect_with(splitter, options_.resolution)) {
      child.pieces.push_back(std::make_unique<LayerPiece>(
          LayerPiece{restrict_cell(piece.cell, std::move(*part)), piece.layer_index, piece.rank}));
    }
  }

  void split_node(Node node, const Constraint& splitter) {
    const Constraint complement = splitter.make_complement();
    std::optional<Region> inside_region = node.region.intersect_with(splitter, options_.resolution);
    std::optional<Region> outside_region = node.region.intersect_with(complement, options_.resolution);
    if (!inside_region || !outside_region) {
      node.implied_constraints.push_back(inside_region ? splitter : complement);
      pending_nodes_.push_back(std::move(node));
      return;
    }
    Node inside_child{std::move(*inside_region), {}, node.layers, node.implied_constraints};
    Node outside_child{std::move(*outside_region), {}, std::move(node.layers), std::move(node.implied_constraints)};
    for (std::unique_ptr<LayerPiece>& piece : node.pieces) {
      const Side side = classify_side(piece->cell.region, splitter);
      if (side == Side::inside || side == Side::outside) {
        (side == Side::inside ? inside_child : outside_child).pieces.push_back(std::move(piece));
      } else {
        clip_piece_into(inside_child, *piece, splitter);
        clip_piece_into(outside_child, *piece, complement);
      }
    }
    pending_nodes_.push_back(std::move(inside_child));
    pending_nodes_.push_back(std::move(outside_child));
  }

  [[nodiscard]] bool emit_region(const Region& region, std::vector<RankedValue>& layers) const {
    for (RankedValue& layer : layers) {
      layer.value = region.get_flat().restrict_value(layer.value);
    }
    return visit_(region, layers);
  }

  bool process_node(Node node) {
    charge_work((node.pieces.size() + 1) * (node.region.size() + 2), 60);
    accumulate_covering_pieces(node);
    if (options_.visit_mode != OverlayOptions::VisitMode::whole_region && !node.layers[0].is_present()) {
      if (std::ranges::none_of(node.pieces, [](const auto& piece) { return piece->layer_index == 0; })) {
        return true;
      }
      if (node.pieces.size() == 1) {
        // The node's faces are retained, so that a boundary from an earlier split is preserved.
        const LayerPiece& single_piece = *node.pieces.front();
        node.layers[0].accumulate_piece(single_piece.cell.value, single_piece.rank);
        return emit_region(node.region.intersect_with(collect_faces(node, single_piece.cell.region)).value(),
                           node.layers);
      }
    }
    if (node.pieces.empty()) {
      return emit_region(node.region, node.layers);
    }
    const Constraint splitter = choose_splitter(node);
    split_node(std::move(node), splitter);
    return true;
  }

  const OverlayOptions& options_;
  const OverlayVisitor& visit_;
  std::vector<Node> pending_nodes_;
};

}  // namespace

bool compute_overlay(const Region& domain, std::vector<LayerPiece> pieces, const OverlayOptions& options,
                     const OverlayVisitor& visit) {
  Node root{domain, {}, std::vector<RankedValue>(options.layer_count), {}};
  root.pieces.reserve(pieces.size());
  for (LayerPiece& piece : std::exchange(pieces, {})) {
    root.pieces.push_back(std::make_unique<LayerPiece>(std::move(piece)));
  }
  return Overlay{options, visit}.traverse_tree(std::move(root));
}

bool for_each_summed_cell(std::vector<Cell> densities, const CellVisitor& visit) {
  std::vector<Cell*> sorted_cells;
  sorted_cells.reserve(densities.size());
  for (Cell& cell : densities) {
    sorted_cells.push_back(&cell);
  }
  std::ranges::stable_sort(sorted_cells, {}, [](const Cell* cell) -> const Region& { return cell->region; });
  for (auto iterator = sorted_cells.begin(); iterator != sorted_cells.end();) {
    const Flat flat = (*iterator)->region.get_flat();
    // Cells on the same region are summed first. In a balanced flow most of them cancel there.
    std::vector<LayerPiece> pieces;
    while (iterator != sorted_cells.end() && (*iterator)->region.get_flat() == flat) {
      Cell sum = std::move(**iterator);
      for (++iterator; iterator != sorted_cells.end() && (*iterator)->region == sum.region; ++iterator) {
        sum.value = sum.value + (*iterator)->value;
      }
      if (!sum.value.is_zero()) {
        pieces.push_back({std::move(sum)});
      }
    }
    const auto visit_non_zero_sum = [&](const Region& region, std::span<const RankedValue> sum) {
      return sum[0].value.is_zero() || visit({region, sum[0].value});
    };
    if (!compute_overlay(Region{flat}, std::move(pieces), {1, Resolution::make_almost_everywhere(flat)},
                         visit_non_zero_sum)) {
      return false;
    }
  }
  return true;
}

bool for_each_gap(const Region& domain, const std::vector<Region>& regions,
                  const std::function<bool(const Region&)>& visit) {
  std::vector<LayerPiece> pieces;
  std::ranges::transform(regions, std::back_inserter(pieces), [](const Region& region) {
    return LayerPiece{{region, 0}};
  });
  return compute_overlay(
      domain, std::move(pieces),
      {1, Resolution::make_almost_everywhere(domain.get_flat()), OverlayOptions::VisitMode::whole_region},
      [&](const Region& region, std::span<const RankedValue> layers) {
        return layers[0].is_present() || visit(region);
      });
}

}  // namespace hastings
