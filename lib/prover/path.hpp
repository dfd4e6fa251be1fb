// One path through a step: the set of states and draws that take it, and what it computes from them.
#pragma once

#include <hastings/detail/prover/step_problem.hpp>
#include <set>

#include "prover/numeric_environment.hpp"
#include "prover/tape.hpp"

namespace hastings::prover {

/// The states of one component of the space that have the same integers.
struct Stratum {
  friend auto operator<=>(const Stratum&, const Stratum&) = default;

  std::size_t component = 0;
  std::vector<std::int64_t> integers{};
};

struct Constraint {
  Form form;
  Signs signs;
};

/// The real coordinates of a component. The last coordinate of a simplex is a function of the others; the rest are
/// free.
class ComponentChart {
 public:
  explicit ComponentChart(const StateComponent& component);

  /// The variables of the free coordinates, with the role `current`.
  [[nodiscard]] const std::vector<const Atom*>& get_variables() const { return variables_; }
  /// All coordinates, in terms of those variables.
  [[nodiscard]] const std::vector<Form>& get_coordinates() const { return coordinates_; }
  [[nodiscard]] const GuardedRegion& get_support() const { return support_; }
  /// The conditions under which `coordinates` belong to the component.
  [[nodiscard]] std::vector<Constraint> list_constraints(const std::vector<Form>& coordinates) const;
  [[nodiscard]] std::vector<Form> select_free_coordinates(const std::vector<Form>& coordinates) const;

 private:
  StateComponent blocks_;
  std::vector<const Atom*> variables_;
  std::vector<std::size_t> free_indices_;
  std::vector<Form> coordinates_;
  GuardedRegion support_;
};

struct PathDraw {
  DrawRecord<ExtendedForm> record;
  /// Empty for a discrete draw.
  std::vector<const Atom*> variables{};
  /// With respect to the Lebesgue measure of `variables`, or the log probability of a discrete draw.
  Form log_density{};
  /// The numbers of guards and of decisions of the path before the draw.
  std::size_t guard_index = 0;
  std::size_t decision_index = 0;
  std::vector<Guard> support_guards{};
  /// Whether it is a uniform that the step only compares.
  bool is_threshold = false;
};

struct Path {
  enum class Result : std::uint8_t {
    /// The next or the proposed state is in the support.
    inside,
    outside,
    /// The proposal is in the support, and its log ratio is -infinity or NaN.
    zero_ratio,
    nan_ratio,
    /// The path stands for all that continue it.
    truncated,
  };

  Stratum from{};
  GuardedRegion region{};
  /// The target's, at the current state; 0 for the property `hastings_ratio`.
  Form log_density{};
  std::vector<PathDraw> draws{};
  /// Multiplies the density of `draws`.
  Form log_weight{};
  std::vector<std::uint64_t> options{};
  /// The distinct arguments of the unknown functions, in order of their first use.
  std::vector<std::vector<Form>> calls{};

  Result result = Result::inside;
  /// These are set unless the path is truncated or outside. `next` has all real coordinates.
  Stratum to{};
  std::vector<Form> next{};
  Form log_ratio{};
  /// log target(next) - log target(current), for a proposal and a given density.
  Form log_target_ratio{};
};

/// All paths of a step from the states of positive density.
struct Trace {
  /// All variables of `path`, except parameters.
  [[nodiscard]] AtomSet get_variables(const Path& path) const;
  [[nodiscard]] bool is_staying(const Path& path) const;

  StepProperty property;
  std::vector<ComponentChart> charts{};
  std::vector<Path> paths{};
  AtomSet parameters{};
  /// With their numbers of arguments.
  std::set<std::pair<FunctionId, std::size_t>> functions{};
  /// Whether the given log density branches, or is -infinity somewhere.
  bool has_piecewise_density = false;
};

}  // namespace hastings::prover
