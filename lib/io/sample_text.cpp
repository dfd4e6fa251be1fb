#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/io/writers.hpp>
#include <ostream>

#include "check_text.hpp"

namespace hastings {
namespace {

using Table = std::vector<std::vector<std::string>>;

/// The first row of `table` is the header. A column whose other cells are all empty is omitted.
void write_table(std::ostream& out, const Table& table) {
  std::vector<std::string> lines(table.size());
  for (std::size_t column = 0; column < table.front().size(); ++column) {
    std::size_t width = 0;
    for (const auto& row : std::span{table}.subspan(1)) {
      width = std::max(width, row[column].size());
    }
    for (std::size_t row = 0; row < table.size() && width > 0; ++row) {
      lines[row] += fmt::format("{:<{}}  ", table[row][column], std::max(width, table.front()[column].size()));
    }
  }
  for (const std::string& line : table.size() > 1 ? lines : std::vector<std::string>{}) {
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
  out << (table.size() > 1 ? "\n" : "");
}

std::string format_statistic(double value, int digit_count = 4) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}g}", value, digit_count);
}

std::string format_effective_size(double size, bool is_capped) {
  return std::isnan(size) ? "-" : fmt::format("{}{:.0f}", is_capped ? ">" : "", size);
}

/// The number of digits of the mean that resolves its Monte Carlo standard error.
int compute_mean_digit_count(const Summary& summary) {
  const double digit_count = std::ceil(std::log10(std::abs(summary.mean) / summary.mcse)) + 1;
  return std::isfinite(digit_count) ? static_cast<int>(std::clamp(digit_count, 4.0, 17.0)) : 6;
}

/// Formats up to `max_digits` digits of `estimate`, such that `lower` and `upper` are within one unit in the last
/// place. If fewer than 2 digits qualify, formats the bounds, rounded outwards.
std::string format_enclosure(double lower, double estimate, double upper, int max_digits) {
  const auto get_unit = [](double value, int digit_count) {
    return std::pow(10.0, std::floor(std::log10(std::abs(value))) + 1 - digit_count);
  };
  for (int digit_count = max_digits; digit_count >= 2; --digit_count) {
    if (2 * std::max(upper - estimate, estimate - lower) <= get_unit(estimate, digit_count)) {
      return fmt::format("about {:#.{}g}", estimate, digit_count);
    }
  }
  const auto round_bound_up = [&](double bound) {
    const double unit = get_unit(bound, 3);
    return std::isnormal(unit) ? std::ceil(bound / unit) * unit : bound;
  };
  return fmt::format("{:.3g} to {:.3g}", 0 - round_bound_up(-lower), round_bound_up(upper));
}

std::string format_exact_statistic(const Amount& amount, int digit_count = 4) {
  constexpr std::size_t max_fraction_length = 11;
  if (!amount.is_finite()) {
    return amount.is_infinite() ? "diverges" : "";
  }
  if (!amount.is_exact()) {
    return format_enclosure(amount.get_lower_bound().to_double(), amount.to_double(),
                            amount.get_upper_bound().to_double(), digit_count);
  }
  const bool is_short = !amount.exact().is_integer() && amount.to_string().size() <= max_fraction_length;
  return format_statistic(amount.to_double(), digit_count) + (is_short ? " (" + amount.to_string() + ")" : "");
}

std::string format_standard_deviation(const Amount& variance) {
  // The variance can be outside the range of double even if its square root is not.
  const auto compute_root = [](const Rational& value) { return value > 0 ? std::exp(compute_log_abs(value) / 2) : 0; };
  if (!variance.is_finite()) {
    return format_exact_statistic(variance);
  }
  const double estimate = compute_root(variance.get_estimate());
  return variance.is_exact() ? format_statistic(estimate)
                             : format_enclosure(compute_root(variance.get_lower_bound()), estimate,
                                                compute_root(variance.get_upper_bound()), 4);
}

void write_heading(std::ostream& out, const RunOptions& run) {
  out << (run.chains == 1 ? fmt::format("Chain {}", run.first_chain)
                          : fmt::format("Chains {} to {}", run.first_chain, run.first_chain + run.chains - 1))
      << fmt::format(" of seed {}: {} steps{}", run.seed, run.steps, run.chains == 1 ? "" : " each")
      << (run.warmup > 0 ? fmt::format(", after {} of warm-up", run.warmup) : "")
      << (run.thin > 1 ? fmt::format(", thinned by {}", run.thin) : "") << ".\n\n";
}

Table build_coordinate_table(const SampleReport& report) {
  Table table{{"", "mean", "target's", "sd", "target's", "mcse", "exact", "ess_bulk", "ess_tail", "rhat"}};
  for (const auto& [name, summary, mean, variance, mcse] : report.coordinates) {
    table.push_back({name, format_statistic(summary.mean, compute_mean_digit_count(summary)),
                     format_exact_statistic(mean, compute_mean_digit_count(summary)), format_statistic(summary.sd),
                     format_standard_deviation(variance),
                     (summary.is_mcse_capped ? "<" : "") + format_statistic(summary.mcse, 2),
                     std::isnan(mcse) ? "" : format_statistic(mcse, 2),
                     format_effective_size(summary.ess_bulk, summary.is_ess_bulk_capped),
                     format_effective_size(summary.ess_tail, summary.is_ess_tail_capped),
                     std::isnan(summary.rhat) ? "-" : fmt::format("{:.3f}", summary.rhat)});
  }
  return table;
}

}  // namespace

void write_text(std::ostream& out, const SampleReport& report, ListMode /*lists*/) {
  write_heading(out, report.run);
  write_table(out, build_coordinate_table(report));
  Table frequency_table{{"", "share", "exact"}};
  for (const auto& [event_name, frequency] : report.shares) {
    frequency_table.push_back(
        {event_name, format_statistic(frequency.estimate), format_exact_statistic(frequency.exact)});
  }
  frequency_table.push_back(
      {"move rate", format_statistic(report.move_rate.estimate), format_exact_statistic(report.move_rate.exact)});
  write_table(out, frequency_table);
  Table move_table{{"move", "proposed", "accepted", "exact"}};
  for (const auto& [name, move_counts, exact_acceptance] : report.moves) {
    move_table.push_back({name, std::to_string(move_counts.proposed),
                          format_statistic(move_counts.get_acceptance_rate()),
                          format_exact_statistic(exact_acceptance)});
  }
  write_table(out, move_table);
  write_checks(out, report.checks);
  write_warnings(out, report.warnings);
}

}  // namespace hastings
