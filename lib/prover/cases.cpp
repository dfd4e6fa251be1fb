#include "prover/cases.hpp"

#include <boost/container_hash/hash.hpp>

#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/formula_text.hpp"
#include "prover/functions.hpp"
#include "prover/substitution.hpp"

namespace hastings::prover {

bool CaseEnumerator::decide_guard(const Guard& guard) {
  if (const std::optional<bool> result = region_.test_guard(guard)) {
    return *result;
  }
  std::size_t key = guard.signs;
  for (const Power& factor : guard.factors) {
    boost::hash_combine(key, factor.atom->id);
  }
  enum Option : std::uint8_t { fails, holds, always_fails, always_holds };
  std::optional<Option> forced_option;
  const std::uint64_t option = paths_.resolve_decision(Decision::make_choice(4, key), [&](std::uint64_t candidate) {
    if (candidate == fails) {
      forced_option = is_implied(guard, region_)                     ? std::optional{always_holds}
                      : is_implied(guard.make_complement(), region_) ? std::optional{always_fails}
                                                                     : std::nullopt;
      if (requires_witnesses_ && !forced_option &&
          !(has_witness(guard, region_) && has_witness(guard.make_complement(), region_))) {
        throw Unsupported{"it is unknown which signs " + format_form(Form{guard.factors[0].atom}) + " can have"};
      }
    }
    return Feasibility{forced_option ? candidate == *forced_option : candidate <= holds};
  });
  ++decision_count_;
  const bool is_true = option == holds || option == always_holds;
  if (option <= holds) {
    options_.push_back(option);
    region_.add_guard(is_true ? guard : guard.make_complement());
  } else {
    region_.add_fact(is_true ? guard : guard.make_complement());
  }
  return is_true;
}

bool CaseEnumerator::decide_condition(const Form& form, Signs signs) {
  return decide_guard(make_guard(form, signs, region_));
}

int CaseEnumerator::decide_sign(const Form& form) {
  return decide_condition(form, positive) ? 1 : decide_condition(form, zero) ? 0 : -1;
}

std::uint64_t CaseEnumerator::decide_option(const Decision& decision) {
  ++decision_count_;
  return decision.last_option == 0 ? 0
                                   : options_.emplace_back(paths_.resolve_decision(
                                         decision, [](std::uint64_t /*option*/) { return Feasibility{}; }));
}

bool CaseEnumerator::assume_condition(const Form& form, Signs signs) {
  return region_.add_guard(make_guard(form, signs, region_));
}

Form CaseEnumerator::resolve_signs(Form form, const Atom* variable) {
  std::vector<const Atom*> resolved;
  while (const Atom* sign = find_innermost_sign(form, variable)) {
    if (std::ranges::find(resolved, sign) != resolved.end()) {
      throw Unsupported{"the sign of a formula could not be resolved"};
    }
    resolved.push_back(sign);
    decide_sign(sign->get_argument());
    form = simplify_form(form, region_);
  }
  return form;
}

bool CaseEnumerator::advance_case() {
  if (!paths_.advance_path()) {
    return false;
  }
  charge_work(1 + initial_region_.get_guards().size());
  region_ = initial_region_;
  options_.clear();
  decision_count_ = 0;
  return true;
}

const Atom* find_innermost_sign(const Form& form, const Atom* variable) {
  for (const Atom* atom : form.get_atoms()) {
    charge_work(1);
    if ((atom->features & Atom::has_sign) == 0 || (variable != nullptr && !atom->has_variable(variable))) {
      continue;
    }
    for (const Form& argument : atom->arguments) {
      if (const Atom* sign = find_innermost_sign(argument, variable)) {
        return sign;
      }
    }
    if (atom->kind == Atom::Kind::sign) {
      return atom;
    }
  }
  return nullptr;
}

bool is_zero_on(const Form& form, const GuardedRegion& region) {
  const auto is_identity = [](const Form& branch) { return is_zero(branch) || is_log_of_unit(branch); };
  if (is_identity(form)) {
    return true;
  }
  if ((form.get_features() & Atom::has_sign) == 0) {
    return false;
  }
  CaseEnumerator cases{region};
  do {
    if (!is_identity(cases.resolve_signs(form))) {
      return false;
    }
  } while (cases.advance_case());
  return true;
}

}  // namespace hastings::prover
