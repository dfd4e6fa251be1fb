#include "circulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

/// Push-relabel with global relabelling only. Boost.Graph's maximum flows need a largest capacity, which Rational
/// lacks.
class ExcessRouter {
 public:
  /// `capacity` has an atom, perhaps 0, at the transpose of each of its atoms.
  ExcessRouter(const AtomTable& capacity, const AtomTable& net_outflow)
      : arcs_{capacity}, excess_(capacity.get_points()->size()), distance_(capacity.get_points()->size()) {
    for (const Atom& atom : net_outflow.get_atoms()) {
      excess_[atom.from] = atom.value;
    }
    for (const Atom& arc : arcs_.get_atoms()) {
      residual_.push_back(arc.value);
      reverse_arc_.push_back(get_arc_index(*std::ranges::lower_bound(arcs_.get_row(arc.to), arc.from, {}, &Atom::to)));
    }
  }

  /// Moves excess to states with a deficit until no residual path joins the two. Returns whether all excess was routed.
  bool route_excess() {
    for (bool has_pushed = true; has_pushed;) {
      has_pushed = false;
      std::vector<PointId> order = compute_distances();
      std::ranges::reverse(order);
      for (const PointId state : order) {
        has_pushed = push_excess(state) || has_pushed;
      }
    }
    return std::ranges::all_of(excess_, &Rational::is_zero);
  }

  /// After `route_excess`, the states with a residual path from an excess. Every arc out of this set is saturated.
  [[nodiscard]] std::vector<bool> find_source_side() const {
    std::vector<bool> is_member(excess_.size());
    std::vector<PointId> queue{static_cast<PointId>(std::ranges::max_element(excess_) - excess_.begin())};
    is_member[queue.front()] = true;
    for (std::size_t queue_index = 0; queue_index < queue.size(); ++queue_index) {
      for (const Atom& arc : arcs_.get_row(queue[queue_index])) {
        if (!is_member[arc.to] && !residual_[get_arc_index(arc)].is_zero()) {
          is_member[arc.to] = true;
          queue.push_back(arc.to);
        }
      }
    }
    return is_member;
  }

 private:
  static constexpr PointId unreachable = std::numeric_limits<PointId>::max();

  [[nodiscard]] std::size_t get_arc_index(const Atom& arc) const {
    return static_cast<std::size_t>(&arc - arcs_.get_atoms().data());
  }

  /// Sets each state's residual distance to a deficit. Returns the states that have one, nearest first.
  std::vector<PointId> compute_distances() {
    std::vector<PointId> queue;
    for (PointId state = 0; state < excess_.size(); ++state) {
      distance_[state] = excess_[state].get_sign() < 0 ? 0 : unreachable;
      if (distance_[state] == 0) {
        queue.push_back(state);
      }
    }
    for (std::size_t queue_index = 0; queue_index < queue.size(); ++queue_index) {
      for (const Atom& arc : arcs_.get_row(queue[queue_index])) {
        if (distance_[arc.to] == unreachable && !residual_[reverse_arc_[get_arc_index(arc)]].is_zero()) {
          distance_[arc.to] = distance_[arc.from] + 1;
          queue.push_back(arc.to);
        }
      }
    }
    return queue;
  }

  /// Pushes excess along the arcs to states that are nearer to a deficit. Returns whether any excess was pushed.
  bool push_excess(PointId state) {
    charge_work(50);
    bool has_pushed = false;
    for (const Atom& arc : arcs_.get_row(state)) {
      if (excess_[state].get_sign() <= 0) {
        break;
      }
      const std::size_t arc_index = get_arc_index(arc);
      if (distance_[arc.to] < distance_[state] && !residual_[arc_index].is_zero()) {
        const Rational amount = std::min(excess_[state], residual_[arc_index]);
        residual_[arc_index] -= amount;
        residual_[reverse_arc_[arc_index]] += amount;
        excess_[state] -= amount;
        excess_[arc.to] += amount;
        has_pushed = true;
      }
    }
    return has_pushed;
  }

  const AtomTable& arcs_;
  std::vector<Rational> residual_;
  std::vector<std::size_t> reverse_arc_;
  std::vector<Rational> excess_;
  std::vector<PointId> distance_;
};

}  // namespace

std::string describe_unbalanced_set(std::size_t state_count, bool is_loss) {
  const char* verb = is_loss ? "lose" : "gain";
  return state_count == 1 ? fmt::format("these states {} mass", verb)
                          : fmt::format("a set of {} states, which includes the witness, {}s mass", state_count, verb);
}

std::optional<UnbalancedCut> find_unbalanced_cut(const AtomTable& net_flow, const AtomTable& capacity) {
  const std::shared_ptr<const PointTable> points = merge_tables(capacity.get_points(), net_flow.get_points());
  const AtomTable renumbered_flow = net_flow.reindex_points(points);
  std::vector<Atom> arcs = capacity.reindex_points(points).copy_atoms();
  for (std::size_t arc_index = 0, arc_count = arcs.size(); arc_index < arc_count; ++arc_index) {
    arcs.push_back({arcs[arc_index].to, arcs[arc_index].from, 0});
  }
  const AtomTable network = renumbered_flow.with_atoms(std::move(arcs));
  ExcessRouter router{network, renumbered_flow.compute_first_marginal()};
  if (router.route_excess()) {
    return std::nullopt;
  }
  const std::vector<bool> is_member = router.find_source_side();
  const auto get_crossing_flow = [&](const Atom& atom) {
    return is_member[atom.from] && !is_member[atom.to] ? atom.value : 0;
  };
  const Point state =
      points->get_point(std::ranges::max_element(renumbered_flow.get_atoms(), {}, get_crossing_flow)->from);
  return UnbalancedCut{static_cast<std::size_t>(std::ranges::count(is_member, true)), state};
}

}  // namespace hastings
