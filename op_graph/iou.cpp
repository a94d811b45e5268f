#include <string_view>

#include "aclnnop/aclnn_geom_iou.h"
#include "aclnnop/aclnn_iou.h"
#include "op_graph/entry_op.h"

namespace geomops::graph {
namespace {

enum { kMode, kEps, kAligned };

Shapes InferIou(const Shapes& inputs, const gert::RuntimeAttrs& attributes) {
  return {{Size(inputs[0], 0), Attribute<bool>(attributes, kAligned) ? 1 : Size(inputs[1], 0)}};
}

void LaunchIou(Call& call, const gert::RuntimeAttrs& attributes) {
  const char* mode = &Attribute<char>(attributes, kMode);
  const auto launch = [&](const char* name, decltype(&aclnnIouGetWorkspaceSize) prepare) {
    call.Launch(name, prepare, call.Input(0), call.Input(1), mode, Attribute<float>(attributes, kEps),
                Attribute<bool>(attributes, kAligned), call.Output(0));
  };
  const std::string_view text = mode;
  text == "iou" || text == "iof" ? launch(GEOMOPS_ENTRY(aclnnIou)) : launch(GEOMOPS_ENTRY(aclnnGeomIou));
}

struct GeomIou : EntryOp {
  GeomIou() : EntryOp({2, InferIou, {kLikeInput}, LaunchIou}) {}
};
REG_AUTO_MAPPING_OP(GeomIou);

}  // namespace
}  // namespace geomops::graph
