// The GEOMOPS_SIM_ variables. They are read anew at each use, and an empty one counts as not set.
#pragma once

#include <cstdlib>
#include <initializer_list>

#include "op_sim/src/report.h"

namespace op_sim {

inline std::string Setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

[[noreturn]] inline void FailSetting(const char* name, const std::string& value, const std::string& takes) {
  Fail("bad setting", name, " is '", value, "', and takes ", takes);
}

// The first choice is the default.
inline std::string Choice(const char* name, std::initializer_list<const char*> choices) {
  std::string value = Setting(name, *choices.begin());
  std::string takes;
  for (const char* choice : choices) {
    if (value == choice) return value;
    takes.append(takes.empty() ? "" : " or ").append(choice);
  }
  FailSetting(name, value, takes);
}

}  // namespace op_sim
