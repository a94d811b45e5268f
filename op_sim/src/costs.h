// Every constant of the time estimate, in cycles unless named otherwise. docs/estimates.md explains the model.
//
// Sources:
//   [doc]    asc-devkit, the appendix on the theoretical performance of vector instructions
//   [add]    asc-devkit, the measurements in the add_high_performance sample
//   [copy n] asc-devkit, the measurement of scenario n in the data_copy sample
//   [ge]     hicann/ge, the graph compiler's fits in perf_param_v1.cpp
//   [kpp]    Ascend/mskpp, the 910B1 throughput tables in resource910b.cpp
//   [prof]   the profiles of general operators in the msopmodeling 1.0.9 wheel: docs/estimates.md, "A blind test"
//   [guess]  no source gives a figure
#pragma once

#include <cstdint>

namespace op_sim::cost {

// The latency shows only when the pipe drains. `conflicts` says whether a bank conflict multiplies `perRepeat`.
struct Vector {
  double perRepeat;
  double latency;
  bool conflicts;
};

constexpr Vector kArithmetic{1, 22, true};    // [doc], [add]; also comparisons and copies on chip
constexpr Vector kDuplicate{1, 17, true};     // [doc], [ge]; also Brcb
constexpr Vector kCast{1, 20, true};          // [doc], [ge]
constexpr Vector kDiv{2, 30, true};           // [doc], [ge], [kpp]
constexpr Vector kExp = kDiv;                 // [doc]; also Sqrt. The latency is a [guess]
constexpr Vector kTranspose{2, 22, true};     // [doc]; per 16 blocks. The latency is a [guess]
constexpr Vector kSelect{1, 44, true};        // [doc], [ge]; after a Duplicate and a barrier, as in its source
constexpr Vector kGather{12, 15, false};      // [ge], [kpp]
constexpr Vector kBlockReduce{1, 17, true};   // [doc], [ge]
constexpr Vector kWholeReduce{7, 20, false};  // [doc], [ge]
constexpr Vector kSort{16, 20, false};        // [doc], [kpp]; per 32 records, sorted or merged
constexpr Vector kGatherMask{2, 14, false};   // [doc], [ge]; per 256 B
constexpr double kGatherMaskStep = 14;        // [kpp]; per repeat step, or in the slower reading per 256 B
constexpr double kShortestVector = 3;         // [kpp]
constexpr int kSinCalls = 31;                 // dependent calls in the library's source
constexpr int kCosCalls = 38;                 // likewise

constexpr double kIssue = 4;            // [add]; scalar time to issue a vector call or a copy
constexpr double kIssueSync = 1;        // [add]; the same for a flag or a barrier
constexpr double kFlag = 20;            // [guess]; from a flag's pipe draining to the waiting pipe starting
constexpr double kScalarAccess = 10;    // [add]; on chip, or a hit in the data cache
constexpr double kCacheMiss = 215;      // [guess]; as long as the shortest load
constexpr double kHostInstruction = 1;  // [guess]; of kernel code, in the slow scalar reading alone
constexpr double kBitCount = 1;         // [doc]
constexpr double kSetRegister = 1;      // [guess]

// A copy holds its pipe for bytes / steadyRate, and is complete no sooner than latency + bytes / burstRate after it
// starts. So the next copy starts before a short one is complete.
struct Path {
  double latency;
  double burstRate;
  double steadyRate;
};

constexpr Path kLoad{215, 77, 46};    // [kpp]
constexpr Path kStore{140, 88, 66};   // [kpp]
constexpr double kShortestCopy = 20;  // [copy 1]; on the pipe
constexpr double kCopyRow = 8;        // [copy 2], which is only an upper bound; on the pipe, for each row

constexpr uint64_t kLineBytes = 512;             // asc-devkit, the guide's page on same-address access
constexpr double kHbmBytesPerCycle = 16.4 * 48;  // [add]; shared evenly by the cores of a launch
constexpr double kMissLatency = 200;             // [add], on one core; added to a load that needs HBM
constexpr double kWriteBackShare = 0.5;          // [add], double-buffered; of a store, while L2 still has room
constexpr double kLineTurn = 0.4;                // [copy 7]; at a line, for each core that uses it at the same time
constexpr double kPartialLineBytes = 64;         // [copy 8]; added to a row that bypasses L2 and is not whole lines

struct FirstLoad {
  double fixed;
  double perCore;
};

constexpr double kKernelStart = 300;            // [ge]
constexpr uint64_t kStartArgumentBytes = 256;   // [guess]; read within that start. Each further line is a cache miss
constexpr FirstLoad kFirstSmallLoad{882, 16};   // [ge]
constexpr FirstLoad kFirstLargeLoad{1575, 33};  // [ge]
constexpr uint64_t kLargeLoadBytes = 25000;     // [ge]
constexpr double kFirstStore = 497;             // [ge]

constexpr double kLaunchGapMicroseconds = 1.2;    // [prof]; between queued launches, the longest of the medians
constexpr double kCoreStartMicroseconds = 0.165;  // [prof]; for each core of a launch. [add] shows 0.5 to 9.5 in all

}  // namespace op_sim::cost
