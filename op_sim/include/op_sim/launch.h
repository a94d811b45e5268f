// What op_sim_add_asc turns `kernel<<<blocks, 0, stream>>>(arguments)` into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#ifndef __NPU_ARCH__
#define __NPU_ARCH__ 2201
#endif

namespace op_sim {

// Whether the kernel is built with --cce-auto-sync, which orders V after V, and S against the other pipes.
enum class AutoSync : uint8_t { kOff, kOn };

// How a kernel was compiled.
struct Build {
  uint32_t arch;
  AutoSync autoSync;
};

// Queues `kernel` to run once for each block.
void Launch(const char* name, Build build, uint32_t blocks, void* stream, const std::function<void()>& kernel,
            size_t argumentBytes = 0);

template <typename T>
T OnDevice(T value) {
  return value;
}

#ifdef OP_SIM_DEVICE_CHECK
// A launch is the one place where a plain pointer becomes a __gm__ one.
template <typename T>
auto OnDevice(T* pointer) {
  return reinterpret_cast<__attribute__((address_space(1))) T*>(reinterpret_cast<uintptr_t>(pointer));
}
#endif

// A launch's second argument, which Atlas A2 does not use: 0, or nullptr in older code.
struct Reserved {
  Reserved(int /*bytes*/) {}
  Reserved(std::nullptr_t) {}
};

template <typename Kernel>
auto Launcher(const char* name, Build build, Kernel kernel, uint32_t blocks, Reserved, void* stream) {
  return [=](auto... arguments) {
    Launch(name, build, blocks, stream, [=] { kernel(arguments...); }, (sizeof(arguments) + ... + 0));
  };
}

}  // namespace op_sim
