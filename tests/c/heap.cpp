#include "tests/c/heap.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

// Relaxed, so that the counters do not order threads and hide their races from ThreadSanitizer.
constexpr auto kRelaxed = std::memory_order_relaxed;
std::atomic<int64_t> live{0};
std::atomic<int64_t> successesLeft{-1};

void* TryAllocate(size_t bytes, std::align_val_t alignment = {}) noexcept {
  void* memory = nullptr;
  if (successesLeft.fetch_sub(1, kRelaxed) == 0) return nullptr;
  if (posix_memalign(&memory, std::max(static_cast<size_t>(alignment), alignof(std::max_align_t)), bytes) != 0)
    return nullptr;
  live.fetch_add(1, kRelaxed);
  return memory;
}

void* Allocate(size_t bytes, std::align_val_t alignment = {}) {
  void* const memory = TryAllocate(bytes, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void Free(void* memory) noexcept {
  if (memory != nullptr) live.fetch_sub(1, kRelaxed);
  std::free(memory);
}

}  // namespace

int64_t LiveAllocations() { return live; }
void FailAllocationAfter(int64_t successes) { successesLeft = successes; }
bool StopFailingAllocations() { return successesLeft.exchange(-1) < 0; }

// Every form, because a sanitizer's own do not call one another.
using Alignment = std::align_val_t;
void* operator new(size_t bytes) { return Allocate(bytes); }
void* operator new[](size_t bytes) { return Allocate(bytes); }
void* operator new(size_t bytes, Alignment to) { return Allocate(bytes, to); }
void* operator new[](size_t bytes, Alignment to) { return Allocate(bytes, to); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return TryAllocate(bytes); }
void* operator new[](size_t bytes, const std::nothrow_t&) noexcept { return TryAllocate(bytes); }
void* operator new(size_t bytes, Alignment to, const std::nothrow_t&) noexcept { return TryAllocate(bytes, to); }
void* operator new[](size_t bytes, Alignment to, const std::nothrow_t&) noexcept { return TryAllocate(bytes, to); }
void operator delete(void* memory) noexcept { Free(memory); }
void operator delete[](void* memory) noexcept { Free(memory); }
void operator delete(void* memory, size_t) noexcept { Free(memory); }
void operator delete[](void* memory, size_t) noexcept { Free(memory); }
void operator delete(void* memory, Alignment) noexcept { Free(memory); }
void operator delete[](void* memory, Alignment) noexcept { Free(memory); }
void operator delete(void* memory, size_t, Alignment) noexcept { Free(memory); }
void operator delete[](void* memory, size_t, Alignment) noexcept { Free(memory); }
