// The shim for the cpu back end: plain host memory, and streams that do their work at once.
#include <cstring>
#include <new>

#include "acl_shim/device.h"

namespace acl_shim::device {

constexpr std::align_val_t kCacheLine{64};

uint32_t Count() { return 1; }
std::string SocName() { return "cpu"; }
uint32_t AiCores() { return 0; }
uint32_t VectorCores() { return 0; }

void* Allocate(size_t bytes) { return operator new(bytes, kCacheLine); }

bool Free(void* memory) {
  operator delete(memory, kCacheLine);
  return true;
}

bool Holds(const void* /*memory*/, size_t /*bytes*/) { return true; }
void Copy(void* to, const void* from, size_t bytes) { std::memmove(to, from, bytes); }
void Fill(void* to, int value, size_t bytes) { std::memset(to, value, bytes); }

std::shared_ptr<void> NewStream() { return std::make_shared<char>(); }
void Enqueue(aclrtStream /*stream*/, const std::function<void()>& task) { task(); }
bool Record(aclrtStream /*stream*/, Tasks* /*tasks*/) { return false; }
std::optional<std::string> Synchronize(aclrtStream /*stream*/) { return std::nullopt; }

}  // namespace acl_shim::device
