#include "op_sim/src/lanes.h"

#include <limits>

namespace op_sim {

std::array<uint64_t, 2> LeadingBits(uint64_t count) {
  const auto word = [](uint64_t bits) { return bits >= 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1; };
  return {word(count), word(count - std::min<uint64_t>(count, 64))};
}

LaneSet::LaneSet(Core& core, const Lanes& lanes, uint32_t widestBytes)
    : repeated_(lanes.repeated), perRow_(kRepeatBytes / widestBytes), count_(lanes.count) {
  MaskRegister& mask = core.block.registers.mask;
  if (!repeated_) {
    CheckRange("count", lanes.count, 0, std::numeric_limits<int32_t>::max());
    // A count form goes through the register, and leaves it at its default.
    if (!core.Is(Family::k950)) mask = {};
    return;
  }
  CheckRange("the number of repeats", lanes.repeats, 0, kMostRepeats);
  if (lanes.setsMask && lanes.bits != nullptr) {
    mask.bits = {lanes.bits[0], perRow_ > 64 ? lanes.bits[1] : 0};
  } else if (lanes.setsMask && mask.counts) {
    mask.bits = {static_cast<uint64_t>(lanes.count), 0};
  } else if (lanes.setsMask) {
    CheckRange("mask", lanes.count, 0, static_cast<int64_t>(perRow_));
    mask.bits = LeadingBits(lanes.count);
  }
  if (mask.counts) {
    count_ = mask.bits[0];
    CheckRange("the count in the mask register", static_cast<int64_t>(count_), 0, std::numeric_limits<int32_t>::max());
    if (count_ != 0) perRow_ = std::min(perRow_, count_);
    return;
  }
  // The default has more bits than a repeat has lanes.
  const auto usable = LeadingBits(lanes.setsMask ? 128 : perRow_);
  mask_ = {mask.bits[0] & usable[0], mask.bits[1] & usable[1]};
  int64_t active = 0;
  if (mask_[0] != 0) active = 64 - __builtin_clzll(mask_[0]);
  if (mask_[1] != 0) active = 128 - __builtin_clzll(mask_[1]);
  CheckRange("mask", active, 0, static_cast<int64_t>(perRow_));
  masked_ = mask_ != LeadingBits(active);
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

LaneSet WholeRepeats(Core& core, int64_t repeats, uint32_t elementBytes) {
  if (core.block.registers.mask.counts) Fail("not modelled", "this call after SetMaskCount");
  return {core, {kRepeatBytes / elementBytes, nullptr, true, repeats}, elementBytes};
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
