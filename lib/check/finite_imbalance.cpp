#include "finite_imbalance.hpp"

#include "exact/fraction.hpp"
#include "exact/parallel.hpp"
#include "exact/work_budget.hpp"
#include "kernel/flow.hpp"

namespace hastings {
namespace {

/// The factors of the flow of one transition, and of the flow of its reverse.
struct FlowFactors {
  [[nodiscard]] Rational compute_net_flow() const {
    if (are_products_equal(mass, atom.value, reverse_mass, reverse_probability)) {
      return 0;
    }
    const Fraction net_flow =
        Fraction{mass} * Fraction{atom.value} + Fraction{reverse_mass} * Fraction{reverse_probability} * -1;
    return net_flow.has_overflowed() ? mass * atom.value - reverse_mass * reverse_probability : net_flow.to_rational();
  }

  const Atom& atom;
  const Rational& mass;
  const Rational& reverse_mass;
  const Rational& reverse_probability;
};

class NetFlowScanner {
 public:
  NetFlowScanner(const Kernel& kernel, const Measure& target)
      : transitions_{sum_move_tables(kernel)},
        masses_{align_to_points(target.get_pieces().atoms, transitions_.get_points())},
        atom_count_{transitions_.count_atoms()},
        blocks_{transitions_.get_points()->size(), atom_count_} {}

  [[nodiscard]] std::optional<AtomTable> find_first_unbalanced_flow() const {
    return find_first_result<AtomTable>([&](const IndexBlock& rows, ReverseLookup& lookup) {
      std::optional<FlowFactors> first;
      scan_rows(rows, lookup, [&](const FlowFactors& factors) {
        if ((!first || get_sort_key(factors.atom) < get_sort_key(first->atom)) && factors.compute_net_flow() > 0) {
          first.emplace(factors);
        }
      });
      if (!first) {
        return std::optional<AtomTable>{};
      }
      // The points are copied, since a table on all of them has an offset for each.
      const PointTable& points = *transitions_.get_points();
      const auto [low, high] = std::minmax(first->atom.from, first->atom.to);
      Point coordinates = points.get_point(low);
      std::ranges::move(points.get_point(high), std::back_inserter(coordinates));
      const PointId from = first->atom.from == low ? 0 : 1;
      return std::optional{
          AtomTable{std::make_shared<const PointTable>(points.get_state_size(), std::move(coordinates)),
                    true,
                    {{from, 1 - from, first->mass * first->atom.value},
                     {1 - from, from, first->reverse_mass * first->reverse_probability}}}
              .remove_zeros()};
    });
  }

  [[nodiscard]] Rational compute_one_way_flow() const {
    return sum_positive_terms([&](const IndexBlock& rows, ReverseLookup& lookup) {
      std::vector<Rational> net_flows;
      scan_rows(rows, lookup, [&](const FlowFactors& factors) { net_flows.push_back(factors.compute_net_flow()); });
      return net_flows;
    });
  }

  [[nodiscard]] std::optional<Point> find_first_net_source() const {
    const AtomTable inflows = collect_one_way_inflows();
    return find_first_result<Point>([&](const IndexBlock& rows, ReverseLookup& lookup) -> std::optional<Point> {
      const std::vector<Rational> outflows = compute_net_outflows(rows, lookup, inflows);
      const auto source = std::ranges::find(outflows, 1, &Rational::get_sign);
      if (source == outflows.end()) {
        return std::nullopt;
      }
      return transitions_.get_points()->get_point(static_cast<PointId>(rows.begin) +
                                                  static_cast<PointId>(source - outflows.begin()));
    });
  }

  [[nodiscard]] Rational compute_total_net_outflow() const {
    const AtomTable inflows = collect_one_way_inflows();
    return sum_positive_terms(
        [&](const IndexBlock& rows, ReverseLookup& lookup) { return compute_net_outflows(rows, lookup, inflows); });
  }

 private:
  /// Visits the transitions from `rows`, in no particular order.
  template <class Visitor>
  void scan_rows(const IndexBlock& rows, ReverseLookup& lookup, const Visitor& visit) const {
    const std::span<const Atom> masses = masses_.get_atoms();
    for (const AtomTable& table : transitions_.get_disjoint_tables()) {
      const std::span<const std::uint32_t> offsets = table.get_row_offsets();
      for_each_batch(
          table.get_atoms().subspan(offsets[rows.begin], offsets[rows.end] - offsets[rows.begin]),
          [&](std::span<const Atom> batch) {
            const std::span<const Rational* const> reverses = lookup.find_reverses(batch);
            for (std::size_t i = 0; i < batch.size(); ++i) {
              visit(FlowFactors{batch[i], masses[batch[i].from].value, masses[batch[i].to].value, *reverses[i]});
            }
          });
    }
  }

  /// The results of `compute_result(rows, lookup)` for all blocks.
  template <class Result, class Compute>
  [[nodiscard]] std::vector<Result> map_blocks(const Compute& compute_result) const {
    std::vector<Result> results(blocks_.size());
    run_block_tasks(blocks_, [&] {
      return [&, lookup = ReverseLookup{transitions_}](const IndexBlock& rows) mutable {
        results[rows.index] = compute_result(rows, lookup);
      };
    });
    return results;
  }

  /// The result of the first block that has one. The blocks after it may be skipped.
  template <class Result, class Search>
  [[nodiscard]] std::optional<Result> find_first_result(const Search& search_block) const {
    charge_work(atom_count_, 10);
    ConcurrentMinimum first_index;
    std::vector<std::optional<Result>> results =
        map_blocks<std::optional<Result>>([&](const IndexBlock& rows, ReverseLookup& lookup) {
          std::optional<Result> result = first_index.exceeds(rows.index) ? search_block(rows, lookup) : std::nullopt;
          if (result) {
            first_index.add_value(rows.index);
          }
          return result;
        });
    const std::optional<std::uint64_t> index = first_index.get_value();
    return index ? std::move(results[*index]) : std::nullopt;
  }

  template <class Compute>
  [[nodiscard]] Rational sum_positive_terms(const Compute& compute_terms) const {
    charge_work(atom_count_, 40);
    return compute_pairwise_sum(map_blocks<Rational>([&](const IndexBlock& rows, ReverseLookup& lookup) {
      std::vector<Rational> terms = compute_terms(rows, lookup);
      std::erase_if(terms, [](const Rational& term) { return term.get_sign() <= 0; });
      return compute_pairwise_sum(std::move(terms));
    }));
  }

  /// For each state, the inflow by transitions without a reverse, which a scan of its row does not visit.
  [[nodiscard]] AtomTable collect_one_way_inflows() const {
    charge_work(atom_count_, 10);
    const auto collect_block = [&](const IndexBlock& rows, ReverseLookup& lookup) {
      std::vector<Atom> atoms;
      scan_rows(rows, lookup, [&](const FlowFactors& factors) {
        if (factors.reverse_probability.is_zero() && !factors.mass.is_zero()) {
          atoms.push_back({factors.atom.to, 0, factors.mass * factors.atom.value});
        }
      });
      return atoms;
    };
    std::vector<Atom> inflows;
    for (std::vector<Atom>& block_inflows : map_blocks<std::vector<Atom>>(collect_block)) {
      std::ranges::move(std::exchange(block_inflows, {}), std::back_inserter(inflows));
    }
    return {transitions_.get_points(), false, std::move(inflows)};
  }

  std::vector<Rational> compute_net_outflows(const IndexBlock& rows, ReverseLookup& lookup,
                                             const AtomTable& one_way_inflows) const {
    std::vector<RunningSum> sums(rows.end - rows.begin);
    scan_rows(rows, lookup, [&](const FlowFactors& factors) {
      sums[factors.atom.from - rows.begin].add_term(factors.compute_net_flow());
    });
    std::vector<Rational> outflows;
    for (auto row = static_cast<PointId>(rows.begin); row < rows.end; ++row) {
      outflows.push_back(sums[row - rows.begin].get_total() - one_way_inflows.compute_row_sum(row));
    }
    return outflows;
  }

  TableSum transitions_;
  AtomTable masses_;
  std::size_t atom_count_;
  /// Blocks of rows.
  BlockPartition blocks_;
};

}  // namespace

JointMeasure find_first_unbalanced_flow(const Kernel& kernel, const Measure& target) {
  const Space pair_space = get_common_space(target.space(), kernel.get_state_space()).pairs();
  return {pair_space,
          {NetFlowScanner{kernel, target}.find_first_unbalanced_flow().value_or(AtomTable{pair_space}), {}}};
}

Rational compute_one_way_flow(const Kernel& kernel, const Measure& target) {
  return NetFlowScanner{kernel, target}.compute_one_way_flow();
}

std::optional<Point> find_first_net_source(const Kernel& kernel, const Measure& target) {
  return NetFlowScanner{kernel, target}.find_first_net_source();
}

Rational compute_total_net_outflow(const Kernel& kernel, const Measure& target) {
  return NetFlowScanner{kernel, target}.compute_total_net_outflow();
}

}  // namespace hastings
