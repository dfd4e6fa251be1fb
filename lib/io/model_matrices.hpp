// The matrices and vectors of a model, written inline or in separate files.
#pragma once

#include <filesystem>
#include <hastings/model/model.hpp>
#include <map>
#include <string>

#include "matrix_reader.hpp"
#include "matrix_states.hpp"
#include "rounding.hpp"
#include "toml_source.hpp"

namespace hastings {

/// Each matrix is identified by its key: "target", "joint", "proposal", "kernel" or "reference.NAME".
class ModelMatrices {
 public:
  /// If `is_exact`, no number is treated as rounded.
  explicit ModelMatrices(bool is_exact) : is_exact_{is_exact} {}

  /// Whether the node is an array of numbers or a path, and not a list of pieces.
  static bool is_matrix(const toml::node& node);

  void add_matrix(const std::string& key, const TomlSource& source, const toml::node& node,
                  const std::filesystem::path& base_directory, const Parameters& parameters);
  void add_matrix(const std::string& key, const std::filesystem::path& file);
  [[nodiscard]] bool contains(const std::string& key) const { return files_.contains(key); }

  /// Sets the model's space: see resolve_states.
  void resolve_space(const std::optional<Space>& declared_space, Model& model);

  // Both functions consume the matrix under `key`.
  [[nodiscard]] Measure take_measure(const std::string& key, const Model& model);
  [[nodiscard]] Kernel take_kernel(const std::string& key, const Model& model);
  /// Sets `model.rounding` and adds warnings. If `model.kernel` leaves the target invariant only within their rounding
  /// errors, replaces the exact interpretations of both by the rounded ones.
  void resolve_rounding(Model& model);

 private:
  struct LoadedMatrix {
    LoadedMatrix(MatrixFile file, const std::string& key, const Space& states, bool is_exact);
    void apply_interpretation(MatrixInterpretation interpretation);

    Space space;
    std::vector<PointId> state_indices;
    /// Retained while another interpretation may be needed.
    std::optional<MatrixInterpreter> interpreter;
    /// See infer_implicit_rounding. It is used only if the other interpretations fail.
    std::optional<MatrixFile> coarse_file;
    Measure values;
    std::optional<Measure> errors;
    double relative_error = 0;
    std::optional<RoundedInput> input;
    std::string warning;
    bool has_recovered_fractions = false;
  };

  static void set_rounding(const std::map<std::string, LoadedMatrix>& matrices, Rounding& rounding);
  [[nodiscard]] bool has_exact_proof(const Model& model) const;
  /// Switches to the rounded interpretations and returns true, unless invariance fails with them.
  bool try_rounded_interpretations(Model& model, bool uses_coarse_files);

  bool is_exact_;
  MatrixFiles files_;
  std::map<std::string, LoadedMatrix> loaded_matrices_;
};

}  // namespace hastings
