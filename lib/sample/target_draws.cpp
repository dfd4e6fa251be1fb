#include <boost/random/discrete_distribution.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/sample/sampler.hpp>

#include "envelope.hpp"
#include "log_value.hpp"
#include "section_draw.hpp"

namespace hastings {
namespace {

constexpr int pilot_trial_count = 20'000;
constexpr int min_pilot_success_count = 10;
constexpr int max_trial_count = 1'000'000;

}  // namespace

class TargetDraws::Mixture {
 public:
  explicit Mixture(const Measure& target) : atoms_{target.get_pieces().atoms} {
    for (const Atom& atom : atoms_.get_atoms()) {
      weights_.push_back(compute_log_abs(atom.value));
    }
    for (const Cell& cell : target.get_pieces().cells) {
      if (!try_add_cell(cell, cell.region, nullptr)) {
        add_envelopes(cell);
      }
    }
    const auto max_weight_iterator = std::ranges::max_element(weights_);
    if (max_weight_iterator == weights_.end() || !std::isfinite(*max_weight_iterator)) {
      throw InputError{"cannot sample a measure whose total mass is 0"};
    }
    std::ranges::transform(weights_, weights_.begin(), [max_log_weight = *max_weight_iterator](double log_weight) {
      return std::exp(log_weight - max_log_weight);
    });
    piece_distribution_ = boost::random::discrete_distribution<std::size_t>{weights_};
    is_exact = is_exact && (!uses_rejection_ || has_sufficient_acceptance_rate());
  }

  [[nodiscard]] std::size_t size() const { return weights_.size(); }
  [[nodiscard]] std::size_t select_piece(Random& random) const { return piece_distribution_(random); }

  /// Returns std::nullopt if the draw is rejected.
  std::optional<ModelState> try_draw(std::size_t piece_index, Random& random) const {
    if (piece_index < atoms_.get_atoms().size()) {
      return weights_[piece_index] > 0
                 ? std::optional{ModelState::from_point(atoms_.get_point(atoms_.get_atoms()[piece_index]))}
                 : std::nullopt;
    }
    const Part& part = parts_[piece_index - atoms_.get_atoms().size()];
    ModelState state{part.flat, std::vector<double>(part.flat.size())};
    part.draw(state.values, random);
    apply_assignments(part.assignments, state.values);
    const LogNumber acceptance_probability = !part.region.contains(state.values) ? 0
                                             : part.acceptance_probability
                                                 ? (*part.acceptance_probability)(state.values)
                                                 : 1;
    if (acceptance_probability.is_zero() || !acceptance_probability.is_finite() ||
        (part.acceptance_probability && is_exact && random.exponential() < -acceptance_probability.log())) {
      return std::nullopt;
    }
    return state;
  }

  bool is_exact = true;

 private:
  struct Part {
    Flat flat;
    SectionDraw draw;
    std::vector<Assignment> assignments;
    /// The open region of accepted draws, so a draw that rounds onto a face is also rejected.
    NumericRegion region;
    /// Null if the probability is 1.
    std::shared_ptr<const LogValue> acceptance_probability;
  };

  /// Returns false if the integral of `cell` is not rational.
  bool try_add_cell(const Cell& cell, const Region& accepted_region,
                    const std::shared_ptr<const LogValue>& acceptance_probability) {
    const std::optional<std::vector<IteratedIntegral>> integrals = compute_iterated_integrals(cell, 0);
    if (!integrals) {
      return false;
    }
    for (const IteratedIntegral& integral : *integrals) {
      weights_.push_back(to_log_number(integral.marginal.value).log());
      parts_.push_back({cell.region.get_flat(),
                        {integral, cell.region},
                        make_assignments(cell.region.get_flat()),
                        NumericRegion{accepted_region, IncludedFaces::none},
                        acceptance_probability});
    }
    return true;
  }

  /// A rejected draw restarts from the selection of a piece, so the mass of `cell` is not needed.
  void add_envelopes(const Cell& cell) {
    for (const Envelope& envelope : compute_envelopes(cell)) {
      try_add_cell(envelope.bound, envelope.region,
                   std::make_shared<const LogValue>(Cell{envelope.region, cell.value / envelope.bound.value}));
      is_exact = is_exact && envelope.is_proved;
    }
    uses_rejection_ = true;
  }

  [[nodiscard]] bool has_sufficient_acceptance_rate() const {
    Random random{0};
    int success_count = 0;
    for (int trial = 0; trial < pilot_trial_count && success_count < min_pilot_success_count; ++trial) {
      success_count += try_draw(select_piece(random), random) ? 1 : 0;
    }
    return success_count == min_pilot_success_count;
  }

  AtomTable atoms_;
  std::vector<Part> parts_;
  /// The weights of `atoms_`, followed by those of `parts_`.
  std::vector<double> weights_;
  boost::random::discrete_distribution<std::size_t> piece_distribution_;
  bool uses_rejection_ = false;
};

TargetDraws::TargetDraws(const Measure& target) : mixture_{std::make_shared<const Mixture>(target)} {}

bool TargetDraws::is_exact() const { return mixture_->is_exact; }

ModelState TargetDraws::operator()(Random& random) const {
  for (int trial = 0; trial < max_trial_count; ++trial) {
    if (std::optional<ModelState> state = mixture_->try_draw(mixture_->select_piece(random), random)) {
      return std::move(*state);
    }
  }
  throw Undecidable{"random search found no state in the target's support; the support may be too narrow for doubles"};
}

std::vector<ModelState> TargetDraws::draw_from_each_piece(std::size_t max_piece_count, Random& random) const {
  std::vector<ModelState> states;
  const std::size_t piece_count = std::min(max_piece_count, mixture_->size());
  for (std::size_t i = 0; i < piece_count; ++i) {
    std::optional<ModelState> state;
    for (int trial = 0; trial < pilot_trial_count / 100 && !state; ++trial) {
      state = mixture_->try_draw(i * mixture_->size() / piece_count, random);
    }
    if (state) {
      states.push_back(std::move(*state));
    }
  }
  return states;
}

}  // namespace hastings
