// The normal form of a traced number: a sum of products of powers of interned atoms, with rational coefficients.
//
// Equal forms are equal functions. The converse fails, so unequal forms refute nothing. Every identity is meant almost
// everywhere in the variables, and for every value of the parameters.
#pragma once

#include <boost/container/flat_set.hpp>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <hastings/geometry/interval.hpp>
#include <optional>
#include <string>
#include <vector>

#include "prover/instance.hpp"

namespace hastings::prover {

/// The prover cannot continue. `reason` says why there is no proof.
struct Unsupported {
  std::string reason;
};

struct Atom;

struct Power {
  friend bool operator==(const Power&, const Power&) = default;

  const Atom* atom;
  Rational exponent;
};
/// In increasing order of the atoms' ids, with no exponent 0.
using Monomial = boost::container::small_vector<Power, 2>;

struct Term {
  friend bool operator==(const Term&, const Term&) = default;

  Rational coefficient;
  Monomial monomial{};
};

struct AtomOrder {
  bool operator()(const Atom* a, const Atom* b) const;
};
using AtomSet = boost::container::flat_set<const Atom*, AtomOrder>;

class Form {
 public:
  Form() = default;
  Form(Rational constant);  // NOLINT(google-explicit-constructor): constants are forms
  template <std::integral Integer>
  Form(Integer constant) : Form{Rational{constant}} {}  // NOLINT(google-explicit-constructor)
  /// The value of `atom`, which for a sum is its polynomial.
  explicit Form(const Atom* atom) : Form{Term{1, {{atom, 1}}}} {}
  /// The exponents of `term` need not be in the ranges that Atom::Kind states.
  explicit Form(Term term);
  /// The exponents must be in those ranges.
  static Form from_terms(std::vector<Term> terms);

  [[nodiscard]] const std::vector<Term>& get_terms() const { return terms_; }
  [[nodiscard]] bool is_empty() const { return terms_.empty(); }
  [[nodiscard]] std::optional<Rational> to_rational() const;
  /// Null unless the form is a single atom.
  [[nodiscard]] const Atom* to_atom() const;
  [[nodiscard]] Rational get_coefficient(const Monomial& monomial) const;
  /// The atoms of the monomials, without those in their arguments.
  [[nodiscard]] AtomSet get_atoms() const;
  [[nodiscard]] AtomSet get_variables() const;
  [[nodiscard]] bool has_variable(const Atom* variable) const;
  /// The union of the atoms' features.
  [[nodiscard]] unsigned get_features() const;
  [[nodiscard]] std::size_t compute_hash() const;

  friend bool operator==(const Form&, const Form&) = default;
  friend Form operator+(const Form& a, const Form& b);
  friend Form operator-(const Form& a) { return a * Form{-1}; }
  friend Form operator-(const Form& a, const Form& b) { return a + -b; }
  /// Throws Unsupported if the product is too large.
  friend Form operator*(const Form& a, const Form& b);

 private:
  /// In increasing order of the monomials; the constant term is first.
  std::vector<Term> terms_;
};

/// `exponent` must be an integer. Throws Unsupported if it is too large.
std::int64_t convert_exponent(const Rational& exponent);
Form compute_sum(const std::vector<Form>& forms);
Form compute_natural_power(const Form& base, std::int64_t exponent);
/// Adds the exponents, and does not reduce them.
Monomial multiply_monomials(const Monomial& a, const Monomial& b);
Monomial scale_exponents(Monomial monomial, const Rational& scale);
bool is_monomial_less(const Monomial& a, const Monomial& b);

struct Variable {
  enum class Role : std::uint8_t {
    /// Any single value matters, so no set of its values is null.
    parameter,
    current,
    draw,
    next,
    /// A draw that the current and the next state do not determine.
    latent,
  };

  friend bool operator==(const Variable&, const Variable&) = default;

  Role role = Role::current;
  std::size_t index = 0;
  /// For a parameter.
  std::string name{};
  Interval range{};
};

struct Atom {
  /// Exponents are integers unless stated otherwise. `a` is the argument.
  enum class Kind : std::uint8_t {
    variable,
    pi,
    /// `a`, which has several terms. In a form its exponent is negative, and `a` has no denominator or common factor.
    sum,
    /// exp(a) for a monomial `a`, with any rational exponent.
    exp,
    /// |a|, with an exponent in (0, 1). Products assume a > 0, so a form that is moved to a set on which that may be
    /// false must pass through a Substitution.
    root,
    /// log |a|, for a prime or an atom `a`.
    log,
    /// The sign of the atom `base`, with the exponent 1, or 2 unless `base` is non-zero almost everywhere.
    sign,
    /// log |Gamma(a)|
    lgamma,
    erf,
    sin,
    /// With an exponent below 2.
    cos,
    call,
  };
  // Features: what occurs in the atom, at any depth.
  static constexpr unsigned has_sign = 1;
  static constexpr unsigned has_root = 2;
  static constexpr unsigned has_call = 4;
  static constexpr unsigned has_parameter = 8;
  static constexpr unsigned has_singularity = 16;
  /// A singularity of a parameter or a call, which may have positive measure outside the form's region.
  static constexpr unsigned has_wide_singularity = 32;
  /// The features with which a form is valid only on its own region, or may simplify on a smaller one.
  static constexpr unsigned regional_features = has_sign | has_root | has_wide_singularity;

  [[nodiscard]] bool is_constant() const { return variables.empty() && (features & has_call) == 0; }
  /// The features of a function that is singular where the atom is 0.
  [[nodiscard]] unsigned get_singularity_features() const {
    return (is_constant() ? 0U : has_singularity) |
           ((features & (has_call | has_parameter)) != 0 ? has_wide_singularity : 0U);
  }
  [[nodiscard]] const Form& get_argument() const { return arguments.front(); }
  [[nodiscard]] bool has_variable(const Atom* other) const { return variables.contains(other); }

  Kind kind;
  std::vector<Form> arguments{};
  Variable variable{};
  FunctionId function{};
  /// For a sign.
  const Atom* base = nullptr;
  /// For a root, 1 / a.
  Form reciprocal{};

  // Workspace::intern_atom sets these.

  std::size_t id = 0;
  AtomSet variables{};
  unsigned features = 0;
  /// Caches `is_nonzero`.
  mutable std::optional<bool> is_nonzero{};
};

inline bool AtomOrder::operator()(const Atom* a, const Atom* b) const { return a->id < b->id; }

/// Whether `term` is a multiple of one atom of that kind.
inline bool is_single_atom(const Term& term, Atom::Kind kind) {
  return term.monomial.size() == 1 && term.monomial[0].exponent == 1 && term.monomial[0].atom->kind == kind;
}

/// Sorts `atoms`, which may have duplicates.
AtomSet make_atom_set(std::vector<const Atom*> atoms);
bool have_common_atom(const AtomSet& a, const AtomSet& b);

}  // namespace hastings::prover
