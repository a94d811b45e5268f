// The whole test framework. A program runs the tests named on its command line, or all that apply to it.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

#define TEST(name)                                                         \
  static void name();                                                      \
  static const bool kRegistered##name = harness::Register(#name, &(name)); \
  static void name()

#define CHECK(...) harness::Check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_EQ(actual, expected) harness::CheckEqual(actual, expected, #actual, __FILE__, __LINE__)

namespace harness {

bool Register(const char* name, void (*test)());

// Ends a test that does not apply to this program.
struct Skipped : std::exception {};

// Ends the running test.
template <typename... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  std::ostringstream message;
  message.precision(9);
  (message << ... << parts);
  throw std::runtime_error(message.str());
}

inline void Check(bool condition, const char* text, const char* file, int line) {
  if (!condition) Fail(file, ":", line, ": not true: ", text);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"  // a literal needs no suffix
template <typename Actual, typename Expected>
void CheckEqual(const Actual& actual, const Expected& expected, const char* text, const char* file, int line) {
  if (!(actual == expected)) Fail(file, ":", line, ": ", text, " is ", actual, ", expected ", expected);
}
#pragma GCC diagnostic pop

}  // namespace harness
