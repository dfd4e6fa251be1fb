// One concrete choice of everything over which a claim quantifies: the target, the gradient, the unknown functions and
// the parameters. A counterexample and a statistical test each use one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/geometry/interval.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace hastings::prover {

/// Identifies a real function about which nothing is assumed.
struct FunctionId {
  enum class Kind : std::uint8_t { log_density, gradient, named };

  friend auto operator<=>(const FunctionId&, const FunctionId&) = default;

  Kind kind = Kind::named;
  std::string name{};
  /// The component of the space, for the log density and the gradient. Their arguments are the reals, then the
  /// integers.
  std::size_t component = 0;
  /// The element of the gradient.
  std::size_t element = 0;
};

/// constant + sum_i (linear[i] a_i + quadratic[i] a_i^2), or its sine. All coefficients are small dyadic fractions.
struct InstanceFunction {
  template <class Number>
  [[nodiscard]] Number evaluate_polynomial(std::span<const Number> arguments, const auto& convert_constant) const {
    Number sum = convert_constant(constant);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (linear[i] != 0 || quadratic[i] != 0) {
        sum = sum + (convert_constant(linear[i]) + convert_constant(quadratic[i]) * arguments[i]) * arguments[i];
      }
    }
    return sum;
  }
  [[nodiscard]] double evaluate(std::span<const double> arguments) const;

  double constant = 0;
  std::vector<double> linear{};
  std::vector<double> quadratic{};
  bool is_sine = false;
};

class Instance {
 public:
  enum class Kind : std::uint8_t {
    /// A Gaussian target; a linear, diagonal gradient; linear functions. Such maps can be inverted symbolically.
    linear,
    /// Like `linear`, with bounded functions, which keep a given density integrable.
    bounded,
    /// Like `linear`, with a constant target, on which ties have positive mass.
    flat,
  };

  Instance(Kind kind, std::uint64_t seed) : kind_{kind}, seed_{seed} {}

  [[nodiscard]] InstanceFunction make_function(const FunctionId& id, std::size_t argument_count) const;
  /// A number in `range` that a double represents exactly, unless `range` is a single point.
  [[nodiscard]] Rational select_parameter(const std::string& name, const Interval& range) const;
  /// Overrides `select_parameter`.
  void set_parameter(const std::string& name, double value) { parameters_[name] = value; }

 private:
  Kind kind_;
  std::uint64_t seed_;
  std::map<std::string, double> parameters_;
};

}  // namespace hastings::prover
