// Splits a region into the cases that a computation distinguishes, by running the computation once for each:
//
//   CaseEnumerator cases{region};
//   do {
//     const Form magnitude = cases.decide_condition(x, negative) ? -x : x;
//     ... cases.get_region() ...
//   } while (cases.advance_case());
#pragma once

#include <hastings/detail/step/path_enumerator.hpp>

#include "prover/region.hpp"

namespace hastings::prover {

/// The cases partition the region, up to a null set. Some of them may be empty.
class CaseEnumerator {
 public:
  /// With `requires_witnesses`, a fork into a case that may be empty throws Unsupported. The user's code must not run
  /// in such a case, where its invariants may be false.
  explicit CaseEnumerator(const GuardedRegion& region, bool requires_witnesses = false)
      : initial_region_{region}, region_{region}, requires_witnesses_{requires_witnesses} {}

  /// Whether `guard` holds in the current case.
  bool decide_guard(const Guard& guard);
  bool decide_condition(const Form& form, Signs signs);
  /// -1, 0 or 1.
  int decide_sign(const Form& form);
  /// Forks on something other than a guard.
  std::uint64_t decide_option(const Decision& decision);
  /// Restricts the current case, without a case for the complement. Returns false if the result is known to be empty.
  bool assume_condition(const Form& form, Signs signs);
  /// Decides the signs in `form` that depend on `variable`, or all of them if it is null.
  Form resolve_signs(Form form, const Atom* variable = nullptr);

  [[nodiscard]] const GuardedRegion& get_region() const { return region_; }
  /// Includes the decisions that had only one feasible option.
  [[nodiscard]] std::size_t get_decision_count() const { return decision_count_; }
  /// The options that the current case has taken so far, where there were several.
  [[nodiscard]] const std::vector<std::uint64_t>& get_options() const { return options_; }
  /// Returns false after the last case.
  bool advance_case();

 private:
  struct Feasibility {
    [[nodiscard]] bool is_zero() const { return !is_feasible; }
    [[nodiscard]] double to_double() const { return is_feasible ? 1 : 0; }
    friend Feasibility operator*(Feasibility a, Feasibility b) { return {a.is_feasible && b.is_feasible}; }

    bool is_feasible = true;
  };

  GuardedRegion initial_region_;
  GuardedRegion region_;
  bool requires_witnesses_;
  PathEnumerator<Feasibility> paths_{Feasibility{}};
  std::vector<std::uint64_t> options_;
  std::size_t decision_count_ = 0;
};

/// A sign atom in `form` whose base contains no such atom; null if there is none. It must depend on `variable`, unless
/// that is null.
const Atom* find_innermost_sign(const Form& form, const Atom* variable = nullptr);

/// True only if `form` is 0 almost everywhere on `region`.
bool is_zero_on(const Form& form, const GuardedRegion& region);

}  // namespace hastings::prover
