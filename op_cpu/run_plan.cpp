#include "op_host/executor.h"
#include "op_host/tensor.h"

namespace geomops {

bool ComputesInFloat64() { return true; }

// The cpu back end launches nothing, and aligns its own scratch.
void RunPlan(const char* /*entry*/, const Plan& plan, std::byte* workspace, aclrtStream stream) {
  plan.run(workspace, stream);
}

}  // namespace geomops
