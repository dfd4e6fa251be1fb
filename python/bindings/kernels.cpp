// Kernels on the states 0, ..., n - 1. Their entries, and the weights of their targets, may have a relative error.
#include <fmt/format.h>

#include <hastings/detail/numeric/extended_float.hpp>
#include <hastings/kernel/proposals.hpp>

#include "chain/gap_bounds.hpp"
#include "check/finite_flows.hpp"
#include "check/float_balance.hpp"
#include "check/tolerance.hpp"
#include "interruption.hpp"
#include "library.hpp"

namespace hastings::python {
namespace {

template <class Scalar>
using OutputArray = nb::ndarray<nb::numpy, Scalar, nb::ndim<1>>;

template <class Element, class Convert>
auto make_numpy_array(const std::vector<Element>& elements, const Convert& convert) {
  using Scalar = std::invoke_result_t<Convert, const Element&>;
  std::vector<Scalar> values(elements.size());
  std::ranges::transform(elements, values.begin(), convert);
  return OutputArray<Scalar>{values.data(), {values.size()}}.cast(nb::rv_policy::copy);
}

/// The non-zero entries of a matrix or a column, each divided by `divisor`.
struct MatrixEntries {
  std::vector<Atom> atoms;
  Rational divisor = 1;
  bool is_exact = true;
};

Node get_state_count(const Kernel& kernel) {
  return static_cast<Node>(kernel.get_state_space().get_coordinate(0).get_value_count());
}

/// The transitions from the first `row_count` states, indexed by state.
std::vector<Atom> list_kernel_transitions(const Kernel& kernel, Node row_count) {
  const AtomTable table = compute_atoms(kernel);
  const auto get_state = [&](PointId id) {
    return static_cast<Node>(table.get_points()->get_coordinate(id, 0).to_integer().value());
  };
  std::vector<Atom> transitions;
  for (const Atom& atom : table.get_atoms()) {
    if (get_state(atom.from) >= row_count) {
      break;
    }
    transitions.push_back({get_state(atom.from), get_state(atom.to), atom.value});
  }
  return transitions;
}

MatrixEntries list_kernel_entries(const Kernel& kernel, Node row_count) {
  const FiniteChain chain{get_state_count(kernel), list_kernel_transitions(kernel, row_count)};
  MatrixEntries entries{chain.get_transitions().copy_atoms(), 1, kernel.get_relative_error() == 0};
  for (Node state = 0; state < std::min(row_count, chain.size()); ++state) {
    if (chain.get_exit_probability(state) != 1) {
      entries.atoms.push_back({state, state, 1 - chain.get_exit_probability(state)});
    }
  }
  return entries;
}

Measure make_target_measure(const Kernel& kernel, const Matrix& weights) {
  return run_with_location({}, "target", [&] {
    if (weights.entries.empty()) {
      throw InputError{"its total mass must be positive, got 0"};
    }
    return discrete(kernel.get_state_space(), RoundedVector{weights});
  });
}

Kernel add_accept_step(const Kernel& proposal, const Matrix& weights, const std::string& rule_name,
                       const std::vector<std::string>& formulas) {
  const Measure target = make_target_measure(proposal, weights);
  Rule rule{run_with_location({}, "rule", [&] { return Rule::parse_kind(rule_name); })};
  const bool is_delayed = rule.kind == Rule::Kind::delayed;
  const std::string_view key = Rule::get_parameter_key(rule.kind);
  if (is_delayed ? formulas.empty() : formulas.size() != (key.empty() ? 0 : 1)) {
    throw InputError{fmt::format("rule_parameter must be {} for the rule {}, got {} formulas",
                                 key.empty() ? "None" : fmt::format("the {}{}", is_delayed ? "" : "formula ", key),
                                 rule.name(), formulas.size())};
  }
  for (const std::string& formula : formulas) {
    rule.parameters.push_back(run_with_location({}, "rule_parameter", [&] {
      return parse_expression(formula, (is_delayed ? target.space() : proposal.get_pair_space()).make_symbol_table());
    }));
  }
  return build_rounded_hastings_kernel(target, proposal, rule);
}

/// Rounded inputs whose flows balance exactly prove nothing exact about the numbers that they approximate.
template <Verdict (*Decide)(const Kernel&, const Measure&, double)>
Verdict check_kernel_balance(const Kernel& kernel, const Matrix& weights, double max_tolerance) {
  const Measure target = make_target_measure(kernel, weights);
  Verdict verdict = Decide(kernel, target, max_tolerance);
  if (!verdict.holds() || !verdict.is_exact() || get_flow_error(kernel, target) == 0) {
    return verdict;
  }
  return check_tolerance(kernel, target, make_float_rounding(kernel, target, Measure{target.space()}, max_tolerance));
}

/// The chain on the only closed class of a kernel, with its stationary law.
struct RecurrentChain {
  std::vector<Node> states;
  FiniteChain chain;
  StationaryLaw law;
};

RecurrentChain make_recurrent_chain(const Kernel& kernel, Precision precision) {
  std::vector<Atom> transitions = list_kernel_transitions(kernel, get_state_count(kernel));
  std::vector<Atom> errors;
  if (const Rational relative_error = Rational::from_double(kernel.get_relative_error()); !relative_error.is_zero()) {
    for (const Atom& atom : transitions) {
      errors.push_back({atom.from, atom.to, relative_error * atom.value});
    }
  }
  const FiniteChain whole_chain{get_state_count(kernel), std::move(transitions), std::move(errors)};
  std::vector<CommunicatingClasses::Class> classes = whole_chain.compute_classes().classes;
  std::erase_if(classes, [](const CommunicatingClasses::Class& component) { return !component.is_closed; });
  if (classes.size() != 1) {
    throw InputError{
        fmt::format("kernel must have one closed class, got {}; states {} and {} are in different ones, so the "
                    "stationary law is not unique",
                    classes.size(), classes.at(0).members.front(), classes.at(1).members.front())};
  }
  FiniteChain chain = whole_chain.restrict_to_class(classes.front().members);
  poll_cancellation();
  StationaryLaw law = stationary_law(chain, chain.is_exact() ? precision : Precision::floating);
  poll_cancellation();
  return {std::move(classes.front().members), std::move(chain), std::move(law)};
}

MatrixEntries compute_stationary_entries(const Kernel& kernel, bool is_exact) {
  const RecurrentChain recurrent =
      make_recurrent_chain(kernel, is_exact ? Precision::exact_if_feasible : Precision::floating);
  MatrixEntries entries{{}, recurrent.law.total, recurrent.law.error == 0};
  if (constexpr double max_error = 1e-2; !(recurrent.law.error <= max_error)) {
    throw Undecidable{fmt::format("the relative error of the stationary law is up to {:.2g}, above {}",
                                  recurrent.law.error, max_error)};
  }
  for (std::size_t i = 0; i < recurrent.states.size(); ++i) {
    entries.atoms.push_back({recurrent.states[i], 0, recurrent.law.weights[i]});
  }
  return entries;
}

Amount compute_kernel_gap(const Kernel& kernel) {
  const RecurrentChain recurrent = make_recurrent_chain(kernel, Precision::floating);
  if (!recurrent.law.is_reversible) {
    throw InputError{"kernel must be reversible for its stationary law, got one that is not"};
  }
  if (recurrent.states.size() < 2) {
    throw InputError{"kernel must have at least 2 recurrent states, got 1"};
  }
  return bound_spectral_gap(recurrent.chain, recurrent.law);
}

Amount compute_kernel_variance(const Kernel& kernel, const std::vector<Rational>& values) {
  const RecurrentChain recurrent = make_recurrent_chain(kernel, Precision::exact_if_feasible);
  std::vector<Rational> recurrent_values;
  recurrent_values.reserve(recurrent.states.size());
  for (const Node state : recurrent.states) {
    recurrent_values.push_back(values.at(state));
  }
  return asymptotic_variance(recurrent.chain, recurrent.law, recurrent_values,
                             recurrent.chain.is_exact() ? Precision::exact_if_feasible : Precision::floating);
}

void bind_matrix_entries(nb::module_& module) {
  nb::class_<MatrixEntries>(module, "MatrixEntries", "The non-zero entries of a matrix or a column.")
      .def_ro("is_exact", &MatrixEntries::is_exact)
      .def("get_rows",
           [](const MatrixEntries& entries) {
             return make_numpy_array(entries.atoms, [](const Atom& atom) { return std::int64_t{atom.from}; });
           })
      .def("get_columns",
           [](const MatrixEntries& entries) {
             return make_numpy_array(entries.atoms, [](const Atom& atom) { return std::int64_t{atom.to}; });
           })
      .def("to_floats",
           [](const MatrixEntries& entries) {
             const ExtendedFloat divisor{entries.divisor};
             return make_numpy_array(entries.atoms, [&](const Atom& atom) {
               return entries.divisor == 1 ? atom.value.to_double() : (ExtendedFloat{atom.value} / divisor).to_double();
             });
           })
      .def(
          "to_fractions",
          [](const MatrixEntries& entries) {
            std::vector<Rational> values(entries.atoms.size());
            std::ranges::transform(entries.atoms, values.begin(),
                                   [&](const Atom& atom) { return atom.value / entries.divisor; });
            return values;
          },
          ReleaseGil{});
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_matrix_entries(module);
  nb::class_<Kernel>(module, "Kernel", "A Markov kernel on the states 0, ..., n - 1.")
      .def_static(
          "from_matrix", [](Matrix& matrix) { return matrix_kernel(std::move(matrix)); }, "matrix"_a, ReleaseGil{})
      .def_prop_ro("state_count", get_state_count)
      .def_prop_ro("relative_error", &Kernel::get_relative_error)
      .def("list_entries", list_kernel_entries, "row_count"_a, ReleaseGil{})
      .def("add_accept_step", add_accept_step, "target"_a, "rule"_a, "formulas"_a, ReleaseGil{})
      .def("is_reversible", check_kernel_balance<decide_reversibility>, "target"_a, "tolerance"_a, ReleaseGil{})
      .def("is_invariant", check_kernel_balance<decide_invariance>, "target"_a, "tolerance"_a, ReleaseGil{})
      .def("compute_stationary_law", make_interruptible(compute_stationary_entries), "is_exact"_a)
      .def("compute_spectral_gap", make_interruptible(compute_kernel_gap))
      .def("compute_asymptotic_variance", make_interruptible(compute_kernel_variance), "values"_a);
}

}  // namespace hastings::python
