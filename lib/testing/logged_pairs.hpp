// The entries of a log as rounded pairs of states, and the verdicts that refer to them.
#pragma once

#include <cstddef>
#include <hastings/testing/audit.hpp>
#include <set>
#include <string>
#include <vector>

#include "rounded_pair.hpp"

namespace hastings {

class LoggedPairs {
 public:
  /// `move_names` may have duplicates. Throws InputError if `is_sweep` and the log has no move names.
  LoggedPairs(const ProposalLog& log, const AuditOptions& options, Space space,
              const std::vector<std::string>& move_names, bool is_sweep);

  [[nodiscard]] const ProposalLog& get_log() const { return log_; }
  [[nodiscard]] const AuditOptions& get_options() const { return options_; }
  [[nodiscard]] const Space& get_space() const { return space_; }
  /// Whether the model has several distinct steps.
  [[nodiscard]] bool is_sweep() const { return is_sweep_; }
  /// Whether both the log and the model name their moves.
  [[nodiscard]] bool uses_move_names() const { return uses_move_names_; }
  /// Empty unless `uses_move_names()`.
  [[nodiscard]] std::string get_move_name(std::size_t entry_index) const {
    return uses_move_names_ ? log_.entries[entry_index].proposal.move : "";
  }
  [[nodiscard]] bool is_move_logged(const std::string& name) const { return logged_names_.contains(name); }
  [[nodiscard]] std::vector<std::string> find_unlogged_moves() const;
  [[nodiscard]] bool is_move_of_entry(const std::string& name, std::size_t entry_index) const {
    return !uses_move_names_ || name == log_.entries[entry_index].proposal.move;
  }
  [[nodiscard]] const ProposalLog::Segment& get_segment(std::size_t entry_index) const;

  /// The error with which the entry would log `value` for a real variable, after arithmetic on numbers up to
  /// `magnitude`.
  [[nodiscard]] double compute_error(std::size_t entry_index, std::size_t variable, double value,
                                     double magnitude) const;
  /// Throws InputError on an invalid current state or move name.
  [[nodiscard]] RoundedPair read_pair(std::size_t entry_index) const;
  /// If a variable of x' that `is_continuous` has a column of integers that was read as exact, returns `pair` with its
  /// errors increased by 1/2.
  [[nodiscard]] std::optional<RoundedPair> widen_integer_errors(
      std::size_t entry_index, const RoundedPair& pair, const std::function<bool(std::size_t)>& is_continuous) const;

  /// Returns the number of the model's flats that are within the errors of a state.
  using FlatCounter = std::function<std::size_t(std::span<const double> state, std::span<const double> errors)>;
  /// Must be called once for each entry, before the next two members.
  void record_rounding(const RoundedPair& pair, const FlatCounter& count_near_flats);
  /// Whether `count` entries can have a generic point that was rounded onto a flat, given the number of states just
  /// beyond the rounding error of a flat.
  [[nodiscard]] Verdict::Outcome judge_coincidence_count(std::size_t count) const;
  /// Whether most states have a relative error above 1e-3 and above the tolerance.
  [[nodiscard]] bool has_coarse_states() const { return 2 * coarse_count_ > log_.entries.size(); }

  /// If non-empty, the reason why some entries may be outside the support although they have a match.
  [[nodiscard]] const std::string& get_support_limitation() const { return support_limitation_; }
  void set_support_limitation(const std::string& reason) { support_limitation_ = reason; }

  /// A failed verdict whose witness is the entry.
  [[nodiscard]] Verdict refute_entry(std::size_t entry_index, std::string reason) const;
  /// "x, x' (6 decimal places)", or an empty string if no column is rounded.
  [[nodiscard]] std::string format_precision() const;
  /// Calls `action`, and adds the entry's location to an InputError from it.
  void run_with_entry_location(std::size_t entry_index, const std::function<void()>& action) const;

 private:
  const ProposalLog& log_;
  const AuditOptions& options_;
  Space space_;
  std::size_t state_size_;
  bool is_sweep_;
  std::vector<std::string> move_names_;
  std::set<std::string> logged_names_;
  bool uses_move_names_ = false;
  ProposalLog::Segment exact_segment_;
  std::string support_limitation_;
  std::size_t coarse_count_ = 0;
  double max_coincidence_count_ = 2;
};

}  // namespace hastings
