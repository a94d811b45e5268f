#include "aclnnop/aclnn_iou.h"

#include <cmath>
#include <string_view>

#include "op_host/executor.h"
#include "op_host/iou/problem.h"
#include "op_host/packed.h"
#include "op_host/tensor.h"

using namespace geomops;

aclnnStatus aclnnIouGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, float eps,
                                     bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                     aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const auto first = ReadTensor<2>(bBoxes, "bBoxes", Kind::kFloating);
    const auto second = ReadTensor<2>(gtBoxes, "gtBoxes", Kind::kFloating);
    const auto result = ReadTensor<2>(overlap, "overlap", Kind::kFloating);
    RequireSameType(second, first);
    RequireSameType(result, first);

    RequireNotNull(mode, "mode");
    const std::string_view modeName = mode;
    Require(modeName == "iou" || modeName == "iof", R"(mode must be "iou" or "iof", got ")", modeName, '"');
    Require(eps >= 0 && std::isfinite(eps), "eps must be finite and at least 0, got ", eps);

    const int64_t m = first.shape[0];
    const int64_t n = second.shape[0];
    RequireShape(first, {m, 4});
    RequireShape(second, {n, 4});
    Require(!aligned || m == n, "aligned needs as many gtBoxes as bBoxes, ", m, ", got ", n);
    RequireShape(result, {m, aligned ? 1 : n});
    RequireWritable(result, {first, second});

    if (m == 0 || n == 0) return Plan{};
    // An eps of -0 could make a width -0, whose maximum with 0 differs between instruction sets.
    return MakePlan(IouProblem{first, second, result, std::abs(eps), modeName == "iof", aligned});
  });
}

aclnnStatus aclnnIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnIou)
