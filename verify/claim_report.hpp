// Writes the results of claims as text, JSON or HTML.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "claim.hpp"

namespace hastings::program {

struct ClaimResult {
  /// "confirmed", "corrected" or "failed".
  [[nodiscard]] std::string get_status() const;

  Claim claim;
  ClaimContext context;
};

struct ClaimReport {
  [[nodiscard]] bool has_passed() const;

  std::uint64_t seed = 0;
  std::vector<ClaimResult> results{};
};

void write_claims_text(std::ostream& out, const ClaimReport& report);
void write_claims_json(std::ostream& out, const ClaimReport& report);
/// The page has an index, the claims, and the figures of each model that the claims use.
void write_claims_html(std::ostream& out, const ClaimReport& report, const std::string& title);

}  // namespace hastings::program
