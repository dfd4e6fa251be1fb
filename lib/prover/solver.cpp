#include "prover/solver.hpp"

#include "prover/factorization.hpp"
#include "prover/functions.hpp"
#include "prover/substitution.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

constexpr int max_solver_depth = 12;

class EquationSolver {
 public:
  EquationSolver(const Form& form, const Atom* image, const Atom* unknown, CaseEnumerator& cases)
      : image_values_{{image, form}}, unknown_{unknown}, cases_{cases} {}

  std::optional<Solution> find_solution(const Form& equation) {
    std::optional<Form> value = solve_for_zero(equation);
    return value ? std::optional<Solution>{{*std::move(value), std::move(domain_)}} : std::nullopt;
  }

 private:
  using Groups = std::vector<std::pair<Monomial, Form>>;

  /// The current case, restricted to the domain.
  const GuardedRegion& get_region() {
    if (domain_.empty()) {
      return cases_.get_region();
    }
    region_ = cases_.get_region();
    for (const Form& condition : domain_) {
      region_.add_guard(make_guard(condition, positive, region_));
    }
    return region_;
  }

  int decide_sign(const Form& form) {
    return cases_.decide_sign(Substitution{image_values_, cases_.get_region()}.substitute_form(form));
  }

  std::optional<Form> solve_for_zero(const Form& equation) {
    if (++depth_ > max_solver_depth) {
      return std::nullopt;
    }
    const auto has_unknown = [&](const Atom& atom) { return atom.has_variable(unknown_); };
    Groups groups = collect_terms(equation, has_unknown);
    const AtomSet atoms = equation.get_atoms();
    const auto has_kind = [&](Atom::Kind kind) {
      return std::ranges::any_of(atoms, [&](const Atom* atom) { return atom->kind == kind && has_unknown(*atom); });
    };
    // A reciprocal root has a denominator too, but the monomial is simpler with it.
    if (has_kind(Atom::Kind::sum) && !(has_kind(Atom::Kind::root) && groups.size() == 2)) {
      groups = collect_terms(extract_content(equation).numerator, has_unknown);
    }
    if (has_kind(Atom::Kind::log)) {
      if (std::optional<Form> value = solve_logarithms(groups)) {
        return value;
      }
    }
    const auto divide_monomials = [&](std::size_t i, std::size_t j) {
      return multiply_monomials(groups[i].first, scale_exponents(groups[j].first, -1));
    };
    if (groups.size() == 2) {
      return solve_monomial(divide_monomials(1, 0),
                            -compute_quotient(groups[0].second, groups[1].second, get_region()));
    }
    for (std::size_t middle = 0; middle < 3 && groups.size() == 3; ++middle) {
      const std::size_t high = (middle + 1) % 3;
      const std::size_t low = (middle + 2) % 3;
      if (const Monomial base = divide_monomials(high, middle); base == divide_monomials(middle, low)) {
        return solve_quadratic(base, groups[high].second, groups[middle].second, groups[low].second);
      }
    }
    return std::nullopt;
  }

  /// a base^2 + b base + c = 0
  std::optional<Form> solve_quadratic(const Monomial& base, const Form& a, const Form& b, const Form& c) {
    const int branch = decide_sign(2 * a * Form{Term{1, base}} + b);
    const Form discriminant = b * b - 4 * a * c;
    domain_.push_back(discriminant);
    const GuardedRegion& region = get_region();
    return solve_monomial(
        base, compute_quotient(branch * compute_abs_power(discriminant, Rational{1, 2}, region) - b, 2 * a, region));
  }

  std::optional<Form> solve_monomial(const Monomial& monomial, const Form& value) {
    const auto& [atom, exponent] = monomial[0];
    if (monomial.size() == 1 && abs(exponent) == 1 && atom->kind != Atom::Kind::exp) {
      const Form atom_value = exponent == 1 ? value : compute_reciprocal(value, get_region());
      return atom == unknown_                                                 ? std::optional{atom_value}
             : atom->kind == Atom::Kind::sum || atom->kind == Atom::Kind::log ? solve_for_zero(Form{atom} - atom_value)
                                                                              : std::nullopt;
    }
    const Form product{Term{1, monomial}};
    domain_.push_back(decide_sign(product) * value);
    const GuardedRegion& region = get_region();
    return solve_for_zero(compute_log_abs(product, region) - compute_log_abs(value, region));
  }

  /// scale * sum_i n_i log|p_i| + constant = 0, for coprime integers n_i.
  std::optional<Form> solve_logarithms(const Groups& groups) {
    const Form& reference = groups.back().second;
    Form constant;
    Monomial multiples;
    Rational unit;
    for (const auto& [monomial, cofactor] : groups) {
      if (monomial.empty()) {
        constant = cofactor;
        continue;
      }
      const Rational ratio = cofactor.get_terms().back().coefficient / reference.get_terms().back().coefficient;
      if (monomial.size() > 1 || monomial[0].atom->kind != Atom::Kind::log || monomial[0].exponent != 1 ||
          cofactor != reference * ratio) {
        return std::nullopt;
      }
      multiples.push_back({monomial[0].atom, ratio});
      unit = compute_gcd(unit, ratio);
    }
    std::vector<Form> logs;
    for (const auto& [log, ratio] : multiples) {
      if (abs(ratio) > unit * 4) {
        return std::nullopt;
      }
      logs.emplace_back(Term{ratio / unit, {{log, 1}}});
    }
    const Form product = cases_.resolve_signs(compute_exp(compute_sum(logs), cases_.get_region()), unknown_);
    const GuardedRegion& region = get_region();
    return solve_for_zero(product - compute_exp(-compute_quotient(constant, reference * unit, region), region));
  }

  Images image_values_;
  const Atom* unknown_;
  CaseEnumerator& cases_;
  std::vector<Form> domain_;
  GuardedRegion region_;
  int depth_ = 0;
};

bool has_invertible_atoms(const Form& form, const Atom* unknown) {
  return std::ranges::all_of(form.get_atoms(), [&](const Atom* atom) {
    charge_work(1);
    return atom == unknown || !atom->has_variable(unknown) ||
           (atom->kind <= Atom::Kind::sign && has_invertible_atoms(atom->get_argument(), unknown));
  });
}

}  // namespace

std::optional<Solution> solve_equation(const Form& form, const Atom* image, const Atom* unknown,
                                       CaseEnumerator& cases) {
  if (!has_invertible_atoms(form, unknown)) {
    return std::nullopt;
  }
  const Form branch = cases.resolve_signs(form, unknown);
  if (!branch.has_variable(unknown)) {
    return std::nullopt;
  }
  // A coefficient that may be 0 rules out this unknown, but not the others.
  return try_attempt([&] { return EquationSolver{branch, image, unknown, cases}.find_solution(branch - Form{image}); });
}

}  // namespace hastings::prover
