// A formula as a list of vector passes, which the host works out (op_host/lib/formula/recorder.h) and a kernel runs
// (run_program.h). Every pass takes the same number of whole repeats.
#pragma once

#include <cstdint>

namespace geomops {

enum class Operation : uint8_t {
  kAdd,
  kSub,
  kSubRelu,
  kMul,
  kDiv,
  kMin,
  kMax,
  kBelow,   // gives a bit for each lane
  kSelect,  // by the bits in `extra`
  // The rest have no second source.
  kAdds,
  kMuls,
  kMins,
  kMaxs,
  kBelowNumber,
  kAbs,
  kRoot,
  kInvert,  // every bit
  kZeros,
};

// Operands are planes, by their number.
struct Pass {
  Operation operation : 7;
  bool waits : 1;  // for all passes before it
  uint8_t to;
  uint8_t first;
  uint8_t second;
  uint8_t extra;  // an index into the program's numbers, unless it is a plane of bits
};

// A program travels with a launch's arguments. The runtime's guide advises under 2 KB of them, pointers included.
constexpr uint32_t kMostTilingBytes = 2000;

constexpr uint32_t kMostNumbers = 32;
constexpr uint32_t kMostResults = 8;

template <uint32_t kMostPasses>
struct Program {
  uint32_t count;
  Pass passes[kMostPasses];
  uint8_t results[kMostResults];  // their planes
  float numbers[kMostNumbers];
};

// The planes that a program may write. They lie at a fixed place in the Unified Buffer, so that the host knows their
// banks. An odd number of repeats skews each against its neighbours.
struct PlanePool {
  uint32_t planes;
  uint32_t pitchRepeats;
  uint32_t startBytes = 0;
};

}  // namespace geomops
