#include <hastings/eigen.hpp>

#include "support.hpp"

namespace hastings {
namespace {

TEST(Eigen, DenseAndSparseMatricesConvertToSameKernel) {
  Eigen::Matrix2d dense;
  dense << 0.9, 0.1, 1.0 / 3, 2.0 / 3;
  const Eigen::SparseMatrix<double> sparse = dense.sparseView();
  // 10/13 * 1/10 = 3/13 * 1/3
  const Measure target = discrete(to_vector(Eigen::Vector2i{10, 3}));
  EXPECT_THAT(is_reversible(matrix_kernel(to_matrix(dense)), target), Holds());
  EXPECT_THAT(is_reversible(matrix_kernel(to_matrix(sparse)), target), Holds());
  EXPECT_THAT(get_input_error([&] { matrix_kernel(to_matrix(dense.transpose())); }), HasSubstr("transpose"));
}

TEST(Eigen, RecoversFractionsFromComputedEntries) {
  Eigen::Matrix2d dense;
  dense << 0.7, 1 - 0.7, 1 - 0.9, 0.9;
  const Measure target = discrete(to_vector(Eigen::Vector2d{0.1, 0.1 + 0.2}));
  EXPECT_THAT(is_reversible(matrix_kernel(to_matrix(dense)), target), matchers::IsProved());
  EXPECT_THAT(is_reversible(matrix_kernel(to_matrix(dense.cast<float>())), target), matchers::IsProved());
  dense(0, 0) += 1e-9;
  EXPECT_THAT(get_input_error([&] { matrix_kernel(to_matrix(dense)); }),
              HasSubstr("row 1 (x = 0) sums to 1.000000001"));
}

template <class Scalar>
void expect_verdicts_within_precision(Scalar relative_bias) {
  using Vector = Eigen::Matrix<Scalar, 4, 1>;
  RandomInstances random{23};
  for (int trial = 0; trial < 30; ++trial) {
    const Vector energies =
        Vector::NullaryExpr([&] { return static_cast<Scalar>(random.sample_integer(0, 4'000)) / 1'001; });
    Eigen::Matrix<Scalar, 4, 4> kernel =
        Eigen::Matrix<Scalar, 4, 4>::NullaryExpr([&](Eigen::Index from, Eigen::Index to) {
          return from == to ? 0 : std::min<Scalar>(1, std::exp(energies(from) - energies(to))) / 3;
        });
    const bool is_correct = trial % 2 == 0;
    kernel.row(0) *= is_correct ? 1 : 1 - relative_bias;
    kernel.diagonal() = (Vector::Ones() - kernel.rowwise().sum()).eval();
    const Measure target = normalised(discrete(to_vector((-energies).array().exp())));
    const Kernel converted = matrix_kernel(to_matrix(kernel));
    for (const Verdict& verdict : {is_reversible(converted, target), is_invariant(converted, target),
                                   is_invariant(power(converted, 2), target)}) {
      ASSERT_EQ(verdict.outcome(), is_correct ? Verdict::Outcome::holds : Verdict::Outcome::fails) << verdict << kernel;
      ASSERT_FALSE(verdict.is_exact());
    }
  }
}

TEST(Eigen, ChecksComputedKernelsWithinTheirPrecision) {
  expect_verdicts_within_precision<double>(1e-10);
  expect_verdicts_within_precision<float>(1e-4F);
}

TEST(Eigen, AllowsAbsoluteErrorOfUnderflow) {
  for (const float max_energy : {97.0F, 110.0F}) {
    const Eigen::Vector3f energies{0, 50, max_energy};
    Eigen::Matrix3f kernel = Eigen::Matrix3f::NullaryExpr([&](Eigen::Index from, Eigen::Index to) {
      return from == to ? 0 : std::min(1.0F, std::exp(energies(from) - energies(to))) / 2;
    });
    kernel.diagonal() = (Eigen::Vector3f::Ones() - kernel.rowwise().sum()).eval();
    const Measure target = discrete(to_vector(energies.unaryExpr([](float energy) { return std::exp(-energy); })));
    EXPECT_FALSE(is_invariant(matrix_kernel(to_matrix(kernel)), target).fails()) << max_energy;
    EXPECT_FALSE(is_reversible(matrix_kernel(to_matrix(kernel)), target).fails()) << max_energy;
    kernel(0, 1) *= 2;
    EXPECT_THAT(is_invariant(matrix_kernel(to_matrix(kernel)), target), Fails()) << max_energy;
  }
}

TEST(Eigen, AllowsAbsoluteErrorOfComplements) {
  const auto check_complements = [](auto first_stay_probability, auto second_stay_probability) {
    const Eigen::Matrix<decltype(first_stay_probability), 2, 2> kernel{
        {first_stay_probability, 1 - first_stay_probability}, {1 - second_stay_probability, second_stay_probability}};
    return is_invariant(matrix_kernel(to_matrix(kernel)), discrete({2, 1}));
  };
  EXPECT_THAT(check_complements(0.99999, 0.99998), Holds());
  EXPECT_THAT(check_complements(0.99999, 0.999980001), Fails());
  EXPECT_THAT(check_complements(0.9999F, 0.9998F), IsUndecided());
  for (const Eigen::Matrix3d& kernel : {Eigen::Matrix3d{{0.8, 0.2, 1 - 0.8 - 0.2}, {0.2, 0.6, 0.2}, {0, 0.2, 0.8}},
                                        Eigen::Matrix3d{{0.7, 0.3, 1 - 0.7 - 0.3}, {0.3, 0.4, 0.3}, {0, 0.3, 0.7}}}) {
    EXPECT_THAT(is_reversible(matrix_kernel(to_matrix(kernel)), discrete({1, 1, 1})), Holds()) << kernel;
  }
  EXPECT_THAT(is_invariant(matrix_kernel(to_matrix(Eigen::Matrix2d{{1, 1e-20}, {3e-20, 1}})), discrete({1, 1})),
              Fails());
}

TEST(Eigen, SupportsRationalScalars) {
  Eigen::Matrix<Rational, 2, 2> transition_matrix;
  transition_matrix << Rational{1, 2}, Rational{1, 2}, Rational{1, 7}, Rational{6, 7};
  const Kernel two_step_kernel = matrix_kernel(to_matrix(transition_matrix * transition_matrix));
  EXPECT_EQ(row(two_step_kernel, {0}).stay, Rational(1, 4) + Rational(1, 14));
}

TEST(Eigen, ReadsADoubleAsAFractionThatRoundsToIt) {
  for (const double value : {0.1, 1e-300, 3.141592653589793, 1e22, -2.5}) {
    EXPECT_DOUBLE_EQ(to_rational(value).to_double(), value);
  }
  EXPECT_EQ(to_rational(0.1F), Rational(1, 10));
}

}  // namespace
}  // namespace hastings
