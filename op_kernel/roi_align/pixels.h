// Rectangles of pixels or bins, on their way between global memory and the vector pipe. On chip each has `lanes`
// floats.
#pragma once

#include "op_kernel/lib/io/copy.h"
#include "op_kernel/roi_align/regions.h"

namespace geomops::kernel {

// Some channels of one item of RoiImages.
struct Slab {
  GEOMOPS_DEVICE GM_ADDR At(int32_t row, int32_t column) const { return AddressOf(corner, layout, row, column); }
  GEOMOPS_DEVICE int32_t PitchOf(Range columns) const { return RoundUp(columns.Count() * lanes, kBlockFloats); }

  GM_ADDR corner;
  Layout layout;
  int32_t lanes;
};

GEOMOPS_DEVICE Slab SlabOf(const RoiImages& images, int64_t item, int32_t firstChannel, int32_t lanes) {
  const Layout planes{images.itemStride, images.channelStride, ElementType::kFloat32};
  return {AddressOf(reinterpret_cast<GM_ADDR>(images.address), planes, item, firstChannel),
          {images.rowStride, images.columnStride, ElementType::kFloat32},
          lanes};
}

// The lanes of a chunk of channels.
GEOMOPS_DEVICE int32_t LanesOf(const RoiTiling& tiling, int32_t chunk) {
  return Min(tiling.lanes, tiling.channels - chunk * tiling.lanes);
}

// Returns a buffer to release to the inbox. Its rows are slab.PitchOf(columns) apart.
GEOMOPS_DEVICE LocalTensor<float> LoadPixels(Inbox& inbox, const Slab& slab, Range rows, Range columns) {
  const LocalTensor<uint8_t> buffer = inbox.Acquire<uint8_t>();
  const uint32_t pixelBytes = slab.lanes * kFloatBytes;
  const uint32_t pitchBytes = slab.PitchOf(columns) * kFloatBytes;
  if (slab.layout.columnStride == slab.lanes) {
    LoadRows(buffer, slab.At(rows.first, columns.first), slab.layout.rowStride * kFloatBytes, rows.Count(),
             columns.Count() * pixelBytes, pitchBytes);
  } else {
    for (int32_t row = 0; row < rows.Count(); ++row) {
      LoadRows(buffer[row * pitchBytes], slab.At(rows.first + row, columns.first),
               slab.layout.columnStride * kFloatBytes, columns.Count(), pixelBytes, pixelBytes);
    }
  }
  inbox.Post(buffer);
  return inbox.Take<float>();
}

// Sums that start at zero, and are stored once. One buffer travels while the other is added to.
template <uint32_t kFloats>
class PixelSums {
 public:
  static constexpr uint32_t kBytes = 2 * kFloats * kFloatBytes;

  GEOMOPS_DEVICE explicit PixelSums(TPipe& pipe) { pipe.InitBuffer(queue_, 2, kFloats * kFloatBytes); }

  // The caller waits for the zeros.
  GEOMOPS_DEVICE LocalTensor<float> Start(int32_t floats) {
    const LocalTensor<float> sums = queue_.template AllocTensor<float>();
    Duplicate(sums, 0.0F, floats);
    return sums;
  }

  GEOMOPS_DEVICE void Store(const LocalTensor<float>& sums, const Slab& slab, Range rows, Range columns) {
    queue_.EnQue(sums);
    LocalTensor<float> ready = queue_.template DeQue<float>();
    const int32_t run = slab.layout.columnStride == slab.lanes ? columns.Count() : 1;
    for (int32_t row = 0; row < rows.Count(); ++row) {
      for (int32_t column = 0; column < columns.Count(); column += run) {
        CopyOut(GlobalAt<float>(slab.At(rows.first + row, columns.first + column)),
                ready[(row * columns.Count() + column) * slab.lanes], run * slab.lanes);
      }
    }
    queue_.FreeTensor(ready);
  }

 private:
  TQue<TPosition::VECOUT, 1> queue_;
};

}  // namespace geomops::kernel
