// Dixon's p-adic lifting, entirely in machine words: the matrix and the right side are also expanded in base p.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>

#include "exact/work_budget.hpp"
#include "modular_lu.hpp"
#include "sparse_system.hpp"

namespace hastings {
namespace {

/// The limit on the total size of all numerators.
constexpr double max_solution_bits = 1e9;
constexpr double max_multiplication_count = 2e10;
/// Extra digits that make an incorrect reconstruction unlikely, and allow a small missing factor of the denominator to
/// be recovered.
constexpr std::size_t guard_digit_count = 3;
constexpr unsigned missing_factor_bits = 40;

fmpz* get_raw_numerator(Rational& value) { return fmpq_numref(get_raw(value)); }
const fmpz* get_raw_numerator(const Rational& value) { return fmpq_numref(get_raw(value)); }

/// Visits the base-p digits of an integer, each with the integer's sign.
template <class Visitor>
void for_each_digit(const Rational& value, std::uint64_t prime, const Visitor& visit) {
  Rational quotient = abs(value);
  for (std::size_t digit_index = 0; !quotient.is_zero(); ++digit_index) {
    visit(digit_index, value.get_sign() * static_cast<std::int64_t>(fmpz_fdiv_ui(get_raw_numerator(quotient), prime)));
    fmpz_fdiv_q_ui(get_raw_numerator(quotient), get_raw_numerator(quotient), prime);
  }
}

class PadicLifting {
 public:
  PadicLifting(const SparseSystem& system, const ModularLu& lu, std::uint64_t prime,
               std::span<const Rational> right_side)
      : system_{system}, lu_{lu}, prime_{prime}, right_side_{right_side}, carry_(system.size) {
    for (const Atom& entry : system.entries) {
      for_each_digit(entry.value, prime, [&](std::size_t digit_index, std::int64_t digit) {
        matrix_digits_.resize(std::max(matrix_digits_.size(), digit_index + 1));
        matrix_digits_[digit_index].push_back({entry.from, entry.to, digit});
      });
    }
    std::mt19937_64 engine{prime};
    for (Node row = 0; row < system.size; ++row) {
      for_each_digit(right_side[row], prime, [&](std::size_t digit_index, std::int64_t digit) {
        right_side_digits_.resize(std::max(right_side_digits_.size(), digit_index + 1));
        right_side_digits_[digit_index].push_back({row, 0, digit});
      });
      probe_weights_.push_back(1 + engine() % 1024);
    }
    // p is odd, so Newton's iteration inverts it modulo 2^128, and exact division by p becomes a product.
    for (inverse_prime_ = 1; inverse_prime_ * prime != 1;) {
      inverse_prime_ *= 2 - prime * inverse_prime_;
    }
  }

  [[nodiscard]] std::size_t get_digit_count() const { return solution_digits_.size(); }

  /// Finds the next digit of every unknown.
  void lift_next_digit() {
    const std::size_t digit_index = solution_digits_.size();
    for (const Digit& digit :
         digit_index < right_side_digits_.size() ? right_side_digits_[digit_index] : std::span<const Digit>{}) {
      carry_[digit.row] += digit.value;
    }
    for (std::size_t matrix_digit_index = 1;
         matrix_digit_index <= digit_index && matrix_digit_index < matrix_digits_.size(); ++matrix_digit_index) {
      subtract_product(matrix_digits_[matrix_digit_index], solution_digits_[digit_index - matrix_digit_index]);
    }
    std::vector<std::uint64_t>& next_digits = solution_digits_.emplace_back(system_.size);
    std::ranges::transform(carry_, next_digits.begin(), [&](Int128 value) { return lu_.reduce_modulo_prime(value); });
    lu_.solve_in_place(next_digits);
    subtract_product(matrix_digits_.front(), next_digits);
    Int128 probe = probe_carry_;
    for (Node row = 0; row < system_.size; ++row) {
      carry_[row] = static_cast<Int128>(static_cast<UInt128>(carry_[row]) * inverse_prime_);
      probe += Int128{probe_weights_[row]} * next_digits[row];
    }
    probe_digits_.push_back(static_cast<std::uint64_t>(probe % prime_));
    probe_carry_ = probe / prime_;
  }

  /// One random linear combination of the unknowns gives their common denominator. Given the denominator, each unknown
  /// requires only half as many digits.
  std::optional<ExactSolution> reconstruct_solution() {
    Rational probe;
    const Rational residue =
        from_digits([&](std::size_t digit_index) { return probe_digits_[digit_index]; }, 0, get_digit_count());
    if (fmpq_reconstruct_fmpz(get_raw(probe), get_raw_numerator(residue),
                              get_raw_numerator(get_prime_power(get_digit_count()))) == 0) {
      return std::nullopt;
    }
    const std::size_t required_digit_count = probe.get_bit_length() / (prime_bits - 1) + guard_digit_count;
    if (probe.get_numerator().get_bit_length() + probe.get_denominator().get_bit_length() +
                guard_digit_count * prime_bits >
            get_digit_count() * (prime_bits - 1) ||
        required_digit_count > get_digit_count()) {
      return std::nullopt;
    }
    const Rational modulus = get_prime_power(required_digit_count);
    const Rational max_missing_factor = pow(Rational{2}, missing_factor_bits);
    const Rational max_numerator = floor(modulus / (4 * max_missing_factor));
    ExactSolution solution{{}, probe.get_denominator()};
    for (Node row = 0; row < system_.size; ++row) {
      Rational scaled_residue = solution.denominator *
                                from_digits([&](std::size_t digit_index) { return solution_digits_[digit_index][row]; },
                                            0, required_digit_count);
      fmpz_mod(get_raw_numerator(scaled_residue), get_raw_numerator(scaled_residue), get_raw_numerator(modulus));
      Rational fraction = scaled_residue > max_numerator ? scaled_residue - modulus : scaled_residue;
      if (abs(fraction) > max_numerator) {
        if (fmpq_reconstruct_fmpz_2(get_raw(fraction), get_raw_numerator(scaled_residue), get_raw_numerator(modulus),
                                    get_raw_numerator(max_numerator), get_raw_numerator(max_missing_factor)) == 0) {
          return std::nullopt;
        }
        solution.denominator *= fraction.get_denominator();
        std::ranges::for_each(solution.numerators,
                              [&](Rational& numerator) { numerator *= fraction.get_denominator(); });
      }
      solution.numerators.push_back(fraction.get_numerator());
    }
    return is_solved_by(solution) ? std::optional{std::move(solution)} : std::nullopt;
  }

 private:
  __extension__ using UInt128 = unsigned __int128;
  struct Digit {
    Node row;
    Node column;
    std::int64_t value;
  };

  void subtract_product(const std::vector<Digit>& matrix, const std::vector<std::uint64_t>& x) {
    charge_work(matrix.size(), 2);
    for (const Digit& digit : matrix) {
      carry_[digit.row] -= Int128{digit.value} * static_cast<std::int64_t>(x[digit.column]);
    }
  }

  const Rational& get_prime_power(std::size_t exponent) {
    const auto [entry, is_new] = powers_.try_emplace(exponent);
    if (is_new) {
      fmpz_pow_ui(get_raw_numerator(entry->second), get_raw_numerator(Rational{prime_}), exponent);
    }
    return entry->second;
  }

  template <class GetDigit>
  Rational from_digits(const GetDigit& get_digit, std::size_t begin, std::size_t end) {
    constexpr std::size_t max_base_case_digits = 32;
    Rational result;
    if (end - begin > max_base_case_digits) {
      const std::size_t middle = std::midpoint(begin, end);
      result = from_digits(get_digit, begin, middle);
      fmpz_addmul(get_raw_numerator(result), get_raw_numerator(from_digits(get_digit, middle, end)),
                  get_raw_numerator(get_prime_power(middle - begin)));
      return result;
    }
    std::array<mp_limb_t, max_base_case_digits> limbs{};
    for (std::size_t digit_index = end; digit_index-- > begin;) {
      const auto limb_count = static_cast<mp_size_t>(end - digit_index);
      mpn_mul_1(limbs.data(), limbs.data(), limb_count, prime_);
      mpn_add_1(limbs.data(), limbs.data(), limb_count, get_digit(digit_index));
    }
    fmpz_set_ui_array(get_raw_numerator(result), limbs.data(), max_base_case_digits);
    return result;
  }

  [[nodiscard]] bool is_solved_by(const ExactSolution& solution) const {
    std::vector<Rational> row_sums(system_.size);
    for (const Atom& entry : system_.entries) {
      fmpz_addmul(get_raw_numerator(row_sums[entry.from]), get_raw_numerator(entry.value),
                  get_raw_numerator(solution.numerators[entry.to]));
    }
    return std::ranges::equal(row_sums, right_side_, [&](const Rational& sum, const Rational& expected) {
      return sum == expected * solution.denominator;
    });
  }

  const SparseSystem& system_;
  const ModularLu& lu_;
  std::uint64_t prime_;
  std::span<const Rational> right_side_;
  UInt128 inverse_prime_ = 1;
  /// These three are indexed by the exponent of p.
  std::vector<std::vector<Digit>> matrix_digits_;
  std::vector<std::vector<Digit>> right_side_digits_;
  std::vector<std::vector<std::uint64_t>> solution_digits_;
  /// (right side - matrix * partial solution) / p^k after k digits, without the terms of higher order in p.
  std::vector<Int128> carry_;
  std::vector<std::uint64_t> probe_weights_;
  std::vector<std::uint64_t> probe_digits_;
  Int128 probe_carry_ = 0;
  std::map<std::size_t, Rational> powers_;
};

}  // namespace

std::optional<ExactSolution> solve_exactly(const SparseSystem& system, const EliminationPlan& plan,
                                           std::span<const Rational> right_side) {
  if (plan.multiplication_count > max_multiplication_count) {
    return std::nullopt;
  }
  SparseSystem permuted_system{system.size, {}};
  std::vector<Rational> permuted_right_side(system.size);
  double diagonal_bits = 0;
  double entry_digit_count = 0;
  for (const Atom& entry : system.entries) {
    permuted_system.entries.push_back(
        {plan.elimination_steps[entry.from], plan.elimination_steps[entry.to], entry.value});
    diagonal_bits += entry.from == entry.to ? fmpz_dlog(get_raw_numerator(entry.value)) / std::log(2.0) : 0;
    entry_digit_count += std::ceil(static_cast<double>(entry.value.get_bit_length()) / prime_bits);
  }
  for (Node row = 0; row < system.size; ++row) {
    permuted_right_side[plan.elimination_steps[row]] = right_side[row];
  }
  std::ranges::sort(permuted_system.entries, {}, &Atom::from);

  // The determinant of these matrices is at most the product of their diagonal entries, and rarely much less, which
  // gives `expected_digit_count`. If that exceeds `digit_budget`, a few digits are still tried, in case the solution is
  // small.
  const double work_per_digit = 2 * plan.entry_count + entry_digit_count;
  const double digit_budget =
      std::min(2 * max_solution_bits / prime_bits / system.size, max_multiplication_count / work_per_digit);
  const double expected_digit_count = 2 * diagonal_bits / (prime_bits - 1) + 4 * guard_digit_count;
  const double max_digit_count =
      expected_digit_count <= digit_budget ? digit_budget : std::min(digit_budget, 8.0 * guard_digit_count);

  std::uint64_t prime = (std::uint64_t{1} << prime_bits) - (std::uint64_t{1} << 32U);
  std::optional<ModularLu> lu;
  while (!lu) {
    prime = n_nextprime(prime, 1);
    lu = ModularLu::factor_matrix(permuted_system, prime);
  }
  PadicLifting lifting{permuted_system, *lu, prime, permuted_right_side};
  for (double target_digit_count = 2 * guard_digit_count; target_digit_count <= max_digit_count;
       target_digit_count = target_digit_count < expected_digit_count
                                ? std::min(1.25 * target_digit_count, expected_digit_count)
                                : 1.1 * target_digit_count + 1) {
    while (static_cast<double>(lifting.get_digit_count()) < target_digit_count) {
      lifting.lift_next_digit();
    }
    if (std::optional<ExactSolution> permuted_solution = lifting.reconstruct_solution()) {
      ExactSolution result{{}, permuted_solution->denominator};
      for (const Node step : plan.elimination_steps) {
        result.numerators.push_back(std::move(permuted_solution->numerators[step]));
      }
      return result;
    }
  }
  return std::nullopt;
}

}  // namespace hastings
