#include "autocovariance.hpp"

#include <Eigen/Core>
#include <bit>
#include <unsupported/Eigen/FFT>

namespace hastings {
namespace {

constexpr std::size_t max_direct_lag = 200;

Eigen::Map<Eigen::VectorXd> to_eigen_map(std::span<double> values) { return {values.data(), std::ssize(values)}; }

}  // namespace

Autocovariance::Autocovariance(std::vector<double> draws, std::size_t chain_length)
    : centred_draws_{std::move(draws)}, chain_length_{chain_length} {
  for (std::size_t i = 0; i < centred_draws_.size() / chain_length_; ++i) {
    // Subtracting `first_value` before the mean makes a constant chain exactly 0.
    auto values = to_eigen_map(get_chain(i));
    const double first_value = values[0];
    const double offset = (values.array() -= first_value).mean();
    values.array() -= offset;
    means_.push_back(first_value + offset);
  }
}

double Autocovariance::operator()(std::size_t lag) {
  if (lag > max_direct_lag && lag_sums_.empty()) {
    compute_sums_by_fft();
  }
  double sum = lag_sums_.empty() ? 0 : lag_sums_[lag];
  for (std::size_t i = 0; i < means_.size() && lag_sums_.empty(); ++i) {
    sum += to_eigen_map(get_chain(i).first(chain_length_ - lag)).dot(to_eigen_map(get_chain(i).subspan(lag)));
  }
  return sum / static_cast<double>(centred_draws_.size());
}

void Autocovariance::compute_sums_by_fft() {
  Eigen::FFT<double> fft;
  fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  std::vector<double> padded_chain(std::bit_ceil(2 * chain_length_));
  std::vector<std::complex<double>> spectrum;
  std::vector<std::complex<double>> power_spectrum(padded_chain.size() / 2 + 1);
  for (std::size_t i = 0; i < means_.size(); ++i) {
    std::ranges::copy(get_chain(i), padded_chain.begin());
    fft.fwd(spectrum, padded_chain);
    for (std::size_t k = 0; k < power_spectrum.size(); ++k) {
      power_spectrum[k] += std::norm(spectrum[k]);
    }
  }
  fft.inv(lag_sums_, power_spectrum);
}

}  // namespace hastings
