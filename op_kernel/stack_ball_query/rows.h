// The output rows of a group of centres. A row grows on chip and is stored whole; a long one, a piece at a time.
#pragma once

#include "op_kernel/lib/io/appender.h"
#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops::kernel {

class BallRows {
  static constexpr uint32_t kPiece = kBallRowPiece;
  using Pieces = PlaneSet<int32_t, kMostGroupCenters, kPiece>;
  using Writer = TileWriter<kPiece * sizeof(int32_t), 4>;

  struct Row {
    GM_ADDR address;
    uint32_t found;
  };

 public:
  static constexpr uint32_t kBytes = Pieces::kBytes + kMostGroupCenters * sizeof(int32_t) + Writer::kBytes;

  GEOMOPS_DEVICE BallRows(TPipe& pipe, GM_ADDR indices, const BallSearchTiling& tiling, const Appender& appender)
      : tiling_(tiling),
        indices_(indices),
        appender_(appender),
        pieces_(pipe),
        firstHits_(Allocate<int32_t>(pipe, kMostGroupCenters)),
        writer_(pipe) {}

  // Gives a slot of the group to a row of the output.
  GEOMOPS_DEVICE void Start(uint32_t slot, int64_t row) {
    rows_[slot] = {AddressOf(indices_, tiling_.indices, row), 0};
  }

  // Adds as many of the hits, one or more, as the row has room for. Returns whether it is full now, and so stored.
  GEOMOPS_DEVICE bool Add(uint32_t slot, const LocalTensor<int32_t>& hits, uint32_t count) {
    Row& row = rows_[slot];
    if (row.found == 0) appender_.Append(firstHits_, slot, hits, 0, 1);
    count = Min(count, tiling_.samples - row.found);
    for (uint32_t done = 0; done < count;) {
      const uint32_t held = row.found % kPiece;
      const uint32_t taken = Min(count - done, kPiece - held);
      appender_.Append(pieces_[slot], held, hits, done, taken);
      if (held + taken == kPiece || row.found + taken == tiling_.samples)
        Store(slot, row.found - held, held + taken, 0);
      row.found += taken;
      done += taken;
    }
    return row.found == tiling_.samples;
  }

  // A short row repeats its first hit; an empty one is -1, then zeros.
  // The caller has waited for the vector pipe since the last Add.
  GEOMOPS_DEVICE void Pad(uint64_t slots) {
    while (slots != 0) {
      const uint32_t slot = TakeLowestBit(slots);
      const uint32_t found = rows_[slot].found;
      const int32_t padding = found > 0 ? firstHits_.GetValue(slot) : 0;
      if (found == 0) Duplicate(pieces_[slot], -1, 1);
      uint32_t held = found > 0 ? found % kPiece : 1;
      for (uint32_t column = found / kPiece * kPiece; column < tiling_.samples; column += kPiece, held = 0)
        Store(slot, column, held, padding);
    }
    Sync<HardEvent::S_V>();
  }

 private:
  // Stores the piece that starts at `column`: the `held` hits that are on chip, then padding.
  GEOMOPS_DEVICE void Store(uint32_t slot, uint32_t column, uint32_t held, int32_t padding) {
    const Layout& layout = tiling_.indices;
    const uint32_t length = Min(tiling_.samples - column, kPiece);
    const LocalTensor<int32_t> piece = writer_.Acquire<int32_t>();
    if (held < length) Duplicate(piece, padding, static_cast<int32_t>(length));
    if (held > 0) {
      PipeBarrier<PIPE_V>();
      Adds(piece, pieces_[slot], 0, static_cast<int32_t>(held));
    }
    if (column + length < tiling_.samples) PipeBarrier<PIPE_V>();  // the next hits overwrite these
    writer_.StoreRun(piece, length, AddressOf(rows_[slot].address, layout, 0, column), layout.columnStride,
                     ElementType::kInt32);
  }

  const BallSearchTiling& tiling_;
  GM_ADDR indices_;
  const Appender& appender_;
  Pieces pieces_;
  LocalTensor<int32_t> firstHits_;
  Writer writer_;
  Row rows_[kMostGroupCenters];
};

}  // namespace geomops::kernel
