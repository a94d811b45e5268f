#include "op_sim/src/lanes.h"

#include <limits>

namespace op_sim {

LaneSet::LaneSet(const Lanes& lanes, uint32_t widestBytes)
    : repeated_(lanes.repeated), perRow_(kRepeatBytes / widestBytes), count_(lanes.count) {
  if (!repeated_) {
    CheckRange("count", lanes.count, 0, std::numeric_limits<int32_t>::max());
    return;
  }
  CheckRange("the number of repeats", lanes.repeats, 0, kMostRepeats);
  int64_t active = lanes.count;
  if (lanes.bits != nullptr) {
    mask_ = {lanes.bits[0], perRow_ > 64 ? lanes.bits[1] : 0};
    if (mask_[0] != 0) active = 64 - __builtin_clzll(mask_[0]);
    if (mask_[1] != 0) active = 128 - __builtin_clzll(mask_[1]);
    masked_ = __builtin_popcountll(mask_[0]) + __builtin_popcountll(mask_[1]) != active;
  }
  CheckRange("mask", active, 0, static_cast<int64_t>(perRow_));
  perRow_ = active;
  count_ = active * lanes.repeats;
}

Footprint LaneSet::Source(Core& core, const char* role, const Operand& operand, uint32_t elementBytes) const {
  const uint64_t rowBytes = perRow_ * elementBytes;
  Footprint shape{0, count_ * elementBytes, rowBytes, rowBytes};
  if (repeated_) {
    shape.rowPitch = uint64_t{operand.repeatStride} * kBlockBytes;
    shape.blockPitch = operand.blockStride * kBlockBytes;
    shape.laneBytes = masked_ ? elementBytes : 0;
    shape.mask = mask_;
  }
  return core.Place(role, operand.tensor, shape);
}

Footprint LaneSet::Source(Core& core, const op_sim::Source& source, uint32_t elementBytes) const {
  return source.operand != nullptr ? Source(core, "src1", *source.operand, elementBytes) : Footprint{};
}

Footprint LaneSet::Destination(Core& core, const Operand& operand, uint32_t elementBytes) const {
  const Footprint dst = Source(core, "dst", operand, elementBytes);
  if (dst.blockPitch == 0 && dst.rowBytes > kBlockBytes)
    Fail("bad parameter", "a block stride of 0 is undefined for dst");
  return dst;
}

Values Splat(Core& core, uint64_t value, uint32_t elementBytes, uint64_t count) {
  uint8_t* data = core.memory.Scratch(count * elementBytes);
  WithWord(elementBytes, [&](auto word) {
    using Word = decltype(word);
    std::fill_n(As<Word>(data), count, static_cast<Word>(value));
  });
  return {data};
}

const uint8_t* LaneShadow(Core& core, uint32_t toBytes, uint32_t fromBytes, uint64_t count, const uint8_t* first,
                          const uint8_t* second) {
  if (first == nullptr && second == nullptr) return nullptr;
  uint8_t* shadow = core.memory.Scratch(count * toBytes);
  WithWord(fromBytes, [&](auto from) {
    WithWord(toBytes, [&](auto to) {
      using To = decltype(to);
      const auto* a = As<decltype(from)>(first != nullptr ? first : second);
      const auto* b = As<decltype(from)>(second != nullptr ? second : first);
      To* out = As<To>(shadow);
      for (uint64_t i = 0, n = count; i < n; ++i) out[i] = (a[i] | b[i]) != 0 ? std::numeric_limits<To>::max() : 0;
    });
  });
  return shadow;
}

}  // namespace op_sim
