// The prototypes of geomops's operators in a GE graph. docs/graphs.md describes them.
#pragma once

#include "graph/operator_reg.h"

// clang-format off
namespace ge {

REG_OP(GeomIou)
    .INPUT(bboxes, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(gtboxes, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .OUTPUT(overlap, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .ATTR(mode, String, "iou")
    .ATTR(eps, Float, 0)
    .ATTR(aligned, Bool, false)
    .OP_END_FACTORY_REG(GeomIou)

REG_OP(GeomStackBallQuery)
    .INPUT(xyz, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(center_xyz, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(xyz_batch_cnt, TensorType({DT_INT32, DT_INT64}))
    .INPUT(center_xyz_batch_cnt, TensorType({DT_INT32, DT_INT64}))
    .OUTPUT(idx, TensorType({DT_INT32}))
    .REQUIRED_ATTR(max_radius, Float)
    .REQUIRED_ATTR(sample_num, Int)
    .ATTR(min_radius, Float, 0)
    .OP_END_FACTORY_REG(GeomStackBallQuery)

REG_OP(GeomNonMaxSuppression)
    .INPUT(boxes, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(scores, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .OUTPUT(selected_indices, TensorType({DT_INT64}))
    .OUTPUT(selected_count, TensorType({DT_INT64}))
    .REQUIRED_ATTR(max_output_boxes_per_class, Int)
    .REQUIRED_ATTR(iou_threshold, Float)
    .ATTR(score_threshold, ListFloat, {})
    .ATTR(center_point_box, Int, 0)
    .OP_END_FACTORY_REG(GeomNonMaxSuppression)

REG_OP(GeomNms)
    .INPUT(boxes, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(scores, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .OPTIONAL_INPUT(labels, TensorType({DT_INT32, DT_INT64}))
    .OUTPUT(keep, TensorType({DT_INT64}))
    .OUTPUT(keep_count, TensorType({DT_INT64}))
    .REQUIRED_ATTR(iou_threshold, Float)
    .ATTR(max_output, Int, -1)
    .OP_END_FACTORY_REG(GeomNms)

}  // namespace ge
// clang-format on
