// Some channels of a map or of a region's bins, and the weights that join the two.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>

#include "op_common/region.h"
#include "op_cpu/lib/io/elements.h"

namespace geomops::GEOMOPS_LEVEL {

using Region = roi::Region<Real>;
using Tap = roi::Tap<Real>;
using Square = std::array<Floats, kLanes>;

template <class T>
struct Slab {
  [[nodiscard]] T* At(int64_t channel, int64_t row, int64_t column) const {
    return data + channel * stride[0] + row * stride[1] + column * stride[2];
  }

  T* data;
  std::array<int64_t, 3> stride;
  int64_t channels;
  int32_t height;
  int32_t width;
};

template <class T>
Slab<T> SlabOf(T* data, const View<4>& view, int64_t item, int64_t firstChannel, int64_t mostChannels) {
  return {data + item * view.stride[0] + firstChannel * view.stride[1],
          {view.stride[1], view.stride[2], view.stride[3]},
          std::min(mostChannels, view.shape[1] - firstChannel),
          static_cast<int32_t>(view.shape[2]),
          static_cast<int32_t>(view.shape[3])};
}

// Calls visit(to, from, count, toStride, fromStride) for the longest runs that two slabs of one shape have, along the
// axis that is the closest in `to`.
template <class To, class From, class Visit>
void ForEachRun(const Slab<To>& to, const Slab<From>& from, const Visit& visit) {
  const auto follow = [](const auto& slab) { return slab.stride[1] == slab.width * slab.stride[2]; };
  const bool merged = follow(to) && follow(from);
  const int64_t rows = merged ? 1 : to.height;
  const int64_t columns = merged ? int64_t{to.height} * to.width : to.width;
  const bool alongChannels = to.channels > 1 && to.stride[0] < to.stride[2];
  for (int64_t row = 0; row < rows; ++row) {
    if (alongChannels) {
      for (int64_t x = 0; x < columns; ++x) {
        visit(to.At(0, row, x), from.At(0, row, x), to.channels, to.stride[0], from.stride[0]);
      }
    } else {
      for (int64_t c = 0; c < to.channels; ++c) {
        visit(to.At(c, row, 0), from.At(c, row, 0), columns, to.stride[2], from.stride[2]);
      }
    }
  }
}

template <class To, class From>
void Convert(const Slab<To>& to, const Slab<From>& from) {
  ForEachRun(to, from, [](To* __restrict a, const From* b, int64_t count, int64_t aStride, int64_t bStride) {
    for (int64_t i = 0; i < count; ++i) Narrow(Widen(b[i * bStride]), a[i * aStride]);
  });
}

inline void Clear(const Slab<Real>& slab) {
  ForEachRun(slab, slab, [](Real* run, Real* /*same*/, int64_t count, int64_t stride, int64_t /*same*/) {
    for (int64_t i = 0; i < count; ++i) run[i * stride] = 0;
  });
}

template <class T>
[[gnu::noinline]] Floats LoadEach(const T* from, int64_t stride, int64_t count) {
  std::array<Real, kLanes> lanes{};
  for (int64_t i = 0; i < std::min(count, kLanes); ++i) lanes[i] = Widen(from[i * stride]);
  return Load(lanes.data());
}

// The compiler makes masked moves of the next two loops, where the level has them.
using Lane = std::conditional_t<kIsDouble<Real>, int64_t, int32_t>;

[[gnu::noinline]] inline Floats LoadFirst(const Real* from, Lane count) {
  std::array<Real, kLanes> lanes;
#pragma GCC unroll 1
  for (Lane i = 0; i < kLanes; ++i) lanes[i] = i < count ? from[i] : 0;
  return Load(lanes.data());
}

[[gnu::noinline]] inline void AddToFirst(Real* __restrict to, Lane count, Floats terms) {
  std::array<Real, kLanes> lanes;
  terms.store_unaligned(lanes.data());
#pragma GCC unroll 1
  for (Lane i = 0; i < kLanes; ++i) {
    if (i < count) to[i] += lanes[i];
  }
}

// A vector of the `count` elements that are left, and zeros after them.
template <class T>
[[gnu::always_inline]] inline Floats LoadSome(const T* from, int64_t stride, int64_t count) {
  if (stride != 1) return LoadEach(from, stride, count);
  if constexpr (std::is_same_v<T, Real>) {
    return count < kLanes ? LoadFirst(from, static_cast<Lane>(count)) : Load(from);
  } else {
    if (count < kLanes) return LoadEach(from, stride, count);
    std::array<Real, kLanes> lanes;
    WidenRun(from, 1, kLanes, lanes.data());
    return Load(lanes.data());
  }
}

[[gnu::always_inline]] inline void AddSome(Real* to, int64_t stride, int64_t count, Floats terms) {
  if (stride == 1 && count >= kLanes) return (Load(to) + terms).store_unaligned(to);
  // Masked vectors that overlap wait for each other, so a few elements are quicker one by one.
  if (stride == 1 && count > 4) return AddToFirst(to, static_cast<Lane>(count), terms);
  std::array<Real, kLanes> lanes;
  terms.store_unaligned(lanes.data());
  for (int64_t i = 0; i < std::min(count, kLanes); ++i) to[i * stride] += lanes[i];
}

template <size_t kFirst>
struct EveryOther {
  static constexpr size_t get(size_t lane, size_t /*lanes*/) {
    return kFirst + 2 * lane;
  }  // NOLINT(readability-identifier-naming)
};

// For AVX-512, xsimd swaps single elements. There, each round parts the even lanes from the odd ones.
[[gnu::always_inline]] inline void Transpose(Square& square) {
  if constexpr (sizeof(Floats) < 64) return xsimd::transpose(square.begin(), square.end());
  using Index = xsimd::as_unsigned_integer_t<Real>;
  for (int64_t parted = 1; parted < kLanes; parted *= 2) {
    const Square before = square;
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      const auto [first, second] = std::pair{before[2 * i], before[2 * i + 1]};
      square[i] = xsimd::shuffle(first, second, xsimd::make_batch_constant<Index, EveryOther<0>>());
      square[kLanes / 2 + i] = xsimd::shuffle(first, second, xsimd::make_batch_constant<Index, EveryOther<1>>());
    }
  }
}

// Row i of a square starts at from[i * fromPitch].
[[gnu::noinline]] inline void TransposeSquare(Real* to, int64_t toPitch, const Real* from, int64_t fromPitch) {
  Square square;
  for (int64_t i = 0; i < kLanes; ++i) square[i] = Load(from + i * fromPitch);
  Transpose(square);
  for (int64_t i = 0; i < kLanes; ++i) square[i].store_unaligned(to + i * toPitch);
}

// The taps of all bins along one axis of an upright region.
class AxisTaps {
 public:
  struct Bin {
    [[nodiscard]] const Tap* begin() const { return first; }  // NOLINT(readability-identifier-naming)
    [[nodiscard]] const Tap* end() const { return last; }     // NOLINT(readability-identifier-naming)

    const Tap* first;
    const Tap* last;
  };

  // Neighbouring bins share two pixels. Rounding widens that, but never so that more than three bins cover a pixel.
  AxisTaps(Arena& arena, int32_t bins, int64_t longestSide)
      : bins_(bins), taps_(arena.Take<Tap>(3 * longestSide + 8 * int64_t{bins})), ends_(arena.Take<Tap*>(bins)) {}

  [[gnu::noinline]] void Fill(const roi::Bins<Real>& axis, int32_t size, Real factor = 1) {
    Tap* next = taps_;
    for (int32_t bin = 0; bin < bins_; ++bin) {
      roi::Taps<Real> taps(axis, bin, roi::Whole(size));
      for (Tap tap{}; taps.Next(tap);) *next++ = {tap.pixel, tap.weight * factor};
      ends_[bin] = next;
    }
  }

  Bin operator[](int64_t bin) const { return {bin == 0 ? taps_ : ends_[bin - 1], ends_[bin]}; }

 private:
  int32_t bins_;
  Tap* taps_;
  Tap** ends_;
};

}  // namespace geomops::GEOMOPS_LEVEL
