// A claim of a paper, and the computation that confirms or corrects it.
//
// No outcome is hard-coded: the status of a claim follows from whether its computed values match their expected values.
// An instance illustrates a theorem; it does not prove it.
#pragma once

#include <cstdint>
#include <functional>
#include <hastings/model/model.hpp>
#include <map>
#include <string>
#include <vector>

#include "claim_format.hpp"

namespace hastings::program {

struct Evidence {
  /// The origin of `expected`. A mismatch fails the claim, unless the role is `uncorrected` or `informational`.
  enum class Role : std::uint8_t {
    paper,          ///< the source states this value
    expected,       ///< the claim implies this value for our instance; the source does not state it
    uncorrected,    ///< the uncorrected claim implies this value; a mismatch means that the correction is necessary
    corrected,      ///< the corrected claim implies this value
    informational,  ///< no expected value
  };
  [[nodiscard]] bool matches_expected() const { return expected == computed; }
  [[nodiscard]] bool is_failure() const {
    return role != Role::uncorrected && role != Role::informational && !matches_expected();
  }

  Role role;
  std::string quantity;
  std::string expected;
  std::string computed;
};

/// The description of one input of a claim.
struct ClaimInstance {
  /// The name of a built-in model, or a label for a generated input.
  std::string name;
  std::vector<InstanceField> fields;
};

/// The texts of the models, by name.
const std::map<std::string, std::string>& get_built_in_models();

/// Provides the models and the seed to a claim, and records its instances and its evidence.
class ClaimContext {
 public:
  ClaimContext(std::map<std::string, std::string> models, std::uint64_t seed)
      : models_{std::move(models)}, seed_{seed} {}

  /// Parses the model `name`, and records it as an instance, without its acceptance rule.
  Model load_model(const std::string& name);
  /// Like `load_model`, for a claim that applies the model's acceptance rule.
  Model load_model_with_rule(const std::string& name);
  /// Parses the model `name` with `values` for its symbols or parameters, and records nothing.
  [[nodiscard]] Model parse_model_with_values(const std::string& name,
                                              const std::map<std::string, std::string>& values) const;
  [[nodiscard]] std::uint64_t get_seed() const { return seed_; }

  /// Appends `field` to the instance `instance_name`, unless it is already present. Creates the instance if necessary.
  void record_field(const std::string& instance_name, InstanceField field);
  void record_rule(const std::string& instance_name, const Rule& rule, const Space& space);

  // One function for each Evidence::Role.
  void expect_paper_value(std::string quantity, std::string paper_value, std::string computed);
  void expect_value(std::string quantity, std::string expected, std::string computed);
  void compare_uncorrected_value(std::string quantity, std::string uncorrected_value, std::string computed);
  void expect_corrected_value(std::string quantity, std::string corrected_value, std::string computed);
  void record_value(std::string quantity, std::string computed);

  [[nodiscard]] std::vector<std::string> list_model_names() const;
  [[nodiscard]] const std::vector<ClaimInstance>& get_instances() const { return instances_; }
  [[nodiscard]] const std::vector<Evidence>& get_evidence() const { return evidence_; }
  [[nodiscard]] bool has_passed() const;
  [[nodiscard]] bool needs_correction() const;

 private:
  std::map<std::string, std::string> models_;
  std::uint64_t seed_;
  std::vector<ClaimInstance> instances_;
  std::vector<Evidence> evidence_;
};

struct Claim {
  std::string id;
  /// A citation. The option --source searches it for the author's name.
  std::string source;
  /// A paraphrase of `source`, unless `note` says otherwise.
  std::string statement;
  /// Definitions and results that are ours, and must not be attributed to `source`.
  std::string note{};
  /// The corrected statement, reported if the computation refutes `statement`.
  std::string correction{};
  std::function<void(ClaimContext&)> compute;
};

std::vector<Claim> make_chen_kernel_claims();
std::vector<Claim> make_chen_existence_claims();
std::vector<Claim> make_chen_random_claims();
std::vector<Claim> make_tierney_claims();
std::vector<Claim> make_rule_claims();
std::vector<Claim> make_holding_weight_claims();
std::vector<Claim> make_sampler_claims();
std::vector<Claim> make_all_claims();

/// Returns the claims that match any of `source_names` or `claim_ids`, in the order of `make_all_claims`, or all claims
/// if both are empty. Matching ignores case. Throws InputError on an unknown name or id.
std::vector<Claim> select_claims(const std::vector<std::string>& source_names,
                                 const std::vector<std::string>& claim_ids);

/// The asymptotic variance of the first coordinate.
Amount compute_x_asymptotic_variance(const Kernel& kernel, const Measure& target);
/// The entry (`from`, `to`) of a finite `kernel`.
Rational get_kernel_entry(const Kernel& kernel, const Rational& from, const Rational& to);

}  // namespace hastings::program
