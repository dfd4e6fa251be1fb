#include "transforms.hpp"

#include <algorithm>

namespace hastings {
namespace {

using detail::Operation;

struct RebuildingArithmetic {
  static Expression convert_constant(const Rational& constant) { return constant; }
  static void apply_unary(Operation operation, Expression& operand) {
    operand = Expression::make_unary(operation, std::move(operand));
  }
  static void apply_binary(Operation operation, Expression& left, const Expression& right) {
    left = Expression::make_binary(operation, std::move(left), right);
  }
};

struct RoundingArithmetic {
  static Expression convert_constant(const Rational& constant) { return constant; }
  static void apply_unary(Operation operation, Expression& operand) {
    RebuildingArithmetic::apply_unary(operation, operand);
    round_if_constant(operand);
  }
  static void apply_binary(Operation operation, Expression& left, const Expression& right) {
    RebuildingArithmetic::apply_binary(operation, left, right);
    round_if_constant(left);
  }
  static void round_if_constant(Expression& expression) {
    if (expression.get_variable_bound() == 0 && !expression.is_constant()) {
      const double value = expression.evaluate([](std::size_t /*index*/) { return 0.0; });
      expression = std::isfinite(value) ? Rational::from_double(value) : expression;
    }
  }
};

struct RationalityArithmetic {
  struct Scalar {
    Rationality rationality = Rationality::rational;
    /// Of this value as an exponent.
    Rationality exponent_rationality = Rationality::rational;
    bool is_constant = false;
  };

  static Scalar convert_constant(const Rational& constant) {
    return {.exponent_rationality = constant.is_integer() ? Rationality::rational : Rationality::fractional_exponent,
            .is_constant = true};
  }
  static void apply_unary(Operation operation, Scalar& operand) {
    operand.rationality = operation == Operation::abs ? operand.rationality : Rationality::irrational;
  }
  static void apply_binary(Operation operation, Scalar& left, const Scalar& right) {
    const bool is_power = operation == Operation::power;
    const bool is_root = is_power && right.is_constant && right.exponent_rationality != Rationality::rational;
    left = {std::max({left.rationality, right.rationality,
                      is_root    ? Rationality::irrational
                      : is_power ? right.exponent_rationality
                                 : Rationality::rational}),
            std::max({left.exponent_rationality, right.exponent_rationality,
                      is_power || operation == Operation::divide ? Rationality::fractional_exponent
                                                                 : Rationality::rational})};
  }
};

struct ProvedRangeArithmetic {
  struct Scalar {
    ProvedRange range;
    std::optional<Rational> constant{};
  };

  static Scalar convert_constant(const Rational& constant) {
    return {constant.get_sign() > 0 ? ProvedRange::positive : ProvedRange::finite, constant};
  }
  static void apply_unary(Operation operation, Scalar& operand) {
    const bool is_finite = operand.range != ProvedRange::unknown;
    const bool is_positive = operand.range == ProvedRange::positive;
    if (operation == Operation::exp || operation == Operation::normal_cdf) {
      operand = {is_finite ? ProvedRange::positive : ProvedRange::unknown};
    } else if (operation == Operation::log || operation == Operation::lgamma) {
      operand = {is_positive ? ProvedRange::finite : ProvedRange::unknown};
    } else {
      operand = {is_positive || operation != Operation::sqrt ? operand.range : ProvedRange::unknown};
    }
  }
  static void apply_binary(Operation operation, Scalar& left, const Scalar& right) {
    ProvedRange range = std::min(left.range, right.range);
    if (operation == Operation::subtract) {
      range = std::min(range, ProvedRange::finite);
    } else if (operation == Operation::divide && right.range != ProvedRange::positive) {
      range = right.constant && !right.constant->is_zero() ? range : ProvedRange::unknown;
    } else if (operation == Operation::power && range != ProvedRange::unknown) {
      const bool is_polynomial = right.range == ProvedRange::positive && right.constant && right.constant->is_integer();
      range = left.range == ProvedRange::positive || is_polynomial ? left.range : ProvedRange::unknown;
    }
    left = {range};
  }
};

/// The scalar is `cofactor` * exp(`exponent`). An absent part is 1.
struct LogarithmArithmetic {
  struct Scalar {
    Expression value;
    std::optional<Expression> exponent{};
    /// Used only with an exponent.
    std::optional<Expression> cofactor{};
  };

  static Scalar convert_constant(const Rational& constant) { return {constant}; }
  static void apply_unary(Operation operation, Scalar& operand) {
    operand = {Expression::make_unary(operation, operand.value),
               operation == Operation::exp ? std::optional{operand.value} : std::nullopt};
  }
  static void apply_binary(Operation operation, Scalar& left, const Scalar& right) {
    Scalar result{Expression::make_binary(operation, left.value, right.value)};
    if ((operation == Operation::multiply || operation == Operation::divide) && (left.exponent || right.exponent)) {
      const auto get_cofactor = [](const Scalar& scalar) {
        return scalar.exponent ? scalar.cofactor.value_or(1) : scalar.value;
      };
      result.exponent = Expression::make_binary(operation == Operation::multiply ? Operation::add : Operation::subtract,
                                                left.exponent.value_or(0), right.exponent.value_or(0));
      result.cofactor = Expression::make_binary(operation, get_cofactor(left), get_cofactor(right));
    }
    left = std::move(result);
  }
};

struct ProductArithmetic {
  struct Scalar {
    Expression value;
    std::vector<Expression> terms{value};
  };

  static Scalar convert_constant(const Rational& constant) { return {constant}; }
  static void apply_unary(Operation operation, Scalar& operand) {
    operand = {Expression::make_unary(operation, operand.value)};
  }
  static void apply_binary(Operation operation, Scalar& left, const Scalar& right) {
    // Shared operands can double the count at each level.
    constexpr std::size_t max_term_count = 1'000;
    left.value = Expression::make_binary(operation, std::move(left.value), right.value);
    const auto is_zero = [](const Expression& term) { return term.is_constant() && term({}).is_zero(); };
    if ((operation != Operation::multiply && operation != Operation::divide) ||
        left.terms.size() + right.terms.size() > max_term_count || std::ranges::any_of(right.terms, is_zero)) {
      left.terms = {left.value};
      return;
    }
    for (const Expression& term : right.terms) {
      left.terms.push_back(operation == Operation::divide ? 1 / term : term);
    }
  }
};

struct MagnitudeArithmetic {
  struct Scalar {
    Expression value;
    Expression magnitude = abs(value);
  };

  static Scalar convert_constant(const Rational& constant) { return {constant}; }
  static void apply_unary(Operation operation, Scalar& operand) {
    const Expression value = Expression::make_unary(operation, operand.value);
    operand = {value, operation == Operation::abs ? operand.magnitude : abs(value)};
  }
  static void apply_binary(Operation operation, Scalar& left, const Scalar& right) {
    const Expression value = Expression::make_binary(operation, left.value, right.value);
    const bool is_sum = operation == Operation::add || operation == Operation::subtract;
    left = {value, is_sum                             ? left.magnitude + right.magnitude
                   : operation == Operation::multiply ? left.magnitude * right.magnitude
                   : operation == Operation::divide   ? left.magnitude / abs(right.value)
                                                      : abs(value)};
  }
};

/// Records the operations from one variable up to the root.
struct PathArithmetic {
  struct Step {
    Operation operation;
    /// The other operand of a binary operation.
    Expression sibling = 0;
    bool is_left = true;
  };
  struct Scalar {
    /// Meaningless if the variable occurs.
    Expression value;
    std::size_t occurrence_count = 0;
    std::vector<Step> steps{};
  };

  static Scalar convert_constant(const Rational& constant) { return {constant}; }
  static void apply_unary(Operation operation, Scalar& operand) {
    if (operand.occurrence_count == 0) {
      RebuildingArithmetic::apply_unary(operation, operand.value);
    } else {
      operand.steps.push_back({operation});
    }
  }
  static void apply_binary(Operation operation, Scalar& left, const Scalar& right) {
    if (left.occurrence_count > 0) {
      left.occurrence_count = std::min<std::size_t>(2, left.occurrence_count + right.occurrence_count);
      left.steps.push_back({operation, right.value});
    } else if (right.occurrence_count > 0) {
      const Step step{operation, left.value, false};
      left = right;
      left.steps.push_back(step);
    } else {
      RebuildingArithmetic::apply_binary(operation, left.value, right.value);
    }
  }
};

/// Appends the bounds on the operand of `step` that are equivalent to `bound` on its result. Returns false if they are
/// unknown.
bool invert_step(const PathArithmetic::Step& step, const VariableBound& bound, std::vector<VariableBound>& bounds) {
  const auto& [operation, sibling, is_left] = step;
  const auto& [direction, value] = bound;
  const int sign = sibling.is_constant() ? sibling.to_value().get_constant().get_sign() : 0;
  const bool is_scaling = operation == Operation::multiply || (operation == Operation::divide && is_left);
  if (operation == Operation::add) {
    bounds.push_back({direction, value - sibling});
  } else if (operation == Operation::subtract) {
    bounds.push_back(is_left ? VariableBound{direction, value + sibling} : VariableBound{-direction, sibling - value});
  } else if (is_scaling && (sign != 0 || (direction == 0 && operation == Operation::divide))) {
    bounds.push_back({direction * sign, operation == Operation::multiply ? value / sibling : value * sibling});
  } else if (operation == Operation::abs && direction < 0) {
    bounds.insert(bounds.end(), {{-1, value}, {1, -value}});
  } else if (direction == 0 && (operation == Operation::log || operation == Operation::exp)) {
    bounds.push_back({0, operation == Operation::log ? exp(value) : log(value)});
  } else {
    return false;
  }
  return true;
}

}  // namespace

Rationality classify_rationality(const Expression& expression, const std::function<bool(std::size_t)>& is_integer) {
  const auto get_variable = [&](std::size_t index) {
    return RationalityArithmetic::Scalar{.exponent_rationality =
                                             is_integer(index) ? Rationality::rational : Rationality::real_exponent};
  };
  return expression.evaluate(get_variable, RationalityArithmetic{}).rationality;
}

ProvedRange classify_value_range(const Expression& expression, const std::function<bool(std::size_t)>& is_positive) {
  const auto get_variable = [&](std::size_t index) {
    return ProvedRangeArithmetic::Scalar{is_positive(index) ? ProvedRange::positive : ProvedRange::finite};
  };
  return expression.evaluate(get_variable, ProvedRangeArithmetic{}).range;
}

Expression substitute_variables(const Expression& expression, const std::function<Expression(std::size_t)>& get_image) {
  return expression.evaluate(get_image, RebuildingArithmetic{});
}

Expression shift_variables(const Expression& expression, std::size_t bound, std::size_t shift) {
  return substitute_variables(
      expression, [&](std::size_t index) { return Expression::make_variable(index < bound ? index + shift : index); });
}

std::vector<Expression> split_product(const Expression& expression) {
  const auto get_variable = [](std::size_t index) {
    return ProductArithmetic::Scalar{Expression::make_variable(index)};
  };
  return expression.evaluate(get_variable, ProductArithmetic{}).terms;
}

Expression round_constants(const Expression& expression) {
  return expression.evaluate(Expression::make_variable, RoundingArithmetic{});
}

Expression convert_to_expression(const Affine& form) {
  std::optional<Expression> sum;
  for (const auto& [variable, coefficient] : form.get_terms()) {
    const Expression term =
        coefficient == 1 ? Expression::make_variable(variable) : coefficient * Expression::make_variable(variable);
    sum = sum ? *sum + term : term;
  }
  return !sum ? form.get_constant() : form.get_constant().is_zero() ? *sum : *sum + form.get_constant();
}

Expression convert_to_expression(const Polynomial& polynomial) {
  Expression sum = 0;
  for (const auto& [coefficient, powers] : polynomial.get_terms()) {
    Expression product = coefficient;
    for (const auto& [variable, exponent] : powers) {
      product = product * pow(Expression::make_variable(variable), Expression{exponent});
    }
    sum = sum + product;
  }
  return sum;
}

Expression convert_to_expression(const Value& ratio) {
  return convert_to_expression(ratio.get_numerator()) / convert_to_expression(ratio.get_denominator());
}

Expression take_logarithm(const Expression& expression) {
  const auto [value, exponent, cofactor] = expression.evaluate(
      [](std::size_t index) { return LogarithmArithmetic::Scalar{Expression::make_variable(index)}; },
      LogarithmArithmetic{});
  return !exponent ? log(value) : cofactor ? *exponent + log(*cofactor) : *exponent;
}

Expression estimate_magnitude(const Expression& expression) {
  const auto get_variable = [](std::size_t index) {
    return MagnitudeArithmetic::Scalar{Expression::make_variable(index)};
  };
  return expression.evaluate(get_variable, MagnitudeArithmetic{}).magnitude;
}

std::optional<std::vector<VariableBound>> isolate_variable(const Condition& condition, std::size_t variable) {
  const auto get_variable = [&](std::size_t index) {
    return PathArithmetic::Scalar{Expression::make_variable(index), index == variable ? 1U : 0U};
  };
  const PathArithmetic::Scalar path = condition.difference.evaluate(get_variable, PathArithmetic{});
  if (path.occurrence_count != 1 || condition.kind == Condition::Kind::non_zero) {
    return std::nullopt;
  }
  // The outermost operation of a comparison is a subtraction, whose inverse at 0 needs no arithmetic.
  auto step = path.steps.rbegin();
  const int direction = condition.kind == Condition::Kind::zero ? 0 : 1;
  std::vector<VariableBound> bounds{{direction, 0}};
  if (step != path.steps.rend() && step->operation == Operation::subtract) {
    bounds = {{step->is_left ? direction : -direction, step->sibling}};
    ++step;
  }
  // Each abs doubles the bounds, but only upper bounds pass through it, so there are at most two.
  for (; step != path.steps.rend(); ++step) {
    for (const VariableBound& bound : std::exchange(bounds, {})) {
      if (!invert_step(*step, bound, bounds)) {
        return std::nullopt;
      }
    }
  }
  return bounds;
}

}  // namespace hastings
