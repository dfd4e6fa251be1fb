#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/geometry/space.hpp>
#include <set>

#include "exact/whitespace.hpp"

namespace hastings {
namespace {

std::int64_t parse_range_endpoint(std::string_view text, const Parameters& parameters) {
  const auto end = parse_number(text, parameters).to_integer();
  if (!end) {
    throw InputError{"a range endpoint must be an integer of at most 18 digits, got " +
                     quote_text(trim_whitespace(text))};
  }
  return *end;
}

void validate_distinct_names(const std::vector<std::string>& names, std::string_view kind) {
  std::set<std::string_view> unique_names;
  for (const std::string& name : names) {
    if (!unique_names.insert(name).second) {
      throw InputError{fmt::format("the {} {} is given twice; rename or remove one", kind, quote_text(name))};
    }
  }
}

}  // namespace

Coordinate Coordinate::real(std::string name) {
  if (!is_identifier(name)) {
    throw InputError{quote_text(name) + R"( is not a coordinate; write "x", "k in 0..5" or "sky in {rain, sun}")"};
  }
  return {std::move(name), Kind::real, 0, 0, {}};
}

Coordinate Coordinate::integer(std::string name, std::int64_t first, std::int64_t last) {
  Coordinate result = real(std::move(name));
  if (last < first) {
    throw InputError{
        fmt::format("the range {}..{} of {} is empty; put the smaller endpoint first", first, last, result.name)};
  }
  result.kind = Kind::integer;
  result.first = first;
  result.last = last;
  return result;
}

Coordinate Coordinate::labelled(std::string name, std::vector<std::string> labels) {
  if (labels.empty() || std::ranges::find(labels, "") != labels.end()) {
    throw InputError{"a label of " + name + " is missing; list them as in {rain, sun}"};
  }
  validate_distinct_names(labels, "label");
  Coordinate result = integer(std::move(name), 0, std::ssize(labels) - 1);
  result.kind = Kind::label;
  result.labels = std::move(labels);
  return result;
}

Coordinate Coordinate::parse(std::string_view text, const Parameters& parameters) {
  const std::size_t keyword_offset = text.find(" in ");
  if (keyword_offset == std::string_view::npos) {
    return real(std::string{trim_whitespace(text)});
  }
  std::string name{trim_whitespace(text.substr(0, keyword_offset))};
  std::string_view values = trim_whitespace(text.substr(keyword_offset + 4));
  if (values.starts_with('{') && values.ends_with('}')) {
    std::vector<std::string> labels;
    while (values.size() > 1) {
      const std::size_t end = std::min(values.find(',', 1), values.size() - 1);
      labels.emplace_back(trim_whitespace(values.substr(1, end - 1)));
      values.remove_prefix(end);
    }
    return labelled(std::move(name), std::move(labels));
  }
  const std::size_t separator_offset = values.find("..");
  if (separator_offset == std::string_view::npos) {
    throw InputError{quote_text(values) + " is neither a range, as in 0..5, nor a list of labels, as in {rain, sun}"};
  }
  return integer(std::move(name), parse_range_endpoint(values.substr(0, separator_offset), parameters),
                 parse_range_endpoint(values.substr(separator_offset + 2), parameters));
}

Space::Space(std::vector<Coordinate> coordinates) {
  if (coordinates.empty()) {
    throw InputError{"a space must have at least one coordinate, got 0"};
  }
  limits::coordinates.validate_count(coordinates.size());
  std::vector<std::string> names;
  for (const std::string_view suffix : {"", "'"}) {
    for (const Coordinate& coordinate : coordinates) {
      names.push_back(coordinate.name + std::string{suffix});
    }
  }
  validate_distinct_names(names, "coordinate");
  for (const Coordinate& coordinate : coordinates) {
    // A name that is both a label and a label coordinate would make "sky = wind" ambiguous.
    for (const Coordinate& other : coordinates) {
      if (!other.labels.empty() && std::ranges::find(coordinate.labels, other.name) != coordinate.labels.end()) {
        throw InputError{quote_text(other.name) + " is both a label and a label coordinate; rename one"};
      }
    }
  }
  shared_data_ = std::make_shared<const SharedData>(SharedData{std::move(coordinates), std::move(names)});
}

Space Space::make_real(std::size_t dimension) {
  limits::coordinates.validate_count(dimension);
  std::vector<Coordinate> coordinates;
  for (std::size_t i = 1; i <= dimension; ++i) {
    coordinates.push_back(Coordinate::real(dimension == 1 ? "x" : fmt::format("x{}", i)));
  }
  Space result{std::move(coordinates)};
  result.is_named_ = false;
  return result;
}

Space Space::pairs() const {
  if (is_pair_space_) {
    throw InputError{"expected an operand on the state space S, got one on the pair space S x S"};
  }
  Space result = *this;
  result.is_pair_space_ = true;
  return result;
}

Space Space::get_state_space() const {
  Space result = *this;
  result.is_pair_space_ = false;
  return result;
}

std::vector<std::size_t> Space::get_finite_coordinates() const {
  std::vector<std::size_t> result;
  for (std::size_t i = 0; i < size(); ++i) {
    if (get_coordinate(i).is_finite()) {
      result.push_back(i);
    }
  }
  return result;
}

std::size_t Space::find_coordinate_index(std::string_view name) const {
  const auto match = std::ranges::find(get_names(), name);
  if (match == get_names().end()) {
    throw InputError{"unknown coordinate " + quote_text(name) + format_suggestion(name, get_names())};
  }
  return static_cast<std::size_t>(match - get_names().begin());
}

Expression Space::operator[](std::string_view name) const {
  return Expression::make_variable(find_coordinate_index(name));
}

Rational Space::get_label_index(std::string_view coordinate_name, std::string_view label) const {
  const std::vector<std::string>& labels = get_coordinate(find_coordinate_index(coordinate_name)).labels;
  const auto match = std::ranges::find(labels, label);
  if (match == labels.end()) {
    throw InputError{
        fmt::format("{} is not a label of {}{}", quote_text(label), coordinate_name, format_suggestion(label, labels))};
  }
  return match - labels.begin();
}

SymbolTable Space::make_symbol_table(Parameters parameters) const {
  SymbolTable result{{}, std::move(parameters)};
  for (std::size_t i = 0; i < size(); ++i) {
    result.variables.push_back({get_names()[i], {}});
    for (const std::string& label : get_coordinate(i).labels) {
      result.variables[i].labels.emplace(label, result.variables[i].labels.size());
    }
  }
  return result;
}

Space get_common_space(const Space& a, const Space& b) {
  const bool are_compatible = a.shared_data_ == b.shared_data_ || !a.is_named_ || !b.is_named_ ||
                              a.shared_data_->coordinates == b.shared_data_->coordinates;
  if (!are_compatible || a.is_pair_space_ != b.is_pair_space_ || a.size() != b.size()) {
    throw InputError{fmt::format("the operands are on different spaces: ({}) and ({})",
                                 fmt::join(std::span{a.get_names()}.first(a.size()), ", "),
                                 fmt::join(std::span{b.get_names()}.first(b.size()), ", "))};
  }
  return a.is_named_ ? a : b;
}

}  // namespace hastings
