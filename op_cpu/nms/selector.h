// NMS of one list of scores. Candidates are taken by falling score, and each that is kept suppresses those after it.
#pragma once

#include <algorithm>

#include "op_cpu/elements.h"
#include "op_cpu/nms/box_grid.h"
#include "op_cpu/nms/label_groups.h"
#include "op_cpu/threads.h"
#include "op_host/nms/problem.h"

namespace geomops::GEOMOPS_LEVEL {

constexpr double kNanosecondsPerCandidate = 40;

inline Box MakeBox(BoxFormat format, float a, float b, float c, float d) {
  if (format == BoxFormat::kMinMax) return {{a, b}, {c, d}};
  if (format == BoxFormat::kCenterSize) return {{a - c / 2, b - d / 2}, {a + c / 2, b + d / 2}};
  return {{std::min(a, c), std::min(b, d)}, {std::max(c, a), std::max(d, b)}};  // this order keeps a NaN
}

class Selector {
 public:
  Selector(Arena& arena, const NmsProblem& problem)
      : problem_(problem),
        boxes_(arena.Take<Box>(problem.boxes.shape[1])),
        grids_(arena.Take<std::byte>(std::max(problem.boxes.shape[1], kFewBoxes) * kGridBytesPerBox)),
        groups_(arena, problem.labels ? problem.boxes.shape[1] : 0),
        keptInGroup_(arena.Take<int32_t>(problem.labels ? problem.boxes.shape[1] : 0)),
        isKept_(arena.Take<bool>(problem.labels ? problem.boxes.shape[1] : 0)) {}

  // The indices of the kept boxes will go to `kept`.
  void Start(int64_t batch, bool mayIndex, int32_t* kept) {
    batch_ = batch;
    mayIndex_ = mayIndex;
    kept_ = kept;
    keptCount_ = 0;
  }

  // The next candidates, by falling score: at least one.
  void Take(const Ranked* candidates, int64_t count) {
    problem_.labels ? SelectByLabel(candidates, count) : SelectAmongAll(candidates, count);
  }

  [[nodiscard]] int32_t KeptCount() const { return keptCount_; }
  [[nodiscard]] bool Full() const { return keptCount_ == problem_.limit; }

 private:
  using Member = LabelGroups::Member;

  static constexpr int64_t kAhead = 16;
  // A BoxGrid of at least kFewBoxes takes no more than this for each.
  static constexpr int64_t kFewBoxes = 64;
  static constexpr int64_t kGridBytesPerBox = 48;

  // boxes_ holds the boxes kept so far, and then this band.
  void SelectAmongAll(const Ranked* candidates, int64_t count) {
    const Box* band = boxes_ + keptCount_;
    ReadBoxes(boxes_ + keptCount_, count, [&](int64_t rank) { return candidates[rank].index; });
    Arena arena(grids_);
    BoxGrid(arena, count, problem_.iouThreshold)
        .Select(boxes_, keptCount_, count, problem_.limit - keptCount_, mayIndex_, [&](int64_t rank) {
          boxes_[keptCount_] = band[rank];
          kept_[keptCount_++] = candidates[rank].index;
        });
  }

  // Labels are independent, and threads share them out. Items are the boxes kept so far, and then this band.
  void SelectByLabel(const Ranked* candidates, int64_t count) {
    const int64_t settled = keptCount_;
    const int32_t groups = groups_.Make(*problem_.labels, settled + count, [=, kept = kept_](int64_t item) {
      return item < settled ? kept[item] : candidates[item - settled].index;
    });

    const int threads = ThreadsFor(static_cast<double>(count) * kNanosecondsPerCandidate, groups);
    ParallelFor(threads, groups, [&](int64_t group, int /*thread*/) {
      const int64_t start = groups_.Start(group);
      const int64_t place = threads > 1 ? start : 0;  // of its scratch; one thread stays in the cache
      keptInGroup_[group] = SelectInGroup(groups_.Members() + start, groups_.Start(group + 1) - start, place);
    });

    for (int64_t rank = 0; rank < count; ++rank) isKept_[rank] = false;
    for (int32_t group = 0; group < groups; ++group) {
      const Member* members = groups_.Members() + groups_.Start(group);
      for (int32_t i = 0; i < keptInGroup_[group]; ++i) isKept_[members[i].item - settled] = true;
    }
    for (int64_t rank = 0; rank < count && keptCount_ < problem_.limit; ++rank) {
      kept_[keptCount_] = candidates[rank].index;
      keptCount_ += isKept_[rank] ? 1 : 0;
    }
  }

  // Moves the newly kept members to the front, and returns their number.
  int32_t SelectInGroup(Member* members, int64_t size, int64_t place) const {
    int64_t settled = 0;
    while (settled < size && members[settled].item < keptCount_) ++settled;
    if (settled == size || size == 1) return static_cast<int32_t>(size - settled);

    std::array<std::byte, kFewBoxes * kGridBytesPerBox> forFew;
    Arena arena(size < kFewBoxes ? forFew.data() : grids_ + place * kGridBytesPerBox);
    ReadBoxes(boxes_ + place, size, [&](int64_t i) { return members[i].index; });
    int32_t kept = 0;
    BoxGrid(arena, size, problem_.iouThreshold)
        .Select(boxes_ + place, settled, size - settled, problem_.limit - keptCount_, mayIndex_,
                [&](int64_t rank) { members[kept++] = members[settled + rank]; });
    return kept;
  }

  template <class IndexOf>
  void ReadBoxes(Box* boxes, int64_t count, const IndexOf& indexOf) const {
    const std::array<int64_t, 3> stride = problem_.boxes.stride;
    const BoxFormat format = problem_.format;
    WithFloats(problem_.boxes, [&, offset = batch_ * stride[0]](const auto* data) {
      for (int64_t i = 0; i < count; ++i) {
        const auto* box = data + offset + indexOf(i) * stride[1];
        __builtin_prefetch(data + offset + indexOf(std::min(i + kAhead, count - 1)) * stride[1]);
        const auto value = [&](int64_t column) { return Widen(box[column * stride[2]]); };
        boxes[i] = MakeBox(format, value(0), value(1), value(2), value(3));
      }
    });
  }

  const NmsProblem& problem_;
  Box* boxes_;
  std::byte* grids_;
  LabelGroups groups_;
  int32_t* keptInGroup_;
  bool* isKept_;  // by rank in the band

  int64_t batch_ = 0;
  bool mayIndex_ = false;
  int32_t* kept_ = nullptr;
  int32_t keptCount_ = 0;
};

}  // namespace geomops::GEOMOPS_LEVEL
