// One call of any entry as plain data, and the steps of making it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "geomops.h"
#include "tests/c/tensor.h"

constexpr int kNullArgument = 161001;
constexpr int kInvalidArgument = 161002;
constexpr int kOutOfMemory = 207001;

enum class Entry { kIou, kBallQuery, kVendorNms, kOnnxNms, kLabelledNms };
inline constexpr std::array kEntries = {Entry::kIou, Entry::kBallQuery, Entry::kVendorNms, Entry::kOnnxNms,
                                        Entry::kLabelledNms};

using Tensors = std::map<std::string, Tensor>;  // by parameter name

struct Call {
  Tensor& operator[](const std::string& name) { return tensors[name]; }
  const Tensor& operator[](const std::string& name) const { return tensors.at(name); }

  Entry entry = Entry::kIou;
  Tensors tensors;
  std::string mode = "iou";
  float eps = 0;
  bool aligned = false;
  std::optional<double> minRadius;  // chooses our entry over CANN's
  double radius = 1;
  int64_t sampleNum = 1;
  int64_t limit = 0;
  double iouThreshold = 0.5;
  std::optional<float> scoreThreshold;
  int32_t centerPointBox = 0;
  bool padded = true;
  std::string nullArgument;  // the name of a pointer to pass as null
  std::string emptyArray;    // the name of an array to pass empty
};

// Whether the program was linked with the sim library or the cpu one.
bool OnSimulator();

// A small valid call.
Call SampleCall(Entry entry);
std::string Describe(const Call& call);

// A status that a step was not expected to give.
struct StatusError : std::runtime_error {
  explicit StatusError(int code);
  int status;
};
void Succeed(int status);

using DeviceMemory = std::unique_ptr<void, decltype(&aclrtFree)>;
DeviceMemory AllocateOnDevice(size_t bytes);

// A call's tensors on device 0, with their descriptors and a stream.
class Launch {
 public:
  explicit Launch(const Call& call);
  ~Launch();

  int Prepare();  // phase 1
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
  aclTensor* Descriptor(const std::string& name) const;
  int PrepareVendorNms(uint64_t* size, aclOpExecutor** result) const;

  Call call_;
  std::map<std::string, DeviceMemory> memory_;
  std::map<std::string, std::unique_ptr<aclTensor, decltype(&aclDestroyTensor)>> descriptors_;
  DeviceMemory workspace_{nullptr, aclrtFree};
};

// All the steps, each of which must succeed.
Tensors Run(const Call& call);
