#include "random_instances.hpp"

namespace hastings::program {

Set RandomInstances::sample_set(const Space& space) {
  const auto sample_inequality = [&](const Expression& a, const Expression& b) {
    return sample_bernoulli(2) ? a < b : a <= b;
  };
  while (true) {
    Conditions conditions;
    for (std::size_t i = 0; i < space.size(); ++i) {
      const Expression x = Expression::make_variable(i);
      const int lower = sample_integer(0, 3);
      const int upper = sample_integer(lower + 1, 4);
      conditions.push_back(sample_bernoulli(6) ? x == sample_grid_value() : sample_inequality(Rational{lower, 4}, x));
      conditions.push_back(sample_inequality(x, Rational{upper, 4}));
    }
    for (int constraint_count = space.size() > 1 ? sample_integer(0, 2) : 0; constraint_count > 0; --constraint_count) {
      Expression form = sample_grid_value();
      for (std::size_t i = 0; i < space.size(); ++i) {
        form = form + sample_integer(-2, 2) * Expression::make_variable(i);
      }
      conditions.push_back(sample_bernoulli(3) ? form == 0 : sample_inequality(0, form));
    }
    if (Set result{space, conditions}; !result.get_regions().empty()) {
      return result;
    }
  }
}

Expression RandomInstances::sample_density(const Space& space) {
  Expression result = sample_weight();
  for (int term_count = sample_bernoulli(2) ? 0 : sample_integer(1, 2); term_count > 0; --term_count) {
    const Expression x =
        Expression::make_variable(static_cast<std::size_t>(sample_integer(0, static_cast<int>(space.size()) - 1)));
    const Rational scale = sample_weight();
    result = result + scale * pow(x, sample_integer(1, 2));
  }
  return result;
}

Measure RandomInstances::sample_measure(const Space& space, int piece_count) {
  MeasureBuilder builder{space};
  for (; piece_count > 0; --piece_count) {
    if (sample_bernoulli(4)) {
      Point point(space.size());
      std::ranges::generate(point, [&] { return sample_grid_value(); });
      builder.add_atom(point, sample_weight());
    } else {
      const Set support = sample_set(space);
      builder.add_density(support, sample_density(space));
    }
  }
  return std::move(builder).build();
}

}  // namespace hastings::program
