#include "op_host/packed.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "op_host/tensor.h"

namespace geomops {
namespace {

constexpr int64_t kAbsent = -1;
constexpr int kInHeader = -1;
constexpr size_t kHugePageBytes = size_t{2} << 20;

// The start of NumPy's PyArrayObject, after Python's own header. _runtime/arrays.py checks this layout on import.
struct ArrayHeader {
  void* data;
  int rank;
  const int64_t* shape;
  const int64_t* strides;
};

int Log2BytesOf(aclDataType type) {
  if (type == ACL_FLOAT16 || type == ACL_BF16) return 1;
  if (type == ACL_BOOL) return 0;
  return type == ACL_INT64 || type == ACL_DOUBLE ? 3 : 2;
}

}  // namespace

// The words are the address, the type, the rank, the shape, and the strides in bytes. With a rank of kInHeader they
// stop there, and the address is that of a NumPy array's header.
aclTensor* Frame::ReadTensor() {
  ArrayHeader array{reinterpret_cast<void*>(Read<uintptr_t>()), 0, nullptr, nullptr};
  const auto code = Read<int64_t>();
  array.rank = Read<int>();
  if (array.rank != kInHeader) {
    array.shape = reinterpret_cast<const int64_t*>(next_);
    array.strides = array.shape + array.rank;
    next_ += 2 * sizeof(int64_t) * array.rank;
  }
  if (code == kAbsent) return nullptr;
  if (array.rank == kInHeader) array = *static_cast<const ArrayHeader*>(array.data);

  const auto type = static_cast<aclDataType>(code);
  std::array<int64_t, kMaxRank> strides{};
  int64_t span = 1;
  for (int axis = 0; axis < array.rank; ++axis) {
    strides.at(axis) = array.strides[axis] >> Log2BytesOf(type);
    span += std::max<int64_t>(array.shape[axis] - 1, 0) * strides[axis];
  }
  auto& tensor = tensors_.at(tensorCount_++);
  tensor.reset(aclCreateTensor(array.shape, array.rank, type, strides.data(), 0, ACL_FORMAT_ND, &span, 1, array.data));
  if (tensor == nullptr) throw std::bad_alloc();
  return tensor.get();
}

// The list takes its tensors over.
aclTensorList* Frame::ReadList() {
  std::array<const aclTensor*, kMaxTensors> tensors{};
  for (size_t index = 0; index < listed_; ++index) tensors.at(index) = ReadTensor();
  list_.reset(aclCreateTensorList(tensors.data(), listed_));
  if (list_ == nullptr) throw std::bad_alloc();
  for (size_t left = listed_; left > 0; --left) std::ignore = tensors_[--tensorCount_].release();
  return list_.get();
}

// The words are the address of the values and their number.
aclIntArray* Frame::ReadIntegers() {
  const auto* values = reinterpret_cast<const int64_t*>(Read<uintptr_t>());
  const auto count = Read<int64_t>();
  if (count == kAbsent) return nullptr;
  integers_.reset(aclCreateIntArray(values, count));
  if (integers_ == nullptr) throw std::bad_alloc();
  return integers_.get();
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
