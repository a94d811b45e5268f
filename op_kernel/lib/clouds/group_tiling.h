// What the host tells the two halves of a search around centres. Shared by the host and the kernels.
//
//   GroupMaker  copies the points to planes, and gathers centres that lie near each other into groups
//   GroupScan   in a later launch, collects the points of its batch that lie near each group
#pragma once

#include <cstdint>

#include "op_kernel/lib/clouds/stacks.h"

namespace geomops {

constexpr uint32_t kMostGroupCenters = 64;  // a word has a bit for each
constexpr uint32_t kSortedCenters = 4096;   // the most that A2 sorts together

// The workspace starts with planes of x, y and z of all points. Other places are in bytes from there, and a pitch is in
// floats from one plane to the next. Every plane starts on a block.
struct GroupWorkspace {
  int64_t groupTotal;  // a table of counts with one row: how many groups there are
  int64_t groupTable;  // one with a row for each group
  int64_t groups;      // for each group, planes of x, y, z and the number of its centres
  int64_t pointPitch;
  uint32_t groupPitch;
};

enum GroupColumn : uint8_t { kGroupCenters, kGroupFirstPoint, kGroupPoints };

struct GroupTiling {
  Stacks stacks;
  GroupWorkspace workspace;
  int64_t pointShare;     // of each core
  int64_t centerShare;    // a core makes the groups that start in its share, of centres and weights
  uint32_t groupCenters;  // the last group of a batch may have fewer
  uint32_t tileGroups;    // that are sorted together
  uint32_t weights;       // points of a batch that are sorted with its centres; whole repeats, or 0
  uint32_t cores;
};

}  // namespace geomops
