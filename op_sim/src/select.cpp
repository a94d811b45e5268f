// Compare and Select.
#include "op_sim/src/lanes.h"

namespace op_sim {
namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

constexpr uint32_t kSelectScratchBegin = 184 * 1024;

// A byte for each lane. Every comparison with NaN is false, NE too.
template <typename T, typename Wide>
void CompareLanes(CMPMODE mode, uint8_t* __restrict out, const uint8_t* a, const uint8_t* b, uint64_t count) {
  const auto loop = [&](auto holds) {
    for (uint64_t i = 0; i < count; ++i) out[i] = holds(static_cast<Wide>(As<T>(a)[i]), static_cast<Wide>(As<T>(b)[i]));
  };
  switch (mode) {
    case CMPMODE::LT:
      return loop(std::less<>());
    case CMPMODE::GT:
      return loop(std::greater<>());
    case CMPMODE::EQ:
      return loop(std::equal_to<>());
    case CMPMODE::LE:
      return loop(std::less_equal<>());
    case CMPMODE::GE:
      return loop(std::greater_equal<>());
    case CMPMODE::NE:
      return loop([](Wide x, Wide y) { return x < y || x > y; });
  }
}

// The lowest bit of each byte.
const uint8_t* PackBits(Core& core, const uint8_t* bytes, uint64_t count) {
  if (bytes == nullptr) return nullptr;
  uint8_t* bits = core.memory.Scratch(count / 8);
  for (uint64_t i = 0; i < count / 8; ++i) {
    bits[i] = ((As<uint64_t>(bytes)[i] & 0x0101010101010101ULL) * 0x0102040810204080ULL) >> 56;
  }
  return bits;
}

// Bit `repeat * bitsPerRepeat + lane` chooses between the lanes of `a` and `b`. Null stands for zeros.
uint8_t* Choose(Core& core, const LaneSet& set, uint32_t bytes, uint64_t bitsPerRepeat, const uint8_t* bits,
                const uint8_t* a, const uint8_t* b) {
  uint8_t* out = core.memory.Scratch(set.Count() * bytes);
  const uint8_t* zeros = a == nullptr || b == nullptr ? core.memory.Scratch(set.Count() * bytes, 0) : nullptr;
  WithWord(bytes, [&](auto word) {
    using Word = decltype(word);
    const std::array<const Word*, 2> sources{As<Word>(b != nullptr ? b : zeros), As<Word>(a != nullptr ? a : zeros)};
    for (uint64_t first = 0, bit = 0; first < set.Count(); first += set.PerRow(), bit += bitsPerRepeat) {
      for (uint64_t lane = 0, lanes = std::min(set.PerRow(), set.Count() - first); lane < lanes; ++lane) {
        As<Word>(out)[first + lane] = sources[BitAt(bits, bit + lane) ? 1 : 0][first + lane];
      }
    }
  });
  return out;
}

}  // namespace

void Compare(const Call& call, CMPMODE mode, Type type, const Lanes& lanes, const Operand& bits, const Operand& src0,
             const Source& src1) {
  Core& core = Core::Begin(call);
  const uint32_t bytes = BytesOf(type);
  const uint32_t perRepeat = kRepeatBytes / bytes;
  if (type == Type::kInt32 && mode != CMPMODE::EQ)
    Fail("unsupported type", "Atlas A2 compares int32 only for equality");
  if (!lanes.repeated && lanes.count % perRepeat != 0) {
    Fail("compare tail", "of ", lanes.count, " elements the chip compares only ", lanes.count / perRepeat * perRepeat);
  }
  if (bits.blockStride != 1 || bits.repeatStride != kRepeatBlocks) {
    Fail("bad parameter", "only strides of 1 and 8 are documented for a dst of bits");
  }
  // The chip ignores the mask.
  const LaneSet set(lanes.repeated ? Lanes{perRepeat, nullptr, true, lanes.repeats} : lanes, bytes);
  const uint64_t count = set.Count();
  if (count == 0) return;
  const Footprint to = core.Place("dst", bits.tensor, Footprint::Rows(count / perRepeat, perRepeat / 8, perRepeat / 8));
  const Footprint first = set.Source(core, "src0", src0, bytes);
  const Footprint second = set.Source(core, src1, bytes);
  CheckOverlap(to, first);
  CheckOverlap(to, second);
  core.IssueVector(cost::kArithmetic, to, {first, second});

  const Values a = core.memory.Read(first);
  const Values b = second.bytes != 0 ? core.memory.Read(second) : Splat(core, src1.scalar, bytes, count);
  uint8_t* results = core.memory.Scratch(count);
  if (type == Type::kFloat) CompareLanes<float, float>(mode, results, a.data, b.data, count);
  if (type == Type::kHalf) CompareLanes<Half, float>(mode, results, a.data, b.data, count);
  if (type == Type::kInt32) CompareLanes<int32_t, int32_t>(mode, results, a.data, b.data, count);
  const uint8_t* shadow = LaneShadow(core, 1, bytes, count, a.shadow, b.shadow);
  core.memory.Write(to, {PackBits(core, results, count), PackBits(core, shadow, count)});
}

void Select(const Call& call, SELMODE mode, Type type, const Lanes& lanes, const Operand& dst, const Local& bits,
            const Operand& src0, const Source& src1) {
  Core& core = Core::Begin(call);
  if ((mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) != (src1.operand == nullptr)) {
    Fail("bad parameter", "VSEL_TENSOR_SCALAR_MODE and a scalar src1 go together");
  }
  const uint32_t bytes = BytesOf(type);
  const LaneSet set(lanes, bytes);
  if (set.Count() == 0) return;
  const Footprint to = set.Destination(core, dst, bytes);
  const Footprint first = set.Source(core, "src0", src0, bytes);
  const Footprint second = set.Source(core, src1, bytes);
  const uint64_t bitsPerRepeat = mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : kRepeatBytes / bytes;
  const uint64_t lastRow = to.RowCount() - 1;
  const uint64_t bitCount = std::max(lastRow * bitsPerRepeat + to.Row(lastRow).bytes / bytes, to.Row(0).bytes / bytes);
  const Footprint chooser = core.Place("selMask", bits, Footprint::Run(DivideUp(bitCount, 8)));
  if (bitsPerRepeat != 0 && core.block.highestByte > kSelectScratchBegin) {
    Fail("on-chip overflow", "Select uses the bytes from ", kSelectScratchBegin, " on, and buffers reach ",
         core.block.highestByte);
  }
  CheckOverlap(to, first);
  CheckOverlap(to, second);
  CheckDisjoint(to, chooser);
  core.IssueVector(cost::kSelect, to, {first, second, chooser});

  const Values choice = core.memory.Read(chooser);
  const Values a = core.memory.Read(first);
  const Values b = second.bytes != 0 ? core.memory.Read(second) : Splat(core, src1.scalar, bytes, set.Count());
  const uint8_t* shadow = nullptr;
  if (a.shadow != nullptr || b.shadow != nullptr)
    shadow = Choose(core, set, bytes, bitsPerRepeat, choice.data, a.shadow, b.shadow);
  if (choice.shadow != nullptr) {
    shadow = Choose(core, set, bytes, bitsPerRepeat, choice.shadow, core.memory.Scratch(to.bytes, kUndefined), shadow);
  }
  core.memory.Write(to, {Choose(core, set, bytes, bitsPerRepeat, choice.data, a.data, b.data), shadow});
}

}  // namespace op_sim
