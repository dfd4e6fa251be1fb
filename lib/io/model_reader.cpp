#include <fmt/format.h>

#include <algorithm>
#include <hastings/io/readers.hpp>

#include "model_matrices.hpp"
#include "model_sections.hpp"
#include "text_file.hpp"

namespace hastings {
namespace {

using Keys = std::vector<std::string>;

/// The keys that define the proposal. A model has at most one of them.
const Keys& get_proposal_keys() {
  static const Keys keys{"move", "joint", "proposal", "kernel"};
  return keys;
}

void report_input_file(const ReadOptions& options, const std::filesystem::path& file) {
  if (options.on_input_file) {
    options.on_input_file(file);
  }
}

class ModelReader {
 public:
  ModelReader(std::string_view text, const std::filesystem::path& file, const ReadOptions& options)
      : source_{text, file.string()}, file_{file}, options_{options}, matrices_{options.is_exact} {}

  Model build_model() && {
    if (!(options_.tolerance >= 0 && options_.tolerance < 1)) {
      throw InputError{fmt::format("--tolerance must be at least 0 and less than 1, got {}", options_.tolerance)};
    }
    model_.rounding.max_tolerance = options_.tolerance;
    source_.validate_keys(source_.get_root(), get_top_level_keys());
    formulas_.names = read_names(source_, options_.parameters);
    model_.parameters = formulas_.names.parameters;
    collect_entries();
    read_space();
    validate_proposal_keys();
    read_formulas();
    const ModelFormulas::Form form = formulas_.classify_form(model_);
    if (form == ModelFormulas::Form::step || !try_build_exact_model(form)) {
      build_step_model(source_, formulas_, options_.state, model_);
    }
    return std::move(model_);
  }

 private:
  /// Reads the target, the moves and the rule, and a matrix in place of the first two.
  void read_formulas() {
    if (matrices_.contains("target")) {
      model_.target = read_measure("target", model_.space);
    } else if (entries_.contains("target")) {
      formulas_.target =
          read_pieces(source_, *entries_.at("target"), "target", formulas_.names.make_symbol_table(model_.space));
    }
    if (entries_.contains("move")) {
      formulas_.moves = read_moves(source_, *entries_.at("move"), model_.space, formulas_.names);
    } else if (entries_.contains("proposal")) {
      model_.proposal = matrices_.take_kernel("proposal", model_);
    }
    model_.rule = read_rule(source_, options_.rule, model_.space, formulas_.names);
  }

  /// Returns false if `form` is uncertain and the model has no exact form.
  bool try_build_exact_model(ModelFormulas::Form form) {
    const std::size_t warning_count = model_.warnings.size();
    try {
      if (entries_.contains("target") && !model_.target) {
        model_.target = validate_mass("target", build_measure(formulas_.target, model_.space, model_));
      }
      if (entries_.contains("move")) {
        build_exact_moves(source_, formulas_.moves, options_.state, model_);
      }
    } catch (const InputError&) {
      if (form == ModelFormulas::Form::exact || !(entries_.contains("move") || model_.proposal)) {
        throw;
      }
      model_.warnings.resize(warning_count);
      return false;
    }
    for (const std::string& name : reference_names_) {
      model_.references.push_back({name, read_measure("reference." + name, model_.space)});
    }
    if (entries_.contains("joint")) {
      model_.joint.emplace(read_measure("joint", model_.space.pairs()));
    } else if (entries_.contains("kernel")) {
      model_.kernel = matrices_.take_kernel("kernel", model_);
    }
    try {
      model_.validate_fields();
    } catch (const InputError& error) {
      throw error.get_location().file.empty() ? InputError{{file_.string(), 1}, error.get_cause()} : error;
    }
    matrices_.resolve_rounding(model_);
    return true;
  }

  void report_matrix_file(const toml::node& node) const {
    if (const auto* path = node.as_string()) {
      report_input_file(options_, file_.parent_path() / path->get());
    }
  }

  /// Records the measures and proposals in `entries_`, and loads those that are matrices, since they may determine the
  /// space.
  void collect_entries() {
    const auto is_proposal = [](const std::string& key) {
      return std::ranges::find(get_proposal_keys(), key) != get_proposal_keys().end();
    };
    const bool has_proposal_override =
        std::ranges::any_of(options_.files, [&](const auto& file) { return is_proposal(file.first); });
    for (const auto& [key, path] : options_.files) {
      report_input_file(options_, path);
      matrices_.add_matrix(key, path);
      entries_[key] = nullptr;
    }
    for (const auto& [key, node] : TomlSource::list_entries(&source_.get_root())) {
      if (key == "target" || is_proposal(key)) {
        report_matrix_file(*node);
      }
      if (key == "target" ? !entries_.contains(key) : is_proposal(key) && !has_proposal_override) {
        entries_[key] = node;
      }
    }
    for (const auto& [name, node] :
         TomlSource::list_entries(source_.find_table("reference", "[[reference.lebesgue]]"))) {
      report_matrix_file(*node);
      entries_["reference." + reference_names_.emplace_back(name)] = node;
    }
    for (const auto& [key, node] : entries_) {
      if (node != nullptr && key != "move" &&
          (key == "proposal" || key == "kernel" || ModelMatrices::is_matrix(*node))) {
        matrices_.add_matrix(key, source_, *node, file_.parent_path(), model_.parameters);
      }
    }
  }

  void read_space() {
    const toml::node* coordinates_node = source_.get_root().get("coordinates");
    std::optional<Space> declared_space;
    if (coordinates_node != nullptr) {
      std::vector<Coordinate> coordinates;
      for (const toml::node* item : TomlSource::get_items(*coordinates_node)) {
        coordinates.push_back(source_.parse_formula(
            *item, "coordinates", [&](const std::string& text) { return Coordinate::parse(text, model_.parameters); }));
      }
      declared_space =
          run_with_location(source_.get_location(*coordinates_node), "coordinates", [&] { return Space{coordinates}; });
    }
    matrices_.resolve_space(declared_space, model_);
    validate_distinct_names(source_, model_.space);
  }

  Measure read_measure(const std::string& key, const Space& space) {
    if (matrices_.contains(key)) {
      return validate_mass(key, matrices_.take_measure(key, model_));
    }
    const SymbolTable symbol_table = formulas_.names.make_symbol_table(space);
    return validate_mass(key, build_measure(read_pieces(source_, *entries_.at(key), key, symbol_table), space, model_));
  }

  /// Returns `result`, which is the measure under `key`.
  [[nodiscard]] Measure validate_mass(const std::string& key, Measure result) const {
    const toml::node* node = entries_.at(key);
    const Location location =
        node == nullptr ? Location{options_.files.at(key).string(), 1} : source_.get_location(*node);
    if (check_vanishing(result.space(), result.get_pieces(), "").holds()) {
      throw InputError{
          location,
          key + ": its total mass is 0; give some piece a positive mass or density, on a set that is not empty"};
    }
    if (key == "joint" && result.total_mass().is_infinite()) {
      throw InputError{location,
                       "joint: its total mass is infinite, but a candidate measure must be finite; bound its sets"};
    }
    return result;
  }

  void validate_proposal_keys() const {
    Keys present_keys;
    std::ranges::copy_if(get_proposal_keys(), std::back_inserter(present_keys),
                         [&](const std::string& key) { return entries_.contains(key); });
    if (present_keys.size() > 1) {
      const toml::node* second_node = entries_.at(present_keys[1]);
      throw InputError{
          second_node == nullptr ? Location{} : source_.get_location(*second_node),
          fmt::format("{}: the proposal is already given by {}; keep one of them", present_keys[1], present_keys[0])};
    }
    if (const toml::node* sweep = source_.get_root().get("sweep"); sweep != nullptr && !entries_.contains("move")) {
      throw InputError{
          source_.get_location(*sweep),
          "sweep: it names moves, but the proposal is not given by [[move]]; add those moves, or remove the sweep"};
    }
  }

  TomlSource source_;
  const std::filesystem::path& file_;
  const ReadOptions& options_;
  Model model_;
  ModelFormulas formulas_;
  ModelMatrices matrices_;
  /// The node of each measure and proposal; null if `options_.files` provides it.
  std::map<std::string, const toml::node*> entries_;
  Keys reference_names_;
};

}  // namespace

const std::vector<std::string>& get_top_level_keys() {
  static const Keys keys{"coordinates", "parameters", "symbols",   "target", "joint", "move",
                         "proposal",    "kernel",     "reference", "sweep",  "accept"};
  return keys;
}

Model parse_model(std::string_view text, const std::filesystem::path& file, const ReadOptions& options) {
  return ModelReader{text, file, options}.build_model();
}

Model read_model(const std::filesystem::path& file, const ReadOptions& options) {
  report_input_file(options, file);
  return parse_model(read_file(file), file, options);
}

}  // namespace hastings
