// The RandomSource that `enumerate` passes to a step. It forwards each draw to a BranchEnumerator, by the type of its
// argument.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <hastings/detail/random/random_source.hpp>
#include <hastings/detail/step/branch_enumerator.hpp>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace hastings {

/// Copies draw from the same enumerator. An invalid argument throws InputError.
class Branches {
 public:
  /// Represents a number in an interval, which each comparison narrows. Copies represent the same number.
  class Uniform {
   public:
    class Log {
     public:
      std::partial_ordering operator<=>(double log_ratio) const { return enumerator_->compare_log(id_, log_ratio); }
      template <std::same_as<float> Single>
      std::partial_ordering operator<=>(Single log_ratio) const {
        return enumerator_->compare_log(id_, static_cast<double>(log_ratio), single_errors);
      }

     private:
      friend Uniform;
      explicit Log(const Uniform& uniform) : enumerator_{uniform.enumerator_}, id_{uniform.id_} {}

      BranchEnumerator* enumerator_;
      BranchEnumerator::UniformId id_;
    };

    template <WeightNumber Number>
    std::partial_ordering operator<=>(const Number& probability) const {
      if constexpr (ExactNumber<Number>) {
        return enumerator_->compare_rational(id_, probability);
      } else {
        return enumerator_->compare_float(id_, static_cast<long double>(probability), get_float_errors<Number>());
      }
    }
    friend Log log(const Uniform& uniform) { return uniform.get_log(); }

   private:
    friend Branches;
    explicit Uniform(BranchEnumerator& enumerator) : enumerator_{&enumerator}, id_{enumerator.draw_uniform()} {}
    [[nodiscard]] Log get_log() const { return Log{*this}; }

    BranchEnumerator* enumerator_;
    BranchEnumerator::UniformId id_;
  };

  explicit Branches(BranchEnumerator& enumerator) : enumerator_{&enumerator} {}
  /// A source that returns `outcomes`, in the form that a failure prints: an integer's value, a choice's index, and for
  /// a comparison 1 if the uniform is below the threshold. A comparison whose outcome is certain consumes no element.
  static Branches replaying(std::vector<std::int64_t> outcomes) {
    const auto enumerator = std::make_shared<BranchEnumerator>();
    enumerator->start_enumeration({.scripted_outcomes = std::move(outcomes)});
    Branches source{*enumerator};
    source.owned_enumerator_ = enumerator;
    return source;
  }

  template <std::integral Integer>
  Integer integer(Integer first, std::type_identity_t<Integer> last) {
    if constexpr (std::is_signed_v<Integer>) {
      return static_cast<Integer>(enumerator_->draw_integer(first, last));
    } else {
      return static_cast<Integer>(enumerator_->draw_unsigned(first, last));
    }
  }
  Uniform uniform() { return Uniform{*enumerator_}; }
  template <WeightNumber Number>
  bool bernoulli(const Number& probability) {
    return uniform() < probability;
  }
  template <std::ranges::forward_range Weights>
  std::size_t choice(const Weights& weights) {
    using Number = std::ranges::range_value_t<Weights>;
    const std::uint64_t weight_hash = compute_weight_hash(weights);
    if (const auto index =
            enumerator_->replay_choice(static_cast<std::size_t>(std::ranges::distance(weights)), weight_hash)) {
      return *index;
    }
    if constexpr (ExactNumber<Number>) {
      return enumerator_->draw_choice(std::vector<Rational>(std::ranges::begin(weights), std::ranges::end(weights)),
                                      weight_hash);
    } else {
      return enumerator_->draw_choice(std::vector<long double>(std::ranges::begin(weights), std::ranges::end(weights)),
                                      weight_hash, get_float_errors<Number>());
    }
  }
  template <WeightNumber Number>
  std::size_t choice(std::initializer_list<Number> weights) {
    return choice(std::span{weights.begin(), weights.size()});
  }

 private:
  BranchEnumerator* enumerator_;
  /// Null unless `replaying` made this source.
  std::shared_ptr<BranchEnumerator> owned_enumerator_;
};

static_assert(RandomSource<Branches>);

}  // namespace hastings
