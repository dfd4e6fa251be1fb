// Times the operations on measures and kernels, on large inputs and on inputs of a tenth of the size.
#include <cmath>
#include <hastings/hastings.hpp>

#include "timing.hpp"

namespace hastings::bench {
namespace {

/// Returns `count` boxes in general position, `count` atoms, and a component on the diagonal.
JointMeasure make_random_joint(std::size_t count) {
  Random random{1};
  const auto draw_coordinate = [&] {
    return Rational{random.draw_index(1'000 * static_cast<std::size_t>(std::sqrt(count))), 500};
  };
  const Space pairs = Space{}.pairs();
  MeasureBuilder builder{pairs};
  for (std::size_t i = 0; i < count; ++i) {
    const Rational x = draw_coordinate();
    const Rational y = draw_coordinate();
    builder
        .add_density(Set{pairs, {x < pairs["x"], pairs["x"] < x + 1, y < pairs["x'"], pairs["x'"] < y + 1}},
                     1 + random.draw_index(9))
        .add_atom({y, x}, 1);
  }
  return JointMeasure{std::move(builder).build()} + on_diagonal(uniform(Interval::open(0, 1)));
}

std::size_t count_stored_pieces(const Measure& measure) {
  return measure.get_pieces().atoms.get_atoms().size() + measure.get_pieces().cells.size();
}

std::size_t count_stored_pieces(const Kernel& kernel) {
  std::size_t count = 0;
  for (const Move& move : kernel.get_moves()) {
    for (const Transitions& part : move.parts) {
      count += part.table->get_pieces().atoms.get_atoms().size() + part.table->get_pieces().cells.size();
    }
  }
  return count;
}

struct Problem {
  Measure target;
  Kernel proposal;
};

std::size_t count_stored_pieces(const Problem& problem) {
  return count_stored_pieces(problem.target) + count_stored_pieces(problem.proposal);
}

/// Returns a target of unaligned overlapping intervals, with a window proposal.
Problem make_interval_problem(std::size_t count) {
  Random random{1};
  const Space line;
  MeasureBuilder builder{line};
  for (std::size_t i = 0; i < count / 10; ++i) {
    const Rational start{random.draw_index(100 * count), 1'000};
    builder.add_density(Interval::open(start, start + 1), 1 + random.draw_index(9));
  }
  return {std::move(builder).build(), proposal(line, {window(line, "x", Rational{1, 2})})};
}

/// Returns a ring with long jumps, whose moves have explicit factors.
Problem make_ring_problem(std::size_t count) {
  Random random{1};
  const Space space{{Coordinate::integer("k", 0, static_cast<std::int64_t>(10 * count - 1))}};
  MeasureBuilder builder{space};
  for (std::size_t i = 0; i < 10 * count; ++i) {
    builder.add_atom({i}, 1 + random.draw_index(999));
  }
  std::vector<MoveDescription> moves;
  for (const int jump : {1, -1, 317, -317}) {
    moves.push_back({.probability = Rational{1, 4}, .to = {space["k'"] == space["k"] + jump}, .factor = 1});
  }
  return {std::move(builder).build(), proposal(space, moves)};
}

/// `operation` returns the number of pieces in its result, or 0 if the result is a number or a verdict.
template <class Input, class Operation>
bool register_operation(const std::string& name, Input (*make_input)(std::size_t), const Operation& operation) {
  return register_benchmark(("operation/" + name).c_str(), [=](benchmark::UserCounters& counters) {
    const auto time_operation = [&](std::size_t count) {
      const Input input = make_input(count);
      counters["pieces_in"] = static_cast<double>(count_stored_pieces(input));
      return measure_seconds([&] { counters["pieces_out"] = static_cast<double>(operation(input)); }, 2);
    };
    const double small_seconds = time_operation(1'000);
    counters["s"] = time_operation(10'000);
    counters["time_ratio"] = counters["s"] / small_seconds;
  });
}

template <class Result>
std::size_t discard_result(const Result& result) {
  benchmark::DoNotOptimize(result);
  return 0;
}

bool register_kernel_operations(const std::string& shape, Problem (*make_input)(std::size_t)) {
  const auto register_kernel_operation = [&](const std::string& name, const auto& operation) {
    return register_operation(shape + "/" + name, make_input,
                              [=](const Problem& problem) { return operation(problem.target, problem.proposal); });
  };
  return register_kernel_operation("flow",
                                   [](const Measure& target, const Kernel& moves) {
                                     return count_stored_pieces(flow(target, hastings_kernel(target, moves)));
                                   }) &&
         register_kernel_operation("factor",
                                   [](const Measure& target, const Kernel& moves) {
                                     return count_stored_pieces(Measure{
                                         moves.get_pair_space(), HastingsFactor{target, moves}.compute_pieces()});
                                   }) &&
         register_kernel_operation(
             "mixture",
             [](const Measure& /*unused*/, const Kernel& moves) {
               return count_stored_pieces(mixture({{Rational{1, 3}, moves}, {Rational{2, 3}, moves}}));
             }) &&
         register_kernel_operation(
             "step",
             [](const Measure& target, const Kernel& moves) { return count_stored_pieces(step(target, moves)); }) &&
         register_kernel_operation("is_reversible",
                                   [](const Measure& target, const Kernel& moves) {
                                     return discard_result(is_reversible(hastings_kernel(target, moves), target));
                                   }) &&
         register_kernel_operation(
             "is_invariant_failing",
             [](const Measure& target, const Kernel& moves) { return discard_result(is_invariant(moves, target)); }) &&
         register_kernel_operation(
             "agree",
             [](const Measure& target, const Kernel& moves) {
               return discard_result(agree_almost_everywhere(hastings_kernel(target, moves), moves, target));
             }) &&
         register_kernel_operation("mixing", [](const Measure& target, const Kernel& moves) {
           return discard_result(check_mixing(hastings_kernel(target, moves), target));
         });
}

[[maybe_unused]] const bool is_operations_registered =
    register_kernel_operations("intervals", make_interval_problem) &&
    register_kernel_operations("ring", make_ring_problem) &&
    register_operation("sum_and_transpose", make_random_joint,
                       [](const JointMeasure& joint) { return count_stored_pieces(joint + transpose(joint)); }) &&
    register_operation("normalised", make_random_joint,
                       [](const JointMeasure& joint) { return count_stored_pieces(normalised(joint)); }) &&
    register_operation("restrict", make_random_joint,
                       [](const JointMeasure& joint) {
                         return count_stored_pieces(restrict(joint, Set::parse(joint.space(), "x' > x")));
                       }) &&
    register_operation("marginal", make_random_joint,
                       [](const JointMeasure& joint) { return count_stored_pieces(second_marginal(joint)); }) &&
    register_operation(
        "split_diagonal", make_random_joint,
        [](const JointMeasure& joint) { return count_stored_pieces(split_diagonal(joint).off_diagonal); }) &&
    register_operation(
        "decompose", make_random_joint,
        [](const JointMeasure& joint) { return count_stored_pieces(decompose(joint, transpose(joint)).singular); }) &&
    register_operation(
        "are_equal", make_random_joint,
        [](const JointMeasure& joint) { return discard_result(are_equal(joint, transpose(transpose(joint)))); }) &&
    register_operation(
        "total_variation", make_random_joint,
        [](const JointMeasure& joint) { return discard_result(total_variation(joint, transpose(joint))); }) &&
    register_operation("is_candidate", make_random_joint,
                       [](const JointMeasure& joint) { return discard_result(is_candidate(joint)); }) &&
    register_operation("find_reference", make_random_joint,
                       [](const JointMeasure& joint) { return count_stored_pieces(find_reference(joint).value()); }) &&
    register_operation("row", make_random_joint, [](const JointMeasure& joint) {
      return count_stored_pieces(row(conditional_kernel(joint), {Rational{1001, 300}}).moves);
    });

}  // namespace
}  // namespace hastings::bench
