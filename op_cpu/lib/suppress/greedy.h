// Greedy suppression of boxes that are already in order. A box that is still there when its turn comes is kept, and
// marks those that it suppresses. They lie in blocks of one vector, by their slots in a grid, so that it tests only
// those near it. If the rule is not greedy, a suppressed box marks others too; all boxes must then come at once.
#pragma once

#include "op_cpu/interrupts.h"
#include "op_cpu/lib/suppress/box_grid.h"

namespace geomops::GEOMOPS_LEVEL {

template <class Rule>
class Greedy {
 public:
  using Item = typename Rule::Item;

  // From kFewBoxes on, it takes no more than kBytesPerBox of the arena for each.
  static constexpr int64_t kFewBoxes = 64;
  static constexpr int64_t kBytesPerBox = 28 + sizeof(Real) + sizeof(Item);

  Greedy(Arena& arena, int64_t count, const Rule& rule)
      : rule_(rule),
        count_(count),
        grid_(arena, static_cast<int32_t>(count), rule.UprightThreshold()),
        loners_(arena.Take<uint64_t>(count / kMaskBits + 1)),
        blocks_(arena.Take<Block>(CeilDiv(count, kLanes))) {}

  // `boxes` has `settled` ones that were kept before, and then the candidates, best first.
  // Calls keep(rank) for each candidate that is kept, and stops after `room` of them.
  template <class Keep>
  void Select(const Item* boxes, int64_t settled, int64_t room, bool mayIndex, const Keep& keep) {
    const Item* candidates = boxes + settled;
    LayOut(candidates, mayIndex && (settled + room >= kKeptWorthGrid || !rule_.greedy) && rule_.threshold < 1);
    for (int64_t i = 0; i < settled; ++i) {
      StopIfInterruptedEvery<kMaskBits>(i);
      SuppressAround(boxes[i], 0);
    }
    const bool knowsLoners = grid_.HasCells() && count_ > kCandidatesInCache;
    if (knowsLoners) FindLoners();
    for (int64_t rank = 0, kept = 0, dropped = 0; rank < count_ && kept < room; ++rank) {
      const uint32_t slot = grid_.SlotOf(rank);
      if (knowsLoners && rank + kAhead < count_ && !IsLoner(grid_.SlotOf(rank + kAhead))) {
        Prefetch(grid_.SlotOf(rank + kAhead));
      }
      if (!knowsLoners || !IsLoner(slot)) {
        const bool suppressed = blocks_[slot / kLanes].area[slot % kLanes] == Block::kSuppressed;
        if (suppressed && rule_.greedy) continue;
        SuppressAround(candidates[rank], rank + 1);
        if (suppressed) {
          StopIfInterruptedEvery<kMaskBits>(dropped++);
          continue;
        }
      }
      keep(rank);
      StopIfInterruptedEvery<kMaskBits>(kept++);
    }
  }

 private:
  using Block = typename Rule::Block;

  static constexpr int64_t kKeptWorthGrid = 64;
  static constexpr int64_t kAhead = 32;  // ranks, for prefetching
  static constexpr int64_t kCandidatesInCache = (1 << 17) / sizeof(Real);

  [[gnu::noinline]] void LayOut(const Item* candidates, bool mayHaveCells) {
    grid_.Build(candidates, mayHaveCells);
    const auto set = [blocks = blocks_](uint32_t slot, const Item& box) {
      blocks[slot / kLanes].Set(slot % kLanes, box);
    };
    for (int64_t i = 0, count = count_; i < count; ++i) {
      if (count > kCandidatesInCache && i + kAhead < count) Prefetch(grid_.SlotOf(i + kAhead));
      set(grid_.SlotOf(i), candidates[i]);
    }
    for (int64_t slot = count_; slot % kLanes != 0; ++slot) set(slot, Item{});
  }

  [[gnu::always_inline]] void Prefetch(uint32_t slot) const {
    const Block& block = blocks_[slot / kLanes];
    for (const auto* plane : {&block.x0, &block.y0, &block.x1, &block.y1, &block.area}) __builtin_prefetch(plane);
  }

  // Calls visit(block) for the blocks that can hold what `box` suppresses from `firstRank` on, until it returns true.
  template <class Visit>
  [[gnu::always_inline]] bool AnyBlockNear(const Box& box, Real area, int64_t firstRank, const Visit visit) const {
    return grid_.AnyRunNear(box, area, firstRank, [&](uint32_t begin, uint32_t end) {
      if (begin == end) return false;
      for (Block *block = blocks_ + begin / kLanes, *last = blocks_ + (end - 1) / kLanes; block <= last; ++block) {
        if (visit(*block)) return true;
      }
      return false;
    });
  }

  [[gnu::always_inline]] void SuppressAround(const Item& box, int64_t firstRank) const {
    const Real area = box.Area();
    if (!(area > 0) || rule_.threshold >= 1) return;
    AnyBlockNear(box, area, firstRank, [=, rule = rule_](Block& block) {
      const auto suppressed = rule.Suppressed(box, block, rule.Suspects(box, area, block));
      xsimd::select(suppressed, Floats(Block::kSuppressed), Load(block.area.data())).store_aligned(block.area.data());
      return false;
    });
  }

  // A loner has no suspect but itself, so it is kept without a search. Most boxes of a large scene are loners. Taken by
  // score, each search would miss the cache; here they go in the order of the slots.
  void FindLoners() {
    constexpr uint32_t kCrowd = 16;  // after so many boxes in a row that are no loners,
    constexpr uint32_t kLeap = 64;   // only every so many is tried
    for (int64_t word = 0; word <= count_ / kMaskBits; ++word) loners_[word] = 0;
    for (uint32_t slot = 0, crowd = 0, tried = 0; slot < count_; slot += crowd < kCrowd ? 1 : kLeap) {
      StopIfInterruptedEvery<kMaskBits>(tried++);
      const Block& home = blocks_[slot / kLanes];
      const uint32_t lane = slot % kLanes;
      const Box box = home.At(lane);
      const Real area = home.area[lane];
      const auto meetsAnother = [&](const Block& block) {
        return (rule_.Suspects(box, area, block).mask() & ~(uint64_t{&block == &home} << lane)) != 0;
      };
      const bool alone = area < Block::kSuppressed && !AnyBlockNear(box, area, 0, meetsAnother);
      loners_[slot / kMaskBits] |= uint64_t{alone} << slot % kMaskBits;
      crowd = alone ? 0 : crowd + 1;
    }
  }

  [[nodiscard]] bool IsLoner(uint32_t slot) const { return (loners_[slot / kMaskBits] >> slot % kMaskBits & 1) != 0; }

  Rule rule_;
  int64_t count_;
  BoxGrid grid_;
  uint64_t* loners_;  // a bit for each slot
  Block* blocks_;
};

}  // namespace geomops::GEOMOPS_LEVEL
