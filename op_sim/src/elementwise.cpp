// Arithmetic, logic and Duplicate.
#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

bool IsShift(Op op) { return op == Op::kShiftLeft || op == Op::kShiftRight; }

// The one overlap across repeats that the vendor allows: summing, and the like, into the second source.
bool Accumulates(Op op, Type type, const Footprint& dst, const Footprint& src1) {
  const bool allowed =
      op == Op::kAdd || op == Op::kSub || op == Op::kMul || op == Op::kMax || op == Op::kMin || op == Op::kSubRelu;
  return allowed && (type == Type::kHalf || type == Type::kFloat || type == Type::kInt32) &&
         (dst.rowPitch == 0 || src1.rowPitch == 0) && BoundsMeet(dst, src1);
}

// Logic is followed bit by bit, since it is how kernels clear the garbage at the end of a row of bits.
const uint8_t* ResultShadow(Core& core, Op op, Type type, const Values& a, const Values& b, uint64_t count) {
  if (a.shadow == nullptr && b.shadow == nullptr) return nullptr;
  const uint64_t bytes = count * BytesOf(type);
  if (op == Op::kNot) return static_cast<uint8_t*>(std::memcpy(core.memory.Scratch(bytes), a.shadow, bytes));
  if (!IsShift(op) && op != Op::kAnd && op != Op::kOr) {
    return LaneShadow(core, BytesOf(type), BytesOf(type), count, a.shadow, b.shadow);
  }
  uint8_t* shadow = core.memory.Scratch(bytes);
  if (IsShift(op)) {
    Compute(op, type, shadow, a.shadow, b.data, count);
    return shadow;
  }
  const uint8_t flip = op == Op::kAnd ? 0 : 0xFF;
  for (uint64_t i = 0; i < bytes; ++i) {
    const uint8_t first = a.shadow != nullptr ? a.shadow[i] : 0;
    const uint8_t second = b.shadow != nullptr ? b.shadow[i] : 0;
    shadow[i] = (first & second) | (first & (b.data[i] ^ flip)) | (second & (a.data[i] ^ flip));
  }
  return shadow;
}

// A plain division is within 1 ULP everywhere, and flushed on the 950.
Precision Resolve(const Core& core, Op op, Type type, Precision precision) {
  if (op != Op::kDiv) return Precision::kExact;
  if (precision == Precision::kDefault) return core.Is(Family::k950) ? Precision::kOneUlpFlushed : Precision::kOneUlp;
  if (!core.Is(Family::k950)) Fail("unsupported call", "a choice of precision is missing on ", core.Chip().name);
  if (type != Type::kFloat && (precision == Precision::kExact || precision == Precision::kExactFlushed)) {
    Fail("unsupported type", "the exact modes take only float");
  }
  return precision;
}

void Execute(Core& core, Op op, Type type, Precision precision, const Footprint& dst, const Footprint& src0,
             const Footprint& src1, uint64_t scalar) {
  const uint64_t count = dst.bytes / BytesOf(type);
  Values a = core.memory.Read(src0);
  Values b = src1.bytes != 0 ? core.memory.Read(src1) : Splat(core, scalar, BytesOf(type), count);
  CheckFinite(core, "src0", type, a, count);
  CheckFinite(core, "src1", type, b, count);
  const bool flushes = precision == Precision::kOneUlpFlushed || precision == Precision::kExactFlushed;
  if (flushes) {
    for (Values* source : {&a, &b}) {
      uint8_t* flushed = core.memory.Scratch(dst.bytes);
      FlushSubnormals(type, flushed, source->data, count);
      source->data = flushed;
    }
  }
  uint8_t* out = core.memory.Scratch(dst.bytes);
  Compute(op, type, out, a.data, b.data, count);
  const bool inexact = precision == Precision::kOneUlp || precision == Precision::kOneUlpFlushed;
  if (inexact && type == Type::kFloat && core.launch->perturbDivision) {
    PerturbQuotients(As<float>(out), As<float>(a.data), As<float>(b.data), count);
  }
  if (flushes) FlushSubnormals(type, out, out, count);
  Saturate(core, type, out, count);
  core.memory.Write(dst, {out, ResultShadow(core, op, type, a, b, count)});
}

}  // namespace

void Elementwise(const Call& call, Op op, Type type, const Lanes& lanes, const Operand& dst, const Operand& src0,
                 const Source& src1, Precision asked) {
  Core& core = Core::Begin(call, op, type);
  const Precision precision = Resolve(core, op, type, asked);
  const uint32_t bytes = BytesOf(type);
  const LaneSet set(lanes, bytes);
  if (core.IsEmpty(set.Count())) return;
  if (IsShift(op)) CheckRange("the shift", static_cast<int64_t>(src1.scalar), 0, int64_t{8} * bytes);
  const Footprint to = set.Destination(core, dst, bytes);
  const Footprint first = set.Source(core, "src0", src0, bytes);
  const Footprint second = set.Source(core, src1, bytes);
  const bool accumulates = Accumulates(op, type, to, second);
  CheckOverlap(to, first);
  if (!accumulates) CheckOverlap(to, second);
  core.IssueVector(op == Op::kDiv ? cost::kDiv : cost::kArithmetic, to, {first, second});
  if (!accumulates) return Execute(core, op, type, precision, to, first, second, src1.scalar);
  for (uint64_t repeat = 0; repeat < to.RowCount(); ++repeat) {
    CheckOverlap(to.Row(repeat), second.Row(repeat));
    Execute(core, op, type, precision, to.Row(repeat), first.Row(repeat), second.Row(repeat), 0);
    core.memory.ReleaseScratch();
  }
}

void Duplicate(const Call& call, Type type, const Lanes& lanes, const Operand& dst, uint64_t value) {
  Core& core = Core::Begin(call, Op::kDuplicate, type);
  const LaneSet set(lanes, BytesOf(type));
  if (core.IsEmpty(set.Count())) return;
  const Footprint to = set.Destination(core, dst, BytesOf(type));
  core.IssueVector(cost::kDuplicate, to, {});
  core.memory.Write(to, Splat(core, value, BytesOf(type), set.Count()));
}

}  // namespace op_sim
