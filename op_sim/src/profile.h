// Time estimates of launches, collected for geomops.sim.profile().
#pragma once

#include "op_sim/src/timeline.h"

namespace op_sim {

// Whether any thread has a profile open. Timelines are kept only then.
bool IsProfiling();

class LaunchProfile {
 public:
  LaunchProfile(const char* kernel, Chip chip) : kernel_(kernel), chip_(std::move(chip)) {}

  // Gives the block to the core that is free first. `slowCycles` takes the slower reading of GatherMask.
  void AddBlock(Timeline::Summary block, double slowCycles);
  // Adds the launch to every open profile.
  void Publish() const;

 private:
  std::string Json() const;

  const char* kernel_;
  Chip chip_;
  std::vector<double> coreCycles_;
  std::vector<double> slowCoreCycles_;
  double globalBytes_ = 0;
  Timeline::Summary slowest_;
};

}  // namespace op_sim

extern "C" {
[[gnu::visibility("default")]] void* geomopsSimProfileStart();
// Closes the profile. Returns its launches as a JSON array, valid until this thread's next call, or null without
// memory.
[[gnu::visibility("default")]] const char* geomopsSimProfileStop(void* profile);
}
