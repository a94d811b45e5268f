// Lists the outputs that each input reaches, and finds the input under each position of each output.
#pragma once

#include "op_kernel/voxels/runs.h"

namespace geomops::kernel {

// An input has a slot for each output that it may reach. Along an axis, slot s is for the s-th period of positions.
class ReachLister {
 public:
  GEOMOPS_DEVICE ReachLister(TPipe& pipe, GM_ADDR workspace, const ReachTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        writer_(pipe, workspace, tiling.to),
        reader_(pipe),
        inputs_(pipe),
        spare_(pipe) {}

  GEOMOPS_DEVICE void Run() const {
    const ConvolutionWindow& window = tiling_.window;
    const int32_t slots = window.Reach();
    const Part part(tiling_.from.rows);
    for (uint32_t first = part.begin; first < part.end; first += kListedRows) {
      const uint32_t count = Min(part.end - first, kListedRows);
      const Chain chain(count);
      reader_.Read(inputs_.All(), kListedRows, workspace_ + tiling_.from.cells, first, count);
      for (int32_t slot = 0; slot < slots; ++slot) {
        Adds(writer_[0], inputs_[0], 0, chain.Next());
        int32_t rest = slot;
#pragma GCC unroll 1
        for (uint32_t column = kCellColumns - 1; column > 0; --column) {
          const WindowAxis& axis = window.axes[column - 1];
          const int32_t own = rest % axis.Reach();
          Reach(chain, writer_[column], inputs_[column], axis, own);
          if (own > 0) break;  // the slower axes are as for the slot before
          rest /= axis.Reach();
        }
        writer_.Write(first * slots + slot * count, count);
      }
    }
    writer_.Finish();
  }

 private:
  GEOMOPS_DEVICE void Reach(const Chain& chain, const Words& outputs, const Words& inputs, const WindowAxis& axis,
                            int32_t slot) const {
    const Words offsets = spare_[0];
    const Words steps = spare_[1];
    const LocalTensor<float> quotients = spare_[2].ReinterpretCast<float>();
    Duplicate(outputs, -1, chain.Next());
    for (int32_t position = slot * axis.period; position < Min(axis.size, (slot + 1) * axis.period); ++position) {
      Adds(offsets, inputs, -axis.Shift(position), chain.Next());
      IntegersToFloats(quotients, offsets, chain.Next());
      Muls(quotients, quotients, 1.0F / static_cast<float>(axis.stride), chain.Next());
      Cast(steps, quotients, RoundMode::CAST_RINT, chain.Next());
      Muls(spare_[2], steps, axis.stride, chain.Next());
      Sub(offsets, offsets, spare_[2], chain.Next());
      chain.VoidUnlessZero(steps, offsets, spare_[2]);
      AscendC::Max(outputs, outputs, steps, chain.Next());
    }
    chain.VoidOutside(outputs, axis.outputs, steps);
  }

  const ReachTiling& tiling_;
  GM_ADDR workspace_;
  CellWriter writer_;
  CellReader reader_;
  PlaneSet<int32_t, kCellColumns, kListedRows> inputs_;
  PlaneSet<int32_t, 3, kListedRows> spare_;
};

// Outputs are sorted, so the inputs that a tile of them reads in one slice of the kernel are a short stretch of the
// sorted inputs. The scalar pipe finds that stretch, and then each lane makes a binary search of it.
class TableMaker {
  static constexpr uint32_t kOutputs = 256;  // of a tile
  static constexpr uint32_t kBatch = 9;      // positions that are searched for together
  static constexpr uint32_t kLanes = kBatch * kOutputs;
  static constexpr uint32_t kQueryPitch = kLanes + kBankSkewFloats;
  static constexpr int32_t kColumnBits = 5;
  static constexpr uint32_t kColumns = 1U << kColumnBits;  // of the table, that are stored together
  static constexpr uint32_t kTurnedRows = 32;
  static_assert(kColumns * kOutputs <= kCellColumns * kQueryPitch);

  struct Cell {
    int32_t at[kCellColumns];
  };

 public:
  GEOMOPS_DEVICE TableMaker(TPipe& pipe, GM_ADDR workspace, const VoxelTableTiling& tiling)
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
        digits_(ReadDigits(workspace, tiling.inputs.list, columns_)),
        inputs_(ReadCount(workspace + tiling.inputs.length, 0)) {}

  // The outputs are shared out anew, as some cores found many more than others.
  GEOMOPS_DEVICE void Run(const RunShares& shares, GM_ADDR cells, GM_ADDR table, GM_ADDR count) {
    const bool submanifold = tiling_.window.submanifold;
    if (GetBlockIdx() == 0) StoreNumbers(count, columns_, 2, submanifold ? tiling_.inputs.list.rows : shares.Total());
    const Part part(submanifold ? shares.Total() : NextPiece(tiling_.room, shares.Total()));
    Duplicate(outputs_.All(), 0, kCellColumns * kOutputs);
    uint32_t core = 0;
    RunShare share = shares.Of(core);
    for (first_ = part.begin; first_ < part.end; first_ += count_) {
      while (share.first + share.count <= first_) share = shares.Of(++core);
      const uint32_t left = Min(part.end, share.first + share.count) - first_;
      count_ = CeilDiv(left, CeilDiv(left, kOutputs));
      pitch_ = RoundUp(count_, kBlockFloats);
      Drain();
      LoadWords(Targets(), workspace_ + tiling_.outputs.starts, share.place + first_ - share.first, count_);
      FillRowOffsets(offsets_, kTurnedRows * kColumns, kColumnBits, kFloatBytes,
                     static_cast<int32_t>(pitch_ * kFloatBytes), search_[0]);
      reader_.Fetch(workspace_ + tiling_.outputs.sorted, Targets(), count_);
      if (submanifold) LoadWords(Targets(), workspace_ + tiling_.outputs.rows, first_, count_);
      Store(cells, kCellColumns, reader_.Blocks(), kBlockFloats, kCellColumns);
      MakeRows(table);
    }
  }

 private:
  GEOMOPS_DEVICE Words Targets() const { return outputs_[kCellColumns]; }  // a submanifold's rows in the results

  GEOMOPS_DEVICE void MakeRows(GM_ADDR table) const {
    const WindowAxis* axes = tiling_.window.axes;
    Cell lowest{};
    Cell highest{};
    reader_.SplitBlocks(outputs_.All(), kOutputs, reader_.Blocks(), count_);
#pragma GCC unroll 1
    for (uint32_t column = 0; column < kCellColumns; ++column) {
      const int32_t stride = column > 0 ? axes[column - 1].stride : 1;
      Muls(outputs_[column], outputs_[column], stride, Chain(count_).Next());
      lowest.at[column] = stride * reader_.Blocks().GetValue(column);
      highest.at[column] = stride * reader_.Blocks().GetValue((count_ - 1) * kBlockFloats + column);
    }
    ++highest.at[kCellColumns - 1];

    const auto positions = static_cast<uint32_t>(tiling_.window.Positions());
    const auto slice = static_cast<uint32_t>(axes[1].size * axes[2].size);
    for (uint32_t position = 0, held = 0; position < positions;) {
      const uint32_t batch = Min(slice - position % slice, kBatch);
      const uint32_t begin = CountBelow(Shifted(lowest, position), 0);
      const uint32_t end = CountBelow(Shifted(highest, position + batch - 1), begin);
      const Chain chain(batch * pitch_);
      if (held == 0) Drain();  // the last store reads where the queries go
      Duplicate(columns_[held * pitch_], -1, chain.Next());
      if (begin < end) MakeQueries(chain, position, batch);
      for (uint32_t stop = end, size = 0; stop > begin; stop -= size) {  // of equal cells, the first is written last
        size = Min(stop - begin, kListedRows);
        Search(batch * pitch_, columns_[held * pitch_], stop - size, size);
      }
      position += batch;
      held += batch;
      if (position < positions && held + kBatch <= kColumns) continue;
      for (uint32_t row = 0; row < count_; row += kTurnedRows) {
        Chain(Min(count_ - row, kTurnedRows) * kColumns)
            .Pick(queries_.All()[row * kColumns], columns_, offsets_, row * kFloatBytes);
      }
      Store(table + (position - held) * sizeof(int32_t), positions, queries_.All(), kColumns, held);
      held = 0;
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

  // How many inputs come before a cell, if at least `least` do.
  GEOMOPS_DEVICE uint32_t CountBelow(const Cell& cell, uint32_t least) const {
    const GlobalTensor<int32_t> sorted = GlobalAt<int32_t>(workspace_ + tiling_.inputs.sorted);
    for (uint32_t most = inputs_; least < most;) {
      const uint32_t middle = (least + most) / 2;
      int32_t order = 0;
      for (uint32_t column = 0; column < kCellColumns && order == 0; ++column) {
        order = sorted.GetValue(middle * kCellColumns + column) - cell.at[column];
      }
      if (order < 0) {
        least = middle + 1;
      } else {
        most = middle;
      }
    }
    return least;
  }

  // The last digit is -1 for a cell beyond all inputs, whose digits could otherwise be those of another.
  GEOMOPS_DEVICE void MakeQueries(const Chain& chain, uint32_t position, uint32_t batch) const {
    const Words signs = search_[0];
    for (uint32_t i = 0; i < batch; ++i) {
      const Cell shift = Shifted({}, position + i);
#pragma GCC unroll 1
      for (uint32_t column = 0; column < kCellColumns; ++column) {
        Adds(queries_[column][i * pitch_], outputs_[column], shift.at[column], static_cast<int32_t>(pitch_));
      }
    }
    Duplicate(signs, 0, chain.Next());
#pragma GCC unroll 1
    for (uint32_t column = 1; column < kCellColumns; ++column) {
      chain.Affine(search_[1], queries_[column], -1, digits_.extents[column] - 1);
      chain.OrWords(signs, signs, search_[1]);
      chain.OrWords(signs, signs, queries_[column]);
    }
    PackDigits(chain, queries_.All(), kQueryPitch, digits_);
    chain.VoidWhereNegative(queries_[kCellColumns - 1], signs);
  }

  // Where one of `size` inputs from `first` on is wanted, `rows` gets its row.
  GEOMOPS_DEVICE void Search(uint32_t lanes, const Words& rows, uint32_t first, uint32_t size) const {
    const Chain chain(lanes);
    const Words places = search_[0];  // in bytes
    const Words order = search_[1];
    const Words knownRows = known_[kCellColumns];
    reader_.Read(known_.All(), kListedRows, workspace_ + tiling_.inputs.sorted, first, size);
    LoadWords(knownRows, workspace_ + tiling_.inputs.rows, first, size);
    Sync<HardEvent::MTE2_V>();
    PackDigits(Chain(size), known_.All(), kListedRows, digits_);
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

  // Some words of each of the tile's rows. The pitches count words too.
  GEOMOPS_DEVICE void Store(GM_ADDR to, uint32_t toPitch, const Words& from, uint32_t fromPitch, uint32_t words) const {
    Drain();
    if (!tiling_.window.submanifold) {
      return StorePitched(to + int64_t{first_} * toPitch * kFloatBytes, toPitch * kFloatBytes, from,
                          fromPitch * kFloatBytes, count_, words * kFloatBytes);
    }
    for (uint32_t i = 0; i < count_; ++i) {
      const int64_t row = Targets().GetValue(i);
      if (row < tiling_.room) StoreWords(to, row * toPitch, from[i * fromPitch], words);
    }
  }

  const VoxelTableTiling& tiling_;
  GM_ADDR workspace_;
  PlaneSet<int32_t, kCellColumns, kQueryPitch> queries_;
  PlaneSet<int32_t, 3, kQueryPitch> search_;
  Words columns_;
  PlaneSet<int32_t, kCellColumns + 1, kListedRows> known_;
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
