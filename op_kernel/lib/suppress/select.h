// Select: keeps or drops a window's survivors, in order. That is serial, so one core takes a whole list.
#pragma once

#include "op_kernel/lib/suppress/select_by_bitmaps.h"
#include "op_kernel/lib/suppress/select_by_tests.h"

namespace geomops::kernel {

// The first cores each take a list that was compared, and the others deal out the rest.
template <typename PairTest>
GEOMOPS_DEVICE void SelectWindow(GM_ADDR workspace, const WindowTiling& window, const typename PairTest::Rule& rule) {
  TPipe pipe;
  const uint32_t compared = window.compareCores > 0 ? ReadCount(workspace + window.comparison.table, 0) : 0;
  if (GetBlockIdx() < compared) {
    BitmapSelector(pipe, window).Process(workspace, GetBlockIdx() + 1);
  } else {
    PairMemory memory(pipe, PairTest::kPlaneFloats);
    TestingSelector<PairTest>(pipe, memory, window, rule).Process(workspace, compared);
  }
}

}  // namespace geomops::kernel
