// Up to 64 boxes, and for each slab of space along each axis a word that says which of them reach into it.
//
// A point's three words, ANDed, leave the few boxes that may hold it, in order. They just narrow the search: every
// answer is an exact test. Their cost does not depend on the sizes of the boxes.
#pragma once

#include <algorithm>

#include "op_cpu/lib/formula/lanes.h"
#include "op_cpu/lib/io/elements.h"
#include "op_host/points_in_boxes/fields.h"

namespace geomops::GEOMOPS_LEVEL {

constexpr int kAxes = 3;

// Cuts an axis into equal slabs, of which the outer two have no end. A larger coordinate never has a lower slab.
struct Slabs {
  static constexpr int kCount = 256;

  // A NaN falls in the first slab.
  [[nodiscard]] int32_t Of(Real coordinate) const {
    const Real place = (coordinate - start) * perUnit;
    const Real positive = place > 0 ? place : 0;
    return static_cast<int32_t>(positive < kCount - 1 ? positive : kCount - 1);
  }

  Real start = 0;
  Real perUnit = 0;  // with 0 there is one slab
};

class BoxGroup {
 public:
  BoxGroup(const View<2>& boxes, int64_t first, Real margin, const std::array<Slabs, kAxes>& slabs) {
    const int64_t count = std::min(boxes.shape[0] - first, kMaskBits);
    Planes<kSolidColumns, kMaskBits> columns;
    columns.Read(boxes, first, count);
    for (int64_t box = 0; box < count; box += kLanes) {
      const auto column = [&](uint32_t index) { return Lanes(Load(&columns.at[index][box])); };
      Add(lanewise::SolidBoxFields<Lanes>(column, margin), box, std::min(count - box, kLanes), slabs);
    }
    // Each box has flipped its bit in its first slab and after its last.
    std::array<uint64_t, kAxes> reaching{};
    for (int slab = 0; slab < Slabs::kCount; ++slab) {
      for (int axis = 0; axis < kAxes; ++axis) words_[axis][slab] = reaching[axis] ^= words_[axis][slab];
    }
  }

  // `slabs` has a byte for each axis.
  [[nodiscard]] uint64_t Near(uint32_t slabs) const {
    return words_[0][slabs & 0xFF] & words_[1][slabs >> 8 & 0xFF] & words_[2][slabs >> 16];
  }

  // The bits of those that hold the point, among the vector of boxes from `first` on.
  [[nodiscard]] uint64_t Holding(Real x, Real y, Real z, uint64_t first) const {
    const auto box = [&](int field) { return Floats::load_aligned(&fields_[field][first]); };
    const lanewise::Xy<Lanes> shift{x - box(kBoxX), y - box(kBoxY)};
    const lanewise::Xy<Lanes> local = Abs(InFrame(shift, {box(kCosine), box(kSine)}));
    const auto level = xsimd::abs(z - box(kBoxZ)) <= box(kReachZ);
    return ((local.x.floats < box(kReachX)) & (local.y.floats < box(kReachY)) & level).mask() << first;
  }

 private:
  void Add(const std::array<Lanes, kSolidBoxFields>& box, int64_t first, int64_t count,
           const std::array<Slabs, kAxes>& slabs) {
    for (int field = 0; field < kSolidBoxFields; ++field) box[field].floats.store_aligned(&fields_[field][first]);
    const Lanes cosine = Abs(box[kCosine]);
    const Lanes sine = Abs(box[kSine]);
    // For every rounding in Holding.
    const Lanes room = (box[kReachX] + box[kReachY]) * 0x1p-16F + std::numeric_limits<Real>::min();
    const std::array<Lanes, kAxes> extents{box[kReachX] * cosine + box[kReachY] * sine + room,
                                           box[kReachX] * sine + box[kReachY] * cosine + room,
                                           box[kReachZ] * (1 + 0x1p-16F)};
    for (int axis = 0; axis < kAxes; ++axis) {
      const Floats high = (box[axis] + extents[axis]).floats;  // NaN for some boxes without an end
      std::array<std::array<Real, kLanes>, 2> edges;
      (box[axis] - extents[axis]).floats.store_unaligned(edges[0].data());
      xsimd::select(xsimd::isnan(high), Floats(kInfinity), high).store_unaligned(edges[1].data());
      std::array<std::array<int32_t, kLanes>, 2> ends;
      for (int end = 0; end < 2; ++end) {
#pragma GCC unroll 1  // unrolled, it would not be vectorised
        for (int64_t i = 0; i < kLanes; ++i) ends[end][i] = slabs[axis].Of(edges[end][i]) + end;
      }
      for (int64_t i = 0; i < count; ++i) {
        for (const auto& end : ends) words_[axis][end[i]] ^= uint64_t{1} << (first + i);
      }
    }
  }

  alignas(64) std::array<std::array<Real, kMaskBits>, kSolidBoxFields> fields_;
  std::array<std::array<uint64_t, Slabs::kCount + 1>, kAxes> words_{};
};

}  // namespace geomops::GEOMOPS_LEVEL
