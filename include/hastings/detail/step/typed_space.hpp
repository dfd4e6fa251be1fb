// The spaces on which steps are checked. Each fixes the C++ type of its states, shown here for doubles:
//
//   Interval                                double
//   IntegerSpace                            int
//   RealSpace, SimplexSpace, OrderedSpace   std::vector<double>
//   IntegerVectorSpace                      std::vector<int>
//   a std::tuple of spaces                  the std::tuple of their states
//   UnionSpace                              the common state type of its parts
//
// An invalid space throws InputError.
#pragma once

#include <concepts>
#include <cstdint>
#include <hastings/detail/step/state_traits.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace hastings {
namespace detail {

/// `function` names the caller in error messages.
StateLayout make_block_layout(const char* function, StateBlock::Kind kind, std::int64_t count, const Interval& range);
StateLayout multiply_layouts(const std::vector<StateLayout>& factors);
StateLayout concatenate_layouts(const std::vector<StateLayout>& parts);

struct FieldType {
  bool is_integer;
  std::optional<std::size_t> fixed_size;
};
void validate_field_types(const StateLayout& layout, const std::vector<FieldType>& fields);

/// Omits the empty blocks.
StateSpace make_state_space(StateLayout layout);

}  // namespace detail

/// A space whose states have the type `StateType` on doubles.
template <class StateType>
class TypedSpace {
 public:
  using State = StateType;

  explicit TypedSpace(detail::StateLayout layout) : layout_{std::move(layout)} {}
  [[nodiscard]] const detail::StateLayout& get_layout() const { return layout_; }

 private:
  detail::StateLayout layout_;
};

/// `count` reals, each in `range`. `count` may be 0.
struct RealSpace : TypedSpace<std::vector<double>> {
  explicit RealSpace(std::integral auto count, const Interval& range = {})
      : TypedSpace{
            detail::make_block_layout("RealSpace", StateBlock::Kind::real, static_cast<std::int64_t>(count), range)} {}
};

/// One integer from `first` to `last`, inclusive.
struct IntegerSpace : TypedSpace<int> {
  IntegerSpace(int first, int last)
      : TypedSpace{
            detail::make_block_layout("IntegerSpace", StateBlock::Kind::integer, 1, Interval::closed(first, last))} {}
};

/// `count` integers, each from `first` to `last`, inclusive.
struct IntegerVectorSpace : TypedSpace<std::vector<int>> {
  IntegerVectorSpace(std::integral auto count, int first, int last)
      : TypedSpace{detail::make_block_layout("IntegerVectorSpace", StateBlock::Kind::integer,
                                             static_cast<std::int64_t>(count), Interval::closed(first, last))} {}
};

/// `count` positive reals with sum 1.
struct SimplexSpace : TypedSpace<std::vector<double>> {
  explicit SimplexSpace(std::integral auto count)
      : TypedSpace{detail::make_block_layout("SimplexSpace", StateBlock::Kind::simplex,
                                             static_cast<std::int64_t>(count), {})} {}
};

/// `count` increasing reals in `range`.
struct OrderedSpace : TypedSpace<std::vector<double>> {
  explicit OrderedSpace(std::integral auto count, const Interval& range = {})
      : TypedSpace{detail::make_block_layout("OrderedSpace", StateBlock::Kind::ordered,
                                             static_cast<std::int64_t>(count), range)} {}
};

namespace detail {

/// The constraint excludes a Target, whose deduction guides are also tried when it is copied.
template <class AnySpace>
auto make_typed_space(const AnySpace& space) requires(!requires { &AnySpace::log_density; }) {
  if constexpr (std::same_as<AnySpace, Interval>) {
    return TypedSpace<double>{make_block_layout("Interval", StateBlock::Kind::real, 1, space)};
  } else if constexpr (is_tuple<AnySpace>) {
    return std::apply(
        [](const auto&... factors) {
          return TypedSpace<std::tuple<typename decltype(detail::make_typed_space(factors))::State...>>{
              multiply_layouts({detail::make_typed_space(factors).get_layout()...})};
        },
        space);
  } else {
    static_assert(
        requires { space.get_layout(); },
        "a space must be an Interval, a RealSpace, IntegerSpace, IntegerVectorSpace, SimplexSpace, "
        "OrderedSpace or UnionSpace, or a std::tuple of spaces");
    return TypedSpace<typename AnySpace::State>{space};
  }
}

template <class AnySpace>
using SpaceState = typename decltype(detail::make_typed_space(std::declval<AnySpace>()))::State;

}  // namespace detail

/// The disjoint union of spaces with one state type. Any two must differ in the length of a vector, or have disjoint
/// ranges for an integer, such as a model index.
template <class State>
struct UnionSpace : TypedSpace<State> {
  template <class... Spaces>
  explicit UnionSpace(const Spaces&... parts)
      : TypedSpace<State>{detail::concatenate_layouts({detail::make_typed_space(parts).get_layout()...})} {
    static_assert((std::same_as<detail::SpaceState<Spaces>, State> && ...),
                  "the parts of a UnionSpace must have the same state type");
  }
  template <class AnySpace>
  explicit UnionSpace(const std::vector<AnySpace>& parts) : TypedSpace<State>{concatenate_parts(parts)} {}

 private:
  template <class AnySpace>
  static detail::StateLayout concatenate_parts(const std::vector<AnySpace>& parts) {
    std::vector<detail::StateLayout> layouts;
    layouts.reserve(parts.size());
    for (const AnySpace& part : parts) {
      layouts.push_back(UnionSpace{part}.get_layout());
    }
    return detail::concatenate_layouts(layouts);
  }
};
/// `Element` is `First` itself, unless that is a vector of spaces.
template <class First, class... Rest>
UnionSpace(const First&, const Rest&...)
    -> UnionSpace<detail::SpaceState<typename detail::FieldTraits<First>::Element>>;

/// `space` with states of the type `State`, such as Eigen::VectorXd or std::array<double, 3>.
template <class State>
TypedSpace<State> cast_space(const auto& space) {
  std::vector<detail::FieldType> fields;
  detail::RebindState<State, double> state{};
  detail::visit_fields(state, [&]<class Field>(const Field& /*field*/) {
    fields.push_back({detail::IntegerField<Field>, detail::FieldTraits<Field>::fixed_size});
  });
  TypedSpace<State> result{detail::make_typed_space(space).get_layout()};
  detail::validate_field_types(result.get_layout(), fields);
  return result;
}

}  // namespace hastings
