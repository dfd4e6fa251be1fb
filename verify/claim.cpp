#include "claim.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <hastings/check/comparison.hpp>
#include <hastings/io/readers.hpp>

namespace hastings::program {
namespace {

std::string to_lowercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

/// Throws InputError unless each of `names`, which are the values of `option`, is one of `valid_names`.
void validate_filter_names(std::string_view option, const std::vector<std::string>& names,
                           const std::vector<std::string>& valid_names) {
  for (const std::string& name : names) {
    if (std::ranges::find(valid_names, to_lowercase(name)) == valid_names.end()) {
      // Without a close match, format_suggestion lists the names itself, but truncates the list.
      const std::string suggestion = format_suggestion(to_lowercase(name), valid_names);
      throw InputError{fmt::format("--{0}: unknown {0} {1}{2} The valid values are: {3}", option, quote_text(name),
                                   suggestion.ends_with('?') ? suggestion : ".", fmt::join(valid_names, ", "))};
    }
  }
}

}  // namespace

const std::map<std::string, std::string>& get_built_in_models() {
  static const std::map<std::string, std::string> models{
#include "models.inc"
  };
  return models;
}

Model ClaimContext::parse_model_with_values(const std::string& name,
                                            const std::map<std::string, std::string>& values) const {
  return parse_model(models_.at(name), name + ".toml", {.parameters = values});
}

Model ClaimContext::load_model(const std::string& name) {
  Model model = parse_model_with_values(name, {});
  for (InstanceField& field : describe_model(model)) {
    record_field(name, std::move(field));
  }
  return model;
}

Model ClaimContext::load_model_with_rule(const std::string& name) {
  Model model = load_model(name);
  record_rule(name, model.rule, model.space);
  return model;
}

void ClaimContext::record_field(const std::string& instance_name, InstanceField field) {
  const auto instance = std::ranges::find(instances_, instance_name, &ClaimInstance::name);
  if (instance == instances_.end()) {
    instances_.push_back({instance_name, {std::move(field)}});
  } else if (std::ranges::find(instance->fields, field) == instance->fields.end()) {
    instance->fields.push_back(std::move(field));
  }
}

void ClaimContext::record_rule(const std::string& instance_name, const Rule& rule, const Space& space) {
  record_field(instance_name, {"rule", format_rule(rule, space)});
}

void ClaimContext::expect_paper_value(std::string quantity, std::string paper_value, std::string computed) {
  evidence_.push_back({Evidence::Role::paper, std::move(quantity), std::move(paper_value), std::move(computed)});
}

void ClaimContext::expect_value(std::string quantity, std::string expected, std::string computed) {
  evidence_.push_back({Evidence::Role::expected, std::move(quantity), std::move(expected), std::move(computed)});
}

void ClaimContext::compare_uncorrected_value(std::string quantity, std::string uncorrected_value,
                                             std::string computed) {
  evidence_.push_back(
      {Evidence::Role::uncorrected, std::move(quantity), std::move(uncorrected_value), std::move(computed)});
}

void ClaimContext::expect_corrected_value(std::string quantity, std::string corrected_value, std::string computed) {
  evidence_.push_back(
      {Evidence::Role::corrected, std::move(quantity), std::move(corrected_value), std::move(computed)});
}

void ClaimContext::record_value(std::string quantity, std::string computed) {
  evidence_.push_back({Evidence::Role::informational, std::move(quantity), "", std::move(computed)});
}

std::vector<std::string> ClaimContext::list_model_names() const {
  std::vector<std::string> model_names;
  for (const ClaimInstance& instance : instances_) {
    if (models_.contains(instance.name)) {
      model_names.push_back(instance.name);
    }
  }
  return model_names;
}

bool ClaimContext::has_passed() const { return std::ranges::none_of(evidence_, &Evidence::is_failure); }

bool ClaimContext::needs_correction() const {
  return std::ranges::any_of(evidence_, [](const Evidence& evidence) {
    return evidence.role == Evidence::Role::uncorrected && !evidence.matches_expected();
  });
}

std::vector<Claim> make_all_claims() {
  std::vector<Claim> claims;
  for (const auto make_claims :
       {make_chen_kernel_claims, make_chen_existence_claims, make_chen_random_claims, make_tierney_claims,
        make_rule_claims, make_holding_weight_claims, make_sampler_claims}) {
    std::ranges::move(make_claims(), std::back_inserter(claims));
  }
  return claims;
}

std::vector<Claim> select_claims(const std::vector<std::string>& source_names,
                                 const std::vector<std::string>& claim_ids) {
  std::vector<Claim> claims = make_all_claims();
  if (source_names.empty() && claim_ids.empty()) {
    return claims;
  }
  std::vector<std::string> valid_ids;
  std::ranges::transform(claims, std::back_inserter(valid_ids), &Claim::id);
  validate_filter_names("source", source_names, {"chen", "tierney", "robert"});
  validate_filter_names("claim", claim_ids, valid_ids);
  std::erase_if(claims, [&](const Claim& claim) {
    const auto is_cited = [&](const std::string& name) {
      return to_lowercase(claim.source).find(to_lowercase(name)) != std::string::npos;
    };
    return std::ranges::none_of(source_names, is_cited) &&
           std::ranges::find(claim_ids, claim.id, to_lowercase) == claim_ids.end();
  });
  return claims;
}

Amount compute_x_asymptotic_variance(const Kernel& kernel, const Measure& target) {
  return analyze(kernel, target, {.function = Function{target.space(), Expression::make_variable(0)}})
      .moments.value()
      .asymptotic_variance;
}

Rational get_kernel_entry(const Kernel& kernel, const Rational& from, const Rational& to) {
  return row(kernel, {from}).compute_probability(Interval::point(to)).exact();
}

}  // namespace hastings::program
