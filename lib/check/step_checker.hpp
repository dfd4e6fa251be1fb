// The checks of a StepModel, which the prover decides.
#pragma once

#include <hastings/check/report.hpp>

#include "local_balance.hpp"
#include "model/model_problem.hpp"

namespace hastings {

/// Tests the problem statistically, since the prover left it undecided for the reason `missing_proof`.
using ModelProblemTester = std::function<Verdict(const ProblemOptions&, const std::string& missing_proof)>;

CheckReport check_step_model(const Model& model, const ModelProblemTester& run_tests, const CheckOptions& options);

/// Whether the model leaves its target invariant under `rule`, which is its own, Metropolis or Barker. It runs no
/// statistical test.
Verdict prove_step_invariance(const StepModel& model, Rule::Kind rule);

/// Applies the prover, without statistical tests, to a model that has an exact kernel and a target.
BalanceVerdicts prove_exact_model(const Model& model);

}  // namespace hastings
