#include "prover/point_search.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace hastings::prover {
namespace {

/// Small scales put many positive coordinates inside a simplex. The second attempt starts from increasing values.
constexpr std::array initial_scales{1.0, 1.0, 0.1, 0.01, 1.0, 10.0, 1e-3, 1e-4, 1e3};
constexpr int repair_attempt_count = 60;

/// Rounds to a decimal grid that is finer than `resolution` by a factor of 100 to 1000.
double round_to_decimal(double value, double resolution) {
  const double digit_count = std::ceil(2 - std::log10(resolution));
  const double scale = std::pow(10.0, digit_count);
  return digit_count >= 0 && digit_count < 20 ? std::round(value * scale) / scale : value;
}

class LocalSearch {
 public:
  LocalSearch(std::span<const Guard> guards, const PointSearch& search, Random& random)
      : guards_{guards}, search_{search}, random_{random} {
    GuardedRegion region;
    std::vector<const Atom*> all_leaves{search.variables.begin(), search.variables.end()};
    for (std::size_t i = 0; i < guards.size(); ++i) {
      region.add_fact(guards[i]);
      guard_leaves_.emplace_back();
      for (const Atom* leaf : search.instance != nullptr ? guards[i].get_variables() : collect_leaves(guards[i])) {
        if (!search.fixed.contains(leaf)) {
          guard_leaves_.back().push_back(leaf);
          leaf_guards_[leaf].push_back(i);
          all_leaves.push_back(leaf);
        }
      }
    }
    for (const Atom* leaf : make_atom_set(std::move(all_leaves))) {
      const auto [lower, upper] = region.compute_range(*leaf);
      bounds_.emplace(leaf, std::pair{lower.is_bounded() ? lower.value.to_double() : -HUGE_VAL,
                                      upper.is_bounded() ? upper.value.to_double() : HUGE_VAL});
    }
  }

  /// Repairs the guards in order, by changing one leaf at a time.
  std::optional<Assignment<double>> run_attempt(double scale, bool is_increasing) {
    point_ = search_.fixed;
    double rank = 0;
    for (const auto& [leaf, bounds] : bounds_) {
      const auto start = search_.start.find(leaf);
      point_.emplace(leaf,
                     start != search_.start.end()
                         ? start->second
                         : draw_value(leaf, scale,
                                      is_increasing ? (rank++ + draw_fraction()) / static_cast<double>(bounds_.size())
                                                    : draw_fraction()));
    }
    for (std::size_t i = 0; i < guards_.size(); ++i) {
      if (!is_satisfied(i) && !repair_guard(i, scale)) {
        return std::nullopt;
      }
    }
    return std::move(point_);
  }

 private:
  bool is_satisfied(std::size_t index) {
    charge_work(1);
    Evaluator evaluator{point_, search_.instance};
    return evaluate_guard(guards_[index], evaluator).value_or(false);
  }

  double draw_fraction() { return random_.uniform(0.05, 0.95); }

  double draw_value(const Atom* leaf, double scale, double fraction) {
    const auto [lower, upper] = bounds_.at(leaf);
    if (lower == upper) {
      return lower;
    }
    const double width = std::isfinite(upper - lower) ? (upper - lower) * std::min(scale, 1.0) : 2 * scale;
    const double offset = width * fraction;
    return round_to_decimal(std::isfinite(lower)   ? lower + offset
                            : std::isfinite(upper) ? upper - width + offset
                                                   : 2 * offset - width,
                            width / (1 + std::floor(static_cast<double>(bounds_.size()) / 8)));
  }

  bool repair_guard(std::size_t index, double scale) {
    const std::vector<const Atom*>& leaves = guard_leaves_[index];
    for (int attempt = 0; attempt < repair_attempt_count && !leaves.empty(); ++attempt) {
      // Early attempts make small changes to the newest leaf, on which the fewest earlier guards depend.
      const Atom* leaf = attempt % 2 == 0 ? leaves.back() : leaves[random_.draw_index(leaves.size())];
      double& value = point_.at(leaf);
      const double previous = value;
      const double step = scale * std::exp(random_.normal() * (1 + attempt / 10.0));
      const double base = attempt % 3 == 2 ? point_.at(leaves[random_.draw_index(leaves.size())]) : previous;
      value = attempt % 6 == 4 ? draw_value(leaf, step, draw_fraction())
                               : round_to_decimal(base + step * random_.uniform(-1, 1), step);
      const auto is_preserved = [&](std::size_t other) { return other >= index || is_satisfied(other); };
      const auto [lower, upper] = bounds_.at(leaf);
      if (lower < value && value < upper && is_satisfied(index) &&
          std::ranges::all_of(leaf_guards_.at(leaf), is_preserved)) {
        return true;
      }
      value = previous;
    }
    return false;
  }

  std::span<const Guard> guards_;
  const PointSearch& search_;
  Random& random_;
  std::vector<std::vector<const Atom*>> guard_leaves_;
  std::unordered_map<const Atom*, std::vector<std::size_t>> leaf_guards_;
  std::map<const Atom*, std::pair<double, double>, AtomOrder> bounds_;
  Assignment<double> point_;
};

}  // namespace

AtomSet collect_leaves(std::vector<const Atom*> atoms) {
  std::vector<const Atom*> leaves;
  std::unordered_set<const Atom*> visited;
  while (!atoms.empty()) {
    const Atom* atom = atoms.back();
    atoms.pop_back();
    if (atom->kind == Atom::Kind::call) {
      leaves.push_back(atom);
    } else if ((atom->features & Atom::has_call) == 0) {
      leaves.insert(leaves.end(), atom->variables.begin(), atom->variables.end());
    } else if (visited.insert(atom).second) {
      std::ranges::copy(atom->get_argument().get_atoms(), std::back_inserter(atoms));
    }
  }
  return make_atom_set(std::move(leaves));
}

AtomSet collect_leaves(const Guard& guard) {
  std::vector<const Atom*> atoms;
  std::ranges::transform(guard.factors, std::back_inserter(atoms), &Power::atom);
  return collect_leaves(std::move(atoms));
}

std::optional<Assignment<double>> search_point(std::span<const Guard> guards, const PointSearch& search,
                                               Random& random) {
  if (std::ranges::find(guards, zero, &Guard::signs) != guards.end()) {
    return std::nullopt;
  }
  LocalSearch local_search{guards, search, random};
  for (const double& scale : initial_scales) {
    if (std::optional<Assignment<double>> point =
            local_search.run_attempt(scale * search.scale, &scale == &initial_scales[1])) {
      return point;
    }
  }
  return std::nullopt;
}

}  // namespace hastings::prover
