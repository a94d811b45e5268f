// NMS: filters each stretch of a list's scores and sorts what passes into a run. Sorting is stable, so ties keep the
// lower index first. A run starts where its stretch does.
#pragma once

#include "op_kernel/common/plane_reader.h"
#include "op_kernel/common/vector.h"
#include "op_kernel/nms/counts.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsSorter {
  static constexpr uint32_t kSortStep = 32;  // Sort takes a multiple of this
  static constexpr uint32_t kPlaneBytes = kNmsSortScores * kFloatBytes;
  static constexpr uint32_t kRunBytes = kNmsSortScores * kNmsEntryBytes;
  static constexpr uint32_t kBitBytes = kNmsSortScores / 8;
  using Reader = PlaneReader<1, kPlaneBytes>;
  static_assert(4 * kPlaneBytes + 2 * kRunBytes + kBitBytes + Reader::kBytes + CountWriter::kBytes <= kUbBytes);
  static_assert(kNmsSortScores / kSortStep <= kMaxRepeats);

 public:
  // Sort's operands come first, which aligns them to 256 bytes.
  GEOMOPS_DEVICE NmsSorter(TPipe& pipe, const NmsSortTiling& tiling)
      : tiling_(tiling),
        runsPerList_(CeilDiv(tiling.boxCount, kNmsSortScores)),
        passedScores_(Allocate<float>(pipe, kNmsSortScores)),
        passedIndices_(Allocate<int32_t>(pipe, kNmsSortScores)),
        sortScratch_(Allocate<float>(pipe, kNmsSortScores * kNmsEntryWords)),
        scores_(Allocate<float>(pipe, kNmsSortScores)),
        ramp_(Allocate<int32_t>(pipe, kNmsSortScores)),
        passed_(Allocate<uint8_t>(pipe, kBitBytes)),
        run_(pipe, kRunBytes),
        reader_(pipe, tiling.scores),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR scores, GM_ADDR entries, GM_ADDR runLengths, GM_ADDR keptCounts) {
    const int64_t runs = int64_t{tiling_.lists} * runsPerList_;
    Fetch(scores, GetBlockIdx());
    CreateVecIndex(ramp_, 0, Min(tiling_.boxCount, kNmsSortScores));
    for (int64_t run = GetBlockIdx(); run < runs; run += GetBlockNum()) {
      const int64_t list = run / runsPerList_;
      reader_.Unpack(scores_, 0);
      if (run + GetBlockNum() < runs) Fetch(scores, run + GetBlockNum());

      const uint32_t length = Filter(ScoresOf(run));
      if (length > 0) {
        const int64_t start = list * tiling_.boxCount + FirstBoxOf(run);
        SortAndStore(GlobalAt<float>(entries)[start * kNmsEntryWords], FirstBoxOf(run), length);
      }
      counts_.Write(runLengths, run, length);
      if (FirstBoxOf(run) == 0) counts_.Write(keptCounts, list, 0);
    }
  }

 private:
  GEOMOPS_DEVICE uint32_t FirstBoxOf(int64_t run) const {
    return static_cast<uint32_t>(run % runsPerList_) * kNmsSortScores;
  }

  GEOMOPS_DEVICE uint32_t ScoresOf(int64_t run) const {
    return Min(tiling_.boxCount - FirstBoxOf(run), kNmsSortScores);
  }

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
    const uint32_t ragged = length % kSortStep;
    if (ragged > 0) {  // the filler sorts last, even after a real score of minus infinity
      const uint64_t fillerLanes = (uint64_t{1} << kSortStep) - (uint64_t{1} << ragged);
      FillLanes(passedScores_[length - ragged], -__builtin_inff(), fillerLanes, /*repeats=*/1);
    }
    PipeBarrier<PIPE_V>();
    const LocalTensor<float> sorted = run_.Acquire<float>();
    Sort<float, true>(sorted, passedScores_, passedIndices_.ReinterpretCast<uint32_t>(), sortScratch_,
                      static_cast<int32_t>(CeilDiv(length, kSortStep)));
    run_.Send(sorted, to, length * kNmsEntryWords);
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
