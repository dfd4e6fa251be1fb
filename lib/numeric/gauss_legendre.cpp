#include "gauss_legendre.hpp"

#include <array>
#include <mutex>

#include "exact/arb.hpp"

namespace hastings::numeric {

const std::vector<GaussNode>& get_gauss_rule(std::size_t order) {
  static std::array<std::vector<GaussNode>, max_gauss_order + 1> rules;
  static std::array<std::once_flag, max_gauss_order + 1> flags;
  std::call_once(flags.at(order), [&] {
    for (std::size_t index = 0; index < order; ++index) {
      RealBall abscissa;
      RealBall weight;
      arb_hypgeom_legendre_p_ui_root(abscissa.get_pointer(), weight.get_pointer(), order, index, 100);
      rules[order].push_back({arf_get_d(arb_midref(abscissa.get_pointer()), ARF_RND_NEAR),
                              arf_get_d(arb_midref(weight.get_pointer()), ARF_RND_NEAR) / 2});
    }
  });
  return rules[order];
}

}  // namespace hastings::numeric
