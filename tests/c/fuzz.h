// Calls made from a seed, the same on every machine.
#pragma once

#include <cstdint>

#include "tests/c/call.h"

// A valid call with odd shapes, layouts, types and values.
Call RandomCall(uint64_t seed);
// Changes one thing about a call, which then may or may not be valid.
void Corrupt(Call& call, uint64_t seed);
