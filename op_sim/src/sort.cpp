// The sorts of a small group, the merges, and the vendor's full sort over them.
#include <cmath>
#include <numeric>

#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

constexpr int64_t kLongestList = 4095;
constexpr uint32_t kIndexOffset = 4;
constexpr uint32_t kScoreGroup = 32;
constexpr uint32_t kProposalGroup = 16;

// One of the two forms of record, with scores of one type.
struct Records {
  Records(Op op, Type scoreType)
      : type(scoreType),
        group(op == Op::kSortScores ? kScoreGroup : kProposalGroup),
        bytes(op == Op::kSortScores ? kScoreRecordBytes : kProposalFields * BytesOf(type)),
        scoreOffset(op == Op::kSortScores ? 0 : kProposalScore * BytesOf(type)),
        keptBytes(op == Op::kSortScores ? bytes : (kProposalLabel + 1) * BytesOf(type)) {}

  Local From(const Local& tensor, uint64_t record) const {
    return {tensor.begin + record * bytes, tensor.end, tensor.queueBuffer};
  }

  // Record `from` of `list` becomes record `to` of `data` and `shadow`.
  void Move(uint8_t* data, uint8_t* shadow, uint64_t to, const Values& list, uint64_t from) const {
    std::memcpy(data + to * bytes, list.data + from * bytes, bytes);
    if (list.shadow != nullptr) std::memcpy(shadow + to * bytes, list.shadow + from * bytes, bytes);
    if (keptBytes < bytes) std::memset(shadow + to * bytes + keptBytes, kUndefined, bytes - keptBytes);
  }

  Type type;
  uint32_t group;
  uint64_t bytes;
  uint64_t scoreOffset;
  uint64_t keptBytes;  // the last two fields of a proposal are reserved
};

// Rises with the score. The vendor does not say how zeros sort, so +0 goes first: a kernel that needs them to tie
// gets a wrong order here.
int32_t KeyOf(const Core& core, const uint8_t* score, Type type) {
  const float value = FloatAt(score, type);
  if (!std::isfinite(value)) CheckFinite(core, "a score", type, {score}, 1);
  if (std::isnan(value)) Fail("NaN in a sort", "its place in the order is not documented");
  const auto bits = BitCast<int32_t>(value);
  return bits < 0 ? bits ^ 0x7FFFFFFF : bits;
}

// Sorts each group by itself. One unknown score makes its group's whole order unknown.
Values SortGroups(Core& core, const Records& records, const Values& unsorted, uint64_t count) {
  uint8_t* data = core.memory.Scratch(count * records.bytes);
  uint8_t* shadow = core.memory.Scratch(count * records.bytes, 0);
  for (uint64_t first = 0; first < count; first += records.group) {
    std::array<std::pair<int32_t, uint64_t>, kScoreGroup> order;
    bool garbage = false;
    for (uint64_t i = 0; i < records.group; ++i) {
      const uint64_t at = (first + i) * records.bytes + records.scoreOffset;
      garbage = garbage || AnyUndefined(unsorted, at, BytesOf(records.type));
      order[i] = {garbage ? 0 : ~KeyOf(core, unsorted.data + at, records.type), first + i};
    }
    std::sort(order.begin(), order.begin() + records.group);
    for (uint64_t i = 0; i < records.group; ++i) records.Move(data, shadow, first + i, unsorted, order[i].second);
    if (garbage) std::memset(shadow + first * records.bytes, kUndefined, records.group * records.bytes);
  }
  return {data, shadow};
}

// False if there is nothing to do.
bool CheckRepeats(const Core& core, int32_t repeats) {
  CheckRange("the number of repeats", repeats, 0, kMostRepeats);
  return !core.IsEmpty(repeats);
}

// Merges lists, writing records and their shadows one after another.
class Merger {
 public:
  Merger(Core& core, const Records& records, uint64_t count)
      : core_(core),
        records_(records),
        data_(core.memory.Scratch(count * records.bytes)),
        shadow_(core.memory.Scratch(count * records.bytes, 0)) {}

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
      const uint64_t at = taken[list] * records_.bytes + records_.scoreOffset;
      garbage = garbage || AnyUndefined(lists[list], at, BytesOf(records_.type));
      if (garbage && stopWhenExhausted)
        Fail("never-written data", "it reaches the counts, through a score of list ", list + 1);
      return garbage ? 0 : KeyOf(core_, lists[list].data + at, records_.type);
    };
    for (uint32_t list = 0; list < listCount; ++list) heads[list] = head(list);
    while (!stopWhenExhausted || *std::min_element(heads.begin(), heads.begin() + listCount) != kExhausted) {
      const auto list =
          static_cast<uint32_t>(std::max_element(heads.begin(), heads.begin() + listCount) - heads.begin());
      const int64_t key = heads[list];
      if (key == kExhausted) break;
      records_.Move(data_, shadow_, count_++, lists[list], taken[list]++);
      heads[list] = head(list);
      if (!garbage && heads[list] > key)
        Fail("bad parameter", "list ", list + 1, " is not sorted at record ", taken[list]);
    }
    // One unknown score makes the whole order unknown.
    if (garbage) std::memset(shadow_ + first * records_.bytes, kUndefined, (count_ - first) * records_.bytes);
    return taken;
  }

  uint64_t Bytes() const { return count_ * records_.bytes; }
  Values Result() const { return {data_, shadow_}; }

 private:
  const Core& core_;
  Records records_;
  uint8_t* data_;
  uint8_t* shadow_;
  uint64_t count_ = 0;
};

uint32_t CheckMerge(const Records& records, const Merge& merge) {
  if (merge.validBits != 3 && merge.validBits != 7 && merge.validBits != 15)
    Fail("bad parameter", "validBit is not 3, 7 or 15");
  const uint32_t listCount = __builtin_popcount(merge.validBits);
  bool repeatable = listCount == kMergeLists && !merge.stopWhenExhausted;
  // The instruction gets all four lengths, used or not.
  for (const uint32_t length : merge.lengths) CheckRange("a list's length", length, 0, kLongestList);
  for (uint32_t list = 0; list < listCount; ++list) {
    repeatable = repeatable && merge.lengths[list] == merge.lengths[0] &&
                 merge.lists[list].begin == records.From(merge.lists[0], uint64_t{list} * merge.lengths[0]).begin;
  }
  if (merge.repeats > 1 && !repeatable)
    Fail("bad parameter", "repeats need four equal, adjacent lists and no suspension");
  return listCount;
}

}  // namespace

Op SortOfChip(const Call& call) {
  const Core& core = Core::Begin(call);
  return core.Is(Family::k310P) || core.Is(Family::k910A) ? Op::kSortProposals : Op::kSortScores;
}

void Sort32(const Call& call, Type type, const Local& dst, const Local& scores, const Local& indices, int32_t repeats) {
  Core& core = Core::Begin(call, Op::kSortScores, type);
  if (!CheckRepeats(core, repeats)) return;
  const uint64_t bytes = BytesOf(type);
  const uint64_t count = uint64_t{kScoreGroup} * repeats;
  // The vendor's page wants each operand aligned to what one repeat takes of it.
  const auto place = [&](const char* role, const Local& tensor, uint32_t each) {
    return core.Place(role, tensor, Footprint::Run(count * each), kScoreGroup * each);
  };
  const Footprint to = place("dst", dst, kScoreRecordBytes);
  const Footprint scoreBytes = place("src0", scores, BytesOf(type));
  const Footprint indexBytes = place("src1", indices, sizeof(uint32_t));
  CheckDisjoint(to, scoreBytes);
  CheckDisjoint(to, indexBytes);
  core.IssueVector(cost::kSort, to, {scoreBytes, indexBytes});

  const auto zip = [&](const uint8_t* score, const uint8_t* index) -> const uint8_t* {
    if (score == nullptr && index == nullptr) return nullptr;
    uint8_t* records = core.memory.Scratch(to.bytes, 0);
    for (uint64_t i = 0; i < count; ++i) {
      if (score != nullptr) std::memcpy(records + i * kScoreRecordBytes, score + i * bytes, bytes);
      if (index != nullptr) *As<uint32_t>(records + i * kScoreRecordBytes + kIndexOffset) = As<uint32_t>(index)[i];
    }
    return records;
  };
  const Values score = core.memory.Read(scoreBytes);
  const Values index = core.memory.Read(indexBytes);
  const Values unsorted{zip(score.data, index.data), zip(score.shadow, index.shadow)};
  core.memory.Write(to, SortGroups(core, {Op::kSortScores, type}, unsorted, count));
}

// No chip with proposals has a time model, so this call and the next have no cost.
void Sort16(const Call& call, Type type, const Local& dst, const Local& proposals, int32_t repeats) {
  Core& core = Core::Begin(call, Op::kSortProposals, type);
  if (!CheckRepeats(core, repeats)) return;
  const Records records(Op::kSortProposals, type);
  const Footprint shape = Footprint::Rows(repeats, records.group * records.bytes, records.group * records.bytes);
  const Footprint to = core.Place("dst", dst, shape);
  const Footprint from = core.Place("src", proposals, shape);
  CheckOverlap(to, from);
  core.Issue(Pipe::kV, to, {from});
  core.memory.Write(to, SortGroups(core, records, core.memory.Read(from), uint64_t{records.group} * repeats));
}

void MoveField(const Call& call, Type type, const Local& proposals, int32_t field, const Local& elements,
               int32_t repeats, bool into) {
  Core& core = Core::Begin(call, Op::kSortProposals, type);
  CheckRange("modeNumber", field, 0, kProposalLabel);
  if (!CheckRepeats(core, repeats)) return;
  const uint64_t bytes = BytesOf(type);
  const uint64_t count = uint64_t{kProposalGroup} * repeats;
  const Footprint whole = core.Place(into ? "dst" : "src", proposals, Footprint::Run(count * kProposalFields * bytes));
  const Footprint row = core.Place(into ? "src" : "dst", elements, Footprint::Run(count * bytes));
  CheckDisjoint(whole, row);
  Footprint column = Footprint::Rows(count, bytes, kProposalFields * bytes);
  column.begin = whole.begin + field * bytes;
  const Footprint& to = into ? column : row;
  const Footprint& from = into ? row : column;
  core.Issue(Pipe::kV, to, {from});
  core.memory.Write(to, core.memory.Read(from));
}

void MergeSort(const Call& call, Op op, Type type, const Local& dst, const Merge& merge) {
  Core& core = Core::Begin(call, op, type);
  const Records records(op, type);
  const uint32_t listCount = CheckMerge(records, merge);
  if (core.IsEmpty(merge.repeats)) return;
  const uint64_t perRepeat = std::accumulate(merge.lengths, merge.lengths + listCount, uint64_t{0});
  std::array<Footprint, kMergeLists> from;
  std::array<Values, kMergeLists> lists;
  Merger::Counts lengths{};
  for (uint32_t list = 0; list < listCount; ++list) {
    lengths[list] = merge.lengths[list];
    if (lengths[list] == 0) continue;
    const Footprint shape = Footprint::Rows(merge.repeats, lengths[list] * records.bytes, perRepeat * records.bytes);
    from[list] = core.Place("a list", merge.lists[list], shape, records.bytes);
    core.CheckOrdered(Pipe::kV, from[list], false);
    lists[list] = core.memory.Read(from[list]);
  }
  Merger merger(core, records, perRepeat * merge.repeats);
  Merger::Counts taken{};
  for (uint32_t repeat = 0; repeat < merge.repeats; ++repeat) {
    taken = merger.Merge(lists, lengths, listCount, merge.stopWhenExhausted);
    for (uint32_t list = 0; list < listCount; ++list) {
      if (lists[list].data != nullptr) lists[list].data += from[list].rowBytes;
      if (lists[list].shadow != nullptr) lists[list].shadow += from[list].rowBytes;
    }
  }
  const Footprint to =
      core.Place("dst", dst, Footprint::Run(merger.Bytes()), op == Op::kSortScores ? kBlockBytes : records.bytes);
  for (const Footprint& list : from) CheckDisjoint(to, list);
  core.IssueVector(cost::kSort, to, {from[0], from[1], from[2], from[3]});
  core.memory.Write(to, merger.Result());
  core.block.registers.suspendedMerge.reset();
  if (merge.stopWhenExhausted) core.block.registers.suspendedMerge = {taken, call, core.hazards.Issued(Pipe::kV)};
}

uint16_t MergedCount(const Call& call, uint32_t list) {
  Core& core = Core::Begin(call);
  CheckOffered(core.Chip(), Op::kMergedCounts);
  const std::optional<LastMerge>& merge = core.block.registers.suspendedMerge;
  if (!merge) Fail("bad parameter", "the last merge must have had ifExhaustedSuspension");
  core.CheckOrdered(Pipe::kS, "the counts of a merge", merge->call, merge->number);
  return merge->counts[list];
}

// As the vendor's library does it: each pass merges fours from the scratch into `sorted`, and copies them back.
void MergeGroups(const Call& call, Op op, Type type, const Local& sorted, const Local& scratch, int32_t groups) {
  const Records records(op, type);
  const uint32_t total = groups * records.group;
  const auto copy = [&](const Local& to, const Local& from, uint64_t count) {
    CopyRows(call, to, from, {1, count * records.bytes, 0, 0, type, true});
    Barrier(call, Pipe::kV);
  };
  const auto mergeFours = [&](uint32_t first, uint32_t length, uint32_t repeats) {
    Merge merge{{}, {}, 0, repeats, false};
    for (uint32_t list = 0, at = first; list < kMergeLists && at < total; ++list, at += length) {
      merge.lists[list] = records.From(scratch, at);
      merge.lengths[list] = std::min(length, total - at);
      merge.validBits |= 1U << list;
    }
    if (merge.validBits == 1) return copy(records.From(sorted, first), merge.lists[0], merge.lengths[0]);
    MergeSort(call, op, type, records.From(sorted, first), merge);
    Barrier(call, Pipe::kV);
  };
  Barrier(call, Pipe::kV);
  copy(scratch, sorted, total);
  for (uint32_t length = records.group; length < total; length *= kMergeLists) {
    const uint32_t whole = total / (length * kMergeLists);
    if (whole > 0) mergeFours(0, length, whole);
    if (whole * length * kMergeLists < total) mergeFours(whole * length * kMergeLists, length, 1);
    copy(scratch, sorted, total);
  }
}

}  // namespace op_sim
