#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/step/typed_space.hpp>
#include <hastings/exact/error.hpp>

namespace hastings::detail {
namespace {

bool is_integer_block(const StateBlock& block) { return block.kind == StateBlock::Kind::integer; }

/// Whether no state has the shape and the integers of both `a` and `b`.
bool are_distinguishable(const StateComponent& a, const StateComponent& b) {
  return !std::ranges::equal(a, b, [](const StateBlock& first, const StateBlock& second) {
    return first.size == second.size && (!is_integer_block(first) || first.size == 0 ||
                                         (first.range.lower.value <= second.range.upper.value &&
                                          second.range.lower.value <= first.range.upper.value));
  });
}

}  // namespace

StateLayout make_block_layout(const char* function, StateBlock::Kind kind, std::int64_t count, const Interval& range) {
  if (const int min_count = kind == StateBlock::Kind::simplex ? 1 : 0; count < min_count) {
    throw InputError{fmt::format("{}: count must be at least {}, got {}", function, min_count, count)};
  }
  const Rational& lower = range.lower.value;
  const Rational& upper = range.upper.value;
  if (kind == StateBlock::Kind::integer && upper < lower) {
    throw InputError{
        fmt::format("{}: last must be at least first = {}, got {}", function, lower.to_string(), upper.to_string())};
  }
  if (kind != StateBlock::Kind::integer && range.is_bounded() && upper <= lower) {
    throw InputError{fmt::format("{}: the upper bound must be greater than the lower bound {}, got {}", function,
                                 lower.to_string(), upper.to_string())};
  }
  return {StateComponent{StateBlock{kind, static_cast<std::size_t>(count), range}}};
}

StateLayout multiply_layouts(const std::vector<StateLayout>& factors) {
  StateLayout product(1);
  for (const StateLayout& factor : factors) {
    for (const StateComponent& prefix : std::exchange(product, {})) {
      for (const StateComponent& suffix : factor) {
        StateComponent& component = product.emplace_back(prefix);
        component.insert(component.end(), suffix.begin(), suffix.end());
      }
    }
  }
  return product;
}

StateLayout concatenate_layouts(const std::vector<StateLayout>& parts) {
  if (parts.empty()) {
    throw InputError{"UnionSpace: parts must have at least 1 element, got 0"};
  }
  StateLayout layout;
  std::vector<std::size_t> part_indices;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (const StateComponent& component : parts[part]) {
      for (std::size_t i = 0; i < layout.size(); ++i) {
        if (!are_distinguishable(layout[i], component)) {
          throw InputError{
              fmt::format("UnionSpace: parts[{}] and parts[{}] must differ in the length of a vector, or have disjoint "
                          "ranges for an integer",
                          part_indices[i], part)};
        }
      }
      layout.push_back(component);
      part_indices.push_back(part);
    }
  }
  return layout;
}

void validate_field_types(const StateLayout& layout, const std::vector<FieldType>& fields) {
  for (const StateComponent& component : layout) {
    if (component.size() != fields.size()) {
      throw InputError{fmt::format("cast_space: State must have {} field(s), got {}", component.size(), fields.size())};
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].is_integer != is_integer_block(component[i])) {
        throw InputError{fmt::format("cast_space: field {} of State must hold {}", i,
                                     fields[i].is_integer ? "double, got int" : "int, got double")};
      }
      if (const std::size_t size = component[i].size; fields[i].fixed_size.value_or(size) != size) {
        throw InputError{
            fmt::format("cast_space: field {} of State must have size {}, got {}", i, size, *fields[i].fixed_size)};
      }
    }
  }
}

StateSpace make_state_space(StateLayout layout) {
  for (StateComponent& component : layout) {
    std::erase_if(component, [](const StateBlock& block) { return block.size == 0; });
  }
  return {std::move(layout)};
}

std::optional<std::size_t> find_component(const StateLayout& layout, std::span<const std::size_t> field_sizes,
                                          std::span<const std::int64_t> integers) {
  std::optional<std::size_t> first_match;
  for (std::size_t index = 0; index < layout.size(); ++index) {
    if (!std::ranges::equal(layout[index], field_sizes, {}, &StateBlock::size)) {
      continue;
    }
    bool is_in_range = true;
    auto integer = integers.begin();
    for (const StateBlock& block : layout[index]) {
      for (std::size_t i = 0; is_integer_block(block) && i < block.size; ++i) {
        is_in_range = block.range.contains(*integer++) && is_in_range;
      }
    }
    if (is_in_range) {
      return index;
    }
    first_match = first_match.value_or(index);
  }
  return first_match;
}

}  // namespace hastings::detail
