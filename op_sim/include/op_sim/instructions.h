// The simulated core's instructions, free of templates: what the Ascend C headers call. Each may throw a Fault.
#pragma once

#include <cstdint>

namespace AscendC {

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

}  // namespace AscendC

namespace op_sim {

constexpr uint32_t kBlockBytes = 32;
constexpr uint32_t kRepeatBlocks = 8;
constexpr uint32_t kRepeatBytes = kRepeatBlocks * kBlockBytes;
constexpr uint32_t kMergeLists = 4;
constexpr uint32_t kTransposedBlocks = 16;
constexpr uint64_t kUbAddress = 0x7B7B7B7B7000;  // like a host's

struct Site {
  const char* file;
  int line;
};

// As a default argument, the caller's place.
constexpr Site Here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) { return {file, line}; }

struct Call {
  const char* name;
  Site site;
};

enum class Pipe : uint8_t { kS, kV, kMte2, kMte3 };
enum class Type : uint8_t { kInt8, kUint8, kInt16, kUint16, kHalf, kBFloat16, kInt32, kUint32, kFloat, kInt64 };

// What a chip may have or lack. The element-wise ones carry the names of their calls.
enum class Op : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,
  kMin,
  kAddRelu,
  kSubRelu,
  kAnd,
  kOr,
  kAdds,
  kMuls,
  kMaxs,
  kMins,
  kLeakyRelu,
  kAxpy,
  kShiftLeft,
  kShiftRight,
  kAbs,
  kRelu,
  kNot,
  kExp,
  kSqrt,
  kSin,
  kCos,
  kFloor,
  kCeil,
  kDuplicate,
  kCompare,
  kCompareScalar,
  kCompareToRegister,
  kSelect,
  kSelectByOneRepeat,
  kBrcb,
  kGather,
  kGatherBlocks,
  kInterleave,
  kTranspose,
  kCreateVecIndex,
  kReduce,
  kSumPairs,
  kSortScores,
  kSortProposals,
  kMergedCounts,
  kCopy,
  kCopyOnChip,
  kCopyPadded,
  kAtomicAdd,
  kCountingMask,
  kStaticTensors,
  kScalarBFloat16,
  kCountBits,
  kCleanDataCache
};

// For a call that is made of other instructions, or of none.
void Require(const Call& call, Op op, Type type);

// Bytes of the Unified Buffer.
struct Local {
  uint64_t begin = 0;
  uint64_t end = 0;
  int32_t queueBuffer = -1;
  uint32_t hiddenBytes = 0;  // at the end, which SetSize took out of GetSize
};

// The base picks the allocation, so that an offset cannot stray into another.
struct Global {
  uintptr_t base = 0;
  uint64_t offset = 0;
  bool bypassesL2 = false;
};

// Identity and synchronisation

struct Event {
  Pipe from;
  Pipe to;
};

uint32_t BlockIndex();
uint32_t BlockCount();
void SetFlag(const Call& call, Event event, int32_t id);
void WaitFlag(const Call& call, Event event, int32_t id);
void Barrier(const Call& call, Pipe pipe);
void BarrierAll(const Call& call);
int8_t FetchEventId(const Call& call, Event event);
int8_t AllocEventId(const Call& call, Event event);
void ReleaseEventId(const Call& call, Event event, int32_t id);
[[noreturn]] void FailAssertion(Site site, const char* condition);
[[noreturn]] void FailNotModelled(const Call& call, const char* what);
[[noreturn]] void FailWrapped(Site site, int64_t value, uint32_t bits);

// The core's registers, and its other services

void InitState(const Call& call);
void SetMaskMode(const Call& call, bool counts);
void SetMask(const Call& call, uint64_t high, uint64_t low);
void SetLeadingMask(const Call& call, Type type, int32_t lanes);
void StartAtomicAdd(const Call& call, Type type);
void StopAtomicAdd(const Call& call);
void SetPadValue(const Call& call, Type type, uint64_t value);
int64_t InstructionsIssued(const Call& call);
uintptr_t UserWorkspace(const Call& call, uintptr_t workspace);
void Print(const char* format, ...);

// TPipe and its queues. A queue is a number, negative before InitQueue.

struct QueueState {
  int32_t queued;
  int32_t idle;
};

void OpenPipe(const Call& call, void* pipe);
void ResetPipe(const Call& call);
void ClosePipe(const Call& call);
void* CurrentPipe(const Call& call);
Local InitBuffer(const Call& call, uint32_t bytes);
// From a value of GetPhyAddr to the end of its buffer, or of the usable memory if no TPipe handed it out.
Local BufferAt(const Call& call, uint64_t address);
void OpenAllocator(const Call& call);
Local AllocateStatic(const Call& call, uint64_t begin, uint64_t bytes);
Local Resize(const Call& call, const Local& tensor, uint64_t bytes);
Local Slice(const Call& call, const Local& buffer, uint64_t offset, uint64_t bytes);
int32_t InitQueue(const Call& call, Event filled, int32_t depth, uint32_t buffers, uint32_t bytes);
Local AllocTensor(const Call& call, int32_t queue);
void EnQue(const Call& call, int32_t queue, const Local& tensor);
Local DeQue(const Call& call, int32_t queue);
void FreeTensor(const Call& call, int32_t queue, const Local& tensor);
QueueState InspectQueue(const Call& call, int32_t queue);

// The scalar pipe. Values travel in the low bytes of a word.

uint64_t GetValue(const Call& call, const Local& at, Type type);
void SetValue(const Call& call, const Local& at, Type type, uint64_t value);
uint64_t GetValue(const Call& call, const Global& at, Type type);
void SetValue(const Call& call, const Global& at, Type type, uint64_t value);
void CleanDataCache(const Call& call, const Global& at, bool everyLine);
void CountBitInstruction(const Call& call);

// Copies. Gaps are in bytes, and on chip they start at the next block.

struct Rows {
  uint32_t count;
  uint64_t bytes;
  uint64_t srcGap;
  uint64_t dstGap;
  Type type;
  bool wholeBlocks;  // DataCopy, not DataCopyPad
};

struct Padding {
  bool hasValue = false;
  uint32_t left = 0;
  uint32_t right = 0;
  uint64_t value = 0;
};

void CopyRows(const Call& call, const Local& dst, const Global& src, const Rows& rows, const Padding& padding = {});
void CopyRows(const Call& call, const Global& dst, const Local& src, const Rows& rows);
void CopyRows(const Call& call, const Local& dst, const Local& src, const Rows& rows);

// The vector pipe

// The lanes of a call: `count` in a row, or in each repeat the first `count` or those of a bit mask.
struct Lanes {
  int64_t count = 0;
  const uint64_t* bits = nullptr;
  bool repeated = false;
  int64_t repeats = 0;
  bool setsMask = true;  // if not, the mask register stands for `count` and `bits`
};

// Strides are in blocks, and count only where the lanes are repeated.
struct Operand {
  Local tensor;
  uint32_t blockStride = 1;
  uint32_t repeatStride = kRepeatBlocks;
};

// A second source: a tensor, or one value for every lane.
struct Source {
  const Operand* operand = nullptr;
  uint64_t scalar = 0;
};

// All but the first are the 950's. A flushed result has subnormal operands and results replaced by zero.
enum class Precision : uint8_t { kDefault, kOneUlp, kOneUlpFlushed, kExact, kExactFlushed };

void Elementwise(const Call& call, Op op, Type type, const Lanes& lanes, const Operand& dst, const Operand& src0,
                 const Source& src1, Precision precision = Precision::kDefault);
// Sin, Cos, Floor and Ceil. Without `scratch` they use the rest of the Unified Buffer.
void Function(const Call& call, Op op, Type type, uint32_t count, const Local& dst, const Local& src,
              const Local* scratch, bool mayRuinSource);
void Duplicate(const Call& call, Type type, const Lanes& lanes, const Operand& dst, uint64_t value);
void Cast(const Call& call, Type to, Type from, AscendC::RoundMode mode, const Lanes& lanes, const Operand& dst,
          const Operand& src);
void Compare(const Call& call, AscendC::CMPMODE mode, Type type, const Lanes& lanes, const Operand& bits,
             const Operand& src0, const Source& src1);
void CompareToRegister(const Call& call, AscendC::CMPMODE mode, Type type, const Lanes& lanes, const Operand& src0,
                       const Operand& src1);
void StoreCompareRegister(const Call& call, const Local& dst);
void Select(const Call& call, AscendC::SELMODE mode, Type type, const Lanes& lanes, const Operand& dst,
            const Local& bits, const Operand& src0, const Source& src1);
void Brcb(const Call& call, Type type, uint32_t repeats, const Operand& dst, const Local& src);
void Gather(const Call& call, Type type, const Lanes& lanes, const Operand& dst, const Local& src, const Local& offsets,
            uint32_t base);
void GatherBlocks(const Call& call, Type type, uint32_t repeats, const Operand& dst, const Local& src,
                  const Local& offsets);
// Takes both pairs of tensors as one row of twice `count` elements each. `apart` is the inverse.
void Interleave(const Call& call, Type type, int32_t count, const Local (&dst)[2], const Local (&src)[2], bool apart);
// Each repeat takes a block from every operand. Those of `src` are a matrix's rows, and those of `dst` get its columns.
void Transpose(const Call& call, Type type, uint32_t repeats, const Operand (&dst)[kTransposedBlocks],
               const Operand (&src)[kTransposedBlocks], bool listsTensors);
// `count` matters only if `counted`. `pattern` is a tensor of bits or the number of a fixed pattern.
// Returns how many elements were kept.
uint64_t GatherMask(const Call& call, Type type, bool counted, uint32_t count, uint32_t repeats, const Local& dst,
                    const Operand& src, const Source& pattern);
void WholeReduce(const Call& call, Op op, Type type, AscendC::ReduceOrder order, const Lanes& lanes, const Operand& dst,
                 const Operand& src);
void BlockReduce(const Call& call, Op op, Type type, const Lanes& lanes, const Operand& dst, const Operand& src);
void SumPairs(const Call& call, Type type, const Lanes& lanes, const Operand& dst, const Operand& src);

// Sorting. `op` is kSortScores or kSortProposals, the two forms of record.

constexpr uint32_t kScoreRecordBytes = 8;
constexpr uint32_t kProposalFields = 8;
constexpr uint32_t kProposalScore = 4;
constexpr uint32_t kProposalLabel = 5;

struct Merge {
  Local lists[kMergeLists];
  uint32_t lengths[kMergeLists];
  uint32_t validBits;
  uint32_t repeats;
  bool stopWhenExhausted;
};

// The form that the running chip sorts.
Op SortOfChip(const Call& call);
void Sort32(const Call& call, Type type, const Local& dst, const Local& scores, const Local& indices, int32_t repeats);
void Sort16(const Call& call, Type type, const Local& dst, const Local& proposals, int32_t repeats);
// Copies 16 elements a repeat into, or out of, one field of as many proposals.
void MoveField(const Call& call, Type type, const Local& proposals, int32_t field, const Local& elements,
               int32_t repeats, bool into);
// Turns the sorted groups that Sort32 or Sort16 left in `sorted` into one list.
void MergeGroups(const Call& call, Op op, Type type, const Local& sorted, const Local& scratch, int32_t groups);
void MergeSort(const Call& call, Op op, Type type, const Local& dst, const Merge& merge);
// How many records the last merge took from `list`.
uint16_t MergedCount(const Call& call, uint32_t list);

}  // namespace op_sim
