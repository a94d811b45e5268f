#include "tests/c/call.h"

#include <new>
#include <sstream>
#include <utility>

#include "aclnnop/aclnn_geom_nms.h"
#include "aclnnop/aclnn_geom_stack_ball_query.h"
#include "aclnnop/aclnn_non_max_suppression.h"
#include "aclnnop/aclnn_stack_ball_query.h"
#include "aclnnop/level2/aclnn_iou.h"

bool OnSimulator() {
  const char* const name = aclrtGetSocName();  // null after a bad GEOMOPS_SIM_SOC
  return name == nullptr || name != std::string("cpu");
}

Call SampleCall(Entry entry) {
  const std::vector<float> boxes = {0, 0, 10, 10, 0, 1, 10, 11, 20, 20, 30, 30};
  Call call;
  call.entry = entry;
  call.limit = 3;
  if (entry == Entry::kIou) {
    call["bBoxes"] = Tensor(ACL_FLOAT, {3, 4}).Fill(boxes);
    call["gtBoxes"] = Tensor(ACL_FLOAT, {2, 4}).Fill({0, 0, 10, 5, 20, 20, 30, 30});
    call["overlap"] = Tensor(ACL_FLOAT, {3, 2});
  } else if (entry == Entry::kBallQuery) {
    call["xyz"] = Tensor(ACL_FLOAT, {3, 4}).Fill({0, 9, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0});
    call["centerXyz"] = Tensor(ACL_FLOAT, {2, 3}).Fill({0, 0, 0, 0, 0, 0});
    call["xyzBatchCnt"] = Tensor(ACL_INT32, {2}).Fill({2, 2});
    call["centerXyzBatchCnt"] = Tensor(ACL_INT32, {2}).Fill({1, 1});
    call["out"] = Tensor(ACL_INT32, {2, 2});
    call.sampleNum = 2;
  } else if (entry == Entry::kLabelledNms) {
    call["boxes"] = Tensor(ACL_FLOAT, {3, 4}).Fill(boxes);
    call["scores"] = Tensor(ACL_FLOAT, {3}).Fill({0.7F, 0.8F, 0.9F});
    call["labels"] = Tensor(ACL_INT64, {3}).Fill({4, 4, 7});
    call["keep"] = Tensor(ACL_INT64, {3});
    call["keepCount"] = Tensor(ACL_INT64, {1});
  } else {
    call["boxes"] = Tensor(ACL_FLOAT, {1, 3, 4}).Fill(boxes);
    call["scores"] = Tensor(ACL_FLOAT, {1, 2, 3}).Fill({0.9F, 0.8F, 0.7F, 0.1F, 0.2F, 0.3F});
    call["selectedIndices"] = Tensor(ACL_INT32, {6, 3});
    if (entry == Entry::kOnnxNms) call["selectedCount"] = Tensor(ACL_INT32, {1});
  }
  return call;
}

std::string Describe(const Call& call) {
  std::ostringstream text;
  text << "  mode " << call.mode << ", eps " << call.eps << ", aligned " << call.aligned << ", radius " << call.radius
       << ", inner radius " << call.minRadius.value_or(0) << ", limit " << call.limit << ", IoU threshold "
       << call.iouThreshold << ", score threshold "
       << (call.scoreThreshold ? std::to_string(*call.scoreThreshold) : "none") << ", centerPointBox "
       << call.centerPointBox << ", padded " << call.padded;
  for (const auto& [name, tensor] : call.tensors) {
    text << "\n  " << name << ": aclDataType " << tensor.type << ", shape " << ToString(tensor.shape) << ", strides "
         << ToString(tensor.strides) << ", offset " << tensor.offset;
  }
  return text.str();
}

StatusError::StatusError(int code)
    : std::runtime_error("status " + std::to_string(code) + "; entries last said: " + geomopsLastError() +
                         "; the runtime last said: " + aclGetRecentErrMsg()),
      status(code) {}

void Succeed(int status) {
  if (status != ACL_SUCCESS) throw StatusError(status);
}

DeviceMemory AllocateOnDevice(size_t bytes) {
  void* memory = nullptr;
  if (bytes > 0) Succeed(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return {memory, aclrtFree};
}

Launch::Launch(const Call& call) : call_(call) {
  Succeed(aclrtSetDevice(0));
  for (const auto& [name, tensor] : call.tensors) {
    const size_t bytes = tensor.storage.size();
    memory_.emplace(name, AllocateOnDevice(bytes));
    Succeed(aclrtMemcpy(AddressOf(name), bytes, tensor.storage.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  }
  for (const auto& [name, tensor] : call.tensors) {
    auto* const base = static_cast<char*>(AddressOf(tensor.addressOf.empty() ? name : tensor.addressOf));
    const int64_t elements = static_cast<int64_t>(tensor.storage.size()) / tensor.ElementBytes();
    auto& descriptor = descriptors_.try_emplace(name, nullptr, aclDestroyTensor).first->second;
    descriptor.reset(aclCreateTensor(tensor.shape.data(), tensor.shape.size(), tensor.type, tensor.strides.data(),
                                     tensor.offset, tensor.format, &elements, 1, base + tensor.addressShift));
    if (descriptor == nullptr) throw std::bad_alloc();
  }
  Succeed(aclrtCreateStream(&stream));
}

Launch::~Launch() {
  geomopsDestroyExecutor(executor);
  aclrtDestroyStream(stream);
}

void* Launch::AddressOf(const std::string& name) const {
  return memory_.count(name) == 0 ? nullptr : memory_.at(name).get();
}

aclTensor* Launch::Descriptor(const std::string& name) const {
  return name == call_.nullArgument || descriptors_.count(name) == 0 ? nullptr : descriptors_.at(name).get();
}

int Launch::PrepareVendorNms(uint64_t* size, aclOpExecutor** result) const {
  const auto length = [&](const char* name) { return call_.emptyArray == name ? 0 : 1; };
  const auto pass = [&](const char* name, auto* array) { return call_.nullArgument == name ? nullptr : array; };
  const auto iouThreshold = static_cast<float>(call_.iouThreshold);
  const float scoreThreshold = call_.scoreThreshold.value_or(0);
  aclIntArray* const limit = aclCreateIntArray(&call_.limit, length("maxOutputBoxesPerClass"));
  aclFloatArray* const iou = aclCreateFloatArray(&iouThreshold, length("iouThreshold"));
  aclFloatArray* const score = aclCreateFloatArray(&scoreThreshold, call_.scoreThreshold ? 1 : 0);

  int status = kOutOfMemory;
  if (limit != nullptr && iou != nullptr && score != nullptr) {
    status = aclnnNonMaxSuppressionGetWorkspaceSize(
        Descriptor("boxes"), Descriptor("scores"), pass("maxOutputBoxesPerClass", limit), pass("iouThreshold", iou),
        pass("scoreThreshold", score), call_.centerPointBox, Descriptor("selectedIndices"), size, result);
  }
  aclDestroyIntArray(limit);
  aclDestroyFloatArray(iou);
  aclDestroyFloatArray(score);
  return status;
}

int Launch::Prepare() {
  uint64_t* const size = call_.nullArgument == "workspaceSize" ? nullptr : &workspaceSize;
  aclOpExecutor** const result = call_.nullArgument == "executor" ? nullptr : &executor;
  switch (call_.entry) {
    case Entry::kIou:
      return aclnnIouGetWorkspaceSize(Descriptor("bBoxes"), Descriptor("gtBoxes"),
                                      call_.nullArgument == "mode" ? nullptr : call_.mode.c_str(), call_.eps,
                                      call_.aligned, Descriptor("overlap"), size, result);
    case Entry::kBallQuery:
      if (call_.minRadius) {
        return aclnnGeomStackBallQueryGetWorkspaceSize(
            Descriptor("xyz"), Descriptor("centerXyz"), Descriptor("xyzBatchCnt"), Descriptor("centerXyzBatchCnt"),
            *call_.minRadius, call_.radius, call_.sampleNum, Descriptor("out"), size, result);
      }
      return aclnnStackBallQueryGetWorkspaceSize(Descriptor("xyz"), Descriptor("centerXyz"), Descriptor("xyzBatchCnt"),
                                                 Descriptor("centerXyzBatchCnt"), call_.radius, call_.sampleNum,
                                                 Descriptor("out"), size, result);
    case Entry::kVendorNms:
      return PrepareVendorNms(size, result);
    case Entry::kOnnxNms:
      return aclnnGeomNonMaxSuppressionGetWorkspaceSize(
          Descriptor("boxes"), Descriptor("scores"), call_.limit, static_cast<float>(call_.iouThreshold),
          call_.scoreThreshold ? &*call_.scoreThreshold : nullptr, call_.centerPointBox, call_.padded,
          Descriptor("selectedIndices"), Descriptor("selectedCount"), size, result);
    default:
      return aclnnGeomNmsGetWorkspaceSize(Descriptor("boxes"), Descriptor("scores"), Descriptor("labels"),
                                          call_.iouThreshold, call_.limit, call_.padded, Descriptor("keep"),
                                          Descriptor("keepCount"), size, result);
  }
}

int Launch::Execute() {
  workspace_ = AllocateOnDevice(workspaceSize);
  return Execute(workspace_.get(), workspaceSize);
}

int Launch::Execute(void* workspace, uint64_t bytes) {
  constexpr std::array kPhase2 = {aclnnIou, aclnnStackBallQuery, aclnnNonMaxSuppression, aclnnGeomNonMaxSuppression,
                                  aclnnGeomNms};
  const auto phase2 = call_.minRadius ? aclnnGeomStackBallQuery : kPhase2[static_cast<size_t>(call_.entry)];
  return phase2(workspace, bytes, std::exchange(executor, nullptr), stream);
}

Tensors Launch::Download() const {
  Tensors tensors = call_.tensors;
  for (auto& [name, tensor] : tensors) {
    const size_t bytes = tensor.storage.size();
    Succeed(aclrtMemcpy(tensor.storage.data(), bytes, AddressOf(name), bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  }
  return tensors;
}

Tensors Launch::Finish() const {
  Succeed(aclrtSynchronizeStream(stream));
  return Download();
}

Tensors Run(const Call& call) {
  Launch launch(call);
  Succeed(launch.Prepare());
  Succeed(launch.Execute());
  return launch.Finish();
}
