// Functions on S or S x S, defined at every point: densities, Radon-Nikodym derivatives, acceptance probabilities.
//
// A function is a formula in tables and expressions, and is evaluated lazily. A density with respect to (first
// marginal)^2 is a formula in three tables; the product of the marginal with itself is never built.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <hastings/detail/measure/piece_table.hpp>
#include <hastings/expression/expression.hpp>
#include <hastings/geometry/set.hpp>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

namespace hastings {

class Function {
 public:
  /// Receives the value and rank of each argument at a point or on a cell. On a cell, a zero value is identically zero.
  using Formula = std::function<RankedValue(std::span<const RankedValue>)>;

  Function(Space space, std::shared_ptr<const PieceTable> table);
  Function(Space space, Expression expression);
  /// A constant function. Without this overload, the literal 0 would also match `table`, as a null pointer.
  template <std::integral Integer>
  Function(Space space, Integer constant) : Function{std::move(space), Expression{constant}} {}
  /// The arguments must share one space, and there must be at least one.
  Function(std::vector<Function> arguments, Formula formula);

  [[nodiscard]] const Space& space() const { return space_; }
  /// From f on S: (x, x') -> f(x), and (x, x') -> f(x').
  [[nodiscard]] Function apply_to_current() const { return shift_coordinates(space_.pairs(), 0); }
  [[nodiscard]] Function apply_to_proposed() const { return shift_coordinates(space_.pairs(), space_.size()); }
  /// From f on S x S: (x, x') -> f(x', x).
  [[nodiscard]] Function swap_arguments() const { return shift_coordinates(space_, space_.get_state_size()); }

  /// Throws InputError where the function is undefined.
  [[nodiscard]] Rational operator()(const Point& point) const;
  [[nodiscard]] Rational operator()(const Rational& x) const { return (*this)(Point{x}); }
  [[nodiscard]] Rational operator()(const Rational& x, const Rational& y) const { return (*this)(Point{x, y}); }

 private:
  friend class Evaluator;
  struct Combination {
    std::vector<Function> arguments;
    Formula formula;
  };
  using Source = std::variant<std::shared_ptr<const PieceTable>, std::shared_ptr<const Expression>,
                              std::shared_ptr<const Combination>>;

  [[nodiscard]] Function shift_coordinates(Space space, std::size_t shift) const;

  Space space_;
  Source source_;
  std::size_t shift_ = 0;
};

// Arithmetic is pointwise, whatever the dimensions of the pieces that the operands' values come from. So
// with_density(base, f + g) = with_density(base, f) + with_density(base, g) for every base, whereas a quotient of two
// `get_density()` results is not a derivative where a mass meets a density; use `radon_nikodym` for that.
//
// A quotient is undefined where its divisor is 0, even if its dividend is 0 too. That is an error only when the
// function is evaluated there, or is integrated against a measure with mass there. A product is 0 where either factor
// is 0, even if the other is undefined, so f * (1 / g) is the quotient with 0/0 = 0.
//
// Ranks add in a product, as for a product of densities. Every other result has rank 0.

Function operator+(const Function& a, const Function& b);
Function operator-(const Function& a, const Function& b);
Function operator*(const Function& a, const Function& b);
Function operator/(const Function& a, const Function& b);
Function operator-(const Function& function);
Function min(const Function& a, const Function& b);
Function max(const Function& a, const Function& b);
Function abs(const Function& function);

// Either operand may be a number or an Expression.
inline Function operator+(const Function& a, const Expression& b) { return a + Function{a.space(), b}; }
inline Function operator-(const Function& a, const Expression& b) { return a - Function{a.space(), b}; }
inline Function operator*(const Function& a, const Expression& b) { return a * Function{a.space(), b}; }
/// Throws InputError if `b` is the constant 0.
Function operator/(const Function& a, const Expression& b);
inline Function operator+(const Expression& a, const Function& b) { return Function{b.space(), a} + b; }
inline Function operator-(const Expression& a, const Function& b) { return Function{b.space(), a} - b; }
inline Function operator*(const Expression& a, const Function& b) { return Function{b.space(), a} * b; }
inline Function operator/(const Expression& a, const Function& b) { return Function{b.space(), a} / b; }
inline Function min(const Function& a, const Expression& b) { return min(a, Function{a.space(), b}); }
inline Function max(const Function& a, const Expression& b) { return max(a, Function{a.space(), b}); }
inline Function min(const Expression& a, const Function& b) { return min(b, a); }
inline Function max(const Expression& a, const Function& b) { return max(b, a); }

/// 1 on `set`, and 0 elsewhere.
Function make_indicator(const Set& set);

}  // namespace hastings
