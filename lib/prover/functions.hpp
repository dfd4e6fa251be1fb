// The functions on forms. A result equals the function's value almost everywhere on `region`. A function that may be
// undefined on a part of it with positive measure throws Unsupported.
#pragma once

#include "prover/region.hpp"

namespace hastings::prover {

/// Requires that `product` is not 0.
Form invert_product(const Term& product);
/// log |product|, with the same requirement.
Form compute_product_log(const Term& product);
Form compute_reciprocal(const Form& form, const GuardedRegion& region);
Form compute_quotient(const Form& dividend, const Form& divisor, const GuardedRegion& region);
Form compute_integer_power(const Form& base, std::int64_t exponent, const GuardedRegion& region);

/// log |form|
Form compute_log_abs(const Form& form, const GuardedRegion& region);
Form compute_exp(const Form& form, const GuardedRegion& region);
/// |base|^exponent
Form compute_abs_power(const Form& base, const Form& exponent, const GuardedRegion& region);
Form compute_sign(const Form& form, const GuardedRegion& region);
Form compute_abs(const Form& form, const GuardedRegion& region);
/// log |Gamma(form)|
Form compute_lgamma(const Form& form, const GuardedRegion& region);
Form compute_erf(const Form& form);
Form compute_sin(const Form& form);
Form compute_cos(const Form& form);
Form make_call(FunctionId function, std::vector<Form> arguments);
Form instantiate_function(const Instance& instance, const FunctionId& function, const std::vector<Form>& arguments);
Form make_pi();
Form compute_log_pi();

/// Whether `form` is log |p| for a product p that is identically 1 or -1. `is_zero` misses that if the factors have
/// roots, since they do not factor uniquely: (1 + sqrt(x)) (1 - sqrt(x)) = 1 - x.
bool is_log_of_unit(const Form& form);

/// The condition that `form` has one of `signs`.
Guard make_guard(const Form& form, Signs signs, const GuardedRegion& region);
/// The same for a product of powers, which is not expanded.
Guard make_guard(const std::vector<std::pair<Form, Rational>>& factors, Signs signs, const GuardedRegion& region);
/// Removes the factors whose sign is known on `region`.
Guard restrict_guard(const Guard& guard, const GuardedRegion& region);

}  // namespace hastings::prover
