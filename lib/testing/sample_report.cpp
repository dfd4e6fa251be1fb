#include <fmt/format.h>

#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/testing/sample_report.hpp>
#include <hastings/testing/statistical_tests.hpp>
#include <mutex>
#include <set>

#include "exact/work_budget.hpp"
#include "exact_values.hpp"
#include "geometry/notation.hpp"
#include "geometry/subspace.hpp"
#include "model/step_conversion.hpp"
#include "sample/compiled_step_model.hpp"
#include "sample/model_run.hpp"

namespace hastings {
namespace {

// The thresholds that Vehtari et al. recommend.
constexpr double max_rhat = 1.01;
constexpr double min_effective_size_per_chain = 100;

std::set<std::size_t> collect_dimensions(const Pieces& pieces) {
  std::set<std::size_t> dimensions;
  for (const Cell& cell : pieces.cells) {
    dimensions.insert(cell.region.get_dimension());
  }
  if (!pieces.atoms.empty()) {
    dimensions.insert(0);
  }
  return dimensions;
}

std::optional<ModelState> make_start_state(const Model& model, const SampleOptions& options) {
  if (!options.start) {
    return std::nullopt;
  }
  validate_state(model.space, *options.start);
  return ModelState::from_point(*options.start);
}

/// The work that may go into each exact part of a run, in many real coordinates.
constexpr double max_exact_sampling_work = 0.5 * work_per_second;

/// The exact proposal can have exponentially many cells, whereas the same model as a step needs none.
Sampler make_tractable_sampler(const Model& model, const SampleOptions& options) {
  if (!model.target || options.reference || !has_many_real_coordinates(model.space)) {
    return Sampler{model, options.reference};
  }
  std::optional<Sampler> sampler;
  const auto compile_sampler = [&] {
    sampler.emplace(model);
    if (!model.target->total_mass().is_infinite() || options.start) {
      Chain{*sampler, Random{0}, {.start = make_start_state(model, options)}}.step();
    }
  };
  if (run_within_limits(max_exact_sampling_work, compile_sampler)) {
    return sampler.value();
  }
  try {
    return Sampler{Model{.space = model.space, .step_model = convert_to_step_model(model)}};
  } catch (const std::runtime_error&) {
    return Sampler{model};
  }
}

class ModelSampling {
 public:
  ModelSampling(const Model& model, const SampleOptions& options)
      : model_{model},
        options_{options},
        sampler_{make_tractable_sampler(model, options)},
        counts_{sampler_.get_space(), sampler_.get_move_names().size()},
        report_{.run = options.run, .warnings = model.warnings} {}

  SampleReport build_report() && {
    prepare_start();
    if (options_.is_checked) {
      check_model();
    }
    run_and_summarise_chains();
    if (options_.is_checked && !sampler_.get_compiled_step_model()) {
      compare_with_exact_kernel();
    }
    add_set_fractions();
    add_diagnostic_warnings();
    return std::move(report_);
  }

 private:
  void prepare_start() {
    start_ = make_start_state(model_, options_);
    if (start_) {
      const Chain validation_chain{sampler_, Random{0}, {.start = start_}};
    }
    if (sampler_.get_compiled_step_model()) {
      inspect_step_target();
    } else if (model_.target) {
      dimensions_ = collect_dimensions(model_.target->get_pieces());
      mass_ = model_.target->total_mass();
      if (mass_.is_infinite()) {
        report_infinite_mass("is");
      } else if (!start_ && !sampler_.get_target_draws().is_exact()) {
        warn_of_inexact_start();
      }
    }
  }

  void inspect_step_target() {
    for (const TargetFlat& flat : sampler_.get_compiled_step_model()->get_model().flats) {
      dimensions_.insert(flat.free_coordinates.size());
    }
    if (start_ && !options_.is_checked) {
      return;
    }
    const StartDraws::Diagnostics& diagnostics =
        sampler_.get_compiled_step_model()->get_start_draws().get_diagnostics();
    if (diagnostics.has_infinite_mass) {
      report_infinite_mass("appears to be");
      return;
    }
    if (!start_) {
      // A failure to find the support must precede the creation of the output files.
      const Chain validation_chain{sampler_, Random{0}};
    }
    if (!start_ && diagnostics.has_poor_fit) {
      warn_of_inexact_start();
    }
    if (diagnostics.has_unresolved_mass) {
      report_.warnings.emplace_back(
          "part of the target's mass is nearer to a bound than doubles resolve, so the draws may be biased; use the "
          "logarithm of the distance to that bound as the coordinate");
    }
    for (const std::size_t index : diagnostics.infinite_variance_coordinates) {
      infinite_variance_names_.insert(model_.space.get_names()[index]);
    }
  }

  /// `verb` states how certain it is.
  void report_infinite_mass(std::string_view verb) {
    if (!start_) {
      throw InputError{
          fmt::format("target: its total mass {} infinite, so there is no law to sample; to run the chain regardless, "
                      "specify a start state (--start)",
                      verb)};
    }
    report_.warnings.push_back(
        fmt::format("the target's total mass {} infinite, so the estimates have no limit to converge to", verb));
  }

  void warn_of_inexact_start() {
    report_.warnings.emplace_back(
        "the chains start in the target's support, but not at exact draws from it; use a warm-up");
  }

  /// With a reference measure, the model's acceptance rule and coded factors do not apply.
  [[nodiscard]] CheckReport check_sampled_kernel() const {
    const CheckOptions check_options{.listings = CheckOptions::Listings::none};
    if (!options_.reference) {
      return check(model_, check_options);
    }
    const Sweep sweep = build_transition_sweep(model_, *options_.reference);
    if (sweep.steps.size() == 1) {
      CheckReport report =
          check({.space = model_.space, .target = model_.target, .kernel = sweep.compose_steps()}, check_options);
      report.transitions = sweep;
      return report;
    }
    std::vector<BalanceChecker> balances = make_step_balances(sweep, *model_.target);
    const Verdict invariance_verdict = is_invariant(sweep, *model_.target, balances);
    return {.space = model_.space,
            .checks = {{"invariant", invariance_verdict, true}},
            .transitions = sweep,
            .step_balances = std::move(balances)};
  }

  void check_model() {
    const CheckReport check_report = check_sampled_kernel();
    exact_sweep_ = check_report.transitions;
    std::vector<std::string> unmet_check_names;
    for (const Check& check : check_report.checks) {
      const bool is_unmet_requirement = check.is_required && !check.verdict.holds();
      const bool is_mixing_failure =
          (check.name == "irreducible" || check.name == "aperiodic") && check.verdict.fails();
      if (is_unmet_requirement || is_mixing_failure || check.name == "invariant") {
        report_.checks.push_back(check);
      }
      if (is_unmet_requirement && check.verdict.outcome() == check_report.outcome()) {
        unmet_check_names.push_back(check.name);
      }
      is_target_invariant_ = is_target_invariant_ || (check.name == "invariant" && check.verdict.holds());
    }
    // A sweep can leave the target invariant although the law between its steps differs from it.
    are_steps_invariant_ =
        is_target_invariant_ && std::ranges::all_of(check_report.step_balances, [](const BalanceChecker& step) {
          return step.decide_invariance().verdict.holds();
        });
    std::ranges::copy_if(check_report.warnings, std::back_inserter(report_.warnings),
                         [&](const std::string& warning) { return std::ranges::count(model_.warnings, warning) == 0; });
    if (!unmet_check_names.empty()) {
      report_.warnings.push_back(
          fmt::format("the model's check {} ({}); it is sampled as written, and {}",
                      check_report.outcome() == Verdict::Outcome::fails ? "fails" : "is undecided",
                      fmt::join(unmet_check_names, ", "),
                      is_target_invariant_ ? "it leaves this target invariant" : "the draws may be biased"));
      if (options_.on_warning) {
        options_.on_warning(report_.warnings.back());
      }
    }
  }

  void run_and_summarise_chains() {
    const RunSummary summary = run_chain_tasks(options_.run, [&](const ChainTask& task) {
      const ChainCounts chain_counts = run_model_chain(sampler_, start_, options_.run, task);
      const std::scoped_lock lock{mutex_};
      counts_.add_counts(chain_counts);
    });
    report_.diagnostics_stride = summary.stride;
    for (std::size_t i = 0; i < summary.values.size(); ++i) {
      report_.coordinates.push_back({sampler_.get_space().get_names()[i], summary.values[i]});
    }
    for (std::size_t i = 0; i < counts_.tallies.size(); ++i) {
      report_.moves.push_back({sampler_.get_move_names()[i], counts_.tallies[i]});
    }
    report_.move_rate.estimate = static_cast<double>(counts_.state_change_count) /
                                 static_cast<double>(options_.run.steps) / static_cast<double>(options_.run.chains);
  }

  /// In many real coordinates, a warning names `section` if it exceeds its budget.
  void add_exact_section(std::string_view section, const std::function<void()>& compute_section) {
    if (!has_many_real_coordinates(model_.space)) {
      compute_section();
    } else if (!run_within_limits(max_exact_sampling_work, compute_section)) {
      report_.warnings.push_back(fmt::format("not computed within the work limit: {}", section));
    }
  }

  const Sweep& get_exact_sweep() {
    return exact_sweep_ ? *exact_sweep_ : exact_sweep_.emplace(build_transition_sweep(model_));
  }

  void compare_with_exact_kernel() {
    std::optional<Verdict> verdict;
    try {
      add_exact_section("the comparison with the exact kernel", [&] {
        verdict = matches_kernel(sampler_, get_exact_sweep(), sampler_.get_target_draws(), {.seed = options_.run.seed});
      });
      if (mass_.is_finite()) {
        add_exact_section("the exact moments", [&] { add_exact_moments(report_, *model_.target, mass_); });
      }
      if (mass_.is_finite() && are_steps_invariant_) {
        add_exact_section("the exact rates",
                          [&] { add_exact_rates(report_, model_, sampler_, get_exact_sweep(), mass_); });
      }
    } catch (const Undecidable& error) {
      // An exact value that cannot be computed is omitted.
      verdict = !verdict || verdict->is_undecided() ? Verdict::make_undecided(error.what()) : verdict;
    }
    if (verdict) {
      report_.checks.push_back({"matches_kernel", *verdict, true});
    }
  }

  void add_set_fractions() {
    const Space& space = sampler_.get_space();
    const std::uint64_t draws_per_chain = options_.run.steps / options_.run.thin;
    const auto add_fraction = [&](std::string name, std::uint64_t count,
                                  const std::function<Amount()>& compute_exact_fraction) {
      report_.shares.push_back(
          {std::move(name),
           {static_cast<double>(count) / static_cast<double>(draws_per_chain) /
                static_cast<double>(options_.run.chains),
            options_.is_checked && mass_.is_finite() ? compute_exact_fraction() : Amount::make_unknown()}});
    };
    for (const auto& [i, counts] : counts_.label_counts) {
      for (std::size_t label_index = 0; label_index < counts.size(); ++label_index) {
        const Set set{space, {Expression::make_variable(i) == label_index}};
        add_fraction(format_region(space, set.get_regions().front()), counts[label_index],
                     [&] { return model_.target->mass(set) / mass_; });
      }
    }
    for (const std::size_t dimension : dimensions_.size() > 1 ? dimensions_ : std::set<std::size_t>{}) {
      add_fraction(fmt::format("dimension {}", dimension), counts_.dimension_counts[dimension],
                   [&] { return compute_dimension_fraction(*model_.target, mass_, dimension); });
    }
  }

  void add_diagnostic_warnings() {
    const auto add_warning = [&](std::string_view message,
                                 const std::function<bool(const SampleReport::Quantity&)>& is_affected) {
      std::vector<std::string> names;
      for (const SampleReport::Quantity& quantity : report_.coordinates) {
        if (is_affected(quantity)) {
          names.push_back(quantity.name);
        }
      }
      if (!names.empty()) {
        report_.warnings.push_back(fmt::format("{}: {}", fmt::join(names, ", "), message));
      }
    };
    const double min_effective_size = min_effective_size_per_chain * static_cast<double>(options_.run.chains);
    add_warning("R-hat is above 1.01, so the chains have not mixed",
                [](const auto& quantity) { return quantity.summary.rhat > max_rhat; });
    add_warning("R-hat is undefined, as in R's posterior: the draws are too few, or all equally far from their median",
                [](const auto& quantity) { return std::isnan(quantity.summary.rhat) && quantity.summary.sd > 0; });
    add_warning("fewer than 100 effective draws for each chain; take more steps", [&](const auto& quantity) {
      return quantity.summary.ess_bulk < min_effective_size || quantity.summary.ess_tail < min_effective_size;
    });
    add_warning(
        "the chains are antithetic, so the effective sample size is capped: a capped size is a lower bound, and an "
        "mcse that is computed from one is an upper bound",
        [](const auto& quantity) {
          const Summary& summary = quantity.summary;
          return summary.is_mcse_capped || summary.is_ess_bulk_capped || summary.is_ess_tail_capped;
        });
    add_warning("all draws are equal",
                [](const auto& quantity) { return quantity.summary.sd == 0 && !(quantity.exact_variance == 0); });
    add_warning("the target has no finite variance, so the mean and its error are unreliable",
                [&](const auto& quantity) {
                  return quantity.exact_variance.is_infinite() || infinite_variance_names_.contains(quantity.name);
                });
    for (const SampleReport::MoveSummary& move : report_.moves) {
      if (move.tally.not_a_number > 0) {
        report_.warnings.push_back(
            fmt::format("{} proposals of {} were rejected for a density or a factor that was NaN or infinite",
                        move.tally.not_a_number, quote_text(move.name)));
      }
    }
    if (report_.diagnostics_stride > 1) {
      report_.warnings.push_back(
          fmt::format("to bound memory, R-hat and the effective sample sizes are estimated from one draw in {} and "
                      "from the last draws of each chain",
                      report_.diagnostics_stride));
    }
  }

  const Model& model_;
  const SampleOptions& options_;
  Sampler sampler_;
  std::optional<ModelState> start_;
  std::optional<Sweep> exact_sweep_;
  /// The total mass of the target; unknown if the model has no exact target.
  Amount mass_ = Amount::make_unknown();
  std::set<std::size_t> dimensions_;
  /// For a step model, which has no exact variances.
  std::set<std::string> infinite_variance_names_;
  bool is_target_invariant_ = false;
  bool are_steps_invariant_ = false;
  std::mutex mutex_;
  ChainCounts counts_;
  SampleReport report_;
};

}  // namespace

SampleReport sample(const Model& model, const SampleOptions& options) {
  options.run.validate_fields();
  return ModelSampling{model, options}.build_report();
}

}  // namespace hastings
