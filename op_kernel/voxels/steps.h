// The kernels for voxels are chains of dependent steps: an index that one step loads tells the next what to load.
#pragma once

#include "op_kernel/arch/copy.h"
#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

using Words = LocalTensor<int32_t>;

// Between steps on different pipes. Nearly each such step involves the scalar pipe, the vector pipe and a copy.
GEOMOPS_DEVICE void Drain() {
  PipeBarrier<PIPE_ALL>();  // waits for all that was issued
}

// Vector calls on a number of lanes, each of which waits for those before.
class Chain {
 public:
  GEOMOPS_DEVICE explicit Chain(uint32_t lanes) : lanes_(static_cast<int32_t>(lanes)) {}

  // For a call of any other kind: waits, and gives the lanes.
  GEOMOPS_DEVICE int32_t Next() const {
    PipeBarrier<PIPE_V>();
    return lanes_;
  }

  // to = from * factor + term
  GEOMOPS_DEVICE void Affine(const Words& to, const Words& from, int32_t factor, int32_t term) const {
    Muls(to, from, factor, Next());
    Adds(to, to, term, Next());
  }

  template <typename T>
  GEOMOPS_DEVICE void Clamp(const LocalTensor<T>& values, T least, T most) const {
    Maxs(values, values, least, Next());
    Mins(values, values, most, Next());
  }

  GEOMOPS_DEVICE void OrWords(const Words& to, const Words& first, const Words& second) const {
    Or(to.ReinterpretCast<uint16_t>(), first.ReinterpretCast<uint16_t>(), second.ReinterpretCast<uint16_t>(),
       2 * Next());
  }

  // These three set some values to -1, and overwrite their last argument.
  GEOMOPS_DEVICE void VoidWhereNegative(const Words& values, const Words& signs) const {
    ShiftRight(signs, signs, 31, Next());
    OrWords(values, values, signs);
  }

  GEOMOPS_DEVICE void VoidOutside(const Words& values, int32_t end, const Words& spare) const {
    Affine(spare, values, -1, end - 1);
    OrWords(spare, spare, values);
    VoidWhereNegative(values, spare);
  }

  GEOMOPS_DEVICE void VoidUnlessZero(const Words& values, const Words& tested, const Words& spare) const {
    Muls(spare, tested, -1, Next());
    OrWords(spare, spare, tested);
    VoidWhereNegative(values, spare);
  }

  GEOMOPS_DEVICE void Pick(const Words& to, const Words& from, const Words& offsets, uint32_t baseBytes = 0) const {
    Gather(to, from, offsets.ReinterpretCast<uint32_t>(), baseBytes, Next());
  }

 private:
  int32_t lanes_;
};

// Offsets with which Pick makes dense rows of 2^columnBits words. Both steps count bytes of its source.
GEOMOPS_DEVICE void FillRowOffsets(const Words& offsets, uint32_t count, int32_t columnBits, int32_t rowStep,
                                   int32_t columnStep, const Words& spare) {
  const Chain chain(count);
  FillRamp(offsets, count);
  ShiftRight(spare, offsets, columnBits, chain.Next());
  Muls(spare, spare, rowStep - (columnStep << columnBits), chain.Next());
  Muls(offsets, offsets, columnStep, chain.Next());
  Add(offsets, offsets, spare, chain.Next());
}

GEOMOPS_DEVICE void LoadWords(const Words& to, GM_ADDR array, int64_t first, uint32_t count) {
  CopyIn(to, GlobalAt<int32_t>(array)[first], count);
}

GEOMOPS_DEVICE void StoreWords(GM_ADDR array, int64_t first, const Words& from, uint32_t count) {
  if (count > 0) CopyOut(GlobalAt<int32_t>(array)[first], from, count);
}

// Stores `rows` rows of `bytes`. Both pitches count bytes too.
GEOMOPS_DEVICE void StorePitched(GM_ADDR to, uint32_t toPitch, const Words& from, uint32_t fromPitch, uint32_t rows,
                                 uint32_t bytes) {
  const DataCopyExtParams shape(rows, bytes, (fromPitch - bytes) / kBlockBytes, toPitch - bytes, 0);
  DataCopyPad(GlobalAt<uint16_t>(to), from.ReinterpretCast<uint16_t>(), shape);
}

// Stores one or two numbers below 2^31. A number and a 0 are an int64.
GEOMOPS_DEVICE void StoreNumbers(GM_ADDR to, const Words& spare, uint32_t count, uint32_t first, uint32_t second = 0) {
  Drain();
  spare.SetValue(0, static_cast<int32_t>(first));
  spare.SetValue(1, static_cast<int32_t>(second));
  Drain();
  StoreWords(to, 0, spare, count);
}

// Sets every byte of an array.
GEOMOPS_DEVICE void FillBytes(TPipe& pipe, GM_ADDR array, int64_t bytes, int32_t value) {
  constexpr uint32_t kPieceBytes = 16 * 1024;
  const Words piece = Allocate<int32_t>(pipe, kPieceBytes / kFloatBytes);
  Duplicate(piece, value, kPieceBytes / kFloatBytes);
  Sync<HardEvent::V_MTE3>();
  for (int64_t at = GetBlockIdx() * kPieceBytes; at < bytes; at += GetBlockNum() * kPieceBytes) {
    CopyOut(GlobalAt<uint16_t>(array + at), piece.ReinterpretCast<uint16_t>(), NextPiece(bytes - at, kPieceBytes) / 2);
  }
}

// This core's part of some items that are shared out evenly.
struct Part {
  GEOMOPS_DEVICE explicit Part(uint32_t items) {
    const uint32_t share = CeilDiv(items, static_cast<uint32_t>(GetBlockNum()));
    begin = Min(items, static_cast<uint32_t>(GetBlockIdx()) * share);
    end = Min(items, begin + share);
  }

  uint32_t begin;
  uint32_t end;
};

}  // namespace geomops::kernel
