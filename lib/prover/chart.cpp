#include "prover/chart.hpp"

#include <unordered_set>

#include "prover/derivative.hpp"
#include "prover/evaluator.hpp"
#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/formula_text.hpp"
#include "prover/functions.hpp"
#include "prover/solver.hpp"

namespace hastings::prover {
namespace {

constexpr std::size_t max_tried_draw_count = 4;

/// A change of variables whose Jacobian is diagonal: no key depends on the draw of another key.
class ChartRound {
 public:
  ChartRound(FlowTerm term, CaseEnumerator& cases) : term_{std::move(term)}, cases_{cases} {}

  /// Returns whether any draw can be replaced.
  bool select_keys() {
    for (const auto& [index, output] : term_.outputs) {
      if (try_key(output, intern_variable(Variable::Role::next, index))) {
        term_.free_outputs.insert(std::ranges::upper_bound(term_.free_outputs, index), index);
      }
    }
    const bool has_output_key = !keys_.empty();
    for (std::size_t i = 0; i < term_.calls.size() && !has_output_key; ++i) {
      for (const Form& argument : term_.calls[i]) {
        if (try_key(argument, intern_variable(Variable::Role::latent, term_.latent_centers.size()))) {
          term_.latent_centers.emplace_back();
        }
      }
    }
    return !keys_.empty();
  }

  /// Verifies that the keys and the solutions are inverse bijections between the old region and the new one. Empty if
  /// the new region, and so the old one, is empty.
  std::optional<FlowTerm> apply_change() {
    const GuardedRegion& old_region = cases_.get_region();
    Substitution to_old{keys_, old_region};
    std::vector<Form> log_derivatives;
    for (const auto& [image, draw] : replacements_) {
      const Form key = simplify_form(keys_.at(image), old_region);
      require_inverse(is_zero_on(to_old.substitute_form(solutions_.at(draw)) - Form{draw}, old_region), image);
      log_derivatives.push_back(compute_log_abs(Differentiator{draw}.differentiate_form(key).value(), old_region));
      term_.draws.erase(draw);
    }
    for (const auto& [image, condition] : domain_) {
      require_inverse(is_implied(make_guard(to_old.substitute_form(condition), positive, old_region), old_region),
                      image);
    }
    if (!build_new_region(old_region)) {
      return std::nullopt;
    }
    Substitution to_new{solutions_, term_.region};
    for (const auto& [image, draw] : replacements_) {
      require_inverse(is_zero_on(to_new.substitute_form(keys_.at(image)) - Form{image}, term_.region), image);
    }
    replace_keys();
    term_.log_jacobian = term_.log_jacobian - compute_sum(log_derivatives);
    term_.substitute_variables(solutions_);
    return std::move(term_);
  }

  FlowTerm release_term() {
    term_.region = cases_.get_region();
    return std::move(term_);
  }

 private:
  bool try_key(const Form& key, const Atom* image) {
    // The branches of one key are merged before the next key multiplies them.
    if (!keys_.empty() && !cases_.get_options().empty()) {
      return false;
    }
    const AtomSet variables = key.get_variables();
    if (std::ranges::any_of(variables, [&](const Atom* variable) { return solutions_.contains(variable); })) {
      return false;
    }
    std::size_t tried_count = 0;
    for (auto draw = variables.rbegin(); draw != variables.rend() && tried_count < max_tried_draw_count; ++draw) {
      if (!term_.draws.contains(*draw) || key_variables_.contains(*draw)) {
        continue;
      }
      ++tried_count;
      if (std::optional<Solution> solution = solve_equation(key, image, *draw, cases_)) {
        keys_.emplace(image, key);
        solutions_.emplace(*draw, std::move(solution->value));
        replacements_.emplace_back(image, *draw);
        key_variables_.insert(variables.begin(), variables.end());
        for (Form& condition : solution->domain) {
          domain_.emplace_back(image, std::move(condition));
        }
        return true;
      }
    }
    return false;
  }

  void require_inverse(bool is_verified, const Atom* image) const {
    if (!is_verified) {
      throw Unsupported{"the inverse of " + format_form(keys_.at(image)) + " could not be verified"};
    }
  }

  /// The guards without a replaced draw or a sign come first, since they simplify the others.
  bool build_new_region(const GuardedRegion& old_region) {
    std::vector<Guard> kept_guards;
    std::vector<Guard> changed_guards;
    for (const Guard& guard : old_region.get_guards()) {
      const bool is_changed = std::ranges::any_of(guard.get_variables(),
                                                  [&](const Atom* variable) { return solutions_.contains(variable); });
      (is_changed ? changed_guards : kept_guards).push_back(guard);
    }
    std::stable_partition(changed_guards.begin(), changed_guards.end(),
                          [](const Guard& guard) { return (guard.get_features() & Atom::has_sign) == 0; });
    GuardedRegion& region = term_.region = {};
    const auto add_condition = [&](const auto& entry) {
      return region.add_guard(make_guard(simplify_form(entry.second, region), positive, region));
    };
    return add_substituted_guards(region, kept_guards) && std::ranges::all_of(domain_, add_condition) &&
           add_substituted_guards(region, changed_guards, solutions_);
  }

  /// A verified key is its variable, even where its substituted form does not simplify.
  void replace_keys() {
    std::unordered_map<Form, const Atom*, FormHash> images;
    for (const auto& [image, draw] : replacements_) {
      images.emplace(keys_.at(image), image);
    }
    const auto replace_key = [&](Form& form) {
      if (const auto image = images.find(form); image != images.end()) {
        form = Form{image->second};
      }
    };
    for (auto& [index, output] : term_.outputs) {
      replace_key(output);
    }
    for (std::vector<Form>& arguments : term_.calls) {
      std::ranges::for_each(arguments, replace_key);
    }
  }

  FlowTerm term_;
  CaseEnumerator& cases_;
  /// The new variables in terms of the old ones, and conversely.
  Images keys_;
  Images solutions_;
  std::vector<std::pair<const Atom*, const Atom*>> replacements_;
  std::vector<std::pair<const Atom*, Form>> domain_;
  std::unordered_set<const Atom*> key_variables_;
};

Form find_center(const Path& path, const Atom* variable) {
  const auto draw = std::ranges::find_if(
      path.draws, [&](const PathDraw& candidate) { return candidate.variables == std::vector{variable}; });
  if (draw == path.draws.end()) {
    return {};
  }
  const auto& [distribution, parameters, values] = draw->record;
  const Form center = distribution == Distribution::uniform ? (parameters[0].form + parameters[1].form) * Rational{1, 2}
                      : distribution == Distribution::beta  ? Form{Rational{1, 2}}
                      : distribution == Distribution::student_t ? Form{}
                                                                : parameters[0].form;
  return is_constant(center) ? center : Form{};
}

std::optional<FlowTerm> rename_draws_as_latent(FlowTerm term) {
  Images images;
  for (const Atom* draw : std::exchange(term.draws, {})) {
    images.emplace(draw, Form{intern_variable(Variable::Role::latent, term.latent_centers.size())});
    term.latent_centers.push_back(find_center(*term.path, draw));
  }
  if (!images.empty() && !term.rename_variables(images)) {
    return std::nullopt;
  }
  std::erase_if(term.calls, [](const std::vector<Form>& arguments) {
    return std::ranges::none_of(arguments, [](const Form& argument) {
      return std::ranges::any_of(argument.get_variables(), [](const Atom* variable) {
        return variable->variable.role == Variable::Role::latent;
      });
    });
  });
  return term;
}

bool differ_only_in_weight(const FlowTerm& a, const FlowTerm& b) {
  return a.from == b.from && a.to == b.to && a.draws == b.draws && a.free_outputs == b.free_outputs &&
         a.latent_centers == b.latent_centers && a.outputs == b.outputs && a.log_ratio == b.log_ratio &&
         a.calls == b.calls && std::ranges::is_permutation(a.region.get_guards(), b.region.get_guards());
}

}  // namespace

std::vector<FlowTerm> merge_terms(std::vector<FlowTerm> terms) {
  std::vector<FlowTerm> merged;
  std::vector<std::vector<Form>> relative_weights;
  for (FlowTerm& term : terms) {
    charge_work(merged.size() / 4);
    const auto twin =
        std::ranges::find_if(merged, [&](const FlowTerm& other) { return differ_only_in_weight(term, other); });
    if (twin == merged.end()) {
      merged.push_back(std::move(term));
      relative_weights.push_back({1});
    } else {
      relative_weights[static_cast<std::size_t>(twin - merged.begin())].push_back(
          compute_exp(term.get_log_weight() - twin->get_log_weight(), twin->region));
    }
  }
  for (std::size_t i = 0; i < merged.size(); ++i) {
    merged[i].log_density = merged[i].log_density + compute_log_abs(compute_sum(relative_weights[i]), merged[i].region);
  }
  return merged;
}

std::vector<FlowTerm> change_to_chart(FlowTerm term, BranchPolicy policy) {
  std::vector<FlowTerm> results;
  const auto finish_term = [&](FlowTerm finished) {
    if (std::optional<FlowTerm> renamed = rename_draws_as_latent(std::move(finished))) {
      results.push_back(*std::move(renamed));
    }
  };
  std::vector<FlowTerm> pending;
  pending.push_back(std::move(term));
  while (!pending.empty()) {
    FlowTerm current = std::move(pending.back());
    pending.pop_back();
    if (current.draws.empty()) {
      finish_term(std::move(current));
      continue;
    }
    std::vector<FlowTerm> branches;
    CaseEnumerator cases{current.region};
    do {
      charge_work(current.outputs.size() + current.region.get_guards().size());
      if (ChartRound round{current, cases}; !round.select_keys()) {
        finish_term(round.release_term());
      } else if (std::optional<FlowTerm> branch = round.apply_change()) {
        branches.push_back(*std::move(branch));
      }
    } while (cases.advance_case());
    std::ranges::move(policy == BranchPolicy::merge ? merge_terms(std::move(branches)) : std::move(branches),
                      std::back_inserter(pending));
  }
  return results;
}

}  // namespace hastings::prover
