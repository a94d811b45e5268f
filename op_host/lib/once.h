// A value that is made on first use.
#pragma once

#include <mutex>

namespace geomops {

// One value for each lambda. Unlike a static's own guard, call_once starts afresh in a child that was forked meanwhile.
template <typename Make>
const auto& Once(const Make& make) {
  static std::once_flag once;
  static decltype(make()) value{};
  std::call_once(once, [&] { value = make(); });
  return value;
}

}  // namespace geomops
