// Reduces the sign of a form to the signs of canonical atoms, so that a condition and its image under the reverse move
// have the same factors.
#include <algorithm>

#include "prover/evaluator.hpp"
#include "prover/factorization.hpp"
#include "prover/functions.hpp"

namespace hastings::prover {
namespace {

constexpr int max_exponentiated_degree = 6;

/// A term such as 2 log|a| or f(a), which makes its sum irreducible without a common denominator.
bool is_log_scale_term(const Term& term) {
  return is_single_atom(term, Atom::Kind::call) || is_single_atom(term, Atom::Kind::lgamma) ||
         (is_single_atom(term, Atom::Kind::log) && !term.monomial[0].atom->variables.empty());
}

/// For a short sum of logarithms, a rational function with the same sign.
std::optional<Form> exponentiate_logs(const Form& form, const GuardedRegion& region) {
  Rational unit;
  Rational total;
  for (const Term& term : form.get_terms()) {
    if (!is_single_atom(term, Atom::Kind::log)) {
      return std::nullopt;
    }
    if (is_log_scale_term(term)) {
      unit = compute_gcd(unit, term.coefficient);
      total += abs(term.coefficient);
    }
  }
  if (unit.is_zero() || total > unit * max_exponentiated_degree ||
      std::ranges::any_of(form.get_terms(), [&](const Term& term) { return abs(term.coefficient) > unit * 64; })) {
    return std::nullopt;
  }
  return compute_exp(form * Form{1 / unit}, region) - 1;
}

/// The product of the signs of some forms: a constant sign, times the signs of `factors`.
class SignProduct {
 public:
  explicit SignProduct(const GuardedRegion& region) : region_{region} {}

  void multiply_by_form(const Form& form, bool is_squared) {
    if (const std::optional<Rational> constant = form.to_rational()) {
      multiply_by_sign(constant->get_sign(), is_squared);
    } else if (const std::optional<Form> rational = exponentiate_logs(form, region_)) {
      multiply_by_form(*rational, is_squared);
    } else if (form.get_terms().size() > 1 && (form.get_features() & Atom::has_singularity) != 0 &&
               std::ranges::any_of(form.get_terms(), is_log_scale_term)) {
      multiply_by_unfactored_sum(cancel_denominators(form), is_squared);
    } else {
      const Term& product = factorize_form(form);
      multiply_by_sign(product.coefficient.get_sign(), is_squared);
      for (const auto& [atom, exponent] : product.monomial) {
        if (exponent.get_sign() > 0 || !(exponent / 2).is_integer()) {
          multiply_by_atom(*atom, is_squared || (exponent / 2).is_integer());
        }
      }
    }
  }

  void multiply_by_atom(const Atom& atom, bool is_squared) {
    if (atom.kind == Atom::Kind::exp || atom.kind == Atom::Kind::root) {
      return;
    }
    const Signs signs = region_.get_signs(atom);
    if (signs == positive || signs == negative || signs == zero) {
      multiply_by_sign(signs == positive ? 1 : signs == negative ? -1 : 0, is_squared);
    } else if (atom.kind == Atom::Kind::sign) {
      multiply_by_atom(*atom.base, is_squared);
    } else if (atom.kind == Atom::Kind::erf) {
      multiply_by_form(atom.get_argument(), is_squared);
    } else if (const std::optional<Form> rational =
                   atom.kind == Atom::Kind::sum ? exponentiate_logs(atom.get_argument(), region_) : std::nullopt) {
      // The numerator of a quotient such as log(x) / log(10) - 1.
      multiply_by_form(*rational, is_squared);
    } else if (atom.kind != Atom::Kind::sum || !multiply_by_binomial(atom.get_argument(), is_squared)) {
      factors_ = multiply_monomials(factors_, {{&atom, is_squared ? 2 : 1}});
    }
  }

  [[nodiscard]] Guard to_guard(Signs signs) const {
    if (sign_ == 0) {
      return {{}, (signs & zero) != 0 ? any_sign : 0};
    }
    Guard guard{{}, sign_ > 0 ? signs : multiply_signs(negative, signs)};
    bool may_vanish = false;
    for (const auto& [atom, exponent] : factors_) {
      const bool is_odd = !(exponent / 2).is_integer();
      const bool has_zero = (region_.get_signs(*atom) & zero) != 0;
      may_vanish = may_vanish || has_zero;
      if (is_odd || has_zero) {
        guard.factors.push_back({atom, is_odd ? 1 : 2});
      }
    }
    guard.signs &= may_vanish ? any_sign : ~zero;
    return guard;
  }

  [[nodiscard]] bool is_constant() const { return sign_ == 0 || to_guard(positive).factors.empty(); }

 private:
  void multiply_by_sign(int sign, bool is_squared) { sign_ *= is_squared ? sign * sign : sign; }

  /// If a and b have opposite signs, a + b has the sign of a times that of a^2 - b^2, which has no square roots, and of
  /// log|a| - log|b|, which has no exponentials.
  bool multiply_by_binomial(const Form& sum, bool is_squared) {
    const auto collect_kind = [&](Atom::Kind kind) {
      return collect_terms(sum, [&](const Atom& atom) { return atom.kind == kind && !atom.is_constant(); });
    };
    const auto is_square_root = [](const auto& group) {
      return std::ranges::all_of(group.first, [](const Power& power) { return power.exponent == Rational{1, 2}; });
    };
    if (std::ranges::none_of(sum.get_atoms(), [](const Atom* atom) {
          return atom->kind == Atom::Kind::root || atom->kind == Atom::Kind::exp;
        })) {
      return false;
    }
    auto groups = collect_kind(Atom::Kind::root);
    const bool has_roots = groups.size() == 2 && std::ranges::all_of(groups, is_square_root);
    if (!has_roots) {
      groups = collect_kind(Atom::Kind::exp);
    }
    if (groups.size() != 2) {
      return false;
    }
    std::vector<int> signs;
    for (const auto& [monomial, cofactor] : groups) {
      SignProduct sign{region_};
      sign.multiply_by_form(cofactor, false);
      // A sum that is linear in a draw stays so, since the draw may have to be integrated out.
      const bool has_draw = std::ranges::any_of(cofactor.get_variables(), [](const Atom* variable) {
        return variable->variable.role == Variable::Role::draw;
      });
      if (!sign.is_constant() || sign.sign_ == 0 || (!has_roots && has_draw && cofactor.get_terms().size() > 1)) {
        return false;
      }
      signs.push_back(sign.sign_);
    }
    const auto transform_group = [&](std::size_t index) {
      const auto& [monomial, cofactor] = groups[index];
      return has_roots ? cofactor * cofactor * Form{Term{1, scale_exponents(monomial, 2)}}
                       : compute_product_log(factorize_form(cofactor)) + compute_product_log({1, monomial});
    };
    multiply_by_sign(signs[0], is_squared);
    if (signs[0] != signs[1]) {
      multiply_by_form(transform_group(0) - transform_group(1), is_squared);
    }
    return true;
  }

  /// Sums with separate denominators have no canonical form, so they are compared with the earlier ones.
  void multiply_by_unfactored_sum(const Form& form, bool is_squared) {
    const auto pivot = std::ranges::find_if(form.get_terms(), is_log_scale_term);
    if (pivot == form.get_terms().end() || form.get_terms().size() == 1) {
      multiply_by_form(form, is_squared);
      return;
    }
    multiply_by_sign(pivot->coefficient.get_sign(), is_squared);
    const Form scaled = form * Form{1 / pivot->coefficient};
    std::vector<const Atom*>& sums = Workspace::get_current().unfactored_sums;
    const AtomSet variables = scaled.get_variables();
    const auto is_same_sum = [&](const Atom* other) {
      return other->variables == variables && other->get_argument().get_coefficient(pivot->monomial) == 1 &&
             are_equal(other->get_argument(), scaled);
    };
    charge_work(sums.size() / 8);
    if (const auto same = std::ranges::find_if(sums, is_same_sum); same != sums.end()) {
      multiply_by_atom(**same, is_squared);
    } else {
      sums.push_back(intern_atom({Atom::Kind::sum, {scaled}}));
      multiply_by_atom(*sums.back(), is_squared);
    }
  }

  const GuardedRegion& region_;
  int sign_ = 1;
  Monomial factors_;
};

}  // namespace

Guard make_guard(const Form& form, Signs signs, const GuardedRegion& region) {
  SignProduct product{region};
  product.multiply_by_form(form, false);
  return product.to_guard(signs);
}

Guard make_guard(const std::vector<std::pair<Form, Rational>>& factors, Signs signs, const GuardedRegion& region) {
  SignProduct product{region};
  for (const auto& [form, exponent] : factors) {
    product.multiply_by_form(form, exponent == 2);
  }
  return product.to_guard(signs);
}

Guard restrict_guard(const Guard& guard, const GuardedRegion& region) {
  SignProduct product{region};
  for (const auto& [atom, exponent] : guard.factors) {
    product.multiply_by_atom(*atom, exponent == 2);
  }
  return product.to_guard(guard.signs);
}

}  // namespace hastings::prover
