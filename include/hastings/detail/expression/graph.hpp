// The immutable directed acyclic graph that represents an Expression. No operation on it is recursive, so its depth is
// not limited by the stack.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace hastings::detail {

/// To add an operation, add an enumerator, a function in expression.hpp and a case in NativeArithmetic.
enum class Operation : std::uint8_t {
  constant,
  variable,
  add,
  subtract,
  multiply,
  divide,
  power,
  min,
  max,
  abs,
  // The results of these are irrational in general.
  exp,
  log,
  sqrt,
  lgamma,
  normal_cdf,
  multiply_by_pi,
};

struct ExpressionNode;

/// A thread-safe, reference-counted pointer. Unlike std::shared_ptr, it destroys a graph without recursion.
class NodePointer {
 public:
  NodePointer() = default;
  /// Takes ownership of a newly allocated `node`.
  explicit NodePointer(ExpressionNode* node) : node_{node} {}
  NodePointer(const NodePointer& other) noexcept;
  NodePointer(NodePointer&& other) noexcept : node_{std::exchange(other.node_, nullptr)} {}
  NodePointer& operator=(NodePointer other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~NodePointer() {
    if (node_ != nullptr) {
      release_nodes();
    }
  }

  [[nodiscard]] const ExpressionNode* get() const { return node_; }
  const ExpressionNode* operator->() const { return node_; }

 private:
  void release_nodes() noexcept;

  ExpressionNode* node_ = nullptr;
};

struct ExpressionNode {
  Operation operation = Operation::constant;
  /// For Operation::constant.
  Rational constant{};
  /// The largest variable index in the subgraph plus 1, or 0 if it has no variable.
  std::size_t variable_bound = 0;
  /// The number of edges on the longest path to a leaf.
  std::size_t depth = 0;
  /// Both are null in a leaf, and the second is null for a unary operation.
  std::array<NodePointer, 2> operands{};
  std::atomic<std::size_t> reference_count = 1;
  /// Links the nodes that await deletion, so that destruction does not allocate.
  ExpressionNode* next_unreferenced = nullptr;
};

/// Evaluates the graph of `root` in post-order, left operand first. See Expression::evaluate.
template <class Scalar, class GetVariable, class Arithmetic>
Scalar evaluate_graph(const ExpressionNode& root, GetVariable& get_variable, const Arithmetic& arithmetic) {
  const auto evaluate_leaf = [&](const ExpressionNode& leaf) -> Scalar {
    if (leaf.operation == Operation::constant) {
      return arithmetic.convert_constant(leaf.constant);
    }
    return get_variable(leaf.variable_bound - 1);
  };
  if (root.depth == 0) {
    return evaluate_leaf(root);
  }
  // A node with two parents has a count of at least 2, whatever other threads do with their references.
  const auto may_be_shared = [&](const ExpressionNode* node) {
    return node != &root && node->reference_count.load(std::memory_order_relaxed) > 1;
  };
  std::unordered_map<const ExpressionNode*, Scalar> shared_values;
  struct Frame {
    const ExpressionNode* node = nullptr;
    /// Set while the right operand is evaluated.
    std::optional<Scalar> left_value{};
  };
  std::vector<Frame> frames;
  frames.reserve(root.depth);
  // Pushes a frame for each node on the leftmost path from `node`, and returns the value at the end of that path.
  const auto descend_from = [&](const ExpressionNode* node) -> Scalar {
    for (; node->depth > 0; node = node->operands[0].get()) {
      if (may_be_shared(node)) {
        if (const auto cached = shared_values.find(node); cached != shared_values.end()) {
          return cached->second;
        }
      }
      frames.push_back({node});
    }
    return evaluate_leaf(*node);
  };
  Scalar value = descend_from(&root);
  while (!frames.empty()) {
    auto& [node, left_value] = frames.back();
    const ExpressionNode* right = node->operands[1].get();
    if (right == nullptr) {
      arithmetic.apply_unary(node->operation, value);
    } else if (left_value) {
      arithmetic.apply_binary(node->operation, *left_value, value);
      value = std::move(*left_value);
    } else if (right->depth == 0) {
      arithmetic.apply_binary(node->operation, value, evaluate_leaf(*right));
    } else {
      left_value.emplace(std::move(value));
      value = descend_from(right);
      continue;
    }
    if (may_be_shared(node)) {
      shared_values.emplace(node, value);
    }
    frames.pop_back();
  }
  return value;
}

}  // namespace hastings::detail
