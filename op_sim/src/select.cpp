// Compare and Select.
#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

// Every comparison with NaN is false, NE too.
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

// A byte for each lane. `second` is empty for a scalar.
Values CompareValues(Core& core, CMPMODE mode, Type type, const Footprint& first, const Footprint& second,
                     uint64_t scalar) {
  const uint32_t bytes = BytesOf(type);
  const uint64_t count = first.bytes / bytes;
  const Values a = core.memory.Read(first);
  const Values b = second.bytes != 0 ? core.memory.Read(second) : Splat(core, scalar, bytes, count);
  CheckFinite(core, "src0", type, a, count);
  CheckFinite(core, "src1", type, b, count);
  uint8_t* results = core.memory.Scratch(count);
  WithNumber(type, [&](auto lane, auto wide) {
    using T = decltype(lane);
    CompareLanes<T, std::conditional_t<std::is_integral_v<T>, T, decltype(wide)>>(mode, results, a.data, b.data, count);
  });
  return {results, LaneShadow(core, 1, bytes, count, a.shadow, b.shadow)};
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

// `shadow`, a byte for each lane, with garbage in the lanes that the mask leaves out.
const uint8_t* WithoutMaskedLanes(Core& core, const LaneSet& active, uint32_t perRepeat, uint64_t count,
                                  const uint8_t* shadow) {
  uint8_t* result = core.memory.Scratch(count, kUndefined);
  if (core.IsEmpty(active.Count())) return result;
  for (uint64_t i = 0; i < count; ++i) {
    if (active.Has(i % perRepeat)) result[i] = shadow != nullptr ? shadow[i] : 0;
  }
  return result;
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

// The library first loads a register: with the bits, or else, by way of its scratch, with the scalar or the bits'
// address. It has a barrier after each step, so two calls never overlap.
void TimeSelectSetup(Core& core, const Call& call, SELMODE mode) {
  Recording& recording = core.block.recording;
  if (mode != SELMODE::VSEL_CMPMASK_SPR) recording.Vector(call, cost::kDuplicate.perRepeat, cost::kDuplicate.latency);
  recording.Order({Pipe::kV, Pipe::kV});
}

}  // namespace

void Compare(const Call& call, CMPMODE mode, Type type, const Lanes& lanes, const Operand& bits, const Operand& src0,
             const Source& src1) {
  Core& core = Core::Begin(call, src1.operand != nullptr ? Op::kCompare : Op::kCompareScalar, type);
  const uint32_t bytes = BytesOf(type);
  const uint32_t perRepeat = kRepeatBytes / bytes;
  if (type == Type::kInt32 && mode != CMPMODE::EQ && !core.Is(Family::k950))
    Fail("unsupported type", "on ", core.Chip().name, " int32 is compared only for equality");
  if (!lanes.repeated && lanes.count % perRepeat != 0) {
    Fail("compare tail", "of ", lanes.count, " elements the chip compares only ", lanes.count / perRepeat * perRepeat);
  }
  if (bits.blockStride != 1 || bits.repeatStride != kRepeatBlocks) {
    Fail("bad parameter", "only strides of 1 and 8 are documented for a dst of bits");
  }
  // Only the 950 heeds the mask.
  const LaneSet set = lanes.repeated ? WholeRepeats(core, lanes.repeats, bytes) : LaneSet(core, lanes, bytes);
  const uint64_t count = set.Count();
  if (core.IsEmpty(count)) return;
  const Footprint to = core.Place("dst", bits.tensor, Footprint::Rows(count / perRepeat, perRepeat / 8, perRepeat / 8));
  const Footprint first = set.Source(core, "src0", src0, bytes);
  const Footprint second = set.Source(core, src1, bytes);
  CheckOverlap(to, first);
  CheckOverlap(to, second);
  core.IssueVector(cost::kArithmetic, to, {first, second});

  Values results = CompareValues(core, mode, type, first, second, src1.scalar);
  if (lanes.repeated && core.Is(Family::k950)) {
    results.shadow = WithoutMaskedLanes(core, LaneSet(core, lanes, bytes), perRepeat, count, results.shadow);
  }
  core.memory.Write(to, {PackBits(core, results.data, count), PackBits(core, results.shadow, count)});
  core.block.registers.comparison.reset();
}

void CompareToRegister(const Call& call, CMPMODE mode, Type type, const Lanes& lanes, const Operand& src0,
                       const Operand& src1) {
  Core& core = Core::Begin(call, Op::kCompareToRegister, type);
  const uint32_t bytes = BytesOf(type);
  const LaneSet set = WholeRepeats(core, 1, bytes);
  const Footprint first = set.Source(core, "src0", src0, bytes);
  const Footprint second = set.Source(core, "src1", src1, bytes);
  core.Issue(Pipe::kV, {}, {first, second});
  core.block.recording.Vector(call, cost::kArithmetic.perRepeat, cost::kArithmetic.latency);

  const uint64_t count = set.Count();
  const Values results = CompareValues(core, mode, type, first, second, 0);
  const uint8_t* shadow = WithoutMaskedLanes(core, LaneSet(core, lanes, bytes), count, count, results.shadow);
  Comparison& comparison =
      core.block.registers.comparison.emplace(Comparison{{}, {}, call, core.hazards.Issued(Pipe::kV)});
  std::copy_n(PackBits(core, results.data, count), count / 8, comparison.data.begin());
  std::copy_n(PackBits(core, shadow, count), count / 8, comparison.shadow.begin());
}

void StoreCompareRegister(const Call& call, const Local& dst) {
  Core& core = Core::Begin(call);
  CheckOffered(core.Chip(), Op::kCompareToRegister);
  const std::optional<Comparison>& comparison = core.block.registers.comparison;
  if (!comparison) Fail("unknown state", "the last Compare or Select was not a Compare into the register");
  core.CheckOrdered(Pipe::kV, "the result of a comparison", comparison->call, comparison->number);
  const Footprint to = core.Place("dst", dst, Footprint::Run(sizeof(Comparison::Bits)), sizeof(Comparison::Bits));
  core.IssueVector(cost::kDuplicate, to, {});
  core.memory.Write(to, {comparison->data.data(), comparison->shadow.data()});
}

void Select(const Call& call, SELMODE mode, Type type, const Lanes& lanes, const Operand& dst, const Local& bits,
            const Operand& src0, const Source& src1) {
  Core& core = Core::Begin(call, mode == SELMODE::VSEL_CMPMASK_SPR ? Op::kSelectByOneRepeat : Op::kSelect, type);
  if ((mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) != (src1.operand == nullptr)) {
    Fail("bad parameter", "VSEL_TENSOR_SCALAR_MODE and a scalar src1 go together");
  }
  const uint32_t bytes = BytesOf(type);
  const LaneSet set(core, lanes, bytes);
  if (core.IsEmpty(set.Count())) return;
  const Footprint to = set.Destination(core, dst, bytes);
  const Footprint first = set.Source(core, "src0", src0, bytes);
  const Footprint second = set.Source(core, src1, bytes);
  const uint64_t bitsPerRepeat = mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : kRepeatBytes / bytes;
  const uint64_t lastRow = to.RowCount() - 1;
  const uint64_t bitCount = std::max(lastRow * bitsPerRepeat + to.Row(lastRow).bytes / bytes, to.Row(0).bytes / bytes);
  const Footprint chooser = core.Place("selMask", bits, Footprint::Run(DivideUp(bitCount, 8)));
  core.block.registers.comparison.reset();
  if (bitsPerRepeat != 0) core.CheckScratchIsFree();
  CheckOverlap(to, first);
  CheckOverlap(to, second);
  CheckDisjoint(to, chooser);
  TimeSelectSetup(core, call, mode);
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
