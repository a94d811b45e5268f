// What the operators on voxels ask for once their arguments have passed the checks. Every back end plans from these.
// Any size may be 0. Outputs are contiguous.
#pragma once

#include <array>

#include "op_common/voxels.h"
#include "op_host/lib/clouds/clouds.h"
#include "op_host/plan.h"

namespace geomops {

struct GridAxis {
  double low;
  double size;
  int32_t cells;
};

struct VoxelizeProblem {
  Clouds clouds;                 // a stack, or one dense cloud
  std::array<GridAxis, 3> grid;  // x, y, z
  int64_t maxVoxels;             // at most the number of points
  bool padded;
  View<2> cells;
  View<2> indices;
  View<1> sizes;
  View<1> count;
};

struct VoxelReduceProblem {
  View<2> features;
  View<2> cells;
  Reduction reduction;
  bool padded;
  View<2> reduced;
  View<2> voxels;
  View<1> inverse;
  View<1> sizes;
  View<2> sources;  // without columns, unless they are wanted
  View<1> count;
};

struct VoxelNeighborProblem {
  View<2> cells;
  ConvolutionWindow window;
  bool padded;
  View<2> outputs;
  View<2> table;
  View<1> count;
};

Plan MakePlan(const VoxelizeProblem& problem);
Plan MakePlan(const VoxelReduceProblem& problem);
Plan MakePlan(const VoxelNeighborProblem& problem);

}  // namespace geomops
