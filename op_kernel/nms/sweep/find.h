// Sweep: finds the winners. Tiles of the order of x are dealt out to all cores.
#pragma once

#include "op_kernel/lib/suppress/group_tester.h"
#include "op_kernel/lib/suppress/upright_test.h"
#include "op_kernel/nms/sweep/range.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

// The upright test, but a box spares itself, and those with a higher score.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a pair test is a template argument
class RivalTest : public UprightTest {
 public:
  static constexpr uint32_t kBytes = UprightTest::kBytes + 2 * kBitmapBytes;

  GEOMOPS_DEVICE RivalTest(TPipe& pipe, const LocalTensor<float>& planes, const Rule& rule)
      : UprightTest(pipe, planes, rule),
        spared_(Allocate<uint8_t>(pipe, kBitmapBytes)),
        same_(Allocate<uint8_t>(pipe, kBitmapBytes)) {}

  GEOMOPS_DEVICE void SetCandidates(const BoxGroup& group) { SetLanes(group, kRecordWords - kLabelLow); }

  GEOMOPS_DEVICE void Test(const Bitmap& bitmap, const BoxGroup& rows) {
    const uint32_t pairs = rows.size * kGroupBoxes;
    const LocalTensor<uint16_t> words = spared_.ReinterpretCast<uint16_t>();
    UprightTest::Test(bitmap, rows);
    Compare(spared_, Lanes(kSweptScore), Rows(kSweptScore), CMPMODE::GT, kRepeatFloats, rows.size, LanesByRows());
    FindEqual(same_, kBoxIndex, rows.size);
    PipeBarrier<PIPE_V>();
    OrBits(spared_, same_, pairs);
    PipeBarrier<PIPE_V>();
    Not(words, words, static_cast<int32_t>(pairs / 16));
    PipeBarrier<PIPE_V>();
    AndBits(bitmap, spared_, pairs);
    PipeBarrier<PIPE_V>();
  }

 private:
  Bitmap spared_;
  Bitmap same_;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

class WinnerFinder {
  static_assert(GroupTester<RivalTest>::kBytes + RangeFinder::kBytes + kGroupBytes + GroupWriter::kBytes +
                    CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE WinnerFinder(TPipe& pipe, PairMemory& memory, const SweepTiling& tiling, GM_ADDR workspace)
      : tiling_(tiling),
        workspace_(workspace),
        tester_(pipe, memory, tiling.rule),
        ranges_(pipe, tiling, workspace),
        inbox_(pipe, kGroupBytes),
        writer_(pipe),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process() {
    const bool pays = ReadCount(workspace_ + tiling_.listTable, 0, kListLength) >= tiling_.fewestRanked &&
                      ReadCount(workspace_ + tiling_.listTable, 0, kListKept) >= tiling_.fewestKept;
    for (uint32_t index = GetBlockIdx(); index < tiling_.tiles.count; index += GetBlockNum()) {
      BoxList tile(workspace_, tiling_.tiles, index, /*candidates=*/0);
      const uint32_t begin = index * kSweepTileBoxes;
      const uint32_t end = pays ? Min(begin + kSweepTileBoxes, ranges_.Length()) : 0;
      for (uint32_t first = begin; first < end; first += kGroupBoxes)
        Divide(tile, first, Min(end - first, kGroupBoxes));
      counts_.Write(workspace_ + tiling_.tiles.table, index, tile.length, 0, tile.keptCount);
    }
  }

 private:
  GEOMOPS_DEVICE GlobalTensor<int32_t> Arranged(int64_t place) const {
    return GlobalAt<int32_t>(workspace_ + tiling_.arranged)[place * kRecordWords];
  }

  GEOMOPS_DEVICE void Divide(BoxList& tile, uint32_t first, uint32_t size) {
    inbox_.Fetch(Arranged(first), size * kRecordWords);
    const BoxGroup group{inbox_.Take<int32_t>(), size};
    const SweepRange range = ranges_.Find(group, tile.index * kSweepTileBoxes);
    const uint64_t winners = range.whole ? tester_.Survivors(group, Arranged(range.begin), range.end - range.begin) : 0;
    const uint32_t count = writer_.Store(group, winners, size, tile.Kept(tile.keptCount));
    tile.keptCount += count;
    tile.length += size - count;
    writer_.Store(group, group.All() & ~winners, size, tile.Kept(kSweepTileBoxes - tile.length));
    inbox_.Release(group.records);
  }

  const SweepTiling& tiling_;
  GM_ADDR workspace_;
  GroupTester<RivalTest> tester_;
  RangeFinder ranges_;
  Inbox inbox_;
  GroupWriter writer_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
