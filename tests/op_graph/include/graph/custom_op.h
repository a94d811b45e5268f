// Stands in for the part of GE's interface that op_graph uses. All contexts are views of one Node, which ge.py fills.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace ge {

using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
enum DataType : int32_t { DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT32 = 3, DT_INT64 = 9, DT_BF16 = 27, DT_UNDEFINED = 28 };
enum Format : int32_t { FORMAT_NCHW = 0, FORMAT_ND = 2 };

}  // namespace ge

namespace gert {

struct Shape {
  size_t GetDimNum() const { return rank; }
  int64_t GetDim(size_t axis) const { return sizes.at(axis); }
  void AppendDim(int64_t size) { sizes.at(rank++) = size; }

  size_t rank = 0;
  std::array<int64_t, 8> sizes{};
};

struct StorageShape {
  Shape& MutableOriginShape() { return origin; }
  Shape& MutableStorageShape() { return storage; }

  Shape origin, storage;
};

struct StorageFormat {
  struct ExpandDims {};
  StorageFormat(ge::Format /*origin*/, ge::Format inMemory, ExpandDims /*expanded*/) : storage(inMemory) {}

  ge::Format storage;
};

struct Tensor {
  const Shape& GetStorageShape() const { return shape; }
  Shape& MutableStorageShape() { return shape; }
  Shape& MutableOriginShape() { return origin; }
  ge::DataType GetDataType() const { return type; }
  ge::Format GetStorageFormat() const { return format; }
  const void* GetAddr() const { return address; }

  Shape shape;
  ge::DataType type;
  ge::Format format;
  void* address;
  Shape origin;
};

template <typename T>
struct TypedContinuousVector {
  size_t GetSize() const { return size; }
  const T* GetData() const { return data; }

  size_t size;
  const T* data;
};

struct RuntimeAttrs {
  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    return static_cast<const T*>(values.at(index));
  }

  std::array<const void*, 8> values;
};

// Inputs, outputs and attributes stand at their places in the prototype, and are null where absent.
struct Node {
  const char* GetNodeName() const { return type; }
  const RuntimeAttrs* GetAttrs() const { return &attributes; }

  const char* type;
  std::array<const Tensor*, 8> inputs;
  std::array<Tensor*, 8> outputs;
  RuntimeAttrs attributes;
  void* stream;
  void* (*allocateWorkspace)(size_t bytes);
  bool (*allocateOutput)(size_t index);
};

struct InferShapeContext : Node {
  const Shape* GetInputShape(size_t index) const {
    return inputs.at(index) != nullptr ? &inputs.at(index)->shape : nullptr;
  }
  Shape* GetOutputShape(size_t index) { return &outputs.at(index)->shape; }
};

struct InferDataTypeContext : Node {
  ge::DataType GetInputDataType(size_t index) const { return inputs.at(index)->type; }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType dataType) {
    outputs.at(index)->type = dataType;
    return ge::GRAPH_SUCCESS;
  }
};

struct EagerOpExecutionContext : Node {
  const Tensor* GetInputTensor(size_t index) const { return inputs.at(index); }
  const Tensor* GetOptionalInputTensor(size_t index) const { return inputs.at(index); }
  const Tensor* GetOutputTensor(size_t index) const { return outputs.at(index); }
  void* GetStream() const { return stream; }
  void* MallocWorkSpace(size_t bytes) { return allocateWorkspace(bytes); }
  Tensor* MallocOutputTensor(size_t index, const StorageShape& shape, StorageFormat format, ge::DataType dataType) {
    *outputs.at(index) = {shape.storage, dataType, format.storage, nullptr, shape.origin};
    return allocateOutput(index) ? outputs.at(index) : nullptr;
  }
};

}  // namespace gert

namespace ge {

struct BaseCustomOp {
  virtual ~BaseCustomOp() = default;
};

struct EagerExecuteOp : virtual BaseCustomOp {
  virtual graphStatus Execute(gert::EagerOpExecutionContext* context) = 0;
};

struct ShapeInferOp : virtual BaseCustomOp {
  virtual graphStatus InferShape(gert::InferShapeContext* context) = 0;
  virtual graphStatus InferDataType(gert::InferDataTypeContext* context) = 0;
};

bool Register(const char* type, std::unique_ptr<BaseCustomOp> op);

}  // namespace ge

#define REG_AUTO_MAPPING_OP(type) const bool kRegistered##type = ge::Register(#type, std::make_unique<type>())
