#include "logged_pairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "geometry/notation.hpp"

namespace hastings {
namespace {

/// The relative error of a state after a few operations.
constexpr double double_arithmetic_error = 1e-13;
constexpr double single_arithmetic_error = 2 * static_cast<double>(std::numeric_limits<float>::epsilon());
constexpr double coarse_relative_error = 1e-3;
/// A smaller error, relative to the distance between x and x', has no detectable effect on the law of a move.
constexpr double negligible_move_error = 1e-5;

}  // namespace

LoggedPairs::LoggedPairs(const ProposalLog& log, const AuditOptions& options, Space space,
                         const std::vector<std::string>& move_names, bool is_sweep)
    : log_{log}, options_{options}, space_{std::move(space)}, state_size_{space_.size()}, is_sweep_{is_sweep} {
  exact_segment_.coordinates.resize(2 * state_size_);
  for (const ProposalLog::Segment& segment : log.segments) {
    if (segment.coordinates.size() != 2 * state_size_) {
      throw InputError{fmt::format("a segment of the log has {} coordinate precisions, expected {}",
                                   segment.coordinates.size(), 2 * state_size_)};
    }
  }
  for (const std::string& name : move_names) {
    if (std::ranges::count(move_names_, name) == 0) {
      move_names_.push_back(name);
    }
  }
  for (const ProposalLog::Entry& entry : log.entries) {
    logged_names_.insert(entry.proposal.move);
  }
  uses_move_names_ = logged_names_ != std::set<std::string>{""} && move_names_ != std::vector<std::string>{""};
  if (!uses_move_names_ && is_sweep) {
    throw InputError{{log.file, 1}, "the model is a sweep, so the log needs the column \"move\""};
  }
}

std::vector<std::string> LoggedPairs::find_unlogged_moves() const {
  std::vector<std::string> result;
  std::ranges::copy_if(move_names_, std::back_inserter(result),
                       [&](const std::string& name) { return uses_move_names_ && !is_move_logged(name); });
  return result;
}

const ProposalLog::Segment& LoggedPairs::get_segment(std::size_t entry_index) const {
  const auto next_segment =
      std::ranges::upper_bound(log_.segments, entry_index, {}, &ProposalLog::Segment::first_entry_index);
  return next_segment == log_.segments.begin() ? exact_segment_ : *std::prev(next_segment);
}

double LoggedPairs::compute_error(std::size_t entry_index, std::size_t variable, double value, double magnitude) const {
  const ProposalLog::Precision& precision = get_segment(entry_index).coordinates[variable];
  const double relative_error =
      options_.tolerance > AuditOptions::default_tolerance ? options_.tolerance : double_arithmetic_error;
  return std::max(relative_error, precision.is_single_precision ? single_arithmetic_error : 0) * magnitude +
         precision.get_rounding_error(value);
}

RoundedPair LoggedPairs::read_pair(std::size_t entry_index) const {
  const ProposalLog::Entry& entry = log_.entries[entry_index];
  if (entry.from.size() != state_size_ || entry.proposal.to.size() != state_size_) {
    throw InputError{fmt::format("the current and proposed states must have {} coordinates, got {} and {}", state_size_,
                                 entry.from.size(), entry.proposal.to.size())};
  }
  if (uses_move_names_ && std::ranges::count(move_names_, entry.proposal.move) == 0) {
    throw InputError{"the model has no move " + quote_text(entry.proposal.move) +
                     format_suggestion(entry.proposal.move, move_names_)};
  }
  RoundedPair pair{entry.from, std::vector<double>(2 * state_size_)};
  pair.values.insert(pair.values.end(), entry.proposal.to.begin(), entry.proposal.to.end());
  const bool has_tolerance = options_.tolerance > AuditOptions::default_tolerance;
  for (std::size_t i = 0; i < state_size_; ++i) {
    const Coordinate& coordinate = space_.get_coordinate(i);
    const double value = pair.values[i];
    if (!std::isfinite(value) ||
        (coordinate.is_finite() && (value != std::floor(value) || value < static_cast<double>(coordinate.first) ||
                                    value > static_cast<double>(coordinate.last)))) {
      throw InputError{fmt::format("{} = {} is not a valid value for a current state", coordinate.name, value)};
    }
    if (coordinate.is_finite()) {
      continue;
    }
    const double proposed = pair.values[state_size_ + i];
    const double magnitude = std::max(std::abs(value), std::isfinite(proposed) ? std::abs(proposed) : 0);
    for (const std::size_t k : {i, state_size_ + i}) {
      pair.errors[k] = compute_error(entry_index, k, pair.values[k], magnitude);
      pair.is_rounded = pair.is_rounded || has_tolerance ||
                        !get_segment(entry_index).coordinates[k].description.empty() ||
                        (proposed != value && pair.errors[k] > negligible_move_error * std::abs(proposed - value));
    }
  }
  return pair;
}

std::optional<RoundedPair> LoggedPairs::widen_integer_errors(
    std::size_t entry_index, const RoundedPair& pair, const std::function<bool(std::size_t)>& is_continuous) const {
  if (log_.segments.empty()) {
    return std::nullopt;
  }
  const std::vector<ProposalLog::Precision>& precisions = get_segment(entry_index).coordinates;
  const auto is_exact_integer = [&](std::size_t index) {
    const double value = pair.values[index];
    return value == std::floor(value) && precisions[index].get_rounding_error(value) == 0;
  };
  std::optional<RoundedPair> result;
  for (std::size_t i = 0; i < state_size_; ++i) {
    if (!space_.get_coordinate(i).is_finite() && is_exact_integer(state_size_ + i) && is_continuous(state_size_ + i)) {
      RoundedPair& widened = result ? *result : result.emplace(pair);
      widened.errors[i] += is_exact_integer(i) ? 0.5 : 0;
      widened.errors[state_size_ + i] += 0.5;
      widened.is_rounded = true;
    }
  }
  return result;
}

void LoggedPairs::record_rounding(const RoundedPair& pair, const FlatCounter& count_near_flats) {
  if (!pair.is_rounded || !are_finite(pair.values)) {
    return;
  }
  const double relative_error = pair.get_relative_error();
  coarse_count_ += relative_error > std::max(coarse_relative_error, 2 * options_.tolerance) ? 1U : 0U;
  // If the density of the states is locally constant, each term exceeds the expected count of coincidences tenfold.
  constexpr double neighborhood_radius = 11;
  max_coincidence_count_ += 20 * std::min(relative_error, coarse_relative_error);
  for (const std::size_t offset : {std::size_t{0}, state_size_}) {
    const std::span<const double> state = std::span{pair.values}.subspan(offset, state_size_);
    const std::span<const double> errors = std::span{pair.errors}.subspan(offset, state_size_);
    std::vector<double> radii(state_size_);
    std::ranges::transform(errors, radii.begin(), [](double error) { return neighborhood_radius * error; });
    const std::size_t count = count_near_flats(state, radii);
    max_coincidence_count_ += count > 0 && count > count_near_flats(state, errors) ? 1 : 0;
  }
}

Verdict::Outcome LoggedPairs::judge_coincidence_count(std::size_t count) const {
  const double ratio = static_cast<double>(count) / max_coincidence_count_;
  return ratio <= 1                           ? Verdict::Outcome::holds
         : ratio <= 10 || has_coarse_states() ? Verdict::Outcome::undecided
                                              : Verdict::Outcome::fails;
}

Verdict LoggedPairs::refute_entry(std::size_t entry_index, std::string reason) const {
  const ProposalLog::Entry& entry = log_.entries[entry_index];
  // The shortest decimal representation, as in the log.
  const auto to_decimal = [](double value) { return Rational::parse(fmt::format("{}", value)).value(); };
  Point point;
  std::ranges::transform(entry.from, std::back_inserter(point), to_decimal);
  // A non-finite proposed state is not a Point, so it is reported in the note on the row.
  const bool is_finite = are_finite(entry.proposal.to);
  if (is_finite) {
    std::ranges::transform(entry.proposal.to, std::back_inserter(point), to_decimal);
  }
  Verdict verdict =
      Verdict::make_refuted(std::move(reason), {.space = is_finite ? space_.pairs() : space_, .point = point});
  if (uses_move_names_) {
    verdict.set_move({entry.proposal.move});
  }
  std::string row =
      log_.file.empty() ? fmt::format("proposal {}", entry_index + 1) : Location{log_.file, entry.line}.to_string();
  if (!is_finite) {
    row += fmt::format(", which proposes ({})", fmt::join(entry.proposal.to, ", "));
  }
  return verdict.weaken_evidence(Evidence::tolerance).add_note(Verdict::Note::Topic::row, std::move(row));
}

std::string LoggedPairs::format_precision() const {
  const Space pairs = space_.pairs();
  std::map<std::string, std::set<std::size_t>> columns_by_description;
  for (const ProposalLog::Segment& segment : log_.segments) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      columns_by_description[segment.coordinates[i].description].insert(i);
    }
    columns_by_description[segment.log_factor.description].insert(pairs.size());
  }
  columns_by_description.erase("");
  std::vector<std::string> parts;
  for (const auto& [description, columns] : columns_by_description) {
    std::vector<std::string> names;
    std::ranges::transform(columns, std::back_inserter(names),
                           [&](std::size_t i) { return i < pairs.size() ? pairs.get_names()[i] : "log_factor"; });
    parts.push_back(fmt::format("{} ({})", fmt::join(names, ", "), description));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

void LoggedPairs::run_with_entry_location(std::size_t entry_index, const std::function<void()>& action) const {
  run_with_location({log_.file, log_.entries[entry_index].line},
                    log_.file.empty() ? fmt::format("proposal {}", entry_index + 1) : "this row", action);
}

}  // namespace hastings
