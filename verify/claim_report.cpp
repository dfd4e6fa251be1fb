#include "claim_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "io/html_page.hpp"

namespace hastings::program {
namespace {

constexpr std::size_t max_report_width = 120;

constexpr std::string_view claim_legend =
    R"(Values are exact, except in the sampler tests. A label in brackets gives the value used for comparison:
  [paper: v]        the source states v
  [expected: v]     the claim implies v for our instance; the source does not state v
  [uncorrected: v]  the claim implies v without the correction, and [corrected: v] with it
  =  equal     *  differs from the uncorrected claim, so the correction is necessary     !  unexpected: the claim fails
Finite states are 0, 1, ..., and matrices are written row by row. A proposal's remaining probability is at x' = x.
A mass or a probability belongs to one state. A density is per unit length or area, and a line density is per unit of x.
"a << b" means that a is absolutely continuous with respect to b.
)";

/// The label of the expected value in text, and its key in JSON. `evidence` must not be informational.
std::string get_expected_key(const Evidence& evidence) {
  constexpr std::array keys{"paper", "expected", "uncorrected", "corrected"};
  return keys.at(static_cast<std::size_t>(evidence.role));
}

/// Formats `prefix` and `text`, with line breaks after `separator` and a hanging indent of the width of `prefix`.
std::string wrap_text(const std::string& prefix, std::string_view text, std::string_view separator = " ") {
  const std::size_t width = max_report_width - prefix.size();
  std::string result = prefix;
  while (text.size() > width) {
    const std::size_t index = text.rfind(separator, width - separator.size());
    if (index == std::string_view::npos) {
      break;
    }
    // The last character of `separator` is a space, which the line break replaces.
    result += fmt::format("{}\n{:{}}", text.substr(0, index + separator.size() - 1), "", prefix.size());
    text.remove_prefix(index + separator.size());
  }
  return fmt::format("{}{}\n", result, text);
}

/// Consecutive rules share one line.
std::string format_instance(const ClaimInstance& instance) {
  std::vector<InstanceField> lines;
  for (const InstanceField& field : instance.fields) {
    if (field.label == "rule" && !lines.empty() && lines.back().label == field.label) {
      lines.back().text.append("; ").append(field.text);
    } else {
      lines.push_back(field);
    }
  }
  std::string text = fmt::format("  Instance {}\n", instance.name);
  for (const auto& [label, line] : lines) {
    text += wrap_text(fmt::format("      {:<11}", label), line, "; ");
  }
  return text;
}

std::string format_evidence(const Evidence& evidence) {
  if (evidence.role == Evidence::Role::informational) {
    return fmt::format("      {}: {}\n", evidence.quantity, evidence.computed);
  }
  const char mismatch_symbol = evidence.is_failure() ? '!' : '*';
  const std::string line = fmt::format("    {} {}: {}", evidence.matches_expected() ? '=' : mismatch_symbol,
                                       evidence.quantity, evidence.computed);
  const std::string expected_text = fmt::format("  [{}: {}]", get_expected_key(evidence), evidence.expected);
  return fmt::format("{}{}{}\n", line, line.size() + expected_text.size() > max_report_width ? "\n      " : "",
                     expected_text);
}

std::string format_status_label(const ClaimResult& result) {
  return result.context.has_passed() ? result.get_status() : "FAILS";
}

std::string format_claim_result(const ClaimResult& result) {
  const auto& [claim, context] = result;
  std::string text = fmt::format("{:<10} {}: {}\n", format_status_label(result), claim.id, claim.source);
  text += wrap_text("  Claim: ", claim.statement);
  if (context.needs_correction()) {
    text += wrap_text("  Correction: ", claim.correction);
  }
  if (!claim.note.empty()) {
    text += wrap_text("  Our note: ", claim.note);
  }
  for (const ClaimInstance& instance : context.get_instances()) {
    text += format_instance(instance);
  }
  text += "  Values\n";
  for (const Evidence& evidence : context.get_evidence()) {
    text += format_evidence(evidence);
  }
  return text;
}

std::ptrdiff_t count_status(const ClaimReport& report, const std::string& status) {
  return std::ranges::count(report.results, status, &ClaimResult::get_status);
}

std::string format_status_counts(const ClaimReport& report) {
  return fmt::format("{} claim{}: {} confirmed, {} corrected, {} failed.", report.results.size(),
                     report.results.size() == 1 ? "" : "s", count_status(report, "confirmed"),
                     count_status(report, "corrected"), count_status(report, "failed"));
}

std::string format_status_explanation(const ClaimReport& report) {
  return fmt::format("{}An instance illustrates a theorem; it does not prove it.",
                     count_status(report, "corrected") == 0
                         ? ""
                         : "\"corrected\" is not a failure: the instance refutes the uncorrected claim and confirms "
                           "the correction. ");
}

nlohmann::ordered_json to_json(const ClaimResult& result) {
  const auto& [claim, context] = result;
  nlohmann::ordered_json json{{"id", claim.id},
                              {"source", claim.source},
                              {"claim", claim.statement},
                              {"status", result.get_status()},
                              {"verdict", context.has_passed() ? "holds" : "fails"},
                              {"models", context.list_model_names()}};
  if (context.needs_correction()) {
    json["correction"] = claim.correction;
  }
  if (!claim.note.empty()) {
    json["note"] = claim.note;
  }
  for (const ClaimInstance& instance : context.get_instances()) {
    for (const auto& [label, text] : instance.fields) {
      json["instances"][instance.name][label].push_back(text);
    }
  }
  for (const Evidence& evidence : context.get_evidence()) {
    nlohmann::ordered_json value{{"quantity", evidence.quantity}, {"computed", evidence.computed}};
    if (evidence.role != Evidence::Role::informational) {
      value[get_expected_key(evidence)] = evidence.expected;
    }
    json["values"].push_back(std::move(value));
  }
  return json;
}

template <class Names>
std::vector<HtmlPage::Link> make_model_links(const Names& model_names) {
  std::vector<HtmlPage::Link> links;
  std::ranges::transform(model_names, std::back_inserter(links), [](const std::string& name) {
    return HtmlPage::Link{name, "model-" + name};
  });
  return links;
}

}  // namespace

std::string ClaimResult::get_status() const {
  if (!context.has_passed()) {
    return "failed";
  }
  return context.needs_correction() ? "corrected" : "confirmed";
}

bool ClaimReport::has_passed() const { return count_status(*this, "failed") == 0; }

void write_claims_text(std::ostream& out, const ClaimReport& report) {
  out << claim_legend << '\n';
  std::size_t id_width = std::string_view{"claim"}.size();
  for (const ClaimResult& result : report.results) {
    out << format_claim_result(result) << '\n';
    id_width = std::max(id_width, result.claim.id.size());
  }
  const auto write_summary_row = [&](std::string_view id, std::string_view status, std::string_view source) {
    out << fmt::format("  {:<{}}  {:<9}  {}\n", id, id_width, status, source);
  };
  out << "Summary\n";
  write_summary_row("claim", "status", "source");
  for (const ClaimResult& result : report.results) {
    write_summary_row(result.claim.id, format_status_label(result), result.claim.source);
  }
  out << '\n'
      << format_status_counts(report) << '\n'
      << wrap_text("", format_status_explanation(report), ". ")
      << "To select claims: hastings verify --claim ID, or --source chen, tierney or robert\n"
         "To copy an instance's model: hastings verify --model NAME > model.toml\n";
}

void write_claims_json(std::ostream& out, const ClaimReport& report) {
  nlohmann::ordered_json json{{"verdict", report.has_passed() ? "holds" : "fails"}, {"seed", report.seed}};
  for (const std::string status : {"confirmed", "corrected", "failed"}) {
    json["summary"][status] = count_status(report, status);
  }
  for (const ClaimResult& result : report.results) {
    json["claims"].push_back(to_json(result));
  }
  out << json.dump(2) << '\n';
}

void write_claims_html(std::ostream& out, const ClaimReport& report, const std::string& title) {
  std::vector<HtmlPage::IndexRow> index_rows;
  std::set<std::string> model_names;
  for (const ClaimResult& result : report.results) {
    const Claim& claim = result.claim;
    index_rows.push_back({{claim.id, "claim-" + claim.id}, {result.get_status(), claim.source}});
    std::ranges::copy(result.context.list_model_names(), std::inserter(model_names, model_names.end()));
  }
  const HtmlPage::Link index_link{"Index", "index"};
  HtmlPage page{title};
  page.add_verdict(report.has_passed() ? Verdict::Outcome::holds : Verdict::Outcome::fails,
                   format_status_counts(report));
  page.add_paragraph(format_status_explanation(report));
  page.add_heading(index_link.text, index_link.anchor);
  page.add_index_table({"claim", "status", "source"}, index_rows);
  page.add_links("Models and figures", make_model_links(model_names));
  page.add_preformatted_text(claim_legend);
  for (const ClaimResult& result : report.results) {
    page.add_heading(fmt::format("{}: {}", result.claim.id, result.claim.source), "claim-" + result.claim.id);
    page.add_preformatted_text(format_claim_result(result));
    page.add_links("Figures", make_model_links(result.context.list_model_names()));
    page.add_links("Back to", {index_link});
  }
  for (const auto& [name, anchor] : make_model_links(model_names)) {
    const Model model = ClaimContext{get_built_in_models(), report.seed}.load_model(name);
    std::vector<HtmlPage::Link> back_links{index_link};
    for (std::size_t i = 0; i < index_rows.size(); ++i) {
      if (std::ranges::count(report.results[i].context.list_model_names(), name) != 0) {
        back_links.push_back(index_rows[i].link);
      }
    }
    page.add_heading("Model " + name, anchor);
    page.add_links("Back to", back_links);
    page.add_collapsed_text("Model file", get_built_in_models().at(name));
    add_check_figures(page, model, check(model));
  }
  out << page;
}

}  // namespace hastings::program
