// Which core runs the kernel, the registers that later calls depend on, and printing.
#pragma once

#include "op_sim/ascendc/types.h"

namespace op_sim {

// An object and not a macro, so that a kernel may have a variable of the same name.
template <uint32_t (*read)()>
struct BuiltIn {
  operator int64_t() const { return read(); }
};

template <typename T>
auto Printable(T value) {
  if constexpr (std::is_same_v<T, bfloat16_t>) {
    return BFloat16ToFloat(ToWord(value));
  } else {
    return static_cast<std::conditional_t<std::is_same_v<T, half>, float, T>>(value);
  }
}

}  // namespace op_sim

constexpr op_sim::BuiltIn<op_sim::BlockIndex> block_idx;
constexpr op_sim::BuiltIn<op_sim::BlockCount> block_num;

// Only the vector side of a kernel runs.
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define KERNEL_TASK_TYPE_DEFAULT(type)

namespace AscendC {

enum : int32_t { MIX, AIC, AIV };

enum class MaskMode : uint8_t { NORMAL, COUNTER };

constexpr uint64_t MASK_PLACEHOLDER = 0;

inline int64_t GetBlockIdx() { return op_sim::BlockIndex(); }
inline int64_t GetBlockNum() { return op_sim::BlockCount(); }
// It rises, but counts instructions: time is estimated only after a launch.
inline int64_t GetSystemCycle(op_sim::Site site = op_sim::Here()) {
  return op_sim::InstructionsIssued({"GetSystemCycle", site});
}

// What follows the part of the workspace that the library keeps.
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace, op_sim::Site site = op_sim::Here()) {
  return reinterpret_cast<GM_ADDR>(
      op_sim::UserWorkspace({"GetUserWorkspace", site}, reinterpret_cast<uintptr_t>(workspace)));
}

inline void InitSocState(op_sim::Site site = op_sim::Here()) { op_sim::InitState({"InitSocState", site}); }

inline void SetMaskCount(op_sim::Site site = op_sim::Here()) { op_sim::SetMaskMode({"SetMaskCount", site}, true); }
inline void SetMaskNorm(op_sim::Site site = op_sim::Here()) { op_sim::SetMaskMode({"SetMaskNorm", site}, false); }
inline void ResetMask(op_sim::Site site = op_sim::Here()) {
  op_sim::SetMask({"ResetMask", site}, UINT64_MAX, UINT64_MAX);
}

template <typename T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low, op_sim::Site site = op_sim::Here()) {
  op_sim::SetMask({"SetVectorMask", site}, high, low);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t lanes, op_sim::Site site = op_sim::Here()) {
  const op_sim::Call call{"SetVectorMask", site};
  mode == MaskMode::COUNTER ? op_sim::SetMask(call, 0, lanes)
                            : op_sim::SetLeadingMask(call, op_sim::TypeOf<T>(), lanes);
}

// From here on, copies to global memory add to what is there.
template <typename T>
void SetAtomicAdd(op_sim::Site site = op_sim::Here()) {
  op_sim::StartAtomicAdd({"SetAtomicAdd", site}, op_sim::TypeOf<T>());
}

inline void DisableDmaAtomic(op_sim::Site site = op_sim::Here()) { op_sim::StopAtomicAdd({"DisableDmaAtomic", site}); }
inline void SetAtomicNone(op_sim::Site site = op_sim::Here()) { op_sim::StopAtomicAdd({"SetAtomicNone", site}); }

template <typename T>
void SetPadValue(T value, op_sim::Site site = op_sim::Here()) {
  op_sim::SetPadValue({"SetPadValue", site}, op_sim::TypeOf<T>(), op_sim::ToWord(value));
}

template <bool isAivOnly = true, typename... Arguments>
void SyncAll(const Arguments&...) {
  static_assert(isAivOnly && !isAivOnly,
                "SyncAll is not modelled, since cores run one after another: split the kernel into two launches there");
}

template <typename... Values>
void printf(const char* format, Values... values) {
  op_sim::Print(format, op_sim::Printable(values)...);
}

}  // namespace AscendC

constexpr int32_t g_coreType = AscendC::AIV;
