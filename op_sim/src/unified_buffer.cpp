#include "op_sim/src/unified_buffer.h"

namespace op_sim {
namespace {

// Strided operands are mostly whole blocks, and a copy of known length needs no call.
void CopySpan(uint8_t* to, const uint8_t* from, uint64_t length) {
  if (length == kBlockBytes) {
    std::memcpy(to, from, kBlockBytes);
  } else {
    std::memmove(to, from, length);
  }
}

}  // namespace

uint8_t* UnifiedBuffer::Scratch(uint64_t bytes) {
  if (scratchInUse_ == scratch_.size()) scratch_.emplace_back(kRepeatBytes);
  std::vector<uint8_t>& scratch = scratch_[scratchInUse_++];
  if (scratch.size() < bytes) scratch.resize(bytes);
  return scratch.data();
}

bool UnifiedBuffer::Prepare(const Footprint& bytes) {
  uint8_t seen = kDefined;
  bytes.ForEachBlockRange([&](uint64_t first, uint64_t end) {
    uint8_t states = kDefined;
    for (uint64_t block = first; block < end; ++block) states |= states_[block];
    seen |= states;
    if ((states & kFresh) == 0) return;
    for (uint64_t block = first; block < end; ++block) {
      if (states_[block] != kFresh) continue;
      std::memset(&data_[block * kBlockBytes], kGarbage, kBlockBytes);
      std::memset(&shadow_[block * kBlockBytes], kUndefined, kBlockBytes);
      states_[block] = kMixed;
    }
  });
  return seen != kDefined;
}

const uint8_t* UnifiedBuffer::Pack(const Footprint& from, const uint8_t* memory) {
  if (from.IsDense()) return memory + from.begin;
  uint8_t* packed = from.laneBytes != 0 ? Scratch(from.bytes, 0) : Scratch(from.bytes);
  from.ForEachSpan(
      [&](uint64_t address, uint64_t offset, uint64_t length) { CopySpan(packed + offset, memory + address, length); });
  return packed;
}

Values UnifiedBuffer::Read(const Footprint& from) {
  const uint8_t* shadow = Prepare(from) ? Pack(from, shadow_.data()) : nullptr;
  return {Pack(from, data_.data()), AnyUndefined(shadow, from.bytes) ? shadow : nullptr};
}

void UnifiedBuffer::Write(const Footprint& to, const Values& values) {
  const bool staysDefined = !Prepare(to) && values.shadow == nullptr;
  to.ForEachSpan([&](uint64_t address, uint64_t offset, uint64_t length) {
    CopySpan(&data_[address], values.data + offset, length);
  });
  if (staysDefined) return;
  to.ForEachSpan([&](uint64_t address, uint64_t offset, uint64_t length) {
    if (values.shadow == nullptr) {
      std::memset(&shadow_[address], 0, length);
    } else {
      CopySpan(&shadow_[address], values.shadow + offset, length);
    }
  });
  to.ForEachBlockRange([&](uint64_t first, uint64_t end) {
    for (uint64_t block = first; block < end; ++block) {
      const auto* words = reinterpret_cast<const uint64_t*>(&shadow_[block * kBlockBytes]);
      states_[block] = (words[0] | words[1] | words[2] | words[3]) != 0 ? kMixed : kDefined;
    }
  });
}

}  // namespace op_sim
