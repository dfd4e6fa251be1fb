#include "prover/flow.hpp"

#include <unordered_set>

#include "prover/factorization.hpp"
#include "prover/marginalization.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

/// A term while the draws of its path are visited, from the last to the first.
struct PartialTerm {
  void add_used_variables(const Form& form) {
    const AtomSet variables = form.get_variables();
    used_variables.insert(variables.begin(), variables.end());
  }

  GuardedRegion region;
  std::vector<Form> log_densities{};
  std::vector<Form> log_selections{};
  std::vector<const Atom*> draws{};
  /// Those of everything but the guards.
  std::unordered_set<const Atom*> used_variables{};
};

void visit_draw(PartialTerm term, const PathDraw& draw, std::vector<PartialTerm>& results) {
  const bool is_used =
      std::ranges::any_of(draw.variables, [&](const Atom* variable) { return term.used_variables.contains(variable); });
  std::optional<std::vector<MarginalCase>> cases;
  if (!is_used && !draw.variables.empty()) {
    cases = integrate_draw(draw, term.region);
  }
  if (!cases) {
    (draw.variables.empty() ? term.log_selections : term.log_densities).push_back(draw.log_density);
    term.draws.insert(term.draws.end(), draw.variables.begin(), draw.variables.end());
    term.add_used_variables(draw.log_density);
    results.push_back(std::move(term));
    return;
  }
  for (auto& [region, log_mass] : *cases) {
    charge_work(term.used_variables.size());
    results.push_back(term);
    results.back().region = std::move(region);
    results.back().add_used_variables(log_mass);
    results.back().log_selections.push_back(std::move(log_mass));
  }
}

FlowTerm make_unweighted_term(const Trace& trace, const Path& path) {
  const ComponentChart& chart = trace.charts[path.from.component];
  const bool has_next = path.result != Path::Result::truncated;
  const ComponentChart& next_chart = trace.charts[path.to.component];
  FlowTerm term{.path = &path,
                .from = path.from,
                .to = path.to,
                .from_count = chart.get_variables().size(),
                .to_count = next_chart.get_variables().size(),
                .from_support = std::make_shared<std::vector<Guard>>(chart.get_support().get_guards()),
                .to_support = std::make_shared<std::vector<Guard>>(next_chart.get_support().get_guards()),
                .log_ratio = path.log_ratio};
  if (!has_next) {
    return term;
  }
  std::vector<Form> next = next_chart.select_free_coordinates(path.next);
  for (std::size_t i = 0; i < next.size(); ++i) {
    if (i >= term.from_count || !are_equal(next[i], Form{chart.get_variables()[i]})) {
      term.outputs.emplace(i, std::move(next[i]));
    }
  }
  const std::unordered_set<Form, FormHash> next_coordinates{path.next.begin(), path.next.end()};
  const auto is_intermediate = [&](const Form& argument) {
    const AtomSet variables = argument.get_variables();
    return !next_coordinates.contains(argument) && std::ranges::any_of(variables, [](const Atom* variable) {
      return variable->variable.role == Variable::Role::draw;
    });
  };
  std::ranges::copy_if(path.calls, std::back_inserter(term.calls), [&](const std::vector<Form>& arguments) {
    return std::ranges::any_of(arguments, is_intermediate);
  });
  return term;
}

}  // namespace

Form FlowTerm::get_output(std::size_t index) const {
  const auto output = outputs.find(index);
  return output != outputs.end() ? output->second : Form{intern_variable(Variable::Role::current, index)};
}

void FlowTerm::substitute_variables(const Images& images) {
  Substitution substitution{images, region};
  for (Form* form : {&log_ratio, &log_density, &log_selection, &log_jacobian}) {
    *form = substitution.substitute_form(*form);
  }
  for (auto& [index, output] : outputs) {
    output = substitution.substitute_form(output);
  }
  for (std::vector<Form>& arguments : calls) {
    arguments = substitution.substitute_forms(std::move(arguments));
  }
  for (auto& [variable, value] : draw_values) {
    value = substitution.substitute_form(value);
  }
}

bool FlowTerm::rename_variables(const Images& images) {
  if (const GuardedRegion old_region = std::exchange(region, {});
      !add_substituted_guards(region, old_region.get_guards(), images)) {
    return false;
  }
  substitute_variables(images);
  return true;
}

GuardedRegion make_base_region(const FlowTerm& term) {
  GuardedRegion region;
  add_substituted_guards(region, *term.from_support);
  Images outputs;
  for (const auto& [index, output] : term.outputs) {
    outputs.emplace(intern_variable(Variable::Role::current, index), output);
  }
  // The outputs may be undefined outside the regions of the class. The larger region is then as valid.
  GuardedRegion restricted = region;
  return try_attempt([&] { return add_substituted_guards(restricted, *term.to_support, outputs); }) ? restricted
                                                                                                    : region;
}

std::vector<FlowTerm> build_flow_terms(const Trace& trace, const Path& path) {
  const FlowTerm unweighted = make_unweighted_term(trace, path);
  std::vector<PartialTerm> partial_terms{{path.region}};
  if (path.result != Path::Result::truncated) {
    partial_terms[0].log_densities.push_back(path.log_density + path.log_weight);
  }
  partial_terms[0].add_used_variables(path.log_ratio);
  partial_terms[0].add_used_variables(path.log_weight);
  for (const auto& [index, output] : unweighted.outputs) {
    partial_terms[0].add_used_variables(output);
  }
  for (std::size_t i = path.draws.size(); i-- > 0;) {
    for (PartialTerm& term : std::exchange(partial_terms, {})) {
      visit_draw(std::move(term), path.draws[i], partial_terms);
    }
  }
  std::vector<FlowTerm> terms;
  for (PartialTerm& partial : partial_terms) {
    FlowTerm& term = terms.emplace_back(unweighted);
    term.region = std::move(partial.region);
    term.log_density = compute_sum(partial.log_densities);
    term.log_selection = compute_sum(partial.log_selections);
    term.draws = make_atom_set(std::move(partial.draws));
    for (const Atom* draw : term.draws) {
      term.draw_values.emplace_back(draw, Form{draw});
    }
    // A call that affects nothing may depend on an integrated draw.
    std::erase_if(term.calls, [&](const std::vector<Form>& arguments) {
      return std::ranges::any_of(arguments, [&](const Form& argument) {
        const AtomSet variables = argument.get_variables();
        return std::ranges::any_of(variables, [&](const Atom* variable) {
          return variable->variable.role == Variable::Role::draw && !term.draws.contains(variable);
        });
      });
    });
  }
  return terms;
}

}  // namespace hastings::prover
