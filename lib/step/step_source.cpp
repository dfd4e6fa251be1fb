#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/detail/step/step_source.hpp>

namespace hastings::detail {

double DrawScript::read_value() {
  if (next_index_ == values_.size()) {
    throw InputError{fmt::format("ReplaySource: draws has {} element(s), but the step needs more", values_.size())};
  }
  return values_[next_index_++];
}

double DrawScript::draw_real(Distribution /*distribution*/, std::span<const double> /*parameters*/) {
  return read_value();
}

std::vector<double> DrawScript::draw_dirichlet(std::span<const double> concentrations) {
  std::vector<double> parts(concentrations.size());
  std::ranges::generate(parts, [this] { return read_value(); });
  return parts;
}

std::int64_t DrawScript::draw_integer(std::int64_t first, std::int64_t last) {
  const double value = read_value();
  if (value == std::floor(value) && std::abs(value) < 0x1p63) {
    if (const auto integer = static_cast<std::int64_t>(value); first <= integer && integer <= last) {
      return integer;
    }
  }
  throw InputError{fmt::format("ReplaySource: draws[{}] must be an integer from {} to {}, got {}", next_index_ - 1,
                               first, last, value)};
}

std::size_t DrawScript::draw_choice(std::span<const double> weights) {
  return static_cast<std::size_t>(draw_integer(0, std::ssize(weights) - 1));
}

std::int64_t DrawScript::draw_poisson(double /*mean*/) {
  return draw_integer(0, std::numeric_limits<std::int64_t>::max());
}

std::uint64_t DrawScript::draw_bits() {
  throw InputError{"ReplaySource: raw bits, which the distributions of <random> use, cannot be replayed"};
}

}  // namespace hastings::detail
