#include "model_matrices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/check/mixing.hpp>

#include "check/absolute_errors.hpp"
#include "implicit_rounding.hpp"
#include "measure/rounded_matrix.hpp"

namespace hastings {
namespace {

MatrixShape get_matrix_shape(const std::string& key) {
  return key == "target" || key.starts_with("reference") ? MatrixShape::vector : MatrixShape::square;
}

MatrixFile read_inline_matrix(const std::string& key, const TomlSource& source, const toml::array& rows,
                              const Parameters& parameters) {
  const bool is_square = get_matrix_shape(key) == MatrixShape::square;
  if (rows.empty()) {
    throw InputError{"the array is empty; give one entry for each state"};
  }
  MatrixFile file{source.get_location(rows), Matrix(rows.size(), is_square ? rows.size() : 1)};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<const toml::node*> entries = TomlSource::get_items(rows[i]);
    if (rows[i].is_array() != is_square || entries.size() != file.values.column_count) {
      throw InputError{
          source.get_location(rows[i]),
          is_square ? fmt::format("{0}: row {1} must be an array of {2} numbers, since there are {2} rows", key, i + 1,
                                  rows.size())
                    : fmt::format("{}: expected one number for each state, but entry {} is an array", key, i + 1)};
    }
    file.row_lines.push_back(source.get_location(rows[i]).line);
    for (std::size_t j = 0; j < entries.size(); ++j) {
      source.parse_formula(*entries[j], key, [&](const std::string& text) {
        Rational value = parse_number(text, parameters);
        if (value.get_sign() < 0) {
          throw InputError{quote_text(text) + " is negative; weights and probabilities must be non-negative"};
        }
        file.values.add_entry(i, j, std::move(value));
      });
    }
  }
  return file;
}

/// A vector as a measure on S, or a matrix as one on S x S.
Measure to_measure(Matrix values, const std::vector<PointId>& state_indices, const Space& space) {
  for (Atom& entry : values.entries) {
    entry.from = state_indices[entry.from];
    entry.to = space.is_pair_space() ? state_indices[entry.to] : 0;
  }
  return {space, {{make_state_table(space, values.row_count), space.is_pair_space(), std::move(values.entries)}, {}}};
}

Kernel to_kernel(const Measure& entries) { return Kernel::from_pieces(entries.space(), entries.get_pieces()); }

Verdict check_invariance(const Model& model) {
  return BalanceChecker{model.kernel.value(), model.target.value(), model.rounding}.decide_invariance().verdict;
}

}  // namespace

bool ModelMatrices::is_matrix(const toml::node& node) {
  const toml::array* array = node.as_array();
  return array != nullptr ? array->empty() || !array->front().is_table() : !node.is_table();
}

void ModelMatrices::add_matrix(const std::string& key, const TomlSource& source, const toml::node& node,
                               const std::filesystem::path& base_directory, const Parameters& parameters) {
  run_with_location(source.get_location(node), key, [&] {
    if (const toml::array* rows = node.as_array()) {
      files_.emplace(key, read_inline_matrix(key, source, *rows, parameters));
    } else if (const auto* path = node.as_string()) {
      add_matrix(key, base_directory / path->get());
    } else {
      throw InputError{"expected an array, or the path of a file"};
    }
  });
}

void ModelMatrices::add_matrix(const std::string& key, const std::filesystem::path& file) {
  files_.emplace(key, read_matrix(file, get_matrix_shape(key)));
}

void ModelMatrices::resolve_space(const std::optional<Space>& declared_space, Model& model) {
  model.space = resolve_states(files_, declared_space, model.warnings);
}

ModelMatrices::LoadedMatrix::LoadedMatrix(MatrixFile file, const std::string& key, const Space& states, bool is_exact)
    : space{get_matrix_shape(key) == MatrixShape::square ? states.pairs() : states},
      state_indices{match_states(file, states)} {
  const bool is_stochastic = key == "kernel" || key == "proposal";
  if (!is_exact && (is_stochastic || key == "target")) {
    coarse_file = infer_implicit_rounding(file);
  }
  if (coarse_file && is_stochastic && compute_row_sum_error(file.values) > get_double_error()) {
    file = std::move(*coarse_file);
    coarse_file.reset();
  }
  apply_interpretation(interpreter.emplace(std::move(file), key, is_exact).get_preferred_interpretation());
  if (errors || !interpreter->is_rounded() || (key != "kernel" && key != "target")) {
    interpreter.reset();
  }
}

void ModelMatrices::LoadedMatrix::apply_interpretation(MatrixInterpretation interpretation) {
  if (interpretation.errors) {
    relative_error = hastings::compute_relative_error(interpretation.values, *interpretation.errors);
    errors = to_measure(std::move(*interpretation.errors), state_indices, space);
  }
  values = to_measure(std::move(interpretation.values), state_indices, space);
  input = std::move(interpretation.input);
  warning = std::move(interpretation.warning);
  has_recovered_fractions = interpretation.has_recovered_fractions;
}

Measure ModelMatrices::take_measure(const std::string& key, const Model& model) {
  MatrixFile& file = files_.at(key);
  return run_with_location(Location{file.location}, key, [&] {
    return std::exchange(
        loaded_matrices_.try_emplace(key, std::move(file), key, model.space, is_exact_).first->second.values,
        Measure{});
  });
}

Kernel ModelMatrices::take_kernel(const std::string& key, const Model& model) {
  return to_kernel(take_measure(key, model));
}

void ModelMatrices::set_rounding(const std::map<std::string, LoadedMatrix>& matrices, Rounding& rounding) {
  rounding = {.target = {}, .kernel = {}, .max_tolerance = rounding.max_tolerance};
  for (const auto& [key, matrix] : matrices) {
    rounding.relative_error = std::max(rounding.relative_error, matrix.relative_error);
    if (matrix.input) {
      rounding.inputs.push_back(*matrix.input);
    }
    if (matrix.errors && key == "target") {
      rounding.target = matrix.errors;
    } else if (matrix.errors && (key == "kernel" || key == "proposal")) {
      rounding.kernel = to_kernel(*matrix.errors);
    }
  }
}

bool ModelMatrices::has_exact_proof(const Model& model) const {
  const Verdict verdict = check_invariance(model);
  if (!verdict.holds() || !verdict.is_exact()) {
    return false;
  }
  // Recovered fractions prove nothing about modes that are connected only by zeros that may be rounded.
  const bool has_fractions =
      std::ranges::any_of(loaded_matrices_, [](const auto& entry) { return entry.second.has_recovered_fractions; });
  const bool has_uncertain_zeros = std::ranges::any_of(model.rounding.inputs, &RoundedInput::has_uncertain_zeros);
  return !has_fractions || (!can_underflow_between_modes(*model.kernel, *model.target, model.rounding) &&
                            (!has_uncertain_zeros || is_irreducible(*model.kernel, *model.target).holds()));
}

bool ModelMatrices::try_rounded_interpretations(Model& model, bool uses_coarse_files) {
  Model rounded_model = model;
  std::map<std::string, LoadedMatrix> rounded_matrices = loaded_matrices_;
  for (auto& [key, matrix] : rounded_matrices) {
    if (uses_coarse_files && matrix.coarse_file) {
      matrix.interpreter.emplace(std::move(*matrix.coarse_file), key, false);
    }
    if (!matrix.interpreter) {
      continue;
    }
    matrix.apply_interpretation(matrix.interpreter->get_rounded_interpretation());
    if (key == "kernel") {
      rounded_model.kernel = to_kernel(matrix.values);
    } else {
      rounded_model.target = matrix.values;
    }
  }
  set_rounding(rounded_matrices, rounded_model.rounding);
  if (check_invariance(rounded_model).fails()) {
    return false;
  }
  model = std::move(rounded_model);
  loaded_matrices_ = std::move(rounded_matrices);
  return true;
}

void ModelMatrices::resolve_rounding(Model& model) {
  set_rounding(loaded_matrices_, model.rounding);
  if (model.kernel && model.target) {
    const bool has_other_interpretation =
        std::ranges::any_of(loaded_matrices_, [](const auto& entry) { return entry.second.interpreter.has_value(); });
    const bool has_coarse_file =
        std::ranges::any_of(loaded_matrices_, [](const auto& entry) { return entry.second.coarse_file.has_value(); });
    const bool is_resolved =
        has_other_interpretation && (has_exact_proof(model) || try_rounded_interpretations(model, false));
    if (!is_resolved && has_coarse_file && check_invariance(model).fails()) {
      try_rounded_interpretations(model, true);
    }
  }
  for (const auto& [key, matrix] : loaded_matrices_) {
    if (!matrix.warning.empty()) {
      model.warnings.push_back(matrix.warning);
    }
  }
}

}  // namespace hastings
