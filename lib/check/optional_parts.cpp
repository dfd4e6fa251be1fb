#include "optional_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/check/comparison.hpp>
#include <hastings/check/existence.hpp>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/kernel/reference.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/measure/derivative.hpp>

#include "exact/work_budget.hpp"
#include "geometry/notation.hpp"
#include "geometry/subspace.hpp"

namespace hastings {
namespace {

// The budget is a constant plus an allowance that is linear in the size of the input, up to a maximum.
constexpr double base_optional_work = 0.5 * work_per_second;
/// In many coordinates, a flow that was too large for the required checks seldom fits a budget of a few times that.
constexpr double reduced_base_work = 0.15 * work_per_second;
constexpr double optional_work_per_atom = 3'000;
constexpr double max_atom_allowance = 0.9 * work_per_second;
constexpr double optional_work_per_piece = 5e5;
constexpr double max_piece_allowance = 20 * work_per_second;
/// A part that traverses the kernel needs at least this for each state and transition.
constexpr double min_work_per_atom = 100;

/// Quadrature converges in few dimensions, but may need longer than the other parts.
constexpr std::size_t max_quadrature_dimension = 4;
constexpr double quadrature_allowance = 15 * work_per_second;
constexpr double quadrature_work_per_piece = 2e6;

struct InputSize {
  void add_pieces(const Pieces& pieces) {
    atom_count += static_cast<double>(pieces.atoms.get_atoms().size());
    piece_count += static_cast<double>(pieces.cells.size());
  }

  /// Its cells do not count as pieces, since one short formula can have exponentially many.
  void add_move(const Move& move) {
    piece_count += 1;
    for (const Transitions& part : move.parts) {
      atom_count += static_cast<double>(part.table->get_pieces().atoms.get_atoms().size());
      for (const Cell& cell : part.table->get_pieces().cells) {
        max_pair_dimension = std::max(max_pair_dimension, cell.region.get_dimension());
      }
    }
  }

  double atom_count = 0;
  /// Continuous pieces and moves.
  double piece_count = 0;
  std::size_t max_pair_dimension = 0;
};

class OptionalParts {
 public:
  OptionalParts(const Model& model, ExactChecks& checks, CheckRunner& runner, bool was_too_large)
      : model_{model}, checks_{checks}, runner_{runner}, report_{runner.get_report()}, was_too_large_{was_too_large} {}

  /// The order is by value to the user for the work spent.
  void compute_parts() {
    grant_budget();
    // Otherwise each part would spend its budget on the same attempt.
    has_moves_ = model_.joint || runner_.try_part([&] {
      for (const Sweep::Step& step : checks_.get_proposal_sweep().steps) {
        std::ignore = step.kernel.get_moves();
      }
    });
    grant_budget();
    const CheckRunner::Decider decide = checks_.make_decider();
    const CheckOptions::Listings listings = runner_.get_options().listings;
    if (listings == CheckOptions::Listings::none && runner_.is_pending("reference_exists")) {
      runner_.remove_check("reference_exists");
    }
    runner_.decide_within_budget({"reference_exists"}, decide, {has_moves_ || model_.space.is_finite() ? 0 : HUGE_VAL});
    for (const std::string name : {"available", "references_agree", "factor"}) {
      runner_.decide_within_budget({name}, decide, get_traversal_cost());
    }
    runner_.decide_within_budget(
        {"reversible"}, decide,
        report_.outcome() == Verdict::Outcome::fails ? get_quadrature_cost() : get_traversal_cost());
    runner_.decide_within_budget({"invariant"}, decide, get_quadrature_cost());
    runner_.decide_within_budget({"irreducible", "aperiodic"}, decide, get_traversal_cost());
    if (model_.joint && listings != CheckOptions::Listings::none) {
      add_joint_summary(*model_.joint);
    }
    if (model_.joint && model_.target) {
      runner_.add_section("the search for absorbing states", [&] { warn_of_absorbing_states(); });
    }
    if (listings != CheckOptions::Listings::none) {
      add_listings();
    }
    if (model_.target) {
      add_failure_extent(*model_.target);
    }
    if (listings == CheckOptions::Listings::all && !model_.joint) {
      add_example_reference();
    }
  }

 private:
  /// It builds nothing, so it counts the moves only once they exist.
  [[nodiscard]] InputSize measure_input() const {
    InputSize size;
    if (model_.target) {
      size.add_pieces(model_.target->get_pieces());
    }
    if (model_.joint) {
      size.add_pieces(model_.joint->get_pieces());
    }
    if (has_moves_ && !model_.joint) {
      for (const Sweep::Step& step : checks_.get_proposal_sweep().steps) {
        std::ranges::for_each(step.kernel.get_moves(), [&](const Move& move) { size.add_move(move); });
      }
    }
    return size;
  }

  void grant_budget() {
    size_ = measure_input();
    const bool is_flow_too_large = has_many_real_coordinates(model_.space) && was_too_large_;
    runner_.set_budget((is_flow_too_large ? reduced_base_work : base_optional_work) +
                       std::min(optional_work_per_atom * size_.atom_count, max_atom_allowance) +
                       std::min(optional_work_per_piece * size_.piece_count, max_piece_allowance));
    if (size_.max_pair_dimension > 0 && size_.max_pair_dimension <= max_quadrature_dimension) {
      runner_.set_quadrature_allowance(quadrature_allowance +
                                       std::min(quadrature_work_per_piece * size_.piece_count, max_piece_allowance));
    }
  }

  [[nodiscard]] double get_min_work() const { return has_moves_ ? min_work_per_atom * size_.atom_count : HUGE_VAL; }
  [[nodiscard]] PartCost get_traversal_cost() const { return {get_min_work(), false}; }
  [[nodiscard]] PartCost get_quadrature_cost() const { return {get_min_work(), true}; }

  void add_joint_summary(const JointMeasure& joint) {
    if (!runner_.get_verdict("candidate").holds()) {
      runner_.add_section("an example reference", [&] { report_.example_reference = find_reference(joint); });
    }
    Amount mass = Amount::make_unknown();
    std::optional<DiagonalSplit> parts;
    runner_.add_section(
        "the joint's summary",
        [&] {
          mass = joint.total_mass();
          parts = split_diagonal(joint);
          const Amount diagonal_mass = parts->diagonal.total_mass() / mass;
          report_.joint = JointSummary{is_symmetric(joint), diagonal_mass, 1 - diagonal_mass};
        },
        get_quadrature_cost());
    if (!report_.joint) {
      return;
    }
    JointSummary& summary = *report_.joint;
    runner_.add_section("the first marginal", [&] {
      const auto [marginal, staying_probability, proposal_density] = candidate_parts(joint);
      summary.first_marginal = {marginal, compute_normalizer(mass)};
      summary.staying_probability = {staying_probability, first_marginal(parts->diagonal).get_pieces()};
      summary.proposal_density = {proposal_density, parts->off_diagonal.get_pieces(), mass.is_finite() ? mass : 1};
    });
    runner_.add_section("the second marginal", [&] {
      summary.second_marginal = {second_marginal(joint), compute_normalizer(mass)};
    });
  }

  void warn_of_absorbing_states() {
    if (const Verdict coverage_verdict =
            is_absolutely_continuous(model_.target.value(), project_first(model_.joint.value()));
        coverage_verdict.fails()) {
      report_.warnings.push_back(fmt::format(
          "the target has positive mass on {}, but the joint's first marginal does not, so those states are absorbing",
          describe_region(model_.space, coverage_verdict.witness().get_region())));
    }
  }

  void add_listings() {
    if (!report_.references.empty()) {
      runner_.add_section(
          "the listing of the references' densities", [&] { add_reference_densities(); }, get_quadrature_cost());
    }
    if (!checks_.get_reference_kernels().empty()) {
      runner_.add_section(
          "the set on which the references' kernels differ", [&] { add_exceptional_set(); }, get_traversal_cost());
    }
    if (model_.target && !model_.kernel) {
      runner_.add_section(
          "the Hastings factor", [&] { add_factors(*model_.target); }, get_traversal_cost());
    }
  }

  void add_reference_densities() {
    const Sweep& sweep = checks_.get_proposal_sweep();
    for (std::size_t i = 0; i < report_.references.size(); ++i) {
      const Measure& measure = *checks_.get_availability().measures[i];
      ReferenceSummary& summary = report_.references[i];
      if (model_.target) {
        summary.target_density = {compute_derivative(*model_.target, measure), model_.target->get_pieces(),
                                  compute_normalizer(model_.target->total_mass())};
      }
      if (const Kernel& proposal = sweep.steps.front().kernel; sweep.steps.size() == 1) {
        summary.proposal_density = {compute_proposal_density(proposal, measure), collect_support_pieces(proposal)};
      }
    }
  }

  void add_exceptional_set() {
    std::vector<Region> regions;
    for (const std::vector<Kernel>& kernels : checks_.get_reference_kernels()) {
      const Set step_exceptional_set = exceptional_set(kernels);
      std::ranges::copy(step_exceptional_set.get_regions(), std::back_inserter(regions));
    }
    report_.exceptional_set = Set::from_regions(model_.space, compute_disjoint_union(std::move(regions)));
  }

  void add_factors(const Measure& target) {
    const Sweep& sweep = checks_.get_proposal_sweep();
    if (sweep.steps.size() == 1) {
      report_.factor = HastingsFactor{target, sweep.steps.front().kernel}.compute_pieces();
      return;
    }
    PiecesBuilder factor_union{model_.space.pairs()};
    PiecesBuilder overlap_counts{model_.space.pairs()};
    for (const auto& [name, proposal] : sweep.steps) {
      if (name.empty() || std::ranges::find(report_.step_factors, name, &std::pair<std::string, Pieces>::first) ==
                              report_.step_factors.end()) {
        const Pieces& step_factor =
            report_.step_factors.emplace_back(name, HastingsFactor{target, proposal}.compute_pieces()).second;
        factor_union.add_pieces(step_factor);
        overlap_counts.add_pieces(map_values(step_factor, [](const Value& /*unused*/) { return 1; }));
      }
    }
    if (map_values(sum_pieces(std::move(overlap_counts).build_pieces()), [](const Value& overlap_count) {
          return overlap_count - 1;
        }).empty()) {
      report_.factor = std::move(factor_union).build_pieces();
    }
  }

  void add_example_reference() {
    const Check* existence = report_.find("reference_exists");
    if (existence == nullptr || !existence->verdict.holds() || !model_.references.empty()) {
      return;
    }
    const auto find_example = [&] {
      const Kernel proposal = concatenate_moves(checks_.get_proposal_sweep());
      report_.example_reference = model_.target ? find_reference(proposal, *model_.target) : find_reference(proposal);
    };
    runner_.add_section("an example reference", find_example, get_traversal_cost());
  }

  void add_failure_extent(const Measure& target) {
    Verdict& reversibility = runner_.get_verdict("reversible");
    Verdict& invariance = runner_.get_verdict("invariant");
    if (reversibility.fails() && !invariance.holds()) {
      runner_.add_section(
          "the stationary law", [&] { add_stationary_law(target, reversibility, invariance); }, get_quadrature_cost());
    }
    if (reversibility.fails()) {
      runner_.add_section(
          "the imbalance", [&] { checks_.get_reversibility().copy_mass_to(reversibility); }, get_quadrature_cost());
    }
    if (invariance.fails()) {
      runner_.add_section(
          "the change of the target", [&] { checks_.get_invariance().copy_mass_to(invariance); },
          get_quadrature_cost());
    }
  }

  void add_stationary_law(const Measure& target, Verdict& reversibility, Verdict& invariance) {
    const std::optional<Kernel>& kernel = checks_.get_kernel();
    std::optional<ScaledMeasure> law = kernel ? reversible_law(*kernel, target, checks_.get_flow()) : std::nullopt;
    // If closed classes are smaller than cells, a law that is computed per cell may not preserve the mass of each
    // class.
    if (!law || (checks_.get_mixing().has_classes_within_cells && !has_target_class_masses(*law, *kernel, target))) {
      return;
    }
    const Verdict::Effect effect = compute_effect(*law, target);
    report_.targets_instead = std::move(law);
    reversibility.set_effect(effect);
    if (invariance.fails()) {
      invariance.set_effect(effect);
    }
  }

  const Model& model_;
  ExactChecks& checks_;
  CheckRunner& runner_;
  CheckReport& report_;
  bool was_too_large_;
  InputSize size_;
  bool has_moves_ = false;
};

}  // namespace

void compute_optional_parts(const Model& model, ExactChecks& checks, CheckRunner& runner, bool was_too_large) {
  OptionalParts{model, checks, runner, was_too_large}.compute_parts();
}

}  // namespace hastings
