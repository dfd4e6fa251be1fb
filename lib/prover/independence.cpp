#include "prover/independence.hpp"

#include "prover/partition.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

struct FactorParts {
  FlowTerm term{};
  std::vector<Guard> support{};
  std::vector<Guard> guards{};
  std::vector<Term> weight_terms{};
  std::vector<Term> ratio_terms{};
  std::vector<const Atom*> variables{};
};

class FactorSplitter {
 public:
  explicit FactorSplitter(const FlowTerm& term) : term_{term}, log_weight_{term.get_log_weight()} {
    std::vector<const Atom*> moving{term.draws.begin(), term.draws.end()};
    for (const auto& [index, output] : term.outputs) {
      moving.push_back(intern_variable(Variable::Role::current, index));
    }
    moving_variables_ = make_atom_set(std::move(moving));
    for (const auto& [index, output] : term.outputs) {
      AtomSet variables = select_moving(output.get_variables());
      variables.insert(intern_variable(Variable::Role::current, index));
      partition_.merge_atoms(variables);
    }
    for (const std::vector<Guard>* guards : {&term.region.get_guards(), term.from_support.get()}) {
      for (const Guard& guard : *guards) {
        partition_.merge_atoms(select_moving(guard.get_variables()));
      }
    }
    for (const Form* form : {&std::as_const(log_weight_), &term.log_ratio}) {
      for (const Term& summand : form->get_terms()) {
        partition_.merge_atoms(select_moving(Form{summand}.get_variables()));
      }
    }
    for (const Atom* variable : moving_variables_) {
      factors_[partition_.find_group(variable)];
    }
  }

  std::vector<FlowTerm> build_factors() {
    if (factors_.size() < 2) {
      return {};
    }
    distribute_formulas();
    distribute_guards(*term_.from_support, &FactorParts::support);
    distribute_guards(term_.region.get_guards(), &FactorParts::guards);
    std::vector<FlowTerm> terms;
    for (auto& [group, parts] : factors_) {
      FlowTerm& factor = terms.emplace_back(std::move(parts.term));
      factor.path = term_.path;
      factor.from_count = factor.to_count = term_.from_count;
      factor.from_support = factor.to_support = std::make_shared<std::vector<Guard>>(std::move(parts.support));
      factor.log_density = Form::from_terms(std::move(parts.weight_terms));
      factor.log_ratio = Form::from_terms(std::move(parts.ratio_terms));
      if (!add_substituted_guards(factor.region, parts.guards)) {
        return {};
      }
      factor.substitute_variables({});
    }
    return terms;
  }

 private:
  [[nodiscard]] AtomSet select_moving(const AtomSet& variables) const {
    std::vector<const Atom*> moving;
    std::ranges::copy_if(variables, std::back_inserter(moving),
                         [&](const Atom* variable) { return moving_variables_.contains(variable); });
    return {boost::container::ordered_unique_range, moving.begin(), moving.end()};
  }

  /// The factor that has the moving ones of `variables`; the first factor if there are none.
  FactorParts& assign_variables(const AtomSet& variables) {
    const AtomSet moving = select_moving(variables);
    FactorParts& parts =
        moving.empty() ? factors_.begin()->second : factors_.at(partition_.find_group(*moving.begin()));
    for (const Atom* variable : variables) {
      if (std::vector<FactorParts*>& users = users_[variable]; users.empty() || users.back() != &parts) {
        users.push_back(&parts);
      }
    }
    return parts;
  }

  void distribute_formulas() {
    for (const Atom* draw : term_.draws) {
      FlowTerm& factor = assign_variables({draw}).term;
      factor.draws.insert(draw);
      factor.draw_values.emplace_back(draw, Form{draw});
    }
    for (const auto& [index, output] : term_.outputs) {
      AtomSet variables = output.get_variables();
      variables.insert(intern_variable(Variable::Role::current, index));
      assign_variables(variables).term.outputs.emplace(index, output);
    }
    for (const Term& summand : log_weight_.get_terms()) {
      assign_variables(Form{summand}.get_variables()).weight_terms.push_back(summand);
    }
    for (const Term& summand : term_.log_ratio.get_terms()) {
      assign_variables(Form{summand}.get_variables()).ratio_terms.push_back(summand);
    }
    for (const std::vector<Form>& arguments : term_.calls) {
      if (arguments.size() == 1) {
        assign_variables(arguments[0].get_variables()).term.calls.push_back(arguments);
      }
    }
  }

  /// A guard without a moving variable goes to each factor that uses one of its variables.
  void distribute_guards(const std::vector<Guard>& guards, std::vector<Guard> FactorParts::*destination) {
    for (const Guard& guard : guards) {
      const AtomSet variables = guard.get_variables();
      if (!select_moving(variables).empty()) {
        (assign_variables(variables).*destination).push_back(guard);
        continue;
      }
      for (const Atom* variable : variables) {
        for (FactorParts* parts : users_[variable]) {
          charge_work(1);
          if (std::vector<Guard>& list = parts->*destination; list.empty() || list.back() != guard) {
            list.push_back(guard);
          }
        }
      }
    }
  }

  const FlowTerm& term_;
  Form log_weight_;
  AtomSet moving_variables_;
  AtomPartition partition_;
  std::map<std::size_t, FactorParts> factors_;
  std::unordered_map<const Atom*, std::vector<FactorParts*>> users_;
};

}  // namespace

std::vector<FlowTerm> split_independent_factors(const FlowTerm& term) {
  return term.from == term.to && term.outputs.size() > 1 ? FactorSplitter{term}.build_factors()
                                                         : std::vector<FlowTerm>{};
}

}  // namespace hastings::prover
