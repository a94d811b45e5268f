// A GE operator that is one call of an aclnn entry.
#pragma once

#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "geomops.h"
#include "graph/custom_op.h"

namespace geomops::graph {

using Shape = std::vector<int64_t>;
using Shapes = std::vector<Shape>;

// What GE gives for a size that is known only when the graph runs.
constexpr int64_t kUnknown = -1;

// The inputs' shapes may be unknown, down to their rank. A wrong rank is left for the entry to refuse.
inline int64_t Size(const Shape& shape, size_t axis) {
  return axis < shape.size() && shape[axis] >= 0 ? shape[axis] : kUnknown;
}

// The attribute at this place in the prototype.
template <typename T>
const T& Attribute(const gert::RuntimeAttrs& attributes, size_t index) {
  const T* const value = attributes.GetAttrPointer<T>(index);
  if (value == nullptr) throw std::invalid_argument("an attribute is missing");
  return *value;
}

// The tensors of one node, as descriptors, and the way to launch on them.
class Call {
 public:
  explicit Call(gert::EagerOpExecutionContext& context) : context_(context) {}

  aclTensor* Input(size_t index) { return Describe(context_.GetInputTensor(index)); }
  aclTensor* OptionalInput(size_t index) { return Describe(context_.GetOptionalInputTensor(index)); }
  aclTensor* Output(size_t index) { return Describe(context_.GetOutputTensor(index)); }

  // Both phases. Use GEOMOPS_ENTRY for the first two arguments.
  template <typename Prepare, typename... Arguments>
  void Launch(const char* entry, Prepare* prepare, Arguments... arguments) {
    uint64_t workspaceSize = 0;
    aclOpExecutor* executor = nullptr;
    Check(prepare(arguments..., &workspaceSize, &executor));
    Execute(entry, workspaceSize, executor);
  }

 private:
  aclTensor* Describe(const gert::Tensor* tensor);
  void Execute(const char* entry, uint64_t workspaceSize, aclOpExecutor* executor);
  static void Check(aclnnStatus status);

  gert::EagerOpExecutionContext& context_;
  std::vector<std::unique_ptr<aclTensor, decltype(&aclDestroyTensor)>> descriptors_;
};

// A function of the libcust_opapi.so in this package. Linking would find another vendor's, or CANN's own aclnnIou.
void* FindEntry(const char* name);
#define GEOMOPS_FIND(name) reinterpret_cast<decltype(&(name))>(geomops::graph::FindEntry(#name))
#define GEOMOPS_ENTRY(name) #name, GEOMOPS_FIND(name##GetWorkspaceSize)

// One object serves every node of its type, so it has no state.
class EntryOp : public ge::EagerExecuteOp, public ge::ShapeInferOp {
 public:
  // For outputs that have the type of the first input.
  static constexpr ge::DataType kLikeInput = ge::DT_UNDEFINED;

  struct Description {
    size_t shapedInputs;  // how many of the first inputs `inferShapes` is given
    Shapes (*inferShapes)(const Shapes& inputs, const gert::RuntimeAttrs& attributes);
    std::vector<ge::DataType> outputTypes;
    void (*launch)(Call& call, const gert::RuntimeAttrs& attributes);
  };

  explicit EntryOp(Description description) : description_(std::move(description)) {}

  ge::graphStatus InferShape(gert::InferShapeContext* context) override;
  ge::graphStatus InferDataType(gert::InferDataTypeContext* context) override;
  ge::graphStatus Execute(gert::EagerOpExecutionContext* context) override;

 private:
  ge::DataType OutputType(size_t index, ge::DataType firstInput) const;

  Description description_;
};

}  // namespace geomops::graph
