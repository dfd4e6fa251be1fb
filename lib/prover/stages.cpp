#include "prover/stages.hpp"

#include <map>

#include "prover/draw_laws.hpp"
#include "prover/evaluator.hpp"
#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/functions.hpp"
#include "prover/solver.hpp"
#include "prover/substitution.hpp"

namespace hastings::prover {
namespace {

/// The paths that are equal up to the cut.
struct Prefix {
  /// Its next state is the intermediate one.
  Path head;
  AtomSet head_variables{};
  /// Each continuation has the guards and draws after the cut.
  std::vector<std::pair<const Path*, std::size_t>> continuations{};
};

std::size_t find_cut(const Path& path, Cut cut) {
  for (std::size_t i = 0; i < path.draws.size(); ++i) {
    if ((cut.counts_thresholds || !path.draws[i].is_threshold) && cut.draw_count-- == 0) {
      return i;
    }
  }
  return path.draws.size();
}

std::size_t count_guards_before(const Path& path, std::size_t cut) {
  return cut < path.draws.size() ? path.draws[cut].guard_index : path.region.get_guards().size();
}

bool has_only_variables(const Form& form, const AtomSet& variables) {
  return std::ranges::all_of(form.get_variables(), [&](const Atom* variable) {
    return variable->variable.role != Variable::Role::draw || variables.contains(variable);
  });
}

/// The draws of a tail are numbered from this index, so that none is mistaken for a draw of the head.
std::size_t find_unused_index(const Prefix& prefix) {
  std::size_t index = 0;
  for (const Atom* variable : prefix.head_variables) {
    index = std::max(index, variable->variable.role == Variable::Role::draw ? variable->variable.index + 1 : 0);
  }
  return index;
}

/// Takes the result of the continuation that changes the least, without the coordinates that depend on later draws.
void guess_intermediate_state(const Trace& trace, Prefix& prefix) {
  Path& head = prefix.head;
  const std::vector<Form>& current = trace.charts[head.from.component].get_coordinates();
  std::optional<std::pair<std::size_t, std::size_t>> min_counts;
  charge_work(prefix.continuations.size() * (1 + current.size()));
  for (const auto& [path, cut] : prefix.continuations) {
    std::vector<Form> state = path->next;
    std::size_t unknown_count = 0;
    std::size_t change_count = path->to.component == head.from.component ? 0 : SIZE_MAX / 2;
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (!has_only_variables(state[i], prefix.head_variables)) {
        ++unknown_count;
        state[i] = i < current.size() ? current[i] : Form{};
      }
      change_count += i < current.size() && state[i] == current[i] ? 0U : 1U;
    }
    for (std::size_t i = 0; i < std::min(path->to.integers.size(), head.from.integers.size()); ++i) {
      change_count += path->to.integers[i] == head.from.integers[i] ? 0U : 1U;
    }
    if (!min_counts || std::pair{unknown_count, change_count} < *min_counts) {
      min_counts = {unknown_count, change_count};
      head.to = path->to;
      head.next = std::move(state);
    }
  }
  head.next = Substitution{head.region}.substitute_forms(std::move(head.next));
}

/// Empty unless the heads partition the paths: those with the same decisions so far must agree on where the cut is.
std::vector<Prefix> collect_prefixes(const Trace& trace, const Cut& rule) {
  std::map<std::pair<Stratum, std::vector<std::uint64_t>>, Prefix> prefixes;
  for (const Path& path : trace.paths) {
    const std::size_t cut = find_cut(path, rule);
    std::vector<std::uint64_t> options = path.options;
    options.resize(cut < path.draws.size() ? path.draws[cut].decision_index : options.size());
    const auto [entry, is_new] = prefixes.try_emplace({path.from, options});
    Prefix& prefix = entry->second;
    if (is_new) {
      prefix.head = {.from = path.from, .log_density = path.log_density, .draws = path.draws, .options = options};
      prefix.head.draws.resize(cut);
      if (!add_substituted_guards(prefix.head.region,
                                  std::span{path.region.get_guards()}.first(count_guards_before(path, cut)))) {
        return {};
      }
      prefix.head_variables = trace.get_variables(prefix.head);
      std::ranges::copy_if(path.calls, std::back_inserter(prefix.head.calls), [&](const std::vector<Form>& arguments) {
        return std::ranges::all_of(
            arguments, [&](const Form& argument) { return has_only_variables(argument, prefix.head_variables); });
      });
    }
    if (cut != prefix.head.draws.size()) {
      return {};
    }
    prefix.continuations.emplace_back(&path, cut);
  }
  std::vector<Prefix> result;
  for (auto& [key, prefix] : prefixes) {
    // In lexicographic order, a sequence directly precedes one of its extensions.
    if (const Path* previous = result.empty() ? nullptr : &result.back().head;
        previous != nullptr && previous->from == key.first &&
        std::ranges::mismatch(previous->options, key.second).in1 == previous->options.end()) {
      return {};
    }
    guess_intermediate_state(trace, prefix);
    result.push_back(std::move(prefix));
  }
  return result;
}

/// The guards and draws of `path` from `cut` on, and its result, after `images` and on `base`. The draws are numbered
/// from `first_index`. Empty if the region is known to be empty.
std::optional<Path> extract_tail(const Path& path, std::size_t cut, Images images, const GuardedRegion& base,
                                 std::size_t first_index) {
  Path tail{.region = base, .to = path.to};
  tail.draws.assign(path.draws.begin() + static_cast<std::ptrdiff_t>(cut), path.draws.end());
  for (PathDraw& draw : tail.draws) {
    for (const Atom*& variable : draw.variables) {
      const Atom* renamed = intern_variable(Variable::Role::draw, first_index++);
      images[std::exchange(variable, renamed)] = Form{renamed};
    }
  }
  const std::size_t first_decision = tail.draws.empty() ? path.options.size() : tail.draws[0].decision_index;
  tail.options.assign(path.options.begin() + static_cast<std::ptrdiff_t>(first_decision), path.options.end());
  const std::span guards{path.region.get_guards()};
  std::size_t guard_index = count_guards_before(path, cut);
  const auto add_guards_until = [&](std::size_t end) {
    const std::size_t first = std::exchange(guard_index, end);
    return add_substituted_guards(tail.region, guards.subspan(first, end - first), images);
  };
  for (PathDraw& draw : tail.draws) {
    if (!add_guards_until(draw.guard_index)) {
      return std::nullopt;
    }
    draw.guard_index = tail.region.get_guards().size();
    draw.decision_index -= first_decision;
  }
  if (!add_guards_until(guards.size())) {
    return std::nullopt;
  }
  Substitution substitution{images, tail.region};
  for (PathDraw& draw : tail.draws) {
    for (std::vector<ExtendedForm>* values : {&draw.record.parameters, &draw.record.values}) {
      for (ExtendedForm& value : *values) {
        value.form = substitution.substitute_form(value.form);
      }
    }
    draw.log_density = substitution.substitute_form(draw.log_density);
    for (Guard& guard : draw.support_guards) {
      guard = Substitution{images, base}.substitute_guard(guard);
    }
  }
  tail.next = substitution.substitute_forms(path.next);
  return tail;
}

/// Expresses the draws of `head` through its intermediate state, and renames that as the current state.
std::optional<Images> invert_head(const Trace& trace, const Prefix& prefix) {
  const ComponentChart& chart = trace.charts[prefix.head.to.component];
  const std::vector<Form> state = chart.select_free_coordinates(prefix.head.next);
  Images solutions;
  Images renaming;
  CaseEnumerator cases{prefix.head.region};
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (state[i] == Form{chart.get_variables()[i]}) {
      continue;
    }
    const Form output = Substitution{solutions, cases.get_region()}.substitute_form(state[i]);
    const AtomSet variables = output.get_variables();
    const auto draw = std::find_if(variables.rbegin(), variables.rend(), [](const Atom* variable) {
      return variable->variable.role == Variable::Role::draw;
    });
    const Atom* image = intern_variable(Variable::Role::next, i);
    const std::optional<Solution> solution =
        draw == variables.rend() ? std::nullopt : solve_equation(output, image, *draw, cases);
    if (!solution) {
      return std::nullopt;
    }
    const Images latest{{*draw, solution->value}};
    for (auto& [variable, value] : solutions) {
      value = Substitution{latest, cases.get_region()}.substitute_form(value);
    }
    solutions.emplace(*draw, solution->value);
    renaming.emplace(image, Form{chart.get_variables()[i]});
  }
  for (auto& [variable, value] : solutions) {
    value = Substitution{renaming, chart.get_support()}.substitute_form(value);
  }
  return solutions;
}

SignedTerm make_tail_term(int sign, const Path& tail, const GuardedRegion& base) {
  std::vector<Form> log_densities;
  std::size_t variable_count = 0;
  for (const PathDraw& draw : tail.draws) {
    log_densities.push_back(draw.log_density);
    variable_count += draw.variables.size();
  }
  std::vector<Form> labels{variable_count, tail.to.component};
  labels.insert(labels.end(), tail.to.integers.begin(), tail.to.integers.end());
  labels.insert(labels.end(), tail.next.begin(), tail.next.end());
  const std::vector<Guard>& guards = tail.region.get_guards();
  return {sign,
          {guards.begin() + std::ssize(base.get_guards()), guards.end()},
          compute_sum(log_densities),
          {},
          std::move(labels)};
}

/// Whether the intermediate state is in the support, and the continuations are `remainder` started from it.
bool composes_exactly(const Prefix& prefix, const Trace& remainder, ConstantTolerance& tolerance) {
  const Path& head = prefix.head;
  const ComponentChart& chart = remainder.charts[head.to.component];
  for (const auto& [form, signs] : chart.list_constraints(head.next)) {
    if (!is_implied(make_guard(form, signs, head.region), head.region)) {
      return false;
    }
  }
  Images state;
  const std::vector<Form> coordinates = chart.select_free_coordinates(head.next);
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    state.emplace(chart.get_variables()[i], coordinates[i]);
  }
  std::vector<SignedTerm> terms;
  const std::size_t first_index = find_unused_index(prefix);
  for (const auto& [path, cut] : prefix.continuations) {
    if (const std::optional<Path> tail = extract_tail(*path, cut, {}, head.region, first_index)) {
      terms.push_back(make_tail_term(1, *tail, head.region));
    }
  }
  for (const Path& path : remainder.paths) {
    if (const std::optional<Path> tail =
            path.from == head.to ? extract_tail(path, 0, state, head.region, first_index) : std::nullopt) {
      terms.push_back(make_tail_term(-1, *tail, head.region));
    }
  }
  return !find_uncancelled_cell(std::move(terms), head.region, tolerance);
}

/// Whether `tail` has no variable but the current state and its own draws.
bool is_self_contained(const Trace& trace, const Path& tail) {
  const AtomSet variables = trace.get_variables(tail);
  const auto is_known = [&](const AtomSet& used) {
    return std::ranges::all_of(used, [&](const Atom* variable) {
      return variables.contains(variable) || variable->variable.role == Variable::Role::parameter;
    });
  };
  return std::ranges::all_of(tail.region.get_guards(), is_known, &Guard::get_variables) &&
         std::ranges::all_of(tail.next, is_known, &Form::get_variables) &&
         std::ranges::all_of(tail.draws, [&](const PathDraw& draw) {
           return std::ranges::all_of(draw.record.parameters, [&](const ExtendedForm& parameter) {
             return is_known(parameter.form.get_variables());
           });
         });
}

/// A parameter that was valid after one head need not be valid at every state.
bool has_valid_parameters(const Path& tail) {
  const auto is_positive = [&](const Form& form) {
    return is_implied(make_guard(form, positive, tail.region), tail.region);
  };
  return std::ranges::all_of(tail.draws, [&](const PathDraw& draw) {
    return draw.variables.empty() || std::ranges::all_of(describe_law(draw.record).parameter_conditions, is_positive);
  });
}

/// Appends the continuations of `prefix` to `remainder`, as paths from the intermediate state.
bool append_remainder_paths(const Trace& trace, const Prefix& prefix, Trace& remainder) {
  const Stratum& stratum = prefix.head.to;
  const std::optional<Images> solutions = invert_head(trace, prefix);
  const auto source = std::ranges::find(trace.paths, stratum, &Path::from);
  if (!solutions || source == trace.paths.end()) {
    return false;
  }
  const std::size_t first_index = find_unused_index(prefix);
  for (const auto& [path, cut] : prefix.continuations) {
    if (std::optional<Path> tail =
            extract_tail(*path, cut, *solutions, trace.charts[stratum.component].get_support(), first_index)) {
      tail->from = stratum;
      tail->log_density = source->log_density;
      if (!is_self_contained(trace, *tail) || !has_valid_parameters(*tail)) {
        return false;
      }
      remainder.paths.push_back(*std::move(tail));
    }
  }
  return true;
}

Trace make_empty_copy(const Trace& trace) {
  return {trace.property, trace.charts, {}, trace.parameters, trace.functions};
}

}  // namespace

bool splits_any_path(const Trace& trace, const Cut& cut) {
  return std::ranges::any_of(trace.paths, [&](const Path& path) { return find_cut(path, cut) < path.draws.size(); });
}

std::optional<Stages> split_stages(const Trace& trace, const Cut& cut, ConstantTolerance& tolerance) {
  const std::vector<Prefix> prefixes = collect_prefixes(trace, cut);
  Stages stages{make_empty_copy(trace), make_empty_copy(trace)};
  // The remainder is read from the prefix that changes the fewest coordinates and has the fewest guards.
  std::map<Stratum, std::pair<std::pair<std::size_t, std::size_t>, const Prefix*>> sources;
  for (const Prefix& prefix : prefixes) {
    const Path& head = stages.first.paths.emplace_back(prefix.head);
    const std::vector<Form>& current = trace.charts[head.to.component].get_coordinates();
    std::size_t change_count = head.from.component == head.to.component ? 0 : current.size();
    for (std::size_t i = 0; i < current.size(); ++i) {
      change_count += head.next[i] == current[i] ? 0U : 1U;
    }
    const std::pair cost{change_count, head.region.get_guards().size()};
    if (const auto [source, is_new] = sources.try_emplace(head.to, cost, &prefix); cost < source->second.first) {
      source->second = {cost, &prefix};
    }
  }
  const auto is_staying = [&](const Path& path) { return trace.is_staying(path); };
  const auto append_paths = [&](const auto& source) {
    return append_remainder_paths(trace, *source.second.second, stages.remainder);
  };
  const auto composes = [&](const Prefix& prefix) { return composes_exactly(prefix, stages.remainder, tolerance); };
  if (std::ranges::all_of(stages.first.paths, is_staying) || !std::ranges::all_of(sources, append_paths) ||
      !std::ranges::all_of(prefixes, composes)) {
    return std::nullopt;
  }
  return stages;
}

std::vector<Trace> split_mixture(const Trace& trace) {
  const auto has_first_draw_law = [&](const Path& path) {
    const auto are_equal_constants = [](const ExtendedForm& a, const ExtendedForm& b) {
      return a.form == b.form && is_constant(a.form);
    };
    return !path.draws.empty() && path.draws[0].variables.empty() &&
           path.draws[0].guard_index == trace.charts[path.from.component].get_support().get_guards().size() &&
           path.draws[0].record.distribution == trace.paths[0].draws[0].record.distribution &&
           std::ranges::equal(path.draws[0].record.parameters, trace.paths[0].draws[0].record.parameters,
                              are_equal_constants);
  };
  if (!std::ranges::all_of(trace.paths, has_first_draw_law)) {
    return {};
  }
  std::map<Rational, Trace> components;
  for (Path path : trace.paths) {
    const Rational value = path.draws[0].record.values[0].form.to_rational().value();
    path.draws.erase(path.draws.begin());
    components.try_emplace(value, make_empty_copy(trace)).first->second.paths.push_back(std::move(path));
  }
  std::vector<Trace> traces;
  traces.reserve(components.size());
  for (auto& [value, component] : components) {
    traces.push_back(std::move(component));
  }
  return traces;
}

}  // namespace hastings::prover
