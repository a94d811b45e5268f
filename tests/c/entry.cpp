#include "tests/c/entry.h"

namespace {

struct EntryTest {
  std::string name;
  const char* file;
  void (*run)(const Entry&);
};

// Files are initialised in any order, so whichever of an entry and a test comes second registers the pair.
struct Known {
  std::vector<const Entry*> entries;
  std::vector<EntryTest> tests;
};

Known& KnownSoFar() {
  static Known known;
  return known;
}

void RegisterPair(const EntryTest& test, const Entry* entry) {
  harness::Register(test.name + "/" + entry->name, test.file, [run = test.run, entry] { run(*entry); });
}

Call Drawn(Call call, Entry::Draw draw, uint64_t seed) {
  Dice dice(seed);
  draw(dice, call);
  return call;
}

}  // namespace

void Entry::Register() const {
  KnownSoFar().entries.push_back(this);
  for (const EntryTest& test : KnownSoFar().tests) RegisterPair(test, this);
}

const std::vector<const Entry*>& Entry::All() { return KnownSoFar().entries; }

bool Entry::TestEach(const char* testName, const char* file, void (*test)(const Entry&)) {
  KnownSoFar().tests.push_back({testName, file, test});
  for (const Entry* entry : KnownSoFar().entries) RegisterPair(KnownSoFar().tests.back(), entry);
  return true;
}

Call Entry::Sample() const {
  Call call{this};
  for (const Parameter& parameter : parameters) call.Set(parameter.name, parameter.sample);
  return call;
}

Call Entry::Random(uint64_t seed) const {
  Call call = Drawn(Sample(), functions.draw, seed);
  call.floatMode = kFloatModes[seed % kFloatModes.size()];
  return call;
}

Call Entry::Large() const { return functions.enlarge != nullptr ? Drawn(Sample(), functions.enlarge, 0) : Sample(); }

const Parameter& Entry::Find(const std::string& parameter) const {
  for (const Parameter& candidate : parameters) {
    if (candidate.name == parameter) return candidate;
  }
  harness::Fail(name, " has no parameter ", parameter);
}
