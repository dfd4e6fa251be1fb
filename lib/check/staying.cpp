#include "staying.hpp"

#include <map>

#include "geometry/projection.hpp"

namespace hastings {

std::vector<StayingExtent> compute_staying_extents(const StateCells& cells, const JointMeasure& flow,
                                                   const Measure& target) {
  const Space& state_space = cells.get_space();
  PartialIntegral outflow_integral;
  for (const Cell& cell : flow.get_pieces().cells) {
    integrate_out(cell, state_space.size(), outflow_integral);
  }
  PiecesBuilder exact_outflow{state_space};
  exact_outflow.add_pieces(
      Pieces{flow.get_pieces().atoms.compute_first_marginal(), std::move(outflow_integral.exact_summands)});

  std::vector<StayingExtent> result(cells.size(), StayingExtent::nowhere);
  std::map<Node, std::vector<Region>> staying_regions;
  cells.for_each_part(sum_pieces(add_scaled_pieces(target.get_pieces(), -1, std::move(exact_outflow).build_pieces())),
                      [&](Node node, const Value& value, const Region* region) {
                        if (region == nullptr) {
                          result[node] = StayingExtent::everywhere;
                          return;
                        }
                        const SignSearchResult sign_result = find_sign({*region, value}, Sign::non_zero);
                        result[node] = std::max(result[node], sign_result.occurrence   ? StayingExtent::somewhere
                                                              : sign_result.is_decided ? StayingExtent::nowhere
                                                                                       : StayingExtent::unknown);
                        if (!value.has_matching_leaf(&Value::is_zero)) {
                          staying_regions[node].push_back(*region);
                        }
                      });
  for (const auto& [node, regions] : staying_regions) {
    result[node] = covers_region(regions, cells.get_region(node)) ? StayingExtent::everywhere : result[node];
  }
  PiecesBuilder inexact_support{state_space};
  for (const Cell& cell : outflow_integral.non_rational_summands) {
    inexact_support.add_cell(Cell{project_region(cell.region, state_space.size()), 1});
  }
  cells.for_each_part(
      std::move(inexact_support).build_pieces(),
      [&](Node node, const Value& /*unused*/, const Region* /*unused*/) { result[node] = StayingExtent::unknown; });
  return result;
}

}  // namespace hastings
