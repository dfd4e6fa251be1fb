// Robert (2014), on Minh and Minh's "Understanding the Hastings algorithm": the family of acceptance rules.
#include <fmt/format.h>

#include <hastings/hastings.hpp>
#include <set>

#include "claim.hpp"

namespace hastings::program {
namespace {

constexpr const char* citation = "Robert (2014), on Minh and Minh";

/// A finite model, whose kernel can be built for any acceptance rule. Each rule is recorded in the context.
class FiniteInstance {
 public:
  FiniteInstance(ClaimContext& context, const std::string& name)
      : context_{&context}, name_{name}, model_{context.load_model(name)} {}

  [[nodiscard]] const Model& get_model() const { return model_; }
  [[nodiscard]] const Measure& get_target() const { return model_.target.value(); }
  [[nodiscard]] const Kernel& get_proposal() const { return model_.proposal.value(); }
  [[nodiscard]] Kernel build_kernel(const Rule& rule) const {
    context_->record_rule(name_, rule, model_.space);
    return hastings_kernel(get_target(), get_proposal(), rule);
  }

  [[nodiscard]] Rational compute_acceptance(const Kernel& kernel, const Rational& from, const Rational& to) const {
    return get_kernel_entry(kernel, from, to) / get_kernel_entry(get_proposal(), from, to);
  }
  /// Formats the acceptance probabilities of 0 -> 1 and 1 -> 0, as in "1, 1/2".
  [[nodiscard]] std::string format_acceptance(const Kernel& kernel) const {
    return compute_acceptance(kernel, 0, 1).to_string() + ", " + compute_acceptance(kernel, 1, 0).to_string();
  }
  // For the move 0 -> 1: a = target(0) / Q(1, 0), and b = target(1) / Q(0, 1).
  [[nodiscard]] Rational compute_a() const {
    return get_target().get_density()(0) / get_kernel_entry(get_proposal(), 1, 0);
  }
  [[nodiscard]] Rational compute_b() const {
    return get_target().get_density()(1) / get_kernel_entry(get_proposal(), 0, 1);
  }
  void record_a_and_b() const {
    context_->record_value("a = target(0)/Q(1, 0), b = target(1)/Q(0, 1)",
                           fmt::format("{}, {}", compute_a().to_string(), compute_b().to_string()));
  }

  [[nodiscard]] std::string format_law(const std::function<Rational(const Point&)>& get_weight) const {
    Rational total;
    for (const Point& state : list_finite_states(model_.space)) {
      total += get_weight(state);
    }
    return format_by_state(model_.space, [&](const Point& state) { return get_weight(state) / total; });
  }
  [[nodiscard]] std::string format_target() const { return format_law(get_target().get_density()); }
  [[nodiscard]] std::string format_stationary_law(const Kernel& kernel) const {
    return format_law(analyze(kernel, get_target()).stationary.measure.get_density());
  }
  /// q(`state`), for an independent proposal.
  [[nodiscard]] Rational get_proposal_probability(const Point& state) const {
    return get_kernel_entry(get_proposal(), 0, state[0]);
  }

 private:
  ClaimContext* context_;
  std::string name_;
  Model model_;
};

void verify_hastings_family(ClaimContext& context) {
  const FiniteInstance instance{context, "sticky-proposal"};
  const Rational max_s =
      1 + std::min(instance.compute_a(), instance.compute_b()) / std::max(instance.compute_a(), instance.compute_b());
  instance.record_a_and_b();
  context.record_value("max s = 1 + min(a, b)/max(a, b)", max_s.to_string());
  context.expect_value("alpha(0, 1), alpha(1, 0) for s = 1, compared with barker",
                       instance.format_acceptance(instance.build_kernel(Rule::barker())),
                       instance.format_acceptance(instance.build_kernel(Rule::hastings(1))));
  context.expect_value("alpha(0, 1), alpha(1, 0) for max s, compared with metropolis",
                       instance.format_acceptance(instance.build_kernel(Rule::metropolis())),
                       instance.format_acceptance(instance.build_kernel(Rule::hastings(max_s))));
  context.expect_value(
      "detailed balance holds for s = 1/2", "yes",
      format_yes_no(is_reversible(instance.build_kernel(Rule::hastings(Rational{1, 2})), instance.get_target())));
  context.record_value(
      "detailed balance holds for the asymmetric s = (1 + x)/2",
      format_yes_no(is_reversible(instance.build_kernel(Rule::hastings((1 + instance.get_model().space["x"]) / 2)),
                                  instance.get_target())));
}

void verify_two_stage_rule(ClaimContext& context) {
  const FiniteInstance instance{context, "sticky-proposal"};
  const Kernel kernel = instance.build_kernel(Rule::two_stage());
  instance.record_a_and_b();
  context.expect_value("detailed balance holds", "yes", format_yes_no(is_reversible(kernel, instance.get_target())));
  for (const Reference& reference : instance.get_model().references) {
    const ReferenceDensities densities =
        compute_reference_densities(instance.get_target(), instance.get_proposal(), reference.measure);
    const auto format_formula_acceptance = [&](const Rational& x, const Rational& y) {
      return two_stage<Rational>(densities.proposal(y, x) / densities.target(x),
                                 densities.target(y) / densities.proposal(x, y), 1)
          .to_string();
    };
    context.expect_value("alpha(0, 1), alpha(1, 0) from densities with respect to " + quote_text(reference.name),
                         instance.format_acceptance(kernel),
                         format_formula_acceptance(0, 1) + ", " + format_formula_acceptance(1, 0));
  }
  const std::string scaled_acceptance = instance.format_acceptance(
      hastings_kernel(Rational{1, 100} * instance.get_target(), instance.get_proposal(), Rule::two_stage()));
  context.record_value("alpha(0, 1), alpha(1, 0) for target/100", scaled_acceptance);
  context.expect_value("alpha depends on the normalising constant", "yes",
                       format_yes_no(scaled_acceptance != instance.format_acceptance(kernel)));
}

void verify_two_stage_representation(ClaimContext& context) {
  const FiniteInstance instance{context, "sticky-proposal"};
  instance.record_a_and_b();
  for (const Rule& rule : {Rule::metropolis(), Rule::two_stage(), Rule::barker()}) {
    const Kernel kernel = instance.build_kernel(rule);
    const auto [s, large_k, small_k] =
        RuleForms<Rational>::from_s(instance.compute_a(), instance.compute_b(),
                                    instance.compute_acceptance(kernel, 0, 1) *
                                        (instance.compute_a() + instance.compute_b()) / instance.compute_b());
    for (const Rational& k : {small_k, large_k}) {
      context.expect_value(fmt::format("alpha(0, 1), alpha(1, 0) for k = {}, compared with {}, where s = {}",
                                       k.to_string(), format_rule(rule, instance.get_model().space), s.to_string()),
                           instance.format_acceptance(kernel),
                           instance.format_acceptance(instance.build_kernel(Rule::two_stage(k))));
    }
  }
}

void verify_delayed_acceptance(ClaimContext& context) {
  const FiniteInstance printed_instance{context, "delayed-as-printed"};
  const Kernel printed_kernel = printed_instance.build_kernel(printed_instance.get_model().rule);
  context.record_value("delayed-as-printed: alpha(0, 1), alpha(1, 0)",
                       printed_instance.format_acceptance(printed_kernel));
  context.compare_uncorrected_value("delayed-as-printed: stationary law", printed_instance.format_target(),
                                    printed_instance.format_stationary_law(printed_kernel));
  const FiniteInstance corrected_instance{context, "delayed"};
  const Kernel kernel = corrected_instance.build_kernel(corrected_instance.get_model().rule);
  context.record_value("delayed: alpha(0, 1), alpha(1, 0)", corrected_instance.format_acceptance(kernel));
  context.expect_corrected_value("delayed: stationary law", corrected_instance.format_target(),
                                 corrected_instance.format_stationary_law(kernel));
}

/// Formats alpha(0, 1) and alpha(1, 0) of delayed acceptance, for the factors pi2 = `get_second_factor` and pi1 = pi /
/// pi2 of the target's density pi in `densities`.
std::string format_delayed_acceptance(const ReferenceDensities& densities,
                                      const std::function<Rational(const Rational&)>& get_second_factor) {
  const auto get_first_factor = [&](const Rational& x) { return densities.target(x) / get_second_factor(x); };
  const auto compute_alpha = [&](const Rational& x, const Rational& y) {
    return capped(get_first_factor(y) * densities.proposal(y, x), get_first_factor(x) * densities.proposal(x, y)) *
           capped(get_second_factor(y), get_second_factor(x));
  };
  return fmt::format("{}, {}", compute_alpha(0, 1).to_string(), compute_alpha(1, 0).to_string());
}

void verify_delayed_reference_dependence(ClaimContext& context) {
  const FiniteInstance instance{context, "delayed-two-references"};
  const Model& model = instance.get_model();
  const Function factor{model.space, model.rule.parameters.at(0)};
  const std::string reference_free_acceptance = instance.format_acceptance(instance.build_kernel(model.rule));
  std::set<std::string> first_factor_results;
  std::set<std::string> second_factor_results;
  for (const Reference& reference : model.references) {
    const ReferenceDensities densities =
        compute_reference_densities(instance.get_target(), instance.get_proposal(), reference.measure);
    const Function reference_mass = reference.measure.get_density();
    const std::string first_factor_result = format_delayed_acceptance(densities, factor);
    const std::string second_factor_result =
        format_delayed_acceptance(densities, [&](const Rational& x) { return factor(x) / reference_mass(x); });
    context.expect_value(quote_text(reference.name) + ", 1/mu in pi1: alpha(0, 1), alpha(1, 0)",
                         reference_free_acceptance, first_factor_result);
    context.record_value(quote_text(reference.name) + ", 1/mu in pi2: alpha(0, 1), alpha(1, 0)", second_factor_result);
    first_factor_results.insert(first_factor_result);
    second_factor_results.insert(second_factor_result);
  }
  context.expect_value("1/mu in pi1: alpha depends on the reference measure", "no",
                       format_yes_no(first_factor_results.size() > 1));
  context.expect_value("1/mu in pi2: alpha depends on the reference measure", "yes",
                       format_yes_no(second_factor_results.size() > 1));
}

void verify_accept_reject_rule(ClaimContext& context) {
  const FiniteInstance instance{context, "two-states"};
  const std::string law = instance.format_stationary_law(instance.build_kernel(Rule::accept_reject(1)));
  context.compare_uncorrected_value("stationary law", instance.format_target(), law);
  context.expect_corrected_value("stationary law", instance.format_law([&](const Point& x) {
    return std::min(instance.get_target().get_density()(x), instance.get_proposal_probability(x));
  }),
                                 law);
}

void verify_minorizing_rule(ClaimContext& context) {
  const FiniteInstance three_state_instance{context, "three-states"};
  const Kernel kernel = three_state_instance.build_kernel(Rule::minorizing(1));
  context.expect_value("three-states: alpha(2, 0), compared with alpha(2, 1)",
                       three_state_instance.compute_acceptance(kernel, 2, 1).to_string(),
                       three_state_instance.compute_acceptance(kernel, 2, 0).to_string());
  const FiniteInstance instance{context, "two-states"};
  context.expect_value("two-states: stationary law, compared with the normalised max(target, m q)",
                       instance.format_law([&](const Point& x) {
                         return std::max(instance.get_target().get_density()(x), instance.get_proposal_probability(x));
                       }),
                       instance.format_stationary_law(instance.build_kernel(Rule::minorizing(1))));
}

void verify_markovian_accept_reject(ClaimContext& context) {
  const FiniteInstance instance{context, "sticky-proposal"};
  instance.record_a_and_b();
  for (const Rational& bound :
       {std::max(instance.compute_a(), instance.compute_b()), instance.compute_a() + instance.compute_b(),
        2 * (instance.compute_a() + instance.compute_b())}) {
    const Rational s = (instance.compute_a() + instance.compute_b()) / bound;
    context.expect_value(
        fmt::format("alpha(0, 1), alpha(1, 0) for M = {}, compared with s = {}", bound.to_string(), s.to_string()),
        instance.format_acceptance(instance.build_kernel(Rule::hastings(s))),
        instance.format_acceptance(instance.build_kernel(Rule::accept_reject(bound))));
  }
}

void verify_peskun_order(ClaimContext& context) {
  const FiniteInstance instance{context, "sticky-proposal"};
  const Kernel metropolis_kernel = instance.build_kernel(Rule::metropolis());
  const Rational metropolis_variance = compute_x_asymptotic_variance(metropolis_kernel, instance.get_target()).exact();
  context.record_value("sticky-proposal, metropolis: asymptotic variance of x", metropolis_variance.to_string());
  for (const Rule& rule : {Rule::two_stage(), Rule::barker()}) {
    const Rational variance = compute_x_asymptotic_variance(instance.build_kernel(rule), instance.get_target()).exact();
    context.record_value(fmt::format("sticky-proposal, {}: asymptotic variance of x", rule.name()),
                         variance.to_string());
    context.expect_value(
        fmt::format("sticky-proposal: metropolis dominates {}, and its variance is not larger", rule.name()), "yes",
        format_yes_no(dominates(metropolis_kernel, instance.build_kernel(rule), instance.get_target()).holds() &&
                      metropolis_variance <= variance));
  }
  const FiniteInstance swap_instance{context, "flat-swap"};
  for (const Rule& rule : {Rule::metropolis(), Rule::barker()}) {
    context.record_value(
        fmt::format("flat-swap, {}: period, asymptotic variance of x", rule.name()),
        fmt::format(
            "{}, {}", analyze(swap_instance.build_kernel(rule), swap_instance.get_target()).period,
            compute_x_asymptotic_variance(swap_instance.build_kernel(rule), swap_instance.get_target()).to_string()));
  }
}

}  // namespace

std::vector<Claim> make_rule_claims() {
  return {
      {.id = "hastings-family",
       .source = citation,
       .statement = "Hastings' acceptance probability s r/(1 + r), with Hastings ratio r and a symmetric function s, "
                    "includes the Metropolis and Barker rules.",
       .note = "Detailed balance requires the symmetry of s. For the move 0 -> 1, r = b/a.",
       .compute = verify_hastings_family},
      {.id = "two-stage",
       .source = citation,
       .statement = "The two-stage rule min(1, b) min(1, 1/a) is an alternative acceptance probability, which depends "
                    "on the target's normalising constant.",
       .note = "It satisfies detailed balance, and does not depend on the reference measure.",
       .compute = verify_two_stage_rule},
      {.id = "all-two-stage",
       .source = citation,
       .statement = "Every rule of Hastings' form equals a two-stage rule min(1, b/k) min(1, k/a), for a positive "
                    "symmetric function k.",
       .note = "This requires s > 0. Both k = s a b/(a + b) and k = (a + b)/s are solutions. The stages require "
               "independent uniform variates.",
       .compute = verify_two_stage_representation},
      {.id = "delayed",
       .source = citation,
       .statement = "For a target proportional to pi1 pi2, delayed acceptance applies the Metropolis-Hastings test to "
                    "pi1, and then accepts with probability min(1, pi2(x')/pi1(x)).",
       .note =
           "The instances have pi1 = 1 + x and pi2 = 2 - x. A valid rule must have the target as its stationary law.",
       .correction = "The second stage must accept with probability min(1, pi2(x')/pi2(x)).",
       .compute = verify_delayed_acceptance},
      {.id = "delayed-reference",
       .source = "Our derivation, for a rule in Robert (2014)",
       .statement = "Delayed acceptance is independent of the reference measure only if the first factor pi1, which is "
                    "tested together with q, absorbs the change of reference.",
       .note = "With reference masses mu, the target's density is pi1 pi2 = target/mu, and q(x, x') = Q(x, x')/mu(x'). "
               "For the rule's factor f, \"1/mu in pi1\" means pi2 = f, and \"1/mu in pi2\" means pi2 = f/mu. Both "
               "choices satisfy detailed balance.",
       .compute = verify_delayed_reference_dependence},
      {.id = "accept-reject",
       .source = citation,
       .statement = "Accept-reject sampling extends to an arbitrary constant M: accept x' with probability min(1, "
                    "target(x')/(M q(x'))), and otherwise repeat the current state.",
       .note = "The post does not state the stationary law. We read the claim as saying that it is the target.",
       .correction = "The stationary law is proportional to min(target, M q). It is the target if M q bounds the "
                     "target, but not for an arbitrary M.",
       .compute = verify_accept_reject_rule},
      {.id = "minorizing",
       .source = citation,
       .statement =
           "The acceptance probability of the independent minorizing algorithm depends only on the current state.",
       .note = "The post gives no formula. We use min(1, m q(x)/target(x)), whose stationary law is proportional to "
               "max(target, m q).",
       .compute = verify_minorizing_rule},
      {.id = "markovian",
       .source = citation,
       .statement = "Markovian accept-reject, with a function M(x, x'), is equivalent to Hastings' form with a "
                    "function s(x, x').",
       .note = "The correspondence is s M = a + b, for symmetric M >= max(a, b).",
       .compute = verify_markovian_accept_reject},
      {.id = "peskun",
       .source = citation,
       .statement = "The Metropolis rule is optimal (Peskun 1973), and Barker's rule is less efficient.",
       .note = "The order concerns the asymptotic variance, not the rate of convergence: on flat-swap, the Metropolis "
               "chain is periodic.",
       .compute = verify_peskun_order},
  };
}

}  // namespace hastings::program
