// Finds the clouds in an argument, and gives each room to be worked on.
#pragma once

#include <algorithm>

#include "op_cpu/lib/io/elements.h"
#include "op_host/lib/clouds/clouds.h"

namespace geomops::GEOMOPS_LEVEL {

// A stack's counts are clamped to what it holds. The rows that they leave over come as one more cloud.
class CloudTable {
 public:
  CloudTable(Arena& arena, const Clouds& clouds)
      : clouds_(clouds), firsts_(arena.Take<int64_t>(clouds.counts ? clouds.Count() + 2 : 0)) {}

  void ReadCounts() {
    if (!clouds_.counts) return;
    firsts_[0] = 0;
    for (int64_t cloud = 0; cloud < clouds_.Count(); ++cloud) {
      const int64_t left = clouds_.Points() - firsts_[cloud];
      firsts_[cloud + 1] = firsts_[cloud] + std::clamp<int64_t>(IntegerAt(*clouds_.counts, cloud), 0, left);
    }
    firsts_[clouds_.Count() + 1] = clouds_.Points();
  }

  // Counted through all the clouds.
  [[nodiscard]] int64_t First(int64_t cloud) const {
    return clouds_.counts ? firsts_[cloud] : cloud * clouds_.points.shape[1];
  }

  [[nodiscard]] int64_t Size(int64_t cloud) const { return First(cloud + 1) - First(cloud); }

  [[nodiscard]] View<2> Points(int64_t cloud) const { return Rows(clouds_.points, cloud); }

  // A cloud's part of the points, or of a tensor that has a row for each.
  [[nodiscard]] View<2> Rows(const View<3>& view, int64_t cloud) const {
    return clouds_.counts ? RowsOf(view, 0, First(cloud), Size(cloud)) : RowsOf(view, cloud, 0, Size(cloud));
  }

 private:
  Clouds clouds_;
  int64_t* firsts_;
};

// Room for a T(arena, points) for each cloud that a thread has in hand. Any cloud of a stack may be as large as the
// stack, so there only small clouds use their thread's room, and the others have their own, in proportion to their
// size.
template <class T>
class CloudRooms {
 public:
  CloudRooms(Arena& arena, const Clouds& clouds, int threads)
      : small_(clouds.counts ? std::min(clouds.Points(), kSmall) : clouds.points.shape[1]),
        threadBytes_(BytesOf<T>(small_)),
        pointBytes_(clouds.counts && clouds.Points() > kSmall ? CeilDiv(threadBytes_ * 9 / 8, kSmall) : 0),
        ofThreads_(arena.Take<std::byte>(threads * threadBytes_)),
        ofPoints_(arena.Take<std::byte>(clouds.Points() * pointBytes_)) {}

  [[nodiscard]] T Make(const CloudTable& table, int64_t cloud, int thread) const {
    const int64_t size = table.Size(cloud);
    Arena arena(size <= small_ ? ofThreads_ + thread * threadBytes_ : ofPoints_ + table.First(cloud) * pointBytes_);
    return T(arena, size);
  }

 private:
  static constexpr int64_t kSmall = 4096;  // from here on, what T rounds up is less than an eighth of it

  int64_t small_;
  int64_t threadBytes_;
  int64_t pointBytes_;
  std::byte* ofThreads_;
  std::byte* ofPoints_;
};

}  // namespace geomops::GEOMOPS_LEVEL
