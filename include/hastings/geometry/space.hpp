// Named state spaces. S is R^d; an integer or label coordinate is a real coordinate that takes finitely many values. S
// x S has 2d coordinates: those of the current state, then those of the proposed state, whose names are primed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/detail/expression/parser.hpp>
#include <hastings/expression/expression.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

struct Coordinate {
  enum class Kind : std::uint8_t { real, integer, label };

  static Coordinate real(std::string name);
  static Coordinate integer(std::string name, std::int64_t first, std::int64_t last);
  static Coordinate labelled(std::string name, std::vector<std::string> labels);
  /// Parses "x", "k in 0..5" or "sky in {rain, sun}".
  static Coordinate parse(std::string_view text, const Parameters& parameters = {});

  [[nodiscard]] bool is_finite() const { return kind != Kind::real; }
  /// The number of values of a finite coordinate.
  [[nodiscard]] std::size_t get_value_count() const { return static_cast<std::size_t>(last - first) + 1; }
  friend bool operator==(const Coordinate&, const Coordinate&) = default;

  std::string name;
  Kind kind = Kind::real;
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::vector<std::string> labels;
};

class Space {
 public:
  /// The real line, with the coordinate x.
  Space() : Space{make_real(1)} {}
  explicit Space(std::vector<Coordinate> coordinates);
  /// R^d, with the coordinates x, or x1, x2, .... It is unnamed, so it is compatible with any named space of the same
  /// size.
  static Space make_real(std::size_t dimension);

  /// S x S.
  [[nodiscard]] Space pairs() const;
  /// S, given S or S x S.
  [[nodiscard]] Space get_state_space() const;
  [[nodiscard]] bool is_pair_space() const { return is_pair_space_; }
  /// The number of coordinates, primed ones included.
  [[nodiscard]] std::size_t size() const { return get_state_size() * (is_pair_space_ ? 2 : 1); }
  [[nodiscard]] std::size_t get_state_size() const { return shared_data_->coordinates.size(); }

  [[nodiscard]] const Coordinate& get_coordinate(std::size_t i) const {
    return shared_data_->coordinates[i % get_state_size()];
  }
  /// The unprimed names, then the primed names, for both S and S x S.
  [[nodiscard]] const std::vector<std::string>& get_names() const { return shared_data_->names; }
  /// The indices of the integer and label coordinates.
  [[nodiscard]] std::vector<std::size_t> get_finite_coordinates() const;
  [[nodiscard]] bool is_finite() const { return get_finite_coordinates().size() == size(); }

  /// A coordinate, with or without a prime, for use in formulas.
  [[nodiscard]] Expression operator[](std::string_view name) const;
  /// The index of `label` in the declared list of `coordinate_name`, which is its value as a coordinate.
  [[nodiscard]] Rational get_label_index(std::string_view coordinate_name, std::string_view label) const;
  [[nodiscard]] SymbolTable make_symbol_table(Parameters parameters = {}) const;

  /// The space that `a` and `b` share. Throws InputError if they are incompatible.
  friend Space get_common_space(const Space& a, const Space& b);

 private:
  struct SharedData {
    std::vector<Coordinate> coordinates;
    std::vector<std::string> names;
  };
  [[nodiscard]] std::size_t find_coordinate_index(std::string_view name) const;

  std::shared_ptr<const SharedData> shared_data_;
  bool is_pair_space_ = false;
  bool is_named_ = true;
};

}  // namespace hastings
