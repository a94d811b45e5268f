// The stand-in's registry, and the calls that ge.py makes.
#include <map>
#include <string>

#include "graph/custom_op.h"

namespace {

auto& Registry() {
  static std::map<std::string, std::unique_ptr<ge::BaseCustomOp>> registry;
  return registry;
}

template <typename Interface>
Interface& Find(const gert::Node& node) {
  return dynamic_cast<Interface&>(*Registry().at(node.type));
}

}  // namespace

bool ge::Register(const char* type, std::unique_ptr<BaseCustomOp> op) {
  return Registry().emplace(type, std::move(op)).second;
}

extern "C" {

bool IsRegistered(const char* type) { return Registry().count(type) == 1; }

ge::graphStatus Infer(const gert::Node* node) {
  gert::InferShapeContext shapes{*node};
  gert::InferDataTypeContext types{*node};
  return Find<ge::ShapeInferOp>(*node).InferShape(&shapes) | Find<ge::ShapeInferOp>(*node).InferDataType(&types);
}

ge::graphStatus Execute(const gert::Node* node) {
  gert::EagerOpExecutionContext context{*node};
  return Find<ge::EagerExecuteOp>(*node).Execute(&context);
}
}
