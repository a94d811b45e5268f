// Sorting of (score, index) records: falling scores, the earlier input first among equals.
#pragma once

#include "op_sim/ascendc/gather.h"

namespace AscendC {

struct MrgSort4Info {
  MrgSort4Info() {}
  MrgSort4Info(const uint16_t lengths[op_sim::kMergeLists], bool suspend, uint16_t valid, op_sim::Field8 repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(suspend),
        validBit(valid),
        repeatTimes(repeats) {}

  uint16_t elementLengths[op_sim::kMergeLists] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;
  op_sim::Field8 repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
  MrgSortSrcList() {}
  MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                 const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}

  LocalTensor<T> src1;
  LocalTensor<T> src2;
  LocalTensor<T> src3;
  LocalTensor<T> src4;
};

template <typename T>
uint32_t GetSortLen(uint32_t records) {
  return records * (op_sim::kSortRecordBytes / sizeof(T));
}

template <typename T>
uint32_t GetSortOffset(uint32_t records) {
  return GetSortLen<T>(records);
}

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
            int32_t repeats, op_sim::Site site = op_sim::Here()) {
  op_sim::Sort32({"Sort32", site}, op_sim::FloatTypeOf<T>(), dst.SimBytes(), scores.SimBytes(), indices.SimBytes(),
                 repeats);
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
          LocalTensor<T>& tmp, int32_t repeats, op_sim::Site site = op_sim::Here()) {
  op_sim::Sort32({"Sort", site}, op_sim::FloatTypeOf<T>(), dst.SimBytes(), scores.SimBytes(), indices.SimBytes(),
                 repeats);
  if (isFullSort)
    op_sim::MergeGroups({"Sort", site}, op_sim::FloatTypeOf<T>(), dst.SimBytes(), tmp.SimBytes(), repeats);
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& info,
             op_sim::Site site = op_sim::Here()) {
  const uint16_t* lengths = info.elementLengths;
  op_sim::MergeSort({"MrgSort", site}, op_sim::FloatTypeOf<T>(), dst.SimBytes(),
                    {{src.src1.SimBytes(), src.src2.SimBytes(), src.src3.SimBytes(), src.src4.SimBytes()},
                     {lengths[0], lengths[1], lengths[2], lengths[3]},
                     info.validBit,
                     info.repeatTimes,
                     info.ifExhaustedSuspension});
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t lengths[op_sim::kMergeLists],
             uint32_t sortedNum[op_sim::kMergeLists], uint16_t validBit, op_sim::Field8 repeats,
             op_sim::Site site = op_sim::Here()) {
  MrgSort(dst, src, {lengths, isExhaustedSuspension, validBit, repeats}, site);
  if (!isExhaustedSuspension) return;
  for (uint32_t list = 0; list < op_sim::kMergeLists; ++list)
    sortedNum[list] = op_sim::MergedCount({"MrgSort", site}, list);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth,
                             op_sim::Site site = op_sim::Here()) {
  const op_sim::Call call{"GetMrgSortResult", site};
  first = op_sim::MergedCount(call, 0);
  second = op_sim::MergedCount(call, 1);
  third = op_sim::MergedCount(call, 2);
  fourth = op_sim::MergedCount(call, 3);
}

// Atlas A2 sorts plain scores, so there is nothing to build.
template <typename T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& /*tmp*/, int32_t /*repeats*/) {
  concat = src;
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices, const LocalTensor<T>& sorted,
             op_sim::Field8 repeats, op_sim::Site site = op_sim::Here()) {
  constexpr uint8_t kScores = op_sim::FloatTypeOf<T>() == op_sim::Type::kHalf ? 3 : 1;
  constexpr uint8_t kIndices = 2;
  const GatherMaskParams params{1, repeats, DEFAULT_REPEAT_STRIDE, 0};
  uint64_t kept = 0;
  GatherMask(scores, sorted, kScores, false, 0, params, kept, site);
  PipeBarrier<PIPE_V>(site);
  GatherMask(indices, sorted.template ReinterpretCast<uint32_t>(), kIndices, false, 0, params, kept, site);
}

}  // namespace AscendC
