// NMS of one list of scores. Candidates are taken by falling score, and each that is kept suppresses those after it.
#pragma once

#include <algorithm>

#include "op_cpu/lib/io/elements.h"
#include "op_cpu/lib/rank/label_groups.h"
#include "op_cpu/lib/suppress/box_grid.h"
#include "op_cpu/threads.h"
#include "op_host/nms/problem.h"

namespace geomops::GEOMOPS_LEVEL {

constexpr double kNanosecondsPerCandidate = 40;

class Selector {
 public:
  Selector(Arena& arena, const NmsProblem& problem)
      : problem_(problem),
        boxes_(arena.Take<std::byte>(problem.boxes.shape[1] * (Rotated() ? sizeof(RotatedBox) : sizeof(Box)))),
        grids_(arena.Take<std::byte>(std::max(problem.boxes.shape[1], kFewBoxes) *
                                     (Rotated() ? kGridBytesPerBox<RotatedBox> : kGridBytesPerBox<Box>))),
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
    if (problem_.labels) return SelectByLabel(*problem_.labels, candidates, count);
    return Rotated() ? SelectAmongAll<RotatedBox>(candidates, count) : SelectAmongAll<Box>(candidates, count);
  }

  [[nodiscard]] int32_t KeptCount() const { return keptCount_; }
  [[nodiscard]] bool Full() const { return keptCount_ == problem_.limit; }

 private:
  using Member = LabelGroups::Member;

  static constexpr int64_t kFewBoxes = 64;

  // boxes_ holds the boxes kept so far, and then this band.
  template <class Item>
  void SelectAmongAll(const Ranked* candidates, int64_t count) {
    Item* const boxes = Boxes<Item>();
    Item* const band = boxes + keptCount_;
    ReadBoxes(problem_, batch_, band, count, [&](int64_t rank) { return candidates[rank].index; });
    Arena arena(grids_);
    BoxGrid<Item>(arena, count, problem_.iouThreshold)
        .Select(boxes, keptCount_, count, problem_.limit - keptCount_, mayIndex_, [&](int64_t rank) {
          boxes[keptCount_] = band[rank];
          kept_[keptCount_++] = candidates[rank].index;
        });
  }

  // Labels are independent, and threads share them out. Items are the boxes kept so far, and then this band.
  void SelectByLabel(const View<1>& labels, const Ranked* candidates, int64_t count) {
    const int64_t settled = keptCount_;
    const int32_t groups = groups_.Make(labels, settled + count, [=, kept = kept_](int64_t item) {
      return item < settled ? kept[item] : candidates[item - settled].index;
    });

    const int threads = ThreadsFor(static_cast<double>(count) * kNanosecondsPerCandidate, groups);
    ParallelFor(threads, groups, [&](int64_t group, int /*thread*/) {
      const int64_t start = groups_.Start(group);
      const int64_t place = threads > 1 ? start : 0;  // of its scratch; one thread stays in the cache
      Member* members = groups_.Members() + start;
      const int64_t size = groups_.Start(group + 1) - start;
      keptInGroup_[group] =
          Rotated() ? SelectInGroup<RotatedBox>(members, size, place) : SelectInGroup<Box>(members, size, place);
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
  template <class Item>
  int32_t SelectInGroup(Member* members, int64_t size, int64_t place) const {
    int64_t settled = 0;
    while (settled < size && members[settled].item < keptCount_) ++settled;
    if (settled == size || size == 1) return static_cast<int32_t>(size - settled);

    std::array<std::byte, kFewBoxes * kGridBytesPerBox<Item>> forFew;
    Arena arena(size < kFewBoxes ? forFew.data() : grids_ + place * kGridBytesPerBox<Item>);
    Item* const boxes = Boxes<Item>() + place;
    ReadBoxes(problem_, batch_, boxes, size, [&](int64_t i) { return members[i].index; });
    int32_t kept = 0;
    BoxGrid<Item>(arena, size, problem_.iouThreshold)
        .Select(boxes, settled, size - settled, problem_.limit - keptCount_, mayIndex_,
                [&](int64_t rank) { members[kept++] = members[settled + rank]; });
    return kept;
  }

  [[nodiscard]] bool Rotated() const { return problem_.format == BoxFormat::kRotated; }

  // A BoxGrid of at least kFewBoxes takes no more than this for each.
  template <class Item>
  static constexpr int64_t kGridBytesPerBox = 32 + sizeof(Item);

  template <class Item>
  [[nodiscard]] Item* Boxes() const {
    return reinterpret_cast<Item*>(boxes_);
  }

  const NmsProblem& problem_;
  std::byte* boxes_;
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
