// Both forms are padded, so that their shapes do not depend on the data.
#include <algorithm>

#include "aclnnop/aclnn_geom_nms.h"
#include "op_graph/entry_op.h"

namespace geomops::graph {
namespace {

constexpr bool kPadded = true;

namespace onnx {

enum { kLimit, kIouThreshold, kScoreThreshold, kCenterPointBox };

Shapes Infer(const Shapes& inputs, const gert::RuntimeAttrs& attributes) {
  const Shape& scores = inputs[1];
  const int64_t limit = std::max<int64_t>(Attribute<int64_t>(attributes, kLimit), 0);
  const bool known = std::min({Size(scores, 0), Size(scores, 1), Size(scores, 2)}) != kUnknown;
  return {{known ? scores[0] * scores[1] * std::min(limit, scores[2]) : kUnknown, 3}, {1}};
}

void Launch(Call& call, const gert::RuntimeAttrs& attributes) {
  const auto& floor = Attribute<gert::TypedContinuousVector<float>>(attributes, kScoreThreshold);
  if (floor.GetSize() > 1) throw std::invalid_argument("score_threshold must hold one number, or none");
  // A value past int32 must not wrap into a valid one.
  const auto format =
      static_cast<int32_t>(std::clamp<int64_t>(Attribute<int64_t>(attributes, kCenterPointBox), INT32_MIN, INT32_MAX));
  call.Launch(GEOMOPS_ENTRY(aclnnGeomNonMaxSuppression), call.Input(0), call.Input(1),
              Attribute<int64_t>(attributes, kLimit), Attribute<float>(attributes, kIouThreshold),
              floor.GetSize() == 1 ? floor.GetData() : nullptr, format, kPadded, call.Output(0), call.Output(1));
}

}  // namespace onnx

namespace labelled {

enum { kIouThreshold, kLimit };

Shapes Infer(const Shapes& inputs, const gert::RuntimeAttrs& attributes) {
  const auto limit = Attribute<int64_t>(attributes, kLimit);
  const int64_t boxes = Size(inputs[0], 0);
  return {{limit < 0 ? boxes : std::min(limit, boxes)}, {1}};  // an unknown size stays so, as it is negative
}

void Launch(Call& call, const gert::RuntimeAttrs& attributes) {
  call.Launch(GEOMOPS_ENTRY(aclnnGeomNms), call.Input(0), call.Input(1), call.OptionalInput(2),
              Attribute<float>(attributes, kIouThreshold), Attribute<int64_t>(attributes, kLimit), kPadded,
              call.Output(0), call.Output(1));
}

}  // namespace labelled

struct GeomNonMaxSuppression : EntryOp {
  GeomNonMaxSuppression() : EntryOp({2, onnx::Infer, {ge::DT_INT64, ge::DT_INT64}, onnx::Launch}) {}
};
REG_AUTO_MAPPING_OP(GeomNonMaxSuppression);

struct GeomNms : EntryOp {
  GeomNms() : EntryOp({1, labelled::Infer, {ge::DT_INT64, ge::DT_INT64}, labelled::Launch}) {}
};
REG_AUTO_MAPPING_OP(GeomNms);

}  // namespace
}  // namespace geomops::graph
