// TransDataTo5HD, whose operands are lists of blocks.
#include <bitset>

#include "op_sim/src/lanes.h"

namespace op_sim {
namespace {

using BlockList = std::array<Footprint, kTransposedBlocks>;

BlockList PlaceList(Core& core, const char* role, const Operand (&list)[kTransposedBlocks], uint32_t repeats) {
  BlockList placed;
  for (uint32_t i = 0; i < kTransposedBlocks; ++i) {
    const uint64_t pitch = uint64_t{list[i].repeatStride} * kBlockBytes;
    Local start = list[i].tensor;
    if (repeats == 1) start.begin += pitch;  // so the vendor's page says
    placed[i] = core.Place(role, start, Footprint::Rows(repeats, kBlockBytes, pitch));
  }
  return placed;
}

// CANN's CPU debug mode asks this of a list of tensors, and not of a list of addresses.
void CheckRoomForAnotherRepeat(const char* role, const Operand (&list)[kTransposedBlocks], uint32_t repeats) {
  for (const Operand& item : list) {
    const uint64_t bytes = (uint64_t{repeats} * item.repeatStride + 1) * kBlockBytes;
    if (item.tensor.begin + bytes > item.tensor.end - item.tensor.hiddenBytes) {
      Fail("out of bounds", "CANN's CPU debug mode wants ", bytes, " bytes in each tensor of ", role,
           ", which is room for one more repeat; it takes a list of addresses without that");
    }
  }
}

void CheckListsAreApart(const BlockList& to, const BlockList& from, uint32_t repeats) {
  std::bitset<kUbBlocks> taken;
  for (const BlockList* list : {&from, &to}) {
    for (const Footprint& blocks : *list) {
      for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
        auto isTaken = taken[blocks.Row(repeat).begin / kBlockBytes];
        if (list == &to && isTaken) Fail("illegal overlap", "a block of dst is also a source, or is written twice");
        isTaken = true;
      }
    }
  }
}

// A group of banks serves one block a cycle. All blocks move by one stride, so each repeat is like the first.
double ListCycles(const BlockList& list) {
  std::array<uint32_t, kBankGroups> uses{};
  for (const Footprint& blocks : list) ++uses[blocks.begin / kBlockBytes % kBankGroups];
  return *std::max_element(uses.begin(), uses.end());
}

void IssueTranspose(Core& core, const BlockList& to, const BlockList& from, uint32_t repeats) {
  for (const Footprint& source : from) core.CheckOrdered(Pipe::kV, source, false);
  for (const Footprint& target : to) core.CheckOrdered(Pipe::kV, target, true);
  core.hazards.Issue(Pipe::kV);
  const Call& call = core.block.call;
  for (const Footprint& source : from) core.hazards.Record(Pipe::kV, source, false, call);
  for (const Footprint& target : to) core.hazards.Record(Pipe::kV, target, true, call);

  const double ideal = cost::kTranspose.perRepeat;
  const double cycles = std::max({ideal, ListCycles(to), ListCycles(from)});
  core.block.recording.Scalar(call, 2 * kTransposedBlocks * cost::kSetRegister);  // each address goes to a register
  core.block.recording.Vector(call, repeats * cycles, cost::kTranspose.latency, repeats * (cycles - ideal));
}

}  // namespace

void Transpose(const Call& call, Type type, uint32_t repeats, const Operand (&dst)[kTransposedBlocks],
               const Operand (&src)[kTransposedBlocks], bool listsTensors) {
  Core& core = Core::Begin(call, Op::kTranspose, type);
  if (core.IsEmpty(repeats)) return;
  const BlockList to = PlaceList(core, "dst", dst, repeats);
  const BlockList from = PlaceList(core, "src", src, repeats);
  if (listsTensors) {
    CheckRoomForAnotherRepeat("dst", dst, repeats);
    CheckRoomForAnotherRepeat("src", src, repeats);
  }
  CheckListsAreApart(to, from, repeats);
  IssueTranspose(core, to, from, repeats);

  std::array<Values, kTransposedBlocks> rows;
  bool isDefined = true;
  for (uint32_t row = 0; row < kTransposedBlocks; ++row) {
    rows[row] = core.memory.Read(from[row]);
    isDefined = isDefined && rows[row].shadow == nullptr;
  }
  WithWord(BytesOf(type), [&](auto word) {
    using Word = decltype(word);
    constexpr uint64_t kLanes = kBlockBytes / sizeof(Word);
    const auto pick = [&](uint32_t block, const uint8_t* Values::* part) {
      uint8_t* picked = core.memory.Scratch(to[block].bytes, 0);
      for (uint64_t lane = 0; lane < kLanes; ++lane) {
        const uint64_t element = block * kLanes + lane;  // counted down the columns
        const Word* row = As<Word>(rows[element % kTransposedBlocks].*part);
        for (uint64_t repeat = 0; row != nullptr && repeat < repeats; ++repeat) {
          As<Word>(picked)[repeat * kLanes + lane] = row[repeat * kLanes + element / kTransposedBlocks];
        }
      }
      return picked;
    };
    for (uint32_t block = 0; block < kTransposedBlocks; ++block) {
      core.memory.Write(to[block], {pick(block, &Values::data), isDefined ? nullptr : pick(block, &Values::shadow)});
    }
  });
}

}  // namespace op_sim
