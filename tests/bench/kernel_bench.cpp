// Times the validation of a sparse proposal, the construction of its Metropolis kernel and the detailed balance check,
// against direct loops and Python.
#include <flint/fmpq.h>
#include <fmt/format.h>
#include <gmpxx.h>
#include <malloc.h>

#include <cstdlib>
#include <fstream>
#include <hastings/hastings.hpp>
#include <numeric>
#include <random>

#include "timing.hpp"

namespace hastings::bench {
namespace {

constexpr std::size_t neighbour_count = 10;

/// Transition k of a state leads to the kth of its ten neighbours, five on each side, so the reverse transition has
/// index 9 - k.
struct Ring {
  explicit Ring(std::size_t state_count) : size{state_count} {
    std::mt19937_64 random{1};
    for (std::size_t state = 0; state < size; ++state) {
      target.push_back(1 + random() % 1000);
      std::uint64_t& total = row_sums.emplace_back();
      for (std::size_t k = 0; k < neighbour_count; ++k) {
        total += weights.emplace_back(1 + random() % 100);
      }
    }
  }
  [[nodiscard]] std::size_t get_destination(std::size_t i) const {
    const std::size_t k = i % neighbour_count;
    return (i / neighbour_count + size + k -
            (k < neighbour_count / 2 ? neighbour_count / 2 : neighbour_count / 2 - 1)) %
           size;
  }
  [[nodiscard]] std::size_t get_reverse_index(std::size_t i) const {
    return get_destination(i) * neighbour_count + neighbour_count - 1 - i % neighbour_count;
  }
  [[nodiscard]] Matrix make_matrix() const {
    Matrix result{size, size};
    result.entries.reserve(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      result.add_entry(i / neighbour_count, get_destination(i), {weights[i], row_sums[i / neighbour_count]});
    }
    return result;
  }

  std::size_t size;
  std::vector<std::uint64_t> target;
  std::vector<std::uint64_t> weights;
  std::vector<std::uint64_t> row_sums;
};

void require_balance(bool is_balanced) {
  if (!is_balanced) {
    throw std::logic_error{"a Metropolis kernel is reversible"};
  }
}

/// Computes P = min(q, p' q' / p) with GMP, and compares the two flows of each pair of states once.
double time_gmp_balance(const Ring& ring) {
  const std::vector<mpq_class> p(ring.target.begin(), ring.target.end());
  std::vector<mpq_class> q;
  for (std::size_t i = 0; i < ring.weights.size(); ++i) {
    q.emplace_back(ring.weights[i], ring.row_sums[i / neighbour_count]).canonicalize();
  }
  return measure_seconds(
      [&] {
        std::vector<mpq_class> kernel(q.size());
        mpq_class forward_flow;
        mpq_class reverse_flow;
        for (std::size_t i = 0; i < q.size(); ++i) {
          forward_flow = p[ring.get_destination(i)] * q[ring.get_reverse_index(i)];
          forward_flow /= p[i / neighbour_count];
          kernel[i] = std::min(forward_flow, q[i]);
        }
        for (std::size_t i = 0; i < q.size(); ++i) {
          if (i < ring.get_reverse_index(i)) {
            forward_flow = p[i / neighbour_count] * kernel[i];
            reverse_flow = p[ring.get_destination(i)] * kernel[ring.get_reverse_index(i)];
            require_balance(forward_flow == reverse_flow);
          }
        }
      },
      1);
}

/// Repeats `time_gmp_balance` with FLINT. All values fit in a machine word, so none needs `fmpq_clear`.
double time_flint_balance(const Ring& ring) {
  std::vector<fmpq> p;
  std::vector<fmpq> q(ring.weights.size(), {0, 1});
  std::ranges::transform(ring.target, std::back_inserter(p), [](std::uint64_t weight) {
    return fmpq{static_cast<fmpz>(weight), 1};
  });
  for (std::size_t i = 0; i < q.size(); ++i) {
    fmpq_set_ui(&q[i], ring.weights[i], ring.row_sums[i / neighbour_count]);
  }
  return measure_seconds([&] {
    std::vector<fmpq> kernel(q.size(), {0, 1});
    fmpq forward_flow{0, 1};
    fmpq reverse_flow{0, 1};
    for (std::size_t i = 0; i < q.size(); ++i) {
      fmpq_mul(&forward_flow, &p[ring.get_destination(i)], &q[ring.get_reverse_index(i)]);
      fmpq_div(&forward_flow, &forward_flow, &p[i / neighbour_count]);
      fmpq_set(&kernel[i], fmpq_cmp(&forward_flow, &q[i]) < 0 ? &forward_flow : &q[i]);
    }
    for (std::size_t i = 0; i < q.size(); ++i) {
      if (i < ring.get_reverse_index(i)) {
        fmpq_mul(&forward_flow, &p[i / neighbour_count], &kernel[i]);
        fmpq_mul(&reverse_flow, &p[ring.get_destination(i)], &kernel[ring.get_reverse_index(i)]);
        require_balance(fmpq_equal(&forward_flow, &reverse_flow) != 0);
      }
    }
  });
}

/// Returns the field `key` of /proc/self/status, in bytes.
double read_status_bytes(const std::string& key) {
  std::ifstream status{"/proc/self/status"};
  std::string token;
  while (status >> token && token != key) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

constexpr const char* scipy_script = R"(
import sys, time, numpy as np, scipy.sparse as sparse
p, entries = np.fromfile(sys.argv[2]), np.fromfile(sys.argv[3]).reshape(-1, 3)
q = sparse.csr_matrix((entries[:, 2], (entries[:, 0].astype(np.int32), entries[:, 1].astype(np.int32))))
def once():
    start = time.perf_counter()
    proposed = sparse.diags(p) @ q
    flow = sparse.diags(p) @ (sparse.diags(1 / p) @ proposed.minimum(proposed.T))
    assert abs(flow - flow.T).max() < 1e-9
    return time.perf_counter() - start
open(sys.argv[1], "w").write(str(min(once() for _ in range(3))))
)";

std::string write_doubles(const std::string& name, const std::vector<double>& values) {
  return write_temporary_file(name, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
}

/// Repeats `time_gmp_balance` in floating point, with a tolerance. It starts from a CSR matrix, which it does not
/// validate. Returns nullopt if Debian's SciPy is not installed.
std::optional<double> time_scipy_balance(const std::vector<std::uint64_t>& weights, const Matrix& matrix) {
  std::vector<double> entries;
  for (const Atom& entry : matrix.entries) {
    entries.insert(entries.end(),
                   {static_cast<double>(entry.from), static_cast<double>(entry.to), entry.value.to_double()});
  }
  const std::string quoted_path = write_temporary_file("seconds", "");
  const std::string command =
      fmt::format("/usr/bin/python3 {} {} {} {}", write_temporary_file("floats.py", scipy_script), quoted_path,
                  write_doubles("weights", {weights.begin(), weights.end()}), write_doubles("entries", entries));
  if (std::system(command.c_str()) != 0) {
    return std::nullopt;
  }
  double elapsed_seconds = 0;
  std::ifstream{quoted_path.substr(1, quoted_path.size() - 2)} >> elapsed_seconds;
  return elapsed_seconds;
}

/// The minimum time of three calls to `run_task`, each of which consumes a copy of `matrix`.
double time_on_copies(const Matrix& matrix, const std::function<void(const Kernel&)>& run_task) {
  double min_seconds = HUGE_VAL;
  for (int run_index = 0; run_index < 3; ++run_index) {
    Matrix copy = matrix;
    std::optional<Kernel> proposal;
    min_seconds =
        std::min(min_seconds, measure_seconds([&] { run_task(proposal.emplace(matrix_kernel(std::move(copy)))); }, 1));
  }
  return min_seconds;
}

/// Times `matrix_kernel`, `hastings_kernel` and `is_reversible` together, and returns that time.
double compare_with_scipy(const std::vector<std::uint64_t>& weights, const Matrix& matrix,
                          benchmark::UserCounters& counters) {
  const Measure target = discrete({weights.begin(), weights.end()});
  const double seconds = time_on_copies(matrix, [&](const Kernel& proposal) {
    require_balance(is_reversible(hastings_kernel(target, proposal), target).holds());
  });
  counters["ours_ns"] = 1e9 * seconds / static_cast<double>(matrix.entries.size());
  const std::optional<double> scipy_seconds = time_scipy_balance(weights, matrix);
  counters[scipy_seconds ? "against_scipy" : "scipy_is_absent"] = scipy_seconds ? *scipy_seconds / seconds : 1;
  return seconds;
}

void benchmark_ring_in_process(benchmark::UserCounters& counters) {
  const Ring ring{1'000'000};
  const auto transition_count = static_cast<double>(ring.weights.size());
  malloc_trim(0);
  std::ofstream{"/proc/self/clear_refs"} << 5;  // resets VmHWM
  const double initial_bytes = read_status_bytes("VmRSS:");
  const Measure target = discrete({ring.target.begin(), ring.target.end()});
  require_balance(is_reversible(hastings_kernel(target, matrix_kernel(ring.make_matrix())), target).holds());
  counters["peak_bytes"] = (read_status_bytes("VmHWM:") - initial_bytes) / transition_count;
  const double seconds = compare_with_scipy(ring.target, ring.make_matrix(), counters);
  counters["against_flint"] = time_flint_balance(ring) / seconds;
  counters["against_gmp"] = time_gmp_balance(ring) / seconds;
}

/// Each state has 5 uniformly random neighbours, and is a neighbour of those. The entries are sorted, as in a CSR
/// matrix.
void benchmark_random_graph(benchmark::UserCounters& counters) {
  constexpr std::size_t state_count = 1'000'000;
  std::mt19937_64 random{1};
  std::vector<std::vector<std::size_t>> neighbours(state_count);
  for (std::size_t i = 0; i < state_count * neighbour_count / 2; ++i) {
    const std::size_t state = i % state_count;
    const std::size_t neighbour = (state + 1 + random() % (state_count - 1)) % state_count;
    neighbours[state].push_back(neighbour);
    neighbours[neighbour].push_back(state);
  }
  std::vector<std::uint64_t> target;
  Matrix matrix(state_count, state_count);
  for (std::size_t state = 0; state < state_count; ++state) {
    target.push_back(1 + random() % 1000);
    std::vector<std::size_t> row = std::move(neighbours[state]);
    std::ranges::sort(row);
    row.erase(std::unique(row.begin(), row.end()), row.end());
    std::vector<std::uint64_t> weights(row.size());
    std::ranges::generate(weights, [&] { return 1 + random() % 100; });
    const std::uint64_t row_sum = std::reduce(weights.begin(), weights.end());
    for (std::size_t k = 0; k < row.size(); ++k) {
      matrix.add_entry(state, row[k], {weights[k], row_sum});
    }
  }
  compare_with_scipy(target, matrix, counters);
}

/// The same task with a coded factor, whose check is included, and under a rule with a parameter. On a ring with a
/// uniform choice of the neighbour, state x proposes with probability 1/(x + 1), so the factor is (x + 1)/(x' + 1).
void benchmark_ring_with_formulas(benchmark::UserCounters& counters) {
  const Ring ring{1'000'000};
  const Measure target = discrete({ring.target.begin(), ring.target.end()});
  const Space pair_space = target.space().pairs();
  const auto record_time = [&](const char* name, const Matrix& matrix, const std::function<void(const Kernel&)>& task) {
    counters[name] = 1e9 * time_on_copies(matrix, task) / static_cast<double>(ring.weights.size());
  };
  Matrix lazy_matrix(ring.size, ring.size);
  for (std::size_t i = 0; i < ring.weights.size(); ++i) {
    const std::size_t state = i / neighbour_count;
    lazy_matrix.add_entry(state, ring.get_destination(i), {1, neighbour_count * (state + 1)});
    if (i % neighbour_count == neighbour_count / 2 - 1) {
      lazy_matrix.add_entry(state, state, {state, state + 1});
    }
  }
  record_time("coded_factor_ns", lazy_matrix, [&](const Kernel& proposal) {
    std::vector<Move> moves = proposal.get_moves();
    moves.front().factor = (pair_space["x"] + 1) / (pair_space["x'"] + 1);
    const Kernel coded_proposal{target.space(), std::move(moves)};
    require_balance(has_right_factors(coded_proposal, target).holds() &&
                    is_reversible(hastings_kernel(target, coded_proposal), target).holds());
  });
  record_time("two_stage_rule_ns", ring.make_matrix(), [&](const Kernel& proposal) {
    require_balance(is_reversible(hastings_kernel(target, proposal, Rule::two_stage(5000)), target).holds());
  });
}

constexpr const char* python_script = R"(
import sys
from fractions import Fraction
p = [Fraction(line) for line in open(sys.argv[1])]
q = {}
for line in open(sys.argv[2]).readlines()[2:]:
    i, j, value = line.split()
    q[int(i) - 1, int(j) - 1] = Fraction(value)
kernel = {(i, j): min(value, p[j] * q.get((j, i), 0) / p[i]) for (i, j), value in q.items()}
assert all(p[i] * value == p[j] * kernel[j, i] for (i, j), value in kernel.items() if i < j)
)";

void benchmark_ring_from_files(benchmark::UserCounters& counters) {
  const Ring ring{100'000};
  std::string text =
      fmt::format("%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n", ring.size, ring.weights.size());
  for (const Atom& entry : ring.make_matrix().entries) {
    text += fmt::format("{} {} {}\n", entry.from + 1, entry.to + 1, entry.value.to_string());
  }
  const std::string target = write_temporary_file("target.csv", fmt::format("{}\n", fmt::join(ring.target, "\n")));
  const std::string proposal = write_temporary_file("proposal.mtx", text);
  const double hastings_seconds = counters["ours_s"] =
      measure_program_seconds("check --target " + target + " --proposal " + proposal, 5);
  if (std::system("test -x /usr/bin/python3") != 0) {
    counters["python3_is_absent"] = 1;
    return;
  }
  const std::string command =
      fmt::format("/usr/bin/python3 {} {} {}", write_temporary_file("check.py", python_script), target, proposal);
  counters["against_python"] =
      measure_seconds([&] { require_balance(std::system(command.c_str()) == 0); }, 1) / hastings_seconds;
}

[[maybe_unused]] const bool is_kernel_registered =
    register_benchmark("kernel/ring_of_1e6", benchmark_ring_in_process) &&
    register_benchmark("kernel/random_graph_of_1e6", benchmark_random_graph) &&
    register_benchmark("kernel/ring_with_formulas", benchmark_ring_with_formulas) &&
    register_benchmark("kernel/files_of_1e5", benchmark_ring_from_files);

}  // namespace
}  // namespace hastings::bench
