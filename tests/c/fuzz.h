// Calls made from a seed, the same on every machine.
#pragma once

#include <cstdint>

#include "tests/c/call.h"

// A valid call with odd shapes, layouts, types and values.
Call RandomCall(uint64_t seed);
// A call of each operator with enough work for the cpu back end to start threads.
std::array<Call, 3> LargeCalls();
// Changes one thing about a call, which then may or may not be valid.
void Corrupt(Call& call, uint64_t seed);
