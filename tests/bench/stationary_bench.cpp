// Times the exact stationary law of a non-reversible chain, against FLINT's dense solvers.
// clang-format off
#include <gmp.h>
#include <flint/flint.h>
#include <flint/fmpz.h>
#include <flint/fmpz_mat.h>
#include <flint/fmpq_mat.h>
// clang-format on
#include <fmt/format.h>

#include <hastings/chain/finite_chain.hpp>
#include <random>
#include <set>
#include <stdexcept>

#include "timing.hpp"

namespace hastings::bench {
namespace {

struct WeightedGraph {
  Node size;
  /// Integer weights; each row is then divided by its sum.
  std::vector<std::tuple<Node, Node, slong>> weights;
  std::vector<slong> row_sums;
};

/// Each state has ten neighbours: five on each side if `is_ring`, otherwise the next state and nine random states.
WeightedGraph make_random_graph(Node size, bool is_ring) {
  std::mt19937_64 random{1};
  WeightedGraph graph{size, {}, std::vector<slong>(size)};
  for (Node from = 0; from < size; ++from) {
    std::set<Node> offsets{1};
    for (Node k = 1; offsets.size() < 10; ++k) {
      offsets.insert(!is_ring ? 1 + static_cast<Node>(random() % (size - 1)) : k <= 5 ? k : size + 5 - k);
    }
    for (const Node offset : offsets) {
      const auto weight = static_cast<slong>(1 + random() % 100);
      graph.weights.emplace_back(from, (from + offset) % size, weight);
      graph.row_sums[from] += weight;
    }
  }
  return graph;
}

/// Returns the minimum time of FLINT's two p-adic solvers on the same integer system, with the weight of state 0 fixed
/// at 1.
double time_flint_solvers(const WeightedGraph& graph) {
  const slong size = graph.size - 1;
  fmpz_mat_t matrix;
  fmpz_mat_t right_side;
  fmpz_mat_t numerators;
  fmpq_mat_t fractions;
  fmpz denominator = 0;
  fmpz_mat_init(matrix, size, size);
  fmpz_mat_init(right_side, size, 1);
  fmpz_mat_init(numerators, size, 1);
  fmpq_mat_init(fractions, size, 1);
  for (const auto& [from, to, weight] : graph.weights) {
    if (from > 0) {
      fmpz_set_si(fmpz_mat_entry(matrix, from - 1, from - 1), graph.row_sums[from]);
    }
    if (to > 0) {
      fmpz_set_si(from == 0 ? fmpz_mat_entry(right_side, to - 1, 0) : fmpz_mat_entry(matrix, to - 1, from - 1),
                  from == 0 ? weight : -weight);
    }
  }
  const double min_seconds =
      std::min(measure_seconds([&] { fmpz_mat_solve_dixon_den(numerators, &denominator, matrix, right_side); }, 1),
               measure_seconds([&] { fmpq_mat_solve_fmpz_mat(fractions, matrix, right_side); }, 1));
  fmpz_mat_clear(matrix);
  fmpz_mat_clear(right_side);
  fmpz_mat_clear(numerators);
  fmpq_mat_clear(fractions);
  fmpz_clear(&denominator);
  return min_seconds;
}

bool register_stationary_law(const char* name, Node size, bool is_ring) {
  return register_benchmark(name, [=](benchmark::UserCounters& counters) {
    const WeightedGraph graph = make_random_graph(size, is_ring);
    std::vector<Atom> transitions;
    std::string file_contents =
        fmt::format("%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n", size, graph.weights.size());
    for (const auto& [from, to, weight] : graph.weights) {
      transitions.push_back({from, to, Rational{weight, graph.row_sums[from]}});
      file_contents += fmt::format("{} {} {}\n", from + 1, to + 1, transitions.back().value.to_string());
    }
    const FiniteChain chain{size, transitions};
    StationaryLaw law;
    counters["library_s"] = measure_seconds([&] { law = stationary_law(chain); });
    if (chain.apply_step(law.weights) != law.weights) {
      throw std::runtime_error{"the law is not exactly stationary"};
    }
    counters["process_s"] =
        measure_program_seconds("analyze --json --full --kernel " + write_temporary_file("input", file_contents));
    counters["flint_s"] = time_flint_solvers(graph);
    counters["library_speedup"] = counters["flint_s"] / counters["library_s"];
    counters["process_speedup"] = counters["flint_s"] / counters["process_s"];
  });
}

[[maybe_unused]] const bool is_stationary_registered =
    register_stationary_law("stationary/ring_of_2000", 2'000, true) &&
    register_stationary_law("stationary/unbanded_1000", 1'000, false);

}  // namespace
}  // namespace hastings::bench
