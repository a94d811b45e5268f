#include "op_sim/src/recording.h"

#include <utility>

namespace op_sim {
namespace {

thread_local uint64_t instructionCount = 0;

}  // namespace

uint64_t TakeInstructionCount() { return std::exchange(instructionCount, 0); }

}  // namespace op_sim

// Called at each basic block of kernel code: see op_sim/cmake/count_instructions.awk.
extern "C" [[gnu::visibility("default")]] void geomopsSimCountInstructions(uint32_t count) {
  op_sim::instructionCount += count;
}
