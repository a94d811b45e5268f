// Arithmetic, logic, the library's functions and Duplicate.
#include <cmath>

#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

bool IsShift(Op op) { return op == Op::kShiftLeft || op == Op::kShiftRight; }

// The one overlap across repeats that the vendor allows: summing, and the like, into the second source.
bool Accumulates(Op op, Type type, const Footprint& dst, const Footprint& src1) {
  const bool allowed = op == Op::kAdd || op == Op::kAddRelu || op == Op::kSub || op == Op::kMul || op == Op::kMax ||
                       op == Op::kMin || op == Op::kSubRelu;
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

bool IsSine(Op op) { return op == Op::kSin || op == Op::kCos; }

// The vendor promises 1 ULP for the 950's Div, Sqrt and Exp, and nothing for other chips or for the rest.
Precision Resolve(const Core& core, Op op, Type type, Precision precision) {
  if (IsSine(op) || op == Op::kAxpy) return Precision::kOneUlp;
  if (op != Op::kDiv && op != Op::kSqrt && op != Op::kExp) return Precision::kExact;
  if (precision == Precision::kDefault) return core.Is(Family::k950) ? Precision::kOneUlpFlushed : Precision::kOneUlp;
  if (!core.Is(Family::k950)) Fail("unsupported call", "a choice of precision is missing on ", core.Chip().name);
  const bool exact = precision == Precision::kExact || precision == Precision::kExactFlushed;
  if (exact ? type != Type::kFloat : op == Op::kSqrt && precision == Precision::kOneUlp && type != Type::kHalf) {
    Fail("unsupported type", "this precision does not take ", type);
  }
  return precision;
}

// The largest magnitude that the vendor documents a call for.
float Domain(const Core& core, Op op, Precision precision) {
  if (IsSine(op)) return 65504;
  if (op == Op::kSqrt && precision == Precision::kExact) return 0x1.000002p126F;
  return (op == Op::kFloor || op == Op::kCeil) && core.Is(Family::k310P) ? 0x1.fffffep30F : INFINITY;
}

void CheckDomain(float most, Type type, const Values& values, uint64_t count) {
  for (uint64_t i = 0; i < count && most != INFINITY; ++i) {
    const float value = FloatAt(values.data, type, i);
    if (std::fabs(value) > most && !AnyUndefined(values, i * BytesOf(type), BytesOf(type))) {
      Fail("bad parameter", "src holds ", value, ", and the call is documented only up to ", most);
    }
  }
}

cost::Vector CostOf(Op op, Type type) {
  // A chain of dependent calls pays each one's latency.
  const auto chain = [](double calls) {
    return cost::Vector{calls * cost::kArithmetic.perRepeat, calls * cost::kArithmetic.latency, false};
  };
  if (IsSine(op)) return chain((op == Op::kSin ? cost::kSinCalls : cost::kCosCalls) * (type == Type::kHalf ? 2 : 1));
  if (op == Op::kFloor || op == Op::kCeil) return type == Type::kHalf ? chain(3) : cost::kCast;
  if (op == Op::kExp || op == Op::kSqrt) return cost::kExp;
  return op == Op::kDiv ? cost::kDiv : cost::kArithmetic;
}

void Execute(Core& core, Op op, Type type, Precision precision, const Footprint& dst, const Footprint& src0,
             const Footprint& src1, uint64_t scalar) {
  const uint64_t count = dst.bytes / BytesOf(type);
  Values a = core.memory.Read(src0);
  Values b = src1.bytes != 0 ? core.memory.Read(src1) : Splat(core, scalar, BytesOf(type), count);
  CheckFinite(core, "src0", type, a, count);
  CheckFinite(core, "src1", type, b, count);
  CheckDomain(Domain(core, op, precision), type, a, count);
  if (op == Op::kAxpy) {
    uint8_t* products = core.memory.Scratch(dst.bytes);
    Compute(Op::kMul, type, products, a.data, Splat(core, scalar, BytesOf(type), count).data, count);
    a.data = products;
    op = Op::kAdd;
  }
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
    Perturb(As<float>(out), As<float>(a.data), As<float>(b.data), count);
  }
  if (flushes) FlushSubnormals(type, out, out, count);
  Saturate(core, type, out, count);
  core.memory.Write(dst, {out, ResultShadow(core, op, type, a, b, count)});
}

}  // namespace

void Elementwise(const Call& call, Op op, Type type, const Lanes& lanes, const Operand& dst, const Operand& src0,
                 const Source& src1, Precision precision) {
  Core& core = Core::Begin(call, op, type);
  precision = Resolve(core, op, type, precision);
  const uint32_t bytes = BytesOf(type);
  const LaneSet set(core, lanes, bytes);
  if (core.IsEmpty(set.Count())) return;
  if (IsShift(op)) CheckRange("the shift", static_cast<int64_t>(src1.scalar), 0, int64_t{8} * bytes);
  const Footprint to = set.Destination(core, dst, bytes);
  const Footprint first = set.Source(core, "src0", src0, bytes);
  const Footprint second = op == Op::kAxpy ? to : set.Source(core, src1, bytes);
  const bool accumulates = Accumulates(op, type, to, second);
  CheckOverlap(to, first);
  if (!accumulates) CheckOverlap(to, second);
  core.IssueVector(CostOf(op, type), to, {first, second});
  if (!accumulates) return Execute(core, op, type, precision, to, first, second, src1.scalar);
  for (uint64_t repeat = 0; repeat < to.RowCount(); ++repeat) {
    CheckOverlap(to.Row(repeat), second.Row(repeat));
    Execute(core, op, type, precision, to.Row(repeat), first.Row(repeat), second.Row(repeat), 0);
    core.memory.ReleaseScratch();
  }
}

void Function(const Call& call, Op op, Type type, uint32_t count, const Local& dst, const Local& src,
              const Local* scratch, bool mayRuinSource) {
  Core& core = Core::Begin(call, op, type);
  const Footprint shape = Footprint::Run(uint64_t{count} * BytesOf(type));
  const Footprint to = core.Place("dst", dst, shape);
  const Footprint from = core.Place("src", src, shape);
  CheckDisjoint(to, from);
  // The library works in pieces, and needs at least a block of each of its temporaries.
  const uint64_t temporaries = (IsSine(op) ? 3 : 0) + (type == Type::kHalf ? 1 : 0);
  const uint64_t top = core.Chip().scratchBegin;
  const Local room =
      scratch != nullptr ? *scratch : Local{std::min(RoundUp(core.block.highestByte, kBlockBytes), top), top};
  if (room.end < room.begin + temporaries * kBlockBytes) {
    Fail("on-chip overflow", call.name, " needs at least ", temporaries * kBlockBytes, " bytes for temporaries");
  }
  if (scratch != nullptr && temporaries != 0) {
    const Footprint used = core.Place("sharedTmpBuffer", room, Footprint::Run(room.end - room.begin));
    CheckDisjoint(used, to);
    CheckDisjoint(used, from);
    core.Issue(Pipe::kV, used, {});
    core.memory.Ruin(used);
  }
  const bool ruins = mayRuinSource && IsSine(op) && type == Type::kFloat;
  if (ruins) core.CheckOrdered(Pipe::kV, from, true);
  Elementwise(call, op, type, {count}, {dst}, {src}, {});
  if (ruins) {
    core.hazards.Record(Pipe::kV, from, true, call);
    core.memory.Ruin(from);
  }
}

void Duplicate(const Call& call, Type type, const Lanes& lanes, const Operand& dst, uint64_t value) {
  Core& core = Core::Begin(call, Op::kDuplicate, type);
  const LaneSet set(core, lanes, BytesOf(type));
  if (core.IsEmpty(set.Count())) return;
  const Footprint to = set.Destination(core, dst, BytesOf(type));
  core.IssueVector(cost::kDuplicate, to, {});
  core.memory.Write(to, Splat(core, value, BytesOf(type), set.Count()));
}

}  // namespace op_sim
