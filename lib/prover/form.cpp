#include "prover/form.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

constexpr std::size_t max_product_size = 100'000;
constexpr std::int64_t max_exponent = 10'000;

bool is_reduced(const Power& power) {
  switch (power.atom->kind) {
    case Atom::Kind::sum:
      return power.exponent.get_sign() < 0;
    case Atom::Kind::root:
      return power.exponent.get_sign() > 0 && power.exponent < 1;
    case Atom::Kind::sign:
      return power.exponent == 1 || (power.exponent == 2 && !*power.atom->base->is_nonzero);
    case Atom::Kind::cos:
      return power.exponent < 2;
    default:
      return true;
  }
}

Form make_reduced_power(const Atom* atom, const Rational& exponent) {
  return exponent.is_zero() ? Form{1} : Form::from_terms({{1, {{atom, exponent}}}});
}

/// A negative power of a sign occurs only where the sign is not 0.
Form reduce_power(const Power& power) {
  const auto& [atom, exponent] = power;
  const std::int64_t whole = convert_exponent(floor(exponent));
  switch (atom->kind) {
    case Atom::Kind::sum:
      return compute_natural_power(atom->get_argument(), whole);
    case Atom::Kind::root:
      return make_reduced_power(atom, exponent - whole) *
             compute_natural_power(whole < 0 ? atom->reciprocal : atom->get_argument(), std::abs(whole));
    case Atom::Kind::sign:
      return make_reduced_power(atom, whole % 2 != 0 ? 1 : *atom->base->is_nonzero ? 0 : 2);
    default:
      const Form sine{intern_atom({Atom::Kind::sin, atom->arguments})};
      return make_reduced_power(atom, whole % 2) * compute_natural_power(1 - sine * sine, whole / 2);
  }
}

void append_reduced_term(Term term, std::vector<Term>& terms) {
  if (std::ranges::all_of(term.monomial, is_reduced)) {
    terms.push_back(std::move(term));
    return;
  }
  Term reduced{std::move(term.coefficient)};
  Form product = 1;
  for (const Power& power : term.monomial) {
    if (is_reduced(power)) {
      reduced.monomial.push_back(power);
    } else {
      product = product * reduce_power(power);
    }
  }
  product = product * Form::from_terms({std::move(reduced)});
  terms.insert(terms.end(), product.get_terms().begin(), product.get_terms().end());
}

}  // namespace

std::int64_t convert_exponent(const Rational& exponent) {
  if (abs(exponent) > max_exponent) {
    throw Unsupported{"a formula has the exponent " + exponent.to_string()};
  }
  return *exponent.to_integer();
}

bool is_monomial_less(const Monomial& a, const Monomial& b) {
  return std::ranges::lexicographical_compare(a, b, [](const Power& x, const Power& y) {
    return x.atom != y.atom ? x.atom->id < y.atom->id : x.exponent < y.exponent;
  });
}

Monomial multiply_monomials(const Monomial& a, const Monomial& b) {
  Monomial product;
  auto left = a.begin();
  for (const Power& right : b) {
    for (; left != a.end() && left->atom->id < right.atom->id; ++left) {
      product.push_back(*left);
    }
    if (left == a.end() || left->atom != right.atom) {
      product.push_back(right);
    } else if (Rational exponent = (left++)->exponent + right.exponent; !exponent.is_zero()) {
      product.push_back({right.atom, std::move(exponent)});
    }
  }
  product.insert(product.end(), left, a.end());
  return product;
}

Monomial scale_exponents(Monomial monomial, const Rational& scale) {
  for (Power& power : monomial) {
    power.exponent *= scale;
  }
  return monomial;
}

Form::Form(Rational constant) {
  if (!constant.is_zero()) {
    terms_.push_back({std::move(constant)});
  }
}

Form::Form(Term term) {
  if (!term.coefficient.is_zero()) {
    append_reduced_term(std::move(term), terms_);
  }
}

Form Form::from_terms(std::vector<Term> terms) {
  charge_work(terms.size());
  const auto is_less = [](const Term& a, const Term& b) { return is_monomial_less(a.monomial, b.monomial); };
  if (!std::ranges::is_sorted(terms, is_less)) {
    std::ranges::sort(terms, is_less);
  }
  std::size_t size = 0;
  for (Term& term : terms) {
    if (size > 0 && terms[size - 1].monomial == term.monomial) {
      terms[size - 1].coefficient += term.coefficient;
    } else if (&terms[size++] != &term) {
      terms[size - 1] = std::move(term);
    }
  }
  terms.resize(size);
  std::erase_if(terms, [](const Term& term) { return term.coefficient.is_zero(); });
  Form form;
  form.terms_ = std::move(terms);
  return form;
}

std::optional<Rational> Form::to_rational() const {
  if (terms_.empty()) {
    return Rational{};
  }
  return terms_.size() == 1 && terms_[0].monomial.empty() ? std::optional{terms_[0].coefficient} : std::nullopt;
}

const Atom* Form::to_atom() const {
  const bool is_atom = terms_.size() == 1 && terms_[0].coefficient == 1 && terms_[0].monomial.size() == 1 &&
                       terms_[0].monomial[0].exponent == 1;
  return is_atom ? terms_[0].monomial[0].atom : nullptr;
}

Rational Form::get_coefficient(const Monomial& monomial) const {
  const auto term = std::ranges::lower_bound(terms_, monomial, is_monomial_less, &Term::monomial);
  return term != terms_.end() && term->monomial == monomial ? term->coefficient : 0;
}

AtomSet make_atom_set(std::vector<const Atom*> atoms) {
  std::ranges::sort(atoms, AtomOrder{});
  return {boost::container::ordered_unique_range, atoms.begin(), std::unique(atoms.begin(), atoms.end())};
}

bool have_common_atom(const AtomSet& a, const AtomSet& b) {
  return a.size() > b.size() ? have_common_atom(b, a)
                             : std::ranges::any_of(a, [&](const Atom* atom) { return b.contains(atom); });
}

AtomSet Form::get_atoms() const {
  std::vector<const Atom*> atoms;
  for (const Term& term : terms_) {
    std::ranges::transform(term.monomial, std::back_inserter(atoms), &Power::atom);
  }
  return make_atom_set(std::move(atoms));
}

AtomSet Form::get_variables() const {
  std::vector<const Atom*> variables;
  for (const Atom* atom : get_atoms()) {
    variables.insert(variables.end(), atom->variables.begin(), atom->variables.end());
  }
  return make_atom_set(std::move(variables));
}

bool Form::has_variable(const Atom* variable) const {
  return std::ranges::any_of(terms_, [&](const Term& term) {
    return std::ranges::any_of(term.monomial, [&](const Power& power) { return power.atom->has_variable(variable); });
  });
}

unsigned Form::get_features() const {
  unsigned features = 0;
  for (const Term& term : terms_) {
    for (const auto& [atom, exponent] : term.monomial) {
      const bool is_pole = exponent.get_sign() < 0 && atom->kind != Atom::Kind::exp;
      features |= atom->features | (is_pole ? atom->get_singularity_features() : 0U);
    }
  }
  return features;
}

std::size_t Form::compute_hash() const {
  std::size_t hash = 0;
  for (const Term& term : terms_) {
    boost::hash_combine(hash, term.coefficient.compute_hash());
    for (const Power& power : term.monomial) {
      boost::hash_combine(hash, power.atom->id * 31 + power.exponent.compute_hash());
    }
  }
  return hash;
}

Form operator+(const Form& a, const Form& b) {
  if (a.is_empty() || b.is_empty()) {
    return a.is_empty() ? b : a;
  }
  std::vector<Term> terms;
  terms.reserve(a.terms_.size() + b.terms_.size());
  std::ranges::merge(a.terms_, b.terms_, std::back_inserter(terms), is_monomial_less, &Term::monomial, &Term::monomial);
  return Form::from_terms(std::move(terms));
}

Form operator*(const Form& a, const Form& b) {
  if (a.terms_.size() * b.terms_.size() > max_product_size) {
    throw Unsupported{"a formula has more than " + std::to_string(max_product_size) + " terms"};
  }
  std::vector<Term> terms;
  terms.reserve(a.terms_.size() * b.terms_.size());
  for (const Term& left : a.terms_) {
    for (const Term& right : b.terms_) {
      Rational coefficient = left.coefficient * right.coefficient;
      charge_work(coefficient.get_bit_length() / 64);
      append_reduced_term({std::move(coefficient), multiply_monomials(left.monomial, right.monomial)}, terms);
    }
  }
  return Form::from_terms(std::move(terms));
}

Form compute_sum(const std::vector<Form>& forms) {
  std::vector<Term> terms;
  for (const Form& form : forms) {
    terms.insert(terms.end(), form.get_terms().begin(), form.get_terms().end());
  }
  return Form::from_terms(std::move(terms));
}

Form compute_natural_power(const Form& base, std::int64_t exponent) {
  if (exponent <= 1) {
    return exponent == 0 ? 1 : base;
  }
  const Form half = compute_natural_power(base, convert_exponent(exponent) / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

}  // namespace hastings::prover
