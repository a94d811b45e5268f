// Selects from one list of boxes by a pair rule. Candidates come by falling score, a band at a time, and each that is
// kept suppresses those after it.
#pragma once

#include <algorithm>
#include <optional>

#include "op_cpu/lib/rank/label_groups.h"
#include "op_cpu/lib/suppress/greedy.h"
#include "op_cpu/threads.h"

namespace geomops::GEOMOPS_LEVEL {

constexpr double kNanosecondsPerCandidate = 40;

// What a candidate's index refers to.
struct BoxList {
  View<2> rows;
  std::optional<View<1>> labels;  // boxes of different labels never suppress each other
};

template <class Rule>
class Selector {
 public:
  // It keeps at most `limit` boxes. Their indices go to `kept`, where the caller may change them if it moves the boxes.
  Selector(Arena& arena, const Rule& rule, const BoxList& list, int64_t limit, int32_t* kept, bool mayIndex)
      : rule_(rule),
        list_(list),
        limit_(limit),
        kept_(kept),
        mayIndex_(mayIndex),
        boxes_(arena.Take<Item>(list.rows.shape[0])),
        scratch_(arena.Take<std::byte>(std::max(list.rows.shape[0], kFewBoxes) * kBytesPerBox)),
        groups_(arena, list.labels ? list.rows.shape[0] : 0),
        keptInGroup_(arena.Take<int32_t>(list.labels ? list.rows.shape[0] : 0)),
        isKept_(arena.Take<bool>(list.labels ? list.rows.shape[0] : 0)) {}

  // The next candidates, by falling score: at least one.
  [[gnu::noinline]] void Take(const Ranked* candidates, int64_t count) {
    list_.labels ? SelectByLabel(*list_.labels, candidates, count) : SelectAmongAll(candidates, count);
  }

  [[nodiscard]] int32_t KeptCount() const { return keptCount_; }
  [[nodiscard]] bool Full() const { return keptCount_ == limit_; }

 private:
  using Item = typename Rule::Item;
  using Member = LabelGroups::Member;

  static constexpr int64_t kFewBoxes = Greedy<Rule>::kFewBoxes;
  static constexpr int64_t kBytesPerBox = Greedy<Rule>::kBytesPerBox;

  // boxes_ holds the boxes kept so far, and then this band.
  void SelectAmongAll(const Ranked* candidates, int64_t count) {
    Item* const boxes = boxes_;
    Item* const band = boxes + keptCount_;
    rule_.Read(list_.rows, band, count, [&](int64_t rank) { return candidates[rank].index; });
    Arena arena(scratch_);
    Greedy<Rule>(arena, count, rule_).Select(boxes, keptCount_, limit_ - keptCount_, mayIndex_, [&](int64_t rank) {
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

    const double inSmallGroups = static_cast<double>(settled + count) / groups / 4;  // a box meets only its own
    const double nanoseconds = static_cast<double>(count) * std::min(kNanosecondsPerCandidate, inSmallGroups);
    const int threads = ThreadsFor(nanoseconds, groups);
    ParallelFor(threads, groups, [&](int64_t group, int /*thread*/) {
      const int64_t start = groups_.Start(group);
      const int64_t place = threads > 1 ? start : 0;  // of its scratch; one thread stays in the cache
      Member* members = groups_.Members() + start;
      const int64_t size = groups_.Start(group + 1) - start;
      keptInGroup_[group] = SelectInGroup(members, size, place);
    });

    for (int64_t rank = 0; rank < count; ++rank) isKept_[rank] = false;
    for (int32_t group = 0; group < groups; ++group) {
      const Member* members = groups_.Members() + groups_.Start(group);
      for (int32_t i = 0; i < keptInGroup_[group]; ++i) isKept_[members[i].item - settled] = true;
    }
    for (int64_t rank = 0; rank < count && keptCount_ < limit_; ++rank) {
      kept_[keptCount_] = candidates[rank].index;
      keptCount_ += isKept_[rank] ? 1 : 0;
    }
  }

  // Moves the newly kept members to the front, and returns their number.
  int32_t SelectInGroup(Member* members, int64_t size, int64_t place) const {
    int64_t settled = 0;
    while (settled < size && members[settled].item < keptCount_) ++settled;
    if (settled == size || size == 1) return static_cast<int32_t>(size - settled);

    std::array<std::byte, kFewBoxes * kBytesPerBox> forFew;
    Arena arena(size < kFewBoxes ? forFew.data() : scratch_ + place * kBytesPerBox);
    Item* const boxes = boxes_ + place;
    rule_.Read(list_.rows, boxes, size, [&](int64_t i) { return members[i].index; });
    int32_t kept = 0;
    Greedy<Rule>(arena, size - settled, rule_)
        .Select(boxes, settled, limit_ - keptCount_, mayIndex_,
                [&](int64_t rank) { members[kept++] = members[settled + rank]; });
    return kept;
  }

  Rule rule_;
  BoxList list_;
  int64_t limit_;
  int32_t* kept_;
  int32_t keptCount_ = 0;
  bool mayIndex_;
  Item* boxes_;
  std::byte* scratch_;  // for each Greedy
  LabelGroups groups_;
  int32_t* keptInGroup_;
  bool* isKept_;  // by rank in the band
};

}  // namespace geomops::GEOMOPS_LEVEL
