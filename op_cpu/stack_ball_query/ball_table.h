// A hash table from places in space to the balls that may hold a point there.
//
// Space is cut into cubes a little wider than a ball. A ball is listed under the eight cubes nearest its centre, which
// cover it, so a point needs to look in one bucket only. Buckets just narrow the search: every answer is an exact test.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "op_cpu/lib/rank/counting_sort.h"

namespace geomops::GEOMOPS_LEVEL {

struct Ball {
  Real x, y, z;
  int32_t found;  // points so far
  int32_t* row;   // of the output
};

// The squared radii that all balls share.
struct Shell {
  // Bit i tells whether pair i of `count` is a hit. distances(i) gives the squared distances from pair i on.
  template <class Distances>
  [[nodiscard]] uint64_t Hits(int64_t count, const Distances& distances) const {
    const uint64_t inside = MaskOf(count, [&](int64_t i) { return distances(i) < outer; });
    if (inner == 0 || inside == 0) return inside;
    return inside & MaskOf(count, [&](int64_t i) { return (distances(i) >= inner) | (distances(i) == 0.0F); });
  }

  Real inner;
  Real outer;
};

class BallTable {
 public:
  struct Bucket {
    uint32_t first;
    uint32_t size;
  };

  // Entries are numbered in 32 bits, so the capacity is at most 2^28.
  BallTable(Arena& arena, int64_t capacity, Shell shell)
      : shell_(shell),
        cubesPerUnit_(0.499 / std::sqrt(static_cast<double>(shell.outer))),
        buckets_(arena.Take<Bucket>((int64_t{1} << BucketBits(capacity)) + 1)),
        x_(arena.Take<Real>(kCubes * capacity + kLanes)),
        y_(arena.Take<Real>(kCubes * capacity + kLanes)),
        z_(arena.Take<Real>(kCubes * capacity + kLanes)),
        ball_(arena.Take<int32_t>(kCubes * capacity)) {}

  void Build(const Ball* balls, int32_t count) {
    const int64_t buckets = int64_t{1} << BucketBits(count);
    shift_ = 32 - BucketBits(count);
    CountingSort(
        count, buckets, [table = buckets_](int64_t bucket) -> auto& { return table[bucket].first; },
        [&](int32_t ball, const auto& use) { ForEachCube(balls[ball], use); },
        [&](int32_t ball, uint32_t entry) { Set(entry, balls[ball].x, balls[ball].y, balls[ball].z, ball); });
    for (int64_t i = 0; i < buckets; ++i) buckets_[i].size = buckets_[i + 1].first - buckets_[i].first;
  }

  [[nodiscard]] uint32_t BucketOf(Real x, Real y, Real z) const { return Hash(Cube(x), Cube(y), Cube(z)) >> shift_; }
  [[nodiscard]] uint32_t Size(uint32_t bucket) const { return buckets_[bucket].size; }

  void Prefetch(uint32_t bucket) const {
    const uint32_t first = buckets_[bucket].first;
    for (const Real* plane : {x_, y_, z_}) __builtin_prefetch(plane + first);
    __builtin_prefetch(ball_ + first);
  }

  // Calls take(ball) for each ball of the bucket that holds the point, and drops those for which it returns false.
  template <class Take>
  void ForEachBallAround(uint32_t index, Floats x, Floats y, Floats z, const Take& take) {
    Bucket& bucket = buckets_[index];
    // Backwards, so that the last entry, which fills the place of a dropped one, has had its turn.
    for (int64_t left = bucket.size; left > 0; left -= kMaskBits) {
      const int64_t count = std::min(left, kMaskBits);
      const int64_t first = bucket.first + left - count;
      uint64_t inside = shell_.Hits(count, [&](int64_t i) {
        const int64_t entry = first + i;
        return SquaredDistance(Load(x_ + entry) - x, Load(y_ + entry) - y, Load(z_ + entry) - z);
      });
      uint64_t dropped = 0;  // in reverse
      while (inside != 0) {
        const int64_t i = TakeLowestBit(inside);
        if (!take(ball_[first + i])) dropped |= uint64_t{1} << (count - 1 - i);
      }
      while (dropped != 0) {
        const uint32_t last = bucket.first + --bucket.size;
        Set(first + count - 1 - TakeLowestBit(dropped), x_[last], y_[last], z_[last], ball_[last]);
      }
    }
  }

 private:
  static constexpr int64_t kCubes = 8;
  static constexpr double kRounder = 0x1.8p52;
  // No sum of these, each taken -1, 0 or 1 times, is within 2^32 / 32 of zero. So with 32 buckets or more, a ball's
  // eight cubes fall in eight buckets, and it never meets a point twice.
  static constexpr std::array<uint32_t, 3> kStep = {0xD1B54A33, 0xABC98389, 0x8CB92BA7};

  static int BucketBits(int64_t balls) {
    int bits = 5;
    while ((int64_t{1} << bits) < kCubes * balls) ++bits;
    return bits;
  }

  // In double, so that map coordinates keep their cubes. Far out, its rounding exceeds a ball's spare room. Floats are
  // so far apart there that only equal ones matter, but doubles must share the last cube.
  [[nodiscard]] double Place(Real coordinate) const {
    const double place = coordinate * cubesPerUnit_;
    return kIsDouble<Real> ? std::min(std::max(place, -0x1p40), 0x1p40) : place;
  }

  // Adding kRounder leaves the nearest integer in the low bits.
  [[nodiscard]] uint32_t Cube(Real coordinate) const {
    const double rounded = Place(coordinate) + kRounder;
    uint64_t bits = 0;
    std::memcpy(&bits, &rounded, sizeof(bits));
    return static_cast<uint32_t>(bits);
  }

  // Of the two cubes nearest to a coordinate.
  [[nodiscard]] uint32_t LowerCube(Real coordinate) const {
    const double place = Place(coordinate);
    return Cube(coordinate) - (place < (place + kRounder) - kRounder ? 1 : 0);
  }

  static uint32_t Hash(uint32_t x, uint32_t y, uint32_t z) { return x * kStep[0] + y * kStep[1] + z * kStep[2]; }

  template <class Use>
  void ForEachCube(const Ball& ball, const Use& use) const {
    const uint32_t lowest = Hash(LowerCube(ball.x), LowerCube(ball.y), LowerCube(ball.z));
    const int shift = shift_;
    for (uint32_t cube = 0; cube < kCubes; ++cube) {
      use((lowest + cube % 2 * kStep[0] + cube / 2 % 2 * kStep[1] + cube / 4 * kStep[2]) >> shift);
    }
  }

  void Set(int64_t entry, Real x, Real y, Real z, int32_t ball) {
    x_[entry] = x;
    y_[entry] = y;
    z_[entry] = z;
    ball_[entry] = ball;
  }

  Shell shell_;
  double cubesPerUnit_;
  int shift_ = 0;
  Bucket* buckets_;
  Real* x_;
  Real* y_;
  Real* z_;
  int32_t* ball_;
};

}  // namespace geomops::GEOMOPS_LEVEL
