#include "start_draws.hpp"

#include <hastings/detail/exact/log_number.hpp>
#include <numeric>

namespace hastings {
namespace {

constexpr std::size_t mass_estimate_draw_count = 4'096;
constexpr std::size_t resampling_draw_count = 128;
constexpr double min_mass_estimate_effective_count = 30;
/// A smaller fraction of the target's mass does not count for the diagnostics.
constexpr double min_noticeable_fraction = 2e-3;

PointLogDensity bind_log_density(PieceDensity& density) {
  return [&density](std::span<const double> point) { return density.compute_log_density(point); };
}

/// Searches from `point` for a point of positive density, which random points miss if non-linear conditions make the
/// support small. It follows a density that increases steeply as the violation of the conditions decreases.
std::optional<std::vector<double>> minimize_violation(PieceDensity& density, std::vector<double> point,
                                                      Random& random) {
  std::optional<std::vector<double>> result;
  const double exponent = 4 * static_cast<double>(point.size() + 1);
  const auto compute_surrogate = [&](std::span<const double> candidate) {
    const double violation = result ? 0 : density.compute_violation(candidate);
    if (!result && violation == 0 && std::isfinite(density.compute_log_density(candidate))) {
      result.emplace(candidate.begin(), candidate.end());
    }
    return violation > 0 ? -exponent * std::log(violation) : -HUGE_VAL;
  };
  if (std::isfinite(compute_surrogate(point))) {
    StudentLaw{std::move(point)}.fit_density(compute_surrogate, random);
  }
  return result;
}

/// Random-walk Metropolis at many scales, with increments in the shape of `law`.
void apply_metropolis_steps(PieceDensity& density, const StudentLaw& law, std::vector<double>& point, Random& random) {
  const std::size_t step_count = 64 + 16 * point.size();
  double log_density = density.compute_log_density(point);
  std::vector<double> candidate(point.size());
  std::vector<double> subtrahend(point.size());
  for (std::size_t step = 0; step < step_count; ++step) {
    const double scale = std::exp(-2 * random.exponential());
    law.draw_point(candidate, random);
    law.draw_point(subtrahend, random);
    for (std::size_t i = 0; i < point.size(); ++i) {
      candidate[i] = point[i] + scale * (candidate[i] - subtrahend[i]);
    }
    if (const double proposed = density.compute_log_density(candidate); proposed > log_density - random.exponential()) {
      point = candidate;
      log_density = proposed;
    }
  }
}

}  // namespace

/// An importance sample of one piece.
class StartDraws::WeightedPoints {
 public:
  WeightedPoints(PieceDensity& density, const std::vector<StudentLaw>& laws, std::size_t min_count, Random& random)
      : dimension_{density.get_dimension()},
        weights_(dimension_ == 0 ? 1 : (min_count / laws.size() + 1) * laws.size()),
        points_(weights_.size() * dimension_) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      const std::span<double> point = std::span{points_}.subspan(i * dimension_, dimension_);
      laws[i % laws.size()].draw_point(point, random);
      LogNumber law_sum;
      for (const StudentLaw& law : laws) {
        law_sum = law_sum + LogNumber::from_log(law.compute_log_density(point));
      }
      const double log_weight = density.compute_log_density(point) - law_sum.log();
      weights_[i] = std::isfinite(log_weight) ? log_weight : -HUGE_VAL;
    }
    const double log_unit = exponentiate_weights(weights_);
    weight_sum_ = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    log_mass_ =
        log_unit + std::log(weight_sum_ * static_cast<double>(laws.size()) / static_cast<double>(weights_.size()));
  }

  /// -infinity if no point has a positive weight.
  [[nodiscard]] double get_log_mass() const { return log_mass_; }
  [[nodiscard]] bool has_uneven_weights() const {
    return dimension_ > 0 && compute_effective_count(weights_) < min_mass_estimate_effective_count;
  }
  [[nodiscard]] std::span<const double> get_point(std::size_t index) const {
    return std::span{points_}.subspan(index * dimension_, dimension_);
  }
  /// Requires a positive mass.
  std::size_t draw_index(Random& random) const { return random.choice(weights_); }
  double compute_unresolved_fraction(PieceDensity& density) const {
    double sum = 0;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      density.compute_log_density(get_point(i));
      sum += density.is_at_precision_limit() ? weights_[i] : 0;
    }
    return sum / weight_sum_;
  }

 private:
  std::size_t dimension_;
  std::vector<double> weights_;
  std::vector<double> points_;
  double weight_sum_;
  double log_mass_;
};

void StartDraws::fit_piece(FittedPiece& piece, std::size_t start_count, Random& random) {
  const PointLogDensity log_density = bind_log_density(piece.density);
  const std::size_t dimension = piece.density.get_dimension();
  std::optional<std::vector<double>> point = piece.density.find_interior_point(random);
  if (!std::isfinite(log_density(*point))) {
    point = dimension == 0 ? std::nullopt : minimize_violation(piece.density, *point, random);
    point = point || dimension == 0 ? point : find_supported_point(log_density, dimension, 1, random);
  }
  piece.supported_point = point.value_or(std::vector<double>{});
  // Points at different scales can lead to different modes.
  for (std::size_t start = 1; point; ++start) {
    StudentLaw law{std::move(*point)};
    law.fit_density(log_density, random);
    if (std::ranges::none_of(piece.laws, [&](const StudentLaw& other) { return other.is_similar(law); })) {
      piece.laws.push_back(std::move(law));
    }
    point = start < start_count && dimension > 0
                ? find_supported_point(log_density, dimension, std::pow(1.5, start), random)
                : std::nullopt;
  }
}

StartDraws::StartDraws(const StepModel& model) : target_location_{model.target_location} {
  // A fit takes a time of about the squared dimension.
  constexpr std::size_t fit_budget = 256;
  constexpr std::size_t max_start_count = 24;
  for (const TargetFlat& flat : model.flats) {
    for (const TargetPiece& piece : flat.pieces) {
      if (std::optional<PieceDensity> density = PieceDensity::create_density(model, flat, piece)) {
        pieces_.push_back({std::move(*density)});
      }
    }
  }
  std::size_t fit_cost = 1;
  for (const FittedPiece& piece : pieces_) {
    fit_cost += piece.density.get_dimension() * piece.density.get_dimension();
  }
  Random random{0};
  for (FittedPiece& piece : pieces_) {
    fit_piece(piece, std::min(fit_budget / fit_cost, max_start_count), random);
  }
  std::erase_if(pieces_, [](const FittedPiece& piece) { return piece.laws.empty(); });
  if (pieces_.empty()) {
    return;
  }

  std::vector<double> unresolved_fractions;
  std::vector<double> poorly_fitted_fractions;
  for (auto& [density, supported_point, laws] : pieces_) {
    const WeightedPoints points{density, laws, mass_estimate_draw_count, random};
    const bool has_mass = std::isfinite(points.get_log_mass());
    masses_.push_back(points.get_log_mass());
    unresolved_fractions.push_back(has_mass ? points.compute_unresolved_fraction(density) : 0);
    poorly_fitted_fractions.push_back(points.has_uneven_weights() ? 1 : 0);
    density.compute_log_density(has_mass ? points.get_point(points.draw_index(random)) : supported_point);
    diagnostics_.has_infinite_mass = diagnostics_.has_infinite_mass || !density.find_divergent_coordinates(0).empty();
    for (const std::size_t index : density.find_divergent_coordinates(2)) {
      diagnostics_.infinite_variance_coordinates.insert(index);
    }
  }
  if (!std::isfinite(exponentiate_weights(masses_))) {
    std::ranges::fill(masses_, 1);
  }
  const auto is_noticeable = [&](const std::vector<double>& fractions) {
    return std::inner_product(masses_.begin(), masses_.end(), fractions.begin(), 0.0) >
           min_noticeable_fraction * std::accumulate(masses_.begin(), masses_.end(), 0.0);
  };
  diagnostics_.has_unresolved_mass = is_noticeable(unresolved_fractions);
  diagnostics_.has_poor_fit = is_noticeable(poorly_fitted_fractions);
}

std::vector<double> StartDraws::draw_state(Random& random) const {
  if (pieces_.empty()) {
    throw InputError{target_location_,
                     "target: no state with a positive, finite density was found; specify a start state (--start)"};
  }
  const FittedPiece& piece = pieces_[random.choice(masses_)];
  PieceDensity density = piece.density;
  std::vector<double> point = piece.supported_point;
  if (!diagnostics_.has_infinite_mass && !point.empty()) {
    const WeightedPoints points{density, piece.laws, resampling_draw_count, random};
    std::size_t index = 0;
    if (std::isfinite(points.get_log_mass())) {
      index = points.draw_index(random);
      std::ranges::copy(points.get_point(index), point.begin());
    }
    apply_metropolis_steps(density, piece.laws[index % piece.laws.size()], point, random);
  }
  density.compute_log_density(point);
  return {density.get_state().begin(), density.get_state().end()};
}

}  // namespace hastings
