// Flags, barriers and event ids.
#include "op_sim/src/core.h"

namespace op_sim {
namespace {

constexpr int32_t kFirstReservedId = 6;

Flag& FlagOf(Core& core, Event event, int32_t id) {
  CheckRange("the event id", id, 0, core.Chip().eventIds - 1);
  return core.flags[event][id];
}

}  // namespace

void Core::Order(Event event) {
  if (event.from == event.to) {
    hazards.Barrier(event.to);
  } else {
    hazards.Learn(event.to, hazards.Signal(event.from));
  }
  block.recording.Order(event);
}

void Core::CheckNoFlagIsSet() {
  for (const Pipe from : kPipes) {
    for (const Pipe to : kPipes) {
      for (Flag& flag : flags[{from, to}]) {
        flag.isAllocated = false;
        if (!flag.isSet) continue;
        block.call = flag.setter;
        Fail("left-over flag", "nothing waits for this ", Event{from, to}, ", which would reach the next kernel");
      }
    }
  }
}

void SetFlag(const Call& call, Event event, int32_t id) {
  Core& core = Core::Begin(call);
  Flag& flag = FlagOf(core, event, id);
  if (id >= kFirstReservedId && !flag.isAllocated) Fail("bad parameter", "event id ", id, " is reserved");
  if (flag.isSet) Fail("doubled flag", event, " ", id, " is still set by ", flag.setter);
  flag = {true, flag.isAllocated, core.hazards.Signal(event.from), call};
  core.block.recording.SetFlag(event, id);
}

void WaitFlag(const Call& call, Event event, int32_t id) {
  Core& core = Core::Begin(call);
  Flag& flag = FlagOf(core, event, id);
  if (!flag.isSet) Fail("unpaired wait", event, " ", id, " is not set, so the core would hang");
  flag.isSet = false;
  core.hazards.Learn(event.to, flag.proves);
  core.block.recording.WaitFlag(event, id);
}

void Barrier(const Call& call, Pipe pipe) { Core::Begin(call).Order({pipe, pipe}); }

void BarrierAll(const Call& call) {
  Core& core = Core::Begin(call);
  core.hazards.BarrierAll();
  core.block.recording.BarrierAll();
}

int8_t FetchEventId(const Call& call, Event event) {
  Core& core = Core::Begin(call);
  for (int32_t id = 0; id < core.Chip().eventIds; ++id) {
    if (!core.flags[event][id].isAllocated) return static_cast<int8_t>(id);
  }
  Fail("out of event ids", "all ", core.Chip().eventIds, " of ", event, " are allocated");
}

int8_t AllocEventId(const Call& call, Event event) {
  const int8_t id = FetchEventId(call, event);
  Core::Current().flags[event][id].isAllocated = true;
  return id;
}

void ReleaseEventId(const Call& call, Event event, int32_t id) {
  Flag& flag = FlagOf(Core::Begin(call), event, id);
  if (!flag.isAllocated) Fail("bad parameter", event, " ", id, " is not allocated");
  flag.isAllocated = false;
}

}  // namespace op_sim
