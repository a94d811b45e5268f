// For each centre, the first K points of its batch that lie within the radius.
//
// A group of centres shares one pass over the batch's points, a tile at a time, while the next tile travels. Hits go
// straight to the output, so K has no limit. A centre leaves the group once its row is full, and the pass ends as soon
// as the group is empty.
#pragma once

#include "op_kernel/common/core.h"
#include "op_kernel/common/tile_writer.h"
#include "op_kernel/stack_ball_query/search.h"
#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops::kernel {

// The points of one batch, and the end of its centres.
struct Batch {
  int64_t pointBegin;
  int64_t pointEnd;
  int64_t centerEnd;
};

// Walks the counts once. The host cannot see them, so they are clamped to what the tensors hold.
class BatchCursor {
 public:
  GEOMOPS_DEVICE BatchCursor(GM_ADDR pointCounts, GM_ADDR centerCounts, const BallQueryTiling& tiling)
      : tiling_(tiling), pointCounts_(pointCounts), centerCounts_(centerCounts) {}

  // Centres must be asked for in rising order. Those past the last batch have no points.
  GEOMOPS_DEVICE Batch BatchOf(int64_t center) {
    for (; batch_.centerEnd <= center; ++next_) {
      if (next_ == tiling_.batches) return {0, 0, tiling_.centerTotal};
      batch_.pointBegin = batch_.pointEnd;
      batch_.pointEnd += NextCount(pointCounts_, tiling_.pointCounts, tiling_.pointTotal - batch_.pointEnd);
      batch_.centerEnd += NextCount(centerCounts_, tiling_.centerCounts, tiling_.centerTotal - batch_.centerEnd);
    }
    return batch_;
  }

 private:
  GEOMOPS_DEVICE int64_t NextCount(GM_ADDR counts, const Layout& layout, int64_t most) const {
    GM_ADDR address = AddressOf(counts, layout, next_);
    const int64_t count = layout.type == ElementType::kInt64 ? GlobalAt<int64_t>(address).GetValue(0)
                                                             : GlobalAt<int32_t>(address).GetValue(0);
    return Min(Max<int64_t>(count, 0), most);
  }

  const BallQueryTiling& tiling_;
  GM_ADDR pointCounts_;
  GM_ADDR centerCounts_;
  int64_t next_ = 0;
  Batch batch_{0, 0, 0};
};

class BallQuery {
  static constexpr uint32_t kTile = kBallTilePoints;
  static constexpr uint32_t kCopyIndices = 512;  // written with one copy
  using Writer = TileWriter<kCopyIndices * sizeof(int32_t)>;
  static_assert(BallSearch::kBytes + Writer::kBytes <= kUbBytes);

  // A centre whose row is not full yet.
  struct Ball {
    int64_t row;
    uint32_t slot;  // in the group
    uint32_t found;
    int32_t firstHit;
  };

 public:
  GEOMOPS_DEVICE BallQuery(TPipe& pipe, GM_ADDR points, GM_ADDR centers, GM_ADDR indices, const BallQueryTiling& tiling)
      : tiling_(tiling), indices_(indices), search_(pipe, points, centers, tiling), writer_(pipe) {}

  // Fills the rows of `count` consecutive centres of one batch.
  GEOMOPS_DEVICE void Process(int64_t firstCenter, uint32_t count, const Batch& batch) {
    Ball open[kBallGroupCenters];
    for (uint32_t slot = 0; slot < count; ++slot) open[slot] = {firstCenter + slot, slot, 0, 0};
    if (batch.pointBegin < batch.pointEnd) {
      search_.LoadCenters(firstCenter, count);
      count = ScanPoints(open, count, batch);
    }
    // A short row repeats its first hit; an empty one is -1, then zeros.
    for (uint32_t i = 0; i < count; ++i) {
      if (open[i].found == 0) Repeat(open[i], -1, 1);
      Repeat(open[i], open[i].firstHit, tiling_.samples - open[i].found);
    }
  }

 private:
  // Drops from `open` the balls that fill up. Returns how many are left.
  GEOMOPS_DEVICE uint32_t ScanPoints(Ball* open, uint32_t count, const Batch& batch) {
    search_.FetchTile(batch.pointBegin, NextPiece(batch.pointEnd - batch.pointBegin, kTile));
    for (int64_t point = batch.pointBegin; point < batch.pointEnd; point += kTile) {
      if (count == 0) {
        search_.DiscardTile();
        break;
      }
      const int64_t next = point + kTile;
      search_.UnpackTile();
      if (next < batch.pointEnd) search_.FetchTile(next, NextPiece(batch.pointEnd - next, kTile));
      search_.RuleOutRuns();

      uint32_t stillOpen = 0;
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t hits = search_.FindHits(open[i].slot);
        if (hits > 0) AppendHits(open[i], hits, static_cast<int32_t>(point - batch.pointBegin));
        if (open[i].found < tiling_.samples) open[stillOpen++] = open[i];
      }
      count = stillOpen;
      Sync<HardEvent::S_V>();  // the next tile or group overwrites what FindHits has read
    }
    return count;
  }

  // Adds as many hits as the row has room for. `tileStart` is the index of the tile's first point in its batch.
  GEOMOPS_DEVICE void AppendHits(Ball& ball, uint32_t hits, int32_t tileStart) {
    const LocalTensor<int32_t> positions = search_.Hits();
    if (ball.found == 0) {
      Sync<HardEvent::V_S>();  // the vector pipe wrote the positions
      ball.firstHit = tileStart + positions.GetValue(0);
      Sync<HardEvent::S_V>();  // the next centre overwrites what was just read
    }
    const uint32_t wanted = Min(hits, tiling_.samples - ball.found);
    for (uint32_t done = 0; done < wanted; done += kCopyIndices) {
      const uint32_t count = Min(wanted - done, kCopyIndices);
      const LocalTensor<int32_t> indices = writer_.Acquire<int32_t>();
      Adds(indices, positions[done], tileStart, static_cast<int32_t>(count));
      Append(ball, indices, count);
    }
    PipeBarrier<PIPE_V>();  // the next centre overwrites the positions
  }

  GEOMOPS_DEVICE void Repeat(Ball& ball, int32_t index, uint32_t times) {
    for (uint32_t done = 0; done < times; done += kCopyIndices) {
      const uint32_t count = Min(times - done, kCopyIndices);
      const LocalTensor<int32_t> indices = writer_.Acquire<int32_t>();
      Duplicate(indices, index, static_cast<int32_t>(count));
      Append(ball, indices, count);
    }
  }

  GEOMOPS_DEVICE void Append(Ball& ball, const LocalTensor<int32_t>& indices, uint32_t count) {
    const Layout& layout = tiling_.indices;
    writer_.StoreRun(indices, count, AddressOf(indices_, layout, ball.row, ball.found), layout.columnStride,
                     layout.type);
    ball.found += count;
  }

  const BallQueryTiling& tiling_;
  GM_ADDR indices_;
  BallSearch search_;
  Writer writer_;
};

// Groups of centres are dealt to the cores in turn. A group that crosses batches is taken a batch at a time.
GEOMOPS_DEVICE void QueryGroups(BallQuery& query, BatchCursor& cursor, const BallQueryTiling& tiling) {
  const int64_t groupCenters = tiling.groupCenters;
  for (int64_t group = GetBlockIdx() * groupCenters; group < tiling.centerTotal; group += tiling.cores * groupCenters) {
    const int64_t end = Min(group + groupCenters, tiling.centerTotal);
    for (int64_t center = group; center < end;) {
      const Batch batch = cursor.BatchOf(center);
      const auto count = static_cast<uint32_t>(Min(batch.centerEnd, end) - center);
      query.Process(center, count, batch);
      center += count;
    }
  }
}

}  // namespace geomops::kernel
