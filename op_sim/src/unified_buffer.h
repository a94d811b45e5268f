// A core's on-chip memory. Each byte has a shadow, whose set bits are those that come from never-written memory.
#pragma once

#include <cstring>
#include <deque>
#include <vector>

#include "op_sim/src/footprint.h"

namespace op_sim {

// What new memory is filled with: huge as a float, a half or an index.
constexpr uint8_t kGarbage = 0x7B;
constexpr uint8_t kUndefined = 0xFF;

// An operand's packed bytes, valid until the next call. No shadow means that every bit is defined.
struct Values {
  const uint8_t* data = nullptr;
  const uint8_t* shadow = nullptr;
};

inline bool AnyUndefined(const uint8_t* shadow, uint64_t bytes) {
  uint8_t any = 0;
  for (uint64_t i = 0; shadow != nullptr && i < bytes; ++i) any |= shadow[i];
  return any != 0;
}

inline bool AnyUndefined(const Values& values, uint64_t offset, uint64_t bytes) {
  return values.shadow != nullptr && AnyUndefined(values.shadow + offset, bytes);
}

class UnifiedBuffer {
 public:
  void Reset() { states_.fill(kFresh); }
  Values Read(const Footprint& from);
  void Write(const Footprint& to, const Values& values);
  void Ruin(const Footprint& to) { Write(to, {Scratch(to.bytes, kGarbage), Scratch(to.bytes, kUndefined)}); }

  // Host memory for one call's intermediate results.
  uint8_t* Scratch(uint64_t bytes);
  uint8_t* Scratch(uint64_t bytes, uint8_t fill) {
    return static_cast<uint8_t*>(std::memset(Scratch(bytes), fill, bytes));
  }
  void ReleaseScratch() { scratchInUse_ = 0; }

 private:
  // A block's state spares most calls the shadow, and a short kernel the filling of the whole buffer.
  enum State : uint8_t { kDefined = 0, kMixed = 1, kFresh = 2 };

  // Gives fresh blocks their garbage. False if all is defined.
  bool Prepare(const Footprint& bytes);
  const uint8_t* Pack(const Footprint& from, const uint8_t* memory);

  alignas(64) std::array<uint8_t, kMostUbBytes> data_;
  alignas(64) std::array<uint8_t, kMostUbBytes> shadow_;
  std::array<uint8_t, kUbBlocks> states_;
  std::deque<std::vector<uint8_t>> scratch_;
  size_t scratchInUse_ = 0;
};

}  // namespace op_sim
