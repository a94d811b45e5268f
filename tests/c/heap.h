// Every operator new of the process, the library's included, is counted here and can be made to fail.
#pragma once

#include <cstdint>

int64_t LiveAllocations();

// Lets `successes` more allocations succeed, and fails the one after them.
void FailAllocationAfter(int64_t successes);
// Disarms that, and says whether it had struck.
bool StopFailingAllocations();
