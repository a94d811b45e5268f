// The entries as Python calls them: every argument in one frame of 8-byte words, which _runtime/aclnn.py packs.
// These symbols are private to the Python package that they were built with.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "op_host/executor.h"
#include "op_host/float_mode.h"

namespace geomops {

struct Planned {
  uint64_t workspaceSize;
  aclOpExecutor* executor;
  aclrtStream stream;  // given by the caller: where phase 2 will run
};

// Hands out a frame's arguments in order, and owns their descriptors.
class Frame {
 public:
  // If the entry takes a list of tensors, the first word is their number.
  Frame(const std::byte* words, Planned& planned, bool hasList) : next_(words), planned_(planned) {
    if (hasList) listed_ = Read<size_t>();
  }

  template <typename T>
  T Read() {
    if constexpr (std::is_same_v<T, uint64_t*>) {
      return &planned_.workspaceSize;
    } else if constexpr (std::is_same_v<T, aclOpExecutor**>) {
      return &planned_.executor;
    } else if constexpr (std::is_same_v<T, const char*>) {
      return reinterpret_cast<const char*>(std::exchange(next_, next_ + kTextBytes));
    } else if constexpr (std::is_same_v<T, std::optional<double>>) {
      const bool present = Read<bool>();
      const auto value = Read<double>();
      return present ? T(value) : std::nullopt;
    } else if constexpr (std::is_same_v<T, const aclIntArray*>) {
      return ReadIntegers();
    } else if constexpr (std::is_same_v<T, const aclTensorList*>) {
      return ReadList();
    } else if constexpr (std::is_same_v<T, const double*>) {  // one for each tensor of the list
      return reinterpret_cast<const double*>(std::exchange(next_, next_ + listed_ * sizeof(double)));
    } else if constexpr (std::is_pointer_v<T>) {
      return ReadTensor();
    } else {
      std::conditional_t<std::is_floating_point_v<T>, double, int64_t> word;
      std::memcpy(&word, std::exchange(next_, next_ + sizeof(word)), sizeof(word));
      return static_cast<T>(word);
    }
  }

 private:
  static constexpr size_t kTextBytes = 16;
  static constexpr size_t kMaxTensors = 12;

  struct Destroy {
    void operator()(const aclTensor* tensor) const { aclDestroyTensor(tensor); }
    void operator()(const aclTensorList* list) const { aclDestroyTensorList(list); }
    void operator()(const aclIntArray* array) const { aclDestroyIntArray(array); }
  };

  aclTensor* ReadTensor();
  aclTensorList* ReadList();
  aclIntArray* ReadIntegers();

  const std::byte* next_;
  Planned& planned_;
  std::unique_ptr<aclIntArray, Destroy> integers_;
  std::array<std::unique_ptr<aclTensor, Destroy>, kMaxTensors> tensors_;
  size_t tensorCount_ = 0;
  std::unique_ptr<aclTensorList, Destroy> list_;
  size_t listed_ = 0;
};

// Phase 2, with a workspace in host memory.
aclnnStatus ExecuteOnHost(const char* entry, const Planned& planned);

// Runs phase 1 into `planned`. Without one it runs phase 2 too, which only the cpu library can do.
template <typename... Parameters>
aclnnStatus CallPacked(const char* entry, aclnnStatus (*prepare)(Parameters...), const std::byte* words,
                       Planned* planned) noexcept {
  try {
    const DefaultFloatMode floatMode;  // doubles are rounded to float here
    Planned own{};
    const PlanningFor planning(planned != nullptr ? &planned->stream : nullptr);
    Frame frame(words, planned != nullptr ? *planned : own, (std::is_same_v<Parameters, const aclTensorList*> || ...));
    const aclnnStatus status = std::apply(prepare, std::tuple<Parameters...>{frame.Read<Parameters>()...});
    return status != ACL_SUCCESS || planned != nullptr ? status : ExecuteOnHost(entry, own);
  } catch (...) {
    return ReportException(entry);
  }
}

// Phase 1, from a function that takes its other arguments and returns the plan.
template <const char* kName, auto kMakePlan, typename... Parameters>
auto PhaseOne(Plan (* /*kMakePlan*/)(Parameters...)) {
  return +[](Parameters... arguments, uint64_t* workspaceSize, aclOpExecutor** executor) {
    return Prepare(kName, workspaceSize, executor, [&] { return kMakePlan(arguments...); });
  };
}

}  // namespace geomops

#define GEOMOPS_PACKED(entry)                                                                       \
  extern "C" aclnnStatus geomopsPacked_##entry(const std::byte* words, geomops::Planned* planned) { \
    return geomops::CallPacked(#entry, entry##GetWorkspaceSize, words, planned);                    \
  }

// For an entry whose public signature has floats, which would round the scalars of a float64 call. `plan` takes
// doubles.
#define GEOMOPS_PACKED_FROM(entry, plan)                                                            \
  extern "C" aclnnStatus geomopsPacked_##entry(const std::byte* words, geomops::Planned* planned) { \
    static constexpr char kName[] = #entry "GetWorkspaceSize";                                      \
    return geomops::CallPacked(#entry, geomops::PhaseOne<kName, plan>(plan), words, planned);       \
  }
