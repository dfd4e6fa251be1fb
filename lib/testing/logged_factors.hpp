// Checks that all factors of a log follow one convention that satisfies detailed balance.
#pragma once

#include <hastings/verdict/verdict.hpp>
#include <span>

namespace hastings {

/// Every match must have a piece that needs a factor. The verdict also fails if the model's coded factors are
/// incorrect.
template <class Factor>
Verdict judge_logged_factors(typename Factor::Matcher& matcher,
                             std::span<const typename Factor::Matcher::Match> matches, bool has_target);

}  // namespace hastings
