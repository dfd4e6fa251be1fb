#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <hastings/io/writers.hpp>
#include <limits>
#include <ostream>

#include "check_text.hpp"
#include "listing.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_text_pieces = 12;
constexpr std::size_t max_column_width = 28;

Lister make_lister(ListMode list_mode) {
  return Lister{list_mode == ListMode::full ? std::numeric_limits<std::size_t>::max() : max_text_pieces,
                RegionSyntax::general};
}

void write_listing(std::ostream& out, std::string_view heading, const Listing& listing, bool has_values = true) {
  out << '\n' << heading << '\n';
  std::size_t width = 0;
  for (const Listing::Entry& entry : listing.entries) {
    width = entry.value.size() <= max_column_width ? std::max(width, entry.value.size()) : width;
  }
  for (const Listing::Entry& entry : listing.entries) {
    const std::string region_label = entry.region_text.empty() ? "everywhere"
                                     : !has_values             ? entry.region_text
                                                   : (entry.dimension == 0 ? "at " : "on ") + entry.region_text;
    out << (has_values ? fmt::format("  {:<{}}  {}\n", entry.value, width, region_label) : "  " + region_label + '\n');
  }
  if (listing.entries.empty()) {
    out << (has_values ? "  0\n" : "  none\n");
  }
  if (listing.is_truncated) {
    out << "  ... and more; --full lists them all\n";
  }
}

void write_joint(std::ostream& out, const JointSummary& joint, const Lister& lister) {
  out << fmt::format("\nThe joint measure {} symmetric. It has mass {} on the diagonal and {} off it.\n",
                     joint.symmetric.holds()   ? "is"
                     : joint.symmetric.fails() ? "is not"
                                               : "may or may not be",
                     joint.diagonal_mass.to_string(), joint.off_diagonal_mass.to_string());
  const auto write_optional_listing = [&](std::string_view heading, const auto& item) {
    if (item) {
      write_listing(out, heading, lister(*item));
    }
  };
  write_optional_listing("First marginal", joint.first_marginal);
  write_optional_listing("Second marginal", joint.second_marginal);
  write_optional_listing("Staying probability", joint.staying_probability);
  write_optional_listing("Proposal density against (first marginal)^2", joint.proposal_density);
}

/// Formats each fractional or approximate value as a decimal, followed by the fraction if it is exact and short.
Listing convert_to_decimals(Listing listing) {
  constexpr std::size_t max_fraction_length = 15;
  for (Listing::Entry& entry : listing.entries) {
    if (entry.number && (entry.is_approximate || entry.value.find('/') != std::string::npos)) {
      const bool is_short = !entry.is_approximate && entry.value.size() <= max_fraction_length;
      entry.value = fmt::format("{:.6g}{}", *entry.number, is_short ? " (" + entry.value + ")" : "");
    }
  }
  return listing;
}

using StatisticRows = std::vector<std::pair<std::string, std::string>>;

StatisticRows format_statistics(const Analysis& analysis, std::size_t max_class_count) {
  StatisticRows result{{"closed classes", std::to_string(analysis.closed_classes)},
                       {"period", std::to_string(analysis.period)},
                       {"move rate", analysis.move_rate.to_decimal_string()},
                       {"spectral gap", analysis.spectral_gap     ? analysis.spectral_gap->to_decimal_string()
                                        : analysis.move_rate == 0 ? "none: the chain is absorbed in one state"
                                                                  : "none: the chain is not reversible"}};
  for (std::size_t i = 0, printed_count = 0; analysis.closed_classes > 1 && i < analysis.class_probabilities.size();
       ++i) {
    if (analysis.class_probabilities[i] == 0 && analysis.closed_classes > max_class_count) {
      continue;
    }
    if (printed_count++ == max_class_count) {
      result.emplace_back("ends in class ...", "--full lists them all");
      break;
    }
    result.emplace_back(fmt::format("ends in class {}", i + 1), analysis.class_probabilities[i].to_decimal_string());
  }
  if (const std::optional<Moments>& moments = analysis.moments) {
    result.insert(result.end(), {{"mean", moments->mean.to_decimal_string()},
                                 {"variance", moments->variance.to_decimal_string()},
                                 {"asymptotic variance", moments->asymptotic_variance.to_decimal_string()},
                                 {"efficiency", moments->efficiency.to_decimal_string()}});
  }
  for (std::size_t step = 0; step < analysis.distances.size(); ++step) {
    if (std::has_single_bit(step) || step + 1 == analysis.distances.size()) {
      result.emplace_back(fmt::format("distance after {}", step), analysis.distances[step].to_decimal_string());
    }
  }
  return result;
}

void write_statistics(std::ostream& out, const Analysis& analysis, std::string_view indent, ListMode list_mode) {
  for (const auto& [label, value] : format_statistics(analysis, make_lister(list_mode).get_max_entry_count())) {
    out << fmt::format("{}{:<20} {}\n", indent, label, value);
  }
  write_warnings(out, analysis.warnings);
}

/// Adds the law's error to the heading if it affects the 6 printed digits.
void write_law(std::ostream& out, const std::string& heading, const ScaledMeasure& law, const Lister& lister) {
  constexpr double max_unprinted_error = 1e-7;
  constexpr double round_up_factor = 1.05;
  const double error = law.scale.get_relative_error();
  write_listing(out,
                error <= max_unprinted_error ? heading
                : std::isfinite(error)
                    ? fmt::format("{} (relative error up to {:.2g})", heading, error * round_up_factor)
                    : heading + " (an estimate whose error is unknown)",
                convert_to_decimals(lister(law)));
}

}  // namespace

void write_text(std::ostream& out, const Analysis& analysis, ListMode list_mode) {
  const Lister lister = make_lister(list_mode);
  write_statistics(out, analysis, "", list_mode);
  write_law(out,
            analysis.closed_classes == 1 ? "Stationary law"
            : analysis.has_start_state
                ? "Stationary law, when the chain starts at the given state"
                : "Stationary law, when the first state is drawn from the target (with no target, uniformly)",
            analysis.stationary, lister);
  for (std::size_t i = 0; i < std::min(analysis.class_laws.size(), lister.get_max_entry_count()); ++i) {
    write_law(out, fmt::format("Stationary law of closed class {} of {}", i + 1, analysis.closed_classes),
              analysis.class_laws[i], lister);
  }
}

void write_text(std::ostream& out, const Comparison& comparison, ListMode list_mode) {
  for (const Comparison::Entry& entry : comparison.rules) {
    out << format_rule_heading(entry) << '\n';
    if (entry.analysis) {
      write_statistics(out, *entry.analysis, "  ", list_mode);
    }
    out << '\n';
  }
  out << "Peskun's order\n";
  for (const auto& [first_rule, second_rule, verdict] : comparison.orders) {
    out << fmt::format("  {} {} {}", first_rule,
                       verdict.holds()   ? "dominates"
                       : verdict.fails() ? "does not dominate"
                                         : "may or may not dominate",
                       second_rule);
    out << (verdict.fails() ? ", which has the greater off-diagonal probability at " +
                                  format_point(verdict.witness().space, verdict.witness().point)
                            : "")
        << '\n';
  }
  write_warnings(out, comparison.warnings);
}

void write_text(std::ostream& out, const CheckReport& report, ListMode list_mode) {
  const Lister lister = make_lister(list_mode);
  write_checks(out, report.checks);
  write_warnings(out, report.warnings);
  if (report.joint) {
    write_joint(out, *report.joint, lister);
  }
  if (report.joint && report.example_reference) {
    write_listing(out, "A reference measure that does dominate it", lister(ScaledMeasure{*report.example_reference}));
  }
  for (const auto& [name, target_density, proposal_density, kernel] : report.references) {
    if (target_density) {
      write_listing(out, "Target density against " + quote_text(name), lister(*target_density));
    }
    if (proposal_density) {
      write_listing(out, "Proposal density against " + quote_text(name), lister(*proposal_density));
    }
  }
  if (report.exceptional_set) {
    write_listing(out, "States at which the references' kernels differ", lister(*report.exceptional_set), false);
  }
  for (const auto& [name, factor] : report.step_factors) {
    write_listing(out, "The correct Hastings factor of " + quote_text(name), lister(report.space.pairs(), factor));
  }
  if (report.factor && report.step_factors.empty()) {
    write_listing(out, "The correct Hastings factor", lister(report.space.pairs(), *report.factor));
  }
  for (const std::string& name : list_formula_moves(report.factor_formulas)) {
    write_listing(out, "The correct Hastings factor" + (name.empty() ? "" : " of " + quote_text(name)),
                  lister(report.factor_formulas, name));
    if (const Listing logarithms = lister(report.factor_formulas, name, &FactorFormula::log_value);
        !logarithms.is_truncated &&
        std::ranges::any_of(logarithms.entries, [](const Listing::Entry& entry) { return entry.value != "0"; })) {
      write_listing(out, "Its logarithm", logarithms);
    }
  }
  if (report.targets_instead) {
    write_listing(out, "The chain is reversible for this law instead", lister(*report.targets_instead));
  }
  out << '\n' << format_summary(report) << '\n';
}

void write_text(std::ostream& out, const AuditReport& report, ListMode /*lists*/) {
  for (const Check& check : report.checks) {
    // The model has a different check that is also named "factor".
    write_checks(out, {{check.name == "factor" ? "logged_factor" : check.name, check.verdict, true}});
  }
  write_warnings(out, report.warnings);
}

void write_text(std::ostream& out, const KernelReport& report, ListMode list_mode) {
  out << "The kernel on the target's support.\n";
  if (report.staying_probability) {
    write_listing(out, "Probability of staying",
                  make_lister(list_mode)(report.state_space, *report.staying_probability));
  } else {
    out << "The probability of staying is not a ratio of polynomials; --from gives it for one state.\n";
  }
  for (std::size_t dimension = 0; dimension < report.move_densities.size(); ++dimension) {
    if (!report.move_densities[dimension].empty()) {
      write_listing(out,
                    dimension == 0 ? "Probability of jumping to one state"
                                   : fmt::format("Density of moving, in {} of the coordinates", dimension),
                    make_lister(list_mode)(report.state_space.pairs(), report.move_densities[dimension]));
    }
  }
}

void write_text(std::ostream& out, const RowReport& report, ListMode list_mode) {
  const Row& row = report.row;
  out << fmt::format("From {}, the chain stays with probability {}.\n", format_point(row.moves.space(), row.from),
                     row.stay.to_string());
  if (report.probability) {
    out << fmt::format("It is then in the given set with probability {}.\n", report.probability->to_string());
  }
  if (row.stay == 1) {
    return;
  }
  write_listing(out, "Otherwise it moves, with this mass at points and density on sets",
                make_lister(list_mode)(ScaledMeasure{row.moves}, Primes::all));
}

}  // namespace hastings
