// The minimum p-value of a family of hypothesis tests, with Bonferroni's correction.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

namespace hastings {

/// `Finding` describes one test. It is constructed only for the first test and for each new minimum, so that families
/// of many tests do not format a message for each. The correction is valid for any dependence between the tests.
template <class Finding>
class MultipleTest {
 public:
  /// `make_finding` takes no arguments. Of tests with equal p-values, the first is retained.
  template <class MakeFinding>
  void add_test(double p_value, const MakeFinding& make_finding) {
    ++test_count_;
    update_minimum(p_value, make_finding);
  }
  /// Counts a test that cannot reject.
  void add_skipped_test() { ++test_count_; }
  /// Adds all tests of `other`. `convert_finding` maps its finding to a `Finding`.
  template <class OtherFinding, class ConvertFinding>
  void merge_tests(const MultipleTest<OtherFinding>& other, const ConvertFinding& convert_finding) {
    test_count_ += other.get_test_count();
    if (other.has_finding()) {
      update_minimum(other.get_min_p_value(), [&] { return convert_finding(other.get_finding()); });
    }
  }
  void merge_tests(const MultipleTest& other) {
    merge_tests(other, [](const Finding& finding) { return finding; });
  }

  [[nodiscard]] std::size_t get_test_count() const { return test_count_; }
  /// Returns 1 if there are no tests.
  [[nodiscard]] double get_min_p_value() const { return min_p_value_; }
  /// The minimum p-value times the number of tests. It can exceed 1.
  [[nodiscard]] double get_adjusted_p_value() const { return min_p_value_ * get_correction_factor(); }
  /// The level of each test for which the family has a false-alarm rate of at most `false_alarm_rate`.
  [[nodiscard]] double get_test_level(double false_alarm_rate) const {
    return false_alarm_rate / get_correction_factor();
  }
  [[nodiscard]] bool is_significant(double false_alarm_rate) const { return get_adjusted_p_value() < false_alarm_rate; }

  [[nodiscard]] bool has_finding() const { return finding_.has_value(); }
  /// The finding of the test with the minimum p-value. Requires `has_finding()`.
  [[nodiscard]] const Finding& get_finding() const { return finding_.value(); }

 private:
  [[nodiscard]] double get_correction_factor() const {
    return static_cast<double>(std::max<std::size_t>(test_count_, 1));
  }
  /// A NaN `p_value` is treated as 1.
  template <class MakeFinding>
  void update_minimum(double p_value, const MakeFinding& make_finding) {
    if (p_value < min_p_value_ || !finding_) {
      finding_ = make_finding();
      min_p_value_ = std::min(min_p_value_, p_value);
    }
  }

  std::size_t test_count_ = 0;
  double min_p_value_ = 1;
  std::optional<Finding> finding_;
};

}  // namespace hastings
