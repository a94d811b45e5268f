// Views of on-chip and global memory.
#pragma once

#include "op_sim/ascendc/types.h"

namespace AscendC {

enum class TPosition : uint8_t { GM, VECIN, VECOUT, VECCALC, LCM = VECCALC };
using QuePosition = TPosition;

enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheRwMode : uint8_t { READ = 1, WRITE, RW };

template <typename T>
class LocalTensor {
 public:
  using PrimType = T;

  LocalTensor() = default;
  LocalTensor(TPosition /*position*/, uint32_t address, uint32_t elements)
      : bytes_{address, address + uint64_t{elements} * sizeof(T)} {}
  explicit LocalTensor(const op_sim::Local& bytes) : bytes_(bytes) {}

  LocalTensor operator[](uint32_t offset) const { return LocalTensor(SimBytes(offset)); }

  template <typename U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(bytes_);
  }

  // An offset on the chip, but a host address in CANN's CPU debug mode. Only differences mean the same in both.
  uint64_t GetPhyAddr(uint32_t offset = 0) const { return op_sim::kUbAddress + SimBytes(offset).begin; }

  uint32_t GetSize() const {
    const uint64_t end = bytes_.end - bytes_.hiddenBytes;
    return bytes_.begin < end ? (end - bytes_.begin) / sizeof(T) : 0;
  }

  // As on the chip, this bounds nothing: the buffer does.
  void SetSize(uint32_t elements, op_sim::Site site = op_sim::Here()) {
    bytes_ = op_sim::Resize({"SetSize", site}, bytes_, uint64_t{elements} * sizeof(T));
  }

  T GetValue(uint32_t index, op_sim::Site site = op_sim::Here()) const {
    return op_sim::FromWord<T>(op_sim::GetValue({"GetValue", site}, SimBytes(index), op_sim::TypeOf<T>()));
  }

  template <typename U>
  void SetValue(uint32_t index, U value, op_sim::Site site = op_sim::Here()) const {
    op_sim::SetValue({"SetValue", site}, SimBytes(index), op_sim::TypeOf<T>(), op_sim::ToWord(static_cast<T>(value)));
  }

  // Not Ascend C.
  op_sim::Local SimBytes(uint64_t offset = 0) const {
    return {bytes_.begin + offset * sizeof(T), bytes_.end, bytes_.queueBuffer, bytes_.hiddenBytes};
  }

 private:
  op_sim::Local bytes_;
};

enum class Hardware : uint8_t { UB };

// Hands out the Unified Buffer from its start, without a TPipe. It pads nothing.
template <Hardware = Hardware::UB>
class LocalMemAllocator {
 public:
  LocalMemAllocator(op_sim::Site site = op_sim::Here()) { op_sim::OpenAllocator({"LocalMemAllocator", site}); }

  uint32_t GetCurAddr() const { return next_; }

  template <typename T>
  LocalTensor<T> Alloc(uint32_t elements, op_sim::Site site = op_sim::Here()) {
    const op_sim::Local bytes = op_sim::AllocateStatic({"Alloc", site}, next_, uint64_t{elements} * sizeof(T));
    next_ = bytes.end;
    return LocalTensor<T>(bytes);
  }

  template <typename T, uint32_t elements>
  LocalTensor<T> Alloc(op_sim::Site site = op_sim::Here()) {
    return Alloc<T>(elements, site);
  }

  template <TPosition, typename T>
  LocalTensor<T> Alloc(uint32_t elements, op_sim::Site site = op_sim::Here()) {
    return Alloc<T>(elements, site);
  }

  template <TPosition, typename T, uint32_t elements>
  LocalTensor<T> Alloc(op_sim::Site site = op_sim::Here()) {
    return Alloc<T>(elements, site);
  }

 private:
  uint32_t next_ = 0;
};

template <typename T>
class GlobalTensor {
 public:
  using PrimType = T;

  // As on the chip, `elements` bounds nothing: the allocation does.
  void SetGlobalBuffer(__gm__ T* buffer, uint64_t elements = 0) {
    bytes_ = {reinterpret_cast<uintptr_t>(buffer), 0};
    elements_ = elements;
  }

  // On Atlas A2 the hint covers reads and writes alike.
  template <CacheRwMode = CacheRwMode::RW>
  void SetL2CacheHint(CacheMode mode) {
    bytes_.bypassesL2 = mode == CacheMode::CACHE_MODE_DISABLE;
  }

  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor view;
    view.bytes_ = SimBytes(offset);
    view.elements_ = offset < elements_ ? elements_ - offset : 0;
    return view;
  }

  uint64_t GetSize() const { return elements_; }
  const __gm__ T* GetPhyAddr() const { return GetPhyAddr(0); }
  __gm__ T* GetPhyAddr(uint64_t offset) const {
    return reinterpret_cast<__gm__ T*>(bytes_.base + SimBytes(offset).offset);
  }

  T GetValue(uint64_t index, op_sim::Site site = op_sim::Here()) const {
    return op_sim::FromWord<T>(op_sim::GetValue({"GetValue", site}, SimBytes(index), op_sim::TypeOf<T>()));
  }

  void SetValue(uint64_t index, T value, op_sim::Site site = op_sim::Here()) {
    op_sim::SetValue({"SetValue", site}, SimBytes(index), op_sim::TypeOf<T>(), op_sim::ToWord(value));
  }

  // Not Ascend C.
  op_sim::Global SimBytes(uint64_t offset = 0) const {
    return {bytes_.base, bytes_.offset + offset * sizeof(T), bytes_.bypassesL2};
  }

 private:
  op_sim::Global bytes_;
  uint64_t elements_ = 0;
};

}  // namespace AscendC
