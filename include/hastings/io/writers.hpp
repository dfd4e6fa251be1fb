// Writes results as plain text, as one JSON object, or as an HTML page with figures. docs/commands.md lists the JSON
// keys, and docs/reports.md the figures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <hastings/check/comparison.hpp>
#include <hastings/check/report.hpp>
#include <hastings/detail/check/kernel_report.hpp>
#include <hastings/geometry/space.hpp>
#include <hastings/sample/run.hpp>
#include <hastings/testing/audit.hpp>
#include <hastings/testing/sample_report.hpp>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

// A bounded subsample of a run's draws, for the traces and histograms of a report.

class KeptDraws {
 public:
  struct Chain {
    std::size_t number = 0;
    /// The step number of each draw, counted from the end of the warm-up.
    std::vector<std::uint64_t> steps{};
    /// The coordinates of the draws, in row-major order.
    std::vector<double> values{};
  };

  /// Wraps the sink of `run`, so that about `max_draw_count` draws are also stored in this object. Set the counts and
  /// the sink of `run` first. This object must outlive the run.
  explicit KeptDraws(RunOptions& run, std::uint64_t max_draw_count = 200'000);
  KeptDraws(const KeptDraws&) = delete;
  KeptDraws& operator=(const KeptDraws&) = delete;

  [[nodiscard]] const std::vector<Chain>& get_chains() const { return chains_; }
  /// One draw is stored per block of this many draws, at a random offset, so that a periodic chain cannot bias the
  /// subsample.
  [[nodiscard]] std::uint64_t get_block_size() const { return block_size_; }

 private:
  std::vector<Chain> chains_;
  std::uint64_t block_size_ = 1;
};

/// Whether a long list of pieces is truncated, with a marker, or written in full.
enum class ListMode : bool { truncated, full };

struct RowReport {
  Row row;
  /// P(x, SET), if a set was given.
  std::optional<Amount> probability;
};

void write_text(std::ostream& out, const CheckReport& report, ListMode list_mode = ListMode::truncated);
void write_text(std::ostream& out, const KernelReport& report, ListMode list_mode = ListMode::truncated);
void write_text(std::ostream& out, const RowReport& report, ListMode list_mode = ListMode::truncated);
void write_text(std::ostream& out, const Analysis& analysis, ListMode list_mode = ListMode::truncated);
void write_text(std::ostream& out, const Comparison& comparison, ListMode list_mode = ListMode::truncated);
void write_text(std::ostream& out, const SampleReport& report, ListMode list_mode = ListMode::truncated);
void write_text(std::ostream& out, const AuditReport& report, ListMode list_mode = ListMode::truncated);

void write_json(std::ostream& out, const CheckReport& report, ListMode list_mode = ListMode::truncated);
void write_json(std::ostream& out, const KernelReport& report, ListMode list_mode = ListMode::truncated);
void write_json(std::ostream& out, const RowReport& report, ListMode list_mode = ListMode::truncated);
void write_json(std::ostream& out, const Analysis& analysis, ListMode list_mode = ListMode::truncated);
void write_json(std::ostream& out, const Comparison& comparison, ListMode list_mode = ListMode::truncated);
void write_json(std::ostream& out, const SampleReport& report, ListMode list_mode = ListMode::truncated);
void write_json(std::ostream& out, const AuditReport& report, ListMode list_mode = ListMode::truncated);

// `model` and `options` must be those that produced the result.
void write_html(std::ostream& out, const Model& model, const CheckReport& report, const std::string& title = "Checks");
void write_html(std::ostream& out, const Model& model, const Analysis& analysis, const AnalysisOptions& options = {},
                const std::string& title = "Analysis");
void write_html(std::ostream& out, const Model& model, const Comparison& comparison,
                const AnalysisOptions& options = {}, const std::string& title = "Acceptance rules");
void write_html(std::ostream& out, const Model& model, const SampleReport& report, const KeptDraws& draws,
                const std::string& title = "Samples");

// Streams draws to CSV files with Stan's column names, one for each chain: lp__, accept_stat__, and then the values.

struct Columns {
  /// A label is written as its zero-based index, and comments above the header map the indices to the labels.
  static Columns of(const Space& space);

  std::vector<std::string> names;
  std::vector<std::string> comments{};
};

enum class OverwritePolicy : bool { forbid, overwrite };

/// Returns `output_directory`/chain-N.csv, where N is `chain_number`.
std::filesystem::path get_chain_path(const std::filesystem::path& output_directory, std::size_t chain_number);

/// Makes `run` write each chain to the file given by `get_chain_path`, so set the chain counts first. A file never
/// contains a partial row. Throws InputError, before anything is written, if a column name is invalid, or if a file
/// exists and `overwrite_policy` is `forbid`.
void write_draws_to(RunOptions& run, const std::filesystem::path& output_directory, const Columns& columns,
                    OverwritePolicy overwrite_policy = OverwritePolicy::forbid);

// The output file of a report. It is replaced atomically: a reader sees either the old or the complete new contents.

class ReportFile {
 public:
  /// Throws InputError if `path` is not writable or is one of `protected_paths`. Leaves no file on disk.
  explicit ReportFile(std::filesystem::path path, const std::vector<std::filesystem::path>& protected_paths = {});

  /// Throws InputError if writing the report would overwrite `other`.
  void require_distinct_from(const std::filesystem::path& other) const;

  /// Writes a temporary file in the same directory and renames it. A symbolic link is followed, and remains a link. A
  /// device, a pipe, or the file of a standard stream is written in place. Throws InputError on failure.
  void write(std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace hastings
