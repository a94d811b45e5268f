#include "op_host/executor.h"

namespace geomops {

// The cpu back end launches nothing, and aligns its own scratch.
void RunPlan(const char* /*entry*/, const Plan& plan, std::byte* workspace, aclrtStream stream) {
  plan.run(workspace, stream);
}

}  // namespace geomops
