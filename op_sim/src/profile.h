// Time estimates of launches, collected for geomops.sim.profile().
#pragma once

#include "op_sim/device.h"
#include "op_sim/src/l2_cache.h"

namespace op_sim {

// Whether any thread has a profile open. Blocks are recorded only then.
bool IsProfiling();

// Times a launch from the recordings of its blocks, and adds it to every open profile.
void ProfileLaunch(const char* kernel, const Chip& chip, std::vector<Recording> blocks, L2Cache& cache);

}  // namespace op_sim

extern "C" {
[[gnu::visibility("default")]] void* geomopsSimProfileStart();
// Closes the profile. Returns its launches as a JSON array, valid until this thread's next call, or null without
// memory.
[[gnu::visibility("default")]] const char* geomopsSimProfileStop(void* profile);
}
