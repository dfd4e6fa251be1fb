#include "matrix_states.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "geometry/notation.hpp"
#include "matrix_formats.hpp"

namespace hastings {
namespace {

using Labels = std::vector<std::string>;

/// Whether the labels are 0, 1, ... or 1, 2, ... or V1, V2, ..., in any order.
bool are_indices(const Labels& labels) {
  const std::int64_t range_start = find_range_start(labels).value_or(-1);
  return range_start == 0 || range_start == 1;
}

/// Whether the labels of `file` are only row indices.
bool has_index_labels(const MatrixFile& file) {
  return file.label_kind != LabelKind::values && are_indices(file.labels);
}

/// The state labels, from `declared_space` or else from the labels of `files`; nullopt if neither provides them.
std::optional<std::set<std::string>> collect_state_labels(const MatrixFiles& files,
                                                          const std::optional<Space>& declared_space) {
  if (declared_space) {
    const Labels& labels = declared_space->get_coordinate(0).labels;
    return std::set<std::string>{labels.begin(), labels.end()};
  }
  std::set<std::string> labels;
  for (const auto& [key, file] : files) {
    if (!has_index_labels(file)) {
      labels.insert(file.labels.begin(), file.labels.end());
    }
  }
  return labels.empty() ? std::nullopt : std::optional{std::move(labels)};
}

/// Whether all labels are integers, and one of them is a value of the declared integer coordinate.
bool overlaps_integer_range(const Labels& labels, const std::optional<Space>& declared_space) {
  if (!declared_space ||
      !std::ranges::all_of(labels, [](const auto& label) { return parse_integer_label(label).has_value(); })) {
    return false;
  }
  const Coordinate& coordinate = declared_space->get_coordinate(0);
  return coordinate.kind == Coordinate::Kind::integer && std::ranges::any_of(labels, [&](const std::string& label) {
           const std::int64_t value = parse_integer_label(label).value();
           return coordinate.first <= value && value <= coordinate.last;
         });
}

/// Whether a comment of another file has the same labels as `candidate`. Identical phrases are treated as prose, not
/// labels.
bool is_in_other_file(const HeaderCandidate& candidate, const MatrixFile& file, const MatrixFiles& files) {
  const auto has_same_labels = [&](const HeaderCandidate& other_candidate) {
    return std::ranges::is_permutation(candidate.labels, other_candidate.labels) &&
           (candidate.has_simple_labels || candidate.labels != other_candidate.labels);
  };
  return std::ranges::any_of(files, [&](const MatrixFiles::value_type& entry) {
    return &entry.second != &file && std::ranges::any_of(entry.second.header_candidates, has_same_labels);
  });
}

/// A comment is a header if it contains indices or declared state labels. If neither `declared_space` nor `files`
/// provides labels, it is a header if it is delimited like one, or if another file has the same labels.
void resolve_comment_labels(MatrixFile& file, const MatrixFiles& files, const std::optional<Space>& declared_space,
                            std::vector<std::string>& warnings) {
  const std::optional<std::set<std::string>> state_labels = collect_state_labels(files, declared_space);
  const auto is_header = [&](const HeaderCandidate& candidate) {
    if (are_indices(candidate.labels) || overlaps_integer_range(candidate.labels, declared_space)) {
      return true;
    }
    if (!state_labels) {
      return (candidate.is_delimited && candidate.has_simple_labels) || is_in_other_file(candidate, file, files);
    }
    const auto match_count = std::ranges::count_if(
        candidate.labels, [&](const std::string& label) { return state_labels->contains(label); });
    return match_count >= (candidate.is_delimited ? 1 : std::ssize(candidate.labels));
  };
  const auto header = std::ranges::find_if(file.header_candidates, is_header);
  if (header == file.header_candidates.end()) {
    return;
  }
  file.labels = header->labels;
  file.length_ambiguity.reset();
  file.may_have_zero_header = false;
  if (find_range_start(file.labels) && !std::ranges::is_sorted(file.labels, {}, parse_integer_label)) {
    warnings.push_back(fmt::format("{}: the comment that starts with {} is read as a header, which reorders the states",
                                   file.location.file, quote_text(file.labels.front())));
  }
}

void drop_zero_header(MatrixFile& file) {
  file.row_lines.erase(file.row_lines.begin());
  --file.values.row_count;
  for (Atom& entry : file.values.entries) {
    --entry.from;
  }
}

void resolve_lengths(MatrixFiles& files, const std::optional<Space>& declared_space,
                     std::vector<std::string>& warnings) {
  std::optional<std::size_t> state_count;
  for (const auto& [key, file] : files) {
    state_count = file.length_ambiguity ? state_count : file.values.row_count;
  }
  if (declared_space) {
    state_count = declared_space->get_coordinate(0).get_value_count();
  }
  for (auto& [key, file] : files) {
    if (file.may_have_zero_header && state_count == file.values.row_count - 1) {
      warnings.push_back(fmt::format("{}: the first 0 is read as a header, since there are {} states",
                                     file.location.to_string(), *state_count));
      drop_zero_header(file);
    } else if (file.length_ambiguity &&
               (!state_count || (!file.may_have_zero_header && state_count > file.values.row_count))) {
      throw InputError{*file.length_ambiguity};
    }
  }
}

Space infer_space(const MatrixFiles& files, std::vector<std::string>& warnings) {
  if (files.empty()) {
    return Space{{Coordinate::real("x")}};
  }
  // Names and values take precedence over other integers, and a matrix over a vector.
  const auto has_no_values = [](const MatrixFile& file) {
    return file.labels.empty() || file.label_kind == LabelKind::row_numbers ||
           (has_index_labels(file) && !Rational::parse(file.labels.front()));
  };
  const auto get_rank = [&](const MatrixFiles::value_type& entry) {
    const MatrixFile& file = entry.second;
    return std::tuple{has_no_values(file), has_index_labels(file), file.values.column_count == 1};
  };
  const auto& [key, file] = *std::ranges::min_element(files, {}, get_rank);
  const Labels& labels = file.labels;
  if (has_no_values(file)) {
    for (const auto& [other_key, other_file] : files) {
      if (other_file.label_kind == LabelKind::row_numbers) {
        warnings.push_back(
            fmt::format("{}: the unnamed first column is read as R's row numbers, so x is in 0..{}; name the column to "
                        "keep its values",
                        other_file.location.file, other_file.labels.size() - 1));
      }
    }
    return make_finite_space(file.values.row_count);
  }
  if (const std::optional<std::int64_t> range_start = find_range_start(labels);
      range_start && Rational::parse(labels.front())) {
    return Space{{Coordinate::integer("x", *range_start, *range_start + std::ssize(labels) - 1)}};
  }
  const std::string name = std::ranges::find(labels, "x") == labels.end() ? "x" : "state";
  return run_with_location(file.location, key, [&] { return Space{{Coordinate::labelled(name, labels)}}; });
}

}  // namespace

Space resolve_states(MatrixFiles& files, const std::optional<Space>& declared_space,
                     std::vector<std::string>& warnings) {
  for (auto& [key, file] : files) {
    if (!file.header_candidates.empty()) {
      resolve_comment_labels(file, files, declared_space, warnings);
    }
  }
  resolve_lengths(files, declared_space, warnings);
  return declared_space ? *declared_space : infer_space(files, warnings);
}

std::vector<PointId> match_states(const MatrixFile& file, const Space& space) {
  const std::shared_ptr<const PointTable> states = make_state_table(space, file.values.row_count);
  std::vector<PointId> result(states->size());
  std::iota(result.begin(), result.end(), 0);
  if (file.labels.empty()) {
    return result;
  }
  const Coordinate& coordinate = space.get_coordinate(0);
  std::map<std::string, PointId> index_by_label;
  for (PointId id = 0; id < states->size(); ++id) {
    index_by_label.emplace(format_coordinate_value(coordinate, states->get_coordinate(id, 0)), id);
  }
  const auto unknown_label =
      std::ranges::find_if(file.labels, [&](const std::string& label) { return !index_by_label.contains(label); });
  if (unknown_label != file.labels.end()) {
    // Integers cannot be the values of a coordinate whose labels are all names.
    const std::optional<std::int64_t> range_start = find_range_start(file.labels);
    const bool has_only_names = coordinate.kind == Coordinate::Kind::label &&
                                std::ranges::none_of(coordinate.labels, [](const std::string& label) {
                                  return Rational::parse(label).has_value();
                                });
    if (!has_index_labels(file) && !(has_only_names && are_indices(file.labels))) {
      throw InputError{
          fmt::format("the label {} is not a value of {}{}", quote_text(*unknown_label), space.get_names()[0],
                      coordinate.labels.empty() ? fmt::format(", which is in {}..{}", coordinate.first, coordinate.last)
                                                : format_suggestion(*unknown_label, coordinate.labels))};
    }
    std::ranges::transform(file.labels, result.begin(), [&](const std::string& label) {
      return static_cast<PointId>(parse_integer_label(label).value() - range_start.value());
    });
    return result;
  }
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i] = std::exchange(index_by_label.at(file.labels[i]), no_point);
    if (result[i] == no_point) {
      throw InputError{"the label " + quote_text(file.labels[i]) + " is given twice; rename or remove one"};
    }
  }
  return result;
}

}  // namespace hastings
