// Samples a Gamma(3) target by a random walk in log space, with a user-defined state, density and proposal.
#include <cmath>
#include <hastings/hastings.hpp>
#include <iostream>

int main() {
  using namespace hastings;
  const auto compute_log_density = [](double x) { return 2 * std::log(x) - x; };
  const auto propose_state = [](double& x, Random& random) {
    const double log_ratio = random.normal();
    x *= std::exp(log_ratio);
    return log_ratio;  // the log of the Hastings factor, x' / x
  };
  const RunSummary summary = run_chains({.steps = 50'000, .warmup = 1'000}, [&](ChainRun& run) {
    MetropolisChain chain{1.0, compute_log_density, propose_state, run.random()};
    run.warm_up([&] { chain.step(); });
    run.record([&] { chain.step(); },
               [&] {
                 return Draw{{&chain.state(), 1}, chain.log_density(), chain.acceptance()};
               });
  });
  const Summary& x = summary.values[0];
  std::cout << "mean " << x.mean << " +- " << x.mcse << '\n';
  return std::abs(x.mean - 3) < 5 * x.mcse ? 0 : 1;
}
