#include "prover/tape.hpp"

#include <cmath>

#include "prover/constants.hpp"
#include "prover/evaluator.hpp"
#include "prover/factorization.hpp"
#include "prover/formula_text.hpp"
#include "prover/functions.hpp"

namespace hastings::prover {
namespace {

using Operation = Symbolic::Operation;

constexpr int max_evaluation_depth = 500;
constexpr int max_floor_value_count = 4'096;
/// The path is truncated if the integer part of an unbounded number has a larger magnitude.
constexpr int floor_radius = 32;

ExtendedForm convert_double(double value) {
  return std::isfinite(value) ? ExtendedForm{Rational::from_double(value)} : ExtendedForm{{}, value};
}

bool is_additive(std::optional<Operation> operation) {
  return operation == Operation::add || operation == Operation::subtract;
}

/// Such a comparison is simpler on the linear scale, where a uniform in the sum can be integrated out.
bool has_log_of_exponentials(const Form& form) {
  return std::ranges::any_of(form.get_atoms(), [](const Atom* atom) {
    return atom->kind == Atom::Kind::log &&
           std::ranges::any_of(atom->get_argument().get_atoms(), [](const Atom* inner) {
             return inner->kind == Atom::Kind::exp && (inner->features & Atom::has_call) != 0;
           });
  });
}

/// Bounds the recursion on the nodes. A run stops at its first exception, so the depth needs no unwinding.
template <class Function>
auto call_at_next_depth(int& depth, const Function& function) {
  if (++depth > max_evaluation_depth) {
    throw Unsupported{"a formula is nested more than " + std::to_string(max_evaluation_depth) + " deep"};
  }
  auto result = function();
  --depth;
  return result;
}

}  // namespace

bool is_binary(Operation operation) { return operation <= Operation::pow; }

double apply_to_doubles(Operation operation, double left, double right) {
  switch (operation) {
    case Operation::add:
      return left + right;
    case Operation::subtract:
      return left - right;
    case Operation::multiply:
      return left * right;
    case Operation::divide:
      return left / right;
    case Operation::pow:
      return std::pow(left, right);
    case Operation::exp:
      return std::exp(left);
    case Operation::log:
      return std::log(left);
    case Operation::sqrt:
      return std::sqrt(left);
    case Operation::abs:
      return std::abs(left);
    case Operation::floor:
      return std::floor(left);
    case Operation::lgamma:
      return std::lgamma(left);
    case Operation::erf:
      return std::erf(left);
    case Operation::sin:
      return std::sin(left);
    case Operation::cos:
      break;
  }
  return std::cos(left);
}

bool compare_doubles(Symbolic::Relation relation, double left, double right) {
  return relation == Symbolic::Relation::less    ? left < right
         : relation == Symbolic::Relation::equal ? left == right
                                                 : left <= right;
}

Form ConstantReader::read_constant(double value) {
  const auto [entry, is_new] = cache.try_emplace(value);
  if (is_new) {
    entry->second = Rational::from_double(value);
    if (is_rounded_constant(value)) {
      rounded_magnitudes.insert(std::abs(value));
      if (const auto snapped = snapped_values.find(std::abs(value)); snapped != snapped_values.end()) {
        entry->second = value < 0 ? -snapped->second : snapped->second;
        has_snapped_constant = true;
      }
    }
  }
  return entry->second;
}

Interval ConstantReader::read_range(const Interval& range) {
  Interval result = range;
  for (Rational* bound : {&result.lower.value, &result.upper.value}) {
    const double value = bound->to_double();
    if (std::isfinite(value) && is_rounded_constant(value) && Rational::from_double(value) == *bound) {
      bound_magnitudes.insert(std::abs(value));
      *bound = read_constant(value).to_rational().value_or(*bound);
    }
  }
  // Bounds that nearly coincide could cross.
  const Rational width = range.upper.value - range.lower.value;
  const Rational width_change = abs(result.upper.value - result.lower.value - width);
  return range.is_bounded() && width_change * 1'000'000'000 > width ? range : result;
}

Tape::Index Tape::add_value(ExtendedForm value) {
  nodes_.push_back({.value = std::move(value)});
  return static_cast<Index>(nodes_.size() - 1);
}

Tape::Index Tape::add_constant(double value) {
  nodes_.push_back({.constant = value});
  return static_cast<Index>(nodes_.size() - 1);
}

Tape::Index Tape::add_operation(Operation operation, Index left, Index right) {
  charge_work(4);
  for (Node* operand : {&nodes_[left], is_binary(operation) ? &nodes_[right] : nullptr}) {
    if (operand != nullptr) {
      ++operand->use_count;
      operand->is_operand = operand->is_operand || operation != Operation::log;
      nodes_[operand->left].is_operand = nodes_[operand->left].is_operand || operand->operation == Operation::log;
    }
  }
  const bool is_product = operation == Operation::multiply || operation == Operation::divide;
  const bool is_power = operation == Operation::pow || operation == Operation::sqrt;
  nodes_.push_back({.operation = operation,
                    .left = left,
                    .right = is_binary(operation) ? right : left,
                    .has_exp_factor = operation == Operation::exp ||
                                      ((is_product || is_power) && nodes_[left].has_exp_factor) ||
                                      (is_product && nodes_[right].has_exp_factor)});
  return static_cast<Index>(nodes_.size() - 1);
}

const ExtendedForm& Tape::evaluate_node(Index index) {
  if (!nodes_[index].value) {
    nodes_[index].value = call_at_next_depth(depth_, [&] { return compute_value(index); });
  }
  return *nodes_[index].value;
}

ExtendedForm Tape::compute_value(Index index) {
  const Node& node = nodes_[index];
  if (node.constant) {
    return std::isfinite(*node.constant) ? ExtendedForm{constants_.read_constant(*node.constant)}
                                         : convert_double(*node.constant);
  }
  if (is_additive(node.operation)) {
    return compute_chain_sum(index);
  }
  if (std::optional<Form> log = node.operation == Operation::log ? evaluate_log(node.left) : std::nullopt) {
    return {*std::move(log)};
  }
  const ExtendedForm& left = evaluate_node(node.left);
  const ExtendedForm& right = evaluate_node(node.right);
  return left.is_finite() && right.is_finite() ? apply_to_finite(*node.operation, left.form, right.form)
                                               : apply_to_non_finite(*node.operation, left, right);
}

ExtendedForm Tape::compute_chain_sum(Index index) {
  std::vector<Form> terms;
  double non_finite = 0;
  for (std::vector<std::pair<Index, int>> pending{{index, 1}}; !pending.empty();) {
    const auto [current, sign] = pending.back();
    pending.pop_back();
    if (const Node& node = nodes_[current];
        is_additive(node.operation) && !node.value && (current == index || node.use_count == 1)) {
      pending.emplace_back(node.right, node.operation == Operation::add ? sign : -sign);
      pending.emplace_back(node.left, sign);
    } else {
      const ExtendedForm& value = evaluate_node(current);
      terms.push_back(sign > 0 ? value.form : -value.form);
      non_finite += sign * value.non_finite;
    }
  }
  return non_finite == 0 ? ExtendedForm{compute_sum(terms)} : ExtendedForm{{}, non_finite};
}

ExtendedForm Tape::apply_to_non_finite(Operation operation, const ExtendedForm& left, const ExtendedForm& right) {
  // Only the sign of a finite factor matters.
  const auto get_representative = [&](const ExtendedForm& value) -> double {
    if (!value.is_finite()) {
      return value.non_finite;
    }
    if (const std::optional<Rational> constant = value.form.to_rational()) {
      return constant->to_double();
    }
    if (operation == Operation::pow) {
      throw Unsupported{"pow has an infinite or NaN argument"};
    }
    return std::isnan(left.non_finite + right.non_finite) ? 1 : cases_.decide_sign(value.form);
  };
  const double left_value = get_representative(left);
  return convert_double(apply_to_doubles(operation, left_value, get_representative(right)));
}

ExtendedForm Tape::apply_to_finite(Operation operation, const Form& left, const Form& right) {
  const GuardedRegion& region = cases_.get_region();
  switch (operation) {
    case Operation::multiply:
      return {cancel_denominators(left * right)};
    case Operation::divide:
      if (cases_.decide_condition(right, zero)) {
        // The sign of the infinity would depend on that of the zero.
        throw Unsupported{"the divisor " + format_form(right) + " is 0 with positive probability"};
      }
      return {compute_quotient(left, right, region)};
    case Operation::pow:
      return compute_power(left, right);
    case Operation::sqrt:
      return compute_power(left, Rational{1, 2});
    case Operation::exp:
      return {compute_exp(left, region)};
    case Operation::log: {
      const int sign = cases_.decide_sign(left);
      return sign > 0 ? ExtendedForm{compute_log_abs(left, region)} : convert_double(std::log(sign));
    }
    case Operation::abs:
      return {compute_abs(left, region)};
    case Operation::floor:
      return {compute_floor(left)};
    case Operation::lgamma:
      if (!cases_.decide_condition(left, positive)) {
        // Its poles are a null set, unless the argument is locally constant.
        if (left.to_rational() || !has_null_level_sets(left)) {
          throw Unsupported{"the argument of lgamma, " + format_form(left) + ", may be a pole"};
        }
      }
      return {compute_lgamma(left, region)};
    case Operation::erf:
      return {compute_erf(left)};
    case Operation::sin:
      return {compute_sin(left)};
    default:
      return {compute_cos(left)};
  }
}

ExtendedForm Tape::compute_power(const Form& base, const Form& exponent) {
  const std::optional<Rational> constant = exponent.to_rational();
  if (const std::optional<std::int64_t> integer = constant ? constant->to_integer() : std::nullopt) {
    const Form power = compute_natural_power(base, std::abs(*integer));
    return *integer >= 0 ? ExtendedForm{power} : apply_to_finite(Operation::divide, 1, power);
  }
  const int sign = cases_.decide_sign(base);
  if (sign > 0) {
    return {compute_abs_power(base, exponent, cases_.get_region())};
  }
  if (!constant) {
    throw Unsupported{"pow has a variable exponent, and its base " + format_form(base) + " may not be positive"};
  }
  return convert_double(std::pow(sign, constant->to_double()));
}

Form Tape::compute_floor(const Form& argument) {
  const Form form = cases_.resolve_signs(argument);
  Interval range = cases_.get_region().compute_range(form);
  if (!range.is_bounded()) {
    if (cases_.decide_condition(form + floor_radius, negative) ||
        !cases_.decide_condition(form - (floor_radius + 1), negative)) {
      throw Truncation{};
    }
    range = Interval::closed(-floor_radius, floor_radius);
  }
  if (range.upper.value - range.lower.value > max_floor_value_count) {
    throw Unsupported{"the integer part of " + format_form(form) + " has too many values"};
  }
  Rational lower = floor(range.lower.value);
  for (Rational upper = floor(range.upper.value); lower < upper;) {
    const Rational middle = ceil((lower + upper) / 2);
    if (cases_.decide_condition(form - middle, negative)) {
      upper = middle - 1;
    } else {
      lower = middle;
    }
  }
  return lower;
}

std::optional<Form> Tape::evaluate_log(Index index) {
  if (!nodes_[index].log_value) {
    nodes_[index].log_value = call_at_next_depth(depth_, [&] { return compute_log(index); });
  }
  return *nodes_[index].log_value;
}

std::optional<Form> Tape::compute_log(Index index) {
  const Node& node = nodes_[index];
  if (node.operation == Operation::exp) {
    const ExtendedForm& argument = evaluate_node(node.left);
    return argument.is_finite() ? std::optional{argument.form} : std::nullopt;
  }
  const bool is_product = node.operation == Operation::multiply || node.operation == Operation::divide;
  if (is_product || node.operation == Operation::sqrt || node.operation == Operation::pow) {
    if (const std::optional<Form> left = evaluate_log(node.left)) {
      if (node.operation == Operation::sqrt) {
        return *left * Form{Rational{1, 2}};
      }
      if (!is_product && evaluate_node(node.right).is_finite()) {
        return *left * evaluate_node(node.right).form;
      }
      if (const std::optional<Form> right = is_product ? evaluate_log(node.right) : std::nullopt) {
        return node.operation == Operation::multiply ? *left + *right : *left - *right;
      }
    }
  }
  const ExtendedForm& value = evaluate_node(index);
  const GuardedRegion& region = cases_.get_region();
  if (value.is_finite() && region.test_guard(make_guard(value.form, positive, region)).value_or(false)) {
    return compute_log_abs(value.form, region);
  }
  return std::nullopt;
}

bool Tape::test_relation(Symbolic::Relation relation, Index left, Index right) {
  const Signs signs = relation == Symbolic::Relation::less    ? negative
                      : relation == Symbolic::Relation::equal ? zero
                                                              : negative | zero;
  if (nodes_[left].has_exp_factor || nodes_[right].has_exp_factor) {
    const std::optional<Form> left_log = evaluate_log(left);
    if (const std::optional<Form> right_log = left_log ? evaluate_log(right) : std::nullopt;
        right_log && !has_log_of_exponentials(*left_log - *right_log)) {
      return cases_.decide_condition(*left_log - *right_log, signs);
    }
  }
  const ExtendedForm& left_value = evaluate_node(left);
  const ExtendedForm& right_value = evaluate_node(right);
  return left_value.is_finite() && right_value.is_finite()
             ? cases_.decide_condition(left_value.form - right_value.form, signs)
             : compare_doubles(relation, left_value.non_finite, right_value.non_finite);
}

std::vector<double> Tape::compute_doubles(const std::function<double(const Form&)>& evaluate_form) const {
  std::vector<double> values;
  values.reserve(nodes_.size());
  for (const Node& node : nodes_) {
    values.push_back(node.operation  ? apply_to_doubles(*node.operation, values[node.left], values[node.right])
                     : node.constant ? *node.constant
                                     : evaluate_form(node.value->form) + node.value->non_finite);
  }
  return values;
}

}  // namespace hastings::prover
