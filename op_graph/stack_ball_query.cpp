#include "aclnnop/aclnn_geom_stack_ball_query.h"
#include "op_graph/entry_op.h"

namespace geomops::graph {
namespace {

enum { kMaxRadius, kSampleNum, kMinRadius };

Shapes InferBalls(const Shapes& inputs, const gert::RuntimeAttrs& attributes) {
  const auto samples = Attribute<int64_t>(attributes, kSampleNum);
  if (samples < 1) throw std::invalid_argument("sample_num must be at least 1");  // -1 would pass for unknown
  return {{Size(inputs[1], 0), samples}};
}

void LaunchBalls(Call& call, const gert::RuntimeAttrs& attributes) {
  call.Launch(GEOMOPS_ENTRY(aclnnGeomStackBallQuery), call.Input(0), call.Input(1), call.Input(2), call.Input(3),
              Attribute<float>(attributes, kMinRadius), Attribute<float>(attributes, kMaxRadius),
              Attribute<int64_t>(attributes, kSampleNum), call.Output(0));
}

struct GeomStackBallQuery : EntryOp {
  GeomStackBallQuery() : EntryOp({2, InferBalls, {ge::DT_INT32}, LaunchBalls}) {}
};
REG_AUTO_MAPPING_OP(GeomStackBallQuery);

}  // namespace
}  // namespace geomops::graph
