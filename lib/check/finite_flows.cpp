#include "finite_flows.hpp"

#include <algorithm>
#include <atomic>
#include <hastings/kernel/compose.hpp>

#include "exact/fraction.hpp"
#include "exact/parallel.hpp"
#include "exact/work_budget.hpp"
#include "kernel/flow.hpp"

namespace hastings {
namespace {

/// Compares the flow of each ascending pair of `batch` with that of its reverse. Returns nullopt if they differ.
/// Otherwise returns the number of non-zero flows of descending pairs, minus the number that those comparisons covered.
[[gnu::flatten]] std::optional<std::int64_t> compare_ascending_flows(std::span<const Atom> batch,
                                                                     std::span<const Atom> masses,
                                                                     ReverseLookup& lookup) {
  prefetch_destinations(batch, masses);
  const std::span<const Rational* const> reverses = lookup.find_reverses(batch, ReverseLookup::Pairs::ascending);
  std::int64_t unmatched_count = 0;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Atom& atom = batch[i];
    const Rational& mass = masses[atom.from].value;
    prefetch_next_batch(atom);
    if (atom.from < atom.to && !are_products_equal(mass, atom.value, masses[atom.to].value, *reverses[i])) {
      return std::nullopt;
    }
    if (!mass.is_zero() && !atom.value.is_zero() && atom.from != atom.to) {
      unmatched_count += atom.from < atom.to ? -1 : 1;
    }
  }
  return unmatched_count;
}

}  // namespace

bool has_only_stored_atoms(const Kernel& kernel, const Measure& target) {
  get_common_space(kernel.get_state_space(), target.space());
  return is_finite(kernel) && target.get_pieces().cells.empty() &&
         std::ranges::all_of(kernel.get_moves(), [](const Move& move) {
           return std::ranges::none_of(move.parts, [](const Transitions& part) { return part.weight.has_value(); });
         });
}

bool are_atoms_balanced(const Kernel& kernel, const Measure& target) {
  if (!has_only_stored_atoms(kernel, target)) {
    return false;
  }
  const TableSum transitions = sum_move_tables(kernel);
  const AtomTable masses = align_to_points(target.get_pieces().atoms, transitions.get_points());
  std::atomic<bool> is_balanced = true;
  std::atomic<std::int64_t> unmatched_count = 0;
  for (const AtomTable& table : transitions.get_disjoint_tables()) {
    charge_work(table.get_atoms().size(), 10);
    run_block_tasks(BlockPartition{is_balanced ? table.get_atoms().size() : 0}, [&] {
      return [&, lookup = ReverseLookup{transitions}](const IndexBlock& block) mutable {
        std::int64_t block_count = 0;
        for_each_batch(block.select_elements(table.get_atoms()), [&](std::span<const Atom> batch) {
          if (const auto count = is_balanced ? compare_ascending_flows(batch, masses.get_atoms(), lookup) : 0) {
            block_count += *count;
          } else {
            is_balanced = false;
          }
        });
        unmatched_count += block_count;
      };
    });
  }
  return is_balanced && unmatched_count == 0;
}

double get_flow_error(const Kernel& kernel, const Measure& target) {
  const double kernel_error = kernel.get_relative_error();
  const double target_error = target.get_relative_error();
  return kernel_error + target_error + kernel_error * target_error;
}

Rounding make_float_rounding(const Kernel& kernel, const Measure& target, const Measure& selected_weights,
                             double max_tolerance) {
  // A relative error has the same effect on the flow whichever factor it belongs to.
  return {.target = Rational::from_double(get_flow_error(kernel, target)) * selected_weights,
          .kernel = {},
          .inputs = {{"target", "the entries were given in floating point",
                      std::max(kernel.get_relative_error(), target.get_relative_error())}},
          .max_tolerance = max_tolerance};
}

AtomTable compute_net_flow_tolerance(const Kernel& kernel, const Measure& target, const AtomTable& flow_atoms,
                                     const Rounding& rounding) {
  const Measure target_error = rounding.target.value_or(Measure{target.space()});
  JointMeasure flow_error = flow(target_error, kernel);
  if (rounding.kernel) {
    flow_error = flow_error + flow(target + target_error, *rounding.kernel);
  }
  const AtomTable& errors = flow_error.get_pieces().atoms;
  const std::vector<PointId> point_ids = flow_atoms.get_points()->find_points(*errors.get_points());
  const AtomTable decrease = errors.map_values([&](const Atom& error) {
    const Rational* value = flow_atoms.find_value(point_ids[error.from], point_ids[error.to]);
    return value == nullptr ? Rational{} : std::min(*value, error.value);
  });
  return add_scaled_table(decrease, 1, errors.transpose_table());
}

}  // namespace hastings
