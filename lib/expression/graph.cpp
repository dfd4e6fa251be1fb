#include <hastings/detail/expression/graph.hpp>

namespace hastings::detail {

NodePointer::NodePointer(const NodePointer& other) noexcept : node_{other.node_} {
  if (node_ != nullptr) {
    node_->reference_count.fetch_add(1, std::memory_order_relaxed);
  }
}

void NodePointer::release_nodes() noexcept {
  ExpressionNode* unreferenced = nullptr;
  const auto drop_reference = [&](NodePointer& pointer) {
    ExpressionNode* node = std::exchange(pointer.node_, nullptr);
    if (node != nullptr && node->reference_count.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      node->next_unreferenced = std::exchange(unreferenced, node);
    }
  };
  drop_reference(*this);
  while (unreferenced != nullptr) {
    ExpressionNode* node = std::exchange(unreferenced, unreferenced->next_unreferenced);
    for (NodePointer& operand : node->operands) {
      drop_reference(operand);
    }
    delete node;
  }
}

}  // namespace hastings::detail
