#include "log_value.hpp"

#include <limits>

#include "measure/evaluator.hpp"

namespace hastings {
namespace {

constexpr double tolerance = 1e-11;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct DoubleMonomial {
  double coefficient;
  /// With repetitions.
  std::vector<std::size_t> variables;
};

/// Empty if the polynomial is so large that Horner's rule is faster, or if a coefficient is not a normal double.
std::vector<DoubleMonomial> list_monomials(const Polynomial& polynomial) {
  constexpr std::size_t max_multiplication_count = 128;
  if (polynomial.get_term_count() * polynomial.get_degree() > max_multiplication_count) {
    return {};
  }
  std::vector<DoubleMonomial> monomials;
  for (const auto& [coefficient, powers] : polynomial.get_terms()) {
    DoubleMonomial monomial{coefficient.to_double(), {}};
    if (!std::isnormal(monomial.coefficient)) {
      return {};
    }
    for (const auto& [variable, exponent] : powers) {
      monomial.variables.insert(monomial.variables.end(), exponent, variable);
    }
    monomials.push_back(std::move(monomial));
  }
  return monomials;
}

}  // namespace

Value evaluate_exactly(const Value& value, std::span<const double> point) {
  Point exact_point(point.size());
  for (const std::size_t i : value.get_variables()) {
    if (!std::isfinite(point[i])) {
      return Value::make_undefined();
    }
    exact_point[i] = Rational::from_double(point[i]);
  }
  return value(exact_point);
}

LogNumber to_log_number(const Value& number) {
  return LogNumber::from_log(number.is_constant() ? compute_log_abs(number.get_constant()) : not_a_number);
}

double AdaptivePrecisionValue::evaluate_accurately(std::span<const double> point) const {
  if (const auto [value, error] = numeric_value_(point); std::isfinite(value) && error <= tolerance) {
    return value;
  }
  const Value exact_result = evaluate_exactly(exact_value_, point);
  return exact_result.is_constant() ? exact_result.get_constant().to_double() : not_a_number;
}

double AdaptivePrecisionValue::evaluate_difference(double level, std::span<const double> point) const {
  const auto [value, error] = numeric_value_(point);
  return (std::isfinite(value) && error <= std::abs(value - level) / 64 ? value : evaluate_accurately(point)) - level;
}

double AdaptivePrecisionValue::evaluate_log_abs(std::span<const double> point) const {
  const auto [value, error] = numeric_value_(point);
  return std::isnormal(value) && error <= tolerance * std::abs(value)
             ? std::log(std::abs(value))
             : to_log_number(evaluate_exactly(exact_value_, point)).log();
}

bool AdaptivePrecisionValue::is_negative(std::span<const double> point) const {
  const auto [value, error] = numeric_value_(point);
  return std::isnormal(value) && 64 * error < std::abs(value)
             ? value < 0
             : evaluate_exactly(exact_value_, point).get_constant().get_sign() < 0;
}

struct LogValue::NonlinearPart {
  /// The nonlinear factors with their powers; for a branch, its test.
  std::vector<std::pair<AdaptivePrecisionValue, double>> factors;
  /// For a branch, the values where the test is negative and where it is not; otherwise empty.
  std::vector<LogValue> branches;
  /// For each of `factors`, the result of `list_monomials`; empty for a branch.
  std::vector<std::vector<DoubleMonomial>> monomials;
};

LogValue::LogValue(const Cell& cell) {
  const Value& value = cell.value;
  if (value.is_constant() || value.is_undefined()) {
    log_constant_ = to_log_number(value).log();
    return;
  }
  const Point origin = compute_expansion_origin(cell.region);
  NonlinearPart nonlinear_part;
  if (value.is_branch()) {
    nonlinear_part.factors.emplace_back(AdaptivePrecisionValue{Value{value.get_test()}, origin}, 0);
    nonlinear_part.branches = {LogValue{{cell.region, value.get_negative_branch()}},
                               LogValue{{cell.region, value.get_non_negative_branch()}}};
  } else {
    for (const auto& [polynomial, sign] :
         {std::pair{value.get_numerator(), 1.0}, std::pair{value.get_denominator(), -1.0}}) {
      const Factorisation factorisation = polynomial.compute_factorization();
      log_constant_ += sign * compute_log_abs(factorisation.constant);
      for (const auto& [factor, multiplicity] : factorisation.factors) {
        const double power = sign * static_cast<double>(multiplicity);
        if (factor.get_degree() == 1) {
          linear_factors_.emplace_back(factor.to_affine(), power);
        } else {
          nonlinear_part.factors.emplace_back(AdaptivePrecisionValue{Value{factor}, origin}, power);
          nonlinear_part.monomials.push_back(list_monomials(factor));
        }
      }
    }
  }
  if (!nonlinear_part.factors.empty()) {
    nonlinear_part_ = std::make_shared<const NonlinearPart>(std::move(nonlinear_part));
  }
}

double LogValue::get_approximation_error() const {
  double power_sum = 0;
  for (const auto& [form, power] : linear_factors_) {
    power_sum += std::abs(power);
  }
  for (std::size_t i = 0; nonlinear_part_ && i < nonlinear_part_->factors.size(); ++i) {
    power_sum += std::abs(nonlinear_part_->factors[i].second);
  }
  return power_sum * TableLog::max_error;
}

double LogValue::approximate_nonlinear_log(std::span<const double> point, const TableLog& table_log) const {
  // The relative error of a factor is then below 1e-7, for which TableLog::max_error has a margin.
  constexpr double max_condition_number = 1e6;
  if (nonlinear_part_->monomials.empty()) {
    return evaluate_nonlinear_log(point);
  }
  double sum = 0;
  auto factor = nonlinear_part_->factors.begin();
  for (const std::vector<DoubleMonomial>& monomials : nonlinear_part_->monomials) {
    double value = 0;
    double magnitude = 0;
    for (const auto& [coefficient, variables] : monomials) {
      double term = coefficient;
      for (const std::size_t variable : variables) {
        term *= point[variable];
      }
      value += term;
      magnitude += std::abs(term);
    }
    sum +=
        factor->second * (magnitude < max_condition_number * std::abs(value) ? table_log(std::abs(value))
                                                                             : factor->first.evaluate_log_abs(point));
    ++factor;
  }
  return sum;
}

double LogValue::evaluate_nonlinear_log(std::span<const double> point) const {
  if (!nonlinear_part_->branches.empty()) {
    return nonlinear_part_->branches[nonlinear_part_->factors.front().first.is_negative(point) ? 0 : 1](point).log();
  }
  double sum = 0;
  for (const auto& [factor, power] : nonlinear_part_->factors) {
    sum += power * factor.evaluate_log_abs(point);
  }
  return sum;
}

LogFunction::LogFunction(const Function& function, const Region& region) {
  std::vector<Cell> cells;
  Evaluator{function}.for_each_part(region, Resolution::make_almost_everywhere(region.get_flat()),
                                    [&](const Region& part, const RankedValue& ranked_value) {
                                      if (ranked_value.is_present()) {
                                        cells.push_back({part, ranked_value.value});
                                      }
                                      return true;
                                    });
  if (!cells.empty() &&
      std::ranges::all_of(cells, [&](const Cell& cell) { return cell.value == cells.front().value; })) {
    values_.emplace_back(Cell{region, cells.front().value});
    return;
  }
  std::vector<Region> regions;
  for (const Cell& cell : cells) {
    values_.emplace_back(cell);
    regions.push_back(cell.region);
  }
  regions_ = RegionList{regions};
}

}  // namespace hastings
