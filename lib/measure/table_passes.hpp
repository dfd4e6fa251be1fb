// Shared parts of the loops over large tables of atoms.
#pragma once

#include <algorithm>
#include <hastings/detail/measure/atom_table.hpp>

namespace hastings {

/// Orders pairs by `from`, then `to`.
inline std::uint64_t get_sort_key(PointId from, PointId to) { return (std::uint64_t{from} << 32U) | to; }
inline std::uint64_t get_sort_key(const Atom& atom) { return get_sort_key(atom.from, atom.to); }

/// A batch, with the entries that it looks up, fits in the cache. It is processed in stages, so that the cache misses
/// of its lookups overlap.
inline constexpr std::size_t max_batch_size = 256;

template <class Visitor>
void for_each_batch(std::span<const Atom> atoms, const Visitor& visit) {
  for (std::size_t begin = 0; begin < atoms.size(); begin += max_batch_size) {
    visit(atoms.subspan(begin, std::min(max_batch_size, atoms.size() - begin)));
  }
}

/// Prefetches the counterpart of `atom` in the next batch, so that memory transfers overlap with arithmetic.
inline void prefetch_next_batch(const Atom& atom) {
  // The address may be outside the table, so it is not computed as a pointer.
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(&atom) + max_batch_size * sizeof(Atom);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// The atoms of `pairs` whose `state` has a non-zero value in `masses`, a result of `align_to_points`.
AtomTable restrict_to_support(const AtomTable& pairs, PointId Atom::*state, const AtomTable& masses);

}  // namespace hastings
