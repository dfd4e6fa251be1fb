// Tests whether logged proposals follow a model's law, given their current states.
//
// The conditional distribution functions of correct proposals are independent and uniform, whatever the current states
// are. So they are also uniform on any subset that is selected by the current state, which detects errors that cancel
// over the whole log.
#pragma once

#include <cstddef>
#include <hastings/testing/audit.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "logged_pairs.hpp"
#include "proposal_index.hpp"
#include "uniformity.hpp"

namespace hastings {

class ProposalLaw {
 public:
  /// An event whose count is compared with its expectation.
  struct Finding {
    std::string move;
    /// The subset of the proposals, as in " from x < 0.5"; empty for all.
    std::string condition;
    std::string event;
    Frequency frequency;
    /// An entry of the log that contributes to the discrepancy.
    std::size_t entry_index = 0;
    /// If false, `event` describes a moment, and `frequency` has only its trial count.
    bool is_frequency = true;
  };

  /// A proposal with x' != x.
  struct Draw {
    const OutgoingProposals& outgoing;
    /// The probability of each piece of `outgoing`, given that a piece of the entry's move is selected.
    std::vector<double> probabilities;
    std::size_t piece_index;
    /// The conditional distribution functions within the selected piece.
    std::vector<double> cdf_values;
    double rounding_error;
  };
  /// `uniform` is a uniform random number, which replaces the distribution function of an atom.
  void add_draw(std::size_t entry_index, const std::string& move, const Draw& draw, double uniform);
  /// Declares the values that `add_values` records for `move`, and returns the index of their group. Each is uniform
  /// under the model.
  std::size_t declare_values(const std::string& move, const std::vector<std::string>& names, bool are_independent);
  void add_values(std::size_t group_index, std::size_t entry_index, std::size_t flat_index,
                  std::span<const UniformRange> values);
  /// Records whether `event` occurred in an entry whose x is on the flat `flat_index`. If the outcome contributes to
  /// the probability, `bias` is the resulting change, which a finding omits.
  void add_event(std::size_t entry_index, const std::string& move, std::size_t flat_index, const std::string& event,
                 bool has_occurred, double min_probability, double max_probability, double bias = 0);

  /// What the observations cover.
  struct Coverage {
    std::size_t entry_count = 0;
    /// The expected number of entries that rounding makes uninformative.
    double unresolved_count = 0;
    /// Whether a coordinate that is drawn continuously has a column of integers.
    bool has_integer_draws = false;
    /// Whether some values are ranks among simulated proposals.
    bool has_ranks = false;
    /// The number of entries of the least frequent move, if some moves have no observations of draws.
    std::optional<std::size_t> min_move_count{};
    /// If non-empty, the reason why the verdict cannot be a pass.
    std::string limitation{};
  };
  [[nodiscard]] Verdict make_verdict(const LoggedPairs& pairs, const Coverage& coverage) const;

 private:
  struct Result {
    MultipleTest<Finding> tests;
    bool is_significant = false;
    /// For every move, a change of `sampling_error` + `rounding_error` in the probability of an interval that
    /// Uniformity tests is detected with probability at least 1 - max_miss_rate.
    double sampling_error = 0;
    double rounding_error = 0;
    /// The number of draws of the least frequent move.
    std::size_t min_draw_count = 0;
  };
  struct Observation {
    std::size_t entry_index;
    std::size_t flat_index;
    /// The value of a distribution function, or the indicator of an event.
    double value;
    /// The rounding error of a distribution function, or half the width of the range of an event's probability.
    double error;
    /// For an event, the midpoint of that range.
    double probability = 0;
    double bias = 0;
  };
  using Subset = std::vector<const Observation*>;
  struct Statistic {
    friend bool operator<(const Statistic& a, const Statistic& b) {
      return std::tie(a.move, a.name, a.group_index) < std::tie(b.move, b.name, b.group_index);
    }
    /// The error of an estimate is small, and that of a range bounds its value.
    enum class Kind : std::uint8_t { event, estimate, range };

    std::string move;
    std::string name;
    Kind kind;
    std::size_t group_index = 0;
  };
  struct ValueGroup {
    std::string move;
    std::vector<std::string> names;
    bool are_independent;
    /// Values of `observations_`: one for each name, and then those of their sums and differences.
    std::vector<std::vector<Observation>*> observations{};
  };
  /// The number of times that one move selected each piece from one flat.
  struct PieceCounts {
    const OutgoingProposals* outgoing = nullptr;
    std::vector<Frequency> frequencies;
    std::vector<std::size_t> entry_indices;
    std::uint64_t trial_count = 0;
  };
  struct MoveRecord {
    std::size_t draw_count = 0;
    double rounding_error_sum = 0;
    /// Keyed by the flat index.
    std::map<std::size_t, PieceCounts> piece_counts;
    /// Values of `observations_`, in the order in which `add_draw` appends to them.
    std::vector<std::vector<Observation>*> draw_observations;
  };

  [[nodiscard]] Result run_tests(const ProposalLog& log, const Space& space, double false_alarm_rate) const;
  static void test_scores(const ValueGroup& group, const ProposalLog& log, const Space& space,
                          MultipleTest<Finding>& tests);
  void test_pieces(const Space& space, MultipleTest<Finding>& tests) const;
  static void test_statistic(const Statistic& statistic, const std::vector<Observation>& observations,
                             const ProposalLog& log, const Space& space, MultipleTest<Finding>& tests);
  static void test_subset(const Statistic& statistic, const Subset& subset, const std::string& condition,
                          MultipleTest<Finding>& tests);

  std::map<Statistic, std::vector<Observation>> observations_;
  std::map<std::string, MoveRecord> moves_;
  std::vector<ValueGroup> value_groups_;
};

}  // namespace hastings
