// Verdict and Witness as read-only Python objects.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <hastings/verdict/verdict.hpp>
#include <map>

#include "bindings.hpp"
#include "io/html/markup.hpp"
#include "io/verdict_text.hpp"
#include "option_names.hpp"
#include "rational_caster.hpp"
#include "text.hpp"

namespace hastings::python {
namespace {

std::optional<std::string_view> get_cause_name(const Verdict& verdict) {
  static const std::map<Cause, std::string_view> names{
      {Cause::asymmetric_flow, "asymmetric_flow"},
      {Cause::state_outside_support, "state_outside_support"},
      {Cause::no_reverse_move, "no_reverse_move"},
      {Cause::jump_to_null_set, "jump_to_null_set"},
      {Cause::nan_factor, "nan_factor"},
      {Cause::zero_factor, "zero_factor"},
      {Cause::inverted_factor, "inverted_factor"},
      {Cause::missing_factor, "missing_factor"},
      {Cause::missing_logarithm, "missing_logarithm"},
      {Cause::missing_jacobian, "missing_jacobian"},
      {Cause::inverted_jacobian, "inverted_jacobian"},
      {Cause::missing_selection_ratio, "missing_selection_ratio"},
      {Cause::inverted_selection_ratio, "inverted_selection_ratio"},
      {Cause::missing_jacobian_or_selection_ratio, "missing_jacobian_or_selection_ratio"},
      {Cause::missing_jacobian_and_selection_ratio, "missing_jacobian_and_selection_ratio"},
      {Cause::inverted_jacobian_and_selection_ratio, "inverted_jacobian_and_selection_ratio"},
      {Cause::missing_density_ratio, "missing_density_ratio"},
      {Cause::inverted_density_ratio, "inverted_density_ratio"},
      {Cause::state_only_jacobian, "state_only_jacobian"},
      {Cause::state_only_jacobian_and_missing_density_ratio, "state_only_jacobian_and_missing_density_ratio"},
      {Cause::rounded_factor, "rounded_factor"},
      {Cause::incorrect_factor, "incorrect_factor"},
      {Cause::no_proposal_from_state, "no_proposal_from_state"},
      {Cause::proposal_equals_state, "proposal_equals_state"},
      {Cause::impossible_proposal, "impossible_proposal"},
  };
  return verdict.get_cause() == Cause::unknown ? std::nullopt : std::optional{names.at(verdict.get_cause())};
}

std::optional<std::string_view> get_quantity_name(const Verdict& verdict) {
  using Quantity = Verdict::Mismatch::Quantity;
  static const std::map<Quantity, std::string_view> names{{Quantity::factor, "factor"},
                                                          {Quantity::log_factor, "log_factor"},
                                                          {Quantity::flow_ratio, "flow_ratio"},
                                                          {Quantity::density_change, "density_change"},
                                                          {Quantity::frequency, "frequency"}};
  return verdict.get_mismatch() ? std::optional{names.at(verdict.get_mismatch()->quantity)} : std::nullopt;
}

template <Verdict::Mismatch::Number Verdict::Mismatch::*Member>
std::optional<Verdict::Mismatch::Number> get_mismatch_value(const Verdict& verdict) {
  return verdict.get_mismatch() ? std::optional{*verdict.get_mismatch().*Member} : std::nullopt;
}

std::string format_verdict_html(const Verdict& verdict) {
  Markup rows;
  for (const auto& [label, text] : format_explanation(verdict)) {
    rows.append_format(
        R"(<tr><th style="text-align:left">{}</th><td style="text-align:left"><code>{}</code></td></tr>)", label,
        translate_option_names(text));
  }
  const std::string_view color = verdict.holds() ? "#2e8540" : verdict.fails() ? "#d73027" : "#b8860b";
  return Markup{R"(<div><strong style="color:{}">{}</strong>{}<table>{}</table></div>)", color,
                format_headline(verdict), format_exactness(verdict), rows}
      .get_source();
}

using Coordinates = std::variant<Point, std::vector<double>>;

Coordinates get_witness_state(const Witness& witness) {
  if (witness.replay) {
    return witness.replay->state;
  }
  return Point(witness.point.begin(),
               witness.point.end() - std::ssize(witness.point) / 2 * (witness.space.is_pair_space() ? 1 : 0));
}

std::optional<Coordinates> get_witness_next_state(const Witness& witness) {
  if (witness.replay) {
    return witness.replay->next_state;
  }
  if (witness.space.is_pair_space()) {
    return Point(witness.point.begin() + std::ssize(witness.point) / 2, witness.point.end());
  }
  return std::nullopt;
}

template <std::vector<double> Witness::Replay::*Member>
std::vector<double> get_witness_draws(const Witness& witness) {
  return witness.replay ? *witness.replay.*Member : std::vector<double>{};
}

void bind_witness(nb::module_& module) {
  nb::class_<Witness>(module, "Witness",
                      "Where a claim fails. A state is a flat list of coordinates: floats for an input of user code, "
                      "and otherwise fractions.")
      .def_prop_ro("state", get_witness_state, "The current state.")
      .def_prop_ro("next_state", get_witness_next_state, "The next state; None if the witness is a single state.")
      .def_prop_ro("draws", get_witness_draws<&Witness::Replay::draws>,
                   "The random draws that take user code from `state` to `next_state`.")
      .def_prop_ro("reverse_draws", get_witness_draws<&Witness::Replay::reverse_draws>,
                   "The draws with which the reverse move would return to `state`.")
      .def("__repr__", [](const Witness& witness) { return decode_text(format_witness_point(witness)); });
}

}  // namespace

void bind_verdict(nb::module_& module) {
  bind_witness(module);
  nb::class_<Verdict>(module, "Verdict",
                      "The result of a check. It is true only if it holds, and its repr is the explanation.")
      .def_prop_ro(
          "outcome", [](const Verdict& verdict) { return format_outcome(verdict.outcome()); },
          nb::sig("def outcome(self) -> typing.Literal['holds', 'fails', 'undecided']"), "Whether the claim holds.")
      .def_prop_ro(
          "evidence", [](const Verdict& verdict) { return format_evidence(verdict.get_evidence()); },
          nb::sig("def evidence(self) -> typing.Literal['exact', 'tolerance', 'statistical']"),
          "The kind of evidence for the outcome.")
      .def_prop_ro(
          "reason", [](const Verdict& verdict) { return decode_text(translate_option_names(verdict.get_reason())); },
          "The reason for the outcome, for display; it may be empty.")
      .def_prop_ro("cause", get_cause_name,
                   "The likely cause of a failure, such as 'missing_jacobian'; None if it is unknown.")
      .def_prop_ro("tolerance", &Verdict::get_tolerance,
                   "The relative tolerance of the comparison, if the check states one.")
      .def_prop_ro(
          "witness",
          [](const Verdict& verdict) {
            return verdict.has_witness() ? std::optional{verdict.witness()} : std::nullopt;
          },
          nb::rv_policy::move, "Where the claim fails, if that is known.")
      .def_prop_ro("quantity", get_quantity_name,
                   "What `actual` and `expected` measure: 'factor', 'log_factor', 'flow_ratio', 'density_change' or "
                   "'frequency'.")
      .def_prop_ro("actual", get_mismatch_value<&Verdict::Mismatch::actual>, "The value of `quantity` at the witness.")
      .def_prop_ro("expected", get_mismatch_value<&Verdict::Mismatch::expected>,
                   "The correct value of `quantity` at the witness.")
      .def("__bool__", &Verdict::holds)
      .def("__copy__", [](const Verdict& verdict) { return verdict; })
      .def("__deepcopy__", [](const Verdict& verdict, nb::handle /*memo*/) { return verdict; })
      .def("__repr__",
           [](const Verdict& verdict) {
             return decode_text(translate_option_names((std::ostringstream{} << verdict).str()));
           })
      .def("_repr_html_", format_verdict_html);
}

}  // namespace hastings::python
