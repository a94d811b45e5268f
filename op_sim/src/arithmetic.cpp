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
void ComputeLanes(Op op, const Loop<T, float>& loop) {
  switch (op) {
    case Op::kAdd:
    case Op::kAdds:
      return loop([](float a, float b) { return a + b; });
    case Op::kSub:
      return loop([](float a, float b) { return a - b; });
    case Op::kMul:
    case Op::kMuls:
      return loop([](float a, float b) { return a * b; });
    case Op::kDiv:
      return loop([](float a, float b) { return a / b; });
    case Op::kMax:
    case Op::kMaxs:
      return loop([](float a, float b) { return ChipMax(a, b); });
    case Op::kMin:
    case Op::kMins:
      return loop([](float a, float b) { return ChipMin(a, b); });
    case Op::kAddRelu:
      return loop([](float a, float b) { return a + b <= 0 ? 0.0F : a + b; });
    case Op::kSubRelu:
      return loop([](float a, float b) { return a - b <= 0 ? 0.0F : a - b; });
    case Op::kRelu:
      return loop([](float a, float) { return a <= 0 ? 0.0F : a; });
    case Op::kAbs:
      return loop([](float a, float) { return std::fabs(a); });
    case Op::kLeakyRelu:
      return loop([](float a, float b) { return a > 0 ? a : a * b; });
    case Op::kSqrt:
      return loop([](float a, float) { return std::sqrt(a); });
    case Op::kFloor:
      return loop([](float a, float) { return std::floor(a); });
    case Op::kCeil:
      return loop([](float a, float) { return std::ceil(a); });
    // In double, so that the host's library does not show in the last bit.
    case Op::kExp:
      return loop([](double a, float) { return static_cast<float>(std::exp(a)); });
    case Op::kSin:
      return loop([](double a, float) { return static_cast<float>(std::sin(a)); });
    case Op::kCos:
      return loop([](double a, float) { return static_cast<float>(std::cos(a)); });
    default:
      Fail("unsupported type", "this call takes integers");
  }
}

// Computed in 64 bits and cut, so that they wrap.
template <typename T>
void ComputeLanes(Op op, const Loop<T, int64_t>& loop) {
  switch (op) {
    case Op::kAdd:
    case Op::kAdds:
      return loop([](int64_t a, int64_t b) { return a + b; });
    case Op::kSub:
      return loop([](int64_t a, int64_t b) { return a - b; });
    case Op::kMul:
    case Op::kMuls:
      return loop([](uint64_t a, uint64_t b) { return a * b; });
    case Op::kMax:
    case Op::kMaxs:
      return loop([](int64_t a, int64_t b) { return std::max(a, b); });
    case Op::kMin:
    case Op::kMins:
      return loop([](int64_t a, int64_t b) { return std::min(a, b); });
    case Op::kAddRelu:
      return loop([](int64_t a, int64_t b) { return std::max<T>(static_cast<T>(a + b), 0); });
    case Op::kSubRelu:
      return loop([](int64_t a, int64_t b) { return std::max<T>(static_cast<T>(a - b), 0); });
    case Op::kRelu:
      return loop([](int64_t a, int64_t) { return std::max<int64_t>(a, 0); });
    case Op::kAbs:
      return loop([](int64_t a, int64_t) { return std::abs(a); });
    case Op::kAnd:
      return loop([](int64_t a, int64_t b) { return a & b; });
    case Op::kOr:
      return loop([](int64_t a, int64_t b) { return a | b; });
    case Op::kNot:
      return loop([](int64_t a, int64_t) { return ~a; });
    case Op::kShiftLeft:
      return loop([](int64_t a, int64_t b) { return static_cast<uint64_t>(a) << b; });
    case Op::kShiftRight:
      return loop([](int64_t a, int64_t b) { return a >> b; });
    default:
      Fail("unsupported type", "this call takes floats");
  }
}

// The exponent's bits, which are all ones in an infinity or NaN and all zeros in a subnormal.
template <typename Word>
constexpr Word kExponent = sizeof(Word) == 2 ? 0x7C00 : 0x7F800000;
template <typename Word>
constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);

template <typename Visit>
void WithFloatBits(Type type, Visit visit) {
  if (type == Type::kHalf) visit(uint16_t{});
  if (type == Type::kFloat) visit(uint32_t{});
}

}  // namespace

void CheckFinite(const Core& core, const char* role, Type type, const Values& values, uint64_t count) {
  if (!core.Chip().saturates) return;
  WithFloatBits(type, [&](auto word) {
    using Word = decltype(word);
    for (uint64_t i = 0; i < count; ++i) {
      if ((As<Word>(values.data)[i] & kExponent<Word>) != kExponent<Word> ||
          AnyUndefined(values, i * sizeof(Word), sizeof(Word)))
        continue;
      Fail("infinity or NaN", role, " holds ", FloatAt(values.data, type, i), ", and ", core.Chip().name,
           " computes only on finite values");
    }
  });
}

void Saturate(const Core& core, Type type, uint8_t* lanes, uint64_t count) {
  if (!core.Chip().saturates) return;
  WithFloatBits(type, [&](auto word) {
    using Word = decltype(word);
    std::transform(As<Word>(lanes), As<Word>(lanes) + count, As<Word>(lanes), [](Word bits) -> Word {
      const Word magnitude = bits & ~kSign<Word>;
      if (magnitude > kExponent<Word>) return 0;
      return magnitude == kExponent<Word> ? bits - 1 : bits;
    });
  });
}

void FlushSubnormals(Type type, uint8_t* out, const uint8_t* in, uint64_t count) {
  WithFloatBits(type, [&](auto word) {
    using Word = decltype(word);
    std::transform(As<Word>(in), As<Word>(in) + count, As<Word>(out),
                   [](Word bits) -> Word { return (bits & kExponent<Word>) == 0 ? bits & kSign<Word> : bits; });
  });
}

void Compute(Op op, Type type, uint8_t* out, const uint8_t* a, const uint8_t* b, uint64_t count) {
  WithNumber(type,
             [&](auto lane, auto wide) { ComputeLanes(op, Loop<decltype(lane), decltype(wide)>{out, a, b, count}); });
}

void Perturb(float* results, const float* a, const float* b, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    const uint32_t mixed = BitCast<uint32_t>(a[i]) * 0x9E3779B1U + BitCast<uint32_t>(b[i]);
    const uint32_t draw = ((mixed ^ (mixed >> 15)) * 0x85EBCA6BU) >> 27;
    const auto moved = BitCast<float>(BitCast<uint32_t>(results[i]) + (draw == 0 ? 1U : ~0U));
    if (draw < 2 && std::isnormal(results[i]) && std::isnormal(moved)) results[i] = moved;
  }
}

}  // namespace op_sim
