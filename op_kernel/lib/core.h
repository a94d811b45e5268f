// What every kernel needs: the sizes of the vector core, its memory, and a one-line synchronisation.
#pragma once

#include "kernel_operator.h"

// Marks every device function. The chip limits the depth of calls, and an object whose method stays out of line has to
// live on the stack; plain `inline` is only a hint.
#ifndef GEOMOPS_DEVICE
#define GEOMOPS_DEVICE __aicore__ __attribute__((always_inline)) inline
#endif

#include "op_common/integers.h"
#include "op_kernel/arch/target.h"
#include "op_kernel/lib/layout.h"

namespace geomops::kernel {

using namespace AscendC;

constexpr uint32_t kUbBytes = kTraits.ubBytes;
constexpr uint32_t kBlockBytes = 32;   // every vector operand starts on a block
constexpr uint32_t kRepeatBlocks = 8;  // a vector instruction takes this many blocks at each step
constexpr uint32_t kRepeatBytes = kRepeatBlocks * kBlockBytes;
constexpr uint32_t kFloatBytes = 4;
constexpr uint32_t kBlockFloats = kBlockBytes / kFloatBytes;
constexpr uint32_t kRepeatFloats = kRepeatBytes / kFloatBytes;
constexpr uint32_t kMaxRepeats = 255;
constexpr uint32_t kMaxCopyRows = 4095;
constexpr int64_t kMaxCopyGap = 0xFFFFFFFF;  // bytes between the rows of one copy, in global memory

// On A2, an instruction runs at half speed when its two sources are a multiple of 512 bytes apart. It also does when a
// source shares a bank with the destination and is not such a multiple away from it. Full speed therefore takes sources
// that are skewed against each other, in different banks.
constexpr uint32_t kBankBytes = 64 * 1024;
constexpr uint32_t kBankFloats = kBankBytes / kFloatBytes;
constexpr uint32_t kBankSkewFloats = kRepeatFloats;

template <typename T>
GEOMOPS_DEVICE constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
GEOMOPS_DEVICE constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

// The length of the next piece of at most `most` items, when `left` remain.
GEOMOPS_DEVICE constexpr uint32_t NextPiece(int64_t left, uint32_t most) {
  return static_cast<uint32_t>(Min<int64_t>(left, most));
}

// With HardEvent::A_B, makes pipe B wait for everything issued to pipe A so far.
template <HardEvent kEvent>
GEOMOPS_DEVICE void Sync() {
  const TEventID id = GetTPipePtr()->FetchEventID(kEvent);
  SetFlag<kEvent>(id);
  WaitFlag<kEvent>(id);
}

// Takes `count` elements of the Unified Buffer, right after what was taken last, until the kernel ends.
template <typename T>
GEOMOPS_DEVICE LocalTensor<T> Allocate(TPipe& pipe, uint32_t count) {
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, static_cast<uint32_t>(count * sizeof(T)));
  return buffer.Get<T>();
}

// For assertions. GetPhyAddr alone would not do: in CANN's CPU debug mode it is a host pointer.
template <typename T>
GEOMOPS_DEVICE bool StartsAt(const LocalTensor<T>& tensor, uint32_t byte) {
  return tensor.GetPhyAddr() == LocalTensor<T>(TPosition::VECCALC, byte, kBlockBytes / sizeof(T)).GetPhyAddr();
}

// For a memory plan that counts on the banks: nothing may have been allocated before.
template <typename T>
GEOMOPS_DEVICE LocalTensor<T> AllocateFirst(TPipe& pipe, uint32_t count) {
  const LocalTensor<T> memory = Allocate<T>(pipe, count);
  ASSERT(StartsAt(memory, 0));
  return memory;
}

// `kCount` arrays of `kPitch` elements, one after another: the x, y and z of some points, say.
template <typename T, uint32_t kCount, uint32_t kPitch>
class PlaneSet {
  static_assert(kPitch * sizeof(T) % kBlockBytes == 0);

 public:
  static constexpr uint32_t kBytes = kCount * kPitch * sizeof(T);

  GEOMOPS_DEVICE explicit PlaneSet(TPipe& pipe) : memory_(Allocate<T>(pipe, kCount * kPitch)) {}

  GEOMOPS_DEVICE LocalTensor<T> operator[](uint32_t plane) const { return memory_[plane * kPitch]; }
  GEOMOPS_DEVICE LocalTensor<T> All() const { return memory_; }

 private:
  LocalTensor<T> memory_;
};

// Of a matrix on chip, in elements. With more than one row, the pitch is a whole number of blocks.
struct TileShape {
  uint32_t rows;
  uint32_t columns;
  uint32_t pitch;
};

template <typename T>
GEOMOPS_DEVICE GlobalTensor<T> GlobalAt(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

GEOMOPS_DEVICE GM_ADDR AddressOf(GM_ADDR matrix, const Layout& layout, int64_t row, int64_t column = 0) {
  return matrix + (row * layout.rowStride + column * layout.columnStride) * BytesOf(layout.type);
}

}  // namespace geomops::kernel
