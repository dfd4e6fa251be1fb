// Figures of measures on S x S: joints, flows and kernels.
#include <algorithm>
#include <hastings/measure/builders.hpp>

#include "charts.hpp"
#include "figures.hpp"
#include "geometry/notation.hpp"

namespace hastings {
namespace {

/// Below this fraction of a bin's mass, a difference of two integrals may be only integration error.
double get_noise_threshold(const StepFlow& step_flow) {
  const std::vector<Cell>& cells = step_flow.moves.get_pieces().cells;
  const bool is_low_dimensional =
      std::ranges::all_of(cells, [](const Cell& cell) { return cell.region.get_dimension() <= 3; });
  return cells.empty() ? 1e-9 : is_low_dimensional ? 0.002 : 0.02;
}

std::string format_staying_note(const StepFlow& step_flow) {
  return step_flow.moves.get_pieces().cells.empty()
             ? "The staying probability is on the diagonal."
             : fmt::format("The staying probability is on the diagonal, where it exceeds {:g}%.",
                           100 * get_noise_threshold(step_flow));
}

/// The marginals of start(dx) P(x, dx'). The staying mass is computed per bin, since it may have no closed form.
struct StepMarginals {
  StepMarginals(const StepFlow& step_flow, const Amount& scale, const PlotView& view)
      : before_step{bin_marginal({step_flow.start, scale}, view)},
        staying{BinnedMarginal{before_step}.add_scaled(-1, bin_marginal({step_flow.moves, scale}, view))},
        after_step{
            BinnedMarginal{staying}.add_scaled(1, bin_marginal({step_flow.moves, scale}, view, Side::proposed))} {
    const double noise_threshold = get_noise_threshold(step_flow);
    for (BinnedMarginal* difference : {&staying, &after_step}) {
      for (std::size_t bin = 0; bin < view.bins.size(); ++bin) {
        double& mass = difference->masses[bin];
        mass = mass > noise_threshold * before_step.masses[bin] ? mass : 0;
      }
      std::erase_if(difference->atoms, [&](const auto& atom) {
        const auto start_atom = before_step.atoms.find(atom.first);
        return atom.second <= (start_atom == before_step.atoms.end() ? 0 : noise_threshold * start_atom->second);
      });
    }
  }

  BinnedMarginal before_step;
  BinnedMarginal staying;
  BinnedMarginal after_step;
};

BinnedJoint add_staying_mass(BinnedJoint binned_joint, const BinnedMarginal& staying, const Coordinate& coordinate,
                             const Bins& bins) {
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    if (coordinate.is_finite()) {
      binned_joint.masses[bin][bin] += staying.masses[bin];
    } else {
      binned_joint.add_segment({.slope = 1}, bin, {bins.edges[bin], bins.edges[bin + 1], staying.masses[bin]});
    }
  }
  for (const auto& [value, mass] : staying.atoms) {
    binned_joint.atoms[{value, value}] += mass;
  }
  return binned_joint;
}

/// Density 1 on the support of `target` and on `exceptional_states`, so that the kernel is also plotted at null states.
Measure build_row_measure(const Measure& target, const std::optional<Set>& exceptional_states) {
  PiecesBuilder builder{target.space()};
  builder.add_pieces(target.get_pieces());
  for (const Region& region : exceptional_states ? exceptional_states->get_regions() : std::vector<Region>{}) {
    builder.add_cell(Cell{region, 1});
  }
  return make_lebesgue_on_support({target.space(), std::move(builder).build_pieces()});
}

/// A state at which the kernels differ, if there is a witness, and a caption sentence that describes the difference.
std::pair<std::optional<Point>, std::string> describe_kernel_difference(const CheckReport& report) {
  if (const std::optional<WitnessMarker> marker = find_witness_marker(report.checks, {"references_agree"})) {
    return {marker->witness.point, marker->format_note()};
  }
  if (!report.exceptional_set) {
    return {};
  }
  const std::vector<Region>& regions = report.exceptional_set->get_regions();
  std::vector<std::string> region_texts;
  for (const Region& region : std::span{regions}.first(std::min<std::size_t>(regions.size(), 4))) {
    region_texts.push_back(truncate_text(describe_region(report.space, region), 80));
  }
  return {std::nullopt, region_texts.empty()
                            ? " The kernels agree at every state."
                            : fmt::format(" The kernels differ at {}{}.", fmt::join(region_texts, "; "),
                                          regions.size() > region_texts.size() ? "; and more" : "")};
}

}  // namespace

void add_joint_figures(HtmlPage& page, const Model& model, const std::optional<WitnessMarker>& marker) {
  const Measure joint = model.joint.value().with_space(model.space.pairs());
  const Amount mass = joint.total_mass();
  const ScaledMeasure law{joint, compute_normalizer(mass)};
  for_each_plotted_coordinate(page, model.space, "The joint measure", marker, [&](std::size_t i) {
    for (const PlotView& view : compute_views(joint, mass, i, {}, marker)) {
      const Chart chart =
          render_joint_chart(model.space, view,
                             {.binned_joint = bin_joint(law, view),
                              .marginals = {{bin_marginal(law, view), bin_marginal(law, view, Side::proposed)}},
                              .witness = get_marker_point(marker)});
      page.add_figure(format_figure_title("The joint measure", model.space, view), chart.svg,
                      "The first marginal is at the top, and the second on the right." +
                          (marker ? marker->format_note() : "") + chart.notes + format_mass_note(mass));
    }
  });
}

void add_flow_figures(HtmlPage& page, const StepFlow& step_flow, const std::string& caption,
                      const std::optional<WitnessMarker>& marker, bool is_unbalanced) {
  const Space& states = step_flow.start.space();
  const Amount scale = compute_normalizer(step_flow.mass);
  std::optional<Measure> net_flow;
  if (is_unbalanced) {
    page.try_draw("The one-way flow", [&] {
      net_flow.emplace(states.pairs(), sum_pieces(add_scaled_pieces(step_flow.moves.get_pieces(), -1,
                                                                    transpose_pieces(step_flow.moves.get_pieces()))));
    });
  }
  for_each_plotted_coordinate(page, states, "The flow", marker, [&](std::size_t i) {
    for (const PlotView& view : compute_views(step_flow.start, step_flow.mass, i, {step_flow.moves}, marker)) {
      const StepMarginals marginals{step_flow, scale, view};
      const Chart flow_chart =
          render_joint_chart(states, view,
                             {.binned_joint = add_staying_mass(bin_joint({step_flow.moves, scale}, view),
                                                               marginals.staying, states.get_coordinate(i), view.bins),
                              .marginals = {{marginals.before_step, marginals.after_step}},
                              .witness = get_marker_point(marker)});
      page.add_figure(format_figure_title("The flow", states, view), flow_chart.svg,
                      caption + " " + format_staying_note(step_flow) +
                          " The law before the step is at the top, and the law after it on the right." +
                          (marker ? marker->format_note() : "") + flow_chart.notes + format_mass_note(step_flow.mass));
      if (net_flow) {
        const ScaledMeasure excess{*net_flow, scale};
        const Chart excess_chart =
            render_joint_chart(states, view,
                               {.binned_joint = bin_joint(excess, view),
                                .marginals = {{bin_marginal(excess, view), bin_marginal(excess, view, Side::proposed)}},
                                .witness = get_marker_point(marker),
                                .hue = JointChart::Hue::red});
        page.add_figure(
            format_figure_title("The one-way flow", states, view), excess_chart.svg,
            "The excess of the forward flow over the reverse flow. With detailed balance this chart is empty. "
            "The excess leaves the states marked at the top, and enters those marked on the right." +
                excess_chart.notes + format_mass_note(step_flow.mass));
      }
    }
  });
}

void add_one_step_law_figures(HtmlPage& page, const StepFlow& step_flow, const std::string& caption,
                              const std::optional<WitnessMarker>& marker) {
  const Space& states = step_flow.start.space();
  for_each_plotted_coordinate(page, states, "The law after one step", marker, [&](std::size_t i) {
    for (const PlotView& view : compute_views(step_flow.start, step_flow.mass, i, {step_flow.moves}, marker)) {
      const StepMarginals marginals{step_flow, compute_normalizer(step_flow.mass), view};
      const Chart chart = render_law_chart(
          states, view, {{"the target", marginals.before_step}, {"after one step", marginals.after_step}},
          get_marker_point(marker));
      page.add_figure(format_figure_title("The law after one step", states, view), chart.svg,
                      caption + (marker ? marker->format_note() : "") + chart.notes + format_mass_note(step_flow.mass));
    }
  });
}

void add_reference_kernel_figures(HtmlPage& page, const Model& model, const CheckReport& report) {
  constexpr std::size_t max_plotted_references = 4;
  const auto references =
      std::span{report.references}.first(std::min(report.references.size(), max_plotted_references));
  const Measure target = get_target_or_default(model);
  const Measure row_measure = build_row_measure(target, report.exceptional_set);
  std::vector<StepFlow> step_flows;
  std::vector<Measure> moves;
  for (const ReferenceSummary& reference : references) {
    const Kernel kernel =
        reference.kernel ? *reference.kernel : build_transition_sweep(model, reference.name).steps.front().kernel;
    moves.push_back(step_flows.emplace_back(row_measure, kernel).moves);
  }
  const auto difference = describe_kernel_difference(report);
  std::string description =
      "Each column of a chart is P(x, dx') for one x in the target's support, by Chen's formula (1).";
  description += model.space.size() > 1 ? " The columns of all states that share the shown coordinate are summed." : "";
  description += difference.second;
  if (!model.space.is_finite() && report.exceptional_set && !report.exceptional_set->get_regions().empty()) {
    description += " A single such state has its column drawn as a line.";
  }
  description += model.sweep ? " Only the first move of the sweep is drawn." : "";
  if (references.size() < report.references.size()) {
    description += fmt::format(" Only the first {} references are drawn.", max_plotted_references);
  }
  page.add_paragraph(description);
  for_each_plotted_coordinate(page, model.space, "The kernel", {}, [&](std::size_t i) {
    const PlotView view = compute_view(row_measure, step_flows.front().mass, i, moves);
    std::vector<BinnedJoint> binned_joints;
    PlotMaxima maxima;
    for (const StepFlow& step_flow : step_flows) {
      binned_joints.push_back(add_staying_mass(bin_joint({step_flow.moves}, view),
                                               StepMarginals{step_flow, 1, view}.staying, model.space.get_coordinate(i),
                                               view.bins));
      maxima.update_maxima(binned_joints.back(), view.bins);
    }
    for (std::size_t k = 0; k < binned_joints.size(); ++k) {
      const Chart chart = render_joint_chart(
          model.space, view, {.binned_joint = binned_joints[k], .witness = difference.first, .maxima = maxima});
      page.add_figure(format_figure_title("The kernel", model.space, i) + " against " + quote_text(references[k].name),
                      chart.svg, format_staying_note(step_flows[k]) + chart.notes);
    }
  });
}

}  // namespace hastings
