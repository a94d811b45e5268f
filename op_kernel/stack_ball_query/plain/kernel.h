// Ball query for the 910A and Kirin, which can neither gather nor copy part of a block.
//
// The vector pipe only tests a tile of points against one centre. The scalar pipe does the rest: it loads the tile,
// once for a group of centres, reads the bits, and stores each index. Its cache is written back when the kernel ends.
#pragma once

#include "op_kernel/lib/clouds/batch_cursor.h"
#include "op_kernel/lib/clouds/points.h"
#include "op_kernel/stack_ball_query/plain/tiling.h"

namespace geomops::kernel {

class PlainBallQuery {
  static constexpr uint32_t kTile = 1024;
  static constexpr uint32_t kGroup = 256;
  static constexpr uint32_t kWordBits = 32;
  using Planes = PlaneSet<float, kAxes, kTile>;
  static_assert(2 * Planes::kBytes + kTile * kFloatBytes + kTile / 8 <= kUbBytes);

  struct Row {
    uint32_t found;
    int32_t firstHit;
  };

 public:
  GEOMOPS_DEVICE PlainBallQuery(TPipe& pipe, GM_ADDR points, GM_ADDR centers, GM_ADDR indices,
                                const PlainBallTiling& tiling)
      : tiling_(tiling),
        points_(points),
        centers_(centers),
        indices_(indices),
        tile_(pipe),
        deltas_(pipe),
        radii_(Allocate<float>(pipe, kTile)),
        bits_(Allocate<uint32_t>(pipe, kTile / kWordBits)) {
    Duplicate(radii_, tiling.radiusSquared, kTile);  // the 910A compares only with a tensor
  }

  GEOMOPS_DEVICE void Run(BatchCursor cursor) {
    const int64_t begin = GetBlockIdx() * tiling_.centerShare;
    while (cursor.Next() && cursor.Current().centers.first < begin + tiling_.centerShare) {
      const Batch& batch = cursor.Current();
      const int64_t end = Min(batch.centers.End(), begin + tiling_.centerShare);
      for (int64_t first = Max(batch.centers.first, begin); first < end; first += kGroup) {
        QueryGroup(first, NextPiece(end - first, kGroup), batch.points);
      }
    }
  }

 private:
  GEOMOPS_DEVICE void QueryGroup(int64_t firstCenter, uint32_t centers, const Span& points) {
    Row rows[kGroup];
    for (uint32_t slot = 0; slot < centers; ++slot) rows[slot] = {0, 0};
    uint32_t open = centers;
    for (int64_t done = 0; done < points.count && open > 0; done += kTile) {
      const uint32_t count = NextPiece(points.count - done, kTile);
      LoadTile(points.first + done, count);
      for (uint32_t slot = 0; slot < centers; ++slot) {
        if (rows[slot].found == tiling_.samples) continue;
        MarkInside(firstCenter + slot, count);
        AppendHits(firstCenter + slot, rows[slot], static_cast<int32_t>(done), count);
        if (rows[slot].found == tiling_.samples) --open;
      }
    }
    // A short row repeats its first hit; an empty one is -1, then zeros.
    for (uint32_t slot = 0; slot < centers; ++slot) {
      Row& row = rows[slot];
      if (row.found == 0) Append(firstCenter + slot, row, -1);
      while (row.found < tiling_.samples) Append(firstCenter + slot, row, row.firstHit);
    }
  }

  // The last point is repeated up to a whole repeat, which is what a comparison takes.
  GEOMOPS_DEVICE void LoadTile(int64_t first, uint32_t count) const {
    for (uint32_t lane = 0; lane < RoundUp(count, kRepeatFloats); ++lane) {
      const Point point = Read(points_, tiling_.stacks.points.rows, first + Min(lane, count - 1));
      for (uint32_t axis = 0; axis < kAxes; ++axis) tile_[axis].SetValue(lane, point.at[axis]);
    }
  }

  GEOMOPS_DEVICE void MarkInside(int64_t center, uint32_t count) const {
    const uint32_t lanes = RoundUp(count, kRepeatFloats);
    Sync<HardEvent::S_V>();  // the tile is loaded, and the last centre's results have been read
    const Distances distances{{deltas_[0], deltas_[1], deltas_[2]}};
    distances.Subtract(0, {tile_.All(), kTile}, lanes, Read(centers_, tiling_.stacks.centers.rows, center));
    distances.SumSquares(lanes);
    Compare(bits_.ReinterpretCast<uint8_t>(), deltas_[0], radii_, CMPMODE::LT, lanes);
    Sync<HardEvent::V_S>();
  }

  GEOMOPS_DEVICE void AppendHits(int64_t center, Row& row, int32_t tileStart, uint32_t count) const {
    for (uint32_t first = 0; first < count; first += kWordBits) {
      uint32_t bits = bits_.GetValue(first / kWordBits);
      for (uint32_t lane = first; bits != 0 && lane < count; ++lane, bits >>= 1) {
        if ((bits & 1) == 0 || InHollow(lane)) continue;
        const int32_t index = tileStart + static_cast<int32_t>(lane);
        if (row.found == 0) row.firstHit = index;
        Append(center, row, index);
        if (row.found == tiling_.samples) return;
      }
    }
  }

  GEOMOPS_DEVICE bool InHollow(uint32_t lane) const {
    const float squared = deltas_[0].GetValue(lane);
    return squared > 0.0F && squared < tiling_.hollowSquared;
  }

  GEOMOPS_DEVICE void Append(int64_t center, Row& row, int32_t index) const {
    GlobalAt<int32_t>(AddressOf(indices_, tiling_.indices, center, row.found++)).SetValue(0, index);
  }

  GEOMOPS_DEVICE static Point Read(GM_ADDR matrix, const Layout& layout, int64_t row) {
    Point point;
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      GM_ADDR address = AddressOf(matrix, layout, row, axis);
      point.at[axis] = layout.type == ElementType::kFloat32 ? GlobalAt<float>(address).GetValue(0)
                                                            : static_cast<float>(GlobalAt<half>(address).GetValue(0));
    }
    return point;
  }

  const PlainBallTiling& tiling_;
  GM_ADDR points_;
  GM_ADDR centers_;
  GM_ADDR indices_;
  Planes tile_;
  Planes deltas_;  // the first ends up with the squared distances
  LocalTensor<float> radii_;
  LocalTensor<uint32_t> bits_;
};

}  // namespace geomops::kernel
