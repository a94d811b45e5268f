// The table of a submanifold convolution, whose outputs are its inputs.
#pragma once

#include "op_kernel/voxels/runs.h"

namespace geomops::kernel {

// Outputs are taken in sorted order, so the inputs that a tile of them reads in one slice of the kernel are a short
// stretch of that order. The scalar pipe finds the stretch, and then each lane makes a binary search of it.
class TableSearcher {
  static constexpr uint32_t kOutputs = 256;            // of a tile
  static constexpr uint32_t kBatch = 9;                // positions that are searched for together
  static constexpr uint32_t kKnown = 2 * kListedRows;  // inputs that are searched together
  static constexpr uint32_t kLanes = kBatch * kOutputs;
  static constexpr uint32_t kQueryPitch = kLanes + kBankSkewFloats;
  static constexpr int32_t kColumnBits = 5;
  static constexpr uint32_t kColumns = 1U << kColumnBits;  // of the table, that are stored together
  static constexpr uint32_t kTurnedRows = 32;
  static_assert(kColumns * kOutputs <= kCellColumns * kQueryPitch);

 public:
  GEOMOPS_DEVICE TableSearcher(TPipe& pipe, GM_ADDR workspace, const VoxelTableTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        queries_(pipe),
        search_(pipe),
        columns_(Allocate<int32_t>(pipe, kColumns * kOutputs)),
        known_(pipe),
        outputs_(pipe),
        reader_(pipe),
        offsets_(Allocate<int32_t>(pipe, kTurnedRows * kColumns)),
        found_(Allocate<uint8_t>(pipe, kLanes / 8)),
        digits_(ReadDigits(workspace, tiling.runs.list, columns_)),
        inputs_(ReadCount(workspace + tiling.runs.length, 0)) {
    // With these margins, a query beyond an edge never has the digits of an input in the next line or cloud.
    for (uint32_t axis = 0; axis < 3; ++axis) digits_.extents[axis + 1] += tiling.window.axes[axis].padding;
  }

  GEOMOPS_DEVICE void Run(GM_ADDR cells, GM_ADDR table, GM_ADDR count) {
    const Part part(inputs_);
    if (GetBlockIdx() == 0) StoreNumbers(count, columns_, 2, tiling_.runs.list.rows);
    CopyCells(cells);
    Duplicate(outputs_.All(), 0, kCellColumns * kOutputs);
    for (first_ = part.begin; first_ < part.end; first_ += count_) {
      count_ = CeilDiv(part.end - first_, CeilDiv(part.end - first_, kOutputs));
      pitch_ = RoundUp(count_, kBlockFloats);
      reader_.Read(outputs_.All(), kOutputs, Sorted(), first_, count_);
      LoadWords(Targets(), workspace_ + tiling_.runs.rows, first_, count_);
      FillRowOffsets(offsets_, kTurnedRows * kColumns, kColumnBits, kFloatBytes,
                     static_cast<int32_t>(pitch_ * kFloatBytes), search_[0]);
      MakeRows(table);
    }
  }

 private:
  GEOMOPS_DEVICE GM_ADDR Sorted() const { return workspace_ + tiling_.runs.sorted; }
  GEOMOPS_DEVICE Words Targets() const { return outputs_[kCellColumns]; }  // the tile's rows in the results

  // In the list only the cloud tells that a cell is left out. In the result all four numbers are -1.
  GEOMOPS_DEVICE void CopyCells(GM_ADDR cells) const {
    constexpr uint32_t kCells = kLanes / kCellColumns;
    const Part part(static_cast<uint32_t>(Min<int64_t>(tiling_.room, tiling_.runs.list.rows)));
    FillRowOffsets(search_[0], kLanes, kCellColumnBits, kCellBytes, 0, search_[1]);
    for (uint32_t first = part.begin; first < part.end; first += kCells) {
      const uint32_t words = Min(part.end - first, kCells) * kCellColumns;
      const Chain chain(words);
      Drain();
      LoadWords(search_[2], workspace_ + tiling_.runs.list.cells, int64_t{first} * kCellColumns, words);
      Drain();
      chain.Pick(search_[1], search_[2], search_[0]);
      chain.VoidWhereNegative(search_[2], search_[1]);
      Drain();
      StoreWords(cells, int64_t{first} * kCellColumns, search_[2], words);
    }
  }

  GEOMOPS_DEVICE void MakeRows(GM_ADDR table) const {
    const WindowAxis* axes = tiling_.window.axes;
    const Cell lowest = CellAt(Sorted(), first_);
    const Cell beyond = After(first_ + count_ - 1);
    const auto positions = static_cast<uint32_t>(tiling_.window.Positions());
    const auto slice = static_cast<uint32_t>(axes[1].size * axes[2].size);
    for (uint32_t position = 0, held = 0; position < positions;) {
      const uint32_t batch = Min(slice - position % slice, kBatch);
      const uint32_t begin = CountBelow(Shifted(lowest, position), 0, inputs_);
      const uint32_t end = CountBelow(Shifted(beyond, position + batch - 1), begin, inputs_);
      const Chain chain(batch * pitch_);
      if (held == 0) Drain();  // the last store reads where the queries go
      Duplicate(columns_[held * pitch_], -1, chain.Next());
      if (begin < end) MakeQueries(chain, position, batch);
      for (uint32_t at = begin; at < end;) {
        const uint32_t stop = Min(at + kKnown, end);
        Search(batch * pitch_, columns_[held * pitch_], at, stop - at);
        at = stop < end ? CountBelow(After(stop - 1), stop, end) : end;  // of equal cells, only the first is read
      }
      position += batch;
      held += batch;
      if (position < positions && held + kBatch <= kColumns) continue;
      Store(table + (position - held) * sizeof(int32_t), positions, held);
      held = 0;
    }
  }

  // Turns the columns that are held into rows, each of which goes to its output's place.
  GEOMOPS_DEVICE void Store(GM_ADDR to, uint32_t toPitch, uint32_t held) const {
    const Words rows = queries_.All();
    for (uint32_t i = 0; i < count_; i += kTurnedRows) {
      Chain(Min(count_ - i, kTurnedRows) * kColumns).Pick(rows[i * kColumns], columns_, offsets_, i * kFloatBytes);
    }
    Drain();
    for (uint32_t i = 0; i < count_; ++i) {
      const int64_t target = Targets().GetValue(i);
      if (target < tiling_.room) StoreWords(to, target * toPitch, rows[i * kColumns], held);
    }
  }

  GEOMOPS_DEVICE Cell Shifted(Cell cell, uint32_t position) const {
    auto rest = static_cast<int32_t>(position);
#pragma GCC unroll 1
    for (uint32_t column = kCellColumns - 1; column > 0; --column) {
      const WindowAxis& axis = tiling_.window.axes[column - 1];
      cell.at[column] += axis.Shift(rest % axis.size);
      rest /= axis.size;
    }
    return cell;
  }

  // The least cell after an input.
  GEOMOPS_DEVICE Cell After(uint32_t input) const {
    Cell cell = CellAt(Sorted(), input);
    ++cell.at[kCellColumns - 1];
    return cell;
  }

  // How many inputs come before a cell, if that is from `least` to `most`.
  GEOMOPS_DEVICE uint32_t CountBelow(const Cell& cell, uint32_t least, uint32_t most) const {
    while (least < most) {
      const uint32_t middle = (least + most) / 2;
      if (IsBefore(CellAt(Sorted(), middle), cell)) {
        least = middle + 1;
      } else {
        most = middle;
      }
    }
    return least;
  }

  GEOMOPS_DEVICE void MakeQueries(const Chain& chain, uint32_t position, uint32_t batch) const {
    for (uint32_t i = 0; i < batch; ++i) {
      const Cell shift = Shifted({}, position + i);
#pragma GCC unroll 1
      for (uint32_t column = 0; column < kCellColumns; ++column) {
        Adds(queries_[column][i * pitch_], outputs_[column], shift.at[column], static_cast<int32_t>(pitch_));
      }
    }
    PackDigits(chain, queries_.All(), kQueryPitch, digits_);
  }

  // Where one of `size` inputs from `first` on is wanted, `rows` gets its row.
  GEOMOPS_DEVICE void Search(uint32_t lanes, const Words& rows, uint32_t first, uint32_t size) const {
    const Chain chain(lanes);
    const Words places = search_[0];  // in bytes
    const Words order = search_[1];
    const Words knownRows = known_[kCellColumns];
    for (uint32_t done = 0; done < size; done += kListedRows) {
      reader_.Read(known_.All()[done], kKnown, Sorted(), first + done, Min(size - done, kListedRows));
    }
    LoadWords(knownRows, workspace_ + tiling_.runs.rows, first, size);
    Sync<HardEvent::MTE2_V>();
    PackDigits(Chain(size), known_.All(), kKnown, digits_);
    Duplicate(places, 0, chain.Next());
    for (;; size -= size / 2) {
      CompareDigits(chain, order, places, Max(size / 2, 1U) - 1);
      if (size == 1) break;
      ShiftRight(order, order, 31, chain.Next());
      Muls(order, order, -static_cast<int32_t>(size / 2 * kFloatBytes), chain.Next());
      Add(places, places, order, chain.Next());
    }
    CompareScalar(found_, order, 0, CMPMODE::EQ, Chain(RoundUp(lanes, kRepeatFloats)).Next());
    chain.Pick(order, knownRows, places);
    const LocalTensor<float> bits = rows.ReinterpretCast<float>();
    Select(bits, found_, order.ReinterpretCast<float>(), bits, SELMODE::VSEL_TENSOR_TENSOR_MODE, chain.Next());
  }

  // Gets the sign of the input that is `ahead` of each place, less its query.
  GEOMOPS_DEVICE void CompareDigits(const Chain& chain, const Words& order, const Words& places, uint32_t ahead) const {
    bool leading = true;
    for (uint64_t ends = digits_.Ends(); ends != 0; leading = false) {
      const uint32_t column = TakeLowestBit(ends);
      const Words difference = leading ? order : search_[2];
      chain.Pick(difference, known_[column], places, ahead * kFloatBytes);
      Sub(difference, difference, queries_[column], chain.Next());
      if (leading) continue;
      chain.Clamp(order, -1, 1);
      chain.Clamp(difference, -1, 1);
      Add(difference, difference, order, chain.Next());
      Add(order, order, difference, chain.Next());
    }
  }

  const VoxelTableTiling& tiling_;
  GM_ADDR workspace_;
  PlaneSet<int32_t, kCellColumns, kQueryPitch> queries_;
  PlaneSet<int32_t, 3, kQueryPitch> search_;
  Words columns_;
  PlaneSet<int32_t, kCellColumns + 1, kKnown> known_;
  PlaneSet<int32_t, kCellColumns + 1, kOutputs> outputs_;
  CellReader reader_;
  Words offsets_;
  LocalTensor<uint8_t> found_;
  Digits digits_;
  uint32_t inputs_;
  uint32_t pitch_ = 0;  // lanes for each position
  uint32_t first_ = 0;  // of the tile
  uint32_t count_ = 0;
};

}  // namespace geomops::kernel
