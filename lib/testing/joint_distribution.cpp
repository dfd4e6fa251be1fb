#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <cmath>
#include <hastings/testing/statistical_tests.hpp>
#include <numeric>

#include "partition.hpp"

namespace hastings {
namespace {

/// The default statistics of parameters and data:
///
///   the parameters' elements, and their number if it varies
///   the features of the data: their mean, their standard deviation and their first elements
///   for each element of the parameters, its product with the data's mean, and its residual from a linear regression on
///   the features
///
/// An informative posterior is much narrower than the prior, so an error in it shows mainly in the residuals.
class JointStatistics {
 public:
  /// Takes the pilot draws. The arguments must outlive this object.
  JointStatistics(const BlackBox& box, const std::function<void(Observation&)>& observe_data)
      : box_{box}, observe_data_{observe_data} {
    std::vector<Observation> parameter_draws;
    std::vector<std::vector<double>> feature_draws;
    for (std::size_t draw = 0; draw < regression_draw_count; ++draw) {
      box.draw();
      observe_state();
      parameter_draws.push_back(parameters_);
      feature_draws.push_back(features_);
      element_count_ = std::max(element_count_, parameters_.elements.size());
      feature_count_ = std::max(feature_count_, features_.size());
      has_varying_length_ = has_varying_length_ || parameters_.covariates != parameter_draws.front().covariates;
    }
    fit_regression(parameter_draws, feature_draws);
  }

  [[nodiscard]] std::vector<std::string> list_names() const {
    std::vector<std::string> names;
    const auto append_parameter_names = [&](std::string_view suffix) {
      for (std::size_t i = 0; i < element_count_; ++i) {
        names.push_back(element_count_ == 1 ? fmt::format("the parameter{}", suffix)
                                            : fmt::format("parameters[{}]{}", i, suffix));
      }
    };
    append_parameter_names("");
    append_parameter_names(" * the data's mean");
    append_parameter_names(" - its regression on the data");
    names.insert(names.end(), {"the data's mean", "the data's standard deviation"});
    for (std::size_t i = summary_count; i < feature_count_; ++i) {
      names.push_back(fmt::format("data[{}]", i - summary_count));
    }
    if (has_varying_length_) {
      names.emplace_back("the number of parameters");
    }
    return names;
  }

  void compute_values(std::vector<double>& values) {
    observe_state();
    const std::vector<double>& elements = parameters_.elements;
    values.assign(3 * element_count_ + feature_count_, absent_value);
    features_.resize(std::min(features_.size(), feature_count_));
    for (std::size_t i = 0; i < std::min(element_count_, elements.size()); ++i) {
      values[i] = elements[i];
      values[element_count_ + i] = elements[i] * features_.front();
      values[2 * element_count_ + i] =
          elements[i] - std::inner_product(features_.begin(), features_.end(),
                                           coefficients_.col(static_cast<Eigen::Index>(i)).begin(), 0.0);
    }
    std::ranges::copy(features_, std::span{values}.subspan(3 * element_count_).begin());
    if (has_varying_length_) {
      values.push_back(static_cast<double>(elements.size()));
    }
  }

 private:
  static constexpr std::size_t regression_draw_count = 2'048;
  static constexpr std::size_t summary_count = 2;
  static constexpr std::size_t max_data_feature_count = 32;

  void observe_state() {
    for (Observation* observation : {&parameters_, &data_}) {
      observation->elements.clear();
      observation->covariates.clear();
    }
    box_.observe(parameters_);
    observe_data_(data_);
    const std::span<const double> data{data_.elements};
    const auto count = static_cast<double>(std::max<std::size_t>(data.size(), 1));
    const double mean = std::accumulate(data.begin(), data.end(), 0.0) / count;
    double variance = 0;
    for (const double value : data) {
      variance += (value - mean) * (value - mean) / count;
    }
    const std::span<const double> first_elements = data.first(std::min(data.size(), max_data_feature_count));
    features_ = {mean, std::sqrt(variance)};
    features_.insert(features_.end(), first_elements.begin(), first_elements.end());
  }

  /// Absent elements count as 0. The intercept is omitted, since a constant does not change the test.
  void fit_regression(const std::vector<Observation>& parameter_draws,
                      const std::vector<std::vector<double>>& feature_draws) {
    const auto make_centered_matrix = [](std::size_t row_count, const auto& get_column) {
      Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(static_cast<Eigen::Index>(row_count), regression_draw_count);
      for (std::size_t draw = 0; draw < regression_draw_count; ++draw) {
        std::ranges::copy(get_column(draw), matrix.data() + draw * row_count);
      }
      const Eigen::VectorXd mean = matrix.rowwise().mean();
      return Eigen::MatrixXd{matrix.colwise() - mean};
    };
    const Eigen::MatrixXd features =
        make_centered_matrix(feature_count_, [&](std::size_t draw) { return feature_draws[draw]; });
    const Eigen::MatrixXd elements =
        make_centered_matrix(element_count_, [&](std::size_t draw) { return parameter_draws[draw].elements; });
    // The ridge term is needed because the mean can be a combination of the other features.
    Eigen::MatrixXd gram = features * features.transpose();
    gram.diagonal() = gram.diagonal().array() * (1 + 1e-9) + 1e-300;
    coefficients_ = Eigen::LLT<Eigen::MatrixXd>{gram}.solve(features * elements.transpose());
    if (!coefficients_.allFinite()) {
      coefficients_.setZero();
    }
  }

  const BlackBox& box_;
  const std::function<void(Observation&)>& observe_data_;
  std::size_t element_count_ = 0;
  std::size_t feature_count_ = 0;
  bool has_varying_length_ = false;
  /// One column for each element of the parameters.
  Eigen::MatrixXd coefficients_;
  Observation parameters_;
  Observation data_;
  std::vector<double> features_;
};

}  // namespace

Verdict joint_distribution_test(const BlackBox& box, const std::function<void(Observation&)>& observe_data,
                                const TestOptions& options) {
  JointStatistics statistics{box, observe_data};
  BlackBox joint_box = box;
  joint_box.statistic_names = statistics.list_names();
  joint_box.observe = [&](Observation& observation) { statistics.compute_values(observation.elements); };
  return two_sample_test(joint_box, options);
}

}  // namespace hastings
