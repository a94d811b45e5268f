// What RoIAlign asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include <optional>
#include <vector>

#include "op_common/region.h"
#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

struct FeatureMap {
  [[nodiscard]] bool Empty() const { return view.shape[0] == 0 || view.shape[2] == 0 || view.shape[3] == 0; }

  View<4> view;  // (B, C, H, W)
  double scale;
};

// There are channels, and the output has elements. Backward reads `bins` and writes the maps; there may be no regions.
struct RoiAlignProblem {
  std::vector<FeatureMap> maps;
  View<2> rois;
  std::optional<View<1>> levels;
  View<4> bins;  // (K, C, rows, columns)
  roi::Pooling pooling;
  bool backward;
};

Plan MakePlan(const RoiAlignProblem& problem);

}  // namespace geomops
