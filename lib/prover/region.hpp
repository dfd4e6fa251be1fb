// Sets of values of the variables, as conjunctions of sign conditions, and the inexpensive deductions from them.
#pragma once

#include <boost/container/flat_map.hpp>

#include "prover/form.hpp"
#include "prover/range.hpp"

namespace hastings::prover {

/// The condition that the product of `factors` has one of `signs`. Each exponent is 1 or 2.
struct Guard {
  [[nodiscard]] Guard make_complement() const { return {factors, any_sign & ~signs}; }
  [[nodiscard]] AtomSet get_variables() const;
  [[nodiscard]] unsigned get_features() const;
  [[nodiscard]] bool has_variable(const Atom* variable) const;
  friend bool operator==(const Guard&, const Guard&) = default;

  Monomial factors;
  Signs signs;
};

/// A set of measure 0 for every value of the parameters counts as empty.
class GuardedRegion {
 public:
  /// Does nothing if `guard` is known to hold. Returns false if it is known to fail; the region is then unchanged.
  bool add_guard(const Guard& guard);
  /// Records a consequence of the guards.
  void add_fact(const Guard& guard);

  [[nodiscard]] const std::vector<Guard>& get_guards() const { return guards_; }
  /// Empty if neither the guard nor its complement is known to hold.
  [[nodiscard]] std::optional<bool> test_guard(const Guard& guard) const;
  /// A superset of the signs that `atom` has on sets of positive measure.
  [[nodiscard]] Signs get_signs(const Atom& atom) const;
  [[nodiscard]] Interval compute_range(const Form& form, int depth = 0) const;
  [[nodiscard]] Interval compute_range(const Atom& atom, int depth = 0) const;

 private:
  [[nodiscard]] Interval compute_range(const Power& power, int depth) const;
  [[nodiscard]] Interval compute_function_range(const Atom& atom, int depth) const;
  [[nodiscard]] Signs compare_with_known_sums(const Form& sum) const;
  void restrict_range(const Atom* atom, const Interval& range);

  std::vector<Guard> guards_;
  boost::container::flat_map<const Atom*, Interval, AtomOrder> ranges_;
  /// The sums in `ranges_` that have several non-constant terms.
  std::vector<const Atom*> known_sums_;
};

/// The guards that were added to a copy of `base` to make `region`.
inline std::vector<Guard> get_further_guards(const GuardedRegion& region, const GuardedRegion& base) {
  return {region.get_guards().begin() + std::ssize(base.get_guards()), region.get_guards().end()};
}

/// True only if `atom` is non-zero almost everywhere, for every value of the parameters and every unknown function.
bool is_nonzero(const Atom& atom);
/// True only if `form` takes each value on a null set, in the same sense. `order` counts the derivatives taken so far.
bool has_null_level_sets(const Form& form, int order = 0);

}  // namespace hastings::prover
