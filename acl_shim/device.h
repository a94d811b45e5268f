// What stands in for the device: sim_device.cpp and cpu_device.cpp each define all of this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "acl/acl.h"

namespace acl_shim::device {

uint32_t Count();
std::string SocName();
uint32_t AiCores();
uint32_t VectorCores();

void* Allocate(size_t bytes);  // throws std::bad_alloc
bool Free(void* memory);       // false for memory that is known not to be an allocation
bool Holds(const void* memory, size_t bytes);
void Copy(void* to, const void* from, size_t bytes);
void Fill(void* to, int value, size_t bytes);

// The address of the result is the aclrtStream.
std::shared_ptr<void> NewStream();
void Enqueue(aclrtStream stream, const std::function<void()>& task);
using Tasks = std::vector<std::function<void()>>;
// Sends what is enqueued to `tasks` instead, until that is null again. False if the device has no such queue.
bool Record(aclrtStream stream, Tasks* tasks);
// The report of a fault, if there was one.
std::optional<std::string> Synchronize(aclrtStream stream);

}  // namespace acl_shim::device
