// Plans the launches and the workspace of op_kernel/lib/suppress.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op_host/lib/workspace.h"
#include "op_kernel/lib/suppress/tiling.h"

namespace geomops {

// Ranked lists. None of the four numbers is 0.
struct SuppressSpec {
  int64_t lists;
  int64_t candidates;  // the most that one list has
  int64_t limit;       // the most that one list keeps
  int64_t pairCost;    // the pair rule's
  int64_t table;       // with each list's length and start, and a kept count of 0
  ListArray ranking;
  AllRecords records;
  // Not 0 if the lists are the parts of a single one. They then have its candidates between them, and lie at their
  // starts within so many items.
  int64_t spread;
  std::optional<int64_t> kept;  // room for `limit` records of each list, if the operator has taken it
};

// How each ranking is cut into windows.
struct WindowCuts {
  std::vector<int64_t> lengths;
  int64_t slotRoom;  // records: enough for the longest window of all lists, also in any smaller call
  bool compares;     // whether compare may be worth its launches
};

constexpr int64_t kLongWindow = 1 << 14;  // for one core to select from, should most survive

// Many short windows, which waste few tests.
WindowCuts ShortWindows(const SuppressSpec& spec, const Chip& chip);

// Few long ones, which save launches where one core soon reaches the limit. Or a single one.
WindowCuts LongWindows(const SuppressSpec& spec, const Chip& chip, bool single);

std::vector<WindowTiling> PlanWindows(Workspace& workspace, const SuppressSpec& spec, const WindowCuts& cuts,
                                      const Chip& chip);

// For a rule that is not greedy, and one list or its parts. The first "window" only puts all records in order.
std::vector<WindowTiling> PlanFastWindows(Workspace& workspace, const SuppressSpec& spec, const WindowCuts& cuts,
                                          const Chip& chip);

}  // namespace geomops
