// Matchers for the bounds of an Amount.
#pragma once

#include <gmock/gmock.h>

#include <hastings/exact/amount.hpp>

namespace hastings {

MATCHER_P(Encloses, expected,
          "has bounds that contain " + testing::PrintToString(Amount{expected}.to_decimal_string())) {
  *result_listener << arg.to_decimal_string();
  return arg.is_finite() && arg.get_lower_bound() <= expected && expected <= arg.get_upper_bound();
}

MATCHER_P(HasRelativeErrorBelow, max_error, "") {
  *result_listener << arg.to_decimal_string();
  return arg.get_relative_error() < max_error;
}

}  // namespace hastings
