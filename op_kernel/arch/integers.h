// What the 310P cannot do to int32 in one instruction. Elsewhere these classes take no memory.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

constexpr bool kFewIntegerCalls = kFamily == Family::k310P;

template <uint32_t kMostRepeats>
class IntegerComparer {
 public:
  static constexpr uint32_t kBytes = kFewIntegerCalls ? kMostRepeats * kRepeatBytes : 0;

  GEOMOPS_DEVICE explicit IntegerComparer(TPipe& pipe) {
    if constexpr (kFewIntegerCalls) differences_ = Allocate<int32_t>(pipe, kMostRepeats * kRepeatFloats);
  }

  // A bit for each lane of `repeats` rows: whether its two integers are equal. The destination's strides are dense.
  GEOMOPS_DEVICE void Equal(const LocalTensor<uint8_t>& bits, const LocalTensor<int32_t>& first,
                            const LocalTensor<int32_t>& second, uint32_t repeats,
                            const BinaryRepeatParams& strides = {}) const {
    if constexpr (kFewIntegerCalls) {
      // Neither wrapping nor rounding turns a difference into 0.
      const LocalTensor<float> floats = differences_.template ReinterpretCast<float>();
      PipeBarrier<PIPE_V>();  // the last call still reads the differences
      Sub(differences_, first, second, kRepeatFloats, repeats, strides);
      PipeBarrier<PIPE_V>();
      IntegersToFloats(floats, differences_, repeats * kRepeatFloats);
      PipeBarrier<PIPE_V>();
      CompareScalar(bits, floats, 0.0F, CMPMODE::EQ, repeats * kRepeatFloats);
    } else {
      Compare(bits, first, second, CMPMODE::EQ, kRepeatFloats, repeats, strides);
    }
  }

 private:
  LocalTensor<int32_t> differences_;
};

class Int64Widener {
  static constexpr uint64_t kOddLanes = 0xAAAAAAAAAAAAAAAA;

 public:
  static constexpr uint32_t kBytes = kFewIntegerCalls ? kRepeatBytes : 0;

  // A vector barrier must come between this and the first use.
  GEOMOPS_DEVICE explicit Int64Widener(TPipe& pipe) {
    if constexpr (kFewIntegerCalls) {
      eachTwice_ = Allocate<uint32_t>(pipe, kRepeatFloats);
      FillOffsets(eachTwice_, kFloatBytes / 2, kRepeatFloats);
      const LocalTensor<int32_t> offsets = eachTwice_.ReinterpretCast<int32_t>();
      uint64_t highWords[2] = {kOddLanes, 0};
      Adds(offsets, offsets, -2, highWords, /*repeats=*/1, UnaryRepeatParams{});
    }
  }

  // `to` has room for whole repeats: `count` rounded up to 32, which is at most 255 times that.
  GEOMOPS_DEVICE void Widen(const LocalTensor<int64_t>& to, const LocalTensor<int32_t>& from, uint32_t count) const {
    if constexpr (kFewIntegerCalls) {
      const LocalTensor<int32_t> words = to.ReinterpretCast<int32_t>();
      for (uint32_t done = 0; done < count; done += kRepeatFloats / 2) {
        Gather(words[2 * done], from[done], eachTwice_, 0, Min(2 * (count - done), kRepeatFloats));
      }
      // Clamping to [-1, 0] turns the second copy into the sign's word.
      uint64_t highWords[2] = {kOddLanes, 0};
      const uint32_t repeats = CeilDiv(2 * count, kRepeatFloats);
      PipeBarrier<PIPE_V>();
      Maxs(words, words, -1, highWords, repeats, UnaryRepeatParams{});
      PipeBarrier<PIPE_V>();
      Mins(words, words, 0, highWords, repeats, UnaryRepeatParams{});
    } else {
      Cast(to, from, RoundMode::CAST_NONE, count);
    }
  }

 private:
  LocalTensor<uint32_t> eachTwice_;  // offsets: 0, 0, 4, 4, ...
};

}  // namespace geomops::kernel
