// Each check of a model that has an exact kernel. The kernel, the flow and the other intermediate results are built on
// first use, so a check pays only for what it needs. A call that a budget stops leaves them absent, never partial.
#pragma once

#include <hastings/check/factor.hpp>
#include <hastings/check/mixing.hpp>

#include "check_runner.hpp"

namespace hastings {

/// Returns the pieces of every transition of `kernel`. Only their support is meaningful.
Pieces collect_support_pieces(const Kernel& kernel);

class ExactChecks {
 public:
  struct ReferenceAvailability {
    Verdict verdict;
    /// The available references, in the order of `CheckReport::references`.
    std::vector<const Measure*> measures;
  };

  /// Declares the checks that apply to `model`.
  ExactChecks(const Model& model, CheckRunner& runner);

  /// The verdict of a declared check, with its witness and cause. That of `reversible` or `invariant` has no mass.
  Verdict decide_check(const std::string& name);
  [[nodiscard]] CheckRunner::Decider make_decider() { return std::bind_front(&ExactChecks::decide_check, this); }

  const Sweep& get_proposal_sweep();
  const Sweep& get_transitions();
  /// The kernel of one step, or of the whole sweep; nullopt if the sweep cannot be composed.
  const std::optional<Kernel>& get_kernel();
  /// The flow of `get_kernel()`, which must exist.
  const JointMeasure& get_flow();
  const DeferredVerdict& get_reversibility();
  const DeferredVerdict& get_invariance();
  const MixingResult& get_mixing();
  const ReferenceAvailability& get_availability();
  /// For each step, the kernel of each available reference. Empty unless `references_agree` has been decided.
  [[nodiscard]] const std::vector<std::vector<Kernel>>& get_reference_kernels() const { return reference_kernels_; }

 private:
  [[nodiscard]] bool is_reversibility_required() const { return !model_.kernel && !model_.sweep; }
  const BalanceChecker& get_balance();
  const std::vector<BalanceChecker>& get_step_balances();

  Verdict decide_existence();
  Verdict decide_agreement();
  Verdict decide_factors();
  Verdict diagnose_reversibility();
  Verdict diagnose_invariance();
  [[nodiscard]] bool can_attribute_to_factors() const;
  [[nodiscard]] bool can_explain_drift(const Verdict& reversibility_verdict, const Verdict& invariance_verdict) const;

  const Model& model_;
  CheckRunner& runner_;
  CheckReport& report_;
  std::optional<Sweep> proposal_sweep_;
  /// That of the last step that was checked.
  std::optional<FactorChecker> factor_checker_;
  bool has_tried_composition_ = false;
  std::optional<Kernel> kernel_;
  std::optional<BalanceChecker> balance_;
  std::optional<JointMeasure> flow_;
  std::optional<DeferredVerdict> reversibility_;
  std::optional<DeferredVerdict> invariance_;
  std::optional<MixingResult> mixing_;
  std::optional<ReferenceAvailability> availability_;
  std::vector<std::vector<Kernel>> reference_kernels_;
};

}  // namespace hastings
