// An accept decision is unpredictable, so a batch of steps applies it without a branch.
#pragma once

namespace hastings {

/// The result of `left >= right` as a bit mask. With scalars, compilers would branch on it.
class AcceptMask {
 public:
  AcceptMask(double left, double right) : mask_{Doubles{left, left} >= Doubles{right, right}} {}

  [[nodiscard]] bool is_accepted() const { return mask_[0] != 0; }
  [[nodiscard]] double select_value(double if_accepted, double if_rejected) const {
    return (mask_ ? Doubles{if_accepted, if_accepted} : Doubles{if_rejected, if_rejected})[0];
  }

 private:
  using Doubles [[gnu::vector_size(16)]] = double;

  decltype(Doubles{} >= Doubles{}) mask_;
};

}  // namespace hastings
