#include "accept_rule.hpp"

#include <hastings/kernel/reference.hpp>
#include <hastings/measure/derivative.hpp>

#include "log_value.hpp"

namespace hastings {
namespace {

/// `function` where both x and x' are in the support of `target`. It is absent elsewhere, where no step evaluates it.
Function restrict_to_support_pairs(const Function& function, const Measure& target) {
  return {
      {function, target.get_support().apply_to_current(), target.get_support().apply_to_proposed()},
      [](std::span<const RankedValue> operands) {
        return operands[1].is_present() && operands[2].is_present() ? RankedValue{operands[0].value, 0} : RankedValue{};
      }};
}

Function extend_by_zero(const Function& function) {
  return {{function}, [](std::span<const RankedValue> operands) { return RankedValue{operands[0].value, 0}; }};
}

}  // namespace

AcceptRule::AcceptRule(const Model& model, const std::optional<std::string>& reference)
    : form_{model.kernel ? Form::complete_kernel
            : reference  ? Form::reference
                         : Form::rule},
      rule_{model.rule},
      is_metropolis_{form_ == Form::rule && rule_.kind == Rule::Kind::metropolis} {
  if (reference) {
    reference_ = model.get_reference_for_accept_step(*reference);
  }
  if (form_ != Form::complete_kernel) {
    const Measure& target = model.get_target_for_accept_step();
    target_ = target.with_space(model.space);
  }
  if (form_ == Form::reference) {
    term_count_ = 2;
  } else if (!rule_.parameters.empty() && !rule_.formula) {
    term_count_ = 2 + rule_.parameters.size() * (rule_.kind == Rule::Kind::delayed ? 2 : 1);
  }
}

AcceptRule::TermsProvider AcceptRule::make_terms_provider(const Kernel& proposal) const {
  const Function one{proposal.get_pair_space(), Expression{1}};
  if (form_ != Form::rule) {
    std::vector<Function> terms{one};
    if (reference_) {
      const auto [reference, pi, q] = compute_reference_densities(target_.value(), proposal, *reference_);
      terms = {extend_by_zero(pi.apply_to_proposed() * q.swap_arguments()), extend_by_zero(pi.apply_to_current() * q)};
    }
    return [terms](const Move& /*unused*/, const Transitions& /*unused*/) { return terms; };
  }
  return [rule = *this, one, get_acceptance_terms = make_acceptance_terms_provider(target_.value(), proposal, rule_)](
             const Move& move, const Transitions& part) {
    const AcceptanceTerms acceptance_terms = get_acceptance_terms(move, part);
    std::vector<Function> terms =
        rule.rule_.needs_densities()
            ? std::vector{acceptance_terms.backward, acceptance_terms.forward}
            : std::vector{divide_density_functions(acceptance_terms.backward, acceptance_terms.forward), one};
    std::ranges::copy(acceptance_terms.parameters, std::back_inserter(terms));
    terms.resize(rule.term_count_, one);
    for (Function& term : terms) {
      term = restrict_to_support_pairs(term, *rule.target_);
    }
    return terms;
  };
}

LogNumber AcceptRule::compute_probability(LogNumber current_density, LogNumber proposed_density,
                                          std::span<const LogNumber> terms, std::span<const double> pair) const {
  const PairDensities<LogNumber> densities{current_density, proposed_density, terms.size() > 1 ? terms[1] : 1,
                                           terms[0]};
  if (form_ != Form::rule) {
    return form_ == Form::complete_kernel
               ? 1
               : select_if_zero(densities.forward, 1, metropolis<LogNumber>({densities.forward, densities.backward}));
  }
  return rule_.formula
             ? evaluate_formula(densities, pair)
             : acceptance_probability(rule_.kind, densities, terms.subspan(std::min<std::size_t>(terms.size(), 2)));
}

/// The user's formula takes exact values.
LogNumber AcceptRule::evaluate_formula(const PairDensities<LogNumber>& densities, std::span<const double> pair) const {
  const auto [forward, backward] = densities.get_ratio_terms();
  const LogNumber sum = forward + backward;
  if (!sum.is_finite()) {
    return sum;
  }
  const auto compute_fraction = [&](LogNumber summand) {
    return Value{Rational::from_double((summand / sum).to_double())};
  };
  std::vector<Value> parameters;
  parameters.reserve(rule_.parameters.size());
  for (const Expression& parameter : rule_.parameters) {
    parameters.push_back(
        parameter.evaluate([&](std::size_t i) { return evaluate_exactly(Value{Affine::make_variable(i)}, pair); }));
  }
  return to_log_number(rule_.formula({compute_fraction(forward), compute_fraction(backward)}, parameters));
}

}  // namespace hastings
