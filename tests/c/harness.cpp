#include "tests/c/harness.h"

#include <cstdio>
#include <map>
#include <vector>

namespace harness {
namespace {

struct Test {
  const char* file;
  std::function<void()> run;
};

std::map<std::string, Test>& Tests() {
  static std::map<std::string, Test> tests;
  return tests;
}

bool Passes(const std::string& name, const Test& test) {
  try {
    test.run();
    std::printf("ok %s\n", name.c_str());
    return true;
  } catch (const Skipped&) {
    std::printf("skipped %s\n", name.c_str());
    return true;
  } catch (const std::exception& error) {
    std::printf("FAILED %s: %s\n", name.c_str(), error.what());
    return false;
  }
}

bool AllPass(const std::string& wanted) {
  bool found = false;
  bool passed = true;
  for (const auto& [name, test] : Tests()) {
    if (name != wanted && name.rfind(wanted + "/", 0) != 0) continue;
    found = true;
    passed &= Passes(name, test);
  }
  if (!found) std::printf("FAILED %s: there is no such test\n", wanted.c_str());
  return found && passed;
}

}  // namespace

bool Register(const std::string& name, const char* file, std::function<void()> test) {
  if (!Tests().emplace(name, Test{file, std::move(test)}).second) Fail("two tests are named ", name);
  return true;
}

}  // namespace harness

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names == std::vector<std::string>{"--list"}) {
    for (const auto& [name, test] : harness::Tests()) std::printf("%s %s\n", name.c_str(), test.file);
    return 0;
  }
  if (names.empty()) {
    for (const auto& [name, test] : harness::Tests()) names.push_back(name);
  }
  bool passed = true;
  for (const std::string& name : names) passed &= harness::AllPass(name);
  return passed ? 0 : 1;
}
