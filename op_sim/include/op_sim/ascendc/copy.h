// Copies between global memory and the Unified Buffer, and within the latter.
#pragma once

#include "op_sim/ascendc/tensor.h"

namespace AscendC {

// DataCopy counts the length and the gaps in blocks. DataCopyPad reads it like DataCopyExtParams.
struct DataCopyParams {
  DataCopyParams() {}
  DataCopyParams(op_sim::Field16 count, op_sim::Field16 length, op_sim::Field16 srcGap, op_sim::Field16 dstGap)
      : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}

  op_sim::Field16 blockCount = 1;
  op_sim::Field16 blockLen = 0;
  op_sim::Field16 srcStride = 0;
  op_sim::Field16 dstStride = 0;
};

// The length is in bytes. A gap is in bytes in global memory, and in blocks on chip.
struct DataCopyExtParams {
  DataCopyExtParams() {}
  DataCopyExtParams(op_sim::Field16 count, op_sim::Field32 length, op_sim::Field32 srcGap, op_sim::Field32 dstGap,
                    uint32_t reserved)
      : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}

  op_sim::Field16 blockCount = 1;
  op_sim::Field32 blockLen = 0;
  op_sim::Field32 srcStride = 0;
  op_sim::Field32 dstStride = 0;
  uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() {}
  DataCopyPadExtParams(bool pad, op_sim::Field8 left, op_sim::Field8 right, T value)
      : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  op_sim::Field8 leftPadding = 0;
  op_sim::Field8 rightPadding = 0;
  T paddingValue = 0;
};

struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

}  // namespace AscendC

namespace op_sim {

constexpr uint64_t BytesIn(uint64_t blocks) { return blocks * kBlockBytes; }

template <typename T>
Rows WholeBlocks(uint32_t count) {
  return {1, uint64_t{count} * sizeof(T), 0, 0, TypeOf<T>(), true};
}

template <typename T>
Rows WholeBlocks(const AscendC::DataCopyParams& rows) {
  return {rows.blockCount, BytesIn(rows.blockLen), BytesIn(rows.srcStride), BytesIn(rows.dstStride), TypeOf<T>(), true};
}

template <typename T, typename Params, typename PadParams>
void LoadPadded(Site site, const AscendC::LocalTensor<T>& dst, const AscendC::GlobalTensor<T>& src, const Params& rows,
                const PadParams& pad) {
  CopyRows({"DataCopyPad", site}, dst.SimBytes(), src.SimBytes(),
           {rows.blockCount, rows.blockLen, rows.srcStride, BytesIn(rows.dstStride), TypeOf<T>(), false},
           {pad.isPad, pad.leftPadding, pad.rightPadding, ToWord(pad.paddingValue)});
}

template <typename T, typename Params>
void StorePadded(Site site, const AscendC::GlobalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                 const Params& rows) {
  CopyRows({"DataCopyPad", site}, dst.SimBytes(), src.SimBytes(),
           {rows.blockCount, rows.blockLen, BytesIn(rows.srcStride), rows.dstStride, TypeOf<T>(), false});
}

}  // namespace op_sim

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count,
              op_sim::Site site = op_sim::Here()) {
  op_sim::CopyRows({"DataCopy", site}, dst.SimBytes(), src.SimBytes(), op_sim::WholeBlocks<T>(count));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& rows,
              op_sim::Site site = op_sim::Here()) {
  op_sim::CopyRows({"DataCopy", site}, dst.SimBytes(), src.SimBytes(), op_sim::WholeBlocks<T>(rows));
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              op_sim::Site site = op_sim::Here()) {
  op_sim::CopyRows({"DataCopy", site}, dst.SimBytes(), src.SimBytes(), op_sim::WholeBlocks<T>(count));
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& rows,
              op_sim::Site site = op_sim::Here()) {
  op_sim::CopyRows({"DataCopy", site}, dst.SimBytes(), src.SimBytes(), op_sim::WholeBlocks<T>(rows));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              op_sim::Site site = op_sim::Here()) {
  op_sim::CopyRows({"DataCopy", site}, dst.SimBytes(), src.SimBytes(), op_sim::WholeBlocks<T>(count));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& rows,
              op_sim::Site site = op_sim::Here()) {
  op_sim::CopyRows({"DataCopy", site}, dst.SimBytes(), src.SimBytes(), op_sim::WholeBlocks<T>(rows));
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& rows,
                 const DataCopyPadExtParams<T>& pad, op_sim::Site site = op_sim::Here()) {
  op_sim::LoadPadded(site, dst, src, rows, pad);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& rows,
                 op_sim::Site site = op_sim::Here()) {
  op_sim::StorePadded(site, dst, src, rows);
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& rows,
                 const DataCopyPadParams& pad, op_sim::Site site = op_sim::Here()) {
  op_sim::LoadPadded(site, dst, src, rows, pad);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& rows,
                 op_sim::Site site = op_sim::Here()) {
  op_sim::StorePadded(site, dst, src, rows);
}

}  // namespace AscendC
