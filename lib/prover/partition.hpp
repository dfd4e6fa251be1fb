// Disjoint sets of atoms.
#pragma once

#include <boost/pending/disjoint_sets.hpp>
#include <boost/property_map/property_map.hpp>
#include <unordered_map>

#include "prover/form.hpp"

namespace hastings::prover {

class AtomPartition {
 public:
  AtomPartition() = default;
  AtomPartition(const AtomPartition&) = delete;
  AtomPartition& operator=(const AtomPartition&) = delete;
  ~AtomPartition() = default;

  /// The id of an atom in the set of `atom`.
  std::size_t find_group(const Atom* atom) {
    if (!parents_.contains(atom->id)) {
      sets_.make_set(atom->id);
    }
    return sets_.find_set(atom->id);
  }
  void merge_atoms(const AtomSet& atoms) {
    for (const Atom* atom : atoms) {
      sets_.union_set(find_group(*atoms.begin()), find_group(atom));
    }
  }

 private:
  using Map = std::unordered_map<std::size_t, std::size_t>;

  Map ranks_;
  Map parents_;
  boost::disjoint_sets<boost::associative_property_map<Map>, boost::associative_property_map<Map>> sets_{
      boost::make_assoc_property_map(ranks_), boost::make_assoc_property_map(parents_)};
};

}  // namespace hastings::prover
