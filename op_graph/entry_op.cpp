#include "op_graph/entry_op.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

namespace geomops::graph {
namespace {

// GE and acl number their types and formats alike.
static_assert(int{ge::DT_FLOAT} == ACL_FLOAT && int{ge::DT_FLOAT16} == ACL_FLOAT16 && int{ge::DT_BF16} == ACL_BF16);
static_assert(int{ge::DT_INT32} == ACL_INT32 && int{ge::DT_INT64} == ACL_INT64);
static_assert(int{ge::FORMAT_ND} == ACL_FORMAT_ND && int{ge::FORMAT_NCHW} == ACL_FORMAT_NCHW);

template <typename T>
T& Need(T* pointer, const char* what) {
  if (pointer == nullptr) throw std::runtime_error(what);
  return *pointer;
}

Shape FromGe(const gert::Shape& shape) {
  Shape sizes(shape.GetDimNum());
  for (size_t axis = 0; axis < sizes.size(); ++axis) sizes[axis] = shape.GetDim(axis);
  return sizes;
}

gert::Shape ToGe(const Shape& sizes) {
  gert::Shape shape;
  for (const int64_t size : sizes) shape.AppendDim(size);
  return shape;
}

// GE allocates nothing of size 0. So an empty output asks for one element, which it can do without, and then shrinks.
void AllocateOutput(gert::EagerOpExecutionContext& context, size_t index, const Shape& sizes, ge::DataType type) {
  const bool empty = std::count(sizes.begin(), sizes.end(), 0) > 0;
  gert::StorageShape shape;
  shape.MutableOriginShape() = shape.MutableStorageShape() = ToGe(empty ? Shape{1} : sizes);
  const gert::StorageFormat format(ge::FORMAT_ND, ge::FORMAT_ND, {});
  if (context.MallocOutputTensor(index, shape, format, type) == nullptr && !empty) {
    throw std::runtime_error("no memory for an output");
  }
  if (empty) {
    auto& output = const_cast<gert::Tensor&>(Need(context.GetOutputTensor(index), "an output is missing"));
    output.MutableOriginShape() = output.MutableStorageShape() = ToGe(sizes);
  }
}

// GE takes a status and no text.
template <typename Context, typename Body>
ge::graphStatus Guard(const Context& context, const Body& body) noexcept {
  try {
    body();
    return ge::GRAPH_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "geomops: node %s: %s\n", context.GetNodeName(), error.what());
    return ge::GRAPH_FAILED;
  }
}

}  // namespace

void* FindEntry(const char* name) {
  static void* const library = [] {
    void* const loaded = dlopen("$ORIGIN/../../../../op_api/lib/libcust_opapi.so", RTLD_NOW);
    if (loaded == nullptr) throw std::runtime_error(dlerror());
    return loaded;
  }();
  void* const function = dlsym(library, name);
  if (function == nullptr) throw std::runtime_error(dlerror());
  return function;
}

aclTensor* Call::Describe(const gert::Tensor* tensor) {
  if (tensor == nullptr) return nullptr;
  const Shape shape = FromGe(tensor->GetStorageShape());
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  aclTensor* const descriptor =
      aclCreateTensor(shape.data(), shape.size(), static_cast<aclDataType>(tensor->GetDataType()), strides.data(), 0,
                      static_cast<aclFormat>(tensor->GetStorageFormat()), shape.data(), shape.size(),
                      const_cast<void*>(tensor->GetAddr()));
  return descriptors_.emplace_back(&Need(descriptor, "aclCreateTensor failed"), aclDestroyTensor).get();
}

void Call::Execute(const char* entry, uint64_t workspaceSize, aclOpExecutor* executor) {
  void* const workspace = workspaceSize > 0 ? context_.MallocWorkSpace(workspaceSize) : nullptr;
  using Phase2 = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);
  // Phase 2 frees the executor, also when it refuses a workspace that GE could not give.
  Check(reinterpret_cast<Phase2>(FindEntry(entry))(workspace, workspaceSize, executor, context_.GetStream()));
}

void Call::Check(aclnnStatus status) {
  if (status != ACL_SUCCESS) throw std::runtime_error(GEOMOPS_FIND(geomopsLastError)());
}

ge::DataType EntryOp::OutputType(size_t index, ge::DataType firstInput) const {
  return description_.outputTypes[index] == kLikeInput ? firstInput : description_.outputTypes[index];
}

ge::graphStatus EntryOp::InferShape(gert::InferShapeContext* context) {
  return Guard(*context, [&] {
    Shapes inputs;
    for (size_t i = 0; i < description_.shapedInputs; ++i) {
      inputs.push_back(FromGe(Need(context->GetInputShape(i), "an input is missing")));
    }
    const Shapes outputs = description_.inferShapes(inputs, Need(context->GetAttrs(), "no attributes"));
    for (size_t i = 0; i < outputs.size(); ++i)
      Need(context->GetOutputShape(i), "an output is missing") = ToGe(outputs[i]);
  });
}

ge::graphStatus EntryOp::InferDataType(gert::InferDataTypeContext* context) {
  for (size_t i = 0; i < description_.outputTypes.size(); ++i) {
    const ge::graphStatus status = context->SetOutputDataType(i, OutputType(i, context->GetInputDataType(0)));
    if (status != ge::GRAPH_SUCCESS) return status;
  }
  return ge::GRAPH_SUCCESS;
}

// In a static graph GE calls this once and replays the launches, so it is held to the rules of a capture.
ge::graphStatus EntryOp::Execute(gert::EagerOpExecutionContext* context) {
  return Guard(*context, [&] {
    const auto input = [&](size_t i) -> auto& { return Need(context->GetInputTensor(i), "an input is missing"); };
    const gert::RuntimeAttrs& attributes = Need(context->GetAttrs(), "no attributes");
    Shapes inputs;
    for (size_t i = 0; i < description_.shapedInputs; ++i) inputs.push_back(FromGe(input(i).GetStorageShape()));
    Shapes outputs = description_.inferShapes(inputs, attributes);
    for (size_t i = 0; i < outputs.size(); ++i) {
      // Only bad arguments leave a size unknown here, and the entry will say which.
      for (int64_t& size : outputs[i]) size = std::max<int64_t>(size, 0);
      AllocateOutput(*context, i, outputs[i], OutputType(i, input(0).GetDataType()));
    }
    Call call(*context);
    description_.launch(call, attributes);
  });
}

}  // namespace geomops::graph
