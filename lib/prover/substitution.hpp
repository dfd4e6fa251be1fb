// Simultaneous substitution of forms for variables.
#pragma once

#include <unordered_map>

#include "prover/region.hpp"

namespace hastings::prover {

using Images = std::unordered_map<const Atom*, Form>;

/// The results are valid on `region`, which may gain guards between calls. Roots, signs and divisors are evaluated anew
/// on it, so a substitution without images simplifies a form, and moves it to another region.
class Substitution {
 public:
  /// Both arguments must outlive the substitution.
  Substitution(const Images& images, const GuardedRegion& region) : images_{&images}, region_{&region} {}
  explicit Substitution(const GuardedRegion& region) : region_{&region} {}

  Form substitute_form(const Form& form);
  std::vector<Form> substitute_forms(std::vector<Form> forms);
  Guard substitute_guard(const Guard& guard);

 private:
  [[nodiscard]] bool is_affected(const Atom& atom) const;
  /// For an exponential or a root, the image of its logarithm.
  const Form& substitute_atom(const Atom& atom);
  Form compute_image(const Atom& atom);

  const Images* images_ = nullptr;
  const GuardedRegion* region_;
  Images cache_;
};

inline Form simplify_form(const Form& form, const GuardedRegion& region) {
  return Substitution{region}.substitute_form(form);
}

/// Adds the images of `guards` to `region`, in order. Returns false if the result is known to be empty.
bool add_substituted_guards(GuardedRegion& region, std::span<const Guard> guards, const Images& images = {});

}  // namespace hastings::prover
