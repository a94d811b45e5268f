// Sorting: falling scores, the earlier input first among equals. A record is a score and an index, except on the 310P
// and the 910A, which sort proposals of eight fields. Concat, Sort, Extract and the MrgSort with counts serve both.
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

}  // namespace AscendC

namespace op_sim {

template <typename T>
void MergeLists(const Call& call, Op op, const AscendC::LocalTensor<T>& dst, const AscendC::MrgSortSrcList<T>& src,
                const AscendC::MrgSort4Info& info) {
  const uint16_t* lengths = info.elementLengths;
  MergeSort(call, op, TypeOf<T>(), dst.SimBytes(),
            {{src.src1.SimBytes(), src.src2.SimBytes(), src.src3.SimBytes(), src.src4.SimBytes()},
             {lengths[0], lengths[1], lengths[2], lengths[3]},
             info.validBit,
             info.repeatTimes,
             info.ifExhaustedSuspension});
}

inline bool SortsProposals(const Call& call) { return SortOfChip(call) == Op::kSortProposals; }

}  // namespace op_sim

namespace AscendC {

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
            int32_t repeats, op_sim::Site site = op_sim::Here()) {
  op_sim::Sort32({"Sort32", site}, op_sim::TypeOf<T>(), dst.SimBytes(), scores.SimBytes(), indices.SimBytes(), repeats);
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& info,
             op_sim::Site site = op_sim::Here()) {
  op_sim::MergeLists({"MrgSort", site}, op_sim::Op::kSortScores, dst, src, info);
}

template <typename T>
void ProposalConcat(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t field,
                    op_sim::Site site = op_sim::Here()) {
  op_sim::MoveField({"ProposalConcat", site}, op_sim::TypeOf<T>(), dst.SimBytes(), field, src.SimBytes(), repeats,
                    true);
}

template <typename T>
void ProposalExtract(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t field,
                     op_sim::Site site = op_sim::Here()) {
  op_sim::MoveField({"ProposalExtract", site}, op_sim::TypeOf<T>(), src.SimBytes(), field, dst.SimBytes(), repeats,
                    false);
}

template <typename T>
void RpSort16(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,
              op_sim::Site site = op_sim::Here()) {
  op_sim::Sort16({"RpSort16", site}, op_sim::TypeOf<T>(), dst.SimBytes(), src.SimBytes(), repeats);
}

template <typename T>
void MrgSort4(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& info,
              op_sim::Site site = op_sim::Here()) {
  op_sim::MergeLists({"MrgSort4", site}, op_sim::Op::kSortProposals, dst, src, info);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth,
                             op_sim::Site site = op_sim::Here()) {
  const op_sim::Call call{"GetMrgSortResult", site};
  first = op_sim::MergedCount(call, 0);
  second = op_sim::MergedCount(call, 1);
  third = op_sim::MergedCount(call, 2);
  fourth = op_sim::MergedCount(call, 3);
}

template <typename T>
uint32_t GetSortLen(uint32_t records, op_sim::Site site = op_sim::Here()) {
  return records * (op_sim::SortsProposals({"GetSortLen", site}) ? op_sim::kProposalFields
                                                                 : op_sim::kScoreRecordBytes / sizeof(T));
}

template <typename T>
uint32_t GetSortOffset(uint32_t records, op_sim::Site site = op_sim::Here()) {
  return GetSortLen<T>(records, site);
}

// Here and below, a repeat is 16 proposals, or 32 of the other records.
template <typename T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& tmp, int32_t repeats,
            op_sim::Site site = op_sim::Here()) {
  const bool proposals = op_sim::SortsProposals({"Concat", site});
  if (proposals) ProposalConcat(tmp, src, repeats, op_sim::kProposalScore, site);
  concat = proposals ? tmp : src;
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat, const LocalTensor<uint32_t>& indices,
          LocalTensor<T>& tmp, int32_t repeats, op_sim::Site site = op_sim::Here()) {
  const op_sim::Call call{"Sort", site};
  if (op_sim::SortsProposals(call)) {
    if (indices.GetSize() != 0) {
      if (sizeof(T) != sizeof(uint32_t)) op_sim::FailNotModelled(call, "the indices of half proposals");
      ProposalConcat(concat, indices.template ReinterpretCast<T>(), repeats, op_sim::kProposalLabel, site);
      PipeBarrier<PIPE_V>(site);
    }
    op_sim::Sort16(call, op_sim::TypeOf<T>(), dst.SimBytes(), concat.SimBytes(), repeats);
  } else {
    op_sim::Sort32(call, op_sim::TypeOf<T>(), dst.SimBytes(), concat.SimBytes(), indices.SimBytes(), repeats);
  }
  if (isFullSort)
    op_sim::MergeGroups(call, op_sim::SortOfChip(call), op_sim::TypeOf<T>(), dst.SimBytes(), tmp.SimBytes(), repeats);
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t lengths[op_sim::kMergeLists],
             uint32_t sortedNum[op_sim::kMergeLists], uint16_t validBit, op_sim::Field8 repeats,
             op_sim::Site site = op_sim::Here()) {
  const op_sim::Call call{"MrgSort", site};
  op_sim::MergeLists(call, op_sim::SortOfChip(call), dst, src, {lengths, isExhaustedSuspension, validBit, repeats});
  if (!isExhaustedSuspension) return;
  for (uint32_t list = 0; list < op_sim::kMergeLists; ++list) sortedNum[list] = op_sim::MergedCount(call, list);
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices, const LocalTensor<T>& sorted,
             op_sim::Field8 repeats, op_sim::Site site = op_sim::Here()) {
  const op_sim::Call call{"Extract", site};
  op_sim::Require(call, op_sim::SortOfChip(call), op_sim::TypeOf<T>());
  if (op_sim::SortsProposals(call)) {
    ProposalExtract(scores, sorted, repeats, op_sim::kProposalScore, site);
    if (indices.GetSize() == 0) return;
    if (sizeof(T) != sizeof(uint32_t)) op_sim::FailNotModelled(call, "the indices of half proposals");
    PipeBarrier<PIPE_V>(site);
    return ProposalExtract(indices.template ReinterpretCast<T>(), sorted, repeats, op_sim::kProposalLabel, site);
  }
  constexpr uint8_t kScores = sizeof(T) == sizeof(half) ? 3 : 1;
  constexpr uint8_t kIndices = 2;
  const GatherMaskParams params{1, repeats, DEFAULT_REPEAT_STRIDE, 0};
  uint64_t kept = 0;
  GatherMask(scores, sorted, kScores, false, 0, params, kept, site);
  PipeBarrier<PIPE_V>(site);
  GatherMask(indices, sorted.template ReinterpretCast<uint32_t>(), kIndices, false, 0, params, kept, site);
}

}  // namespace AscendC
