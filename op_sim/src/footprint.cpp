#include "op_sim/src/footprint.h"

#include <cstring>
#include <vector>

#include "op_sim/src/report.h"

namespace op_sim {
namespace {

// A set of the bytes within one footprint's bounds.
class Marks {
 public:
  explicit Marks(const Footprint& bounds) : begin_(bounds.begin), marks_(bounds.End() - bounds.begin) {}

  void Add(const Footprint& bytes) {
    bytes.ForEachSpan(
        [&](uint64_t address, uint64_t, uint64_t length) { std::memset(&marks_[address - begin_], 1, length); });
  }

  bool Meets(const Footprint& bytes) const {
    bool found = false;
    bytes.ForEachSpan([&](uint64_t address, uint64_t, uint64_t length) {
      const uint64_t from = std::max(address, begin_);
      const uint64_t to = std::min(address + length, begin_ + marks_.size());
      found = found || (from < to && std::memchr(&marks_[from - begin_], 1, to - from) != nullptr);
    });
    return found;
  }

 private:
  uint64_t begin_;
  std::vector<uint8_t> marks_;
};

}  // namespace

bool Intersect(const Footprint& a, const Footprint& b) {
  if (!BoundsMeet(a, b)) return false;
  if (a.IsDense() && b.IsDense()) return true;
  Marks marks(a);
  marks.Add(a);
  return marks.Meets(b);
}

void CheckOverlap(const Footprint& dst, const Footprint& src) {
  if (!BoundsMeet(dst, src)) return;
  if (dst == src && dst.rowPitch >= dst.RowExtent()) return;
  Marks written(dst);
  for (uint64_t repeat = 0; repeat < dst.RowCount(); ++repeat) {
    const Footprint to = dst.Row(repeat);
    const Footprint from = src.Row(repeat);
    if (written.Meets(from)) Fail("illegal overlap", "repeat ", repeat, " reads what an earlier repeat wrote");
    const bool inPlace = to.begin == from.begin && to.blockPitch == from.blockPitch && to.bytes <= from.bytes;
    if (!inPlace && Intersect(to, from)) {
      Fail("illegal overlap", "in repeat ", repeat, " dst and a source overlap without being the same");
    }
    written.Add(to);
  }
}

void CheckDisjoint(const Footprint& dst, const Footprint& src) {
  if (Intersect(dst, src)) Fail("illegal overlap", "this call allows none between dst and a source");
}

}  // namespace op_sim
