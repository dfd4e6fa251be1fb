// The decisions of one run of a step, which is one path in its decision tree.
//
// The tree is searched depth first by running the step repeatedly. Each run replays the recorded decisions, of which
// the last has advanced to its next option, and records any further ones. The trace has no weights: see PathEnumerator.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

/// A point at which a run forks into the options 0, ..., last_option. A pure step repeats it when it is replayed.
struct Decision {
  enum class Kind : std::uint8_t { integer, comparison, choice };

  /// Option i is the value first + i, modulo 2^64. The options have equal weights.
  static Decision make_integer(std::uint64_t first, std::uint64_t last, bool is_unsigned = false) {
    return {Kind::integer, is_unsigned, last - first, first};
  }
  /// Option 0 is "uniform < threshold". A negative `threshold` is the logarithm of a probability.
  static Decision make_comparison(double threshold) {
    return {Kind::comparison, false, 1, std::bit_cast<std::uint64_t>(threshold)};
  }
  /// Any other fork. `key` can identify it further, for example as a hash of its weights.
  static Decision make_choice(std::uint64_t option_count, std::uint64_t key = 0) {
    return {Kind::choice, false, option_count - 1, key};
  }

  friend bool operator==(const Decision&, const Decision&) = default;

  Kind kind;
  /// Whether the values of an integer are formatted as unsigned.
  bool is_unsigned;
  std::uint64_t last_option;
  std::uint64_t key;
};

/// By default, a search starts at the first option of every decision and has no depth limit.
struct TraceOptions {
  /// A run with more decisions is truncated: the further ones are not recorded, so their options are not searched.
  std::size_t max_depth = std::numeric_limits<std::size_t>::max();
  /// If `period` is positive, the first run takes the options in `prefix` and then repeats the last `period` of them.
  std::vector<std::uint64_t> prefix{};
  std::size_t period = 0;
  /// The outcomes that the first run must take, as `format_replay` prints them.
  std::optional<std::vector<std::int64_t>> scripted_outcomes{};
};

class DecisionTrace {
 public:
  /// Discards the recorded decisions. Throws InputError if `options.period` exceeds the length of `options.prefix`.
  void start_search(TraceOptions options);

  // During a run, each decision is replayed, or else skipped at the maximum depth, or else recorded.

  [[nodiscard]] bool is_replaying() const { return decision_count_ < entries_.size(); }
  /// Returns the recorded option. Throws InputError unless `decision` is the recorded one.
  std::uint64_t replay_decision(const Decision& decision) {
    const Entry& entry = entries_[decision_count_++];
    if (entry.decision != decision) {
      throw_impure_step_error();
    }
    return entry.option;
  }
  [[nodiscard]] bool is_at_max_depth() const { return decision_count_ >= options_.max_depth; }
  /// Throws InputError if the run has so many decisions that it is unlikely to terminate.
  void skip_decision();
  /// The option that the TraceOptions select for a new decision. It can be out of range.
  [[nodiscard]] std::uint64_t select_option(const Decision& decision) const;
  /// Called if the selected option is impossible. Throws InputError if it is scripted; otherwise the caller may take
  /// any possible option.
  void require_unscripted_option() const;
  void record_decision(const Decision& decision, std::uint64_t option) {
    entries_.push_back({decision, option});
    ++decision_count_;
  }
  /// `remark` is appended to `format_replay` until the run is finished. Its characters must outlive the run.
  void set_remark(std::string_view remark) { remark_ = remark; }

  // These are called between runs.

  /// Rewinds to the first decision. Throws InputError if the run ended before it had replayed every decision.
  void finish_run() {
    if (is_replaying()) {
      throw_impure_step_error();
    }
    decision_count_ = 0;
    remark_ = {};
  }
  /// Advances the last decision that has another option, and discards the later ones. Returns false if there is none.
  bool advance_last_decision() {
    for (; !entries_.empty(); entries_.pop_back()) {
      if (Entry& entry = entries_.back(); entry.option < entry.decision.last_option) {
        ++entry.option;
        return true;
      }
    }
    return false;
  }

  /// The number of decisions of the current run so far, including skipped ones.
  [[nodiscard]] std::size_t get_decision_count() const { return decision_count_; }
  [[nodiscard]] bool is_truncated() const { return decision_count_ > options_.max_depth; }
  /// The number of recorded decisions.
  [[nodiscard]] std::size_t get_depth() const { return entries_.size(); }
  [[nodiscard]] const Decision& get_last_decision() const { return entries_.back().decision; }
  [[nodiscard]] std::uint64_t get_last_option() const { return entries_.back().option; }
  [[nodiscard]] std::vector<std::uint64_t> get_options() const;
  /// For example, "Branches::replaying({2, 1}): integer(0, 2) = 2, uniform < 0.5".
  [[nodiscard]] std::string format_replay() const;
  /// The message is `cause`, followed by `format_replay`.
  [[noreturn]] void throw_input_error(const std::string& cause) const;

 private:
  struct Entry {
    Decision decision;
    std::uint64_t option;
  };

  [[noreturn]] void throw_impure_step_error() const;

  TraceOptions options_;
  std::vector<Entry> entries_;
  std::size_t decision_count_ = 0;
  std::string_view remark_;
};

}  // namespace hastings
