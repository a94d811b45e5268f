// The shim over the simulator: checked global memory, and streams that run when synchronised.
#include "acl_shim/device.h"
#include "op_sim/device.h"

namespace acl_shim::device {

uint32_t Count() { return 2; }
std::string SocName() { return op_sim::CurrentChip().name; }
uint32_t AiCores() { return op_sim::CurrentChip().aiCores; }
uint32_t VectorCores() { return op_sim::CurrentChip().vectorCores; }

void* Allocate(size_t bytes) { return op_sim::Allocate(bytes); }
bool Free(void* memory) { return op_sim::Free(memory); }
bool Holds(const void* memory, size_t bytes) { return op_sim::IsGlobalMemory(memory, bytes); }
void Copy(void* to, const void* from, size_t bytes) { op_sim::Copy(to, from, bytes); }
void Fill(void* to, int value, size_t bytes) { op_sim::Fill(to, value, bytes); }

std::shared_ptr<void> NewStream() { return std::make_shared<op_sim::Stream>(); }
void Enqueue(aclrtStream stream, const std::function<void()>& task) { op_sim::Stream::From(stream).Enqueue(task); }
std::optional<std::string> Synchronize(aclrtStream stream) { return op_sim::Stream::From(stream).Synchronize(); }

bool Record(aclrtStream stream, Tasks* tasks) {
  op_sim::Stream::From(stream).Record(tasks);
  return true;
}

}  // namespace acl_shim::device

// The calls that can take long, for the Python package, which stops them on Ctrl-C.
extern "C" {

aclError geomopsStoppable_aclrtSynchronizeStream(bool (*stops)(), aclrtStream stream) {
  const op_sim::StopCheck check(stops);
  return aclrtSynchronizeStream(stream);
}

aclError geomopsStoppable_aclrtMalloc(bool (*stops)(), void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  const op_sim::StopCheck check(stops);
  return aclrtMalloc(devPtr, size, policy);
}

aclError geomopsStoppable_aclrtMemcpy(bool (*stops)(), void* dst, size_t destMax, const void* src, size_t count,
                                      aclrtMemcpyKind kind) {
  const op_sim::StopCheck check(stops);
  return aclrtMemcpy(dst, destMax, src, count, kind);
}
}
