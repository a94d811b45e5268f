// Reductions of each repeat, each block and each pair.
#include <cmath>

#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

using AscendC::ReduceOrder;

struct Result {
  float value;
  uint32_t lane;
};

class Reducer {
 public:
  Reducer(Core& core, Op op, Type type, const Footprint& from)
      : core_(core), op_(op), type_(type), from_(from), values_(core.memory.Read(from)) {
    CheckFinite(core, "src", type, values_, from.bytes / BytesOf(type));
  }

  bool HasGarbage() const { return values_.shadow != nullptr; }

  bool IsGarbage(uint64_t repeat, uint32_t first, uint32_t end) const {
    const uint64_t bytes = BytesOf(type_);
    return AnyUndefined(values_, repeat * from_.rowBytes + first * bytes, (end - first) * bytes);
  }

  Result Reduce(uint64_t repeat, uint32_t first, uint32_t end) const {
    const uint8_t* row = values_.data + repeat * from_.rowBytes;
    return op_ == Op::kAdd ? Result{Sum(row, first, end), 0} : Extreme(row, first, end);
  }

  // The value as it is stored.
  uint32_t Bits(float value) const { return type_ == Type::kHalf ? FloatToHalf(value) : BitCast<uint32_t>(value); }

 private:
  // A tree of pairs. Lanes that the mask skips are zeros.
  float Sum(const uint8_t* row, uint32_t first, uint32_t end) const {
    std::array<float, kRepeatBytes / 2> terms{};
    for (uint32_t lane = first; lane < end; ++lane) terms[lane - first] = FloatAt(row, type_, lane);
    for (size_t step = 1; step < end - first; step *= 2) {
      for (size_t i = 0; i < end - first; i += 2 * step) {
        uint32_t sum = Bits(terms[i] + terms[i + step]);
        Saturate(core_, type_, reinterpret_cast<uint8_t*>(&sum), 1);
        terms[i] = FloatAt(reinterpret_cast<uint8_t*>(&sum), type_);
      }
    }
    return terms[0];
  }

  Result Extreme(const uint8_t* row, uint32_t first, uint32_t end) const {
    while (!from_.HasLane(first)) ++first;
    Result best{FloatAt(row, type_, first), first};
    for (uint32_t lane = first + 1; lane < end && !std::isnan(best.value); ++lane) {
      if (!from_.HasLane(lane)) continue;
      const float value = FloatAt(row, type_, lane);
      const float winner = op_ == Op::kMax ? ChipMax(best.value, value) : ChipMin(best.value, value);
      best = {winner, winner == best.value ? best.lane : lane};
    }
    return best;
  }

  const Core& core_;
  Op op_;
  Type type_;
  Footprint from_;
  Values values_;
};

float Identity(Op op) {
  if (op == Op::kAdd) return 0;
  return op == Op::kMax ? -INFINITY : INFINITY;
}

void CheckOrder(const Core& core, ReduceOrder order) {
  if (core.Is(Family::kA2) || core.Is(Family::k950) || order == ReduceOrder::ORDER_VALUE_INDEX) return;
  if (order == ReduceOrder::ORDER_INDEX_VALUE && !core.Is(Family::k910A)) return;
  Fail("unsupported call", "this ReduceOrder is missing on ", core.Chip().name);
}

// A result for each `width` lanes. A group with no active lane keeps its old result if `skips`. Otherwise the 950
// overwrites it, and another chip may.
void ReduceGroups(Core& core, Op op, Type type, uint32_t width, bool skips, const Lanes& lanes, const Operand& dst,
                  const Operand& src) {
  const uint32_t bytes = BytesOf(type);
  const LaneSet set(core, lanes, bytes);
  if (core.IsEmpty(set.Count())) return;
  const Footprint from = set.Source(core, "src", src, bytes);
  const uint32_t fullRow = kRepeatBytes / width;
  const auto groupsIn = [&](uint64_t row) { return skips ? DivideUp(set.InRow(row), width) : fullRow / bytes; };
  Footprint shape = Footprint::Rows(set.Rows() - 1, groupsIn(0) * bytes, uint64_t{dst.repeatStride} * fullRow);
  shape.bytes += groupsIn(set.Rows() - 1) * bytes;
  shape.laneBytes = skips ? from.laneBytes : 0;
  for (uint32_t lane = 0; lane < set.PerRow(); ++lane) shape.mask[0] |= uint64_t{from.HasLane(lane)} << (lane / width);
  const Footprint to = core.Place("dst", dst.tensor, shape, std::min(fullRow, kBlockBytes));
  CheckOverlap(to, from);
  core.IssueVector(cost::kBlockReduce, to, {from});

  const Reducer reducer(core, op, type, from);
  uint8_t* out = core.memory.Scratch(to.bytes, kGarbage);
  uint8_t* shadow = core.memory.Scratch(to.bytes, kUndefined);
  for (uint64_t repeat = 0; repeat < set.Rows(); ++repeat) {
    for (uint32_t group = 0, groups = groupsIn(repeat); group < groups; ++group) {
      const uint32_t first = group * width;
      const uint32_t end = std::min<uint32_t>(first + width, set.InRow(repeat));
      const bool active = first < end && ((to.mask[0] >> group) & 1) != 0;
      if (!active && !core.Is(Family::k950)) continue;
      const uint32_t word = reducer.Bits(active ? reducer.Reduce(repeat, first, end).value : Identity(op));
      const uint64_t at = repeat * to.rowBytes + group * bytes;
      std::memcpy(out + at, &word, bytes);
      std::memset(shadow + at, active && reducer.IsGarbage(repeat, first, end) ? kUndefined : 0, bytes);
    }
  }
  core.memory.Write(to, {out, skips && !reducer.HasGarbage() ? nullptr : shadow});
}

}  // namespace

void WholeReduce(const Call& call, Op op, Type type, ReduceOrder order, const Lanes& lanes, const Operand& dst,
                 const Operand& src) {
  Core& core = Core::Begin(call, Op::kReduce, type);
  const uint32_t bytes = BytesOf(type);
  const LaneSet set(core, lanes, bytes);
  if (core.IsEmpty(set.Count())) return;
  if (op == Op::kAdd) {
    order = ReduceOrder::ORDER_ONLY_VALUE;
  } else {
    CheckOrder(core, order);
  }
  uint32_t resultBytes = 2 * bytes;
  if (order == ReduceOrder::ORDER_ONLY_VALUE) resultBytes = bytes;
  if (order == ReduceOrder::ORDER_ONLY_INDEX) resultBytes = sizeof(uint32_t);
  const Footprint shape = Footprint::Rows(set.Rows(), resultBytes, uint64_t{dst.repeatStride} * resultBytes);
  const Footprint to = core.Place("dst", dst.tensor, shape, resultBytes);
  const Footprint from = set.Source(core, "src", src, bytes);
  CheckOverlap(to, from);
  core.IssueVector(cost::kWholeReduce, to, {from});

  const Reducer reducer(core, op, type, from);
  uint8_t* out = core.memory.Scratch(to.bytes);
  uint8_t* shadow = core.memory.Scratch(to.bytes);
  const bool indexFirst = order == ReduceOrder::ORDER_INDEX_VALUE || order == ReduceOrder::ORDER_ONLY_INDEX;
  for (uint64_t repeat = 0; repeat < set.Rows(); ++repeat) {
    const Result result = reducer.Reduce(repeat, 0, set.InRow(repeat));
    uint64_t low = reducer.Bits(result.value);
    uint64_t high = result.lane;
    if (indexFirst) std::swap(low, high);
    const uint64_t word = order == ReduceOrder::ORDER_ONLY_INDEX ? low : low | high << (8 * bytes);
    std::memcpy(out + repeat * resultBytes, &word, resultBytes);
    std::memset(shadow + repeat * resultBytes, reducer.IsGarbage(repeat, 0, set.InRow(repeat)) ? kUndefined : 0,
                resultBytes);
  }
  core.memory.Write(to, {out, reducer.HasGarbage() ? shadow : nullptr});
}

void BlockReduce(const Call& call, Op op, Type type, const Lanes& lanes, const Operand& dst, const Operand& src) {
  Core& core = Core::Begin(call, Op::kReduce, type);
  ReduceGroups(core, op, type, kBlockBytes / BytesOf(type), core.Is(Family::kA2), lanes, dst, src);
}

void SumPairs(const Call& call, Type type, const Lanes& lanes, const Operand& dst, const Operand& src) {
  Core& core = Core::Begin(call, Op::kSumPairs, type);
  ReduceGroups(core, Op::kAdd, type, 2, core.Is(Family::kA2) || core.Is(Family::k310P), lanes, dst, src);
}

}  // namespace op_sim
