// The wording of faults. The launch puts the kernel, the core and the current call in front.
#pragma once

#include <array>
#include <sstream>
#include <string>

#include "op_sim/device.h"
#include "op_sim/instructions.h"

namespace op_sim {

constexpr std::array<Pipe, 4> kPipes{Pipe::kS, Pipe::kV, Pipe::kMte2, Pipe::kMte3};

template <typename T>
struct PerPipe : std::array<T, kPipes.size()> {
  T& operator[](Pipe pipe) { return this->data()[static_cast<size_t>(pipe)]; }
  const T& operator[](Pipe pipe) const { return this->data()[static_cast<size_t>(pipe)]; }
};

inline std::ostream& operator<<(std::ostream& out, Pipe pipe) {
  static constexpr PerPipe<const char*> kNames{{"S", "V", "MTE2", "MTE3"}};
  return out << kNames[pipe];
}

inline std::ostream& operator<<(std::ostream& out, Type type) {
  static constexpr std::array kNames{"int8",     "uint8", "int16",  "uint16", "half",
                                     "bfloat16", "int32", "uint32", "float",  "int64"};
  return out << kNames[static_cast<size_t>(type)];
}

inline std::ostream& operator<<(std::ostream& out, Event event) { return out << event.from << '_' << event.to; }

inline std::ostream& operator<<(std::ostream& out, const Call& call) {
  return out << call.name << " at " << call.site.file << ':' << call.site.line;
}

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// By value, so that string literals of every length share one instantiation.
template <typename... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void Fail(const char* kind, Parts... detail) {
  throw Fault(Text(kind, ": ", detail...));
}

inline void CheckRange(const char* name, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most) Fail("bad parameter", name, " is ", value, ", not in [", least, ", ", most, "]");
}

inline const char* HazardName(bool earlierWrites, bool laterWrites) {
  if (!earlierWrites) return "write after read";
  return laterWrites ? "write after write" : "read after write";
}

inline std::string MissingSync(Event event) {
  return event.from == event.to ? Text("no PipeBarrier<PIPE_", event.to, ">") : Text("no ", event, " flag");
}

}  // namespace op_sim
