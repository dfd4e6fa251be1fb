#include "step_distances.hpp"

#include <numeric>

namespace hastings {
namespace {

/// The law of a chain that starts at one state.
class TransientLaw {
 public:
  TransientLaw(StepLevel& level, const ComponentPoint& start)
      : kernel_{level.get_kernel()},
        space_{kernel_, kernel_.map_nodes([](std::size_t, const KernelNode& node) { return node.weight; })},
        stationary_law_{level.compute_law(shell_count - 1)},
        density_{Eigen::VectorXd::Zero(space_.get_constant().size())},
        rows_(kernel_.get_step_count()) {
    for (std::size_t step = 0; step < kernel_.get_step_count(); ++step) {
      adjoints_.emplace_back(space_.assemble_step(step, false).transpose());
    }
    add_point_mass(start, 1);
  }

  /// Returns the total variation by which the law changed, approximately.
  double apply_sweep() {
    const Eigen::VectorXd previous_density = density_;
    for (std::size_t step = 0; step < adjoints_.size(); ++step) {
      density_ -= (adjoints_[step] * density_).eval();
      for (const auto& [key, mass] : std::exchange(atoms_, {})) {
        const ComponentPoint point{key.first, key.second};
        auto entry = rows_[step].find(key);
        if (entry == rows_[step].end()) {
          entry = rows_[step].emplace(key, kernel_.get_integrator().compute_row(step, point, std::nullopt)).first;
        }
        const KernelRow& row = entry->second;
        space_.add_density(row.entries, mass, density_);
        add_point_mass(point, mass * (1 - row.exit_probability));
        for (const KernelRow::PointMove& move : row.point_moves) {
          add_point_mass(move.destination, mass * std::exp(move.log_probability));
        }
      }
    }
    return atoms_.empty() ? space_.get_constant().dot((density_ - previous_density).cwiseAbs()) : 1;
  }

  [[nodiscard]] Amount compute_distance() const {
    const NodeValues densities = space_.evaluate_function(density_);
    double distance = 0;
    double error = omitted_mass_;
    for (const auto& [key, mass] : atoms_) {
      distance += mass / 2;
    }
    for (std::size_t i = 0; i < densities.size(); ++i) {
      double excess = 0;
      double deficit = 0;
      for (std::size_t k = 0; k < densities[i].size(); ++k) {
        const double difference = densities[i][k] * space_.get_masses()[i][k] - stationary_law_[i][k];
        (difference > 0 ? excess : deficit) += std::abs(difference);
      }
      distance += (excess + deficit) / 2;
      // Where the two laws cross, a jump of the density inside the cell may be misplaced. The quadratic term measures
      // it.
      if (const auto offset = space_.find_offset(i); offset && densities[i].size() > 1 && excess > 0 && deficit > 0) {
        error += std::abs(density_[*offset + 2]) * space_.get_constant()[*offset];
      }
    }
    return Amount::make_approximate(distance, error);
  }

 private:
  using Key = std::pair<std::size_t, double>;

  void add_point_mass(const ComponentPoint& point, double mass) {
    constexpr double min_mass = 1e-12;
    constexpr std::size_t max_point_count = 2000;
    const Key key{point.component_index, point.x};
    const std::optional<std::size_t> cell_index = kernel_.get_mesh().find_cell(point);
    if (cell_index && kernel_.get_mesh().get_cells()[*cell_index].is_atom()) {
      space_.add_density(std::array{KernelRow::Entry{*cell_index, {1}}}, mass, density_);
    } else if (mass > min_mass &&
               (rows_.front().size() + atoms_.size() < max_point_count || rows_.front().contains(key))) {
      atoms_[key] += mass;
    } else {
      omitted_mass_ += std::abs(mass);
    }
  }

  QuadratureKernel& kernel_;
  GalerkinSpace space_;
  NodeValues stationary_law_;
  /// For each step, the transpose of I - P.
  std::vector<GalerkinSpace::Matrix> adjoints_;
  Eigen::VectorXd density_;
  std::map<Key, double> atoms_;
  double omitted_mass_ = 0;
  /// For each step, the rows of the atoms.
  std::vector<std::map<Key, KernelRow>> rows_;
};

/// The root mean square of the moves from `start` into the nearest cells; infinite if there is none.
double estimate_step_length(const TargetProfile& profile, const ComponentTarget& target, Rule::Kind rule,
                            const ComponentPoint& start) {
  const StepMesh mesh{profile.slices, target.get_components().size(), 0};
  RowIntegrator integrator{target, mesh, rule};
  double mass = 0;
  double square_sum = 0;
  for (std::size_t step = 0; step < target.get_model().steps.size(); ++step) {
    for (const auto& [cell_index, moments, is_point_move] : integrator.compute_row(step, start, std::nullopt).entries) {
      const StepCell& cell = mesh.get_cells()[cell_index];
      const double half_width = (cell.upper - cell.lower) / 2;
      if (const double t = cell.to_local(start.x); std::abs(t) < 3) {
        mass += moments[0];
        square_sum += half_width * half_width * (moments[2] - 2 * t * moments[1] + t * t * moments[0]);
      }
    }
  }
  return square_sum > 0 ? std::sqrt(square_sum / mass) : HUGE_VAL;
}

}  // namespace

void refine_near_start(TargetProfile& profile, const ComponentTarget& target, Rule::Kind rule,
                       const ComponentPoint& start) {
  const double step_length = estimate_step_length(profile, target, rule, start);
  std::vector<TargetSlice> slices;
  for (TargetSlice slice : profile.slices) {
    // The slices are bisected until they resolve the grading.
    std::vector<TargetSlice> pending{slice};
    while (!pending.empty()) {
      slice = pending.back();
      pending.pop_back();
      const double width = slice.upper - slice.lower;
      const double distance = std::max({slice.lower - start.x, start.x - slice.upper, 0.0});
      const double middle = std::midpoint(slice.lower, slice.upper);
      const double cell_count = 1.5 * width / (distance + step_length);
      if (cell_count > 0.5 && slice.lower < middle && middle < slice.upper) {
        slice.cell_count /= 2;
        pending.insert(pending.end(), {slice, slice});
        pending.back().upper = pending[pending.size() - 2].lower = middle;
      } else {
        slice.cell_count += distance < 1000 * step_length ? cell_count : 0;
        slices.push_back(slice);
      }
    }
  }
  profile.slices = std::move(slices);
}

std::vector<Amount> compute_level_distances(StepLevel& level, const ComponentPoint& start, std::size_t step_count) {
  constexpr double min_change = 1e-14;
  TransientLaw law{level, start};
  std::vector<Amount> distances{law.compute_distance()};
  for (double change = 1; distances.size() <= step_count && change > min_change;) {
    change = law.apply_sweep();
    distances.push_back(law.compute_distance());
  }
  distances.resize(step_count + 1, Amount{distances.back()});
  return distances;
}

}  // namespace hastings
