// The floating-point modes that a calling thread may be in.
#pragma once

#include <array>
#include <cfenv>
#include <cstdint>

#include "tests/c/harness.h"

#ifdef __x86_64__
#include <xmmintrin.h>

constexpr uint64_t kFlushResults = 1 << 15;
constexpr uint64_t kFlushOperands = 1 << 6;
inline uint64_t ReadFloatControl() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }
inline void WriteFloatControl(uint64_t bits) { _mm_setcsr(bits); }
#else
constexpr uint64_t kFlushResults = 1 << 24;  // aarch64 has one bit for both
constexpr uint64_t kFlushOperands = kFlushResults;
inline uint64_t ReadFloatControl() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
inline void WriteFloatControl(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#endif

struct FloatMode {
  const char* name;
  int rounding;
  uint64_t flushBits;

  // Makes a call in this mode, which the call must leave as it found it.
  template <typename Function>
  int operator()(const Function& call) const {
    const uint64_t ours = ReadFloatControl();
    WriteFloatControl(ours | flushBits);
    std::fesetround(rounding);
    const uint64_t before = ReadFloatControl();
    const int status = call();
    const bool modeIsKept = ReadFloatControl() == before && std::fegetround() == rounding;
    std::fesetround(FE_TONEAREST);
    WriteFloatControl(ours);
    CHECK(modeIsKept);
    return status;
  }
};

inline constexpr std::array<FloatMode, 7> kFloatModes = {{
    {"flushing and rounding up", FE_UPWARD, kFlushResults | kFlushOperands},
    {"the default mode", FE_TONEAREST, 0},
    {"flushing", FE_TONEAREST, kFlushResults | kFlushOperands},
    {"flushing results", FE_TONEAREST, kFlushResults},
    {"flushing operands", FE_TONEAREST, kFlushOperands},
    {"rounding down", FE_DOWNWARD, 0},
    {"rounding towards zero", FE_TOWARDZERO, 0},
}};
