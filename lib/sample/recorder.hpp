// Stores a subsample and the running sums of one chain's draws, in bounded memory.
#pragma once

#include <cstdint>
#include <hastings/sample/run.hpp>
#include <span>
#include <vector>

namespace hastings {

class Recorder {
 public:
  explicit Recorder(const RunOptions& options)
      : total_draw_count_{options.steps / options.thin}, chain_count_{options.chains} {}

  /// `draws` is the concatenation of complete draws of `column_count` values each.
  void add_draws(std::span<const double> draws, std::size_t column_count);

  [[nodiscard]] std::size_t get_column_count() const { return columns_.size(); }
  [[nodiscard]] std::uint64_t get_stride() const { return stride_; }
  /// Summarises column `column_index` over all chains. Moves that column's draws out of `recorders`.
  static Summary summarize_column(std::span<Recorder> recorders, std::size_t column_index);

 private:
  /// The sums are of offsets from `first_draw`, to avoid cancellation. The exponent range of long double includes the
  /// square of any double.
  struct Column {
    long double first_draw = 0;
    long double sum = 0;
    long double sum_of_squares = 0;
    /// The sum over the current, incomplete block of `stride_` draws.
    long double block_sum = 0;
    double selected_draw = 0;
    /// One draw from each block, and each block's mean.
    std::vector<double> thinned_draws{};
    std::vector<double> block_means{};
    /// The chain's last draws, if `stride_` exceeds 1.
    std::vector<double> window{};
  };
  void initialize_columns(std::span<const double> values);
  /// `draws` must consist of complete draws within one block.
  void add_to_block(std::span<const double> draws);

  std::uint64_t total_draw_count_;
  std::size_t chain_count_;
  std::uint64_t stride_ = 0;
  std::uint64_t window_start_ = 0;
  std::uint64_t draw_count_ = 0;
  /// The index of the draw to keep from the current block. It is random, since a fixed one aliases a periodic chain.
  std::uint64_t selected_index_ = 0;
  Random random_{0};
  std::vector<Column> columns_;
};

}  // namespace hastings
