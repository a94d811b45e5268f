// The whole test framework. It is our own because the tests set themselves up from PyPI, which has those for C++ only
// in other projects' bundles. A passing check allocates nothing, as tests count allocations and make them fail.
//
// A program runs the tests named on its command line, or all that apply to it. The name A stands for every A/B too.
// With --list it prints each test's name and file instead.
#pragma once

#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>

#define TEST(name)                                                                \
  static void name();                                                             \
  static const bool kRegistered##name = harness::Register(#name, __FILE__, name); \
  static void name()

#define CHECK(...) harness::Check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_EQ(actual, expected) harness::CheckEqual(actual, expected, #actual, __FILE__, __LINE__)

namespace harness {

bool Register(const std::string& name, const char* file, std::function<void()> test);

// Ends a test that does not apply to this program. It then prints "skipped", which no Python test takes for "ok".
struct Skipped : std::exception {};

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream text;
  text.precision(9);
  (text << ... << parts);
  return text.str();
}

// While it lives, a failure on its thread also says this: the sizes of a loop's turn, say.
class Note {
 public:
  template <typename... Parts>
  explicit Note(const Parts&... parts) : lengthBefore_(all.size()) {
    all += Text("; ", parts...);
  }
  ~Note() { all.resize(lengthBefore_); }

  static inline thread_local std::string all;

 private:
  size_t lengthBefore_;
};

// Ends the running test.
template <typename... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  throw std::runtime_error(Text(parts..., Note::all));
}

inline void Check(bool condition, const char* text, const char* file, int line) {
  if (!condition) Fail(file, ":", line, ": not true: ", text);
}

inline void CheckContains(const std::string& text, const std::string& part) {
  if (text.find(part) == std::string::npos) Fail("'", text, "' lacks '", part, "'");
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"  // a literal needs no suffix
template <typename Actual, typename Expected>
void CheckEqual(const Actual& actual, const Expected& expected, const char* text, const char* file, int line) {
  if (!(actual == expected)) Fail(file, ":", line, ": ", text, " is ", actual, ", expected ", expected);
}
#pragma GCC diagnostic pop

}  // namespace harness
