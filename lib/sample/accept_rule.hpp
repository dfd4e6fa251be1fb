// A model's accept step in log space: the functions of (x, x') that it needs, and the resulting acceptance probability.
#pragma once

#include <cstdint>
#include <hastings/detail/exact/log_number.hpp>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/model/model.hpp>
#include <span>
#include <vector>

namespace hastings {

class AcceptRule {
 public:
  /// Returns the terms for one part of a move: `backward`, then `forward` and the parameters if the rule needs them.
  using TermsProvider = std::function<std::vector<Function>(const Move&, const Transitions&)>;

  /// Throws InputError if `model` has no reference measure named `reference`, or needs a target and has none.
  AcceptRule(const Model& model, const std::optional<std::string>& reference);

  [[nodiscard]] TermsProvider make_terms_provider(const Kernel& proposal) const;
  [[nodiscard]] std::size_t get_term_count() const { return term_count_; }
  [[nodiscard]] bool is_metropolis() const { return is_metropolis_; }
  /// Whether a proposal is rejected wherever the target is 0, and its acceptance depends on the target's density
  /// elsewhere.
  [[nodiscard]] bool uses_target_density() const { return form_ == Form::rule; }

  /// `backward` equals `terms[0]`.
  LogNumber operator()(LogNumber current_density, LogNumber proposed_density, LogNumber backward,
                       const LogNumber* terms, std::span<const double> pair) const {
    return is_metropolis_ ? metropolis<LogNumber>({current_density, proposed_density * backward})
                          : compute_probability(current_density, proposed_density, {terms, term_count_}, pair);
  }

 private:
  enum class Form : std::uint8_t { rule, reference, complete_kernel };

  [[nodiscard]] LogNumber compute_probability(LogNumber current_density, LogNumber proposed_density,
                                              std::span<const LogNumber> terms, std::span<const double> pair) const;
  [[nodiscard]] LogNumber evaluate_formula(const PairDensities<LogNumber>& densities,
                                           std::span<const double> pair) const;

  Form form_;
  Rule rule_;
  std::optional<Measure> target_;
  std::optional<Measure> reference_;
  bool is_metropolis_;
  std::size_t term_count_ = 1;
};

}  // namespace hastings
