#include <hastings/detail/prover/unknowns.hpp>
#include <hastings/exact/error.hpp>

namespace hastings {
namespace {

/// For an unknown that is used on a scalar type without a current environment. In traced code, the caller continues
/// with an arbitrary value.
void prevent_proof_or_throw(const char* type_name, const std::string& name) {
  StepEnvironment<Symbolic>* const environment = StepEnvironment<Symbolic>::get_current();
  if (environment == nullptr) {
    throw InputError{std::string{type_name} + ": " + quote_text(name) +
                     " has a value only while a check runs a step or a log density"};
  }
  environment->draw_bits();
}

}  // namespace

Parameter::Parameter(std::string name, Interval range) : name_{std::move(name)}, range_{std::move(range)} {
  if (!range_.contains(get_midpoint(range_))) {
    throw InputError{"Parameter: the range of " + quote_text(name_) + " must not be empty, got the bounds " +
                     range_.lower.value.to_string() + " and " + range_.upper.value.to_string()};
  }
}

template <class Scalar>
Scalar Parameter::look_up_value() const {
  if (StepEnvironment<Scalar>* const environment = StepEnvironment<Scalar>::get_current()) {
    return environment->get_parameter(name_, range_);
  }
  prevent_proof_or_throw("Parameter", name_);
  return get_midpoint(range_).to_double();
}
template double Parameter::look_up_value<double>() const;
template Symbolic Parameter::look_up_value<Symbolic>() const;

template <class Scalar>
Scalar UnknownFunction::evaluate_at(std::span<const Scalar> arguments) const {
  if (StepEnvironment<Scalar>* const environment = StepEnvironment<Scalar>::get_current()) {
    return environment->call_function(name_, arguments);
  }
  prevent_proof_or_throw("UnknownFunction", name_);
  return 0.5;
}
template double UnknownFunction::evaluate_at(std::span<const double>) const;
template Symbolic UnknownFunction::evaluate_at(std::span<const Symbolic>) const;

}  // namespace hastings
