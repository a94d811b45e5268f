#include "op_sim/src/arithmetic.h"

#include <cmath>

namespace op_sim {
namespace {

// Lanes of type T, computed on as Wide.
template <typename T, typename Wide>
struct Loop {
  template <typename Function>
  void operator()(Function function) const {
    T* results = As<T>(out);
    const T* first = As<T>(a);
    const T* second = As<T>(b);
    for (uint64_t i = 0, n = count; i < n; ++i) {
      results[i] = static_cast<T>(function(static_cast<Wide>(first[i]), static_cast<Wide>(second[i])));
    }
  }

  uint8_t* out;
  const uint8_t* a;
  const uint8_t* b;
  uint64_t count;
};

template <typename T>
void ComputeFloats(Op op, const Loop<T, float>& loop) {
  switch (op) {
    case Op::kAdd:
      return loop([](float a, float b) { return a + b; });
    case Op::kSub:
      return loop([](float a, float b) { return a - b; });
    case Op::kMul:
      return loop([](float a, float b) { return a * b; });
    case Op::kDiv:
      return loop([](float a, float b) { return a / b; });
    case Op::kMax:
      return loop([](float a, float b) { return ChipMax(a, b); });
    case Op::kMin:
      return loop([](float a, float b) { return ChipMin(a, b); });
    case Op::kSubRelu:
      return loop([](float a, float b) { return a - b <= 0 ? 0.0F : a - b; });
    case Op::kRelu:
      return loop([](float a, float) { return a <= 0 ? 0.0F : a; });
    case Op::kAbs:
      return loop([](float a, float) { return std::fabs(a); });
    default:
      Fail("unsupported type", "this call takes integers");
  }
}

// Computed in 64 bits and cut, so that they wrap.
template <typename T>
void ComputeIntegers(Op op, const Loop<T, int64_t>& loop) {
  using Unsigned = std::make_unsigned_t<T>;
  switch (op) {
    case Op::kAdd:
      return loop([](int64_t a, int64_t b) { return a + b; });
    case Op::kSub:
      return loop([](int64_t a, int64_t b) { return a - b; });
    case Op::kMul:
      return loop([](int64_t a, int64_t b) { return a * b; });
    case Op::kMax:
      return loop([](int64_t a, int64_t b) { return std::max(a, b); });
    case Op::kMin:
      return loop([](int64_t a, int64_t b) { return std::min(a, b); });
    case Op::kSubRelu:
      return loop([](int64_t a, int64_t b) { return std::max<T>(static_cast<T>(a - b), 0); });
    case Op::kRelu:
      return loop([](int64_t a, int64_t) { return std::max<int64_t>(a, 0); });
    case Op::kAnd:
      return loop([](int64_t a, int64_t b) { return a & b; });
    case Op::kOr:
      return loop([](int64_t a, int64_t b) { return a | b; });
    case Op::kNot:
      return loop([](int64_t a, int64_t) { return ~a; });
    case Op::kShiftLeft:
      return loop([](int64_t a, int64_t b) { return static_cast<uint64_t>(a) << b; });
    case Op::kShiftRight:
      return loop([](int64_t a, int64_t b) { return uint64_t{static_cast<Unsigned>(a)} >> b; });
    case Op::kShiftRightSigned:
      return loop([](int64_t a, int64_t b) { return a >> b; });
    default:
      Fail("unsupported type", "this call takes floats");
  }
}

}  // namespace

void Compute(Op op, Type type, uint8_t* out, const uint8_t* a, const uint8_t* b, uint64_t count) {
  switch (type) {
    case Type::kFloat:
      return ComputeFloats<float>(op, {out, a, b, count});
    case Type::kHalf:
      return ComputeFloats<Half>(op, {out, a, b, count});
    case Type::kInt16:
      return ComputeIntegers<int16_t>(op, {out, a, b, count});
    default:
      return ComputeIntegers<int32_t>(op, {out, a, b, count});
  }
}

void PerturbQuotients(float* quotients, const float* a, const float* b, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    const uint32_t mixed = BitCast<uint32_t>(a[i]) * 0x9E3779B1U + BitCast<uint32_t>(b[i]);
    const uint32_t draw = ((mixed ^ (mixed >> 15)) * 0x85EBCA6BU) >> 27;
    const auto moved = BitCast<float>(BitCast<uint32_t>(quotients[i]) + (draw == 0 ? 1U : ~0U));
    if (draw < 2 && std::isnormal(quotients[i]) && std::isnormal(moved)) quotients[i] = moved;
  }
}

}  // namespace op_sim
