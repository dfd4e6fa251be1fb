// The result of a check, as data: the outcome, the evidence for it, and the diagnosis of a failure.
//
// An exact "holds" is proved by identities between canonical forms, on every branch; never by sampled points or
// quadrature. Strings in a verdict are for display only: code branches on the enumerations and numbers. io/ formats
// verdicts.
#pragma once

#include <cstdint>
#include <hastings/detail/geometry/region.hpp>
#include <hastings/exact/amount.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/geometry/space.hpp>
#include <iosfwd>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace hastings {

/// The kind of evidence for an outcome, from strongest to weakest.
enum class Evidence : std::uint8_t {
  /// An identity or a counterexample in exact arithmetic.
  exact,
  /// A comparison within a bound on rounding, quadrature or truncation errors.
  tolerance,
  /// A test on finitely many random cases. If it passes, it proves nothing, and prints "no fault found".
  statistical,
};

/// The likely cause of a failure.
enum class Cause : std::uint8_t {
  unknown,
  /// The flow differs from its transpose, and no coded factor accounts for that.
  asymmetric_flow,
  /// A whole step ends in a state at which the target has no density.
  state_outside_support,

  // The expected Hastings factor is 0.
  no_reverse_move,
  jump_to_null_set,

  // The expected Hastings factor is positive: Jacobian * ratio of selection probabilities * ratio of draw densities.
  nan_factor,
  zero_factor,
  inverted_factor,
  missing_factor,
  missing_logarithm,
  missing_jacobian,
  inverted_jacobian,
  missing_selection_ratio,
  inverted_selection_ratio,
  /// The two terms are equal, so omitting either gives the coded factor.
  missing_jacobian_or_selection_ratio,
  missing_jacobian_and_selection_ratio,
  inverted_jacobian_and_selection_ratio,
  missing_density_ratio,
  inverted_density_ratio,
  state_only_jacobian,
  state_only_jacobian_and_missing_density_ratio,
  /// The factors differ by no more than single precision would explain.
  rounded_factor,
  /// The factor is incorrect, and matches none of the above causes.
  incorrect_factor,

  // A logged proposal is outside the support of the model's proposal.
  no_proposal_from_state,
  proposal_equals_state,
  impossible_proposal,
};

/// Where a claim fails: a state or a pair of states in `space`, or an input of user code.
struct Witness {
  /// One call of user code on doubles.
  struct Replay {
    std::vector<double> state{};
    std::vector<double> draws{};
    std::vector<double> next_state{};
    /// The draws with which the reverse move would return to `state`.
    std::vector<double> reverse_draws{};
  };

  /// Returns `region` if it is set, and otherwise the singleton of `point`.
  [[nodiscard]] Region get_region() const { return region ? *region : Region::from_point(point); }

  Space space{};
  /// A set of positive mass that contains `point`, if one is known.
  std::optional<Region> region{};
  /// Empty if the states of the user's code are not points of a Space.
  Point point{};
  std::optional<Replay> replay{};
};

class Verdict {
 public:
  enum class Outcome : std::uint8_t { holds, fails, undecided };

  /// What `mass()` measures.
  enum class MassKind : std::uint8_t {
    one_way_flow,
    step_total_variation,
    sweep_total_variation,
    differing_states,
    singular_part,
    joint_singular_to_marginals,
    joint_singular_to_every_reference,
    target_singular_to_reference,
  };

  /// The move that causes the failure. Either member may be empty.
  struct MoveId {
    std::string name{};
    Location location{};

    friend bool operator==(const MoveId& a, const MoveId& b) {
      return a.name == b.name && a.location.file == b.location.file && a.location.line == b.location.line;
    }
  };

  /// The actual and the expected value of a quantity at the witness.
  struct Mismatch {
    enum class Quantity : std::uint8_t {
      factor,
      log_factor,
      /// The ratio of the flow to the reverse flow; infinity if there is no reverse flow.
      flow_ratio,
      /// The change of the unnormalised target density in one step.
      density_change,
      /// The observed frequency of a transition, compared with its probability.
      frequency,
    };
    using Number = std::variant<Rational, double>;

    Quantity quantity;
    Number actual;
    Number expected;
    /// Whether the values belong to the reverse move.
    bool is_reverse = false;
    /// The formula of `expected`, in the notation of model files; empty if there is none.
    std::string expected_formula{};
    /// The formula of the term that the cause names, in the same notation. For `incorrect_factor` it is expected /
    /// actual.
    std::string term_formula{};
  };

  /// How the stationary measure of an incorrect chain differs from the target.
  struct Effect {
    enum class Kind : std::uint8_t { other_law, other_measure, infinite_mass };

    Kind kind;
    Space space{};
    /// For `other_law`: the set whose probability increases most, if one was found.
    std::optional<Region> region{};
    Amount actual = Amount::make_unknown();
    Amount expected = Amount::make_unknown();
  };

  /// Further information for the reader.
  struct Note {
    enum class Topic : std::uint8_t {
      /// A discrepancy that a statistical test found.
      finding,
      /// The row of a log.
      row,
      /// The number of failing cases.
      extent,
      forward_flow,
      reverse_flow,
      replay,
      /// The named draws of a witness.
      draws,
      /// The correct ratio.
      formula,
      /// The target, functions and parameters of a counterexample.
      instance,
      /// What a proof takes for granted.
      assumption,
      tolerance,
      /// The further coverage of a passed test.
      coverage,
      power,
      caution,
      hint,
      /// Why a check used statistical tests. It is printed first.
      missing_proof,
    };

    Topic topic;
    std::string text;
  };

  static Verdict make_proved(std::string reason = "") { return {Outcome::holds, std::move(reason)}; }
  static Verdict make_refuted(std::string reason, Witness witness);
  static Verdict make_refuted(std::string reason) { return {Outcome::fails, std::move(reason)}; }
  /// The verdict of a statistical test that passed. `coverage` describes what was tested.
  static Verdict make_no_fault_found(std::string coverage);
  static Verdict make_undecided(std::string reason) { return {Outcome::undecided, std::move(reason)}; }

  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] bool holds() const { return outcome_ == Outcome::holds; }
  [[nodiscard]] bool fails() const { return outcome_ == Outcome::fails; }
  [[nodiscard]] bool is_undecided() const { return outcome_ == Outcome::undecided; }
  [[nodiscard]] Evidence get_evidence() const { return evidence_; }
  [[nodiscard]] bool is_exact() const { return evidence_ == Evidence::exact; }
  /// The relative tolerance of the comparison, if the check states one.
  [[nodiscard]] std::optional<double> get_tolerance() const { return tolerance_; }
  [[nodiscard]] const std::string& get_reason() const { return reason_; }
  [[nodiscard]] bool has_witness() const { return witness_.has_value(); }
  /// Throws std::logic_error unless `has_witness()`.
  [[nodiscard]] const Witness& witness() const;
  /// The extent of the failure, as each check defines it; Amount::unknown() if the check sets none.
  [[nodiscard]] const Amount& mass() const { return mass_; }
  [[nodiscard]] MassKind get_mass_kind() const { return mass_kind_; }
  [[nodiscard]] Cause get_cause() const { return cause_; }
  [[nodiscard]] const std::optional<MoveId>& get_move() const { return move_; }
  [[nodiscard]] const std::optional<Mismatch>& get_mismatch() const { return mismatch_; }
  [[nodiscard]] const std::optional<Effect>& get_effect() const { return effect_; }
  [[nodiscard]] const std::vector<Note>& get_notes() const { return notes_; }

  /// No effect if the evidence is already weaker than `evidence`.
  Verdict& weaken_evidence(Evidence evidence);
  /// Also weakens the evidence to Evidence::tolerance.
  Verdict& set_tolerance(double tolerance);
  /// Changes the outcome to undecided, and retains the diagnosis as that of an unconfirmed failure.
  Verdict& set_undecided(std::string reason);
  Verdict& set_reason(std::string reason);
  Verdict& set_witness(Witness witness);
  Verdict& set_mass(const Amount& mass, MassKind kind);
  Verdict& set_cause(Cause cause);
  /// No effect if `move` has neither a name nor a location.
  Verdict& set_move(MoveId move);
  Verdict& set_mismatch(Mismatch mismatch);
  Verdict& set_effect(Effect effect);
  Verdict& add_note(Note::Topic topic, std::string text);

 private:
  Verdict(Outcome outcome, std::string reason) : outcome_{outcome}, reason_{std::move(reason)} {}

  Outcome outcome_;
  Evidence evidence_ = Evidence::exact;
  Cause cause_ = Cause::unknown;
  MassKind mass_kind_ = MassKind::singular_part;
  std::string reason_;
  std::optional<double> tolerance_;
  std::optional<Witness> witness_;
  Amount mass_ = Amount::make_unknown();
  std::optional<MoveId> move_;
  std::optional<Mismatch> mismatch_;
  std::optional<Effect> effect_;
  std::vector<Note> notes_;
};

/// Whether `a` is more severe than `b`, in the order holds < undecided < fails.
inline bool is_worse(const Verdict& a, const Verdict& b) {
  return a.fails() ? !b.fails() : a.is_undecided() && b.holds();
}

/// Writes the outcome, then the explanation, one labelled line for each item.
std::ostream& operator<<(std::ostream& out, const Verdict& verdict);

}  // namespace hastings
