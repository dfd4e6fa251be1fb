#include "reversibility.hpp"

#include <algorithm>

#include "exact/flint.hpp"

namespace hastings {

bool is_reversible_modulo_prime(const FiniteChain& chain) {
  const Rational prime = pow(Rational{2}, 127) - 39;
  // The residue is 0 if the denominator has no inverse.
  const auto compute_residue = [&](const Rational& value) {
    Rational residue;
    fmpq_mod_fmpz(fmpq_numref(get_raw(residue)), get_raw(value), fmpq_numref(get_raw(prime)));
    return residue;
  };
  std::vector<Rational> weights(chain.size());
  weights[0] = 1;
  std::vector<Node> queue{0};
  for (std::size_t queue_index = 0; queue_index < queue.size(); ++queue_index) {
    for (const Atom& move : chain.get_transitions().get_row(queue[queue_index])) {
      const Rational* reverse = chain.get_transitions().find_value(move.to, move.from);
      const Rational weight = reverse == nullptr ? 0 : compute_residue(weights[move.from] * move.value / *reverse);
      if (weights[move.to].is_zero()) {
        weights[move.to] = weight;
        queue.push_back(move.to);
      }
      if (weight.is_zero() || weights[move.to] != weight) {
        return false;
      }
    }
  }
  return true;
}

bool is_nearly_reversible(const FiniteChain& chain, const BoundedVector& law) {
  const auto get_entry = [](const AtomTable& table, Node from, Node to) {
    const Rational* entry = table.find_value(from, to);
    return entry == nullptr ? Rational{} : *entry;
  };
  return std::ranges::all_of(chain.get_transitions().get_atoms(), [&](const Atom& move) {
    const ExtendedFloat min_rate{move.value - get_entry(chain.get_errors(), move.from, move.to)};
    const ExtendedFloat max_reverse_rate{get_entry(chain.get_transitions(), move.to, move.from) +
                                         get_entry(chain.get_errors(), move.to, move.from)};
    if (min_rate <= 0 || max_reverse_rate.is_zero()) {
      return min_rate <= 0;
    }
    return bound_below(law.values[move.from] * min_rate, 2 * law.log_error) <= law.values[move.to] * max_reverse_rate;
  });
}

}  // namespace hastings
