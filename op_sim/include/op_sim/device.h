// The simulated device as a runtime sees it: a chip, global memory and streams. All of it is thread-safe.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace op_sim {

// Something that the chip would reject, or get silently wrong.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr uint32_t kMostBlocks = 65535;

// Kernels run on the vector cores of A2, A3 and the 950, and on the AI cores of the other chips.
struct Chip {
  std::string name;
  uint32_t arch;  // __NPU_ARCH__
  uint32_t aiCores;
  uint32_t vectorCores;
  // Both are 0 where time is not estimated.
  uint32_t megahertz;
  uint64_t l2Bytes;
};

// The chip that GEOMOPS_SIM_SOC names, with kernels running on GEOMOPS_SIM_CORES cores if that is set.
// Read on every call. Throws a Fault for a bad value.
Chip CurrentChip();

// Global memory starts as garbage that counts as never written. Throws std::bad_alloc, or a Fault for a bad setting.
void* Allocate(size_t bytes);
// False unless `memory` came from Allocate and is still live.
bool Free(void* memory);
// Whether the range lies within one live allocation.
bool IsGlobalMemory(const void* memory, size_t bytes);
// memmove and memset that also track which bytes of global memory hold written data. Either side may be host memory.
// Copy throws a Fault, and copies nothing, if a kernel stored never-written data in the source. GEOMOPS_SIM_UNSTORED
// says what it does when bytes that nothing stored go to the host.
void Copy(void* to, const void* from, size_t bytes);
void Fill(void* to, int value, size_t bytes);

// While one lives, the work that its thread runs asks `stops` about twenty times a second, and ends in a fault if told
// to. Null asks nothing.
class StopCheck {
 public:
  explicit StopCheck(bool (*stops)());
  StopCheck(const StopCheck&) = delete;
  StopCheck& operator=(const StopCheck&) = delete;
  ~StopCheck();

 private:
  bool (*outer_)();
};

// Work waits here until Synchronize, so that a missing synchronisation shows as missing results.
// In a forked child, a stream that another thread was running has lost the rest of its queue.
class Stream {
 public:
  // The stream behind an aclrtStream; null is the default stream.
  static Stream& From(void* handle);

  void Enqueue(std::function<void()> task);
  // For graph capture: Enqueue appends to `tape` instead, until that is null again. Its tasks may run many times.
  void Record(std::vector<std::function<void()>>* tape);
  // Runs the queue in order. A fault ends it: the rest is dropped, the report is returned, the stream stays usable.
  std::optional<std::string> Synchronize();

 private:
  std::unique_lock<std::mutex> LockQueue();

  pid_t process_ = getpid();
  std::mutex runMutex_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::function<void()>>* tape_ = nullptr;
};

}  // namespace op_sim
