// Sort32, MrgSort, and the vendor's full sort over them.
#include <cmath>
#include <numeric>

#include "op_sim/src/lanes.h"

namespace op_sim {
namespace {

constexpr int64_t kLongestList = 4095;
constexpr uint32_t kIndexOffset = 4;

// Rises with the score. The vendor does not say how zeros sort, so +0 goes first: a kernel that needs them to tie
// gets a wrong order here.
int32_t KeyOf(const uint8_t* score, Type type) {
  const float value = FloatAt(score, type);
  if (std::isnan(value)) Fail("NaN in a sort", "its place in the order is not documented");
  const auto bits = BitCast<int32_t>(value);
  return bits < 0 ? bits ^ 0x7FFFFFFF : bits;
}

Local From(const Local& tensor, uint64_t records) {
  return {tensor.begin + records * kSortRecordBytes, tensor.end, tensor.queueBuffer};
}

// Merges lists, writing records and their shadows one after another.
class Merger {
 public:
  Merger(Core& core, Type type, uint64_t records)
      : type_(type),
        data_(core.memory.Scratch(records * kSortRecordBytes)),
        shadow_(core.memory.Scratch(records * kSortRecordBytes, 0)) {}

  using Counts = std::array<uint16_t, kMergeLists>;

  Counts Merge(const std::array<Values, kMergeLists>& lists, const Counts& lengths, uint32_t listCount,
               bool stopWhenExhausted) {
    constexpr int64_t kExhausted = INT64_MIN;
    Counts taken{};
    std::array<int64_t, kMergeLists> heads{};
    const uint64_t first = count_;
    bool garbage = false;
    const auto head = [&](uint32_t list) -> int64_t {
      if (taken[list] == lengths[list]) return kExhausted;
      const uint64_t at = uint64_t{taken[list]} * kSortRecordBytes;
      garbage = garbage || AnyUndefined(lists[list], at, BytesOf(type_));
      if (garbage && stopWhenExhausted)
        Fail("never-written data", "it reaches the counts, through a score of list ", list + 1);
      return garbage ? 0 : KeyOf(lists[list].data + at, type_);
    };
    for (uint32_t list = 0; list < listCount; ++list) heads[list] = head(list);
    while (!stopWhenExhausted || *std::min_element(heads.begin(), heads.begin() + listCount) != kExhausted) {
      const auto list =
          static_cast<uint32_t>(std::max_element(heads.begin(), heads.begin() + listCount) - heads.begin());
      const int64_t key = heads[list];
      if (key == kExhausted) break;
      Append(lists[list], taken[list]++);
      heads[list] = head(list);
      if (!garbage && heads[list] > key)
        Fail("bad parameter", "list ", list + 1, " is not sorted at record ", taken[list]);
    }
    // One unknown score makes the whole order unknown.
    if (garbage) std::memset(shadow_ + first * kSortRecordBytes, kUndefined, (count_ - first) * kSortRecordBytes);
    return taken;
  }

  uint64_t Bytes() const { return count_ * kSortRecordBytes; }
  Values Result() const { return {data_, shadow_}; }

 private:
  void Append(const Values& list, uint64_t record) {
    As<uint64_t>(data_)[count_] = As<uint64_t>(list.data)[record];
    if (list.shadow != nullptr) As<uint64_t>(shadow_)[count_] = As<uint64_t>(list.shadow)[record];
    ++count_;
  }

  Type type_;
  uint8_t* data_;
  uint8_t* shadow_;
  uint64_t count_ = 0;
};

uint32_t CheckMerge(const Merge& merge) {
  if (merge.validBits != 3 && merge.validBits != 7 && merge.validBits != 15)
    Fail("bad parameter", "validBit is not 3, 7 or 15");
  const uint32_t listCount = __builtin_popcount(merge.validBits);
  bool repeatable = listCount == kMergeLists && !merge.stopWhenExhausted;
  // The instruction gets all four lengths, used or not.
  for (const uint32_t length : merge.lengths) CheckRange("a list's length", length, 0, kLongestList);
  for (uint32_t list = 0; list < listCount; ++list) {
    repeatable = repeatable && merge.lengths[list] == merge.lengths[0] &&
                 merge.lists[list].begin == From(merge.lists[0], uint64_t{list} * merge.lengths[0]).begin;
  }
  if (merge.repeats > 1 && !repeatable)
    Fail("bad parameter", "repeats need four equal, adjacent lists and no suspension");
  return listCount;
}

}  // namespace

void Sort32(const Call& call, Type type, const Local& dst, const Local& scores, const Local& indices, int32_t repeats) {
  Core& core = Core::Begin(call);
  CheckRange("the number of repeats", repeats, 0, kMostRepeats);
  if (repeats == 0) return;
  const uint64_t bytes = BytesOf(type);
  const uint64_t count = uint64_t{kSortGroup} * repeats;
  const Footprint to = core.Place("dst", dst, Footprint::Run(count * kSortRecordBytes));
  const Footprint scoreBytes = core.Place("src0", scores, Footprint::Run(count * bytes));
  const Footprint indexBytes = core.Place("src1", indices, Footprint::Run(count * sizeof(uint32_t)));
  CheckDisjoint(to, scoreBytes);
  CheckDisjoint(to, indexBytes);
  core.IssueVector(cost::kSort, to, {scoreBytes, indexBytes});

  const Values score = core.memory.Read(scoreBytes);
  const Values index = core.memory.Read(indexBytes);
  uint8_t* out = core.memory.Scratch(to.bytes, 0);
  uint8_t* shadow = core.memory.Scratch(to.bytes, 0);
  for (uint64_t first = 0; first < count; first += kSortGroup) {
    const bool garbage = AnyUndefined(score, first * bytes, kSortGroup * bytes);
    std::array<std::pair<int32_t, uint64_t>, kSortGroup> order;
    for (uint64_t i = 0; i < kSortGroup; ++i)
      order[i] = {garbage ? 0 : ~KeyOf(score.data + (first + i) * bytes, type), first + i};
    std::sort(order.begin(), order.end());
    for (uint64_t i = 0; i < kSortGroup; ++i) {
      const uint64_t at = (first + i) * kSortRecordBytes;
      const uint64_t source = order[i].second;
      std::memcpy(out + at, score.data + source * bytes, bytes);
      *As<uint32_t>(out + at + kIndexOffset) = As<uint32_t>(index.data)[source];
      if (index.shadow != nullptr) *As<uint32_t>(shadow + at + kIndexOffset) = As<uint32_t>(index.shadow)[source];
    }
    if (garbage) std::memset(shadow + first * kSortRecordBytes, kUndefined, kRepeatBytes);
  }
  core.memory.Write(to, {out, shadow});
}

void MergeSort(const Call& call, Type type, const Local& dst, const Merge& merge) {
  Core& core = Core::Begin(call);
  const uint32_t listCount = CheckMerge(merge);
  if (merge.repeats == 0) return;
  const uint64_t perRepeat = std::accumulate(merge.lengths, merge.lengths + listCount, uint64_t{0});
  std::array<Footprint, kMergeLists> from;
  std::array<Values, kMergeLists> lists;
  Merger::Counts lengths{};
  for (uint32_t list = 0; list < listCount; ++list) {
    lengths[list] = merge.lengths[list];
    if (lengths[list] == 0) continue;
    const Footprint shape =
        Footprint::Rows(merge.repeats, uint64_t{lengths[list]} * kSortRecordBytes, perRepeat * kSortRecordBytes);
    from[list] = core.Place("a list", merge.lists[list], shape, kSortRecordBytes);
    core.CheckOrdered(Pipe::kV, from[list], false);
    lists[list] = core.memory.Read(from[list]);
  }
  Merger merger(core, type, perRepeat * merge.repeats);
  for (uint32_t repeat = 0; repeat < merge.repeats; ++repeat) {
    core.block.mergedCounts = merger.Merge(lists, lengths, listCount, merge.stopWhenExhausted);
    for (uint32_t list = 0; list < listCount; ++list) {
      if (lists[list].data != nullptr) lists[list].data += from[list].rowBytes;
      if (lists[list].shadow != nullptr) lists[list].shadow += from[list].rowBytes;
    }
  }
  const Footprint to = core.Place("dst", dst, Footprint::Run(merger.Bytes()));
  for (const Footprint& list : from) CheckDisjoint(to, list);
  core.IssueVector(cost::kSort, to, {from[0], from[1], from[2], from[3]});
  core.memory.Write(to, merger.Result());
}

uint16_t MergedCount(const Call& call, uint32_t list) {
  BlockState& block = Core::Begin(call).block;
  // One register holds all four.
  if (list == 0) {
    block.recording.Order({Pipe::kV, Pipe::kS});
  }
  return block.mergedCounts[list];
}

// As the vendor's library does it: each pass merges fours from the scratch into `records`, and copies them back.
void MergeGroups(const Call& call, Type type, const Local& records, const Local& scratch, int32_t groups) {
  const uint32_t total = groups * kSortGroup;
  const auto copy = [&](const Local& to, const Local& from, uint64_t count) {
    CopyRows(call, to, from, {1, count * kSortRecordBytes, 0, 0, kSortRecordBytes, true});
    Barrier(call, Pipe::kV);
  };
  const auto mergeFours = [&](uint32_t first, uint32_t length, uint32_t repeats) {
    Merge merge{{}, {}, 0, repeats, false};
    for (uint32_t list = 0, at = first; list < kMergeLists && at < total; ++list, at += length) {
      merge.lists[list] = From(scratch, at);
      merge.lengths[list] = std::min(length, total - at);
      merge.validBits |= 1U << list;
    }
    if (merge.validBits == 1) return copy(From(records, first), merge.lists[0], merge.lengths[0]);
    MergeSort(call, type, From(records, first), merge);
    Barrier(call, Pipe::kV);
  };
  Barrier(call, Pipe::kV);
  copy(scratch, records, total);
  for (uint32_t length = kSortGroup; length < total; length *= kMergeLists) {
    const uint32_t whole = total / (length * kMergeLists);
    if (whole > 0) mergeFours(0, length, whole);
    if (whole * length * kMergeLists < total) mergeFours(whole * length * kMergeLists, length, 1);
    copy(scratch, records, total);
  }
}

}  // namespace op_sim
