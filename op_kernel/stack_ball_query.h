// For each centre, the first K points of its batch that lie within the radius.
//
// A group of centres shares one pass over the batch's points, a tile at a time, while the next tile travels. Nine
// vector passes give a bit for each point, GatherMask turns the bits into indices, and those go straight to the output,
// so K has no limit. A centre leaves the group once its row is full, and the pass ends with the last one.
#pragma once

#include "op_kernel/common.h"
#include "op_kernel/plane_reader.h"
#include "op_kernel/stack_ball_query_tiling.h"
#include "op_kernel/tile_writer.h"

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
  __aicore__ BatchCursor(GM_ADDR pointCounts, GM_ADDR centerCounts, const BallQueryTiling& tiling)
      : tiling_(tiling), pointCounts_(pointCounts), centerCounts_(centerCounts) {}

  // Centres must be asked for in rising order. Those past the last batch have no points.
  __aicore__ Batch BatchOf(int64_t center) {
    for (; batch_.centerEnd <= center; ++next_) {
      if (next_ == tiling_.batches) return {0, 0, tiling_.centerTotal};
      batch_.pointBegin = batch_.pointEnd;
      batch_.pointEnd += NextCount(pointCounts_, tiling_.pointCounts, tiling_.pointTotal - batch_.pointEnd);
      batch_.centerEnd += NextCount(centerCounts_, tiling_.centerCounts, tiling_.centerTotal - batch_.centerEnd);
    }
    return batch_;
  }

 private:
  __aicore__ int64_t NextCount(GM_ADDR counts, const Layout& layout, int64_t most) const {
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

class BallSearch {
  static constexpr uint32_t kAxes = 3;
  static constexpr uint32_t kTile = kBallTilePoints;
  static constexpr uint32_t kGroup = kBallGroupCenters;
  static constexpr uint32_t kRunIndices = 512;  // written with one copy

  static constexpr uint32_t kPitch = kTile + kBankSkewFloats;
  static constexpr uint32_t kBitWords = kTile / 32;
  using PointReader = PlaneReader<kAxes * kTile * kFloatBytes>;
  using CenterReader = PlaneReader<kGroup * 2 * kBlockBytes>;
  using Writer = TileWriter<kRunIndices * sizeof(int32_t)>;
  static constexpr uint32_t kPlaneWords = 2 * kAxes * kPitch + kTile + kBitWords + kAxes * kGroup;
  static_assert(kPlaneWords * kFloatBytes + PointReader::kBytes + CenterReader::kBytes + Writer::kBytes <= kUbBytes);

  // A centre whose row is not full yet.
  struct Ball {
    int64_t row;
    uint32_t slot;  // in the group
    uint32_t found;
    int32_t firstHit;
  };

 public:
  __aicore__ BallSearch(TPipe& pipe, GM_ADDR points, GM_ADDR centers, GM_ADDR indices, const BallQueryTiling& tiling)
      : tiling_(tiling),
        pointsGm_(points),
        centersGm_(centers),
        indicesGm_(indices),
        points_(Allocate<float>(pipe, kAxes * kPitch)),
        deltas_(Allocate<float>(pipe, kAxes * kPitch)),
        ramp_(Allocate<int32_t>(pipe, kTile)),
        inside_(Allocate<uint32_t>(pipe, kBitWords)),
        centers_(Allocate<float>(pipe, kAxes * kGroup)),
        pointReader_(pipe, tiling.points, kAxes),
        centerReader_(pipe, tiling.centers, kAxes),
        writer_(pipe) {
    CreateVecIndex(ramp_, 0, NextPiece(tiling.pointTotal + 1, kTile));
  }

  // Fills the rows of `count` consecutive centres of one batch.
  __aicore__ void Query(int64_t firstCenter, uint32_t count, const Batch& batch) {
    Ball open[kGroup];
    for (uint32_t slot = 0; slot < count; ++slot) open[slot] = {firstCenter + slot, slot, 0, 0};
    Sync<HardEvent::S_V>();  // the last group's centres have been read
    centerReader_.Read(centers_, kGroup, AddressOf(centersGm_, tiling_.centers, firstCenter), count);

    FetchTile(batch, batch.pointBegin);
    for (int64_t point = batch.pointBegin; point < batch.pointEnd; point += kTile) {
      if (count == 0) {
        pointReader_.Discard();
        break;
      }
      pointReader_.Unpack(points_, kPitch);
      FetchTile(batch, point + kTile);
      Sync<HardEvent::V_S>();  // the centres and the points are in their planes
      uint32_t stillOpen = 0;
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t hits = FindHits(open[i].slot, NextPiece(batch.pointEnd - point, kTile));
        if (hits > 0) Append(open[i], hits, static_cast<int32_t>(point - batch.pointBegin));
        if (open[i].found < tiling_.samples) open[stillOpen++] = open[i];
      }
      count = stillOpen;
    }

    // A short row repeats its first hit; an empty one is -1, then zeros.
    for (uint32_t i = 0; i < count; ++i) {
      if (open[i].found == 0) Repeat(open[i], -1, 1);
      Repeat(open[i], open[i].firstHit, tiling_.samples - open[i].found);
    }
  }

 private:
  __aicore__ void FetchTile(const Batch& batch, int64_t point) {
    if (point >= batch.pointEnd) return;
    pointReader_.Fetch(AddressOf(pointsGm_, tiling_.points, point), NextPiece(batch.pointEnd - point, kTile));
  }

  // The positions of the points that FindHits found. They take the place of a plane that it has finished with.
  __aicore__ LocalTensor<int32_t> Hits() const { return deltas_.ReinterpretCast<int32_t>(); }

  // How many of the tile's first `points` lie in the ball.
  __aicore__ uint32_t FindHits(uint32_t slot, uint32_t points) {
    const auto count = static_cast<int32_t>(points);
    const LocalTensor<float> dx = deltas_;
    const LocalTensor<float> dy = deltas_[kPitch];
    const LocalTensor<float> dz = deltas_[2 * kPitch];
    const LocalTensor<float> sum = dy;  // a neighbour of both others
    Adds(dx, points_, -centers_.GetValue(slot), count);
    Adds(dy, points_[kPitch], -centers_.GetValue(kGroup + slot), count);
    Adds(dz, points_[2 * kPitch], -centers_.GetValue(2 * kGroup + slot), count);
    PipeBarrier<PIPE_V>();
    Mul(dx, dx, dx, count);
    Mul(dy, dy, dy, count);
    Mul(dz, dz, dz, count);
    PipeBarrier<PIPE_V>();
    Add(sum, dx, dy, count);
    PipeBarrier<PIPE_V>();
    Add(sum, sum, dz, count);
    PipeBarrier<PIPE_V>();
    CompareScalar(inside_.ReinterpretCast<uint8_t>(), sum, tiling_.radiusSquared, CMPMODE::LT,
                  RoundUp(points, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    uint64_t hits = 0;
    GatherMask(Hits(), ramp_, inside_, true, points, {1, 1, 0, 0}, hits);
    Sync<HardEvent::V_S>();
    return static_cast<uint32_t>(hits);
  }

  // Adds as many hits to the ball's row as it has room for. `tileStart` is the index of the tile's first point.
  __aicore__ void Append(Ball& ball, uint32_t hits, int32_t tileStart) {
    if (ball.found == 0) {
      ball.firstHit = tileStart + Hits().GetValue(0);
      Sync<HardEvent::S_V>();
    }
    const uint32_t wanted = Min(hits, tiling_.samples - ball.found);
    for (uint32_t done = 0; done < wanted; done += kRunIndices) {
      const uint32_t count = Min(wanted - done, kRunIndices);
      const LocalTensor<int32_t> run = writer_.Acquire<int32_t>();
      Adds(run, Hits()[done], tileStart, static_cast<int32_t>(count));
      Store(ball, run, count);
    }
    PipeBarrier<PIPE_V>();  // the next centre overwrites the hits
  }

  __aicore__ void Repeat(Ball& ball, int32_t index, uint32_t times) {
    for (uint32_t done = 0; done < times; done += kRunIndices) {
      const uint32_t count = Min(times - done, kRunIndices);
      const LocalTensor<int32_t> run = writer_.Acquire<int32_t>();
      Duplicate(run, index, static_cast<int32_t>(count));
      Store(ball, run, count);
    }
  }

  __aicore__ void Store(Ball& ball, const LocalTensor<int32_t>& run, uint32_t count) {
    const Layout& layout = tiling_.indices;
    writer_.StoreRun(run, count, AddressOf(indicesGm_, layout, ball.row, ball.found), layout.columnStride, layout.type);
    ball.found += count;
  }

  const BallQueryTiling& tiling_;
  GM_ADDR pointsGm_;
  GM_ADDR centersGm_;
  GM_ADDR indicesGm_;
  LocalTensor<float> points_;     // x, y and z of one tile
  LocalTensor<float> deltas_;     // their distances from one centre
  LocalTensor<int32_t> ramp_;     // 0, 1, 2, ...
  LocalTensor<uint32_t> inside_;  // a bit for each point
  LocalTensor<float> centers_;
  PointReader pointReader_;
  CenterReader centerReader_;
  Writer writer_;
};

__global__ __vector__ void StackBallQuery(GM_ADDR points, GM_ADDR centers, GM_ADDR pointCounts, GM_ADDR centerCounts,
                                          GM_ADDR indices, BallQueryTiling tiling) {
  TPipe pipe;
  BallSearch search(pipe, points, centers, indices, tiling);
  BatchCursor cursor(pointCounts, centerCounts, tiling);
  const int64_t groupCenters = tiling.groupCenters;
  for (int64_t group = GetBlockIdx() * groupCenters; group < tiling.centerTotal; group += tiling.cores * groupCenters) {
    const int64_t end = Min(group + groupCenters, tiling.centerTotal);
    for (int64_t center = group; center < end;) {
      const Batch batch = cursor.BatchOf(center);
      const auto count = static_cast<uint32_t>(Min(batch.centerEnd, end) - center);
      search.Query(center, count, batch);
      center += count;
    }
  }
}

}  // namespace geomops::kernel
