// Writes and reads lists of cells. On chip, cells are a plane for each column.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/voxels/steps.h"
#include "op_kernel/voxels/tiling.h"

namespace geomops::kernel {

constexpr uint32_t kCellBytes = kCellColumns * kFloatBytes;
constexpr int32_t kCellColumnBits = 2;

// For the scalar pipe.
struct Cell {
  int32_t at[kCellColumns];
};

GEOMOPS_DEVICE Cell CellAt(GM_ADDR cells, uint32_t index) {
  Cell cell{};
  for (uint32_t column = 0; column < kCellColumns; ++column) {
    cell.at[column] = GlobalAt<int32_t>(cells).GetValue(index * kCellColumns + column);
  }
  return cell;
}

GEOMOPS_DEVICE bool IsBefore(const Cell& first, const Cell& second) {
  uint32_t column = 0;
  while (column < kCellColumns - 1 && first.at[column] == second.at[column]) ++column;
  return first.at[column] < second.at[column];
}

// Leaves the largest of each lane of some blocks in the first. The words are a power of two.
GEOMOPS_DEVICE void FoldMaxima(const Words& blocks, uint32_t words) {
#pragma GCC unroll 1
  for (words /= 2; words >= kBlockFloats; words /= 2) AscendC::Max(blocks, blocks, blocks[words], Chain(words).Next());
}

// `spare` has a block for each of kMostVoxelCores.
GEOMOPS_DEVICE Digits ReadDigits(GM_ADDR workspace, const CellList& list, const Words& spare) {
  constexpr uint32_t kWords = kMostVoxelCores * kBlockFloats;
  Duplicate(spare, 0, Chain(kWords).Next());
  Drain();
  LoadWords(spare, workspace + list.maxima, 0, list.cores * kBlockFloats);
  Drain();
  FoldMaxima(spare, kWords);
  Drain();
  Digits digits{};
  for (uint32_t column = 0; column < kCellColumns; ++column) {
    digits.extents[column] = 1 + Max(spare.GetValue(column), spare.GetValue(column + kCellColumns));
  }
  return digits;
}

// Leaves each digit in the plane of its last column.
GEOMOPS_DEVICE void PackDigits(const Chain& chain, const Words& planes, uint32_t pitch, const Digits& digits) {
  const uint32_t ends = digits.Ends();
#pragma GCC unroll 1
  for (uint32_t column = 1; column < kCellColumns; ++column) {
    if ((ends >> (column - 1) & 1U) != 0) continue;
    const Words before = planes[(column - 1) * pitch];
    Muls(before, before, digits.extents[column], chain.Next());
    Add(planes[column * pitch], planes[column * pitch], before, chain.Next());
  }
}

class CellWriter {
  static constexpr uint32_t kWords = kCellColumns * kListedRows;

 public:
  GEOMOPS_DEVICE CellWriter(TPipe& pipe, GM_ADDR workspace, const CellList& list)
      : list_(list),
        workspace_(workspace),
        planes_(pipe),
        rows_(Allocate<int32_t>(pipe, kWords)),
        maxima_(Allocate<int32_t>(pipe, kWords)),
        offsets_(Allocate<int32_t>(pipe, kWords)) {
    FillRowOffsets(offsets_, kWords, kCellColumnBits, kFloatBytes, kListedRows * kFloatBytes, rows_);
    Duplicate(maxima_, 0, kWords);
  }

  // For the caller to fill. A negative number leaves its cell out. Write changes only the clouds.
  GEOMOPS_DEVICE Words operator[](uint32_t column) const { return planes_[column]; }

  GEOMOPS_DEVICE void Write(uint32_t first, uint32_t count) const {
    const Chain cells(count);
    const Chain words(count * kCellColumns);
    Drain();
    cells.OrWords(rows_, planes_[1], planes_[2]);
    cells.OrWords(rows_, rows_, planes_[3]);
    cells.VoidWhereNegative(planes_[0], rows_);
    words.Pick(rows_, planes_.All(), offsets_);
    AscendC::Max(maxima_, maxima_, rows_, words.Next());
    Drain();
    StoreWords(workspace_ + list_.cells, int64_t{first} * kCellColumns, rows_, count * kCellColumns);
  }

  GEOMOPS_DEVICE void Finish() const {
    FoldMaxima(maxima_, kWords);
    Drain();
    StoreWords(workspace_ + list_.maxima, GetBlockIdx() * kBlockFloats, maxima_, kBlockFloats);
  }

 private:
  const CellList& list_;
  GM_ADDR workspace_;
  PlaneSet<int32_t, kCellColumns, kListedRows> planes_;
  Words rows_;
  Words maxima_;
  Words offsets_;
};

class CellReader {
 public:
  static constexpr uint32_t kFetched = kListedRows / 2;

  GEOMOPS_DEVICE explicit CellReader(TPipe& pipe)
      : blocks_(Allocate<int32_t>(pipe, (1 + kFetched) * kBlockFloats)),
        rowOffsets_(Allocate<int32_t>(pipe, kListedRows)),
        blockOffsets_(Allocate<int32_t>(pipe, kFetched)) {
    FillOffsets(rowOffsets_.ReinterpretCast<uint32_t>(), kCellBytes, kListedRows);
    Muls(blockOffsets_, rowOffsets_, 2, kFetched);
  }

  // Up to kListedRows consecutive cells.
  GEOMOPS_DEVICE void Read(const Words& planes, uint32_t pitch, GM_ADDR cells, uint32_t first, uint32_t count) const {
    Drain();
    LoadWords(Blocks(), cells, int64_t{first} * kCellColumns, count * kCellColumns);
    Drain();
    Split(planes, pitch, Blocks(), rowOffsets_, count);
  }

  // For each of up to kFetched indices, a block gets `words` from array[index * stride] on.
  GEOMOPS_DEVICE void Fetch(GM_ADDR array, const Words& indices, uint32_t count, uint32_t stride = kCellColumns,
                            uint32_t words = kCellColumns) const {
    const Words blocks = Blocks();
    Drain();
    for (uint32_t i = 0; i < count; ++i) {
      LoadWords(blocks[i * kBlockFloats], array, int64_t{indices.GetValue(i)} * stride, words);
    }
    Drain();
  }

  // Fetches the cells that some entries of a ranking name. `rows` gets those names.
  GEOMOPS_DEVICE void FetchRanked(const Words& rows, GM_ADDR cells, GM_ADDR ranking, uint32_t first,
                                  uint32_t count) const {
    Drain();
    LoadWords(Blocks(), ranking, int64_t{first} * kEntryWords, count * kEntryWords);
    Drain();
    TakeValues(rows, Blocks().ReinterpretCast<float>(), count);
    Fetch(cells, rows, count);
  }

  // Makes planes of the first words of some blocks.
  GEOMOPS_DEVICE void SplitBlocks(const Words& planes, uint32_t pitch, const Words& blocks, uint32_t count) const {
    Split(planes, pitch, blocks, blockOffsets_, count);
  }

  GEOMOPS_DEVICE Words Blocks() const { return blocks_[kBlockFloats]; }
  GEOMOPS_DEVICE const Words& BlocksFromOneBefore() const { return blocks_; }  // that one is the caller's

 private:
  GEOMOPS_DEVICE static void Split(const Words& planes, uint32_t pitch, const Words& from, const Words& offsets,
                                   uint32_t count) {
#pragma GCC unroll 1
    for (uint32_t column = 0; column < kCellColumns; ++column) {
      Chain(count).Pick(planes[column * pitch], from, offsets, column * kFloatBytes);
    }
  }

  Words blocks_;
  Words rowOffsets_;
  Words blockOffsets_;
};

// Lists the caller's cells, whatever their type and strides.
GEOMOPS_DEVICE void ListGivenCells(TPipe& pipe, GM_ADDR cells, GM_ADDR workspace, const GivenCellTiling& tiling) {
  const CellWriter writer(pipe, workspace, tiling.to);
  const PlaneSet<int32_t, 3, kListedRows> words(pipe);  // low, high and spare
  PlaneReader<2, 2 * kListedRows * kBlockBytes> reader(pipe, tiling.cells, 1);
  const Part part(tiling.to.rows);
  for (uint32_t first = part.begin; first < part.end; first += kListedRows) {
    const uint32_t count = Min(part.end - first, kListedRows);
    const Chain chain(count);
#pragma GCC unroll 1
    for (uint32_t column = 0; column < kCellColumns; ++column) {
      reader.Read(words.All(), kListedRows, AddressOf(cells, tiling.cells, first, column), chain.Next());
      Adds(writer[column], words[0], 0, chain.Next());
      if (tiling.cells.type == ElementType::kInt64) chain.VoidUnlessZero(writer[column], words[1], words[2]);
      chain.VoidOutside(writer[column], tiling.bounds.extents[column], words[2]);
    }
    writer.Write(first, count);
  }
  writer.Finish();
}

}  // namespace geomops::kernel
