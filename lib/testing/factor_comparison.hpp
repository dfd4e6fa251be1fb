// Compares the factors of a log with those of one convention, within the rounding of the log.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>

#include "factor_conventions.hpp"
#include "frequency.hpp"
#include "logged_pairs.hpp"

namespace hastings {

template <class Factor>
class FactorComparison {
 public:
  using Matcher = typename Factor::Matcher;
  using Match = typename Matcher::Match;
  using Conventions = FactorConventions<Factor>;
  using Convention = typename Conventions::Convention;

  /// Every match must have a piece that needs a factor. With `stops_at_mismatch`, the counts are lower bounds.
  /// Throws InputError on a missing factor.
  FactorComparison(Matcher& matcher, Conventions& conventions, Convention convention, std::span<const Match> matches,
                   bool stops_at_mismatch = false);

  /// `expected_factors` names the convention's factors in the verdict.
  [[nodiscard]] Verdict make_verdict(const std::string& expected_factors) const;
  [[nodiscard]] std::size_t get_mismatch_count() const { return mismatches_.count; }

 private:
  using Move = typename Factor::MoveType;
  using Piece = typename Matcher::Piece;
  /// The index of a group, and that of a value among the distinct factors of its pieces.
  using CandidateKey = std::pair<std::size_t, std::size_t>;
  struct Agreement {
    const Move* move;
    /// The maximum error of the logged factor that is indistinguishable from rounding.
    double tolerance;
  };
  struct Mismatches {
    std::size_t count = 0;
    const Match* first_match = nullptr;
  };
  struct MoveCounts {
    std::size_t total_count = 0;
    std::size_t precise_count = 0;
    std::size_t unresolved_count = 0;
  };
  /// The frequency with which the logged factor is that of one group, among pairs that do not determine the group.
  struct Selection {
    Frequency frequency{};
    const Match* example = nullptr;
  };

  void compare_entry(const Match& match);
  [[nodiscard]] double get_logged_error(const Match& match) const;
  [[nodiscard]] std::optional<Agreement> find_agreement(const Match& match) const;
  [[nodiscard]] bool is_near_discontinuity(const Match& match) const;
  void record_agreement(const Match& match, const Agreement& agreement);
  void record_selection(const Match& match);
  [[nodiscard]] Verdict describe_mismatches(const Mismatches& mismatches) const;
  [[nodiscard]] std::optional<Verdict> test_selections() const;

  Matcher& matcher_;
  Conventions& conventions_;
  Convention convention_;
  const AuditOptions& options_;
  Mismatches mismatches_;
  /// Entries that agree only if a state was rounded onto a flat or a boundary.
  Mismatches coincidences_;
  std::vector<double> tolerances_;
  std::map<const Move*, MoveCounts> move_counts_;
  /// Keyed by the candidate and by whether its factor exceeds the mean, so that opposite errors do not cancel.
  std::map<std::pair<CandidateKey, bool>, Selection> selections_;
};

}  // namespace hastings
