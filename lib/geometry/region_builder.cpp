// Intersection of regions, and restoration of their normal form.
#include <algorithm>
#include <hastings/detail/geometry/region.hpp>
#include <utility>

#include "double_description.hpp"
#include "exact/work_budget.hpp"

namespace hastings {
namespace {

/// The faces of a full-dimensional polyhedron, each identified by the rows that are tight on all of it.
class FaceIncidence {
 public:
  FaceIncidence(const std::vector<Constraint>& rows, const Generators& generators)
      : generators_{generators}, jointly_tight_rows_(rows.size(), RowSet{}.set()) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      strict_rows_.set(row, rows[row].is_strict());
      for (const Generator& generator : generators.extreme_rays) {
        if (generator.tight_rows[row]) {
          jointly_tight_rows_[row] &= generator.tight_rows;
          vertex_tight_rows_.set(row, vertex_tight_rows_[row] || generator.is_vertex());
        }
      }
    }
  }

  /// A row is irredundant if it defines a facet, or if it is strict and excludes a smaller face that no other row
  /// excludes.
  [[nodiscard]] bool is_irredundant(std::size_t row) const {
    for (std::size_t other_row = 0; other_row < jointly_tight_rows_.size(); ++other_row) {
      if (other_row != row && jointly_tight_rows_[row][other_row] && (strict_rows_[other_row] || !strict_rows_[row])) {
        const bool is_larger_face = !jointly_tight_rows_[other_row][row];
        if (is_larger_face || strict_rows_[other_row] != strict_rows_[row] || other_row < row) {
          return false;
        }
      }
    }
    return vertex_tight_rows_[row];
  }

  /// The upper (`direction` 1) or lower (`direction` -1) endpoint of the range of `entry`.
  [[nodiscard]] End compute_range_endpoint(std::size_t entry, int direction) const {
    const auto is_unbounded_ray = [&](const Generator& g) {
      return !g.is_vertex() && g.entries[entry].get_sign() == direction;
    };
    if (std::ranges::any_of(generators_.extreme_rays, is_unbounded_ray) ||
        std::ranges::any_of(generators_.lines, [&](const Generator& g) { return !g.entries[entry].is_zero(); })) {
      return {};
    }
    End result;
    for (const Generator& generator : generators_.extreme_rays) {
      const Rational& value = generator.entries[entry];
      if (generator.is_vertex() &&
          (!result.is_bounded() || (direction > 0 ? value > result.value : value < result.value))) {
        result = End::closed(value);
      }
    }
    RowSet excluding_rows = strict_rows_;
    for (const Generator& generator : generators_.extreme_rays) {
      if (generator.entries[entry] == (generator.is_vertex() ? result.value : Rational{})) {
        excluding_rows &= generator.tight_rows;
      }
    }
    result.kind = excluding_rows.any() ? End::Kind::open : End::Kind::closed;
    return result;
  }

 private:
  const Generators& generators_;
  std::vector<RowSet> jointly_tight_rows_;
  RowSet strict_rows_;
  RowSet vertex_tight_rows_;
};

bool is_tighter(const End& candidate, const End& current, int direction) {
  if (!candidate.is_bounded() || !current.is_bounded()) {
    return candidate.is_bounded();
  }
  const auto order = direction > 0 ? candidate.value <=> current.value : current.value <=> candidate.value;
  return std::is_lt(order) || (std::is_eq(order) && candidate.is_open() && !current.is_open());
}

}  // namespace

class Region::Builder {
 public:
  Builder(Region initial_region, Resolution resolution)
      : region_{std::move(initial_region)},
        resolution_{resolution},
        is_empty_{!resolution.is_significant(region_.flat_)} {
    charge_work(region_.size() + region_.non_axis_aligned_faces_.size() + 2, 60);
  }

  void add_constraint(Constraint constraint) {
    charge_work(constraint.form.get_terms().size() + 1, 50);
    if (is_empty_) {
      return;
    }
    constraint.form = region_.flat_.restrict_form(std::move(constraint.form));
    if (constraint.form.is_constant()) {
      is_empty_ = !constraint.is_satisfied_by_sign(constraint.form.get_constant().get_sign());
    } else if (constraint.is_equality()) {
      add_equation(constraint.form);
    } else if (constraint.form.get_terms().size() == 1) {
      const auto& [variable, coefficient] = constraint.get_last_term();
      const End end{-constraint.form.get_constant() / coefficient,
                    constraint.is_strict() ? End::Kind::open : End::Kind::closed};
      add_range(variable, coefficient.get_sign() > 0 ? Interval{end, {}} : Interval{{}, end});
    } else {
      add_non_axis_aligned_face(std::move(constraint));
    }
  }

  void add_range(std::size_t variable, const Interval& range) {
    if (is_empty_) {
      return;
    }
    if (const Affine* formula = region_.flat_.get_formula(variable); formula != nullptr && formula->is_constant()) {
      is_empty_ = !range.contains(formula->get_constant());
      return;
    }
    if (!region_.flat_.is_free(variable)) {
      for (Constraint& bound : Constraint::make_bounds(*region_.flat_.get_formula(variable), range)) {
        add_constraint(std::move(bound));
      }
      return;
    }
    auto& [lower, upper] = region_.bounds_[variable];
    if (is_tighter(range.lower, lower, -1)) {
      lower = range.lower;
      changed_coordinates_.set(variable);
    }
    if (is_tighter(range.upper, upper, 1)) {
      upper = range.upper;
      changed_coordinates_.set(variable);
    }
    if (lower.is_bounded() && upper.is_bounded() && lower.value >= upper.value) {
      is_empty_ = lower.value > upper.value || lower.is_open() || upper.is_open() ||
                  !resolution_.is_face_significant(region_.flat_, variable);
      add_constraint(Constraint::make_equality(Affine::make_variable(variable) - lower.value));
    }
  }

  std::optional<Region> build_region() && {
    while (!is_empty_ && changed_coordinates_.any() && !restore_normal_form()) {
    }
    return is_empty_ ? std::nullopt : std::optional{std::move(region_)};
  }

 private:
  void mark_changed(const Affine& form) {
    for (const Affine::Term& term : form.get_terms()) {
      changed_coordinates_.set(term.variable);
    }
  }

  void add_non_axis_aligned_face(Constraint constraint) {
    const Rational scale = abs(1 / constraint.get_last_term().coefficient);
    constraint.form = scale * std::move(constraint.form);
    const auto iterator = std::ranges::lower_bound(region_.non_axis_aligned_faces_, constraint);
    if ((iterator == region_.non_axis_aligned_faces_.end() || *iterator != constraint) &&
        !is_decided_by_box(constraint)) {
      mark_changed(constraint.form);
      region_.non_axis_aligned_faces_.insert(iterator, std::move(constraint));
    }
  }

  /// Whether the bounding box implies `constraint`, or intersects it in an empty or negligible set, which sets
  /// `is_empty_`.
  bool is_decided_by_box(const Constraint& constraint) {
    const auto [lower, upper] = region_.compute_enclosure(constraint.form);
    if (upper.is_bounded() && upper.value.get_sign() <= 0) {
      is_empty_ = is_empty_ || upper.is_open() || !constraint.is_satisfied_by_sign(upper.value.get_sign()) ||
                  !resolution_.is_face_significant(region_.flat_, constraint.get_last_term().variable);
    }
    return is_empty_ ||
           (lower.is_bounded() && (constraint.is_satisfied_by_sign(lower.value.get_sign()) || lower == End::open(0)));
  }

  /// Eliminates the last variable of `form` = 0, and adds the constraints on that variable again in the remaining ones.
  void add_equation(const Affine& form) {
    const std::size_t pivot = form.get_terms().back().variable;
    if (!resolution_.is_face_significant(region_.flat_, pivot)) {
      is_empty_ = true;
      return;
    }
    region_.flat_ = region_.flat_.intersect_with_hyperplane(form);
    const Interval range = std::exchange(region_.bounds_[pivot], {});
    changed_coordinates_.set(pivot);
    std::vector<Constraint> affected_constraints;
    for (Constraint& constraint : std::exchange(region_.non_axis_aligned_faces_, {})) {
      const bool is_affected = !constraint.form.get_coefficient(pivot).is_zero();
      if (is_affected) {
        mark_changed(constraint.form);
      }
      (is_affected ? affected_constraints : region_.non_axis_aligned_faces_).push_back(std::move(constraint));
    }
    add_range(pivot, range);
    for (Constraint& constraint : affected_constraints) {
      add_constraint(std::move(constraint));
    }
  }

  /// Restores the normal form in the changed coordinates. Returns false if it found an equation, and must be called
  /// again.
  bool restore_normal_form() {
    std::erase_if(region_.non_axis_aligned_faces_, [&](const Constraint& constraint) {
      const auto is_changed = [&](const Affine::Term& term) { return changed_coordinates_[term.variable]; };
      const bool is_redundant =
          std::ranges::any_of(constraint.form.get_terms(), is_changed) && is_decided_by_box(constraint);
      if (is_redundant) {
        mark_changed(constraint.form);
      }
      return is_redundant;
    });
    region_.implied_lower_bounds_ &= ~changed_coordinates_;
    region_.implied_upper_bounds_ &= ~changed_coordinates_;
    return is_empty_ ||
           std::ranges::all_of(group_coupled_coordinates(region_), [&](const std::vector<std::size_t>& group) {
             return std::ranges::none_of(group, [&](std::size_t i) { return changed_coordinates_[i]; }) ||
                    normalize_group(group);
           });
  }

  bool normalize_group(const std::vector<std::size_t>& group) {
    std::vector<Constraint> rows;
    rows.reserve(2 * group.size() + region_.non_axis_aligned_faces_.size());
    for (const std::size_t i : group) {
      const auto& [lower, upper] = region_.bounds_[i];
      if (lower.is_bounded()) {
        rows.push_back(Constraint::make_lower_bound(Affine::make_variable(i), lower));
      }
      if (upper.is_bounded()) {
        rows.push_back(Constraint::make_upper_bound(Affine::make_variable(i), upper));
      }
    }
    const auto is_in_group = [&](const Constraint& c) {
      return std::ranges::binary_search(group, c.get_last_term().variable);
    };
    std::ranges::copy_if(region_.non_axis_aligned_faces_, std::back_inserter(rows), is_in_group);
    // The bounding box is the quickest start, but has 2^n vertices. In many coordinates, the other faces and the lower
    // bounds come first, which suffices for a simplex or for ordered coordinates.
    if (constexpr std::size_t max_box_dimension = 7; group.size() > max_box_dimension) {
      std::ranges::stable_sort(rows, {}, [](const Constraint& row) {
        return row.form.get_terms().size() > 1 ? -2 : -row.get_last_term().coefficient.get_sign();
      });
    }

    const Generators generators = compute_generators(rows, group);
    charge_work(rows.size() * (generators.extreme_rays.size() + rows.size() + 4), 20);
    if (!has_interior(rows, generators)) {
      return false;
    }
    const FaceIncidence faces{rows, generators};
    for (std::size_t entry = 1; entry <= group.size(); ++entry) {
      const std::size_t i = group[entry - 1];
      region_.bounds_[i] = {faces.compute_range_endpoint(entry, -1), faces.compute_range_endpoint(entry, 1)};
      region_.implied_lower_bounds_.set(i);
      region_.implied_upper_bounds_.set(i);
      changed_coordinates_.reset(i);
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto& [variable, coefficient] = rows[row].get_last_term();
      const bool is_bound = rows[row].form.get_terms().size() == 1;
      if (is_bound && faces.is_irredundant(row)) {
        (coefficient.get_sign() > 0 ? region_.implied_lower_bounds_ : region_.implied_upper_bounds_).reset(variable);
      } else if (!is_bound && !faces.is_irredundant(row)) {
        std::erase(region_.non_axis_aligned_faces_, rows[row]);
      }
    }
    return true;
  }

  /// If false, the region is empty, or some row holds as an equation, which is then added.
  bool has_interior(const std::vector<Constraint>& rows, const Generators& generators) {
    is_empty_ = std::ranges::none_of(generators.extreme_rays, &Generator::is_vertex);
    RowSet always_tight_rows = RowSet{}.set();
    for (const Generator& generator : generators.extreme_rays) {
      always_tight_rows &= generator.tight_rows;
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (always_tight_rows[row]) {
        add_constraint(Constraint::make_equality(rows[row].form));
      }
    }
    return !is_empty_ && always_tight_rows.none();
  }

  Region region_;
  Resolution resolution_;
  bool is_empty_;
  CoordinateSet changed_coordinates_;
};

std::optional<Region> Region::intersect_with(std::span<const Constraint> constraints, Resolution resolution) const {
  Builder builder{*this, resolution};
  for (const Constraint& constraint : constraints) {
    builder.add_constraint(constraint);
  }
  return std::move(builder).build_region();
}

std::optional<Region> Region::intersect_with(const Box& box) const {
  Builder builder{*this, {}};
  for (std::size_t i = 0; i < box.size(); ++i) {
    builder.add_range(i, box[i]);
  }
  return std::move(builder).build_region();
}

std::optional<Region> Region::intersect_with(const Region& other, std::size_t shift, Resolution resolution) const {
  charge_work(other.size(), 15);
  // Most candidates from a spatial index only touch this region, which the bounding boxes detect.
  for (std::size_t i = 0; i < other.size(); ++i) {
    const std::size_t shifted_index = i + shift < size() ? i + shift : (i + shift) % size();
    const auto is_before = [&](const End& upper, const End& lower) {
      return upper.is_bounded() && lower.is_bounded() &&
             (upper.value == lower.value ? !resolution.is_face_significant(flat_, shifted_index)
                                         : upper.value < lower.value);
    };
    if (flat_.is_free(shifted_index) && other.flat_.is_free(i) &&
        (is_before(bounds_[shifted_index].upper, other.bounds_[i].lower) ||
         is_before(other.bounds_[i].upper, bounds_[shifted_index].lower))) {
      return std::nullopt;
    }
  }
  const Renaming renaming = [shift, coordinate_count = size()](std::size_t i) {
    return (i + shift) % coordinate_count;
  };
  Builder builder{*this, resolution};
  for (std::size_t i = 0; i < other.size(); ++i) {
    const Affine* formula = other.flat_.get_formula(i);
    const Affine* existing_formula = flat_.get_formula(renaming(i));
    if (formula == nullptr) {
      builder.add_range(renaming(i), other.bounds_[i]);
    } else if (existing_formula == nullptr || (shift == 0 ? *existing_formula != *formula
                                                          : *existing_formula != formula->rename_variables(renaming))) {
      builder.add_constraint(
          Constraint::make_equality(Affine::make_variable(renaming(i)) - formula->rename_variables(renaming)));
    }
  }
  for (const Constraint& constraint : other.non_axis_aligned_faces_) {
    builder.add_constraint({constraint.form.rename_variables(renaming), constraint.kind});
  }
  return std::move(builder).build_region();
}

}  // namespace hastings
