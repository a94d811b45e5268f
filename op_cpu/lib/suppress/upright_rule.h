// The pair rule of upright boxes: one suppresses another if their IoU is above a threshold. It is also the model for
// other rules, which Selector and Greedy take as a parameter.
#pragma once

#include "op_common/box_format.h"
#include "op_cpu/lib/suppress/boxes.h"

namespace geomops::GEOMOPS_LEVEL {

inline Box MakeBox(BoxFormat format, Real a, Real b, Real c, Real d) {
  if (format == BoxFormat::kMinMax) return {{a, b}, {c, d}};
  if (format == BoxFormat::kCenterSize) return {{a - c / 2, b - d / 2}, {a + c / 2, b + d / 2}};
  return {{std::min(a, c), std::min(b, d)}, {std::max(c, a), std::max(d, b)}};  // this order keeps a NaN
}

struct UprightRule {
  using Item = Box;        // or a class derived from it
  using Block = BoxLanes;  // likewise

  // A rule with the same answers, which may be faster for these rows.
  [[nodiscard]] UprightRule FittedTo(const View<2>& /*rows*/) const { return *this; }
  static constexpr bool greedy = true;  // NOLINT(readability-identifier-naming): other rules have it as a field

  template <class IndexOf>
  void Read(const View<2>& rows, Box* boxes, int64_t count, const IndexOf& indexOf) const {
    ForEachBox(rows, 0, count, count, indexOf, [boxes, given = format](int64_t i, const auto& value) {
      boxes[i] = MakeBox(given, value(0), value(1), value(2), value(3));
    });
  }

  // An item suppresses none whose upright box has an IoU of this or less with its own.
  [[nodiscard]] Real UprightThreshold() const { return threshold; }

  // Which of the others it may suppress, judged by the upright boxes alone.
  [[nodiscard]] auto Suspects(const Box& box, Real area, const BoxLanes& others) const {
    // Areas are positive, so with one side clamped, boxes that are apart have no positive quotient.
    const Floats shared = xsimd::max(others.Overlap(box, 0), Floats(0)) * others.Overlap(box, 1);
    return Divide(shared, (Load(others.area.data()) + area) - shared) > threshold;
  }

  // Which of those it does suppress.
  template <class Choices>
  static Choices Suppressed(const Item& /*box*/, const Block& /*others*/, Choices suspects) {
    return suspects;
  }

  Real threshold;
  BoxFormat format;
};

}  // namespace geomops::GEOMOPS_LEVEL
