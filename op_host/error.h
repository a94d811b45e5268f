// Failures inside the library are exceptions; executor.h turns them into a status and a text at the C boundary.
#pragma once

#include <array>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace geomops {

// CANN's codes.
enum class Status : int32_t {
  kNullArgument = 161001,
  kInvalidArgument = 161002,
  kOutOfMemory = 207001,
  kRuntimeError = 361001,
  kInternalError = 561000,
};

struct Error : std::runtime_error {
  Error(Status code, const std::string& message) : std::runtime_error(message), status(code) {}
  Status status;
};

// The chip lacks an operator or a type.
struct Unsupported : Error {
  using Error::Error;
};

// A shape or its strides, whatever the rank.
struct Axes {
  const int64_t* values;
  size_t rank;

  int64_t operator[](size_t axis) const { return values[axis]; }
};

inline std::ostream& operator<<(std::ostream& out, Axes axes) {
  for (size_t axis = 0; axis < axes.rank; ++axis) out << (axis == 0 ? "(" : ", ") << axes[axis];
  return out << ")";
}

template <size_t Rank>
std::ostream& operator<<(std::ostream& out, const std::array<int64_t, Rank>& axes) {
  return out << Axes{axes.data(), Rank};
}

template <typename Thrown = Error, typename... Parts>
[[noreturn, gnu::cold]] void Fail(Status status, Parts... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  message.precision(9);  // tells any two floats apart
  (message << ... << parts);
  throw Thrown(status, message.str());
}

// The parts name the argument, what was expected and what arrived.
template <typename... Parts>
void Require(bool condition, Parts... parts) {
  if (!condition) Fail(Status::kInvalidArgument, parts...);
}

inline void RequireNotNull(const void* argument, const char* name) {
  if (argument == nullptr) Fail(Status::kNullArgument, name, " is null");
}

}  // namespace geomops
