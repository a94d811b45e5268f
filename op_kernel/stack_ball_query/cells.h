// Tells which points may lie in any of some balls, however far apart those are, at a cost that does not grow with them.
//
// Space is cut into cubes as wide as a ball, and a hash table marks the cubes that the balls touch.
#pragma once

#include "op_kernel/lib/clouds/points.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

class CellTable {
  static constexpr uint32_t kTableBytes = 32 * 1024;
  static constexpr uint32_t kCells = kTableBytes / sizeof(half);
  static constexpr uint32_t kRepeatHalves = kRepeatBytes / sizeof(half);
  static constexpr uint16_t kMark = 0x3C00;  // a float16 of 1
  static constexpr uint32_t kMostSteps = 2;  // from a ball's first cell to its last: 1, but for rounding

  // In bytes of the table. They keep the cells of any plane apart.
  GEOMOPS_DEVICE static constexpr uint32_t StrideOf(uint32_t axis) { return axis == 0 ? 2 : axis == 1 ? 362 : 12014; }

 public:
  static constexpr uint32_t kBytes = kTableBytes + kRepeatBytes;

  GEOMOPS_DEVICE CellTable(TPipe& pipe, float reach, float cellsPerUnit)
      : table_(Allocate<uint16_t>(pipe, kCells)),
        lowBits_(Allocate<int32_t>(pipe, kRepeatFloats)),
        reach_(reach),
        cellsPerUnit_(cellsPerUnit) {
    Duplicate(lowBits_, static_cast<int32_t>(kTableBytes - 1), kRepeatFloats);
  }

  // Forgets all other balls. The scratch holds twice the centres' planes.
  GEOMOPS_DEVICE void Mark(const Points& centers, uint64_t slots, const LocalTensor<float>& scratch) const {
    const uint32_t ends = kAxes * centers.pitch;
    Duplicate(table_, uint16_t{0}, kCells);
    Adds(scratch, centers.planes, -reach_, static_cast<int32_t>(ends));
    Adds(scratch[ends], centers.planes, reach_, static_cast<int32_t>(ends));
    NumberCells(scratch, scratch, 2 * ends);
    Sync<HardEvent::V_S>();
    bool marked = true;
    while (slots != 0 && marked) marked = MarkBall(scratch.ReinterpretCast<uint32_t>(), TakeLowestBit(slots), ends);
    Sync<HardEvent::S_V>();
    if (!marked) Duplicate(table_, kMark, kCells);
  }

  // A bit for each of `count` points, for the caller to wait for. Their planes are read whole, and the scratch
  // is as large.
  GEOMOPS_DEVICE void Find(const LocalTensor<uint8_t>& bits, const Points& points, uint32_t count,
                           const LocalTensor<float>& scratch) const {
    const uint32_t pitch = points.pitch;
    const LocalTensor<int32_t> cells = scratch.ReinterpretCast<int32_t>();
    NumberCells(scratch, points.planes, kAxes * pitch);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {  // these overflow, and only their low bits count
      Muls(cells[axis * pitch], cells[axis * pitch], static_cast<int32_t>(StrideOf(axis)), static_cast<int32_t>(pitch));
    }
    for (uint32_t axis = 1; axis < kAxes; ++axis) {
      PipeBarrier<PIPE_V>();
      Add(cells, cells, cells[axis * pitch], static_cast<int32_t>(pitch));
    }
    WrapAround(cells, pitch);
    const uint32_t lanes = RoundUp(count, kRepeatHalves);
    const LocalTensor<half> marks = scratch[pitch].ReinterpretCast<half>();
    Gather(marks, table_.ReinterpretCast<half>(), cells.ReinterpretCast<uint32_t>(), 0, lanes);
    PipeBarrier<PIPE_V>();
    CompareScalar(bits, marks, static_cast<half>(0.0F), CMPMODE::GT, lanes);
  }

 private:
  // A cell's number is the bits of a float whose last place is worth one cell. Each step is monotonic, so the cell of a
  // point lies between those of its ball's ends, however they are rounded.
  GEOMOPS_DEVICE void NumberCells(const LocalTensor<float>& to, const LocalTensor<float>& from, uint32_t count) const {
    PipeBarrier<PIPE_V>();
    Muls(to, from, cellsPerUnit_, static_cast<int32_t>(count));
    PipeBarrier<PIPE_V>();
    Adds(to, to, 0x1.8p23F, static_cast<int32_t>(count));
  }

  GEOMOPS_DEVICE void WrapAround(const LocalTensor<int32_t>& numbers, uint32_t count) const {
    const LocalTensor<uint16_t> words = numbers.ReinterpretCast<uint16_t>();
    PipeBarrier<PIPE_V>();
    And(words, words, lowBits_.ReinterpretCast<uint16_t>(), kRepeatHalves, count / kRepeatFloats,
        Strides(Dense(), Dense(), SameRow()));
    PipeBarrier<PIPE_V>();
  }

  // False if the ball has too many cells, as it may where the sum above nearly cancels.
  GEOMOPS_DEVICE bool MarkBall(const LocalTensor<uint32_t>& cells, uint32_t slot, uint32_t ends) const {
    uint32_t corner = 0;
    uint32_t sides[kAxes];
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      const uint32_t low = cells.GetValue(axis * ends / kAxes + slot);
      const uint32_t high = cells.GetValue(ends + axis * ends / kAxes + slot);
      const uint32_t steps = Max(low, high) - Min(low, high);
      if (steps > kMostSteps) return false;
      corner += Min(low, high) * StrideOf(axis);
      sides[axis] = steps * StrideOf(axis);
    }
    for (uint32_t z = 0; z <= sides[2]; z += StrideOf(2)) {
      for (uint32_t y = 0; y <= sides[1]; y += StrideOf(1)) {
        for (uint32_t x = 0; x <= sides[0]; x += StrideOf(0)) {
          table_.SetValue((corner + x + y + z) % kTableBytes / sizeof(half), kMark);
        }
      }
    }
    return true;
  }

  LocalTensor<uint16_t> table_;
  LocalTensor<int32_t> lowBits_;
  float reach_;
  float cellsPerUnit_;
};

}  // namespace geomops::kernel
