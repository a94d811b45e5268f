// Hazards between and within pipes, flags and queues.
#include "tests/sim/rig.h"

namespace sim_test {

namespace {

using op_sim::Pipe;

// Touches eight floats of z.
void Touch(Rig& r, Pipe pipe, bool writes, uint32_t turn) {
  if (pipe == Pipe::kS) return writes ? r.z.SetValue(3, 1.0F) : static_cast<void>(r.z.GetValue(3));
  if (pipe == Pipe::kV) return writes ? Duplicate(r.z, 1.0F, 8) : Abs(r.y[8 * turn], r.z, 8);
  return writes ? DataCopy(r.z, r.in, 8) : DataCopy(r.out[8 * turn], r.z, 8);
}

bool Can(Pipe pipe, bool write) { return pipe != (write ? Pipe::kMte3 : Pipe::kMte2); }

void Order(Pipe from, Pipe to) {
  const op_sim::Call call{"Order", op_sim::Here()};
  if (from == to) return op_sim::Barrier(call, to);
  op_sim::SetFlag(call, {from, to}, 0);
  op_sim::WaitFlag(call, {from, to}, 0);
}

void CheckPair(const std::string& kind, Pipe first, bool firstWrites, Pipe second, bool secondWrites) {
  if (!Can(first, firstWrites) || !Can(second, secondWrites) || (first == Pipe::kS && second == Pipe::kS)) return;
  const auto kernel = [=](Rig& r, bool faulty) {
    Duplicate(r.z, 0.0F, 8);
    PipeBarrier<PIPE_ALL>();
    Touch(r, first, firstWrites, 0);
    if (!faulty) Order(first, second);
    Touch(r, second, secondWrites, 1);
  };
  Catches(kind, kernel);
  const Options autoSync{1, op_sim::AutoSync::kOn};
  if (first == Pipe::kS || second == Pipe::kS || (first == Pipe::kV && second == Pipe::kV)) {
    Passes([&](Rig& r) { kernel(r, true); }, autoSync);
  } else {
    Catches(kind, kernel, autoSync);
  }
}

template <TPosition kPosition = TPosition::VECIN>
TQue<kPosition, 1> NewQueue(Rig& r, uint8_t buffers = 1) {
  TQue<kPosition, 1> queue;
  r.pipe.InitBuffer(queue, buffers, 256);
  return queue;
}

}  // namespace

TEST(EveryHazardBetweenEveryTwoPipes) {
  for (const Pipe first : {Pipe::kS, Pipe::kV, Pipe::kMte2, Pipe::kMte3}) {
    for (const Pipe second : {Pipe::kS, Pipe::kV, Pipe::kMte2, Pipe::kMte3}) {
      CheckPair("read after write", first, true, second, false);
      CheckPair("write after read", first, false, second, true);
      CheckPair("write after write", first, true, second, true);
    }
  }
}

TEST(ReportNamesKernelCoreLineFaultAndOtherParty) {
  const int line = __LINE__;
  const Kernel kernel = [](Rig& r) {
    if (GetBlockIdx() == 2) DataCopy(r.z, r.in, 64);
    Abs(r.y, r.z, 64);
  };
  const auto at = [&](int offset) { return std::string(" at ") + __FILE__ + ":" + std::to_string(line + offset); };
  CHECK_EQ(Report({kernel}, {3}),
           "kernel Tiny, core 2, Abs" + at(3) +
               ": read after write: on-chip bytes 16384 to 16640: no MTE2_V flag after DataCopy" + at(2));
}

TEST(FlagSetBeforeTheWork) {
  Catches("read after write", [](Rig& r, bool faulty) {
    if (faulty) SetFlag<HardEvent::MTE2_V>(0);
    DataCopy(r.z, r.in, 64);
    if (!faulty) SetFlag<HardEvent::MTE2_V>(0);
    WaitFlag<HardEvent::MTE2_V>(0);
    Abs(r.y, r.z, 64);
  });
}

TEST(FlagIsNoBarrier) {
  Catches("no PipeBarrier<PIPE_V>", [](Rig& r, bool faulty) {
    Abs(r.z, r.x, 64);
    faulty ? Sync<HardEvent::V_MTE3>() : Sync<HardEvent::V_S>();
    Abs(r.y, r.z, 64);
  });
}

TEST(OrderPassesThroughAThirdPipe) {
  Catches("no MTE2_MTE3 flag", [](Rig& r, bool faulty) {
    DataCopy(r.z, r.in, 64);
    if (!faulty) Sync<HardEvent::MTE2_V>();
    Sync<HardEvent::V_MTE3>();
    DataCopy(r.out, r.z, 64);
  });
}

TEST(HazardsAreByBlock) {
  Catches("write after write", [](Rig& r, bool faulty) {
    uint64_t even[] = {0x5555555555555555};
    uint64_t odd[] = {0xAAAAAAAAAAAAAAAA};
    Duplicate(r.z, 0.0F, even, 4, 1, 8);
    if (!faulty) PipeBarrier<PIPE_V>();
    Duplicate(r.z, 1.0F, odd, 4, 1, 8);
  });
  Catches("no V_S flag", [](Rig& r, bool faulty) {
    Duplicate(r.z, 0.0F, 1);
    r.z.SetValue(faulty ? 7 : 8, 1.0F);
  });
}

TEST(HazardsIncludeTheBlocksThatAMaskSkips) {
  for (const uint16_t stride : {1, 2}) {
    Catches("write after write", [=](Rig& r, bool faulty) {
      uint64_t thirdBlock[] = {0xFF0000};
      Duplicate(r.z, 0.0F, thirdBlock, 1, stride, 8);
      Duplicate(r.z[faulty ? 0 : 24 * stride], 1.0F, 8);
    });
  }
}

TEST(HazardsFollowStrides) {
  Catches("write after write", [](Rig& r, bool faulty) {
    Duplicate(r.z, 0.0F, 64, 2, 2, 16);
    Duplicate(r.z[faulty ? 16 : 8], 1.0F, 64, 2, 2, 16);
  });
}

TEST(HazardOutlivesTheRememberedCalls) {
  Catches("a call long before", [](Rig& r, bool faulty) {
    r.z.SetValue(0, 1.0F);
    if (!faulty) Sync<HardEvent::S_V>();
    for (int i = 0; i < 5000; ++i) r.x.GetValue(0);
    Abs(r.y, r.z, 1);
  });
}

TEST(WaitWithoutSet) {
  Catches("unpaired wait", [](Rig&, bool faulty) {
    SetFlag<HardEvent::V_S>(0);
    WaitFlag<HardEvent::V_S>(faulty ? 1 : 0);
  });
}

TEST(DoubledFlagFromTwoFetches) {
  Catches("doubled flag", [](Rig& r, bool faulty) {
    const TEventID first = faulty ? r.pipe.FetchEventID(HardEvent::V_S) : r.pipe.AllocEventID<HardEvent::V_S>();
    const TEventID second = r.pipe.FetchEventID(HardEvent::V_S);
    for (const TEventID id : {first, second}) SetFlag<HardEvent::V_S>(id);
    for (const TEventID id : {first, second}) WaitFlag<HardEvent::V_S>(id);
    r.pipe.ReleaseEventID<HardEvent::V_S>(first);
  });
}

TEST(LeftOverFlag) {
  Catches("left-over flag", [](Rig&, bool faulty) {
    SetFlag<HardEvent::V_MTE3>(0);
    if (!faulty) WaitFlag<HardEvent::V_MTE3>(0);
  });
}

TEST(ReservedEventId) {
  Catches("is reserved", [](Rig&, bool faulty) {
    SetFlag<HardEvent::V_S>(faulty ? EVENT_ID6 : EVENT_ID5);
    WaitFlag<HardEvent::V_S>(EVENT_ID5);
  });
}

TEST(TooManyEventIds) {
  Catches("out of event ids", [](Rig& r, bool faulty) {
    for (int i = 0; i < (faulty ? 9 : 8); ++i) r.pipe.AllocEventID<HardEvent::V_S>();
  });
}

TEST(InputQueueDoesNotOrderStores) {
  Catches("no V_MTE3 flag", [](Rig& r, bool faulty) {
    auto queue = NewQueue(r, 2);
    for (uint32_t tile = 0; tile < 5; ++tile) {
      auto loading = queue.AllocTensor<float>();
      DataCopy(loading, r.in, 64);
      queue.EnQue(loading);
      auto loaded = queue.DeQue<float>();
      Abs(loaded, loaded, 64);
      if (!faulty) Sync<HardEvent::V_MTE3>();
      DataCopy(r.out[64 * tile], loaded, 64);
      Sync<HardEvent::MTE3_V>();
      queue.FreeTensor(loaded);
    }
  });
}

TEST(BoundQueuePassesDataThrough) {
  Catches("queue misuse: src is used after FreeTensor", [](Rig& r, bool faulty) {
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    r.pipe.InitBuffer(queue, 1, 256);
    for (uint32_t tile = 0; tile < 3; ++tile) {
      auto loading = queue.AllocTensor<float>();
      DataCopy(loading, r.in, 64);
      queue.EnQue(loading);
      auto loaded = queue.DeQue<float>();
      if (faulty) queue.FreeTensor(loaded);
      DataCopy(r.out[64 * tile], loaded, 64);
      queue.FreeTensor(loaded);
    }
  });
}

TEST(LeakedTensor) {
  Catches("no FreeTensor follows AllocTensor", [](Rig& r, bool faulty) {
    auto queue = NewQueue(r);
    auto tensor = queue.AllocTensor<float>();
    if (!faulty) queue.FreeTensor(tensor);
  });
}

TEST(DoubleFree) {
  Catches("already given up by FreeTensor", [](Rig& r, bool faulty) {
    auto queue = NewQueue(r);
    auto tensor = queue.AllocTensor<float>();
    queue.FreeTensor(tensor);
    if (faulty) queue.FreeTensor(tensor);
  });
}

TEST(NoFreeBuffer) {
  Catches("no buffer is free", [](Rig& r, bool faulty) {
    auto queue = NewQueue(r, faulty ? 1 : 2);
    LocalTensor<float> tensors[] = {queue.AllocTensor<float>(), queue.AllocTensor<float>()};
    for (auto& tensor : tensors) queue.FreeTensor(tensor);
  });
}

TEST(EmptyQueue) {
  Catches("the queue is empty", [](Rig& r, bool faulty) {
    auto queue = NewQueue(r);
    auto tensor = queue.AllocTensor<float>();
    if (!faulty) queue.EnQue(tensor);
    tensor = queue.DeQue<float>();
    queue.FreeTensor(tensor);
  });
}

TEST(FullQueue) {
  Catches("the queue is full", [](Rig& r, bool faulty) {
    auto queue = NewQueue(r, 2);
    queue.EnQue(queue.AllocTensor<float>());
    CHECK(queue.HasTensorInQue() && queue.HasIdleBuffer() && !queue.VacantInQue());
    if (faulty) queue.EnQue(queue.AllocTensor<float>());
    auto tensor = queue.DeQue<float>();
    queue.FreeTensor(tensor);
  });
}

TEST(TensorOfAnotherQueue) {
  Catches("not from this queue", [](Rig& r, bool faulty) {
    auto queue = NewQueue(r);
    auto other = NewQueue<TPosition::VECOUT>(r);
    auto tensor = queue.AllocTensor<float>();
    faulty ? other.FreeTensor(tensor) : queue.FreeTensor(tensor);
  });
}

TEST(QueueWithoutInitBuffer) {
  Catches("had no InitBuffer", [](Rig& r, bool faulty) {
    auto queue = faulty ? TQue<TPosition::VECIN, 1>() : NewQueue(r);
    auto tensor = queue.AllocTensor<float>();
    queue.FreeTensor(tensor);
  });
}

TEST(TooManyQueueBuffers) {
  Catches("at most 8 queue buffers", [](Rig& r, bool faulty) {
    NewQueue(r, 8);
    if (faulty) NewQueue(r);
    NewQueue<TPosition::VECOUT>(r);
  });
}

TEST(SecondPipe) {
  Catches("only one live TPipe", [](Rig& r, bool faulty) {
    if (!faulty) r.pipe.Destroy();
    const TPipe second;
  });
}

}  // namespace sim_test
