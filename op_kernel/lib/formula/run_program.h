// Runs a Program on the vector pipe.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/formula/program.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

struct Source {
  LocalTensor<float> memory;
  Walk walk;
};

// A pool's planes, for a program that reads nothing else.
template <uint32_t kPitchRepeats>
struct PoolPlanes {
  static constexpr uint32_t kPitch = kPitchRepeats * kRepeatFloats;

  GEOMOPS_DEVICE Source operator[](uint32_t plane) const { return {memory[plane * kPitch], Dense()}; }

  LocalTensor<float> memory;
};

// `planes[i]` is a Source. Only + - * of two planes, Minimum and Maximum may meet one that is not dense.
// The first pass waits for all that the vector pipe is doing. The caller waits for the results.
template <uint32_t kMostPasses, typename Planes>
GEOMOPS_DEVICE void RunProgram(const Program<kMostPasses>& program, const Planes& planes, uint32_t repeatCount) {
  const uint64_t lanes = kRepeatFloats;
  const auto repeats = static_cast<uint8_t>(repeatCount);
  const uint32_t count = repeatCount * kRepeatFloats;
  for (uint32_t index = 0; index < program.count; ++index) {
    const Pass& pass = program.passes[index];
    const LocalTensor<float> to = planes[pass.to].memory;
    const Source first = planes[pass.first];
    const Source second = planes[pass.second];
    const LocalTensor<float>& a = first.memory;
    const LocalTensor<float>& b = second.memory;
    const BinaryRepeatParams both = Strides(Dense(), first.walk, second.walk);
    if (pass.waits) PipeBarrier<PIPE_V>();
    const Operation operation = pass.operation;
    switch (operation) {
        // clang-format off
      case Operation::kAdd: Add(to, a, b, lanes, repeats, both); break;
      case Operation::kSub: Sub(to, a, b, lanes, repeats, both); break;
      case Operation::kSubRelu: SubRelu(to, a, b, lanes, repeats, both); break;
      case Operation::kMul: Mul(to, a, b, lanes, repeats, both); break;
      case Operation::kMin: AscendC::Min(to, a, b, lanes, repeats, both); break;
      case Operation::kMax: AscendC::Max(to, a, b, lanes, repeats, both); break;
      case Operation::kDiv: Divide(to, a, b, count); break;
      case Operation::kBelow: Compare(to.ReinterpretCast<uint8_t>(), a, b, CMPMODE::LT, count); break;
      case Operation::kAdds: Adds(to, a, program.numbers[pass.extra], static_cast<int32_t>(count)); break;
      case Operation::kMuls: Muls(to, a, program.numbers[pass.extra], static_cast<int32_t>(count)); break;
      case Operation::kMins: Mins(to, a, program.numbers[pass.extra], static_cast<int32_t>(count)); break;
      case Operation::kMaxs: Maxs(to, a, program.numbers[pass.extra], static_cast<int32_t>(count)); break;
      case Operation::kAbs: Abs(to, a, static_cast<int32_t>(count)); break;
      case Operation::kRoot: SquareRoots(to, a, count); break;
      case Operation::kZeros: Duplicate(to, 0.0F, static_cast<int32_t>(count)); break;
      // clang-format on
      case Operation::kInvert:
        Not(to.ReinterpretCast<uint16_t>(), a.ReinterpretCast<uint16_t>(), static_cast<int32_t>(2 * count));
        break;
      case Operation::kBelowNumber:
        CompareScalar(to.ReinterpretCast<uint8_t>(), a, program.numbers[pass.extra], CMPMODE::LT, count);
        break;
      case Operation::kSelect:
        const LocalTensor<float> bits = planes[pass.extra].memory;
        Select(to, bits.ReinterpretCast<uint8_t>(), a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
        break;
    }
  }
}

}  // namespace geomops::kernel
