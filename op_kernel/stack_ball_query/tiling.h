// What the host tells the two kernels of ball query. docs/stack_ball_query.md has a diagram.
//
//   Prepare  copies the points to planes, and gathers centres that lie near each other into groups
//   Search   fills the rows of each group, in one pass over the points of its batch
#pragma once

#include <cstdint>

#include "op_kernel/common/stacks.h"

namespace geomops {

constexpr uint32_t kBallGroupCenters = 64;     // the most centres in a group: a word has a bit for each
constexpr uint32_t kBallWindowCenters = 4096;  // the most that A2 sorts together
constexpr uint32_t kBallRowPiece = 64;         // indices that are stored at a time

// What Prepare leaves for Search. The workspace starts with planes of x, y and z of all points. Other places are in
// bytes from there, and a pitch is in floats from one plane to the next. Every plane starts on a block.
struct BallWorkspace {
  int64_t groupTotal;  // a table of counts with one row: how many groups there are
  int64_t groupTable;  // one with a row for each group
  int64_t groups;      // for each group, planes of x, y, z and the output row of its centres
  int64_t pointPitch;
  uint32_t groupPitch;
};

enum BallGroupColumn : uint8_t { kGroupCenters, kGroupFirstPoint, kGroupPoints };

struct BallPrepareTiling {
  Stacks stacks;
  BallWorkspace workspace;
  Layout points;  // a row for each point
  Layout centers;
  int64_t pointShare;     // of each core
  int64_t centerShare;    // a core makes the groups that start in its share
  uint32_t groupCenters;  // the last group of a batch may have fewer
  uint32_t windowGroups;
  uint32_t cores;
};

struct BallSearchTiling {
  BallWorkspace workspace;
  Layout indices;
  uint32_t samples;
  float hollowSquared;
  float radiusSquared;
  float reach;  // no point of a ball is this far from its centre along any axis
  uint32_t cores;
};

}  // namespace geomops
