// What every kernel needs: the sizes of the vector core, integer helpers and a one-line synchronisation.
#pragma once

#include "kernel_operator.h"
#include "op_kernel/common/layout.h"

namespace geomops::kernel {

using namespace AscendC;

constexpr uint32_t kUbBytes = 184 * 1024;  // the Unified Buffer, less the library's scratch
constexpr uint32_t kBlockBytes = 32;       // every vector operand starts on a block
constexpr uint32_t kRepeatBlocks = 8;      // a vector instruction takes this many blocks at each step
constexpr uint32_t kRepeatBytes = kRepeatBlocks * kBlockBytes;
constexpr uint32_t kFloatBytes = 4;
constexpr uint32_t kBlockFloats = kBlockBytes / kFloatBytes;
constexpr uint32_t kRepeatFloats = kRepeatBytes / kFloatBytes;
constexpr uint32_t kMaxRepeats = 255;
constexpr uint32_t kMaxCopyRows = 4095;
constexpr int64_t kMaxCopyGap = 0xFFFFFFFF;  // bytes between the rows of one copy, in global memory

// An instruction runs at half speed when its two sources are a multiple of 512 bytes apart. It also does when a source
// shares a bank with the destination and is not such a multiple away from it. Full speed therefore takes sources that
// are skewed against each other, in different banks.
constexpr uint32_t kBankBytes = 64 * 1024;
constexpr uint32_t kBankSkewFloats = kRepeatFloats;

// The second argument takes the type of the first.
template <typename T, typename U>
__aicore__ constexpr T CeilDiv(T value, U divisor) {
  return (value + static_cast<T>(divisor) - 1) / static_cast<T>(divisor);
}

template <typename T, typename U>
__aicore__ constexpr T RoundUp(T value, U multiple) {
  return CeilDiv(value, multiple) * static_cast<T>(multiple);
}

template <typename T>
__aicore__ constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
__aicore__ constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

// The length of the next piece of at most `most` items, when `left` remain.
__aicore__ constexpr uint32_t NextPiece(int64_t left, uint32_t most) {
  return static_cast<uint32_t>(Min<int64_t>(left, most));
}

__aicore__ constexpr uint32_t BytesOf(ElementType type) {
  if (type == ElementType::kFloat16 || type == ElementType::kBFloat16) return 2;
  return type == ElementType::kInt64 ? 8 : 4;
}

// With HardEvent::A_B, makes pipe B wait for everything issued to pipe A so far.
template <HardEvent kEvent>
__aicore__ inline void Sync() {
  const TEventID id = GetTPipePtr()->FetchEventID(kEvent);
  SetFlag<kEvent>(id);
  WaitFlag<kEvent>(id);
}

// Takes `count` elements of the Unified Buffer, right after what was taken last, until the kernel ends.
template <typename T>
__aicore__ inline LocalTensor<T> Allocate(TPipe& pipe, uint32_t count) {
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, static_cast<uint32_t>(count * sizeof(T)));
  return buffer.Get<T>();
}

template <typename T>
__aicore__ inline GlobalTensor<T> GlobalAt(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

__aicore__ inline GM_ADDR AddressOf(GM_ADDR matrix, const Layout& layout, int64_t row, int64_t column = 0) {
  return matrix + (row * layout.rowStride + column * layout.columnStride) * BytesOf(layout.type);
}

}  // namespace geomops::kernel
