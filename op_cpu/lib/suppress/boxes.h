// The two kinds of box that NMS takes, and how they are read from the caller's tensor.
#pragma once

#include <algorithm>

#include "op_cpu/lib/formula/rotated_boxes.h"
#include "op_cpu/lib/io/elements.h"
#include "op_host/nms/problem.h"

namespace geomops::GEOMOPS_LEVEL {

struct Box {
  struct MoreLanes {};

  std::array<float, 2> low;
  std::array<float, 2> high;

  [[nodiscard]] float Side(int axis) const { return high[axis] - low[axis]; }
  [[nodiscard]] double Position(int axis) const { return static_cast<double>(low[axis]) + high[axis]; }  // 2 x centre
  // NaN for a box that can neither suppress nor be suppressed.
  [[nodiscard]] float Area() const {
    const float area = Side(0) * Side(1);
    return ((Side(0) > 0) & (area > 0) & (area < kInfinity)) != 0 ? area : kNan;
  }
};

// As a Box, it is the upright one around it.
struct RotatedBox : Box {
  // What a vector of boxes needs besides their bounds.
  struct MoreLanes {
    alignas(sizeof(Floats)) std::array<std::array<float, kLanes>, kFlatFields> fields;
  };

  std::array<float, kFlatFields> fields;

  void Put(MoreLanes& lanes, int64_t lane) const {
    for (uint32_t field = 0; field < kFlatFields; ++field) lanes.fields[field][lane] = fields[field];
  }

  [[nodiscard, gnu::noinline]] Lanes::Choices Suppresses(const MoreLanes& others, float threshold) const {
    return lanewise::Suppresses<Lanes>([&](int field) { return fields[field]; },
                                       [&](int field) { return Load(others.fields[field].data()); }, threshold);
  }
};

inline Box MakeBox(BoxFormat format, float a, float b, float c, float d) {
  if (format == BoxFormat::kMinMax) return {{a, b}, {c, d}};
  if (format == BoxFormat::kCenterSize) return {{a - c / 2, b - d / 2}, {a + c / 2, b + d / 2}};
  return {{std::min(a, c), std::min(b, d)}, {std::max(c, a), std::max(d, b)}};  // this order keeps a NaN
}

// Calls take(i, value) for the boxes indexOf(i) from i = `begin` to `end`, of `count`. value(c) gives column c.
template <class IndexOf, class Take>
void ForEachBox(const View<3>& boxes, int64_t batch, int64_t begin, int64_t end, int64_t count, const IndexOf& indexOf,
                const Take& take) {
  constexpr int64_t kAhead = 16;
  const std::array<int64_t, 3> stride = boxes.stride;
  WithFloats(boxes, [&, offset = batch * stride[0]](const auto* data) {
    for (int64_t i = begin; i < end; ++i) {
      const auto* box = data + offset + indexOf(i) * stride[1];
      __builtin_prefetch(data + offset + indexOf(std::min(i + kAhead, count - 1)) * stride[1]);
      take(i, [&](int64_t column) { return Widen(box[column * stride[2]]); });
    }
  });
}

template <class IndexOf>
void ReadBoxes(const NmsProblem& problem, int64_t batch, Box* boxes, int64_t count, const IndexOf& indexOf) {
  ForEachBox(problem.boxes, batch, 0, count, count, indexOf,
             [=, format = problem.format](int64_t i, const auto& value) {
               boxes[i] = MakeBox(format, value(0), value(1), value(2), value(3));
             });
}

template <class IndexOf>
void ReadBoxes(const NmsProblem& problem, int64_t batch, RotatedBox* boxes, int64_t count, const IndexOf& indexOf) {
  constexpr int64_t kStep = 64;
  const auto columns = static_cast<uint32_t>(problem.boxes.shape[2]);
  std::array<std::array<float, kStep>, kFlatColumns> given{};
  std::array<std::array<float, kStep>, kBoundedFields> made;
  for (int64_t first = 0; first < count; first += kStep) {
    const int64_t size = std::min(kStep, count - first);
    ForEachBox(problem.boxes, batch, first, first + size, count, indexOf, [&](int64_t i, const auto& value) {
      for (uint32_t column = 0; column < kFlatColumns; ++column)
        given[column][i - first] = value(ColumnFromAbove(column, columns));
    });
    for (int64_t i = 0; i < size; i += kLanes)
      Prepare(made, i, [&](uint32_t column) { return Load(&given[column][i]); }, kFlatColumns);
    for (int64_t i = 0; i < size; ++i) {
      RotatedBox& box = boxes[first + i];
      box.low = {made[kLeft][i], made[kBottom][i]};
      box.high = {made[kRight][i], made[kTop][i]};
      for (uint32_t field = 0; field < kFlatFields; ++field) box.fields[field] = made[field][i];
    }
  }
}

}  // namespace geomops::GEOMOPS_LEVEL
