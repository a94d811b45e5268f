// What the vector instructions share: which lanes take part, and the number types in them.
#pragma once

#include "op_sim/float16.h"
#include "op_sim/src/core.h"

namespace op_sim {

constexpr int64_t kMostRepeats = 255;

constexpr uint32_t BytesOf(Type type) {
  constexpr std::array<uint32_t, 10> kBytes{1, 1, 2, 2, 2, 2, 4, 4, 4, 8};
  return kBytes[static_cast<size_t>(type)];
}

// A half in memory. Arithmetic on it is float arithmetic, rounded again, which gives the correctly rounded result.
struct Half {
  Half() = default;
  explicit Half(float value) : bits(FloatToHalf(value)) {}
  explicit operator float() const { return HalfToFloat(bits); }

  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) : bits(FloatToBFloat16(value)) {}
  explicit operator float() const { return BFloat16ToFloat(bits); }

  uint16_t bits;
};

template <typename T>
const T* As(const uint8_t* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

template <typename T>
T* As(uint8_t* bytes) {
  return reinterpret_cast<T*>(bytes);
}

inline bool BitAt(const uint8_t* bits, uint64_t index) { return ((bits[index / 8] >> (index % 8)) & 1) != 0; }

inline float FloatAt(const uint8_t* bytes, Type type, uint64_t index = 0) {
  return type == Type::kHalf ? static_cast<float>(As<Half>(bytes)[index]) : As<float>(bytes)[index];
}

// Calls visit with a zero of the unsigned type that has `bytes` bytes.
template <typename Visit>
void WithWord(uint32_t bytes, Visit visit) {
  switch (bytes) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

// Calls visit with a zero of a type of 16 or 32 bits, and one of the type that it is computed in.
template <typename Visit>
void WithNumber(Type type, Visit visit) {
  switch (type) {
    case Type::kInt16:
      return visit(int16_t{}, int64_t{});
    case Type::kUint16:
      return visit(uint16_t{}, int64_t{});
    case Type::kInt32:
      return visit(int32_t{}, int64_t{});
    case Type::kUint32:
      return visit(uint32_t{}, int64_t{});
    case Type::kHalf:
      return visit(Half{}, float{});
    case Type::kBFloat16:
      return visit(BFloat16{}, float{});
    default:
      return visit(float{}, float{});
  }
}

std::array<uint64_t, 2> LeadingBits(uint64_t count);

// A call's lanes, packed: `Count()` of them, `PerRow()` from each repeat. Lanes that a bit mask skips are holes.
class LaneSet {
 public:
  // The widest operand sets how many lanes a repeat has. Like the call, this reads or changes the mask register.
  LaneSet(Core& core, const Lanes& lanes, uint32_t widestBytes);

  uint64_t Count() const { return count_; }
  uint64_t PerRow() const { return perRow_; }
  uint64_t Rows() const { return DivideUp(count_, perRow_); }
  // The last row is short if the mask register counts.
  uint64_t InRow(uint64_t row) const { return std::min(perRow_, count_ - row * perRow_); }
  bool Has(uint64_t lane) const { return lane < perRow_ && (!masked_ || ((mask_[lane / 64] >> (lane % 64)) & 1) != 0); }
  Footprint Source(Core& core, const char* role, const Operand& operand, uint32_t elementBytes) const;
  // Empty for a scalar.
  Footprint Source(Core& core, const op_sim::Source& source, uint32_t elementBytes) const;
  Footprint Destination(Core& core, const Operand& operand, uint32_t elementBytes) const;

 private:
  bool repeated_;
  bool masked_ = false;
  uint64_t perRow_;
  uint64_t count_;
  std::array<uint64_t, 2> mask_{};
};

// For a call that takes no mask, or ignores it.
LaneSet WholeRepeats(Core& core, int64_t repeats, uint32_t elementBytes);

// `value` in each of `count` lanes.
Values Splat(Core& core, uint64_t value, uint32_t elementBytes, uint64_t count);

// The shadow of a result whose lane is garbage if any bit of that lane is in a source. Null if both are null.
const uint8_t* LaneShadow(Core& core, uint32_t toBytes, uint32_t fromBytes, uint64_t count, const uint8_t* first,
                          const uint8_t* second = nullptr);

}  // namespace op_sim
