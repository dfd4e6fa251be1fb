// Enumerates the paths of a step's decision tree, each with the product of the weights of its options:
//
//   PathEnumerator<Rational> paths{1};
//   do {
//     const auto compute_weight = [](std::uint64_t i) { return Rational{1 + i, 3}; };
//     const auto option = paths.resolve_decision(Decision::make_choice(2), compute_weight);
//     total[option] += paths.get_weight();
//   } while (paths.advance_path());
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hastings/detail/step/decision_trace.hpp>
#include <hastings/random/random.hpp>
#include <utility>
#include <vector>

namespace hastings {

/// Products are formed in path order, so a weight can also accumulate path conditions. An option whose weight
/// `is_zero` is never taken. `to_double` only selects the random options of a truncated run, so it can be an estimate.
template <class Weight>
concept PathWeight = std::copyable<Weight> && requires(const Weight& weight) {
  { weight* weight } -> std::same_as<Weight>;
  { weight.is_zero() } -> std::same_as<bool>;
  { weight.to_double() } -> std::same_as<double>;
};

template <PathWeight Weight>
class PathEnumerator {
 public:
  /// `root_weight` is the weight of a path without decisions.
  explicit PathEnumerator(Weight root_weight) : nodes_{{0, std::move(root_weight)}} {}
  /// Continues the search of `other`, even within a run, with each weight replaced by `convert(weight)`.
  template <class OtherWeight, std::invocable<const OtherWeight&> Convert>
  PathEnumerator(PathEnumerator<OtherWeight>&& other, const Convert& convert)
      : trace_{std::move(other.trace_)}, random_{other.random_} {
    for (const auto& node : other.nodes_) {
      nodes_.push_back({node.offset, convert(node.path_weight)});
    }
    for (const OtherWeight& weight : other.option_weights_) {
      option_weights_.push_back(convert(weight));
    }
  }

  /// Starts on the first path.
  void start_enumeration(TraceOptions options) {
    trace_.start_search(std::move(options));
    truncate_nodes();
  }

  /// Returns the option that the current path takes. Only a new decision calls `compute_weight(option)`, for each
  /// option in order, or only for option 0 of an integer; `get_weight` is then the weight of the earlier decisions. A
  /// run that is truncated continues at random, so that no exception has to pass through the step.
  template <std::invocable<std::uint64_t> Function>
  std::uint64_t resolve_decision(const Decision& decision, const Function& compute_weight) {
    if (trace_.is_replaying()) {
      return trace_.replay_decision(decision);
    }
    const std::size_t offset = option_weights_.size();
    const std::uint64_t last_index = get_weight_index(decision, decision.last_option);
    for (std::uint64_t option = 0; option <= last_index; ++option) {
      option_weights_.push_back(compute_weight(option));
    }
    return trace_.is_at_max_depth() ? sample_option(decision, offset) : extend_path(decision, offset);
  }

  /// Replaces `resolve_decision` for a caller that has checked DecisionTrace::is_replaying.
  std::uint64_t replay_decision(const Decision& decision) { return trace_.replay_decision(decision); }

  /// Must be called after each run. Returns false if that run took the last path. Throws InputError if the run showed
  /// that the step is impure.
  bool advance_path() {
    trace_.finish_run();
    while (trace_.advance_last_decision()) {
      truncate_nodes();
      Node& node = nodes_.back();
      const Weight& weight = get_option_weight(trace_.get_last_decision(), node.offset, trace_.get_last_option());
      if (!weight.is_zero()) {
        node.path_weight = nodes_[nodes_.size() - 2].path_weight * weight;
        return true;
      }
    }
    truncate_nodes();
    return false;
  }

  /// The weight of the recorded decisions. For a truncated run, that covers all paths that begin with them.
  [[nodiscard]] const Weight& get_weight() const { return nodes_.back().path_weight; }
  [[nodiscard]] const DecisionTrace& get_trace() const { return trace_; }
  void set_remark(std::string_view remark) { trace_.set_remark(remark); }

 private:
  template <PathWeight>
  friend class PathEnumerator;

  struct Node {
    /// The index in `option_weights_` of the decision's first option.
    std::size_t offset;
    /// The product up to and including the decision's current option.
    Weight path_weight;
  };

  static std::uint64_t get_weight_index(const Decision& decision, std::uint64_t option) {
    return decision.kind == Decision::Kind::integer ? 0 : option;
  }
  [[nodiscard]] const Weight& get_option_weight(const Decision& decision, std::size_t offset,
                                                std::uint64_t option) const {
    return option_weights_[offset + get_weight_index(decision, option)];
  }
  [[nodiscard]] bool is_possible(const Decision& decision, std::size_t offset, std::uint64_t option) const {
    return option <= decision.last_option && !get_option_weight(decision, offset, option).is_zero();
  }

  std::uint64_t extend_path(const Decision& decision, std::size_t offset) {
    std::uint64_t option = trace_.select_option(decision);
    if (!is_possible(decision, offset, option)) {
      trace_.require_unscripted_option();
      option = find_possible_option(decision, offset);
    }
    nodes_.push_back({offset, get_weight() * get_option_weight(decision, offset, option)});
    trace_.record_decision(decision, option);
    return option;
  }

  [[nodiscard]] std::uint64_t find_possible_option(const Decision& decision, std::size_t offset) const {
    for (std::uint64_t option = 0; option <= get_weight_index(decision, decision.last_option); ++option) {
      if (is_possible(decision, offset, option)) {
        return option;
      }
    }
    trace_.throw_input_error(
        "PathEnumerator::resolve_decision: compute_weight must be non-zero for some option, got 0 for all");
  }

  std::uint64_t sample_option(const Decision& decision, std::size_t offset) {
    trace_.skip_decision();
    std::uint64_t option = 0;
    if (decision.kind == Decision::Kind::integer) {
      option = random_.integer(std::uint64_t{0}, decision.last_option);
    } else {
      double remainder = random_.uniform();
      for (std::uint64_t candidate_option = 0; candidate_option <= decision.last_option && remainder >= 0;
           ++candidate_option) {
        option = is_possible(decision, offset, candidate_option) ? candidate_option : option;
        remainder -= get_option_weight(decision, offset, candidate_option).to_double();
      }
    }
    truncate_option_weights(offset);
    return option;
  }

  /// Discards the nodes of the decisions that the trace has discarded.
  void truncate_nodes() {
    for (; nodes_.size() > trace_.get_depth() + 1; nodes_.pop_back()) {
      truncate_option_weights(nodes_.back().offset);
    }
  }
  void truncate_option_weights(std::size_t size) {
    option_weights_.erase(option_weights_.begin() + static_cast<std::ptrdiff_t>(size), option_weights_.end());
  }

  DecisionTrace trace_;
  /// The root, and then one node for each recorded decision.
  std::vector<Node> nodes_;
  /// The conditional weights of the options of the recorded decisions.
  std::vector<Weight> option_weights_;
  Random random_{0};
};

}  // namespace hastings
