// Models on a grid, where every check reduces to a finite computation. The sites are the points 0, 1, 2 and the open
// intervals between them, in order. The expected verdicts come from brute-force loops over sites, independent of the
// library's checks.
#include <fmt/format.h>

#include "support.hpp"

namespace hastings {
namespace {

constexpr std::size_t cell_count = 5;
using Vector = std::array<Rational, cell_count>;
using Table = std::array<Vector, cell_count>;

bool is_point(std::size_t cell_index) { return cell_index % 2 == 0; }

std::string format_cell(std::size_t cell_index, const std::string& name) {
  return is_point(cell_index) ? fmt::format("{} = {}", name, cell_index / 2)
                              : fmt::format("{} < {} < {}", cell_index / 2, name, cell_index / 2 + 1);
}

void for_each_pair(const std::function<void(std::size_t, std::size_t)>& visit) {
  for (std::size_t i = 0; i < cell_count * cell_count; ++i) {
    visit(i / cell_count, i % cell_count);
  }
}

void expect_verdict(const CheckReport& report, const std::string& name, const Rational& expected_mass) {
  const Verdict& verdict = report.find(name)->verdict;
  EXPECT_EQ(verdict.outcome(), expected_mass.is_zero() ? Verdict::Outcome::holds : Verdict::Outcome::fails) << name;
  EXPECT_TRUE(expected_mass.is_zero() || verdict.mass() == expected_mass)
      << name << ": " << verdict << "\nexpected " << expected_mass;
}

TEST(Grid, JointVerdictsEqualBruteForce) {
  RandomInstances random{10};
  std::set<std::pair<bool, bool>> outcomes;
  for (int trial = 0; trial < 150; ++trial) {
    std::string model;
    Table block_masses;
    Table line_masses;  // x' = x + constant, between two intervals
    Vector first_marginal_masses;
    Rational total_mass;
    for_each_pair([&](std::size_t i, std::size_t j) {
      const bool is_line = !is_point(i) && !is_point(j) && random.sample_bernoulli(2);
      if (random.sample_bernoulli(4) || (total_mass.is_zero() && i + j == 2 * cell_count - 2)) {
        const Rational& mass = (is_line ? line_masses : block_masses)[i][j] = random.sample_weight();
        model += fmt::format("[[joint]]\non = \"{}, {}\"\nmass = \"{}\"\n", format_cell(i, "x"),
                             is_line ? fmt::format("x' = x + {} - {}", j / 2, i / 2) : format_cell(j, "x'"),
                             mass.to_string());
        first_marginal_masses[i] += mass;
        total_mass += mass;
      }
    });
    Rational off_diagonal_line_mass;
    Rational uncovered_mass;
    Rational diagonal_mass;
    bool is_symmetric = true;
    for_each_pair([&](std::size_t i, std::size_t j) {
      (i == j ? diagonal_mass : off_diagonal_line_mass) += line_masses[i][j];
      diagonal_mass += i == j && is_point(i) ? block_masses[i][j] : 0;
      uncovered_mass += first_marginal_masses[j].is_zero() ? block_masses[i][j] : 0;
      is_symmetric = is_symmetric && block_masses[i][j] == block_masses[j][i] && line_masses[i][j] == line_masses[j][i];
    });
    SCOPED_TRACE(model);
    const CheckReport report = check(parse_model(model));
    expect_verdict(report, "candidate", (off_diagonal_line_mass + uncovered_mass) / total_mass);
    expect_verdict(report, "reference_exists", off_diagonal_line_mass / total_mass);
    EXPECT_EQ(report.joint.value().diagonal_mass, diagonal_mass / total_mass);
    EXPECT_EQ(report.joint.value().symmetric.holds(), is_symmetric);
    outcomes.emplace(off_diagonal_line_mass.is_zero(), uncovered_mass.is_zero());
  }
  EXPECT_EQ(outcomes.size(), 4);
}

struct GridChain {
  explicit GridChain(RandomInstances& random) {
    for (std::size_t i = 0; i < cell_count; ++i) {
      target[i] = i == 1 || !random.sample_bernoulli(4) ? random.sample_weight() : 0;
      total_mass += target[i];
      model += target[i].is_zero() ? ""
                                   : fmt::format("[[target]]\non = \"{}\"\nmass = \"{}\"\n", format_cell(i, "x"),
                                                 target[i].to_string());
    }
    for_each_pair([&](std::size_t i, std::size_t j) {
      proposal_probabilities[i][j] =
          random.sample_bernoulli(3) && i + j != 1 ? 0 : Rational{1, random.sample_integer(5, 7)};
    });
    const bool is_perturbed = random.sample_bernoulli(2);
    for_each_pair([&](std::size_t i, std::size_t j) {
      if (!proposal_probabilities[i][j].is_zero()) {
        factors[i][j] = is_perturbed && random.sample_bernoulli(8)
                            ? random.sample_weight()
                            : proposal_probabilities[j][i] / proposal_probabilities[i][j];
        model += fmt::format("[[move]]\nfrom = \"{}\"\nto = \"{}\"\nprobability = \"{}\"\nfactor = \"{}\"\n",
                             format_cell(i, "x"), format_cell(j, "x'"), proposal_probabilities[i][j].to_string(),
                             factors[i][j].to_string());
      }
    });
  }

  [[nodiscard]] Rational compute_flow(std::size_t i, std::size_t j) const {
    return proposal_probabilities[i][j] * std::min(target[i], target[j] * factors[i][j]) / total_mass;
  }

  [[nodiscard]] bool has_correct_factors() const {
    bool result = true;
    for_each_pair([&](std::size_t i, std::size_t j) {
      const bool is_used = !target[i].is_zero() && !target[j].is_zero() && !factors[i][j].is_zero() && i != j;
      result = result && (!is_used || (factors[i][j] == proposal_probabilities[j][i] / proposal_probabilities[i][j] &&
                                       factors[i][j] * factors[j][i] == 1));
    });
    // Within an interval, the same factor applies in both directions.
    return result && std::ranges::all_of(std::array{1U, 3U}, [&](std::size_t i) {
             return target[i].is_zero() || factors[i][i].is_zero() || factors[i][i] == 1;
           });
  }

  [[nodiscard]] bool is_irreducible() const {
    std::array<std::array<bool, cell_count>, cell_count> is_reachable{};
    for_each_pair([&](std::size_t i, std::size_t j) {
      is_reachable[i][j] = !compute_flow(i, j).is_zero() || (i == j && is_point(i));
    });
    for (std::size_t intermediate = 0; intermediate < cell_count; ++intermediate) {
      for_each_pair([&](std::size_t i, std::size_t j) {
        is_reachable[i][j] = is_reachable[i][j] || (is_reachable[i][intermediate] && is_reachable[intermediate][j]);
      });
    }
    bool result = true;
    for_each_pair([&](std::size_t i, std::size_t j) {
      result = result && (target[i].is_zero() || target[j].is_zero() || is_reachable[i][j]);
    });
    return result;
  }

  Vector target;
  Rational total_mass;
  Table proposal_probabilities;
  Table factors;
  std::string model;
};

TEST(Grid, ChainVerdictsEqualBruteForce) {
  RandomInstances random{11};
  std::set<std::pair<std::string, bool>> outcomes;
  for (int trial = 0; trial < 120; ++trial) {
    const GridChain chain{random};
    Rational imbalance;
    Vector net_outflow;
    for_each_pair([&](std::size_t i, std::size_t j) {
      imbalance += std::max(chain.compute_flow(i, j) - chain.compute_flow(j, i), Rational{});
      net_outflow[i] += chain.compute_flow(i, j) - chain.compute_flow(j, i);
    });
    Rational total_variation_distance;
    std::ranges::for_each(net_outflow, [&](const Rational& change) { total_variation_distance += abs(change) / 2; });
    SCOPED_TRACE(chain.model);
    const CheckReport report = check(parse_model(chain.model));
    expect_verdict(report, "reversible", imbalance);
    expect_verdict(report, "invariant", total_variation_distance);
    for (const auto& [name, should_hold] :
         {std::pair{"factor", chain.has_correct_factors()}, std::pair{"irreducible", chain.is_irreducible()}}) {
      EXPECT_EQ(report.find(name)->verdict.outcome(), should_hold ? Verdict::Outcome::holds : Verdict::Outcome::fails)
          << name;
      outcomes.emplace(name, should_hold);
    }
    outcomes.emplace("reversible", imbalance.is_zero());
  }
  EXPECT_EQ(outcomes.size(), 6);
}

}  // namespace
}  // namespace hastings
