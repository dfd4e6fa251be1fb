// Model files, and the reports of their checks, analyses, runs and audits.
#include <fmt/format.h>
#include <nanobind/stl/map.h>

#include <cstdlib>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/testing/model_check.hpp>
#include <hastings/io/readers.hpp>

#include "interruption.hpp"
#include "io/text_file.hpp"
#include "io/verdict_text.hpp"
#include "library.hpp"
#include "model/step_model.hpp"
#include "option_names.hpp"

namespace hastings::python {
namespace {

/// A model with its source, from which `analyze_model` parses it again.
struct ParsedModel {
  std::string text;
  std::filesystem::path file;
  ReadOptions options;
  Model model = parse_model(text, file, options);
};

/// The part that all reports share.
struct ReportSummary {
  template <class Report>
  ReportSummary(const Report& report, std::vector<Check> report_checks)
      : text{translate_option_names((std::ostringstream{} << report).str())},
        warnings{report.warnings},
        checks{std::move(report_checks)} {}

  std::string text;
  std::vector<std::string> warnings;
  std::vector<Check> checks;
};

/// A file name in the encoding of the file system.
std::filesystem::path to_path(const nb::bytes& name) { return std::string{name.c_str(), name.size()}; }

ParsedModel load_model(const std::optional<std::string>& text, const std::filesystem::path& file,
                       const ReadOptions& options) {
  return {text ? *text : read_file(file), file, options};
}

std::optional<Point> parse_start(const Model& model, const std::optional<std::string>& start) {
  return run_with_location({}, "start", [&] {
    return start ? std::optional{parse_state(model.space, *start, model.parameters)} : std::nullopt;
  });
}

ReportSummary check_model(const ParsedModel& source, const std::vector<std::string>& required_checks,
                          std::optional<double> timeout_seconds, bool is_full) {
  CheckOptions options{
      .required_checks = required_checks, .is_full = is_full, .listings = CheckOptions::Listings::text};
  if (timeout_seconds) {
    options.timeout.emplace(*timeout_seconds);
  }
  const CheckReport report = check(source.model, options);
  return {report, report.checks};
}

/// Whether the proposal is given by [[move]], and not by a matrix, whose file may have changed since it was read.
bool has_described_moves(const Model& model) {
  return model.sweep || (model.proposal && std::ranges::any_of(model.proposal->get_moves(), [](const Move& move) {
                           return move.build_unrestricted_densities != nullptr;
                         }));
}

Analysis analyze_model(const ParsedModel& source, const std::optional<std::string>& function,
                       const std::optional<std::string>& start, std::size_t step_count) {
  AnalysisOptions options{.start = parse_start(source.model, start), .steps = step_count};
  if (function) {
    run_with_location({}, "function", [&] { set_analysis_function(options, source.model, *function); });
  }
  if (!start || !has_described_moves(source.model)) {
    return analyze(source.model, options);
  }
  // The moves must also be defined at `start`, which may be outside the target's support.
  ReadOptions read_options = source.options;
  read_options.state = *start;
  const Model model = parse_model(source.text, source.file, read_options);
  if (model.target != source.model.target) {
    throw InputError{{source.file.string(), 0},
                     "the target's file has changed since the model was read; read it again"};
  }
  return analyze(model, options);
}

/// Indexed by column, chain and draw. The columns are the log density, the acceptance probability and the coordinates.
using DrawArray = nb::ndarray<nb::numpy, double, nb::ndim<3>>;

/// The storage of a DrawArray, which a cancelled run may still write to.
struct DrawTable {
  std::size_t chain_count;
  std::size_t draw_count;
  std::shared_ptr<double> values;

  [[nodiscard]] double& get_entry(std::size_t column, std::size_t chain_index, std::size_t draw_index) const {
    return values.get()[(column * chain_count + chain_index) * draw_count + draw_index];
  }
};

class ArraySink : public DrawSink {
 public:
  ArraySink(const DrawTable& draws, std::size_t chain_index) : draws_{draws}, chain_index_{chain_index} {}

  void write_draw(const Draw& draw) override {
    draws_.get_entry(0, chain_index_, draw_index_) = draw.log_density;
    draws_.get_entry(1, chain_index_, draw_index_) = draw.acceptance.to_double();
    for (std::size_t i = 0; i < draw.values.size(); ++i) {
      draws_.get_entry(2 + i, chain_index_, draw_index_) = draw.values[i];
    }
    ++draw_index_;
  }
  void close_output() override {}

 private:
  const DrawTable& draws_;
  std::size_t chain_index_;
  std::size_t draw_index_ = 0;
};

ReportSummary sample_model(const ParsedModel& source, const DrawTable& draws, std::uint64_t warmup, std::uint64_t thin,
                           std::uint64_t seed, const std::optional<std::string>& start, bool is_checked) {
  SampleOptions options{.run = {.steps = draws.draw_count * thin,
                                .warmup = warmup,
                                .thin = thin,
                                .chains = draws.chain_count,
                                .seed = seed},
                        .start = parse_start(source.model, start),
                        .is_checked = is_checked};
  options.run.open_sink = [&](std::size_t chain_number) {
    return std::make_unique<ArraySink>(draws, chain_number - options.run.first_chain);
  };
  options.run.progress = [](double /*fraction*/) { poll_cancellation(); };
  const SampleReport report = sample(source.model, options);
  return {report, report.checks};
}

std::pair<ReportSummary, DrawArray> collect_draws(const ParsedModel& source, std::size_t chain_count,
                                                  std::size_t draw_count, std::uint64_t warmup, std::uint64_t thin,
                                                  std::uint64_t seed, const std::optional<std::string>& start,
                                                  bool is_checked) {
  limits::chains.validate_count(chain_count);
  const std::size_t column_count = 2 + source.model.space.size();
  // Unlike a vector, this commits no memory before the chains write to it.
  const std::shared_ptr<double> values{
      static_cast<double*>(std::calloc(draw_count, column_count * chain_count * sizeof(double))), std::free};
  if (!values) {
    throw InputError{fmt::format("chains * draws must fit in memory, got {} * {}", chain_count, draw_count)};
  }
  ReportSummary summary = call_interruptibly(sample_model, source, DrawTable{chain_count, draw_count, values}, warmup,
                                             thin, seed, start, is_checked);
  const nb::capsule owner{new std::shared_ptr<double>{values},
                          [](void* pointer) noexcept { delete static_cast<std::shared_ptr<double>*>(pointer); }};
  return {std::move(summary), DrawArray{values.get(), {column_count, chain_count, draw_count}, owner}};
}

ReportSummary audit_model(const ParsedModel& source, const std::optional<std::string>& text,
                          const std::filesystem::path& file, const AuditOptions& options) {
  const Space& space = source.model.space;
  const AuditReport report =
      audit(source.model, text ? parse_log(*text, file.string(), space) : read_log(file, space), options);
  return {report, report.checks};
}

/// Python's measures are exact, so it receives none that was read from a rounded file.
template <class MeasureType, std::optional<MeasureType> Model::*Member>
std::optional<Measure> get_exact_measure(const ParsedModel& source) {
  if (source.model.*Member && source.model.rounding.relative_error > 0) {
    throw Undecidable{"the model has rounded matrix files; read it with exact=True to take their numbers as written"};
  }
  return source.model.*Member;
}

std::optional<Measure> get_exact_target(const ParsedModel& source) {
  if (source.model.step_model && source.model.step_model->has_target) {
    throw Undecidable{
        "the target has no exact measure, since the model has draws, symbols, log_density, log_factor or irrational "
        "formulas"};
  }
  return get_exact_measure<Measure, &Model::target>(source);
}

void bind_reports(nb::module_& module) {
  nb::class_<ReportSummary>(module, "ReportSummary", "The text, warnings and verdicts of a report.")
      .def_prop_ro("text", [](const ReportSummary& report) { return decode_text(report.text); })
      .def_prop_ro("warnings",
                   [](const ReportSummary& report) {
                     std::vector<nb::str> warnings;
                     std::ranges::transform(report.warnings, std::back_inserter(warnings), [](const std::string& text) {
                       return decode_text(translate_option_names(text));
                     });
                     return warnings;
                   })
      .def_prop_ro(
          "outcome", [](const ReportSummary& report) { return format_outcome(combine_outcomes(report.checks)); },
          nb::sig("def outcome(self) -> typing.Literal['holds', 'fails', 'undecided']"))
      .def("list_verdicts", [](const ReportSummary& report) {
        std::vector<std::pair<std::string, Verdict>> verdicts;
        verdicts.reserve(report.checks.size());
        for (const Check& entry : report.checks) {
          verdicts.emplace_back(entry.name, entry.verdict);
        }
        return verdicts;
      });
  nb::class_<Moments>(module, "Moments", "The moments of a function under the stationary law.")
      .def_ro("mean", &Moments::mean)
      .def_ro("variance", &Moments::variance)
      .def_ro("asymptotic_variance", &Moments::asymptotic_variance)
      .def_ro("efficiency", &Moments::efficiency);
  nb::class_<Analysis>(module, "Analysis", "The stationary law of a chain, and its rate of convergence.")
      .def_ro("closed_class_count", &Analysis::closed_classes)
      .def_ro("period", &Analysis::period)
      .def_ro("move_rate", &Analysis::move_rate)
      .def_ro("spectral_gap", &Analysis::spectral_gap, nb::rv_policy::copy)
      .def_ro("moments", &Analysis::moments, nb::rv_policy::copy)
      .def_ro("distances", &Analysis::distances, nb::rv_policy::copy)
      .def(
          "compute_stationary_law",
          [](const Analysis& analysis) { return analysis.stationary.scale.exact() * analysis.stationary.measure; },
          ReleaseGil{})
      .def(
          "make_summary",
          [](const Analysis& analysis) {
            return ReportSummary{analysis, {}};
          },
          ReleaseGil{});
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_reports(module);
  nb::class_<ParsedModel>(module, "Model", "A parsed model file.")
      .def_static(
          "load_file",
          [](std::optional<std::string> text, const nb::bytes& file, std::map<std::string, std::string> parameters,
             std::string rule, bool is_exact, double tolerance) {
            return call_interruptibly(load_model, std::move(text), to_path(file),
                                      ReadOptions{.parameters = std::move(parameters),
                                                  .rule = std::move(rule),
                                                  .is_exact = is_exact,
                                                  .tolerance = tolerance});
          },
          "text"_a, "file"_a, "parameters"_a, "rule"_a, "is_exact"_a, "tolerance"_a,
          "Parse `text`, or the contents of `file` if it is None.")
      .def_prop_ro("coordinates", [](const ParsedModel& source) { return source.model.space; })
      .def_prop_ro("target", get_exact_target, nb::rv_policy::move)
      .def_prop_ro("joint", get_exact_measure<JointMeasure, &Model::joint>, nb::rv_policy::move)
      .def("run_checks", make_interruptible(check_model), "required_checks"_a, "timeout_seconds"_a, "is_full"_a)
      .def("run_analysis", make_interruptible(analyze_model), "function"_a, "start"_a, "step_count"_a)
      .def("run_chains", collect_draws, "chain_count"_a, "draw_count"_a, "warmup"_a, "thin"_a, "seed"_a, "start"_a,
           "is_checked"_a,
           "The summary, and the draws by column, chain and draw. The columns are lp, acceptance and the coordinates.")
      .def(
          "run_audit",
          [](const ParsedModel& source, const std::optional<std::string>& text, const nb::bytes& file, double tolerance,
             bool checks_factor, bool is_partial) {
            return call_interruptibly(
                audit_model, source, text, to_path(file),
                AuditOptions{.tolerance = tolerance, .checks_factor = checks_factor, .is_partial = is_partial});
          },
          "text"_a, "file"_a, "tolerance"_a, "checks_factor"_a, "is_partial"_a,
          "Audit the log `text`, or the contents of `file` if it is None.")
      .def("__str__", [](const ParsedModel& source) { return format_streamed(source.model); });
}

}  // namespace hastings::python
