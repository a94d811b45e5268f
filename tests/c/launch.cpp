#include "tests/c/launch.h"

#include <new>
#include <utility>

bool OnSimulator() {
  const char* const name = aclrtGetSocName();  // null after a bad GEOMOPS_SIM_SOC
  return name == nullptr || name != std::string("cpu");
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
  for (const Parameter& parameter : call.entry->parameters) arguments_.push_back(Pass(parameter));
  Succeed(aclrtCreateStream(&stream));
}

Launch::~Launch() {
  geomopsDestroyExecutor(executor);
  aclrtDestroyStream(stream);
}

void* Launch::AddressOf(const std::string& name) const {
  return memory_.count(name) == 0 ? nullptr : memory_.at(name).get();
}

template <typename T, typename Destroy>
T* Launch::Own(T* created, Destroy destroy) {
  if (created == nullptr) throw std::bad_alloc();
  descriptors_.push_back(std::shared_ptr<T>(created, destroy));
  return created;
}

aclTensor* Launch::Describe(const std::string& name) {
  const Tensor& tensor = call_[name];
  auto* const base = static_cast<char*>(AddressOf(tensor.addressOf.empty() ? name : tensor.addressOf));
  const int64_t elements = static_cast<int64_t>(tensor.storage.size()) / tensor.ElementBytes();
  return Own(
      aclCreateTensor(tensor.shape.data(), tensor.shape.size(), tensor.type, tensor.strides.data(), tensor.offset,
                      tensor.format, &elements, tensor.statesStorage ? 1 : 0, base + tensor.addressShift),
      aclDestroyTensor);
}

CArgument Launch::Pass(const Parameter& parameter) {
  const std::string& name = parameter.name;
  const bool present = call_.Has(name);
  if (parameter.kind == Kind::kTensor) return present ? Describe(name) : nullptr;
  if (parameter.kind == Kind::kText) return present ? call_.Text(name).c_str() : nullptr;
  if (const auto* integers = std::get_if<Dims>(&call_.others.at(name))) {
    return Own(aclCreateIntArray(integers->data(), integers->size()), aclDestroyIntArray);
  }

  const bool null = std::holds_alternative<Null>(call_.others.at(name));
  const int64_t integer = present && !IsReal(parameter.kind) ? call_.Integer(name) : 0;
  const auto real = static_cast<float>(present && IsReal(parameter.kind) ? call_.Real(name) : 0);
  switch (parameter.kind) {
    case Kind::kBool:
      return integer != 0;
    case Kind::kInt32:
      return static_cast<int32_t>(integer);
    case Kind::kInt64:
      return integer;
    case Kind::kIntArray:
      return null ? nullptr : Own(aclCreateIntArray(&integer, present ? 1 : 0), aclDestroyIntArray);
    case Kind::kDouble:
      return call_.Real(name);
    case Kind::kFloat:
      return real;
    case Kind::kFloatPointer:
      return present ? Own(new const float(real), std::default_delete<const float>()) : nullptr;
    default:
      return null ? nullptr : Own(aclCreateFloatArray(&real, present ? 1 : 0), aclDestroyFloatArray);
  }
}

int Launch::Prepare(uint64_t* size, aclOpExecutor** result) const {
  return call_.floatMode([&] { return call_.entry->prepare(arguments_, size, result); });
}

int Launch::Execute() {
  workspace_ = AllocateOnDevice(workspaceSize);
  return Execute(workspace_.get(), workspaceSize);
}

int Launch::Execute(void* workspace, uint64_t bytes) {
  return call_.floatMode(
      [&] { return call_.entry->execute(workspace, bytes, std::exchange(executor, nullptr), stream); });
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
  Succeed(call_.floatMode([&] { return aclrtSynchronizeStream(stream); }));
  return Download();
}

Tensors Run(const Call& call) {
  Launch launch(call);
  Succeed(launch.Prepare());
  Succeed(launch.Execute());
  return launch.Finish();
}
