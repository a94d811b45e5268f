#include "op_host/packed.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "op_host/tensor.h"

namespace geomops {
namespace {

constexpr int64_t kAbsent = -1;
constexpr size_t kHugePageBytes = size_t{2} << 20;

int64_t BytesOf(aclDataType type) {
  if (type == ACL_FLOAT16 || type == ACL_BF16) return 2;
  if (type == ACL_BOOL) return 1;
  return type == ACL_INT64 ? 8 : 4;
}

}  // namespace

// The words are the address, the type, the rank, the shape, and the strides in bytes.
aclTensor* Frame::ReadTensor() {
  auto* const data = reinterpret_cast<void*>(Read<uintptr_t>());
  const auto code = Read<int64_t>();
  const auto rank = Read<size_t>();
  std::array<int64_t, kMaxRank> shape{};
  std::array<int64_t, kMaxRank> strides{};
  for (size_t axis = 0; axis < rank; ++axis) shape.at(axis) = Read<int64_t>();
  for (size_t axis = 0; axis < rank; ++axis) strides[axis] = Read<int64_t>();
  if (code == kAbsent) return nullptr;

  const auto type = static_cast<aclDataType>(code);
  int64_t span = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    strides[axis] /= BytesOf(type);
    span += std::max<int64_t>(shape[axis] - 1, 0) * strides[axis];
  }
  auto& tensor = tensors_.at(tensorCount_++);
  tensor.reset(aclCreateTensor(shape.data(), rank, type, strides.data(), 0, ACL_FORMAT_ND, &span, 1, data));
  if (tensor == nullptr) throw std::bad_alloc();
  return tensor.get();
}

aclnnStatus ExecuteOnHost(const char* entry, const Planned& planned) {
  const std::unique_ptr<std::byte[]> workspace(new (std::nothrow) std::byte[planned.workspaceSize]);
  if (workspace == nullptr) {
    geomopsDestroyExecutor(planned.executor);
    Fail(Status::kOutOfMemory, "out of host memory for a workspace of ", planned.workspaceSize, " bytes");
  }
  // As NumPy does for its arrays: faults on fresh 4 KiB pages would take a third of a large call.
  if (planned.workspaceSize >= 2 * kHugePageBytes) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(workspace.get()) % kHugePageBytes;
    madvise(workspace.get() + skipped, planned.workspaceSize - skipped, MADV_HUGEPAGE);
  }
  return Execute(entry, workspace.get(), planned.workspaceSize, planned.executor, nullptr);
}

}  // namespace geomops
