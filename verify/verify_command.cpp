#include <nlohmann/json.hpp>
#include <ostream>

#include "claim_report.hpp"
#include "commands.hpp"

namespace hastings::program {
namespace {

const std::string& get_model_text(const std::string& name) {
  std::vector<std::string> model_names;
  for (const auto& [model_name, text] : get_built_in_models()) {
    if (model_name == name || model_name + ".toml" == name) {
      return text;
    }
    model_names.push_back(model_name);
  }
  throw InputError{"--model: unknown model " + quote_text(name) + format_suggestion(name, model_names)};
}

}  // namespace

ExitCode run_verify(const VerifyOptions& options, const Output& output) {
  std::ostream& out = *output.out;
  if (options.model_name) {
    const std::string& text = get_model_text(*options.model_name);
    out << (output.is_json ? nlohmann::ordered_json{{"model", text}}.dump(2) + '\n' : text);
    return ExitCode::holds;
  }
  ClaimReport report{.seed = options.seed};
  for (Claim& claim : select_claims(options.source_names, options.claim_ids)) {
    output.status_line->set_stage(claim.source);
    ClaimContext context{get_built_in_models(), options.seed};
    claim.compute(context);
    report.results.push_back({std::move(claim), std::move(context)});
  }
  output.write_page([&](std::ostream& html) { write_claims_html(html, report, output.title); });
  if (output.is_json) {
    write_claims_json(out, report);
  } else {
    write_claims_text(out, report);
  }
  return report.has_passed() ? ExitCode::holds : ExitCode::fails;
}

}  // namespace hastings::program
