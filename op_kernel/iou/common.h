// The two ends of every IoU kernel: from boxes in global memory to planes, and from intersections to quotients.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/iou/tiling.h"
#include "op_kernel/lib/io/plane_reader.h"

namespace geomops::kernel {

// Boxes as planes. x1 and y1 include eps: rounding is monotonic, so min(a + eps, b + eps) equals min(a, b) + eps.
// For the intersections of pairs, `area` is the sum of the two boxes' areas.
struct BoxPlanes {
  LocalTensor<float> x0;
  LocalTensor<float> y0;
  LocalTensor<float> x1;
  LocalTensor<float> y1;
  LocalTensor<float> area;
};

template <uint32_t kCapacity>
class BoxReader {
  enum Plane : uint8_t { kX0, kY0, kX1, kY1, kArea, kHeight, kPlanes };  // the height is on the way to the area
  static constexpr uint32_t kCoordinates = 4;
  static constexpr uint32_t kPitch = kCapacity + kBankSkewFloats;
  using Memory = PlaneSet<float, kPlanes, kPitch>;
  using Reader = PlaneReader<kCoordinates, kCapacity * kCoordinates * kFloatBytes>;

 public:
  static constexpr uint32_t kBytes = Reader::kBytes + Memory::kBytes;

  // Without `withArea` every area is -0, which leaves any sum as it was: that is how "iof" ignores the first set's.
  GEOMOPS_DEVICE BoxReader(TPipe& pipe, GM_ADDR boxes, const Layout& layout, float eps, bool withArea)
      : boxes_(boxes), layout_(layout), eps_(eps), withArea_(withArea), planes_(pipe), reader_(pipe, layout) {}

  GEOMOPS_DEVICE BoxPlanes Planes() const {
    return {planes_[kX0], planes_[kY0], planes_[kX1], planes_[kY1], planes_[kArea]};
  }

  GEOMOPS_DEVICE void Fetch(int64_t first, uint32_t count) {
    reader_.Fetch(AddressOf(boxes_, layout_, first), count);
    count_ = static_cast<int32_t>(count);
  }

  // Puts the fetched boxes in Planes(). The caller orders that against its own use of them.
  GEOMOPS_DEVICE void Unpack() {
    const BoxPlanes box = Planes();
    const LocalTensor<float> width = box.area;
    const LocalTensor<float> height = planes_[kHeight];
    reader_.Unpack(planes_.All(), kPitch);
    PipeBarrier<PIPE_V>();
    Sub(width, box.x1, box.x0, count_);
    Sub(height, box.y1, box.y0, count_);
    PipeBarrier<PIPE_V>();
    Adds(width, width, eps_, count_);
    Adds(height, height, eps_, count_);
    Adds(box.x1, box.x1, eps_, count_);
    Adds(box.y1, box.y1, eps_, count_);
    PipeBarrier<PIPE_V>();
    if (withArea_) {
      Mul(box.area, width, height, count_);
    } else {
      Duplicate(box.area, -0.0F, count_);
    }
  }

 private:
  GM_ADDR boxes_;
  Layout layout_;
  float eps_;
  bool withArea_;
  int32_t count_ = 0;
  Memory planes_;
  Reader reader_;
};

// Turns the intersections that the vector pipe is making into overlaps of the output's type. Overwrites `pairs`.
GEOMOPS_DEVICE void DivideAreas(const LocalTensor<float>& overlaps, const BoxPlanes& pairs, uint32_t pairCount,
                                const IouTiling& tiling) {
  const auto count = static_cast<int32_t>(pairCount);
  const LocalTensor<float> width = pairs.x1;
  const LocalTensor<float> height = pairs.y0;
  const LocalTensor<float> shared = width;
  PipeBarrier<PIPE_V>();
  SubRelu(width, pairs.x1, pairs.x0, count);
  SubRelu(height, pairs.y1, pairs.y0, count);
  PipeBarrier<PIPE_V>();
  Mul(shared, width, height, count);
  if (tiling.formula.mode != IouMode::kIof) {
    PipeBarrier<PIPE_V>();
    Sub(pairs.area, pairs.area, shared, count);
  }
  PipeBarrier<PIPE_V>();
  if (tiling.overlap.type == ElementType::kFloat32) return Divide(overlaps, shared, pairs.area, pairCount);
  Divide(shared, shared, pairs.area, pairCount);
  PipeBarrier<PIPE_V>();
  NarrowToHalves(overlaps.ReinterpretCast<half>(), shared, tiling.overlap.type, pairCount);
}

}  // namespace geomops::kernel
