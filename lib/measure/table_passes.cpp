#include "table_passes.hpp"

namespace hastings {

AtomTable restrict_to_support(const AtomTable& pairs, PointId Atom::*state, const AtomTable& masses) {
  const auto is_retained = [&](const Atom& atom) { return !masses.get_atoms()[atom.*state].value.is_zero(); };
  const std::span<const Atom> atoms = pairs.get_atoms();
  const std::size_t retained_count =
      masses.has_zero_value() ? static_cast<std::size_t>(std::ranges::count_if(atoms, is_retained)) : atoms.size();
  if (retained_count == atoms.size()) {
    return pairs;
  }
  std::vector<Atom> retained_atoms = reserve_atoms(retained_count);
  std::ranges::copy_if(atoms, std::back_inserter(retained_atoms), is_retained);
  return pairs.with_atoms(std::move(retained_atoms));
}

}  // namespace hastings
