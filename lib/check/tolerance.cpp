#include "tolerance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "absolute_errors.hpp"
#include "geometry/notation.hpp"

namespace hastings {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr const char* exact_input_hint = "save more digits, or pass --exact if the numbers are exact as written";

/// Kruskal's maximum spanning forest, stored as a union-find forest without path compression.
class WidestPaths {
 public:
  struct Edge {
    PointId from;
    PointId to;
    double width;
  };

  WidestPaths(std::size_t state_count, std::vector<Edge> edges) : parent_(state_count), width_(state_count, -infinity) {
    std::iota(parent_.begin(), parent_.end(), 0);
    std::vector<std::size_t> tree_sizes(state_count, 1);
    std::ranges::sort(edges, std::greater{}, &Edge::width);
    for (const Edge& edge : edges) {
      PointId child = find_root(edge.from);
      PointId root = find_root(edge.to);
      if (child != root) {
        if (tree_sizes[child] > tree_sizes[root]) {
          std::swap(child, root);
        }
        parent_[child] = root;
        width_[child] = edge.width;
        tree_sizes[root] += tree_sizes[child];
      }
    }
  }

  /// The maximum over undirected paths of the minimum edge width; -infinity if there is no path.
  [[nodiscard]] double get_path_width(PointId first, PointId second) const {
    double width = infinity;
    while (first != second && width > -infinity) {
      PointId& current_node = width_[first] > width_[second] ? first : second;
      width = width_[current_node];
      current_node = parent_[current_node];
    }
    return width;
  }

 private:
  [[nodiscard]] PointId find_root(PointId state) const {
    while (parent_[state] != state) {
      state = parent_[state];
    }
    return state;
  }

  std::vector<PointId> parent_;
  /// The width of the edge that joined each state to its parent. It does not increase towards the root.
  std::vector<double> width_;
};

struct RoundedZeroTransition {
  /// The maximum possible flow of the transition, relative to the widest path between its states.
  double relative_flow = 0;
  std::string description;
};

/// Among the entries of `kernel` that are 0 to within `kernel_error`, the one with the largest relative flow.
RoundedZeroTransition find_max_rounded_zero_transition(const Kernel& kernel, const Measure& target,
                                                       const Kernel& kernel_error) {
  const AtomTable error_atoms = compute_atoms(kernel_error);
  const AtomTable transition_atoms = compute_atoms(kernel);
  const std::shared_ptr<const PointTable> points =
      merge_tables(error_atoms.get_points(), transition_atoms.get_points());
  const AtomTable errors = error_atoms.reindex_points(points);
  const AtomTable transitions = transition_atoms.reindex_points(points);
  const std::vector<const Rational*> weights = get_values_at(target.get_pieces().atoms, *points);
  const auto get_log_flow = [&](const Atom& atom) {
    return compute_log_abs(*weights[atom.from]) + compute_log_abs(atom.value);
  };
  const AtomTable rounded_zeros = errors.map_values([&](const Atom& error) {
    const bool is_in_support = !weights[error.from]->is_zero() && !weights[error.to]->is_zero();
    const Rational* probability = transitions.find_value(error.from, error.to);
    const bool may_be_zero = probability == nullptr || (error.from != error.to && *probability <= error.value);
    return is_in_support && may_be_zero ? error.value : 0;
  });
  if (rounded_zeros.empty()) {
    return {};
  }
  std::vector<WidestPaths::Edge> edges;
  for (const Atom& atom : transitions.get_atoms()) {
    edges.push_back({atom.from, atom.to, get_log_flow(atom)});
  }
  const WidestPaths paths{points->size(), std::move(edges)};
  const auto get_log_ratio = [&](const Atom& atom) {
    return get_log_flow(atom) - paths.get_path_width(atom.from, atom.to);
  };
  const Atom& max_ratio_atom = *std::ranges::max_element(rounded_zeros.get_atoms(), {}, get_log_ratio);
  const Rational* entry = transitions.find_value(max_ratio_atom.from, max_ratio_atom.to);
  const double probability = entry == nullptr ? 0 : entry->to_double();
  return {std::exp(get_log_ratio(max_ratio_atom)),
          fmt::format("the {:.3g} from {} to {} may be a probability of up to {:.1g}", probability,
                      format_point(kernel.get_state_space(), points->get_point(max_ratio_atom.from)),
                      format_point(kernel.get_state_space(), points->get_point(max_ratio_atom.to)),
                      probability + max_ratio_atom.value.to_double())};
}

/// Rounds up to two digits, ignoring an excess of 1%, so that the stated tolerance can be passed to --tolerance.
double round_tolerance(double tolerance) {
  if (tolerance <= 0 || !std::isfinite(tolerance)) {
    return tolerance;
  }
  const double unit = std::pow(10, std::floor(std::log10(tolerance)) - 1);
  return std::ceil(tolerance / unit - 0.1) * unit;
}

}  // namespace

Verdict check_tolerance(const Kernel& kernel, const Measure& target, const Rounding& rounding) {
  double tolerance = 0;
  std::string cause;
  const auto add_error = [&](double relative_error, const std::string& description) {
    if (relative_error > tolerance) {
      tolerance = relative_error;
      cause = description;
    }
  };
  for (const RoundedInput& input : rounding.inputs) {
    if (input.key.starts_with("reference")) {
      continue;
    }
    add_error(input.relative_error, input.description);
    if (input.key == "target" && input.has_uncertain_zeros) {
      add_error(infinity, input.description + ", so a weight of 0 may be positive");
    } else if ((input.key == "kernel" || input.key == absolute_error_key) && rounding.kernel) {
      const RoundedZeroTransition rounded_zero = find_max_rounded_zero_transition(kernel, target, *rounding.kernel);
      add_error(rounded_zero.relative_flow, input.description + ", so " + rounded_zero.description);
    }
  }
  if (can_underflow_between_modes(kernel, target, rounding)) {
    add_error(infinity, "a weight of 0 between two modes may have underflowed in single precision");
  }
  tolerance = round_tolerance(tolerance);
  if (tolerance <= rounding.max_tolerance * (1 + 1e-9)) {
    return Verdict::make_proved(fmt::format("within a relative tolerance of {:.2g}: {}", tolerance, cause))
        .set_tolerance(tolerance);
  }
  Verdict verdict = Verdict::make_undecided(
      tolerance < 1
          ? fmt::format("{0}; the flows balance within that rounding, but it is a relative {1:.2g}, coarser than "
                        "{2:.2g}; pass --tolerance {1:.2g} to accept it, {3}",
                        cause, tolerance, rounding.max_tolerance, exact_input_hint)
          : fmt::format("{}, which is too coarse to compare the flows; {}", cause, exact_input_hint));
  return verdict.set_tolerance(tolerance);
}

Rounding get_flow_rounding(const Model& model) {
  if (model.kernel) {
    return model.rounding;
  }
  // A flow is target * proposal * acceptance. The acceptance probability is at most proportional to the Hastings ratio,
  // which has two weights and two proposal probabilities; each of the latter is a quotient, if it comes from a joint.
  Rounding result{.target = {}, .kernel = {}, .max_tolerance = model.rounding.max_tolerance};
  double relative_error = 0;
  for (RoundedInput input : model.rounding.inputs) {
    if (!input.key.starts_with("reference")) {
      relative_error += (input.key == "joint" ? 6 : 3) * input.relative_error;
      input.has_exact_interpretation = true;
      result.inputs.push_back(std::move(input));
    }
  }
  if (relative_error > 0) {
    const auto step_count = static_cast<double>(model.sweep ? model.sweep->steps.size() : 1);
    result.target = Rational::from_double(std::min(1.0, step_count * relative_error)) * model.target.value();
  }
  return result;
}

Verdict adjust_for_rounded_zeros(Verdict verdict, const std::string& check_name, const Rounding& rounding) {
  const auto affects_check = [&](const RoundedInput& input) {
    const bool is_reference = input.key.starts_with("reference");
    if (check_name == "irreducible" || check_name == "aperiodic") {
      return !is_reference && rounding.relative_error > 0;
    }
    return is_reference ? check_name == "available" : input.key == "joint" && check_name == "candidate";
  };
  for (const RoundedInput& input : rounding.inputs) {
    if (verdict.fails() && input.has_uncertain_zeros && affects_check(input)) {
      return Verdict::make_undecided(fmt::format("as written, {}; but {}, so a 0 may be positive; {}",
                                                 verdict.get_reason(), input.description, exact_input_hint))
          .weaken_evidence(Evidence::tolerance);
    }
  }
  return verdict;
}

}  // namespace hastings
