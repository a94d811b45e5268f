// Cast: the pairs of types that each chip has, and their rounding.
#include <cmath>
#include <limits>

#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

using AscendC::RoundMode;

// Holds every value of T exactly.
template <typename T>
using Exact = std::conditional_t<std::is_same_v<T, int64_t>, long double,
                                 std::conditional_t<std::is_same_v<T, int32_t>, double, float>>;

template <typename Real>
Real RoundToWhole(Real value, RoundMode mode) {
  switch (mode) {
    case RoundMode::CAST_FLOOR:
      return std::floor(value);
    case RoundMode::CAST_CEIL:
      return std::ceil(value);
    case RoundMode::CAST_ROUND:
      return std::round(value);
    case RoundMode::CAST_TRUNC:
      return std::trunc(value);
    default:
      return std::nearbyint(value);
  }
}

template <typename To, typename Real>
To Clamp(Real value) {
  if (std::isnan(value)) return 0;
  if (value <= static_cast<Real>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
  if (value >= static_cast<Real>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
  return static_cast<To>(value);
}

// Chooses between the two values of To on either side.
template <typename To, typename Real>
To RoundToFloat(Real value, RoundMode mode) {
  using Bits = std::conditional_t<sizeof(To) == 2, uint16_t, uint32_t>;
  const auto valueOf = [](To number) { return static_cast<Real>(static_cast<float>(number)); };
  const To nearest(static_cast<float>(value));
  if (valueOf(nearest) == value || std::isnan(value)) return nearest;
  const Bits innerBits = BitCast<Bits>(nearest) - (std::abs(valueOf(nearest)) > std::abs(value) ? 1 : 0);
  const auto inner = BitCast<To>(innerBits);
  const auto outer = BitCast<To>(static_cast<Bits>(innerBits + 1));
  switch (mode) {
    case RoundMode::CAST_FLOOR:
      return value < 0 ? outer : inner;
    case RoundMode::CAST_CEIL:
      return value < 0 ? inner : outer;
    case RoundMode::CAST_TRUNC:
      return inner;
    case RoundMode::CAST_ODD:
      return innerBits % 2 == 1 ? inner : outer;
    default:
      return value - valueOf(inner) == valueOf(outer) - value ? outer : nearest;
  }
}

template <typename To, typename From>
void Convert(uint8_t* out, const uint8_t* in, uint64_t count, RoundMode mode) {
  const auto loop = [&](auto convert) {
    for (uint64_t i = 0; i < count; ++i) As<To>(out)[i] = convert(As<From>(in)[i]);
  };
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    loop([](int64_t value) {
      return std::clamp<int64_t>(value, std::numeric_limits<To>::min(), std::numeric_limits<To>::max());
    });
  } else if constexpr (std::is_integral_v<To>) {
    loop([=](From value) { return Clamp<To>(RoundToWhole(static_cast<float>(value), mode)); });
  } else if constexpr (std::is_same_v<To, From>) {
    loop([=](From value) { return RoundToWhole(value, mode); });
  } else if (mode == RoundMode::CAST_NONE || mode == RoundMode::CAST_RINT) {
    loop([](From value) { return To(static_cast<float>(value)); });
  } else {
    loop([=](From value) { return RoundToFloat<To>(static_cast<Exact<From>>(value), mode); });
  }
}

constexpr uint32_t Bit(RoundMode mode) { return 1U << static_cast<uint32_t>(mode); }

constexpr uint32_t kNone = Bit(RoundMode::CAST_NONE);
constexpr uint32_t kOdd = Bit(RoundMode::CAST_ODD);
constexpr uint32_t kFive = Bit(RoundMode::CAST_RINT) | Bit(RoundMode::CAST_FLOOR) | Bit(RoundMode::CAST_CEIL) |
                           Bit(RoundMode::CAST_ROUND) | Bit(RoundMode::CAST_TRUNC);

constexpr uint32_t kRint = Bit(RoundMode::CAST_RINT);
constexpr uint32_t kSix = kFive | kNone;

struct Conversion {
  Type to;
  Type from;
  PerFamily<uint32_t> modes;
  void (*convert)(uint8_t*, const uint8_t*, uint64_t, RoundMode);
};

// The pages for the 310P and the 910A list float to int64 where their headers have float to int32, and Kirin's page
// lists five odd pairs. The headers decide there. The 950's pairs that A2 lacks are not modelled.
constexpr Conversion kConversions[] = {
    {Type::kFloat, Type::kHalf, {{kNone, kNone, kNone, kNone, kNone}}, Convert<float, Half>},
    {Type::kFloat, Type::kBFloat16, {{kNone, kNone, 0, 0, 0}}, Convert<float, BFloat16>},
    {Type::kFloat, Type::kFloat, {{kFive, kFive, 0, 0, kFive}}, Convert<float, float>},
    {Type::kFloat, Type::kInt16, {{kNone, kNone, 0, 0, kNone}}, Convert<float, int16_t>},
    {Type::kFloat, Type::kInt32, {{kSix, kFive, kNone, kNone, kSix}}, Convert<float, int32_t>},
    {Type::kFloat, Type::kInt64, {{kFive, kFive, 0, 0, 0}}, Convert<float, int64_t>},
    {Type::kHalf,
     Type::kFloat,
     {{kSix | kOdd, kSix | kOdd, kNone | kOdd, kNone | kOdd, kSix | kOdd}},
     Convert<Half, float>},
    {Type::kHalf, Type::kInt8, {{kNone, kNone, kNone, kNone, kNone}}, Convert<Half, int8_t>},
    {Type::kHalf, Type::kUint8, {{kNone, kNone, kNone, kNone, kNone}}, Convert<Half, uint8_t>},
    {Type::kHalf, Type::kInt16, {{kSix, kFive, kNone, 0, kSix}}, Convert<Half, int16_t>},
    {Type::kBFloat16, Type::kFloat, {{kFive, kFive, 0, 0, 0}}, Convert<BFloat16, float>},
    {Type::kInt8, Type::kHalf, {{kSix, kFive, kSix & ~kRint, kSix & ~kRint, kSix}}, Convert<int8_t, Half>},
    {Type::kUint8, Type::kHalf, {{kSix, kFive, kSix & ~kRint, kSix & ~kRint, kSix}}, Convert<uint8_t, Half>},
    {Type::kInt16, Type::kHalf, {{kFive, kFive, kRint, 0, kFive}}, Convert<int16_t, Half>},
    {Type::kInt16, Type::kFloat, {{kFive, kFive, 0, 0, kFive}}, Convert<int16_t, float>},
    {Type::kInt16, Type::kInt32, {{kNone, kNone, 0, 0, kNone}}, Convert<int16_t, int32_t>},
    {Type::kInt32, Type::kHalf, {{kFive, kFive, kFive, kFive, kFive}}, Convert<int32_t, Half>},
    {Type::kInt32, Type::kBFloat16, {{kFive, kFive, 0, 0, 0}}, Convert<int32_t, BFloat16>},
    {Type::kInt32, Type::kFloat, {{kFive, kFive, kFive, kFive, kFive}}, Convert<int32_t, float>},
    {Type::kInt32, Type::kInt64, {{kNone, kNone, 0, 0, 0}}, Convert<int32_t, int64_t>},
    {Type::kInt64, Type::kFloat, {{kFive, kFive, 0, 0, 0}}, Convert<int64_t, float>},
    {Type::kInt64, Type::kInt32, {{kNone, kNone, 0, 0, 0}}, Convert<int64_t, int32_t>},
};

const Conversion& FindConversion(const Description& chip, Type to, Type from, RoundMode mode) {
  for (const Conversion& conversion : kConversions) {
    const uint32_t modes = conversion.modes[chip.family];
    if (conversion.to != to || conversion.from != from || modes == 0) continue;
    if ((modes & Bit(mode)) != 0) return conversion;
    Fail("unsupported type", "on ", chip.name, " this rounding mode does not go from ", from, " to ", to);
  }
  Fail("unsupported type", "on ", chip.name, " this call does not go from ", from, " to ", to);
}

}  // namespace

void Cast(const Call& call, Type to, Type from, RoundMode mode, const Lanes& lanes, const Operand& dst,
          const Operand& src) {
  Core& core = Core::Begin(call);
  const Conversion& conversion = FindConversion(core.Chip(), to, from, mode);
  const LaneSet set(core, lanes, std::max(BytesOf(to), BytesOf(from)));
  if (core.IsEmpty(set.Count())) return;
  const Footprint written = set.Destination(core, dst, BytesOf(to));
  const Footprint read = set.Source(core, "src", src, BytesOf(from));
  CheckOverlap(written, read);
  core.IssueVector(cost::kCast, written, {read});
  const Values values = core.memory.Read(read);
  uint8_t* out = core.memory.Scratch(written.bytes);
  CheckFinite(core, "src", from, values, set.Count());
  conversion.convert(out, values.data, set.Count(), mode);
  Saturate(core, to, out, set.Count());
  core.memory.Write(written, {out, LaneShadow(core, BytesOf(to), BytesOf(from), set.Count(), values.shadow)});
}

}  // namespace op_sim
