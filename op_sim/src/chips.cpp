#include "op_sim/src/chips.h"

#include <fnmatch.h>

#include <charconv>

#include "op_sim/src/report.h"
#include "op_sim/src/settings.h"

namespace op_sim {
namespace {

constexpr uint32_t kKiB = 1024;
constexpr uint32_t kMiB = 1024 * kKiB;

constexpr PerFamily<Description> kDescriptions{{
    {Family::kA2, "Atlas A2 and A3", 192 * kKiB, 184 * kKiB, 16 * kMiB, 32, 8, false, true, true},
    {Family::k950, "Ascend 950", 248 * kKiB, 248 * kKiB, 16 * kMiB, 0, 8, false, false, true},
    {Family::k310P, "Ascend 310P", 256 * kKiB, 248 * kKiB, 2 * kMiB, 32, 8, true, false, false},
    {Family::k910A, "Ascend 910A", 256 * kKiB, 248 * kKiB, 2 * kMiB, 32, 4, true, false, false},
    {Family::kKirin, "Kirin", 118 * kKiB, 118 * kKiB, 0, 0, 4, true, false, false},
}};

struct Model {
  const char* names;  // a shell pattern
  uint32_t arch;
  uint32_t aiCores;
  uint32_t vectorCores;
  uint32_t megahertz = 0;
  uint64_t l2Mebibytes = 0;
};

// From the platform files of hicann/runtime.
constexpr Model kModels[] = {
    {"Ascend910B1", 2201, 24, 48, 1850, 192},
    {"Ascend910B2", 2201, 24, 48, 1800, 192},
    {"Ascend910B2C", 2201, 24, 48, 1800, 192},
    {"Ascend910B3", 2201, 20, 40, 1800, 192},
    {"Ascend910B4", 2201, 20, 40, 1500, 96},
    {"Ascend910B4-1", 2201, 20, 40, 1500, 168},
    {"Ascend910_939[12]", 2201, 24, 48, 1850, 192},
    {"Ascend910_938[12]", 2201, 24, 48, 1800, 192},
    {"Ascend910_9372", 2201, 20, 40, 1800, 192},
    {"Ascend910_936[23]", 2201, 20, 40, 1500, 168},
    {"Ascend950PR_950z", 3510, 4, 8},
    {"Ascend950PR_957?*", 3510, 28, 56},
    {"Ascend950PR_958?*", 3510, 32, 64},
    {"Ascend950PR_959?*", 3510, 36, 72},
    {"Ascend950DT_950[xy]", 3510, 8, 16},
    {"Ascend950DT_957?*", 3510, 28, 56},
    {"Ascend950DT_958?*", 3510, 32, 64},
    {"Ascend950DT_95[9A]?*", 3510, 36, 72},
    {"Ascend310P1", 2002, 10, 8},
    {"Ascend310P[357]", 2002, 8, 7},
    {"Ascend910A", 1001, 32, 0},
    {"Ascend910ProA", 1001, 32, 0},
    {"Ascend910PremiumA", 1001, 32, 0},
    {"Ascend910B", 1001, 30, 0},
    {"Ascend910ProB", 1001, 30, 0},
    {"KirinX90", 3003, 1, 1},
    {"Kirin9030", 3113, 1, 1},
};

using Types = uint32_t;

constexpr Types SetOf(Type type) { return 1U << static_cast<uint32_t>(type); }

// A row for each group of calls, and a column for each family. The 950 has more types than these, which are not
// modelled: 8 and 64 bits outside copies and Cast, and integers in Div and the reductions.
constexpr PerFamily<Types> Offered(Op op) {
  constexpr Types kNo = 0;
  constexpr Types kHalf = SetOf(Type::kHalf);
  constexpr Types kBFloat = SetOf(Type::kBFloat16);
  constexpr Types kInt16 = SetOf(Type::kInt16);
  constexpr Types kInt32 = SetOf(Type::kInt32);
  constexpr Types kFloats = kHalf | SetOf(Type::kFloat);
  constexpr Types kSigned = kFloats | kInt16 | kInt32;
  constexpr Types kBits16 = kInt16 | SetOf(Type::kUint16);
  constexpr Types kIntegers = kBits16 | kInt32 | SetOf(Type::kUint32);
  constexpr Types kWords = kFloats | kIntegers;
  constexpr Types kAllWords = kWords | kBFloat;
  constexpr Types kAny = ~kNo;
  switch (op) {
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kMax:
    case Op::kMin:
      return {{kSigned, kAllWords, kSigned, kFloats | kInt32, kSigned}};
    case Op::kAdds:
    case Op::kMuls:
      return {{kSigned, kSigned | kBFloat, kSigned, kFloats, kSigned}};
    case Op::kMaxs:
    case Op::kMins:
      return {{kSigned, kSigned | kBFloat, kSigned, kNo, kSigned}};
    case Op::kLeakyRelu:
    case Op::kSin:
    case Op::kCos:
    case Op::kFloor:
      return {{kFloats, kFloats, kFloats, kNo, kFloats}};
    case Op::kCeil:
    case Op::kCompareToRegister:
      return {{kFloats, kFloats, kFloats, kNo, kNo}};
    case Op::kDiv:
    case Op::kAxpy:
    case Op::kExp:
    case Op::kSqrt:
      return {{kFloats, kFloats, kFloats, kFloats, kFloats}};
    case Op::kAbs:
      return {{kFloats, kSigned, kFloats, kFloats, kFloats}};
    case Op::kRelu:
      return {{kFloats | kInt32, kFloats | kInt32, kFloats | kInt32, kHalf, kFloats | kInt32}};
    case Op::kAddRelu:
    case Op::kSubRelu:
      return {{kFloats | kInt16, kFloats | kInt16, kFloats | kInt16, kNo, kNo}};
    case Op::kAnd:
    case Op::kOr:
    case Op::kNot:
      return {{kBits16, kIntegers, kBits16, kBits16, kBits16}};
    case Op::kShiftLeft:
    case Op::kShiftRight:
      return {{kIntegers, kIntegers, kNo, kNo, kNo}};
    case Op::kDuplicate:
      return {{kAllWords, kAllWords, kWords, kWords, kWords}};
    case Op::kCompare:
      return {{kFloats | kInt32, kAllWords, kFloats, kFloats, kFloats | kInt32}};
    case Op::kCompareScalar:
      return {{kFloats | kInt32, kAllWords, kFloats, kNo, kFloats | kInt32}};
    case Op::kSelect:
      return {{kFloats, kAllWords, kFloats, kNo, kWords}};
    case Op::kSelectByOneRepeat:
      return {{kFloats, kAllWords, kFloats, kFloats, kWords}};
    case Op::kBrcb:
      return {{kAllWords, kAllWords, kWords, kNo, kWords & ~kInt16 & ~kInt32}};
    case Op::kGather:
      return {{kAllWords, kAllWords, kWords, kNo, kNo}};
    case Op::kGatherBlocks:
      return {{kIntegers & ~kSigned, kAllWords, kNo, kNo, kNo}};
    case Op::kInterleave:
      return {{kNo, kAny, kNo, kNo, kNo}};
    case Op::kTranspose:
      return {{kWords, kAllWords, kWords, kHalf | kBits16, kWords}};
    case Op::kCreateVecIndex:
      return {{kSigned, kSigned, kSigned, kNo, kNo}};
    case Op::kReduce:
      return {{kFloats, kFloats, kFloats, kHalf, kFloats}};
    case Op::kSumPairs:
      return {{kFloats, kFloats, kFloats, kHalf, kNo}};
    case Op::kSortScores:
      return {{kFloats, kFloats, kNo, kNo, kNo}};
    case Op::kSortProposals:
      return {{kNo, kNo, kFloats, kHalf, kNo}};
    case Op::kMergedCounts:
    case Op::kStaticTensors:
      return {{kAny, kAny, kAny, kNo, kNo}};
    case Op::kCopy:
      return {{kAny, kAny, ~kBFloat, ~kBFloat, ~kBFloat}};
    case Op::kCopyOnChip:
      return {{kAny, kAny, ~kBFloat, ~kBFloat, kNo}};
    case Op::kCopyPadded:
    case Op::kScalarBFloat16:
      return {{kAny, kAny, kNo, kNo, kNo}};
    case Op::kAtomicAdd:
      return {{kSigned | kBFloat, kSigned | kBFloat, kFloats | kInt16, kFloats & ~kHalf, kNo}};
    case Op::kCountBits:
    case Op::kCountingMask:
    case Op::kCleanDataCache:
      return {{kAny, kAny, kAny, kNo, kAny}};
  }
  return {};
}

uint32_t ParseCores(const std::string& text) {
  uint32_t cores = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, cores).ptr != end || cores < 1 || cores > kMostBlocks) {
    FailSetting("GEOMOPS_SIM_CORES", text, Text("a whole number from 1 to ", kMostBlocks));
  }
  return cores;
}

}  // namespace

const Description& Describe(uint32_t arch) {
  if (arch == 2201) return kDescriptions[Family::kA2];
  if (arch == 3510) return kDescriptions[Family::k950];
  if (arch == 2002) return kDescriptions[Family::k310P];
  return kDescriptions[arch == 1001 ? Family::k910A : Family::kKirin];
}

void CheckOffered(const Description& chip, Op op) {
  if (Offered(op)[chip.family] == 0) Fail("unsupported call", "it is missing on ", chip.name);
}

void CheckOffered(const Description& chip, Op op, Type type) {
  if ((Offered(op)[chip.family] & SetOf(type)) != 0) return;
  CheckOffered(chip, op);
  Fail("unsupported type", "on ", chip.name, " this call does not take ", type);
}

Chip CurrentChip() {
  const std::string name = Setting("GEOMOPS_SIM_SOC", "Ascend910B2");
  for (const Model& model : kModels) {
    if (fnmatch(model.names, name.c_str(), 0) != 0) continue;
    Chip chip{name, model.arch, model.aiCores, model.vectorCores, model.megahertz, model.l2Mebibytes << 20};
    const Family family = Describe(chip.arch).family;
    const std::string cores = Setting("GEOMOPS_SIM_CORES", "");
    if (cores.empty()) return chip;
    if (family != Family::kA2 && family != Family::k950) chip.aiCores = ParseCores(cores);
    if (family != Family::k310P && family != Family::k910A) chip.vectorCores = ParseCores(cores);
    return chip;
  }
  FailSetting("GEOMOPS_SIM_SOC", name,
              "a chip's name: Ascend910B1 to Ascend910B4, an A3 such as Ascend910_9391, a 950 such as Ascend950PR_9579 "
              "or Ascend950DT_9581, Ascend310P1, Ascend310P3, Ascend910A, KirinX90 or Kirin9030");
}

}  // namespace op_sim
