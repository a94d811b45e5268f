// A thread may flush subnormals to zero, or round in another direction; torch.set_flush_denormal does the first.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace geomops {

// Gives the thread IEEE 754's default mode while it lives. Threads that are started meanwhile inherit that.
// The compiler may move arithmetic on plain values across it, so put that behind a call that cannot be inlined.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

#ifdef __x86_64__  // <cfenv> would spend 200 ns on the x87 unit, which nothing here uses
  DefaultFloatMode() { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatMode() { _mm_setcsr(callers_); }

 private:
  unsigned callers_ = _mm_getcsr();
#else
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_;
#endif
};

}  // namespace geomops
