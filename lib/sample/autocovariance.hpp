// The autocovariance of chains of equal length, averaged over the chains. Each is centred on its mean, and normalised
// by the length.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace hastings {

/// A chain that mixes well needs few lags, which are cheaper to compute directly. Beyond those, all lags are computed
/// by FFT.
class Autocovariance {
 public:
  /// `draws` is the concatenation of chains of `chain_length` draws each.
  Autocovariance(std::vector<double> draws, std::size_t chain_length);

  [[nodiscard]] const std::vector<double>& get_means() const { return means_; }
  double operator()(std::size_t lag);

 private:
  [[nodiscard]] std::span<double> get_chain(std::size_t chain_index) {
    return std::span{centred_draws_}.subspan(chain_index * chain_length_, chain_length_);
  }
  void compute_sums_by_fft();

  std::vector<double> centred_draws_;
  std::size_t chain_length_;
  std::vector<double> means_;
  /// The sum of the lagged products, indexed by lag; empty until `compute_sums_by_fft` is called.
  std::vector<double> lag_sums_;
};

}  // namespace hastings
