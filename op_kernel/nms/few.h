// NMS of one list of upright boxes that fits on chip. One core ranks it there. If it is so short that other cores
// would take longer to start than to help, that core selects too.
#pragma once

#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/rank/run_maker.h"
#include "op_kernel/lib/suppress/records.h"
#include "op_kernel/lib/suppress/settle.h"
#include "op_kernel/lib/suppress/upright_fields.h"
#include "op_kernel/lib/suppress/upright_test.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

// Ranking is over before the first test, so it borrows the pair test's planes. These are floats from their start.
struct FewPlanes {
  static constexpr uint32_t kPitch = kFewBoxes + kBankSkewFloats;

  static constexpr uint32_t kFields = 0;
  static constexpr uint32_t kLabels = kFields + kLabelLow * kPitch;
  static constexpr uint32_t kIndices = kFields + kBoxIndex * kPitch;
  static constexpr uint32_t kColumns = kFields + kRecordWords * kPitch;
  static constexpr uint32_t kScores = kColumns + 4 * kPitch;
  static constexpr uint32_t kOrder = kScores + kFewBoxes;
  static constexpr uint32_t kPassed = kOrder + kFewBoxes;
  static constexpr uint32_t kEntries = kPassed + kRepeatFloats;
  static constexpr uint32_t kScratch = kEntries + kFewBoxes * kRecordWords;
  static_assert(kEntryWords <= kRecordWords && kScratch + kFewBoxes * kRecordWords <= UprightTest::kPlaneFloats);
};

class FewRanker {
  using At = FewPlanes;
  using BoxReader = PlaneReader<4, 8 * 1024>;
  using ColumnReader = PlaneReader<1, 2 * 1024>;

 public:
  static constexpr uint32_t kBytes = BoxReader::kBytes + ColumnReader::kBytes;

  GEOMOPS_DEVICE FewRanker(TPipe& pipe, const LocalTensor<float>& planes, const NmsFewTiling& tiling)
      : tiling_(tiling),
        planes_(planes),
        upright_(tiling.format, planes[At::kFields], planes[At::kColumns]),
        boxReader_(pipe, tiling.boxes),
        columnReader_(pipe, tiling.scores) {}

  // Makes the candidates' records, in the order of their ranks, and returns their number.
  GEOMOPS_DEVICE uint32_t Rank(GM_ADDR boxes, GM_ADDR scores, GM_ADDR labels, const LocalTensor<int32_t>& records) {
    boxReader_.Fetch(boxes, tiling_.count);
    Duplicate(Words(At::kLabels), 0, 2 * At::kPitch);
    Duplicate(planes_[At::kScores], 0.0F, kFewBoxes);  // their test reads whole repeats
    PipeBarrier<PIPE_V>();
    ReadColumns(scores, labels);
    boxReader_.Unpack(upright_.Columns(), At::kPitch);
    upright_.Make(tiling_.count);
    const uint32_t candidates = Sort();
    if (candidates > 0) Interleave(records, candidates);
    return candidates;
  }

 private:
  GEOMOPS_DEVICE LocalTensor<int32_t> Words(uint32_t at) const { return planes_[at].ReinterpretCast<int32_t>(); }

  // In a loop, since each call of a reader adds 4 KiB of code.
  GEOMOPS_DEVICE void ReadColumns(GM_ADDR scores, GM_ADDR labels) {
    for (bool labelsNow = false;; labelsNow = true) {
      const uint32_t to = labelsNow ? At::kLabels : At::kScores;
      columnReader_.Read(planes_[to], At::kPitch, labelsNow ? labels : scores, tiling_.count);
      if (labelsNow || tiling_.rule.labelWords == 0) return;
      Sync<HardEvent::V_S>();
      columnReader_.Describe(tiling_.labels);
    }
  }

  // Leaves the candidates' indices in their order.
  GEOMOPS_DEVICE uint32_t Sort() const {
    const LocalTensor<float> scores = planes_[At::kScores];
    const LocalTensor<int32_t> order = Words(At::kOrder);
    const LocalTensor<uint8_t> passed = planes_[At::kPassed].ReinterpretCast<uint8_t>();
    const LocalTensor<int32_t> indices = FillRamp(Words(At::kIndices), tiling_.count);
    FilterKeys(planes_[At::kEntries], passed, scores, tiling_.count, tiling_.bound);
    PipeBarrier<PIPE_V>();
    Compact(scores, planes_[At::kEntries], passed, tiling_.count);
    const uint32_t candidates = Compact(order, indices, passed, tiling_.count);
    if (candidates == 0) return 0;
    SortEntries(planes_[At::kEntries], scores, order, planes_[At::kScratch], candidates);
    TakeValues(order, planes_[At::kEntries], candidates);
    return candidates;
  }

  GEOMOPS_DEVICE void Interleave(const LocalTensor<int32_t>& records, uint32_t count) const {
    const LocalTensor<int32_t> order = Words(At::kOrder);
    const LocalTensor<int32_t> fieldBytes = Words(At::kPassed);
    const LocalTensor<int32_t> offsets = Words(At::kScratch);
    PipeBarrier<PIPE_V>();
    Muls(fieldBytes, Words(At::kIndices), static_cast<int32_t>(At::kPitch * kFloatBytes), kRecordWords);
    Muls(order, order, static_cast<int32_t>(kFloatBytes), static_cast<int32_t>(count));
    FillRecordOffsets(offsets, order, fieldBytes, count);
    Gather(records, Words(At::kFields), offsets.ReinterpretCast<uint32_t>(), 0, count * kRecordWords);
    PipeBarrier<PIPE_V>();
  }

  const NmsFewTiling& tiling_;
  LocalTensor<float> planes_;
  UprightFields<At::kPitch> upright_;
  BoxReader boxReader_;
  ColumnReader columnReader_;
};

class FewSelector {
  static constexpr uint32_t kMostGroups = kFewestBoxes / kGroupBoxes;
  static_assert(kFewBoxes * kRecordBytes == kPairPlanesStart);
  static_assert(PairMemory::Bytes(UprightTest::kPlaneFloats) + FewRanker::kBytes + UprightTest::kBytes +
                    2 * kBitmapBytes + GroupSettler::kBytes + GroupWriter::kBytes + CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE FewSelector(TPipe& pipe, const NmsFewTiling& tiling)
      : tiling_(tiling),
        records_(AllocateFirst<int32_t>(pipe, kFewBoxes * kRecordWords)),
        planes_(Allocate<float>(pipe, UprightTest::kPlaneFloats)),
        ranker_(pipe, planes_, tiling),
        writer_(pipe),
        counts_(pipe) {}

  // Leaves the list as select does, or else as prune does.
  GEOMOPS_DEVICE void Process(TPipe& pipe, GM_ADDR boxes, GM_ADDR scores, GM_ADDR labels, GM_ADDR workspace) {
    const uint32_t candidates = ranker_.Rank(boxes, scores, labels, records_);
    BoxList list(workspace, tiling_.lists, /*list=*/0, candidates);
    if (tiling_.selects) {
      Select(pipe, list);
    } else {
      FillSlots(list);
    }
    list.Save(counts_);
  }

 private:
  GEOMOPS_DEVICE BoxGroup Group(const BoxList& list, uint32_t group) const {
    return {records_[group * kGroupBoxes * kRecordWords], Min(list.length - group * kGroupBoxes, kGroupBoxes)};
  }

  GEOMOPS_DEVICE void FillSlots(const BoxList& list) {
    if (list.length == 0) return;
    const uint32_t last = (list.length - 1) / kGroupBoxes;
    const LocalTensor<int32_t> table = planes_.ReinterpretCast<int32_t>();
    Duplicate(table, int32_t{kGroupBoxes}, static_cast<int32_t>((last + 1) * kCountRowWords));
    PipeBarrier<PIPE_V>();
    Duplicate(table[last * kCountRowWords], static_cast<int32_t>(Group(list, last).size), kCountRowWords);
    Sync<HardEvent::V_MTE3>();
    CopyOut(list.Slot(0), records_, list.length * kRecordWords);
    CopyOut(GlobalAt<int32_t>(list.SlotTable()), table, (last + 1) * kCountRowWords);
  }

  GEOMOPS_DEVICE void Select(TPipe& pipe, BoxList& list) {
    UprightTest pairs(pipe, planes_, tiling_.rule);
    GroupSettler settler(pipe);
    const Bitmap bitmap = Allocate<uint8_t>(pipe, kBitmapBytes);
    const Bitmap suppressed = Allocate<uint8_t>(pipe, kBitmapBytes);
    uint64_t kept[kMostGroups] = {};
    for (uint32_t column = 0; column < CeilDiv(list.length, kGroupBoxes) && list.Room() > 0; ++column) {
      const BoxGroup candidates = Group(list, column);
      ClearBitmaps(suppressed, 1);
      pairs.SetCandidates(candidates);
      for (uint32_t row = 0; row <= column; ++row) {
        PipeBarrier<PIPE_V>();
        pairs.Test(bitmap, Group(list, row));
        OrRows(suppressed, bitmap, kept[row], 1);
      }
      kept[column] = settler.Settle(bitmap, candidates.All() & ~AnyRow(suppressed, kRowsPerRepeat));
      list.keptCount += writer_.Store(candidates, kept[column], list.Room(), list.Kept(list.keptCount));
    }
  }

  const NmsFewTiling& tiling_;
  LocalTensor<int32_t> records_;  // where PairMemory has its tiles
  LocalTensor<float> planes_;
  FewRanker ranker_;
  GroupWriter writer_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
