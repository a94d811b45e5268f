// NMS: filters each stretch of a list's scores and sorts what passes into a run. Sorting is stable, so ties keep the
// lower index first. A run starts where its stretch does.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsSorter {
  static constexpr uint32_t kScores = SortCapacity(kFamily, kNmsSortScores);
  static constexpr uint32_t kPlaneBytes = kScores * kFloatBytes;
  static constexpr uint32_t kRunBytes = kScores * kEntryBytes;
  static constexpr uint32_t kBitBytes = kScores / 8;
  using Reader = PlaneReader<1, kPlaneBytes>;
  static_assert(4 * kPlaneBytes + 2 * kRunBytes + kBitBytes + Reader::kBytes + CountWriter::kBytes <= kUbBytes);
  static_assert(kScores <= kMostSorted);

 public:
  // Sort's operands come first, which aligns them to 256 bytes.
  GEOMOPS_DEVICE NmsSorter(TPipe& pipe, const NmsSortTiling& tiling)
      : tiling_(tiling),
        runsPerList_(CeilDiv(tiling.boxCount, kScores)),
        passedScores_(Allocate<float>(pipe, kScores)),
        passedIndices_(Allocate<int32_t>(pipe, kScores)),
        sortScratch_(Allocate<float>(pipe, kScores * kEntryWords)),
        scores_(Allocate<float>(pipe, kScores)),
        ramp_(Allocate<int32_t>(pipe, kScores)),
        passed_(Allocate<uint8_t>(pipe, kBitBytes)),
        run_(pipe, kRunBytes),
        reader_(pipe, tiling.scores),
        counts_(pipe) {
    if constexpr (kTraits.saturates) {  // Filter compares whole repeats, and packing may have left any bits there
      Duplicate(scores_, 0.0F, kScores);
      PipeBarrier<PIPE_V>();
    }
  }

  GEOMOPS_DEVICE void Process(GM_ADDR scores, GM_ADDR workspace) {
    Fetch(scores, GetBlockIdx());
    FillRamp(ramp_, Min(tiling_.boxCount, kScores));
    for (int64_t run = GetBlockIdx(); run < tiling_.runs; run += GetBlockNum()) {
      reader_.Unpack(scores_, 0);
      if (run + GetBlockNum() < tiling_.runs) Fetch(scores, run + GetBlockNum());

      const uint32_t length = Filter(ScoresOf(run));
      if (length > 0) {
        const int64_t start = run / runsPerList_ * tiling_.to.pitch + FirstBoxOf(run);
        SortAndStore(GlobalAt<float>(workspace + tiling_.to.entries)[start * kEntryWords], FirstBoxOf(run), length);
      }
      counts_.Write(workspace + tiling_.to.table, run, length);
    }
  }

 private:
  GEOMOPS_DEVICE uint32_t FirstBoxOf(int64_t run) const { return static_cast<uint32_t>(run % runsPerList_) * kScores; }

  GEOMOPS_DEVICE uint32_t ScoresOf(int64_t run) const { return Min(tiling_.boxCount - FirstBoxOf(run), kScores); }

  GEOMOPS_DEVICE void Fetch(GM_ADDR scores, int64_t run) {
    const int64_t list = run / runsPerList_;
    GM_ADDR batch = scores + list / tiling_.classes * tiling_.batchStride * BytesOf(tiling_.scores.type);
    reader_.Fetch(AddressOf(batch, tiling_.scores, FirstBoxOf(run), list % tiling_.classes), ScoresOf(run));
  }

  GEOMOPS_DEVICE uint32_t Filter(uint32_t count) {
    const LocalTensor<float> unsignedZeros = sortScratch_;
    PipeBarrier<PIPE_V>();
    Adds(unsignedZeros, scores_, 0.0F, static_cast<int32_t>(count));  // -0 ties with +0, which Sort does not promise
    CompareScalar(passed_, scores_, tiling_.threshold, tiling_.keepEqual ? CMPMODE::GE : CMPMODE::GT,
                  RoundUp(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    Compact(passedScores_, unsignedZeros, passed_, count);
    const uint32_t length = Compact(passedIndices_, ramp_, passed_, count);
    PipeBarrier<PIPE_V>();
    return length;
  }

  GEOMOPS_DEVICE void SortAndStore(const GlobalTensor<float>& to, uint32_t firstBox, uint32_t length) {
    Adds(passedIndices_, passedIndices_, static_cast<int32_t>(firstBox), static_cast<int32_t>(length));
    const LocalTensor<float> sorted = run_.Acquire<float>();
    SortEntries(sorted, passedScores_, passedIndices_, sortScratch_, length);
    run_.Send(sorted, to, length * kEntryWords);
  }

  const NmsSortTiling& tiling_;
  uint32_t runsPerList_;
  LocalTensor<float> passedScores_;
  LocalTensor<int32_t> passedIndices_;
  LocalTensor<float> sortScratch_;
  LocalTensor<float> scores_;
  LocalTensor<int32_t> ramp_;
  LocalTensor<uint8_t> passed_;
  Outbox run_;
  Reader reader_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
