// The scalar on which a step is traced, and the primitive operations from which symbolic.hpp defines all others.
#pragma once

#include <concepts>
#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <type_traits>

namespace hastings {

/// A real number as a function of the state and the draws, or an infinity or NaN. A comparison forks the trace. Outside
/// a trace, it computes as a double does.
class Symbolic {
 public:
  enum class Operation : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,
    pow,
    exp,
    log,
    sqrt,
    abs,
    floor,
    lgamma,
    erf,
    sin,
    cos,
  };
  enum class Relation : std::uint8_t { less, less_equal, equal };

  Symbolic() = default;
  // NOLINTBEGIN(google-explicit-constructor): generic code mixes scalars with constants
  template <class Number>
  requires std::is_arithmetic_v<Number> Symbolic(Number value) : constant_{static_cast<double>(value)} {}
  Symbolic(const Rational& value);
  // NOLINTEND(google-explicit-constructor)

  /// The exact value of pi.
  static Symbolic get_pi();
  /// `right` is ignored by a unary operation.
  static Symbolic apply_operation(Operation operation, const Symbolic& left, const Symbolic& right = 0);
  /// False if either operand is NaN.
  static bool test_relation(Relation relation, const Symbolic& left, const Symbolic& right);

  /// A conversion to a floating-point type prevents a proof, unless the value is a constant. A conversion to an integer
  /// type truncates, and forks the trace on each possible value.
  template <class Number>
  requires std::is_arithmetic_v<Number>
  explicit operator Number() const {
    if constexpr (std::same_as<Number, bool>) {
      return !test_relation(Relation::equal, *this, 0);
    } else if constexpr (std::integral<Number>) {
      const double magnitude = apply_operation(Operation::floor, apply_operation(Operation::abs, *this)).to_double();
      return static_cast<Number>(magnitude != 0 && test_relation(Relation::less, *this, 0) ? -magnitude : magnitude);
    } else {
      return static_cast<Number>(to_double());
    }
  }

 private:
  friend struct SymbolicAccess;

  [[nodiscard]] double to_double() const;

  /// The value, if `run_id_` is 0.
  double constant_ = 0;
  std::uint32_t node_index_ = 0;
  /// Identifies the run of the step whose tape has the node.
  std::uint32_t run_id_ = 0;
};

}  // namespace hastings
