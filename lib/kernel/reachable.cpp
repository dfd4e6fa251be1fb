#include "reachable.hpp"

#include <algorithm>
#include <hastings/kernel/compose.hpp>
#include <hastings/measure/derivative.hpp>

namespace hastings {
namespace {

constexpr int max_expansion_step_count = 12;

Measure search_reachable_atoms(const Kernel& kernel, const Measure& start) {
  const AtomTable kernel_atoms = compute_atoms(kernel);
  const AtomTable transitions =
      kernel_atoms.reindex_points(merge_tables(kernel_atoms.get_points(), start.get_pieces().atoms.get_points()));
  std::vector<Atom> reached_atoms = start.get_pieces().atoms.reindex_points(transitions.get_points()).copy_atoms();
  std::vector<bool> is_reached(transitions.get_points()->size());
  std::ranges::for_each(reached_atoms, [&](const Atom& atom) { is_reached[atom.from] = true; });
  for (std::size_t queue_index = 0; queue_index < reached_atoms.size(); ++queue_index) {
    for (const Atom& transition : transitions.get_row(reached_atoms[queue_index].from)) {
      if (!is_reached[transition.to]) {
        is_reached[transition.to] = true;
        reached_atoms.push_back({transition.to, 0, 1});
      }
    }
  }
  return {start.space(), {{transitions.get_points(), false, std::move(reached_atoms)}, start.get_pieces().cells}};
}

}  // namespace

Measure compute_singular_destinations(const JointMeasure& flow, const Measure& measure) {
  return compute_singular_part(project_second(flow), measure);
}

std::optional<Measure> find_reachable_support(const Kernel& kernel, const Measure& start) {
  Measure support = make_lebesgue_on_support(start.with_space(kernel.get_state_space()));
  if (is_finite(kernel)) {
    return search_reachable_atoms(kernel, support);
  }
  for (int step = 0; step < max_expansion_step_count; ++step) {
    const Measure new_support = compute_singular_destinations(flow(support, kernel), support);
    if (new_support.get_pieces().empty()) {
      return support;
    }
    support = make_lebesgue_on_support(support + new_support);
  }
  return std::nullopt;
}

}  // namespace hastings
