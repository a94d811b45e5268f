// The steps of making a call.
#pragma once

#include <memory>
#include <stdexcept>

#include "tests/c/entry.h"

constexpr int kNullArgument = 161001;
constexpr int kInvalidArgument = 161002;
constexpr int kOutOfMemory = 207001;
constexpr int kRuntimeError = 361001;

// Whether the program was linked with the sim library or the cpu one.
bool OnSimulator();

// A status that a step was not expected to give.
struct StatusError : std::runtime_error {
  explicit StatusError(int code);
  int status;
};
void Succeed(int status);

using DeviceMemory = std::unique_ptr<void, decltype(&aclrtFree)>;
DeviceMemory AllocateOnDevice(size_t bytes);

// A call's tensors on device 0, with their descriptors and a stream. Each step is made in the call's float mode.
class Launch {
 public:
  explicit Launch(const Call& call);
  ~Launch();

  int Prepare() { return Prepare(&workspaceSize, &executor); }  // phase 1
  int Prepare(uint64_t* size, aclOpExecutor** result) const;
  void DestroyDescriptors() { descriptors_.clear(); }
  int Execute();  // phase 2, with a workspace of just the size asked for
  int Execute(void* workspace, uint64_t bytes);
  void* AddressOf(const std::string& name) const;
  Tensors Download() const;  // does not synchronise
  Tensors Finish() const;

  uint64_t workspaceSize = 0;
  aclOpExecutor* executor = nullptr;
  aclrtStream stream = nullptr;

 private:
  CArgument Pass(const Parameter& parameter);
  aclTensor* Describe(const std::string& name);
  template <typename T, typename Destroy>
  T* Own(T* created, Destroy destroy);

  Call call_;
  std::map<std::string, DeviceMemory> memory_;
  std::vector<std::shared_ptr<const void>> descriptors_;  // and all else that the arguments point to
  std::vector<CArgument> arguments_;
  DeviceMemory workspace_{nullptr, aclrtFree};
};

// All the steps, each of which must succeed.
Tensors Run(const Call& call);
