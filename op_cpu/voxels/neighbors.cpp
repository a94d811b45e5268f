// voxel_neighbors. It has no floats and no vectors, so it is compiled only once.
#include <algorithm>

#include "op_cpu/interrupts.h"
#include "op_cpu/levels.h"
#include "op_cpu/lib/rank/cell_order.h"
#include "op_cpu/voxels/results.h"
#include "op_host/voxels/problem.h"

namespace geomops::baseline {
namespace {

__extension__ using WideKey = unsigned __int128;

Cell BoundsOf(const ConvolutionWindow& window) {
  return {kCellLimit, window.axes[0].inputs, window.axes[1].inputs, window.axes[2].inputs};
}

// A line of the kernel adds a constant to every key, so each line is one merge of the sorted keys with themselves.
class Submanifold {
  static constexpr int64_t kTile = 256;
  static constexpr int32_t kWidestGap = 16;  // positions that are further apart do not scan the cells between them

 public:
  Submanifold(Arena& arena, const VoxelNeighborProblem& problem)
      : problem_(problem),
        count_(problem.cells.shape[0]),
        cells_(arena.Take<Cell>(count_)),
        room_(arena.Take<uint64_t>(2 * count_)),
        keys_(arena.Take<WideKey>(count_ + 2)),
        rows_(arena.Take<int32_t>(count_)),
        cursors_(arena.Take<int32_t>(problem.window.Positions())) {}

  void Run() const {
    ReadCells(problem_.cells, BoundsOf(problem_.window), cells_);
    const int64_t room = std::min(count_, problem_.outputs.shape[0]);
    std::copy_n(cells_, room, static_cast<Cell*>(problem_.outputs.data));
    Pad(problem_.outputs, room, -1);
    Pad(problem_.table, 0, -1);
    SetCount(problem_.count, count_);

    const CellOrder order(cells_, count_, room_);
    if (order.Count() == 0) return;
    // Each field has room for the kernel beyond the grid's edges, so no key wraps into the next line or cloud.
    std::array<int, kCellColumns> shifts{};
    for (int column = kCellColumns - 1; column > 0; --column) {
      const WindowAxis& axis = problem_.window.axes[column - 1];
      shifts[column - 1] = shifts[column] + BitsOf(axis.inputs + axis.size * axis.dilation);
    }
    const bool narrow = shifts[0] + BitsOf(cells_[order[order.Count() - 1]][0]) < 64;
    narrow ? Merge<uint64_t>(order, shifts, room) : Merge<WideKey>(order, shifts, room);
  }

 private:
  template <class Key>
  void Merge(const CellOrder& order, const std::array<int, kCellColumns>& shifts, int64_t room) const {
    const auto keyOf = [&](const Cell& cell) {
      Key key = 0;
      for (uint32_t column = 0; column < kCellColumns; ++column)
        key += static_cast<Key>(cell[column]) << shifts[column];
      return key;
    };
    const auto [z, y, x] = problem_.window.axes;
    const Key corner = keyOf({0, z.padding, y.padding, x.padding});
    auto* keys = reinterpret_cast<Key*>(keys_);
    int64_t distinct = 0;
    for (int64_t i = 0; i < order.Count(); ++i) {
      keys[distinct] = keyOf(cells_[order[i]]) + corner;
      rows_[distinct] = order[i];
      distinct += static_cast<int64_t>(distinct == 0 || keys[distinct] != keys[distinct - 1]);
    }
    keys[distinct] = keys[distinct + 1] = ~Key{0};

    auto* table = static_cast<int32_t*>(problem_.table.data);
    const int64_t positions = problem_.window.Positions();
    const int32_t width = x.dilation <= kWidestGap ? x.size : 1;  // positions of a merge
    const auto span = static_cast<uint32_t>((width - 1) * x.dilation);
    std::fill_n(cursors_, positions, 0);
    for (int64_t first = 0; first < distinct; first += kTile) {
      StopIfInterrupted();
      for (int32_t start = 0; start < positions; start += width) {
        const int32_t line = start / x.size;
        const Key shift =
            keyOf({0, line / y.size * z.dilation, line % y.size * y.dilation, start % x.size * x.dilation}) - corner;
        int64_t cursor = cursors_[start];
        for (int64_t i = first; i < std::min(first + kTile, distinct); ++i) {
          const Key wanted = keys[i] + shift;
          cursor += static_cast<int64_t>(keys[cursor] < wanted);  // the usual steps, without a branch
          cursor += static_cast<int64_t>(keys[cursor] < wanted);
          while (keys[cursor] < wanted) ++cursor;
          for (int64_t at = cursor; keys[at] - wanted <= span && rows_[i] < room; ++at) {
            const auto offset = static_cast<uint32_t>(keys[at] - wanted);
            const uint32_t position = x.dilation == 1 ? offset : offset / x.dilation;
            if (position * x.dilation == offset) table[rows_[i] * positions + start + position] = rows_[at];
          }
        }
        cursors_[start] = static_cast<int32_t>(cursor);
      }
    }

    for (int64_t i = 1; i < order.Count() && distinct < order.Count(); ++i) {  // a repeated cell gets its first's row
      if (order[i] >= room || !SameCell(cells_[order[i]], cells_[order[i - 1]])) continue;
      std::copy_n(table + order[i - 1] * positions, positions, table + order[i] * positions);
    }
  }

  const VoxelNeighborProblem& problem_;
  int64_t count_;
  Cell* cells_;
  uint64_t* room_;
  WideKey* keys_;
  int32_t* rows_;
  int32_t* cursors_;
};

// Each input lists the outputs that read it. Sorting that list gives the outputs and their rows of the table at once.
class Regular {
  struct Step {
    int32_t output;
    int32_t position;
  };

  struct Reading {
    int32_t row;
    int32_t position;
  };

 public:
  Regular(Arena& arena, const VoxelNeighborProblem& problem)
      : problem_(problem),
        most_(problem.cells.shape[0] * problem.window.Reach()),
        cells_(arena.Take<Cell>(problem.cells.shape[0])),
        reached_(arena.Take<Cell>(most_)),
        readings_(arena.Take<Reading>(most_)),
        room_(arena.Take<uint64_t>(2 * most_)),
        steps_(arena.Take<Step>(3 * int64_t{kMostPositions})) {}

  void Run() const {
    ReadCells(problem_.cells, BoundsOf(problem_.window), cells_);
    const CellOrder order(reached_, Reach(), room_);
    auto* outputs = static_cast<Cell*>(problem_.outputs.data);
    auto* table = static_cast<int32_t*>(problem_.table.data);
    const auto [room, positions] = problem_.table.shape;
    int64_t count = 0;
    int64_t cleared = 0;
    Cell last = kNoCell;
    for (int64_t i = 0; i < order.Count(); ++i) {
      const Cell cell = reached_[order[i]];
      count += static_cast<int64_t>(!SameCell(cell, last));
      last = cell;
      if (count > room) continue;
      if (count > cleared) {
        StopIfInterrupted();
        cleared = std::min(count + 64, room);
        std::fill(table + (count - 1) * positions, table + cleared * positions, -1);
      }
      outputs[count - 1] = cell;
      table[(count - 1) * positions + readings_[order[i]].position] = readings_[order[i]].row;
    }
    SetCount(problem_.count, count);
    if (!problem_.padded) return;
    Pad(problem_.outputs, count, -1);
    Pad(problem_.table, count, -1);
  }

 private:
  // From the last row on, so that of equal cells the first is written last.
  [[nodiscard]] int64_t Reach() const {
    const ConvolutionWindow window = problem_.window;
    const std::array<Step*, 3> steps{steps_, steps_ + kMostPositions, steps_ + 2 * int64_t{kMostPositions}};
    int64_t count = 0;
    for (auto row = static_cast<int32_t>(problem_.cells.shape[0]); row-- > 0;) {
      StopIfInterruptedEvery<256>(row);
      const Cell cell = cells_[row];
      if (cell[0] < 0) continue;
      std::array<Step*, 3> ends{};
      for (int axis = 0; axis < 3; ++axis) ends[axis] = ListSteps(window.axes[axis], cell[axis + 1], steps[axis]);
      for (const Step* z = steps[0]; z < ends[0]; ++z) {
        for (const Step* y = steps[1]; y < ends[1]; ++y) {
          const int32_t line = (z->position * window.axes[1].size + y->position) * window.axes[2].size;
          for (const Step* x = steps[2]; x < ends[2]; ++x) {
            reached_[count] = {cell[0], z->output, y->output, x->output};
            readings_[count++] = {row, line + x->position};
          }
        }
      }
    }
    return count;
  }

  // The outputs along an axis that read an input. Returns the end of the list.
  static Step* ListSteps(const WindowAxis& axis, int32_t input, Step* to) {
    const bool shifts = (axis.stride & (axis.stride - 1)) == 0;
    for (int32_t position = 0; position < axis.size; ++position) {
      const int32_t offset = input - axis.Shift(position);
      const int32_t output = shifts ? offset >> __builtin_ctz(axis.stride) : offset / axis.stride;
      *to = {output, position};
      to += static_cast<int>(output * axis.stride == offset) &
            static_cast<int>(static_cast<uint32_t>(output) < static_cast<uint32_t>(axis.outputs));
    }
    return to;
  }

  const VoxelNeighborProblem& problem_;
  int64_t most_;
  Cell* cells_;
  Cell* reached_;
  Reading* readings_;
  uint64_t* room_;
  Step* steps_;
};

}  // namespace

template <>
Plan MakePlan(const VoxelNeighborProblem& problem) {
  return problem.window.submanifold ? PlanWith<Submanifold>(problem) : PlanWith<Regular>(problem);
}

}  // namespace geomops::baseline
