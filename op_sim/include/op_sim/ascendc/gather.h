// Calls that move elements between lanes, and the index ramp that they usually start from.
#pragma once

#include "op_sim/ascendc/elementwise.h"
#include "op_sim/ascendc/pipe.h"

namespace AscendC {

struct BrcbRepeatParams {
  BrcbRepeatParams() {}
  BrcbRepeatParams(op_sim::Field16 dstBlk, op_sim::Field16 dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}

  op_sim::Field16 dstBlkStride = DEFAULT_BLK_STRIDE;
  op_sim::Field16 dstRepStride = DEFAULT_REPEAT_STRIDE;
};

struct GatherRepeatParams {
  GatherRepeatParams() {}
  GatherRepeatParams(op_sim::Field8 dstBlk, op_sim::Field8 dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}

  op_sim::Field8 dstBlkStride = DEFAULT_BLK_STRIDE;
  op_sim::Field8 dstRepStride = DEFAULT_REPEAT_STRIDE;
};

struct GatherMaskParams {
  GatherMaskParams() {}
  GatherMaskParams(op_sim::Field8 src0Blk, op_sim::Field16 repeats, op_sim::Field16 src0Rep, op_sim::Field8 src1Rep)
      : src0BlockStride(src0Blk), repeatTimes(repeats), src0RepeatStride(src0Rep), src1RepeatStride(src1Rep) {}

  op_sim::Field8 src0BlockStride = DEFAULT_BLK_STRIDE;
  op_sim::Field16 repeatTimes = 0;
  op_sim::Field16 src0RepeatStride = DEFAULT_REPEAT_STRIDE;
  op_sim::Field8 src1RepeatStride = DEFAULT_REPEAT_STRIDE;
};

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = op_sim::kTransposedBlocks;

struct TransDataTo5HDParams {
  TransDataTo5HDParams() {}
  TransDataTo5HDParams(bool dstHigh, bool srcHigh, op_sim::Field8 repeats, op_sim::Field16 dstRep,
                       op_sim::Field16 srcRep)
      : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dstRep), srcRepStride(srcRep) {}

  bool dstHighHalf = false;  // these two are for 8-bit types
  bool srcHighHalf = false;
  op_sim::Field8 repeatTimes = 1;
  op_sim::Field16 dstRepStride = 0;
  op_sim::Field16 srcRepStride = 0;
};

}  // namespace AscendC

namespace op_sim {

template <typename T>
uint64_t GatherByPattern(Site site, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                         const Source& pattern, bool counted, uint32_t count, const AscendC::GatherMaskParams& params) {
  return GatherMask({"GatherMask", site}, TypeOf<T>(), counted, count, params.repeatTimes, dst.SimBytes(),
                    {src.SimBytes(), params.src0BlockStride, params.src0RepeatStride}, pattern);
}

// The lists hold tensors or addresses.
template <typename T, typename Item>
void TransposeLists(Site site, const Item* dst, const Item* src, const AscendC::TransDataTo5HDParams& params) {
  static_assert(sizeof(T) > 1, "TransDataTo5HD of 8-bit types is not modelled");
  constexpr bool kListsTensors = !std::is_same_v<Item, uint64_t>;
  const Call call{"TransDataTo5HD", site};
  Operand to[kTransposedBlocks];
  Operand from[kTransposedBlocks];
  for (uint32_t i = 0; i < kTransposedBlocks; ++i) {
    if constexpr (kListsTensors) {
      to[i] = {dst[i].SimBytes(), 1, params.dstRepStride};
      from[i] = {src[i].SimBytes(), 1, params.srcRepStride};
    } else {
      to[i] = {BufferAt(call, dst[i]), 1, params.dstRepStride};
      from[i] = {BufferAt(call, src[i]), 1, params.srcRepStride};
    }
  }
  Transpose(call, TypeOf<T>(), params.repeatTimes, to, from, kListsTensors);
}

}  // namespace op_sim

namespace AscendC {

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Field8 repeats, const BrcbRepeatParams& strides,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Brcb({"Brcb", site}, op_sim::TypeOf<T>(), repeats,
               {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride}, src.SimBytes());
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& byteOffsets,
            uint32_t baseBytes, uint32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Gather({"Gather", site}, op_sim::TypeOf<T>(), {count}, {dst.SimBytes()}, src.SimBytes(),
                 byteOffsets.SimBytes(), baseBytes);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& byteOffsets,
            uint32_t baseBytes, op_sim::ConstMask mask, op_sim::Field8 repeats, op_sim::Field16 dstRepStride,
            op_sim::Site site = op_sim::Here()) {
  op_sim::Gather({"Gather", site}, op_sim::TypeOf<T>(), mask.Repeat(repeats), {dst.SimBytes(), 1, dstRepStride},
                 src.SimBytes(), byteOffsets.SimBytes(), baseBytes);
}

// Gathers whole blocks, eight a repeat.
template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& byteOffsets,
             op_sim::Field8 repeats, const GatherRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::GatherBlocks({"Gatherb", site}, op_sim::TypeOf<T>(), repeats,
                       {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride}, src.SimBytes(),
                       byteOffsets.SimBytes());
}

template <typename T, typename U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& bits, bool reduceMode,
                uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt, op_sim::Site site = op_sim::Here()) {
  static_assert(std::is_unsigned_v<U> && sizeof(U) == sizeof(T), "the bits are unsigned, and as wide as the elements");
  const op_sim::Operand pattern{bits.SimBytes(), 1, params.src1RepeatStride};
  rsvdCnt = op_sim::GatherByPattern(site, dst, src, {&pattern}, reduceMode, mask, params);
}

template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool reduceMode, uint32_t mask,
                const GatherMaskParams& params, uint64_t& rsvdCnt, op_sim::Site site = op_sim::Here()) {
  rsvdCnt = op_sim::GatherByPattern(site, dst, src, {nullptr, pattern}, reduceMode, mask, params);
}

template <typename T>
void Interleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                const LocalTensor<T>& src1, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Interleave({"Interleave", site}, op_sim::TypeOf<T>(), count, {dst0.SimBytes(), dst1.SimBytes()},
                     {src0.SimBytes(), src1.SimBytes()}, false);
}

template <typename T>
void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                  const LocalTensor<T>& src1, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Interleave({"DeInterleave", site}, op_sim::TypeOf<T>(), count, {dst0.SimBytes(), dst1.SimBytes()},
                     {src0.SimBytes(), src1.SimBytes()}, true);
}

// Software on the chip too: scalar stores fill a block, then dependent additions fill a repeat, and then the rest.
template <typename T>
void CreateVecIndex(LocalTensor<T> dst, const T& first, uint32_t count, op_sim::Site site = op_sim::Here()) {
  constexpr uint32_t kPerBlock = op_sim::kBlockBytes / sizeof(T);
  constexpr uint32_t kPerRepeat = op_sim::kRepeatBytes / sizeof(T);
  op_sim::Require({"CreateVecIndex", site}, op_sim::Op::kCreateVecIndex, op_sim::TypeOf<T>());
  for (uint32_t i = 0; i < count && i < kPerBlock; ++i) {
    dst.SetValue(i, static_cast<float>(first) + static_cast<float>(i), site);  // through float, also for int32
  }
  const TEventID id = GetTPipePtr(site)->FetchEventID(HardEvent::S_V, site);
  SetFlag<HardEvent::S_V>(id, site);
  WaitFlag<HardEvent::S_V>(id, site);
  for (uint32_t done = kPerBlock; done < count;) {
    if (done > kPerBlock) PipeBarrier<PIPE_V>(site);
    const uint32_t step = done < kPerRepeat ? kPerBlock : kPerRepeat;
    const uint32_t lanes = count - done < step ? count - done : step;
    op_sim::Unary({"CreateVecIndex", site}, op_sim::Op::kAdds, dst[done], dst[done - step],
                  op_sim::ToWord(static_cast<T>(step)), {lanes});
    done += step;
  }
}

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&src)[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams& params,
                    op_sim::Site site = op_sim::Here()) {
  op_sim::TransposeLists<T>(site, dst, src, params);
}

template <typename T>
void TransDataTo5HD(uint64_t dst[NCHW_CONV_ADDR_LIST_SIZE], uint64_t src[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params, op_sim::Site site = op_sim::Here()) {
  op_sim::TransposeLists<T>(site, dst, src, params);
}

}  // namespace AscendC
