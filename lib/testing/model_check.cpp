#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/testing/model_check.hpp>

#include "check/exact_checker.hpp"
#include "check/step_checker.hpp"
#include "sample/set_move_draws.hpp"
#include "step_check.hpp"

namespace hastings {
namespace {

const std::vector<std::string>& get_check_names() {
  static const std::vector<std::string> names{"candidate",        "reference_exists", "available",
                                              "references_agree", "factor",           "reversible",
                                              "invariant",        "irreducible",      "aperiodic"};
  return names;
}

Verdict test_model_problem(const StepModel& model, const ProblemOptions& options, const std::string& missing_proof) {
  const SetMoveDraws set_draws{model};
  const auto draw_from_set = [&](std::size_t move_index, StepEvaluator<double>& evaluator,
                                 StepEnvironment<double>& environment) {
    Random random{environment.draw_bits()};
    return set_draws.draw_proposal(move_index, evaluator.get_current(), evaluator.get_proposed(), random);
  };
  StepProblem problem = make_model_problem(model, options, draw_from_set);
  // The built-in targets cover more than the given one, which may also be improper.
  if (options.uses_only_support && model.facts.has_product_support) {
    problem.numeric.compute_log_density = nullptr;
  }
  return StepCheck{StepOptions{}}.run_tests(problem, missing_proof);
}

}  // namespace

template <class>
CheckReport check(const Model& model, const CheckOptions& options) {
  for (const std::string& name : options.required_checks) {
    if (std::ranges::find(get_check_names(), name) == get_check_names().end()) {
      throw InputError{"there is no check " + quote_text(name) + " to require" +
                       format_suggestion(name, get_check_names())};
    }
  }
  if (options.timeout && !(options.timeout->count() > 0)) {
    throw InputError{fmt::format("CheckOptions: timeout must be positive, got {} s", options.timeout->count())};
  }
  model.validate_fields();
  return model.step_model
             ? check_step_model(model, std::bind_front(test_model_problem, std::cref(*model.step_model)), options)
             : check_exact_model(model, options);
}

template CheckReport check<>(const Model& model, const CheckOptions& options);

CheckReport check(const Model& model, const std::vector<std::string>& required_check_names,
                  const std::function<void(const std::string&)>& on_stage) {
  return check(model, CheckOptions{.required_checks = required_check_names, .on_stage = on_stage});
}

}  // namespace hastings
