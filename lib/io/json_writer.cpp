#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/io/writers.hpp>
#include <limits>
#include <nlohmann/json.hpp>
#include <ostream>

#include "listing.hpp"
#include "verdict_text.hpp"

namespace hastings {
namespace {

using Json = nlohmann::ordered_json;
using JsonPath = std::vector<std::string>;

constexpr std::size_t max_json_pieces = 10'000;

/// An infinite `amount` becomes "infinite", and an unknown one becomes null.
Json serialize_amount(const Amount& amount) {
  return amount.is_exact() || amount.is_infinite() ? Json(amount.to_string()) : Json(amount.to_double());
}

Json serialize_point(const Space& space, const Point& point) {
  Json result = Json::object();
  for (std::size_t i = 0; i < point.size(); ++i) {
    result[space.get_names()[i]] = format_coordinate_value(space.get_coordinate(i), point[i]);
  }
  return result;
}

Json serialize_verdict(const Verdict& verdict) {
  Json result{{"verdict", format_outcome(verdict.outcome())},
              {"exact", verdict.is_exact()},
              {"evidence", format_evidence(verdict.get_evidence())}};
  if (is_passed_test(verdict)) {
    result["tried"] = verdict.get_reason();
  } else if (!verdict.holds() || (!verdict.is_exact() && !verdict.get_reason().empty())) {
    result["reason"] = verdict.get_reason();
  }
  if (verdict.has_witness() && !verdict.witness().point.empty()) {
    const Witness& witness = verdict.witness();
    result["witness"] = {{"on", format_region(witness.space, witness.get_region())},
                         {"point", serialize_point(witness.space, witness.point)}};
  }
  if (verdict.mass().is_finite() && !verdict.is_undecided()) {
    result["mass"] = serialize_amount(verdict.mass());
    if (!verdict.mass().is_exact()) {
      result["mass_error"] = verdict.mass().get_absolute_error();
    }
  }
  for (const auto& [label, text] : verdict.holds() ? std::vector<ExplanationLine>{} : format_explanation(verdict)) {
    result["explanation"].push_back({{"label", label}, {"text", text}});
  }
  return result;
}

/// A JSON object under construction. It records the path of each truncated list.
class JsonDocument {
 public:
  explicit JsonDocument(ListMode list_mode)
      : lister{list_mode == ListMode::full ? std::numeric_limits<std::size_t>::max() : max_json_pieces,
               RegionSyntax::convex} {}

  /// Creates the node at `path` if it is absent. An object stores its members in a vector, so inserting a key into
  /// any ancestor invalidates the returned reference.
  Json& get_node(const JsonPath& path) {
    Json* node = &root;
    for (const std::string& key : path) {
      node = &(*node)[key];
    }
    return *node;
  }

  /// `value_key` is "density", "value", or empty for a set.
  Json serialize_listing(const JsonPath& path, Listing listing, const std::string& value_key) {
    Json result = Json::array();
    for (Listing::Entry& entry : listing.entries) {
      Json piece{{"on", std::move(entry.region_text)}, {"dimension", entry.dimension}};
      if (!value_key.empty()) {
        piece[value_key] = entry.is_approximate && entry.number ? Json(*entry.number) : Json(std::move(entry.value));
      }
      result.push_back(std::move(piece));
    }
    if (listing.is_truncated) {
      mark_truncated(path);
    }
    return result;
  }

  void mark_truncated(const JsonPath& path) { truncated_paths_.push_back(fmt::to_string(fmt::join(path, "."))); }

  /// Appends to the list at `path`.
  void append_pieces(const JsonPath& path, Listing listing, const std::string& value_key) {
    Json new_pieces = serialize_listing(path, std::move(listing), value_key);
    Json& node = get_node(path);
    if (node.is_null()) {
      node = std::move(new_pieces);
    } else {
      node.insert(node.end(), new_pieces.begin(), new_pieces.end());
    }
  }

  void append_pieces(const JsonPath& path, const std::optional<ScaledMeasure>& measure) {
    if (measure) {
      append_pieces(path, lister(*measure), "density");
    }
  }

  void append_pieces(const JsonPath& path, const std::optional<Derivative>& derivative) {
    if (derivative) {
      append_pieces(path, lister(*derivative), "value");
    }
  }

  void write_document(std::ostream& out) {
    if (!truncated_paths_.empty()) {
      root["truncated"] = truncated_paths_;
    }
    out << root.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  }

  Json root = Json::object();
  Lister lister;

 private:
  std::vector<std::string> truncated_paths_;
};

void serialize_checks(JsonDocument& document, const std::vector<Check>& checks) {
  document.root["verdict"] = format_outcome(combine_outcomes(checks));
  document.root["checks"] = Json::object();
  for (const Check& check : checks) {
    Json entry = serialize_verdict(check.verdict);
    entry["required"] = check.is_required;
    document.root["checks"][check.name] = std::move(entry);
  }
}

/// Omits an unknown `amount`. The error of an approximate one is stored in the top-level "errors", keyed by `path`.
void serialize_amount_if_known(JsonDocument& document, const JsonPath& path, const Amount& amount) {
  if (amount.is_finite() || amount.is_infinite()) {
    document.get_node(path) = serialize_amount(amount);
  }
  if (amount.is_finite() && !amount.is_exact()) {
    document.root["errors"][fmt::to_string(fmt::join(path, "."))] = amount.get_absolute_error();
  }
}

Json serialize_quantity(const SampleReport::Quantity& quantity) {
  const Summary& summary = quantity.summary;
  Json result{
      {"mean", summary.mean},         {"sd", summary.sd},
      {"mcse", summary.mcse},         {"ess_bulk", summary.ess_bulk},
      {"ess_tail", summary.ess_tail}, {"rhat", std::isinf(summary.rhat) ? Json("infinite") : Json(summary.rhat)}};
  result["capped"] = {{"mcse", summary.is_mcse_capped},
                      {"ess_bulk", summary.is_ess_bulk_capped},
                      {"ess_tail", summary.is_ess_tail_capped}};
  if (!std::isnan(quantity.exact_mcse)) {
    result["exact_mcse"] = quantity.exact_mcse;
  }
  return result;
}

void serialize_joint(JsonDocument& document, const JointSummary& joint) {
  document.root["joint"] = {{"symmetric", joint.symmetric.is_undecided() ? Json{} : Json(joint.symmetric.holds())},
                            {"diagonal_mass", serialize_amount(joint.diagonal_mass)},
                            {"off_diagonal_mass", serialize_amount(joint.off_diagonal_mass)}};
  document.append_pieces({"joint", "first_marginal"}, joint.first_marginal);
  document.append_pieces({"joint", "second_marginal"}, joint.second_marginal);
  document.append_pieces({"joint", "staying_probability"}, joint.staying_probability);
  document.append_pieces({"joint", "proposal_density"}, joint.proposal_density);
}

void serialize_analysis(JsonDocument& document, const JsonPath& path, const Analysis& analysis) {
  const auto make_child_path = [&](const std::string& key) {
    JsonPath result = path;
    result.push_back(key);
    return result;
  };
  bool is_exact = analysis.stationary.scale.is_exact();
  const auto add_amount = [&](const std::string& key, const Amount& amount) {
    document.get_node(make_child_path(key)) = serialize_amount(amount);
    if (amount.is_finite() && !amount.is_exact()) {
      document.get_node(make_child_path("errors"))[key] = amount.get_absolute_error();
      is_exact = is_exact && key == "spectral_gap";
    }
  };
  const auto add_errors = [&](const std::string& key, const std::vector<Amount>& amounts) {
    if (!std::ranges::all_of(amounts, &Amount::is_exact)) {
      std::ranges::transform(amounts, std::back_inserter(document.get_node(make_child_path("errors"))[key]),
                             &Amount::get_absolute_error);
    }
  };
  document.get_node(make_child_path("closed_classes")) = analysis.closed_classes;
  document.get_node(make_child_path("period")) = analysis.period;
  add_amount("move_rate", analysis.move_rate);
  if (analysis.spectral_gap) {
    add_amount("spectral_gap", *analysis.spectral_gap);
  }
  if (const std::optional<Moments>& moments = analysis.moments) {
    add_amount("mean", moments->mean);
    add_amount("variance", moments->variance);
    add_amount("asymptotic_variance", moments->asymptotic_variance);
    add_amount("efficiency", moments->efficiency);
  }
  if (!analysis.distances.empty()) {
    add_amount("total_variation", analysis.distances.back());
    std::ranges::transform(analysis.distances,
                           std::back_inserter(document.get_node(make_child_path("total_variation_by_step"))),
                           serialize_amount);
    add_errors("total_variation_by_step", analysis.distances);
  }
  std::ranges::transform(analysis.class_probabilities,
                         std::back_inserter(document.get_node(make_child_path("class_probabilities"))),
                         serialize_amount);
  add_errors("class_probabilities", analysis.class_probabilities);
  if (const Amount& scale = analysis.stationary.scale; scale.is_finite() && !scale.is_exact()) {
    document.get_node(make_child_path("errors"))["stationary"] = scale.get_relative_error();
  }
  document.get_node(make_child_path("exact")) = is_exact;
  document.append_pieces(make_child_path("stationary"), analysis.stationary);
  for (const ScaledMeasure& law : analysis.class_laws) {
    if (document.get_node(make_child_path("class_laws")).size() == document.lister.get_max_entry_count()) {
      document.mark_truncated(make_child_path("class_laws"));
      break;
    }
    Json pieces = document.serialize_listing(make_child_path("class_laws"), document.lister(law), "density");
    document.get_node(make_child_path("class_laws")).push_back(std::move(pieces));
  }
  document.get_node(make_child_path("warnings")) = analysis.warnings;
}

}  // namespace

void write_json(std::ostream& out, const Analysis& analysis, ListMode list_mode) {
  JsonDocument document{list_mode};
  serialize_analysis(document, {}, analysis);
  document.write_document(out);
}

void write_json(std::ostream& out, const Comparison& comparison, ListMode list_mode) {
  JsonDocument document{list_mode};
  for (const auto& [rule, invariant, analysis] : comparison.rules) {
    document.get_node({"rules", rule, "invariant"}) = serialize_verdict(invariant);
    if (analysis) {
      serialize_analysis(document, {"rules", rule}, *analysis);
    }
  }
  for (const auto& [first_rule, second_rule, verdict] : comparison.orders) {
    document.get_node({"dominates", first_rule, second_rule}) = verdict.is_undecided() ? Json{} : Json(verdict.holds());
    document.get_node({"orders", first_rule, second_rule}) = serialize_verdict(verdict);
  }
  document.root["warnings"] = comparison.warnings;
  document.write_document(out);
}

void write_json(std::ostream& out, const CheckReport& report, ListMode list_mode) {
  JsonDocument document{list_mode};
  serialize_checks(document, report.checks);
  if (report.exceptional_set) {
    document.append_pieces({"checks", "references_agree", "exceptional_set"}, document.lister(*report.exceptional_set),
                           "");
  }
  if (report.example_reference) {
    document.append_pieces({"checks", "reference_exists", "reference"}, ScaledMeasure{*report.example_reference});
  }
  if (report.joint) {
    serialize_joint(document, *report.joint);
  }
  for (const ReferenceSummary& reference : report.references) {
    document.append_pieces({"references", reference.name, "target_density"}, reference.target_density);
    document.append_pieces({"references", reference.name, "proposal_density"}, reference.proposal_density);
  }
  if (report.factor) {
    document.append_pieces({"factor"}, document.lister(report.space.pairs(), *report.factor), "value");
  }
  for (const auto& [name, factor] : report.step_factors) {
    document.append_pieces({"factors", name}, document.lister(report.space.pairs(), factor), "value");
  }
  for (const std::string& name : list_formula_moves(report.factor_formulas)) {
    if (report.has_disjoint_factor_formulas) {
      document.append_pieces({"factor"}, document.lister(report.factor_formulas, name), "value");
      document.append_pieces({"log_factor"}, document.lister(report.factor_formulas, name, &FactorFormula::log_value),
                             "value");
    }
    if (!name.empty()) {
      document.append_pieces({"factors", name}, document.lister(report.factor_formulas, name), "value");
      document.append_pieces({"log_factors", name},
                             document.lister(report.factor_formulas, name, &FactorFormula::log_value), "value");
    }
  }
  document.append_pieces({"targets_instead"}, report.targets_instead);
  document.root["warnings"] = report.warnings;
  document.write_document(out);
}

void write_json(std::ostream& out, const SampleReport& report, ListMode list_mode) {
  JsonDocument document{list_mode};
  Json& root = document.root;
  serialize_checks(document, report.checks);
  if (report.checks.empty()) {
    root["verdict"] = nullptr;
  }
  const RunOptions& run = report.run;
  root.update({{"steps", run.steps},
               {"warmup", run.warmup},
               {"thin", run.thin},
               {"chains", run.chains},
               {"first_chain", run.first_chain},
               {"seed", run.seed},
               {"diagnostics_stride", report.diagnostics_stride},
               {"move_rate", report.move_rate.estimate}});
  root["errors"] = Json::object();
  serialize_amount_if_known(document, {"exact_move_rate"}, report.move_rate.exact);
  for (const SampleReport::Quantity& quantity : report.coordinates) {
    root["summary"][quantity.name] = serialize_quantity(quantity);
    serialize_amount_if_known(document, {"summary", quantity.name, "exact_mean"}, quantity.exact_mean);
    serialize_amount_if_known(document, {"summary", quantity.name, "exact_variance"}, quantity.exact_variance);
  }
  root["shares"] = Json::object();
  for (const auto& [event_name, frequency] : report.shares) {
    root["shares"][event_name] = {{"share", frequency.estimate}};
    serialize_amount_if_known(document, {"shares", event_name, "exact"}, frequency.exact);
  }
  for (const auto& [name, move_counts, exact_acceptance] : report.moves) {
    root["moves"][name] = {{"proposed", move_counts.proposed},
                           {"accepted", move_counts.accepted},
                           {"not_a_number", move_counts.not_a_number},
                           {"acceptance", move_counts.get_acceptance_rate()}};
    serialize_amount_if_known(document, {"moves", name, "exact_acceptance"}, exact_acceptance);
  }
  root["warnings"] = report.warnings;
  document.write_document(out);
}

void write_json(std::ostream& out, const AuditReport& report, ListMode list_mode) {
  JsonDocument document{list_mode};
  serialize_checks(document, report.checks);
  document.root["proposals"] = report.proposals;
  document.root["warnings"] = report.warnings;
  document.write_document(out);
}

void write_json(std::ostream& out, const KernelReport& report, ListMode list_mode) {
  JsonDocument document{list_mode};
  if (report.staying_probability) {
    document.append_pieces({"stay"}, document.lister(report.state_space, *report.staying_probability), "value");
  }
  for (const Pieces& moves : report.move_densities) {
    document.append_pieces({"moves"}, document.lister(report.state_space.pairs(), moves), "density");
  }
  document.write_document(out);
}

void write_json(std::ostream& out, const RowReport& report, ListMode list_mode) {
  JsonDocument document{list_mode};
  document.root["from"] = serialize_point(report.row.moves.space(), report.row.from);
  document.root["stay"] = serialize_amount(report.row.stay);
  document.append_pieces({"moves"}, document.lister(ScaledMeasure{report.row.moves}, Primes::all), "density");
  if (report.probability) {
    document.root["probability"] = serialize_amount(*report.probability);
  }
  for (const auto& [key, amount] :
       {std::pair{"stay", report.row.stay}, {"probability", report.probability.value_or(0)}}) {
    if (amount.is_finite() && !amount.is_exact()) {
      document.root["errors"][key] = amount.get_absolute_error();
    }
  }
  document.write_document(out);
}

}  // namespace hastings
