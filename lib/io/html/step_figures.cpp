#include "step_figures.hpp"

#include "charts.hpp"
#include "sample/start_draws.hpp"
#include "step_simulator.hpp"

namespace hastings {
namespace {

/// Values with few digits that satisfy the conditions on the symbols: the midpoints of their ranges, if those do.
std::vector<double> choose_symbol_values(const StepModel& model) {
  constexpr int max_attempt_count = 10'000;
  std::vector<double> variables(model.get_draw_offset());
  const std::span<double> values = std::span{variables}.subspan(model.get_symbol_offset());
  Random random{1};
  for (int attempt = 0; attempt < max_attempt_count; ++attempt) {
    bool is_in_ranges = true;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Interval& range = model.symbols[i].range;
      const double offset = attempt == 0 ? 0 : std::round(16 * random.normal() * std::exp(random.normal())) / 16;
      const double scale = range.is_bounded() ? (range.upper.value - range.lower.value).to_double() / 2 : 1;
      values[i] = get_midpoint(range).to_double() + scale * offset;
      is_in_ranges = is_in_ranges && range.contains(Rational::from_double(values[i]));
    }
    if (is_in_ranges && are_satisfied(model.symbol_conditions, variables)) {
      return {values.begin(), values.end()};
    }
  }
  throw Undecidable{"no values were found that satisfy the conditions on the symbols; --set gives them"};
}

/// `witness`, if its values of the plotted coordinate are in `view`.
std::optional<Point> clip_witness(const Space& states, const PlotView& view, const std::optional<Point>& witness) {
  for (std::size_t i = view.coordinate_index; witness && i < witness->size(); i += states.size()) {
    if (!view.bins.find_bin((*witness)[i].to_double())) {
      return std::nullopt;
    }
  }
  return witness;
}

std::string format_outside_note(const std::string& name, const BinnedMarginal& law) {
  constexpr double min_reported_probability = 0.005;
  const double probability = 1 - law.get_total_mass();
  return probability > min_reported_probability
             ? fmt::format(" Outside the range: {:.3g}% for {}.", 100 * probability, name)
             : "";
}

void add_law_figure(HtmlPage& page, const Space& states, const PlotView& view, const std::string& title,
                    const std::vector<NamedLaw>& laws, std::string caption, const std::optional<Point>& witness = {}) {
  const Chart chart = render_law_chart(states, view, laws, clip_witness(states, view, witness));
  caption += chart.notes;
  for (const auto& [name, law] : laws) {
    caption += format_outside_note(name, law);
  }
  page.add_figure(format_figure_title(title, states, view.coordinate_index), chart.svg, caption);
}

void add_factor_formulas(HtmlPage& page, const std::vector<FactorFormula>& formulas) {
  std::string text;
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    const FactorFormula& formula = formulas[i];
    if (i == 0 || formula.move != formulas[i - 1].move) {
      text += "The correct Hastings factor" + (formula.move.empty() ? "" : " of " + quote_text(formula.move)) + '\n';
    }
    text += fmt::format("  {}  {}\n", formula.value, formula.on.empty() ? "everywhere" : "on " + formula.on);
  }
  page.add_preformatted_text(text);
}

class StepFigureWriter {
 public:
  StepFigureWriter(HtmlPage& page, const StepModel& model, const CheckReport& report)
      : page_{page},
        model_{model},
        states_{model.space},
        symbol_values_{choose_symbol_values(model)},
        target_model_{extract_target(model, symbol_values_)},
        marker_{find_witness_marker(report.checks, {"reversible", "factor", "invariant"})} {
    if (marker_ && marker_->witness.point.size() != 2 * states_.size()) {
      marker_.reset();
    }
    if (marker_) {
      witness_move_name_ = report.find(marker_->check_name)->verdict.get_move().value_or(Verdict::MoveId{}).name;
    }
    const Check* invariant = report.find("invariant");
    is_invariant_ = invariant != nullptr && invariant->verdict.holds();
    target_ = PlottedTarget::create_target(target_model_, get_marker_point(marker_));
  }

  void add_figures() {
    add_scope_paragraphs();
    if (target_ && model_.has_target) {
      for_each_plotted_coordinate(page_, states_, "The target", marker_, [&](std::size_t i) {
        const PlotView view = target_->compute_view(i, get_marker_point(marker_));
        add_law_figure(page_, states_, view, "The target", {{"the target", target_->bin_marginal(view)}},
                       target_->is_truncated() ? "It is normalised after the truncation." : "It is normalised.");
      });
    }
    std::vector<std::size_t> step_indices;
    std::set<std::string> names;
    for (std::size_t i = 0; i < model_.steps.size(); ++i) {
      if (names.insert(model_.steps[i].name).second) {
        step_indices.insert(has_witness(i) ? step_indices.begin() : step_indices.end(), i);
      }
    }
    step_indices.resize(std::min(step_indices.size(), get_max_plotted_moves(states_)));
    figure_count_ = step_indices.size() * std::min(states_.size(), max_plotted_coordinates);
    for (const std::size_t step_index : step_indices) {
      add_step_figures(step_index);
    }
    if (names.size() > step_indices.size()) {
      page_.add_paragraph(fmt::format("Only {} of the sweep's {} moves are drawn, that of the witness first.",
                                      step_indices.size(), names.size()));
    }
  }

 private:
  [[nodiscard]] bool has_witness(std::size_t step_index) const {
    return marker_ && (!model_.is_sweep || model_.steps[step_index].name == witness_move_name_);
  }

  void add_scope_paragraphs() {
    std::vector<std::string> assignments;
    assignments.reserve(symbol_values_.size());
    for (std::size_t i = 0; i < symbol_values_.size(); ++i) {
      assignments.push_back(fmt::format("{} = {}", model_.symbols[i].name, symbol_values_[i]));
    }
    if (!assignments.empty()) {
      page_.add_paragraph(fmt::format("The plots are for {}{}; --set selects other values.",
                                      fmt::join(assignments, ", "),
                                      marker_ ? ", which may differ from the values of the witness" : ""));
    }
    if (!target_) {
      page_.add_paragraph(
          "With several real coordinates, or very many finite states, the plots show the step from one state. "
          "`hastings sample --report` draws the law of each coordinate.");
    } else if (!model_.has_target) {
      page_.add_paragraph("The model has no target, so the plots show the proposal, with no accept step.");
    } else if (target_->is_truncated()) {
      page_.add_paragraph(
          "The target's mass does not converge numerically, so it may be infinite. The plots truncate the real "
          "coordinate to the range shown.");
    }
  }

  void add_step_figures(std::size_t step_index) {
    if (model_.is_sweep) {
      page_.add_heading("The move " + quote_text(model_.steps[step_index].name) + " in isolation");
    }
    StepSimulator simulator{model_, step_index, symbol_values_};
    if (model_.has_target && !simulator.has_acceptance()) {
      page_.add_paragraph("The kernel is omitted, since the Hastings factor is neither coded nor derivable.");
    }
    const std::optional<WitnessMarker> marker = has_witness(step_index) ? marker_ : std::nullopt;
    for_each_plotted_coordinate(page_, states_, "The step", marker, [&](std::size_t i) {
      if (target_) {
        add_pair_figures(simulator, i, marker);
      } else {
        add_row_figure(simulator, i, marker);
      }
    });
  }

  void add_pair_figures(StepSimulator& simulator, std::size_t coordinate_index,
                        const std::optional<WitnessMarker>& marker) {
    constexpr std::size_t proposal_budget = 400'000;
    const std::size_t proposal_count = proposal_budget / std::min<std::size_t>(figure_count_, 3);
    const PlotView view = target_->compute_view(coordinate_index, get_marker_point(marker_));
    const BinnedStep step = simulator.bin_step(*target_, view, proposal_count);
    const std::optional<Point> witness = clip_witness(states_, view, get_marker_point(marker));
    const std::string simulation_note = fmt::format(" Estimated from {} simulated proposals.", proposal_count);
    const auto add_joint_figure = [&](const std::string& title, JointChart joint, const std::string& caption) {
      joint.witness = witness;
      const Chart chart = render_joint_chart(states_, view, std::move(joint));
      page_.add_figure(format_figure_title(title, states_, coordinate_index), chart.svg,
                       caption + simulation_note + (marker ? marker->format_note() : "") + chart.notes);
    };
    add_joint_figure("The proposal", {.binned_joint = step.proposal},
                     std::string{"Each column is Q(x, dx'), and is empty where the target's mass is negligible."} +
                         (states_.size() > 1 ? " The other coordinates of x follow the target." : ""));
    if (!simulator.has_acceptance()) {
      return;
    }
    add_joint_figure("The kernel", {.binned_joint = step.kernel},
                     "Each column is P(x, dx'): the proposal times its acceptance probability, with the staying "
                     "probability on the diagonal.");
    if (target_->is_truncated()) {
      return;
    }
    add_joint_figure("The flow", {.binned_joint = step.flow, .marginals = {{step.before_step, step.after_step}}},
                     "target(dx) P(x, dx'), which detailed balance makes symmetric about the diagonal. The law before "
                     "the step is at the top, and the law after it on the right.");
    if (!is_invariant_) {
      add_law_figure(page_, states_, view, "The law after one step",
                     {{"the target", step.before_step}, {"after one step", step.after_step}},
                     "A difference of a few percent may be sampling error." + simulation_note);
    }
  }

  void add_row_figure(StepSimulator& simulator, std::size_t coordinate_index,
                      const std::optional<WitnessMarker>& marker) {
    constexpr std::size_t coordinate_budget = 200'000;
    constexpr std::size_t min_proposal_count = 4'000;
    const std::size_t proposal_count = std::max(min_proposal_count, coordinate_budget / states_.size());
    std::vector<double> state;
    std::optional<Point> proposed_state;
    if (marker) {
      const auto middle = marker->witness.point.begin() + static_cast<std::ptrdiff_t>(states_.size());
      std::transform(marker->witness.point.begin(), middle, std::back_inserter(state),
                     std::mem_fn(&Rational::to_double));
      proposed_state.emplace(middle, marker->witness.point.end());
    } else {
      state = get_typical_state();
    }
    const BinnedRow row = simulator.bin_row(state, coordinate_index, proposal_count, proposed_state);
    if (const auto atom = row.proposal.atoms.find(state[coordinate_index]);
        model_.is_sweep && atom != row.proposal.atoms.end() && atom->second > 1 - 1e-9) {
      page_.add_paragraph("No simulated proposal changes " + states_.get_names()[coordinate_index] + ".");
      return;
    }
    std::vector<NamedLaw> laws{{"the proposal", row.proposal}};
    if (simulator.has_acceptance()) {
      laws.push_back({"the next state", row.kernel});
    }
    add_law_figure(page_, states_, row.view, "One step", laws,
                   fmt::format("From {}. Estimated from {} simulated proposals.{}",
                               truncate_text(model_.format_values(state), 300), proposal_count,
                               marker ? marker->format_note() : ""),
                   proposed_state);
  }

  const std::vector<double>& get_typical_state() {
    if (typical_state_.empty()) {
      Random random{1};
      typical_state_ = StartDraws{*target_model_}.draw_state(random);
    }
    return typical_state_;
  }

  HtmlPage& page_;
  const StepModel& model_;
  const Space& states_;
  std::vector<double> symbol_values_;
  std::shared_ptr<const StepModel> target_model_;
  /// Null if the target has no quadrature.
  std::unique_ptr<PlottedTarget> target_;
  /// Its witness is a pair.
  std::optional<WitnessMarker> marker_;
  std::string witness_move_name_;
  bool is_invariant_ = false;
  /// The number of simulations on the page.
  std::size_t figure_count_ = 1;
  std::vector<double> typical_state_;
};

}  // namespace

void add_step_check_figures(HtmlPage& page, const StepModel& model, const CheckReport& report) {
  add_factor_formulas(page, report.factor_formulas);
  page.try_draw("The chain", [&] { StepFigureWriter{page, model, report}.add_figures(); });
}

void add_step_law_figures(HtmlPage& page, const StepModel& model, const NamedMeasures& laws,
                          const std::string& caption) {
  const std::unique_ptr<PlottedTarget> target = PlottedTarget::create_target(extract_target(model));
  for_each_plotted_coordinate(page, model.space, "The law", {}, [&](std::size_t i) {
    if (!target || target->is_truncated()) {
      throw Undecidable{"the target cannot be normalised numerically"};
    }
    const PlotView view = target->compute_view(i);
    std::vector<NamedLaw> binned_laws{{"the target", target->bin_marginal(view)}};
    for (const auto& [name, law] : laws) {
      binned_laws.push_back({name, bin_marginal(law, view)});
    }
    add_law_figure(page, model.space, view, "Expected and actual laws", binned_laws,
                   caption + (model.space.is_finite() ? "" : " It is constant on each cell of the analysis's mesh."));
  });
}

}  // namespace hastings
