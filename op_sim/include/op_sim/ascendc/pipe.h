// Flags, barriers, and the TPipe with its queues and buffers.
#pragma once

#include "op_sim/ascendc/tensor.h"

enum pipe_t : uint8_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };
enum event_t : uint8_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace AscendC {

// Each value is the two pipes, as hexadecimal digits.
enum class HardEvent : uint8_t {
  S_V = 0x01,
  S_MTE2 = 0x02,
  S_MTE3 = 0x03,
  V_S = 0x10,
  V_MTE2 = 0x12,
  V_MTE3 = 0x13,
  MTE2_S = 0x20,
  MTE2_V = 0x21,
  MTE2_MTE3 = 0x23,
  MTE3_S = 0x30,
  MTE3_V = 0x31,
  MTE3_MTE2 = 0x32,
};

using TEventID = int8_t;

}  // namespace AscendC

namespace op_sim {

constexpr Event PipesOf(AscendC::HardEvent event) {
  return {static_cast<Pipe>(static_cast<int>(event) >> 4), static_cast<Pipe>(static_cast<int>(event) & 0xF)};
}

}  // namespace op_sim

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id, op_sim::Site site = op_sim::Here()) {
  op_sim::SetFlag({"SetFlag", site}, op_sim::PipesOf(event), id);
}

template <HardEvent event>
void WaitFlag(int32_t id, op_sim::Site site = op_sim::Here()) {
  op_sim::WaitFlag({"WaitFlag", site}, op_sim::PipesOf(event), id);
}

template <pipe_t pipe>
void PipeBarrier(op_sim::Site site = op_sim::Here()) {
  static_assert(pipe != PIPE_S, "the scalar pipe has no barrier");
  if constexpr (pipe == PIPE_ALL) {
    op_sim::BarrierAll({"PipeBarrier", site});
  } else {
    op_sim::Barrier({"PipeBarrier", site}, static_cast<op_sim::Pipe>(pipe));
  }
}

template <TPosition src, TPosition dst, int32_t depth>
class TQueBind {
 public:
  template <typename T>
  LocalTensor<T> AllocTensor(op_sim::Site site = op_sim::Here()) {
    return LocalTensor<T>(op_sim::AllocTensor({"AllocTensor", site}, queue_));
  }

  template <typename T>
  bool EnQue(const LocalTensor<T>& tensor, op_sim::Site site = op_sim::Here()) {
    op_sim::EnQue({"EnQue", site}, queue_, tensor.SimBytes());
    return true;
  }

  template <typename T>
  LocalTensor<T> DeQue(op_sim::Site site = op_sim::Here()) {
    return LocalTensor<T>(op_sim::DeQue({"DeQue", site}, queue_));
  }

  template <typename T>
  void FreeTensor(LocalTensor<T>& tensor, op_sim::Site site = op_sim::Here()) {
    op_sim::FreeTensor({"FreeTensor", site}, queue_, tensor.SimBytes());
  }

  int32_t GetTensorCountInQue(op_sim::Site site = op_sim::Here()) { return Inspect(site).queued; }
  bool HasTensorInQue(op_sim::Site site = op_sim::Here()) { return Inspect(site).queued > 0; }
  bool VacantInQue(op_sim::Site site = op_sim::Here()) { return Inspect(site).queued < depth; }
  bool HasIdleBuffer(op_sim::Site site = op_sim::Here()) { return Inspect(site).idle > 0; }

 private:
  friend class TPipe;

  static constexpr bool kLoads = src == TPosition::GM && dst == TPosition::VECIN;
  static constexpr bool kStores = src == TPosition::VECOUT && dst == TPosition::GM;
  static constexpr bool kPassesThrough = src == TPosition::VECIN && dst == TPosition::VECOUT;
  static_assert(kLoads || kStores || kPassesThrough, "a queue is VECIN, VECOUT, or bound from VECIN to VECOUT");
  static_assert(depth > 0, "queues of depth 0 are not modelled");
  static constexpr op_sim::Event kFilled{kStores ? op_sim::Pipe::kV : op_sim::Pipe::kMte2,
                                         kLoads ? op_sim::Pipe::kV : op_sim::Pipe::kMte3};

  op_sim::QueueState Inspect(op_sim::Site site) const { return op_sim::InspectQueue({"TQue", site}, queue_); }

  int32_t queue_ = -1;
};

template <TPosition position, int32_t depth>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                             position == TPosition::VECIN ? position : TPosition::GM, depth> {};

template <TPosition position = TPosition::LCM>
class TBuf {
 public:
  template <typename T>
  LocalTensor<T> Get(op_sim::Site site = op_sim::Here()) {
    return LocalTensor<T>(op_sim::Slice({"Get", site}, bytes_, 0, bytes_.end - bytes_.begin));
  }

  template <typename T>
  LocalTensor<T> Get(uint32_t elements, op_sim::Site site = op_sim::Here()) {
    return LocalTensor<T>(op_sim::Slice({"Get", site}, bytes_, 0, uint64_t{elements} * sizeof(T)));
  }

  template <typename T>
  LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t byteOffset, op_sim::Site site = op_sim::Here()) {
    return LocalTensor<T>(op_sim::Slice({"GetWithOffset", site}, bytes_, byteOffset, uint64_t{elements} * sizeof(T)));
  }

 private:
  friend class TPipe;
  static_assert(position != TPosition::GM, "a TBuf is on chip");

  op_sim::Local bytes_{1, 0};  // ends before it begins until InitBuffer
};

class TPipe {
 public:
  TPipe(op_sim::Site site = op_sim::Here()) : site_(site) { op_sim::OpenPipe({"TPipe", site}, this); }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;
  ~TPipe() noexcept(false) { Destroy(site_); }

  template <TPosition src, TPosition dst, int32_t depth>
  bool InitBuffer(TQueBind<src, dst, depth>& queue, op_sim::Field8 buffers, uint32_t bytes,
                  op_sim::Site site = op_sim::Here()) {
    queue.queue_ = op_sim::InitQueue({"InitBuffer", site}, queue.kFilled, depth, buffers, bytes);
    return true;
  }

  template <TPosition position>
  bool InitBuffer(TBuf<position>& buffer, uint32_t bytes, op_sim::Site site = op_sim::Here()) {
    buffer.bytes_ = op_sim::InitBuffer({"InitBuffer", site}, bytes);
    return true;
  }

  TEventID FetchEventID(HardEvent event, op_sim::Site site = op_sim::Here()) {
    return op_sim::FetchEventId({"FetchEventID", site}, op_sim::PipesOf(event));
  }

  template <HardEvent event>
  TEventID FetchEventID(op_sim::Site site = op_sim::Here()) {
    return FetchEventID(event, site);
  }

  template <HardEvent event>
  TEventID AllocEventID(op_sim::Site site = op_sim::Here()) {
    return op_sim::AllocEventId({"AllocEventID", site}, op_sim::PipesOf(event));
  }

  template <HardEvent event>
  void ReleaseEventID(TEventID id, op_sim::Site site = op_sim::Here()) {
    op_sim::ReleaseEventId({"ReleaseEventID", site}, op_sim::PipesOf(event), id);
  }

  void Reset(op_sim::Site site = op_sim::Here()) { op_sim::ResetPipe({"Reset", site}); }

  void Destroy(op_sim::Site site = op_sim::Here()) {
    if (destroyed_) return;
    destroyed_ = true;
    op_sim::ClosePipe({"~TPipe", site});
  }

 private:
  op_sim::Site site_;
  bool destroyed_ = false;
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr(op_sim::Site site = op_sim::Here()) {
  return static_cast<AscendC::TPipe*>(op_sim::CurrentPipe({"GetTPipePtr", site}));
}
