#include <hastings/detail/testing/step_adapter.hpp>

namespace hastings::detail {

template <class Engine>
[[gnu::flatten]] Engine make_seeded_engine(std::uint64_t seed) {
  Engine engine{static_cast<typename Engine::result_type>(seed)};
  // A Mersenne twister computes its whole state at the first draw, which is slow in the user's unoptimised test code.
  engine();
  return engine;
}
template Random make_seeded_engine(std::uint64_t);
template std::mt19937_64 make_seeded_engine(std::uint64_t);
template std::mt19937 make_seeded_engine(std::uint64_t);

}  // namespace hastings::detail
