// Multiclass NMS: offers every class of a slice's anchors as a candidate, in the order of their ids. The scan has left
// each anchor's best score, so only the anchors that have a candidate are read again.
#pragma once

#include "op_kernel/lib/rank/collector.h"
#include "op_kernel/multiclass_nms/scores.h"

namespace geomops::kernel {

class AnchorExpander {
  static constexpr uint32_t kLanes = KeyCollector::kLength;
  static constexpr uint32_t kNoTable = ~0U;
  static constexpr float kNoId = -0.0F;  // as an int32, so low that adding an anchor's part leaves it negative
  static_assert(kRankAnchors == kRepeatFloats && kAllowedWordClasses == kRepeatFloats);

  // A tile, and a bit for each of its anchors that has a candidate. After the last tile there is none.
  struct Step {
    ScoreTile tile;
    uint64_t passed;
  };

 public:
  static constexpr uint32_t kBytes = 2 * kScoreTileBytes + kLanes * (2 * kFloatBytes + sizeof(half)) +
                                     2 * kRankClasses * kFloatBytes + (kSliceAnchors + kRankClasses) / 8;

  GEOMOPS_DEVICE AnchorExpander(TPipe& pipe, const MulticlassRankTiling& tiling, GM_ADDR workspace,
                                const ScoreTile& slice, KeyCollector& runs)
      : scores_(tiling.scan.scores),
        shape_(tiling.tile),
        workspace_(workspace),
        slice_(slice),
        runs_(runs),
        tiles_(pipe, kScoreTileBytes, 2),
        laneScores_(Allocate<float>(pipe, kLanes)),
        laneIds_(Allocate<int32_t>(pipe, kLanes)),
        picker_(scores_.layout.type, laneScores_, Allocate<half>(pipe, kLanes)),
        classOffsets_(Allocate<uint32_t>(pipe, kRankClasses)),
        classIds_(Allocate<int32_t>(pipe, kRankClasses)),
        passed_(Allocate<uint8_t>(pipe, kSliceAnchors / 8)),
        allowed_(Allocate<uint8_t>(pipe, kRankClasses / 8)) {}

  GEOMOPS_DEVICE void Process(GM_ADDR scores, const GlobalTensor<float>& best, KeyBound bound) {
    FindAnchors(best, bound);
    Step next = FirstFrom(0);
    if (next.passed != 0) FetchScores(tiles_, scores, scores_, shape_, next.tile);
    while (next.passed != 0) {
      const Step step = next;
      const LocalTensor<uint8_t> staged = tiles_.Take<uint8_t>();
      next = After(step);
      if (next.passed != 0) FetchScores(tiles_, scores, scores_, shape_, next.tile);
      Expand(staged, step);
      tiles_.Release(staged);
    }
    Drain();
  }

 private:
  GEOMOPS_DEVICE void FindAnchors(const GlobalTensor<float>& best, KeyBound bound) {
    for (uint32_t done = 0; done < slice_.anchors; done += kLanes) {
      const uint32_t count = Min(slice_.anchors - done, kLanes);
      tiles_.Fetch(best[done], count);
      PipeBarrier<PIPE_V>();
      Duplicate(laneScores_, -kLargest, static_cast<int32_t>(RoundUp(count, kRepeatFloats)));
      const LocalTensor<float> staged = tiles_.Take<float>();
      PipeBarrier<PIPE_V>();
      Adds(laneScores_, staged, 0.0F, static_cast<int32_t>(count));
      tiles_.Release(staged);
      PipeBarrier<PIPE_V>();
      TestKeys(passed_[done / 8], laneScores_, count, bound);
    }
    Sync<HardEvent::V_S>();
  }

  // A tile's anchors are a power of two, so their bits lie in one word.
  GEOMOPS_DEVICE Step FirstFrom(uint32_t first) const {
    for (; first < slice_.anchors; first = RoundUp(first + 1, kRankAnchors)) {
      const uint64_t later = passed_.ReinterpretCast<uint64_t>().GetValue(first / kRankAnchors) >> first % kRankAnchors;
      if (later == 0) continue;
      const uint32_t skipped = LowestBit(later) / shape_.anchors * shape_.anchors;
      const uint32_t anchors = Min(slice_.anchors - first - skipped, shape_.anchors);
      return {{slice_.image, slice_.firstAnchor + first + skipped, anchors, 0, shape_.classes},
              later >> skipped & FirstLanes(anchors)};
    }
    return {};
  }

  // Only a tile of one anchor has fewer than all classes.
  GEOMOPS_DEVICE Step After(Step step) const {
    ScoreTile& tile = step.tile;
    tile.firstClass += tile.classes;
    if (tile.firstClass == scores_.classes) return FirstFrom(tile.firstAnchor + tile.anchors - slice_.firstAnchor);
    tile.classes = Min(scores_.classes - tile.firstClass, shape_.classes);
    return step;
  }

  GEOMOPS_DEVICE void Expand(const LocalTensor<uint8_t>& staged, Step step) {
    const uint32_t lanes = RoundUp(step.tile.classes, kBlockBytes / BytesOf(scores_.layout.type));
    if (tableStart_ != step.tile.firstClass) MakeTables(step.tile, lanes);
    while (step.passed != 0) {
      const uint32_t anchor = TakeLowestBit(step.passed);
      if (used_ + lanes > kLanes) Drain();
      picker_.Pick(used_, staged, classOffsets_, anchor * shape_.anchorPitch, lanes);
      const auto firstId = static_cast<int32_t>((step.tile.firstAnchor + anchor) << scores_.classBits);
      Adds(laneIds_[used_], classIds_, firstId, static_cast<int32_t>(lanes));
      used_ += lanes;
    }
  }

  // An anchor takes whole blocks. The spare lanes repeat its last class, and like refused classes have no id.
  GEOMOPS_DEVICE void MakeTables(const ScoreTile& tile, uint32_t lanes) {
    const LocalTensor<int32_t> offsets = classOffsets_.ReinterpretCast<int32_t>();
    const LocalTensor<float> ids = classIds_.ReinterpretCast<float>();
    tableStart_ = tile.firstClass;
    Sync<HardEvent::V_S>();
    FillRamp(offsets, lanes);
    for (uint32_t done = 0; done < tile.classes; done += kRepeatFloats) {
      const uint64_t present = FirstLanes(Min(tile.classes - done, kRepeatFloats));
      allowed_.ReinterpretCast<uint64_t>().SetValue(
          done / kRepeatFloats, AllowedAround(workspace_, scores_, tile.firstClass + done) & present);
    }
    Sync<HardEvent::S_V>();
    Adds(classIds_, offsets, static_cast<int32_t>(tile.firstClass), static_cast<int32_t>(lanes));
    PipeBarrier<PIPE_V>();
    Mins(offsets, offsets, static_cast<int32_t>(tile.classes - 1), static_cast<int32_t>(lanes));
    Select(ids, allowed_, ids, kNoId, SELMODE::VSEL_TENSOR_SCALAR_MODE, lanes);
    PipeBarrier<PIPE_V>();
    Muls(offsets, offsets, static_cast<int32_t>(shape_.classPitch), static_cast<int32_t>(lanes));
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE void Drain() {
    if (used_ == 0) return;
    picker_.Widen(used_);
    runs_.Add(laneScores_, laneIds_, used_);
    used_ = 0;
  }

  const MulticlassScores& scores_;
  const ScoreTileShape& shape_;
  GM_ADDR workspace_;
  const ScoreTile& slice_;
  KeyCollector& runs_;
  Inbox tiles_;
  LocalTensor<float> laneScores_;
  LocalTensor<int32_t> laneIds_;
  ElementPicker picker_;
  LocalTensor<uint32_t> classOffsets_;
  LocalTensor<int32_t> classIds_;
  LocalTensor<uint8_t> passed_;
  LocalTensor<uint8_t> allowed_;
  uint32_t tableStart_ = kNoTable;
  uint32_t used_ = 0;  // lanes
};

}  // namespace geomops::kernel
