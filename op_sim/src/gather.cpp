// Calls that move elements between lanes.
#include "op_sim/src/lanes.h"

namespace op_sim {
namespace {

// Element `index(i)` of the values, and of their shadow, for each i below `count`.
template <typename Index>
Values Pick(Core& core, const Values& values, uint32_t bytes, uint64_t count, Index index) {
  const auto pick = [&](const uint8_t* from) -> const uint8_t* {
    if (from == nullptr) return nullptr;
    uint8_t* to = core.memory.Scratch(count * bytes);
    WithWord(bytes, [&](auto word) {
      using Word = decltype(word);
      for (uint64_t i = 0, n = count; i < n; ++i) As<Word>(to)[i] = As<Word>(from)[index(i)];
    });
    return to;
  };
  return {pick(values.data), pick(values.shadow)};
}

// They must have arrived before they can say what else is read.
const uint32_t* ReadOffsets(Core& core, const Footprint& table) {
  core.CheckOrdered(Pipe::kV, table, false);
  const Values entries = core.memory.Read(table);
  if (entries.shadow != nullptr) Fail("never-written data", "it reaches an address, through srcOffset");
  return As<uint32_t>(entries.data);
}

// One repeat's bits for each fixed pattern: even, odd, the first to fourth of four, all.
constexpr std::array<uint8_t, 8> kFixedPatterns{0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};

// Appends `first + i` for each set bit i below `lanes`.
uint32_t* AppendChosen(uint32_t* out, uint32_t first, const uint8_t* bits, uint32_t lanes) {
  for (uint32_t lane = 0; lane < lanes; lane += 8) {
    uint32_t byte = bits[lane / 8] & (lanes - lane < 8 ? (1U << (lanes - lane)) - 1 : 0xFF);
    for (; byte != 0; byte &= byte - 1) *out++ = first + lane + __builtin_ctz(byte);
  }
  return out;
}

// For the 310P, the Ascend C pages count this stride in blocks, but the vendor's TIK operators and their checker use 1
// for bits that follow each other, and 0 for the same bits again. Other values have no agreed meaning.
uint64_t PatternPitch(const Core& core, const Operand& pattern, uint32_t repeats, uint64_t rowBits) {
  if (!core.Is(Family::k310P)) return uint64_t{pattern.repeatStride} * kBlockBytes;
  if (repeats > 1) CheckRange("src1RepeatStride", pattern.repeatStride, 0, 1);
  return pattern.repeatStride * rowBits;
}

void TimeGatherMask(Core& core, uint64_t repeats, uint64_t bytesPerRepeat, bool countMatters) {
  const auto pieces = static_cast<double>(repeats * DivideUp(bytesPerRepeat, kRepeatBytes));
  const double cycles = static_cast<double>(repeats) * cost::kGatherMaskStep + pieces * cost::kGatherMask.perRepeat;
  core.block.recording.UncertainVector(core.block.call, cycles, std::max(cycles, pieces * cost::kGatherMaskStep),
                                       cost::kGatherMask.latency);
  // The count is read from a register straight after the instruction.
  if (countMatters) core.block.recording.Order({Pipe::kV, Pipe::kS});
}

}  // namespace

void Brcb(const Call& call, Type type, uint32_t repeats, const Operand& dst, const Local& src) {
  Core& core = Core::Begin(call, Op::kBrcb, type);
  const uint32_t bytes = BytesOf(type);
  const LaneSet set = WholeRepeats(core, repeats, bytes);
  if (core.IsEmpty(set.Count())) return;
  const Footprint to = set.Destination(core, dst, bytes);
  const uint32_t perRepeat = kRepeatBlocks * bytes;
  const Footprint from = core.Place("src", src, Footprint::Rows(repeats, perRepeat, perRepeat));
  CheckDisjoint(to, from);
  if (core.Is(Family::k310P)) core.CheckScratchIsFree();
  core.IssueVector(cost::kDuplicate, to, {from});
  const auto spread = [&](const uint8_t* elements) -> const uint8_t* {
    if (elements == nullptr) return nullptr;
    uint8_t* blocks = core.memory.Scratch(to.bytes);
    WithWord(bytes, [&](auto word) {
      using Word = decltype(word);
      for (uint64_t i = 0, n = to.bytes / kBlockBytes; i < n; ++i) {
        std::fill_n(As<Word>(blocks + i * kBlockBytes), kBlockBytes / sizeof(Word), Word{As<Word>(elements)[i]});
      }
    });
    return blocks;
  };
  const Values values = core.memory.Read(from);
  core.memory.Write(to, {spread(values.data), spread(values.shadow)});
}

void Gather(const Call& call, Type type, const Lanes& lanes, const Operand& dst, const Local& src, const Local& offsets,
            uint32_t base) {
  Core& core = Core::Begin(call, Op::kGather, type);
  const uint32_t bytes = BytesOf(type);
  const LaneSet set(core, lanes, bytes);
  if (core.IsEmpty(set.Count())) return;
  const Footprint to = set.Destination(core, dst, bytes);
  const uint64_t repeats = set.Count() / set.PerRow();
  if (repeats > kMostRepeats && !core.Is(Family::k950))
    Fail("wrapped parameter", "the count needs ", repeats, " repeats, which the library cuts to 8 bits");
  if (core.Is(Family::k310P) && dst.repeatStride > UINT8_MAX)
    Fail("wrapped parameter", "dstRepStride is ", dst.repeatStride, ", which the library cuts to 8 bits");
  const Footprint table = set.Source(core, "srcOffset", {offsets, 1, kRepeatBlocks * 4 / bytes}, sizeof(uint32_t));
  const uint32_t* offset = ReadOffsets(core, table);
  uint32_t least = ~0U;
  uint32_t most = 0;
  for (uint64_t i = 0; i < set.Count(); ++i) {
    if (table.laneBytes != 0 && !table.HasLane(i % set.PerRow())) continue;
    if (((offset[i] | base) & (bytes - 1)) != 0)
      Fail("misaligned", "the offset ", base, " + ", offset[i], " splits an element");
    least = std::min(least, offset[i]);
    most = std::max(most, offset[i]);
  }
  if (core.Is(Family::k950) && bytes == sizeof(uint16_t) && most / bytes > UINT16_MAX)
    Fail("wrapped parameter", "the offset ", most, " is an index that the library cuts to 16 bits");
  Footprint from = core.Place("src", src, Footprint::Run(uint64_t{base} + most + bytes));
  from.begin += base + least;
  from.bytes -= base + least;
  CheckDisjoint(to, from);
  CheckDisjoint(to, table);
  core.IssueVector(cost::kGather, to, {table, from});
  const auto source = [=, shift = __builtin_ctz(bytes)](uint64_t i) {
    return (std::max(offset[i], least) - least) >> shift;
  };
  core.memory.Write(to, Pick(core, core.memory.Read(from), bytes, set.Count(), source));
}

void GatherBlocks(const Call& call, Type type, uint32_t repeats, const Operand& dst, const Local& src,
                  const Local& offsets) {
  Core& core = Core::Begin(call, Op::kGatherBlocks, type);
  const LaneSet set = WholeRepeats(core, repeats, BytesOf(type));
  if (core.IsEmpty(set.Count())) return;
  const Footprint to = set.Destination(core, dst, BytesOf(type));
  const uint64_t blocks = uint64_t{repeats} * kRepeatBlocks;
  const Footprint table = core.Place("offset", offsets, Footprint::Run(blocks * sizeof(uint32_t)));
  const uint32_t* offset = ReadOffsets(core, table);
  for (uint64_t i = 0; i < blocks; ++i) {
    if (offset[i] % kBlockBytes != 0) Fail("misaligned", "the offset ", offset[i], " splits a block");
  }
  const Footprint from =
      core.Place("src", src, Footprint::Run(uint64_t{*std::max_element(offset, offset + blocks)} + kBlockBytes));
  CheckDisjoint(to, from);
  CheckDisjoint(to, table);
  core.IssueVector(cost::kArithmetic, to, {table, from});
  constexpr uint32_t kWords = kBlockBytes / sizeof(uint64_t);
  const auto source = [=](uint64_t i) { return offset[i / kWords] / sizeof(uint64_t) + i % kWords; };
  core.memory.Write(to, Pick(core, core.memory.Read(from), sizeof(uint64_t), blocks * kWords, source));
}

// Only the 950 has it, so it has no cost.
void Interleave(const Call& call, Type type, int32_t count, const Local (&dst)[2], const Local (&src)[2], bool apart) {
  Core& core = Core::Begin(call, Op::kInterleave, type);
  if (count < 0 || count % 2 != 0) Fail("bad parameter", "count is ", count, ", not even and positive");
  if (core.IsEmpty(count)) return;
  const uint64_t n = count;
  const Footprint shape = Footprint::Run(n * BytesOf(type));
  const Footprint to[] = {core.Place("dst0", dst[0], shape), core.Place("dst1", dst[1], shape)};
  const Footprint from[] = {core.Place("src0", src[0], shape), core.Place("src1", src[1], shape)};
  CheckDisjoint(to[0], to[1]);
  uint8_t* data = core.memory.Scratch(2 * shape.bytes);
  uint8_t* shadow = core.memory.Scratch(2 * shape.bytes, 0);
  for (uint64_t half = 0; half < 2; ++half) {
    const Values values = core.memory.Read(from[half]);
    std::memcpy(data + half * shape.bytes, values.data, shape.bytes);
    if (values.shadow != nullptr) std::memcpy(shadow + half * shape.bytes, values.shadow, shape.bytes);
  }
  for (uint64_t half = 0; half < 2; ++half) {
    for (const Footprint& source : from) CheckDisjoint(to[half], source);
    core.Issue(Pipe::kV, to[half], {from[0], from[1]});
    const auto source = [=](uint64_t i) { return apart ? 2 * i + half : (half * n + i) / 2 + i % 2 * n; };
    core.memory.Write(to[half], Pick(core, {data, shadow}, BytesOf(type), n, source));
  }
}

uint64_t GatherMask(const Call& call, Type type, bool counted, uint32_t count, uint32_t repeats, const Local& dst,
                    const Operand& src, const Source& pattern) {
  Core& core = Core::Begin(call, Op::kGather, type);
  const uint32_t bytes = BytesOf(type);
  core.block.registers.mask = {};
  if (counted) CheckRange("mask", count, 1, core.Chip().ubBytes / bytes);
  // On the 310P the count is that of the whole call, and a repeat is 256 bytes as ever. Elsewhere it is each repeat's.
  const bool is310P = core.Is(Family::k310P);
  const uint32_t lanes = counted && !is310P ? count : kRepeatBytes / bytes;
  const uint64_t total = counted && is310P ? count : uint64_t{repeats} * lanes;
  if (core.IsEmpty(total)) return 0;
  if (is310P) {
    if (!counted) CheckRange("repeatTimes", repeats, 1, kMostRepeats);
    CheckRange("src0RepeatStride", src.repeatStride, 0, UINT8_MAX);
    repeats = DivideUp(total, lanes);
  }
  Footprint shape = Footprint::Rows(repeats, uint64_t{lanes} * bytes, uint64_t{src.repeatStride} * kBlockBytes);
  shape.bytes = total * bytes;
  shape.rowBytes = std::min(shape.rowBytes, shape.bytes);
  shape.blockPitch = src.blockStride * kBlockBytes;
  const Footprint from = core.Place("src0", src.tensor, shape);

  const uint64_t rowBits = DivideUp(shape.rowBytes / bytes, 8);
  Footprint chooser;
  Values bits;
  if (pattern.operand != nullptr) {
    chooser = Footprint::Rows(repeats, rowBits, PatternPitch(core, *pattern.operand, repeats, rowBits));
    chooser.bytes = (repeats - 1) * rowBits + DivideUp(from.Row(repeats - 1).bytes / bytes, 8);
    chooser = core.Place("src1Pattern", pattern.operand->tensor, chooser);
    core.CheckOrdered(Pipe::kV, chooser, false);
    bits = core.memory.Read(chooser);
  } else {
    CheckRange("src1Pattern", static_cast<int64_t>(pattern.scalar), 1, kFixedPatterns.size() - (is310P ? 2 : 1));
    bits.data = core.memory.Scratch(repeats * rowBits, kFixedPatterns[pattern.scalar]);
  }
  auto* chosen = As<uint32_t>(core.memory.Scratch(total * sizeof(uint32_t)));
  uint32_t* next = chosen;
  for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
    const uint32_t here = from.Row(repeat).bytes / bytes;
    if (bits.shadow != nullptr && AppendChosen(next, 0, bits.shadow + repeat * rowBits, here) != next) {
      Fail("never-written data", "it reaches the count and the addresses, through bit ", *next, " of src1Pattern");
    }
    next = AppendChosen(next, repeat * lanes, bits.data + repeat * rowBits, here);
  }
  const uint64_t found = next - chosen;

  const Footprint kept = core.Place("dst", dst, Footprint::Run(found * bytes));
  if (kept.begin != from.begin) CheckDisjoint(kept, from);
  CheckDisjoint(kept, chooser);
  // Nothing says that the rest of the last block survives.
  Footprint to = kept;
  to.bytes = RoundUp(kept.bytes, kBlockBytes);
  Footprint rest = Footprint::Run(to.bytes - kept.bytes);
  rest.begin = kept.End();
  core.Issue(Pipe::kV, to, {from, chooser});
  TimeGatherMask(core, repeats, shape.rowBytes, pattern.operand != nullptr);
  core.memory.Write(kept, Pick(core, core.memory.Read(from), bytes, found, [=](uint64_t i) { return chosen[i]; }));
  core.memory.Ruin(rest);
  return found;
}

}  // namespace op_sim
