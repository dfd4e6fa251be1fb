#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/detail/step/decision_trace.hpp>
#include <hastings/exact/error.hpp>
#include <span>

namespace hastings {
namespace {

constexpr std::size_t max_decision_count = 10'000'000;
constexpr std::uint64_t max_option_count = 100'000'000;
constexpr std::size_t max_formatted_decision_count = 24;

/// The outcome is an integer's value, a choice's index, or for a comparison 1 if the uniform is below the threshold.
std::int64_t convert_to_outcome(const Decision& decision, std::uint64_t option) {
  return static_cast<std::int64_t>(decision.kind == Decision::Kind::integer  ? decision.key + option
                                   : decision.kind == Decision::Kind::choice ? option
                                                                             : 1 - option);
}

std::uint64_t convert_to_option(const Decision& decision, std::int64_t outcome) {
  const auto value = static_cast<std::uint64_t>(outcome);
  return decision.kind == Decision::Kind::integer  ? value - decision.key
         : decision.kind == Decision::Kind::choice ? value
                                                   : 1 - value;
}

/// A negative `threshold` is a logarithm. It is formatted as a logarithm if its exponential would print as 0 or 1.
std::string format_comparison(char relation, double threshold) {
  if (threshold < -700 || (threshold < 0 && threshold > -1e-6)) {
    return fmt::format("log(uniform) {} {:.6g}", relation, threshold);
  }
  return fmt::format("uniform {} {:.{}g}", relation, threshold < 0 ? std::exp(threshold) : threshold,
                     threshold > 1 - 1e-6 ? 17 : 6);
}

std::string format_decision(const Decision& decision, std::uint64_t option) {
  if (decision.kind == Decision::Kind::integer) {
    const auto format_value = [&](std::uint64_t index) {
      return decision.is_unsigned ? std::to_string(decision.key + index)
                                  : std::to_string(convert_to_outcome(decision, index));
    };
    return fmt::format("integer({}, {}) = {}", format_value(0), format_value(decision.last_option),
                       format_value(option));
  }
  return decision.kind == Decision::Kind::choice
             ? fmt::format("choice = {}", option)
             : format_comparison(option == 0 ? '<' : '>', std::bit_cast<double>(decision.key));
}

}  // namespace

void DecisionTrace::start_search(TraceOptions options) {
  if (options.period > options.prefix.size()) {
    throw InputError{
        fmt::format("DecisionTrace::start_search: period must be at most the length of prefix = {}, got {}",
                    options.prefix.size(), options.period)};
  }
  options_ = std::move(options);
  entries_.clear();
  decision_count_ = 0;
  remark_ = {};
}

void DecisionTrace::skip_decision() {
  if (++decision_count_ > max_decision_count) {
    throw_input_error(fmt::format("the step has not terminated after {} draws", max_decision_count));
  }
}

std::uint64_t DecisionTrace::select_option(const Decision& decision) const {
  if (decision.last_option >= max_option_count) {
    throw_input_error(fmt::format("{} to be enumerated, got {}",
                                  decision.kind == Decision::Kind::integer
                                      ? fmt::format("integer: last - first must be below {}", max_option_count)
                                      : fmt::format("choice: the last index must be below {}", max_option_count),
                                  decision.last_option));
  }
  const std::size_t index = entries_.size();
  if (const auto& outcomes = options_.scripted_outcomes) {
    if (index >= outcomes->size()) {
      throw_input_error(
          fmt::format("Branches::replaying: outcomes must have at least {} elements, got {}", index + 1, index));
    }
    return convert_to_option(decision, (*outcomes)[index]);
  }
  if (options_.period == 0) {
    return 0;
  }
  return index < options_.prefix.size() ? options_.prefix[index] : entries_[index - options_.period].option;
}

void DecisionTrace::require_unscripted_option() const {
  if (const auto& outcomes = options_.scripted_outcomes) {
    throw_input_error(fmt::format("Branches::replaying: outcomes[{}] must be a possible outcome of its draw, got {}",
                                  entries_.size(), outcomes->at(entries_.size())));
  }
}

std::vector<std::uint64_t> DecisionTrace::get_options() const {
  std::vector<std::uint64_t> options(entries_.size());
  std::ranges::transform(entries_, options.begin(), &Entry::option);
  return options;
}

std::string DecisionTrace::format_replay() const {
  std::vector<std::int64_t> outcomes;
  std::vector<std::string> descriptions;
  for (const auto& [decision, option] : std::span{entries_}.first(std::min(decision_count_, entries_.size()))) {
    outcomes.push_back(convert_to_outcome(decision, option));
    if (descriptions.size() <= max_formatted_decision_count) {
      descriptions.push_back(descriptions.size() < max_formatted_decision_count ? format_decision(decision, option)
                                                                                : "...");
    }
  }
  return fmt::format("Branches::replaying({{{}}}){}{}{}{}", fmt::join(outcomes, ", "), outcomes.empty() ? "" : ": ",
                     fmt::join(descriptions, ", "), remark_.empty() ? "" : "; ", remark_);
}

void DecisionTrace::throw_input_error(const std::string& cause) const {
  throw InputError{cause + ", after " + format_replay()};
}

void DecisionTrace::throw_impure_step_error() const {
  throw_input_error(
      "the step depends on more than its state and this source; store any cache or counter in the state, or use "
      "followed(...). A replay diverged");
}

}  // namespace hastings
