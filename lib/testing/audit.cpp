#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/sample/sampler.hpp>
#include <hastings/testing/audit.hpp>

#include "frequency.hpp"
#include "kernel_factor.hpp"
#include "logged_distribution.hpp"
#include "logged_factors.hpp"
#include "step_distribution.hpp"
#include "step_factor.hpp"

namespace hastings {
namespace {

/// `Factor` and `Distribution` are those of exact kernels or of a StepModel.
template <class Factor, class Distribution>
class Auditor {
 public:
  using Matcher = typename Factor::Matcher;

  Auditor(const Model& model, Matcher& matcher)
      : log_{matcher.get_log()},
        has_target_{model.step_model ? model.step_model->has_target : model.target.has_value()},
        checks_factor_{matcher.get_options().checks_factor && !model.kernel},
        matcher_{matcher},
        distribution_{matcher} {}

  AuditReport run_audit() && {
    factor_matches_.reserve(checks_factor_ ? log_.entries.size() : 0);
    for (std::size_t i = 0; i < log_.entries.size(); ++i) {
      matcher_.run_with_entry_location(i, [&] { add_entry(i); });
    }
    AuditReport report{.proposals = log_.entries.size(), .warnings = collect_warnings()};
    report.checks.push_back({"support", judge_support(), true});
    report.checks.push_back({"distribution", distribution_.make_verdict(), true});
    if (checks_factor_) {
      report.checks.push_back({"factor", judge_logged_factors<Factor>(matcher_, factor_matches_, has_target_), true});
    }
    return report;
  }

 private:
  using Match = typename Matcher::Match;
  using Start = typename Distribution::Start;
  struct Violations {
    std::size_t count = 0;
    std::optional<Verdict> first_verdict;
  };

  void add_entry(std::size_t entry_index) {
    Match match = matcher_.match_entry(entry_index);
    if (match.outgoing == nullptr) {
      ++skipped_count_;
      return;
    }
    Start start = distribution_.evaluate_start(match);
    if (!start.is_stay && match.pieces.empty()) {
      std::vector<Match> coincidences = matcher_.find_coincidences(match);
      Violations& violations = coincidences.empty() ? violations_ : coincidences_;
      if (violations.count++ == 0) {
        violations.first_verdict =
            matcher_.refute_entry(entry_index, "this proposal is outside the support of the model's proposal")
                .set_cause(diagnose_violation(match, start));
      }
      if (coincidences.empty()) {
        return;
      }
      match = std::move(coincidences.front());
      start = distribution_.evaluate_start(match);
    }
    distribution_.add_entry(match, start);
    if (start.is_stay) {
      return;
    }
    needs_rounding_ = needs_rounding_ || (match.pair.is_rounded && !matcher_.is_supported_unrounded(match));
    if (checks_factor_ &&
        std::ranges::any_of(match.pieces, [&](const auto* piece) { return match.pair.needs_factor(*piece); })) {
      factor_matches_.push_back(std::move(match));
    }
  }

  static Cause diagnose_violation(const Match& match, const Start& start) {
    if (!start.has_proposals()) {
      return Cause::no_proposal_from_state;
    }
    return match.pair.is_on_diagonal() ? Cause::proposal_equals_state : Cause::impossible_proposal;
  }

  [[nodiscard]] Verdict judge_support() const {
    const Verdict::Outcome coincidence_outcome = matcher_.judge_coincidence_count(coincidences_.count);
    const Violations& violations =
        violations_.count == 0 && coincidence_outcome == Verdict::Outcome::fails ? coincidences_ : violations_;
    if (violations.first_verdict) {
      return Verdict{*violations.first_verdict}.add_note(
          Verdict::Note::Topic::extent, fmt::format("{} of {} proposals", violations.count, log_.entries.size()));
    }
    if (coincidence_outcome == Verdict::Outcome::undecided || (needs_rounding_ && matcher_.has_coarse_states())) {
      return Verdict::make_undecided(
          fmt::format("some proposals are possible only within the rounding of {}; write 17 significant digits",
                      matcher_.format_precision()));
    }
    if (!matcher_.get_support_limitation().empty()) {
      return Verdict::make_undecided(matcher_.get_support_limitation());
    }
    if (2 * skipped_count_ > log_.entries.size()) {
      return Verdict::make_undecided(format_skipped_count());
    }
    return Verdict::make_no_fault_found(fmt::format("{} proposals", log_.entries.size() - skipped_count_));
  }

  [[nodiscard]] std::string format_skipped_count() const {
    return fmt::format(
        "in {} of {} proposals the current state is outside the target's support, so they are NOT CHECKED",
        skipped_count_, log_.entries.size());
  }

  [[nodiscard]] std::vector<std::string> collect_warnings() const {
    std::vector<std::string> warnings = log_.warnings;
    if (const std::string precision = matcher_.format_precision(); !precision.empty()) {
      warnings.push_back("the log may be rounded, so it is judged only within that rounding: " + precision);
    }
    const auto has_name = [](const ProposalLog::Entry& entry) { return !entry.proposal.move.empty(); };
    if (!matcher_.uses_move_names() && std::ranges::any_of(log_.entries, has_name)) {
      warnings.emplace_back("the model does not name its moves, so the log's names are not used");
    }
    for (const std::string& name : matcher_.find_unlogged_moves()) {
      warnings.push_back((name.empty() ? "a move without a name" : "the move " + quote_text(name)) +
                         " is not in the log, so it is NOT CHECKED");
    }
    if (skipped_count_ > 0) {
      warnings.push_back(format_skipped_count());
    }
    if (checks_factor_ && !has_target_) {
      warnings.emplace_back("the model has no target, so factors are judged as if its support were all states");
    }
    return warnings;
  }

  const ProposalLog& log_;
  bool has_target_;
  bool checks_factor_;
  Matcher& matcher_;
  Distribution distribution_;
  /// The entries whose x is outside the target's support, where a StepModel has no derived proposal.
  std::size_t skipped_count_ = 0;
  Violations violations_;
  /// Entries that are in the model's support only if a state was rounded onto a flat.
  Violations coincidences_;
  bool needs_rounding_ = false;
  std::vector<Match> factor_matches_;
};

/// Independent draws from the target, or the states of a chain if the target has no exact form.
std::function<std::vector<double>(Random&)> make_state_source(const Model& model, std::uint64_t seed) {
  if (!model.step_model) {
    return [draws = TargetDraws{get_target_or_default(model)}](Random& random) { return draws(random).values; };
  }
  model.step_model->require_symbol_values("audit");
  return [chain = std::make_shared<Chain>(Sampler{model}, Random{seed, 2})](Random& /*random*/) {
    chain->step();
    return std::vector<double>{chain->values().begin(), chain->values().end()};
  };
}

}  // namespace

const Verdict& AuditReport::verdict() const {
  return std::ranges::find(checks, outcome(), [](const Check& check) { return check.verdict.outcome(); })->verdict;
}

const Verdict& AuditReport::operator[](std::string_view check) const {
  const auto check_iterator = std::ranges::find(checks, check, &Check::name);
  if (check_iterator == checks.end()) {
    throw InputError{"AuditReport::operator[]: check must name a check of the audit, got " + quote_text(check)};
  }
  return check_iterator->verdict;
}

AuditReport audit(const Model& model, const ProposalLog& log, const AuditOptions& options) {
  if (log.entries.empty()) {
    throw InputError{{log.file, 1}, "the log has no proposals"};
  }
  validate_false_alarm_rate(options.false_alarm_rate);
  if (!(options.tolerance >= 0 && std::isfinite(options.tolerance))) {
    throw InputError{
        fmt::format("audit: options.tolerance must be finite and non-negative, got {}", options.tolerance)};
  }
  if (model.step_model) {
    model.step_model->require_symbol_values("audit");
    BranchMatcher matcher{model, log, options};
    return Auditor<StepFactor, StepDistribution>{model, matcher}.run_audit();
  }
  ProposalIndex proposal_index{model};
  ProposalMatcher matcher{proposal_index, log, options};
  return Auditor<KernelFactor, LoggedDistribution>{model, matcher}.run_audit();
}

AuditReport audit(const Model& model, const Propose& propose, const AuditOptions& options) {
  const std::function<std::vector<double>(Random&)> draw_state = make_state_source(model, options.seed);
  Random random{options.seed, 1};
  ProposalLog log;
  while (log.entries.size() < options.proposals) {
    std::vector<double> from = draw_state(random);
    Proposal proposal = propose(from, random);
    log.entries.push_back({std::move(from), std::move(proposal)});
  }
  return audit(model, log, options);
}

}  // namespace hastings
