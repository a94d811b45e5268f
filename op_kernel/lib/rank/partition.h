// Cuts lists into parts by ranges of a key, keeping their order. A part starts on a block, within its list's room.
// One core makes each part, from two scans of the list: one counts the keys before its range, one takes those within.
#pragma once

#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops::kernel {

class Partitioner {
  static constexpr uint32_t kPiece = 4096;
  static constexpr uint32_t kPieceBytes = kPiece * kFloatBytes;
  static constexpr uint32_t kBitBytes = kPiece / 8;
  static_assert(7 * kPieceBytes + 2 * kBitBytes + CountWriter::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE Partitioner(TPipe& pipe, const PartitionTiling& tiling, GM_ADDR workspace)
      : tiling_(tiling),
        workspace_(workspace),
        discarded_(Allocate<float>(pipe, kPiece)),
        chosen_(Allocate<uint8_t>(pipe, kBitBytes)),
        notBelow_(Allocate<uint8_t>(pipe, kBitBytes)),
        pieces_(pipe, 2 * kPieceBytes, 2),
        outbox_(pipe, kPieceBytes, 2),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process() {
    for (int64_t part = GetBlockIdx(); part < int64_t{tiling_.lists} * tiling_.ways; part += GetBlockNum()) {
      const auto way = static_cast<uint32_t>(part % tiling_.ways);
      start_ = ReadCount(workspace_ + tiling_.from.table, part / tiling_.ways, kListStart);
      length_ = ReadCount(workspace_ + tiling_.from.table, part / tiling_.ways, kListLength);
      const uint32_t before = way > 0 ? CountBelow(Bound(part)) : 0;
      const uint32_t start = start_ + before / kBlockFloats * kBlockFloats + way * tiling_.slack;
      const uint32_t note = ReadCount(workspace_ + tiling_.from.table, part / tiling_.ways, kListNote);
      counts_.Write(workspace_ + tiling_.to.table, part, TakeRange(Bound(part), Bound(part + 1), start), start, note);
    }
  }

 private:
  GEOMOPS_DEVICE float Bound(int64_t part) const {
    return tiling_.firstKey + static_cast<float>(static_cast<int32_t>(part)) * tiling_.width;
  }

  GEOMOPS_DEVICE uint32_t CountBelow(float bound) {
    uint32_t below = 0;
    Fetch(0, /*withValues=*/false);
    for (uint32_t done = 0; done < length_; done += kPiece) {
      const uint32_t count = Min(length_ - done, kPiece);
      const LocalTensor<float> keys = pieces_.Take<float>();
      Fetch(done + kPiece, /*withValues=*/false);
      PipeBarrier<PIPE_V>();
      CompareScalar(chosen_, keys, bound, CMPMODE::LT, RoundUp(count, kRepeatFloats));
      PipeBarrier<PIPE_V>();
      below += Compact(discarded_, keys, chosen_, count);
      pieces_.Release(keys);
    }
    return below;
  }

  GEOMOPS_DEVICE uint32_t TakeRange(float low, float high, uint32_t start) {
    uint32_t taken = 0;
    Fetch(0, /*withValues=*/true);
    for (uint32_t done = 0; done < length_; done += kPiece) {
      const uint32_t count = Min(length_ - done, kPiece);
      const LocalTensor<float> keys = pieces_.Take<float>();
      Fetch(done + kPiece, /*withValues=*/true);
      PipeBarrier<PIPE_V>();
      CompareScalar(chosen_, keys, high, CMPMODE::LT, RoundUp(count, kRepeatFloats));
      CompareScalar(notBelow_, keys, low, CMPMODE::GE, RoundUp(count, kRepeatFloats));
      PipeBarrier<PIPE_V>();
      AndBits(chosen_, notBelow_, count);
      PipeBarrier<PIPE_V>();
      SendChosen(keys, count, At(tiling_.to.keys, start + taken));
      taken += SendChosen(keys[kPiece], count, At(tiling_.to.values, start + taken));
      pieces_.Release(keys);
    }
    return taken;
  }

  GEOMOPS_DEVICE void Fetch(uint32_t done, bool withValues) {
    if (done >= length_) return;
    const uint32_t count = Min(length_ - done, kPiece);
    const LocalTensor<float> piece = pieces_.Acquire<float>();
    CopyIn(piece, At(tiling_.from.keys, start_ + done), count);
    if (withValues) CopyIn(piece[kPiece], At(tiling_.from.values, start_ + done), count);
    pieces_.Post(piece);
  }

  GEOMOPS_DEVICE uint32_t SendChosen(const LocalTensor<float>& items, uint32_t count, const GlobalTensor<float>& to) {
    const LocalTensor<float> chosen = outbox_.Acquire<float>();
    const uint32_t taken = Compact(chosen, items, chosen_, count);
    outbox_.Send(chosen, to, taken);
    return taken;
  }

  GEOMOPS_DEVICE GlobalTensor<float> At(int64_t array, uint32_t item) const {
    return GlobalAt<float>(workspace_ + array)[item];
  }

  const PartitionTiling& tiling_;
  GM_ADDR workspace_;
  LocalTensor<float> discarded_;
  LocalTensor<uint8_t> chosen_;
  LocalTensor<uint8_t> notBelow_;
  Inbox pieces_;  // keys, then their values
  Outbox outbox_;
  CountWriter counts_;
  uint32_t start_ = 0;  // of the list being cut
  uint32_t length_ = 0;
};

}  // namespace geomops::kernel
