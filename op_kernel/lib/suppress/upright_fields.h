// Works out the upright rule's five fields of a record, from the four columns of boxes in any format.
#pragma once

#include "op_common/box_format.h"
#include "op_kernel/lib/suppress/tiling.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

// `fields` and `scratch`, which has four, are planes that lie `kPitch` floats apart.
template <uint32_t kPitch>
class UprightFields {
 public:
  GEOMOPS_DEVICE UprightFields(BoxFormat format, const LocalTensor<float>& fields, const LocalTensor<float>& scratch)
      : format_(format), fields_(fields), scratch_(scratch) {}

  // Where the caller puts the columns.
  GEOMOPS_DEVICE LocalTensor<float> Columns() const { return format_ == BoxFormat::kMinMax ? fields_ : scratch_; }

  GEOMOPS_DEVICE void Make(uint32_t count) const {
    PipeBarrier<PIPE_V>();
    if (format_ != BoxFormat::kMinMax) MakeCorners(count);
    MakeAreas(count);
  }

 private:
  GEOMOPS_DEVICE LocalTensor<float> Field(uint32_t field) const { return fields_[field * kPitch]; }

  GEOMOPS_DEVICE void MakeCorners(uint32_t count) const {
    for (uint32_t axis = 0; axis < 2; ++axis) {
      const LocalTensor<float> first = scratch_[axis * kPitch];
      const LocalTensor<float> second = scratch_[(axis + 2) * kPitch];
      if (format_ == BoxFormat::kAnyCorners) {
        AscendC::Min(Field(kLowX + axis), first, second, count);
        AscendC::Max(Field(kHighX + axis), first, second, count);
      } else {
        Muls(second, second, 0.5F, count);
        PipeBarrier<PIPE_V>();
        Sub(Field(kLowX + axis), first, second, count);
        Add(Field(kHighX + axis), first, second, count);
      }
    }
    PipeBarrier<PIPE_V>();
  }

  // A box without area overlaps nothing. Giving it some keeps every union above zero.
  GEOMOPS_DEVICE void MakeAreas(uint32_t count) const {
    const LocalTensor<float> width = scratch_;
    const LocalTensor<float> height = scratch_[kPitch];
    const LocalTensor<float> area = width;
    const LocalTensor<uint8_t> positive = scratch_[2 * kPitch].template ReinterpretCast<uint8_t>();
    SubRelu(width, Field(kHighX), Field(kLowX), count);
    SubRelu(height, Field(kHighY), Field(kLowY), count);
    PipeBarrier<PIPE_V>();
    Mul(area, width, height, count);
    PipeBarrier<PIPE_V>();
    CompareScalar(positive, area, 0.0F, CMPMODE::GT, RoundUp(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    Select(Field(kArea), positive, area, 1.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
  }

  BoxFormat format_;
  LocalTensor<float> fields_;
  LocalTensor<float> scratch_;
};

}  // namespace geomops::kernel
