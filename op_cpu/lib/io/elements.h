// Reads and writes the caller's tensors, of any element type and strides. The compiler vectorises these loops.
#pragma once

#include <algorithm>
#include <cstring>

#include "op_cpu/simd.h"
#include "op_host/view.h"

namespace geomops::GEOMOPS_LEVEL {

enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

template <class To, class From>
To BitCast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

constexpr uint32_t kSignBit = 1U << 31;
constexpr uint32_t kExponentBits = 0xFFU << 23;
constexpr uint32_t kFloat16Rebias = (127U - 15U) << 23;

constexpr ElementType kRealType = kIsDouble<Real> ? ElementType::kFloat64 : ElementType::kFloat32;

inline double Widen(double value) { return value; }
inline float Widen(float value) { return value; }

inline float Widen(BFloat16 value) { return BitCast<float>(static_cast<uint32_t>(value) << 16); }

inline float Widen(Float16 value) {
  const auto bits = static_cast<uint32_t>(value);
  const auto magnitude = static_cast<int32_t>(bits & 0x7FFF);
  const uint32_t normal = magnitude < 0x7C00 ? (magnitude << 13) + kFloat16Rebias : (magnitude << 13) | kExponentBits;
  const auto subnormal = BitCast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return BitCast<float>((magnitude < 0x0400 ? subnormal : normal) | ((bits << 16) & kSignBit));
}

// Drops the low bits, rounding to nearest and ties to even.
constexpr uint32_t ShiftRounded(uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

inline void Narrow(double value, double& to) { to = value; }
inline void Narrow(Real value, float& to) { to = static_cast<float>(value); }

inline void Narrow(float value, BFloat16& to) {
  to = static_cast<BFloat16>(value == value ? ShiftRounded(BitCast<uint32_t>(value), 16) : 0x7FC0);
}

inline void Narrow(float value, Float16& to) {
  const uint32_t sign = BitCast<uint32_t>(value) & kSignBit;
  const auto magnitude = BitCast<float>(BitCast<uint32_t>(value) ^ sign);
  const uint32_t normal = ShiftRounded(BitCast<uint32_t>(magnitude) - kFloat16Rebias, 13);
  // Floats near 0.5 are spaced like float16's subnormals, so the addition does the rounding.
  const uint32_t subnormal = BitCast<uint32_t>(magnitude + 0.5F) - BitCast<uint32_t>(0.5F);
  const uint32_t finite = magnitude < 0x1p-14F ? subnormal : normal;
  const uint32_t infinityOrNan = value == value ? 0x7C00 : 0x7E00;
  to = static_cast<Float16>((magnitude < 0x1p16F ? finite : infinityOrNan) | (sign >> 16));
}

// Calls use(pointer to the first element), typed as the view's elements are.
template <size_t Rank, class Use>
void WithNarrowFloats(const View<Rank>& view, const Use& use) {
  if (view.type == ElementType::kFloat32) return use(static_cast<float*>(view.data));
  if (view.type == ElementType::kFloat16) return use(static_cast<Float16*>(view.data));
  return use(static_cast<BFloat16*>(view.data));
}

// For scores, whose type is independent of the coordinates'.
template <size_t Rank, class Use>
void WithAnyFloats(const View<Rank>& view, const Use& use) {
  if (view.type == ElementType::kFloat64) return use(static_cast<double*>(view.data));
  return WithNarrowFloats(view, use);
}

// For coordinates, and what is computed from them.
template <size_t Rank, class Use>
void WithFloats(const View<Rank>& view, const Use& use) {
  if constexpr (kIsDouble<Real>) {
    if (view.type == ElementType::kFloat64) return use(static_cast<double*>(view.data));
    return use(static_cast<float*>(view.data));
  } else {
    return WithNarrowFloats(view, use);
  }
}

template <size_t Rank, class Use>
void WithIntegers(const View<Rank>& view, const Use& use) {
  if (view.type == ElementType::kInt32) return use(static_cast<int32_t*>(view.data));
  return use(static_cast<int64_t*>(view.data));
}

inline int64_t IntegerAt(const View<1>& view, int64_t index) {
  int64_t value = 0;
  WithIntegers(view, [&](const auto* data) { value = data[index * view.stride[0]]; });
  return value;
}

// The rows from `first` on of one matrix of a batch.
inline View<2> RowsOf(const View<3>& batch, int64_t matrix, int64_t first, int64_t count) {
  const int64_t offset = (matrix * batch.stride[0] + first * batch.stride[1]) * geomops::BytesOf(batch.type);
  return {batch.data != nullptr ? static_cast<std::byte*>(batch.data) + offset : nullptr,
          batch.type,
          {count, batch.shape[2]},
          {batch.stride[1], batch.stride[2]}};
}

template <class T, class Wide>
void WidenRun(const T* from, int64_t stride, int64_t count, Wide* __restrict to) {
  for (int64_t i = 0; i < count; ++i) to[i] = Widen(from[i * stride]);
}

constexpr int64_t kLongestRow = 4096 / sizeof(Real);

// Writes `count` elements of a row of `out`, up to kLongestRow. values(i) gives a vector of them from the i-th on.
template <class Values>
void WriteRow(const View<2>& out, int64_t row, int64_t column, int64_t count, const Values& values) {
  const int64_t step = out.stride[1];
  const int64_t offset = row * out.stride[0] + column * step;
  if (out.type == ElementType::kFloat32 && step == 1 && count >= kLanes) {
    float* to = static_cast<float*>(out.data) + offset;
    const int64_t ahead = std::max(3 * out.stride[0], kPrefetchFloats);  // a tile's next row would come too late
    for (int64_t i = 0; i < count - kLanes; i += kLanes) {
      __builtin_prefetch(to + i + ahead, 1);
      values(i).store_unaligned(to + i);
    }
    values(count - kLanes).store_unaligned(to + count - kLanes);  // may overlap the vector before it
    return;
  }
  std::array<Real, kLongestRow> wide;
  for (int64_t i = 0; i < count; i += kLanes) values(i).store_unaligned(&wide[i]);
  WithFloats(out, [&](auto* data) {
    for (int64_t i = 0; i < count; ++i) Narrow(wide[i], data[offset + i * step]);
  });
}

// Some rows of a matrix, widened and turned so that each column is a run of vectors.
template <int64_t kColumns, int64_t kRows>
struct Planes {
  // Lanes past the last row are NaN.
  void Read(const View<2>& matrix, int64_t firstRow, int64_t rows) {
    WithFloats(matrix, [&](const auto* data) { Turn(data + firstRow * matrix.stride[0], matrix.stride, rows); });
    for (auto& plane : at) {
      for (int64_t row = rows; row < RoundUp(rows, kLanes); ++row) plane[row] = kNan;
    }
  }

  // The reverse of Read.
  void Write(const View<2>& matrix, int64_t firstRow, int64_t rows) const {
    WithFloats(matrix, [&](auto* data) {
      const auto write = [&, to = data + firstRow * matrix.stride[0]](int64_t rowStride, int64_t columnStride) {
        for (int64_t row = 0; row < rows; ++row) {
          for (int64_t column = 0; column < kColumns; ++column) {
            Narrow(at[column][row], to[row * rowStride + column * columnStride]);
          }
        }
      };
      // Constant strides let the compiler use vectors.
      matrix.stride[0] == kColumns&& matrix.stride[1] == 1 ? write(kColumns, 1)
                                                           : write(matrix.stride[0], matrix.stride[1]);
    });
  }

  template <class T>
  void Turn(const T* __restrict from, std::array<int64_t, 2> stride, int64_t rows) {
    if (stride[0] == kColumns && stride[1] == 1) {
      int64_t row = 0;
      if constexpr (kColumns == 4 && std::is_same_v<T, float> &&
                    !kIsDouble<Real>) {  // by hand: GCC's shuffles for this are slow
        for (; row + 4 <= rows; row += 4) TurnSquare(from + 4 * row, row);
      }
      for (; row < rows; ++row) {
        for (int64_t column = 0; column < kColumns; ++column) at[column][row] = Widen(from[row * kColumns + column]);
      }
    } else {
      for (int64_t column = 0; column < kColumns; ++column) {
        WidenRun(from + column * stride[1], stride[0], rows, at[column].data());
      }
    }
  }

  void TurnSquare(const float* from, int64_t row) {
    using Quad = xsimd::make_sized_batch_t<float, 4>;
    __builtin_prefetch(from + kPrefetchFloats);
    std::array<Quad, 4> square;
    for (int64_t i = 0; i < 4; ++i) square[i] = Quad::load_unaligned(from + 4 * i);
    xsimd::transpose(square.begin(), square.end());
    for (int64_t i = 0; i < 4; ++i) square[i].store_aligned(&at[i][row]);
  }

  // The spare line keeps the planes out of each other's cache sets.
  alignas(64) std::array<std::array<Real, kRows + 64 / sizeof(Real)>, kColumns> at;
};

}  // namespace geomops::GEOMOPS_LEVEL
