#include "mesh_distances.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "extrapolation.hpp"
#include "mesh.hpp"

namespace hastings {
namespace {

/// The law of a lumped chain, step by step.
class LawSequence {
 public:
  LawSequence(const MeshLevel& level, const Point& start_state) : law_(level.lumping.cells.size()) {
    const auto& [measure, scale] = level.analysis.stationary;
    for (const Amount& mass : level.lumping.cells.compute_masses(measure.get_pieces())) {
      limit_law_.push_back((mass * scale).to_double());
      staying_probabilities_.push_back(
          (1 - level.lumping.chain.get_exit_probability(static_cast<Node>(staying_probabilities_.size()))).to_double());
    }
    for (const Atom& move : level.lumping.chain.get_transitions().get_atoms()) {
      transitions_.push_back({move.from, move.to, move.value.to_double()});
    }
    law_[level.lumping.cells.find_node(start_state).value()] = 1;
  }

  void apply_step() {
    std::vector<double> next_law(law_.size());
    std::ranges::transform(law_, staying_probabilities_, next_law.begin(), std::multiplies{});
    for (const auto& [from, to, probability] : transitions_) {
      next_law[to] += law_[from] * probability;
    }
    law_ = std::move(next_law);
  }

  [[nodiscard]] double get_excess(Node node) const { return law_[node] - limit_law_[node]; }

  [[nodiscard]] double compute_distance() const {
    double sum = 0;
    for (Node node = 0; node < law_.size(); ++node) {
      sum += std::abs(get_excess(node));
    }
    return sum / 2;
  }

 private:
  struct Transition {
    Node from;
    Node to;
    double probability;
  };

  std::vector<double> law_;
  std::vector<double> limit_law_;
  std::vector<double> staying_probabilities_;
  std::vector<Transition> transitions_;
};

}  // namespace

std::vector<Amount> estimate_distances(std::span<const MeshLevel, 3> levels, const Point& start_state,
                                       std::size_t step_count) {
  std::array sequences{LawSequence{levels[0], start_state}, LawSequence{levels[1], start_state},
                       LawSequence{levels[2], start_state}};
  const LawSequence& coarse = sequences[1];
  const LawSequence& fine = sequences[2];
  const StateCells& cells = levels[2].lumping.cells;
  const std::vector<Node> sorted_nodes = sort_cells(cells);
  const auto get_parent = [&](Node node) { return cells.get_atom_count() + (node - cells.get_atom_count()) / 2; };
  std::vector<double> parent_fractions(cells.size());
  for (const Node node : sorted_nodes) {
    parent_fractions[node] =
        (levels[2].lumping.base_masses[node] / levels[1].lumping.base_masses[get_parent(node)]).to_double();
  }

  std::vector<Amount> distances;
  for (std::size_t step = 0; step <= step_count; ++step) {
    double unresolved_distance = 0;
    for (std::size_t i = 1; i < sorted_nodes.size(); ++i) {
      if ((fine.get_excess(sorted_nodes[i - 1]) < 0) != (fine.get_excess(sorted_nodes[i]) < 0)) {
        for (const Node node : {sorted_nodes[i - 1], sorted_nodes[i]}) {
          unresolved_distance +=
              2 * std::abs(fine.get_excess(node) - parent_fractions[node] * coarse.get_excess(get_parent(node)));
        }
      }
    }
    const double rounding_error =
        std::numeric_limits<double>::epsilon() * static_cast<double>(16 * (step + cells.size()));
    std::array<Amount, 3> values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = Amount::make_approximate(sequences[i].compute_distance(), rounding_error);
      sequences[i].apply_step();
    }
    distances.push_back(
        clamp_probability(extrapolate_limit(values) + Amount::make_approximate(0, unresolved_distance)));
  }
  return distances;
}

}  // namespace hastings
