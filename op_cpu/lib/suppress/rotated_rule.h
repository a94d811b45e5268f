// The pair rule of rotated boxes, seen from above. upright_rule.h says what the members of a rule mean.
#pragma once

#include "op_cpu/lib/formula/rotated_boxes.h"
#include "op_cpu/lib/suppress/rotated_bounds.h"

namespace geomops::GEOMOPS_LEVEL {

struct RotatedRule {
  using Item = BoundedBox;

  struct Block : BoxLanes {
    void Set(int64_t lane, const Item& box) {
      BoxLanes::Set(lane, box);
      for (uint32_t field = 0; field < kFlatFields; ++field) fields[field][lane] = box.fields[field];
    }

    std::array<std::array<Real, kLanes>, kFlatFields> fields;
  };

  [[nodiscard]] [[gnu::noinline]] RotatedRule FittedTo(const View<2>& rows) const {
    constexpr int64_t kRowsWorthSampling = 500;
    if (rows.shape[0] < kRowsWorthSampling) return *this;
    RotatedBounds::Sample sample;
    Read(rows, sample.data(), sample.size(), [&](int64_t i) { return SamplePlace(i, rows.shape[0]); });
    return {threshold, kind, greedy, RotatedBounds(sample, threshold, kind)};
  }

  template <class IndexOf>
  void Read(const View<2>& rows, Item* boxes, int64_t count, const IndexOf& indexOf) const {
    constexpr int64_t kStep = 64;
    const auto columns = static_cast<uint32_t>(rows.shape[1]);
    std::array<std::array<Real, kStep>, kFlatColumns> given{};
    std::array<std::array<Real, kStep>, kBoundedFields> made;
    for (int64_t first = 0; first < count; first += kStep) {
      const int64_t size = std::min(kStep, count - first);
      ForEachBox(rows, first, first + size, count, indexOf, [&](int64_t i, const auto& value) {
        for (uint32_t column = 0; column < kFlatColumns; ++column)
          given[column][i - first] = value(ColumnFromAbove(column, columns));
      });
      for (int64_t i = 0; i < size; i += kLanes)
        Prepare(made, i, [&](uint32_t column) { return Load(&given[column][i]); }, kFlatColumns, kind);
      for (int64_t i = 0; i < size; ++i) {
        Item& box = boxes[first + i];
        box.low = {made[kLeft][i], made[kBottom][i]};
        box.high = {made[kRight][i], made[kTop][i]};
        for (uint32_t field = 0; field < kFlatFields; ++field) box.fields[field] = made[field][i];
        bounds.Replace(box);
      }
    }
  }

  static Real UprightThreshold() { return 0; }

  static auto Suspects(const Box& box, Real /*area*/, const BoxLanes& others) { return others.Meet(box); }

  [[nodiscard]] Lanes::Choices Suppressed(const Item& box, const Block& others, Lanes::Choices suspects) const {
    return xsimd::none(suspects) ? suspects : suspects & Exceeds(box, others, threshold, kind.mode);
  }

  [[gnu::noinline]] static Lanes::Choices Exceeds(const Item& box, const Block& others, Real threshold,
                                                  RotatedMode mode) {
    const auto kept = [&](int field) { return box.fields[field]; };
    const auto candidates = [&](int field) { return Load(others.fields[field].data()); };
    if (mode == RotatedMode::kProbIou) return lanewise::GaussianSuppresses<Lanes>(kept, candidates, threshold);
    return lanewise::Suppresses<Lanes>(kept, candidates, threshold);
  }

  Real threshold;
  RotatedKind kind;
  bool greedy;
  RotatedBounds bounds{};
};

}  // namespace geomops::GEOMOPS_LEVEL
