// Runs the papers' chains in double precision, and tests them against their exact kernels.
#include <fmt/format.h>

#include <hastings/hastings.hpp>
#include <numbers>

#include "claim.hpp"

namespace hastings::program {
namespace {

constexpr std::uint64_t test_step_count = 100'000;

// The results of a statistical test of a kernel.
constexpr const char* passed_result = "not rejected";
constexpr const char* rejected_result = "rejected";

std::string test_sampler(const ClaimContext& context, const Sampler& sampler, const Sweep& exact_sweep,
                         const Measure& target) {
  const Verdict verdict =
      matches_kernel(sampler, exact_sweep, target, {.seed = context.get_seed(), .steps = test_step_count});
  if (verdict.is_undecided()) {
    return "undecided";
  }
  return verdict.holds() ? passed_result : rejected_result;
}

/// Tests the sampler of each reference against the kernel of that reference, and the last sampler against the first
/// kernel.
void test_references(ClaimContext& context, const std::string& name, const Model& model) {
  const std::string& first_name = model.references.front().name;
  const std::string& last_name = model.references.back().name;
  for (const Reference& reference : model.references) {
    context.expect_value(fmt::format("{}: sampler and kernel for {}", name, quote_text(reference.name)), passed_result,
                         test_sampler(context, Sampler{model, reference.name},
                                      build_transition_sweep(model, reference.name), *model.target));
  }
  context.expect_value(
      fmt::format("{}: sampler for {}, kernel for {}", name, quote_text(last_name), quote_text(first_name)),
      passed_result,
      test_sampler(context, Sampler{model, last_name}, build_transition_sweep(model, first_name), *model.target));
}

void verify_samplers_with_reference(ClaimContext& context) {
  for (const std::string name : {"sticky-proposal", "change-of-reference"}) {
    test_references(context, name, context.load_model_with_rule(name));
  }
  Model closing_model = context.load_model("closing-example");
  const Measure marginal = first_marginal(*closing_model.joint);
  closing_model.target = with_density(marginal, {closing_model.space, closing_model.space["x"]});
  closing_model.references = {{"first marginal", marginal}, {"Lebesgue", lebesgue(Set{closing_model.space})}};
  for (InstanceField& field : describe_model(closing_model)) {
    context.record_field("closing-example", std::move(field));
  }
  context.record_rule("closing-example", closing_model.rule, closing_model.space);
  test_references(context, "closing-example", closing_model);

  const Model model = context.load_model_with_rule("two-states");
  context.record_rule("two-states", Rule::barker(), model.space);
  context.expect_value(
      "two-states, negative control: sampler for metropolis, kernel for barker", rejected_result,
      test_sampler(context, Sampler{model, "counting"},
                   {{{"", hastings_kernel(*model.target, *model.proposal, Rule::barker())}}}, *model.target));
}

void verify_samplers_without_reference(ClaimContext& context) {
  for (const std::string name : {"birth-and-death", "double-or-halve", "delayed"}) {
    const Model model = context.load_model_with_rule(name);
    context.expect_value(name + ": sampler and kernel", passed_result,
                         test_sampler(context, Sampler{model}, build_transition_sweep(model), *model.target));
  }
  Model model = context.load_model_with_rule("two-states");
  const Sweep metropolis_sweep = build_transition_sweep(model);
  for (const Rule& rule : {Rule::two_stage(2), Rule::barker()}) {
    model.rule = rule;
    context.record_rule("two-states", rule, model.space);
    context.expect_value("two-states: sampler and kernel for " + rule.name(), passed_result,
                         test_sampler(context, Sampler{model}, build_transition_sweep(model), *model.target));
  }
  context.expect_value("two-states, negative control: sampler for barker, kernel for metropolis", rejected_result,
                       test_sampler(context, Sampler{model}, metropolis_sweep, *model.target));
}

void verify_random_walk_move_rate(ClaimContext& context) {
  // About 10 standard errors.
  constexpr double tolerance = 0.01;
  const std::string name = "gaussian-random-walk";
  context.load_model_with_rule(name);
  for (const int step_size : {1, 2, 6}) {
    const SampleReport report =
        sample(context.parse_model_with_values(name, {{"s", std::to_string(step_size)}}),
               {.run = {.steps = test_step_count, .seed = context.get_seed()}, .start = Point{0}, .is_checked = false});
    const double expected_rate = 2 / std::numbers::pi * std::atan(2.0 / step_size);
    context.expect_value(
        fmt::format("s = {}: the move rate is within {} of {:.4f}", step_size, tolerance, expected_rate), "yes",
        format_yes_no(std::abs(report.move_rate.estimate - expected_rate) < tolerance));
  }
}

}  // namespace

std::vector<Claim> make_sampler_claims() {
  const std::string note = fmt::format(
      "Each value is the result of a statistical test of {} sampled steps against an exact kernel. A negative control "
      "uses the kernel of another rule, and should be rejected.",
      test_step_count);
  return {
      {.id = "sampled-references",
       .source = "Our sampler test, for Chen (1997), formula (1) and Theorem 2.1",
       .statement =
           "A sampler that accepts by formula (1) has the exact kernel, for every available reference measure.",
       .note = note,
       .compute = verify_samplers_with_reference},
      {.id = "sampled-random-walk",
       .source = "Our sampler test, for Chen (1997), section 3, symmetric case",
       .statement = "On a standard normal target, random-walk Metropolis with a Gaussian increment of standard "
                    "deviation s has the move rate (2/pi) atan(2/s).",
       .note =
           fmt::format("The paper does not state this rate. Each value is from 4 chains of {} steps.", test_step_count),
       .compute = verify_random_walk_move_rate},
      {.id = "sampled-rules",
       .source = "Our sampler test, for Tierney (1998) and Robert (2014)",
       .statement =
           "A sampler that accepts by a rule has the exact kernel of that rule, even if no reference measure exists.",
       .note = note,
       .compute = verify_samplers_without_reference},
  };
}

}  // namespace hastings::program
