#include "tests/c/harness.h"

#include <cstdio>
#include <map>
#include <vector>

namespace harness {
namespace {

std::map<std::string, void (*)()>& Tests() {
  static std::map<std::string, void (*)()> tests;
  return tests;
}

bool Passes(const std::string& name) {
  try {
    if (Tests().count(name) == 0) Fail("there is no such test");
    Tests()[name]();
    std::printf("ok %s\n", name.c_str());
    return true;
  } catch (const Skipped&) {
    return true;
  } catch (const std::exception& error) {
    std::printf("FAILED %s: %s\n", name.c_str(), error.what());
    return false;
  }
}

}  // namespace

bool Register(const char* name, void (*test)()) {
  if (!Tests().emplace(name, test).second) Fail("two tests are named ", name);
  return true;
}

}  // namespace harness

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty()) {
    for (const auto& [name, test] : harness::Tests()) names.push_back(name);
  }
  bool passed = true;
  for (const std::string& name : names) passed &= harness::Passes(name);
  return passed ? 0 : 1;
}
