#include "prover/smt.hpp"

#include <z3++.h>

#include <algorithm>

namespace hastings::prover {
namespace {

// Z3 does not poll its timeout within an operation on polynomials, so larger ones become unconstrained variables.
constexpr std::size_t max_encoded_term_count = 64;
constexpr int max_encoded_degree = 8;
constexpr std::size_t max_encoded_bits = 512;
constexpr int max_encoded_depth = 8;
constexpr std::size_t max_monotone_atom_count = 8;
/// Cylindrical decomposition is doubly exponential in the number of variables.
constexpr std::size_t max_nonlinear_variable_count = 14;
constexpr unsigned solver_resource_limit = 200'000;
constexpr double solver_timeout_seconds = 1;
constexpr std::size_t solver_call_work = 10'000;
constexpr std::size_t solver_failure_work = 1'500'000;

bool is_encodable(const Form& form) {
  return form.get_terms().size() <= max_encoded_term_count &&
         std::ranges::all_of(form.get_terms(), [](const Term& term) {
           Rational degree;
           for (const Power& power : term.monomial) {
             degree += power.atom->kind == Atom::Kind::exp ? 1 : abs(power.exponent);
           }
           return degree <= max_encoded_degree && term.coefficient.get_bit_length() <= max_encoded_bits;
         });
}

class SmtEncoder {
 public:
  SmtEncoder(z3::context& context, std::span<const Guard> guards) : context_{context}, assertions_{context} {
    for (const Guard& guard : guards) {
      region_.add_fact(guard);
    }
    for (const Guard& guard : guards) {
      assertions_.push_back(encode_guard(guard));
    }
  }

  [[nodiscard]] const z3::expr_vector& get_assertions() const { return assertions_; }

  [[nodiscard]] bool is_tractable() const { return is_linear_ || variable_count_ <= max_nonlinear_variable_count; }

  [[nodiscard]] Assignment<double> convert_model(const z3::model& model) const {
    Assignment<double> values;
    for (const auto& [atom, expression] : atoms_) {
      if (atom->kind == Atom::Kind::variable || atom->kind == Atom::Kind::call) {
        values.emplace(atom, std::strtod(model.eval(expression, true).get_decimal_string(30).c_str(), nullptr));
      }
    }
    return values;
  }

 private:
  struct MonotoneValue {
    z3::expr argument;
    z3::expr value;
  };

  z3::expr encode_rational(const Rational& value) { return context_.real_val(value.to_string().c_str()); }

  z3::expr make_bounded_variable(const Interval& range) {
    z3::expr variable = context_.real_const(("v" + std::to_string(variable_count_++)).c_str());
    for (const auto& [end, is_lower] : {std::pair{range.lower, true}, std::pair{range.upper, false}}) {
      if (end.is_bounded() && end.value.get_bit_length() <= max_encoded_bits) {
        const z3::expr margin =
            is_lower ? variable - encode_rational(end.value) : encode_rational(end.value) - variable;
        assertions_.push_back(end.is_open() ? margin > 0 : margin >= 0);
      }
    }
    return variable;
  }

  z3::expr encode_guard(const Guard& guard) {
    z3::expr is_zero = context_.bool_val(false);
    z3::expr is_negative = context_.bool_val(false);
    for (const auto& [atom, exponent] : guard.factors) {
      const z3::expr value = encode_atom(*atom);
      if (is_nonzero(*atom)) {
        assertions_.push_back(value != 0);
      }
      is_zero = is_zero || value == 0;
      is_negative = exponent == 1 ? is_negative != (value < 0) : is_negative;
    }
    const auto allow_sign = [&](Signs sign) { return context_.bool_val((guard.signs & sign) != 0); };
    return z3::ite(is_zero, allow_sign(zero), z3::ite(is_negative, allow_sign(negative), allow_sign(positive)));
  }

  z3::expr encode_form(const Form& form) {
    if (!is_encodable(form) || depth_ >= max_encoded_depth) {
      return make_bounded_variable({});
    }
    ++depth_;
    z3::expr sum = context_.real_val(0);
    for (const Term& term : form.get_terms()) {
      z3::expr product = encode_rational(term.coefficient);
      for (const Power& power : term.monomial) {
        product = product * encode_power(power);
        is_linear_ = is_linear_ && term.monomial.size() == 1 && power.exponent == 1;
      }
      sum = sum + product;
    }
    --depth_;
    return sum;
  }

  static z3::expr raise_expression(const z3::expr& base, std::int64_t exponent) {
    return exponent == 1 ? base : raise_expression(base, exponent - 1) * base;
  }

  z3::expr encode_power(const Power& power) {
    const auto& [atom, exponent] = power;
    if (exponent.is_integer() && exponent.get_sign() > 0 && exponent <= max_encoded_degree) {
      return raise_expression(encode_atom(*atom), *exponent.to_integer());
    }
    if (const auto known = powers_.find({atom->id, exponent}); known != powers_.end()) {
      return known->second;
    }
    z3::expr value = make_bounded_variable(exponent.is_integer() ? Interval{} : Interval::above(0));
    const z3::expr base = encode_atom(*atom);
    if (abs(exponent.get_numerator()) <= max_encoded_degree && exponent.get_denominator() <= 4) {
      const z3::expr left = raise_expression(value, *exponent.get_denominator().to_integer());
      const z3::expr right = raise_expression(base, *abs(exponent.get_numerator()).to_integer());
      assertions_.push_back(exponent.get_sign() > 0 ? left == right : left * right == 1);
    } else if (atom->kind == Atom::Kind::exp || atom->kind == Atom::Kind::root) {
      assertions_.push_back(value > 0 && (value > 1) == (exponent.get_sign() > 0 ? base > 1 : base < 1));
    }
    powers_.emplace(std::pair{atom->id, exponent}, value);
    return value;
  }

  z3::expr encode_atom(const Atom& atom) {
    if (const auto known = atoms_.find(&atom); known != atoms_.end()) {
      return known->second;
    }
    return atoms_.emplace(&atom, encode_function(atom)).first->second;
  }

  z3::expr encode_function(const Atom& atom) {
    const auto compute_magnitude = [](const z3::expr& value) { return z3::ite(value < 0, -value, value); };
    switch (atom.kind) {
      case Atom::Kind::variable:
        return make_bounded_variable(atom.variable.range);
      case Atom::Kind::sum:
        return encode_form(atom.get_argument());
      case Atom::Kind::root:
        return compute_magnitude(encode_form(atom.get_argument()));
      case Atom::Kind::sign: {
        const z3::expr base = encode_atom(*atom.base);
        if (is_nonzero(*atom.base)) {
          assertions_.push_back(base != 0);
        }
        return z3::ite(base > 0, context_.real_val(1), z3::ite(base < 0, context_.real_val(-1), context_.real_val(0)));
      }
      case Atom::Kind::exp:
        return encode_increasing(atom, encode_form(atom.get_argument()), 0, 1);
      case Atom::Kind::log:
        return encode_increasing(atom, compute_magnitude(encode_form(atom.get_argument())), 1, 0);
      case Atom::Kind::erf:
        return encode_increasing(atom, encode_form(atom.get_argument()), 0, 0);
      default:
        return make_bounded_variable(region_.compute_range(atom));
    }
  }

  /// The function of `atom` is strictly increasing, and passes through (`origin`, `value_at_origin`).
  z3::expr encode_increasing(const Atom& atom, const z3::expr& argument, int origin, int value_at_origin) {
    z3::expr value = make_bounded_variable(region_.compute_range(atom));
    std::vector<MonotoneValue>& known_values = monotone_values_[atom.kind];
    if (known_values.empty()) {
      known_values.push_back({context_.real_val(origin), context_.real_val(value_at_origin)});
    }
    for (std::size_t i = 0; i < std::min(known_values.size(), max_monotone_atom_count); ++i) {
      const MonotoneValue& known = known_values[i];
      assertions_.push_back((argument < known.argument) == (value < known.value));
      assertions_.push_back((argument > known.argument) == (value > known.value));
    }
    known_values.push_back({argument, value});
    if (atom.kind == Atom::Kind::erf) {
      known_values.push_back({-argument, -value});
    }
    return value;
  }

  z3::context& context_;
  z3::expr_vector assertions_;
  GuardedRegion region_;
  std::map<const Atom*, z3::expr, AtomOrder> atoms_;
  std::map<std::pair<std::size_t, Rational>, z3::expr> powers_;
  std::map<Atom::Kind, std::vector<MonotoneValue>> monotone_values_;
  std::size_t variable_count_ = 0;
  int depth_ = 0;
  bool is_linear_ = true;
};

}  // namespace

SolverResult solve_guards(std::span<const Guard> guards) {
  charge_work(solver_call_work);
  const Deadline& deadline = Workspace::get_current().get_deadline();
  deadline.throw_if_expired();
  // Creating a context takes milliseconds, and most checks need none.
  thread_local z3::context context;
  try {
    const SmtEncoder encoder{context, guards};
    if (!encoder.is_tractable()) {
      return {};
    }
    z3::solver solver = z3::tactic{context, "qfnra-nlsat"}.mk_solver();
    z3::params parameters{context};
    parameters.set("rlimit", solver_resource_limit);
    parameters.set("ctrl_c", false);  // By default, Z3 consumes the process's SIGINT.
    parameters.set("timeout", static_cast<unsigned>(
                                  1 + 1e3 * std::clamp(deadline.get_remaining_seconds(), 0.0, solver_timeout_seconds)));
    solver.set(parameters);
    solver.add(z3::mk_and(encoder.get_assertions()));
    if (const z3::check_result result = solver.check(); result != z3::unknown) {
      return result == z3::unsat ? SolverResult{true} : SolverResult{false, encoder.convert_model(solver.get_model())};
    }
  } catch (const z3::exception& error) {
    throw Unsupported{std::string{"the solver failed: "} + error.msg()};
  }
  charge_work(solver_failure_work);
  return {};
}

}  // namespace hastings::prover
