// Where long work gives the thread's StopCheck its turn.
#pragma once

namespace op_sim {

// Cheap enough for an inner loop: most calls only count. Throws a Fault if the work is to stop.
void CheckForStop();

}  // namespace op_sim
