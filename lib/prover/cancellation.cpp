#include "prover/cancellation.hpp"

#include "prover/cases.hpp"
#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/functions.hpp"
#include "prover/substitution.hpp"

namespace hastings::prover {
namespace {

constexpr int max_split_depth = 200;

constexpr std::size_t max_expanded_term_count = 12;

/// The equations that hold on a cell. They have positive measure only through unknown functions and parameters.
class Ties {
 public:
  explicit Ties(const GuardedRegion& cell) {
    for (const Guard& guard : cell.get_guards()) {
      for (const Power& factor : guard.factors) {
        if ((guard.signs & zero) != 0 && cell.get_signs(*factor.atom) == zero) {
          atoms_.insert(factor.atom);
          if (Form equation = reduce_form(Form{factor.atom}); !equation.is_empty()) {
            equations_.push_back(std::move(equation));
          }
        }
      }
    }
  }

  /// Subtracts rational multiples of the equations, to remove one term of each.
  [[nodiscard]] Form reduce_form(Form form) const {
    for (const Form& equation : equations_) {
      const std::vector<Term>& terms = equation.get_terms();
      const auto call = std::ranges::find_if(terms, [](const Term& term) {
        return term.monomial.size() == 1 && term.monomial[0].atom->kind == Atom::Kind::call;
      });
      const Term& pivot = call != terms.end() ? *call : terms.back();
      form = form - equation * Form{form.get_coefficient(pivot.monomial) / pivot.coefficient};
    }
    return form;
  }

  /// Whether the ties make `form` 0: as a factor, or through the exponents of its numerator.
  [[nodiscard]] bool implies_zero(const Form& form, const GuardedRegion& cell) const {
    if (atoms_.empty()) {
      return false;
    }
    std::vector<Form> terms;
    const auto is_exponential = [](const Atom& atom) { return atom.kind == Atom::Kind::exp; };
    for (const auto& [exponentials, cofactor] : collect_terms(extract_content(form).numerator, is_exponential)) {
      terms.push_back(cofactor * compute_exp(reduce_form(compute_product_log({1, exponentials})), cell));
    }
    const auto is_tie = [&](const Power& factor) {
      return factor.exponent.get_sign() > 0 && atoms_.contains(factor.atom);
    };
    return is_zero(compute_sum(terms)) || std::ranges::any_of(factorize_form(form).monomial, is_tie);
  }

 private:
  AtomSet atoms_;
  std::vector<Form> equations_;
};

class Canceller {
 public:
  explicit Canceller(ConstantTolerance& tolerance) : tolerance_{tolerance} {}

  std::optional<GuardedRegion> search_cell(std::vector<SignedTerm> terms, GuardedRegion cell, int depth) {
    if (depth > max_split_depth) {
      throw Unsupported{"the flow has too many cases"};
    }
    charge_work(cell.get_guards().size() + 10 * terms.size());
    do {
      std::erase_if(terms, [&](SignedTerm& term) { return !restrict_term(term, cell); });
      remove_opposite_pairs(terms, Ties{cell});
      if (terms.empty()) {
        return std::nullopt;
      }
      if (std::ranges::all_of(terms, [&](const SignedTerm& term) { return term.sign == terms[0].sign; })) {
        return find_feasible_term(terms, cell);
      }
    } while (adopt_common_guard(terms, cell));

    const Atom* atom = select_guard_factor(terms, cell);
    if (atom == nullptr) {
      if (has_zero_sums(terms, cell)) {
        return std::nullopt;
      }
      atom = select_sign_base(terms);
    }
    if (is_infeasible(cell)) {
      return std::nullopt;
    }
    if (atom == nullptr) {
      return cell;
    }
    for (const Signs sign : {positive, negative, zero}) {
      if (GuardedRegion subcell = cell; subcell.add_guard({{{atom, 1}}, sign})) {
        if (std::optional<GuardedRegion> uncancelled = search_cell(terms, std::move(subcell), depth + 1)) {
          return uncancelled;
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// Removes the guards that hold on `cell`. Returns false if one fails.
  static bool restrict_term(SignedTerm& term, const GuardedRegion& cell) {
    std::vector<Guard> undecided;
    for (const Guard& original : term.guards) {
      // Only the first undecided guard is known to be defined on the whole cell.
      Guard guard = undecided.empty() ? Substitution{cell}.substitute_guard(original) : original;
      const std::optional<bool> result = cell.test_guard(guard);
      if (result == std::optional{false}) {
        return false;
      }
      if (!result) {
        undecided.push_back(std::move(guard));
      }
    }
    term.guards = std::move(undecided);
    if (term.guards.empty()) {
      Substitution substitution{cell};
      const auto resolve_signs = [&](Form& form) {
        form = (form.get_features() & Atom::has_sign) != 0 ? substitution.substitute_form(form) : form;
      };
      resolve_signs(term.log_weight);
      resolve_signs(term.log_ratio);
      std::ranges::for_each(term.labels, resolve_signs);
    }
    return true;
  }

  bool are_close(const Form& a, const Form& b, const Ties& ties) {
    const Form difference = cancel_denominators(ties.reduce_form(a - b));
    if (is_zero(difference) || is_log_of_unit(difference)) {
      return true;
    }
    const double offset =
        tolerance_.limit > 0 && is_constant(difference) ? abs(evaluate_constant(difference)).get_bound(1) : HUGE_VAL;
    if (offset <= tolerance_.limit) {
      tolerance_.used = std::max(tolerance_.used, offset);
    }
    return offset <= tolerance_.limit;
  }

  bool have_equal_labels(const SignedTerm& a, const SignedTerm& b, const Ties& ties) {
    const auto are_same = [&](const Form& x, const Form& y) { return x == y || is_zero(ties.reduce_form(x - y)); };
    return std::ranges::equal(a.labels, b.labels, are_same) && are_close(a.log_ratio, b.log_ratio, ties);
  }

  void remove_opposite_pairs(std::vector<SignedTerm>& terms, const Ties& ties) {
    for (SignedTerm& a : terms) {
      for (auto b = terms.begin(); b != terms.end() && a.sign > 0; ++b) {
        charge_work(1);
        if (b->sign < 0 && std::ranges::is_permutation(a.guards, b->guards) && have_equal_labels(a, *b, ties) &&
            are_close(a.log_weight, b->log_weight, ties)) {
          a.sign = b->sign = 0;
        }
      }
    }
    std::erase_if(terms, [](const SignedTerm& term) { return term.sign == 0; });
  }

  static std::optional<GuardedRegion> find_feasible_term(const std::vector<SignedTerm>& terms,
                                                         const GuardedRegion& cell) {
    for (const SignedTerm& term : terms) {
      if (GuardedRegion region = cell; add_substituted_guards(region, term.guards) && !is_infeasible(region)) {
        return region;
      }
    }
    return std::nullopt;
  }

  /// Restricts `cell` to the first guard of some term, if every term has that guard.
  static bool adopt_common_guard(std::vector<SignedTerm>& terms, GuardedRegion& cell) {
    for (const SignedTerm& candidate : terms) {
      const auto has_guard = [&](const SignedTerm& term) {
        return std::ranges::find(term.guards, candidate.guards[0]) != term.guards.end();
      };
      if (!candidate.guards.empty() && std::ranges::all_of(terms, has_guard)) {
        const Guard guard = candidate.guards[0];
        cell.add_guard(guard);
        for (SignedTerm& term : terms) {
          std::erase(term.guards, guard);
        }
        return true;
      }
    }
    return false;
  }

  static const Atom* select_guard_factor(const std::vector<SignedTerm>& terms, const GuardedRegion& cell) {
    const auto term =
        std::ranges::find_if(terms, [](const SignedTerm& candidate) { return !candidate.guards.empty(); });
    if (term == terms.end()) {
      return nullptr;
    }
    const Monomial& factors = term->guards[0].factors;
    const auto factor = std::ranges::find_if(
        factors, [&](const Power& power) { return std::popcount(cell.get_signs(*power.atom)) > 1; });
    const Atom* atom = (factor != factors.end() ? *factor : factors[0]).atom;
    const Atom* sign = find_innermost_sign(Form{atom});
    return sign != nullptr ? sign->base : atom;
  }

  static const Atom* select_sign_base(const std::vector<SignedTerm>& terms) {
    for (const SignedTerm& term : terms) {
      std::vector<Form> forms = term.labels;
      forms.insert(forms.end(), {term.log_ratio, term.log_weight});
      for (const Form& form : forms) {
        if (const Atom* sign = find_innermost_sign(form)) {
          return sign->base;
        }
      }
    }
    return nullptr;
  }

  /// No term has a guard.
  bool has_zero_sums(std::vector<SignedTerm> terms, const GuardedRegion& cell) {
    const Ties ties{cell};
    while (!terms.empty()) {
      const SignedTerm reference = terms.back();
      std::vector<SignedTerm> group;
      for (SignedTerm& term : std::exchange(terms, {})) {
        (have_equal_labels(term, reference, ties) ? group : terms).push_back(std::move(term));
      }
      // The exponential of a long sum of logarithms is too large to expand, and a pair has been compared already.
      if (group.size() == 1 || (group.size() == 2 && (group[0].log_weight - group[1].log_weight).get_terms().size() >
                                                         max_expanded_term_count)) {
        return false;
      }
      std::vector<Form> weights;
      weights.reserve(group.size());
      for (const SignedTerm& term : group) {
        weights.push_back(term.sign * compute_exp(ties.reduce_form(term.log_weight - reference.log_weight), cell));
      }
      if (const Form sum = compute_sum(weights); !is_zero(sum) && !ties.implies_zero(sum, cell)) {
        return false;
      }
    }
    return true;
  }

  ConstantTolerance& tolerance_;
};

}  // namespace

std::optional<GuardedRegion> find_uncancelled_cell(std::vector<SignedTerm> terms, GuardedRegion region,
                                                   ConstantTolerance& tolerance) {
  return Canceller{tolerance}.search_cell(std::move(terms), std::move(region), 0);
}

}  // namespace hastings::prover
