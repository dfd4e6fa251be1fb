#include "prover/region.hpp"

#include <algorithm>

#include "prover/derivative.hpp"
#include "prover/evaluator.hpp"
#include "prover/factorization.hpp"

namespace hastings::prover {
namespace {

/// Ranges are not cached, so a deep graph of atoms would take exponential time.
constexpr int max_range_depth = 6;
constexpr int max_derivative_order = 4;
constexpr std::size_t max_differentiated_variable_count = 3;

bool is_single_sign(Signs signs) { return (signs & (signs - 1)) == 0; }

/// An entire function that is non-zero at one point is non-zero almost everywhere.
bool is_nonzero_entire_function(const Form& form) {
  if (form.get_features() != 0) {
    return false;
  }
  Assignment<Ball> point;
  for (const Atom* variable : form.get_variables()) {
    point.emplace(variable, sin(Ball{static_cast<double>(point.size() + 1)}));
  }
  return Evaluator{point}.evaluate_form(form).get_sign() != 0;
}

bool is_nonzero_form(const Form& form, int order) {
  const AtomSet atoms = form.get_atoms();
  const auto is_continuous_variable = [](const Atom* atom) {
    return atom->kind == Atom::Kind::variable && atom->features == 0;
  };
  if (form.is_empty() || std::ranges::all_of(atoms, is_continuous_variable)) {
    return !form.is_empty();
  }
  if (form.get_terms().size() == 1) {
    return std::ranges::all_of(atoms, [](const Atom* atom) { return is_nonzero(*atom); });
  }
  if (!GuardedRegion{}.compute_range(form).contains(0) || is_nonzero_entire_function(form)) {
    return true;
  }
  const auto denominator_count = std::ranges::count(atoms, Atom::Kind::sum, &Atom::kind);
  if (order > 0 && denominator_count <= 4) {
    if (const auto [content, numerator] = extract_content(form); !content.empty()) {
      return std::ranges::all_of(content, [](const Power& power) { return is_nonzero(*power.atom); }) &&
             is_nonzero_form(numerator, order);
    }
  }
  return has_null_level_sets(form, order);
}

bool compute_is_nonzero(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::variable:
      return atom.variable.role != Variable::Role::parameter || !atom.variable.range.contains(0);
    case Atom::Kind::pi:
    case Atom::Kind::exp:
    case Atom::Kind::root:
      return true;
    case Atom::Kind::call:
      return false;
    case Atom::Kind::sign:
      return is_nonzero(*atom.base);
    case Atom::Kind::sum:
      return is_nonzero_form(atom.get_argument(), 0);
    default:  // The other functions have isolated zeros.
      return !GuardedRegion{}.compute_range(atom).contains(0) || has_null_level_sets(atom.get_argument(), 0);
  }
}

}  // namespace

// The derivative of a function is 0 almost everywhere on each of its level sets.
bool has_null_level_sets(const Form& form, int order) {
  const AtomSet variables = form.get_variables();
  std::size_t attempt_count = 0;
  for (auto variable = variables.rbegin(); variable != variables.rend() && order < max_derivative_order &&
                                           attempt_count < max_differentiated_variable_count;
       ++variable) {
    if ((*variable)->variable.role == Variable::Role::parameter) {
      continue;
    }
    if (const std::optional<Form> derivative = try_differentiate(form, *variable)) {
      if (is_nonzero_form(*derivative, order + 1)) {
        return true;
      }
      ++attempt_count;
    }
  }
  return false;
}

bool is_nonzero(const Atom& atom) {
  if (!atom.is_nonzero) {
    atom.is_nonzero = false;  // The derivative of the argument may contain the atom.
    atom.is_nonzero = compute_is_nonzero(atom);
  }
  return *atom.is_nonzero;
}

AtomSet Guard::get_variables() const {
  AtomSet variables;
  for (const Power& factor : factors) {
    variables.insert(boost::container::ordered_unique_range, factor.atom->variables.begin(),
                     factor.atom->variables.end());
  }
  return variables;
}

unsigned Guard::get_features() const {
  unsigned features = 0;
  for (const Power& factor : factors) {
    features |= factor.atom->features;
  }
  return features;
}

bool Guard::has_variable(const Atom* variable) const {
  return std::ranges::any_of(factors, [&](const Power& factor) { return factor.atom->has_variable(variable); });
}

bool GuardedRegion::add_guard(const Guard& guard) {
  if (const std::optional<bool> result = test_guard(guard)) {
    return *result;
  }
  guards_.push_back(guard);
  if (std::ranges::none_of(guard.factors, [&](const Power& factor) { return (get_signs(*factor.atom) & zero) != 0; })) {
    guards_.back().signs &= ~zero;
  }
  add_fact(guard);
  return true;
}

void GuardedRegion::add_fact(const Guard& guard) {
  if (guard.factors.size() != 1 || guard.factors[0].exponent != 1) {
    return;
  }
  const Atom* atom = guard.factors[0].atom;
  const Interval range = make_sign_range(guard.signs & get_signs(*atom));
  const bool is_new = !ranges_.contains(atom);
  restrict_range(atom, range);
  if (atom->kind != Atom::Kind::sum) {
    return;
  }
  const std::vector<Term>& terms = atom->get_argument().get_terms();
  if (const Monomial& last = terms.back().monomial;
      terms.size() == 2 && terms[0].monomial.empty() && last.size() == 1 && last[0].exponent == 1) {
    restrict_range(last[0].atom,
                   scale_range(add_ranges(range, Interval::point(-terms[0].coefficient)), 1 / terms[1].coefficient));
  } else if (is_new) {
    known_sums_.push_back(atom);
  }
}

void GuardedRegion::restrict_range(const Atom* atom, const Interval& range) {
  Interval& known = ranges_[atom];
  // An empty range means that the region is empty, and then any superset is as valid.
  if (Interval restricted = intersect_ranges(known, range); !is_empty_range(restricted)) {
    known = std::move(restricted);
  }
}

std::optional<bool> GuardedRegion::test_guard(const Guard& guard) const {
  Signs signs = positive;
  for (const auto& [atom, exponent] : guard.factors) {
    const Signs factor_signs = get_signs(*atom);
    signs = multiply_signs(
        signs, exponent == 1 ? factor_signs : (factor_signs & zero) | ((factor_signs & ~zero) != 0 ? positive : 0));
  }
  if (guard.factors.size() > 1 || guard.signs == zero || guard.signs == (any_sign & ~zero)) {
    for (const Guard& known : guards_) {
      signs &= known.factors == guard.factors ? known.signs : any_sign;
    }
  }
  if ((signs & guard.signs) == 0 || (signs & ~guard.signs) == 0) {
    return (signs & guard.signs) != 0;
  }
  return std::nullopt;
}

Signs GuardedRegion::get_signs(const Atom& atom) const {
  if (const auto known = ranges_.find(&atom);
      known != ranges_.end() && is_single_sign(get_range_signs(known->second))) {
    return get_range_signs(known->second) & (is_nonzero(atom) ? ~zero : any_sign);
  }
  Signs signs = get_range_signs(compute_range(atom));
  if (!is_single_sign(signs) && atom.kind == Atom::Kind::sum) {
    signs &= compare_with_known_sums(atom.get_argument());
  }
  return (signs & zero) != 0 && is_nonzero(atom) ? signs & ~zero : signs;
}

Signs GuardedRegion::compare_with_known_sums(const Form& sum) const {
  Signs signs = any_sign;
  // sum = scale * known + remainder, where the scale cancels the first or the last non-constant term of `known`.
  for (const Atom* known : known_sums_) {
    const std::vector<Term>& terms = known->get_argument().get_terms();
    // An unbounded variable that only `known` has would make the remainder unbounded.
    if (const Monomial& last = terms.back().monomial; last.size() == 1 && last[0].atom->kind == Atom::Kind::variable &&
                                                      !ranges_.contains(last[0].atom) &&
                                                      !sum.has_variable(last[0].atom)) {
      continue;
    }
    Rational previous_scale;
    for (const Term* term : {&terms.back(), &terms[terms[0].monomial.empty() ? 1 : 0]}) {
      const Rational scale = sum.get_coefficient(term->monomial) / term->coefficient;
      if (!scale.is_zero() && scale != std::exchange(previous_scale, scale)) {
        signs &= get_range_signs(add_ranges(scale_range(ranges_.at(known), scale),
                                            compute_range(sum - Form{scale} * known->get_argument())));
      }
    }
    if (is_single_sign(signs)) {
      break;
    }
  }
  return signs;
}

Interval GuardedRegion::compute_range(const Form& form, int depth) const {
  charge_work(form.get_terms().size());
  Interval sum = Interval::point(0);
  for (const Term& term : form.get_terms()) {
    Interval product = Interval::point(1);
    for (const Power& power : term.monomial) {
      const Interval range = compute_range(power, depth);
      product = &power == term.monomial.data() ? range : multiply_ranges(product, range);
    }
    sum = add_ranges(sum, scale_range(product, term.coefficient));
    if (!sum.lower.is_bounded() && !sum.upper.is_bounded()) {
      break;
    }
  }
  return sum;
}

Interval GuardedRegion::compute_range(const Power& power, int depth) const {
  const auto& [atom, exponent] = power;
  if (atom->kind == Atom::Kind::exp) {
    const Interval argument = depth < max_range_depth ? compute_range(atom->get_argument(), depth + 1) : Interval{};
    return map_increasing(
        scale_range(argument, exponent), [](const Ball& x) { return exp(x); }, Interval::above(0));
  }
  Interval base = compute_range(*atom, depth);
  if (is_empty_range(base) || exponent == 1) {
    return is_empty_range(base) ? Interval{} : base;
  }
  if (const std::optional<std::int64_t> integer = exponent.to_integer()) {
    return compute_power_range(base, *integer);
  }
  const Ball ball_exponent{exponent};
  return map_increasing(
      base, [&](const Ball& x) { return pow(x, ball_exponent); }, Interval::above(0));
}

Interval GuardedRegion::compute_range(const Atom& atom, int depth) const {
  const Interval range = compute_function_range(atom, depth);
  const auto known = ranges_.find(&atom);
  return known == ranges_.end() ? range : intersect_ranges(range, known->second);
}

Interval GuardedRegion::compute_function_range(const Atom& atom, int depth) const {
  if (atom.kind == Atom::Kind::variable || atom.kind == Atom::Kind::call) {
    return atom.variable.range;
  }
  if (atom.is_constant() && atom.kind != Atom::Kind::root && atom.kind != Atom::Kind::exp) {
    // Far in the tails, a ball around 1 - erf contains 0, and the rules below are sharper.
    if (const Ball value = evaluate_constant(Form{&atom}); value.get_sign() != 0 && atom.kind != Atom::Kind::erf) {
      return enclose_ball(value);
    }
  }
  if (atom.kind == Atom::Kind::exp) {
    return compute_range(Power{&atom, 1}, depth);
  }
  if (atom.kind == Atom::Kind::sign || atom.kind == Atom::Kind::sin || atom.kind == Atom::Kind::cos) {
    return Interval::closed(-1, 1);
  }
  Interval argument = depth < max_range_depth ? compute_range(atom.get_argument(), depth + 1) : Interval{};
  switch (atom.kind) {
    case Atom::Kind::sum:
      return argument;
    case Atom::Kind::root:
      return compute_abs_range(argument);
    case Atom::Kind::log:
      return map_increasing(compute_abs_range(argument), [](const Ball& x) { return log(x); }, {});
    case Atom::Kind::erf:
      return map_increasing(
          argument, [](const Ball& x) { return erf(x); }, Interval::open(-1, 1));
    default:
      return {};
  }
}

}  // namespace hastings::prover
