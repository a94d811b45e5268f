// The upright boxes around long, slanting ones rule out few pairs. Here are two other ways to give each rotated box an
// upright one, such that two can have an IoU above a threshold only if theirs meet. A sample decides among the three.
// A Gaussian counts as the box that reaches as many standard deviations as its usual bounds do.
#pragma once

#include <cmath>

#include "op_cpu/lib/formula/rotated_boxes.h"
#include "op_cpu/lib/rank/sort.h"
#include "op_cpu/lib/suppress/boxes.h"

namespace geomops::GEOMOPS_LEVEL {

struct BoundedBox : Box {
  std::array<Real, kFlatFields> fields;
};

class RotatedBounds {
 public:
  static constexpr int64_t kSamples = 64;
  using Sample = std::array<BoundedBox, kSamples>;

  RotatedBounds() = default;

  // The sample comes with the usual bounds, which stay unless others leave under half as many pairs.
  RotatedBounds(Sample sample, Real threshold, RotatedKind measure) {
    int64_t fewest = Meetings(sample) / 2;
    if (fewest == 0) return;
    measure_ = measure;
    threshold_ = measure.mode == RotatedMode::kProbIou ? std::sqrt(threshold) / 2 : threshold;
    origin_ = {Median(sample, kCenterX), Median(sample, kCenterY)};
    axis_ = {sample[0].fields[kAxisX], sample[0].fields[kAxisY]};
    Kind best = kUsual;
    for (const Kind kind : {kTurned, kAsLines}) {
      kind_ = kind;
      for (BoundedBox& box : sample) Replace(box);
      const int64_t meetings = Meetings(sample);
      if (meetings < fewest) best = kind;
      fewest = std::min(fewest, meetings);
    }
    kind_ = best;
  }

  void Replace(BoundedBox& box) const {
    if (kind_ == kUsual) return;
    const Real x = box.fields[kCenterX] - origin_[0];
    const Real y = box.fields[kCenterY] - origin_[1];
    Fields fields = box.fields;
    Real threshold = threshold_;
    if (measure_.mode == RotatedMode::kProbIou) {
      const bool isSmall = std::min(fields[kHalfX], fields[kHalfY]) < kSmallDeviation;
      for (const int half : {kHalfX, kHalfY}) fields[half] *= isSmall ? kFarDeviations : measure_.deviations;
      if (isSmall) threshold = 0;
    }
    static_cast<Box&>(box) = kind_ == kTurned ? Turned(fields, x, y) : AsLine(fields, x, y, threshold);
  }

 private:
  enum Kind : uint8_t { kUsual, kTurned, kAsLines };
  using Fields = std::array<Real, kFlatFields>;

  static constexpr Real kEpsilon = std::numeric_limits<Real>::epsilon();

  static Box Around(Real x, Real y, Real reachX, Real reachY) {
    return {{x - reachX, y - reachY}, {x + reachX, y + reachY}};
  }

  // For boxes that are parallel: their bounds along the axis of one of them, and across it.
  [[nodiscard]] Box Turned(const Fields& box, Real x, Real y) const {
    const Real cosine = std::abs(box[kAxisX] * axis_[0] + box[kAxisY] * axis_[1]);
    const Real sine = std::abs(box[kAxisY] * axis_[0] - box[kAxisX] * axis_[1]);
    const Real rounding = (box[kHalfX] + box[kHalfY]) * 0x1p-16F + (std::abs(x) + std::abs(y)) * 4 * kEpsilon;
    return Around(x * axis_[0] + y * axis_[1], y * axis_[0] - x * axis_[1],
                  cosine * box[kHalfX] + sine * box[kHalfY] + rounding,
                  sine * box[kHalfX] + cosine * box[kHalfY] + rounding);
  }

  // For boxes that cross: by their middle line's distance from the origin, and the cosine of twice its angle.
  //
  // Strips of widths v and w that cross at an angle a share v w / sin a. So if two boxes have an IoU above t, sin a is
  // below the mean of their `turn`s. They also hold a common point, and turning them about it until they are parallel
  // changes their distances by less than the sum of their `shift`s.
  //
  // The same holds for Gaussians whose coefficient is above 2 t, since its square is at most 4 r s / sin^2 a if their
  // ratios of width to length are r and s. Only for a small one does eps undo that.
  static Box AsLine(const Fields& box, Real x, Real y, Real threshold) {
    constexpr Real kSlack = 1.125;  // for the rounding of an IoU, which grows with length / width
    constexpr Real kAnyTurn = 2;
    const bool alongX = box[kHalfX] >= box[kHalfY];
    const Real length = box[alongX ? kHalfX : kHalfY];  // both are halved
    const Real width = box[alongX ? kHalfY : kHalfX];
    const Real cosine = alongX ? box[kAxisX] : -box[kAxisY];
    const Real sine = alongX ? box[kAxisY] : box[kAxisX];
    const bool withinSlack = threshold * width > 64 * kEpsilon * length;
    const Real turn = withinSlack ? kSlack * width / (threshold * length) : kAnyTurn;
    const Real shift = width + Real{0.8} * turn * (std::sqrt(x * x + y * y) + length + width);
    return Around(std::abs(y * cosine - x * sine), cosine * cosine - sine * sine, shift, width > 0 ? turn : 0);
  }

  static Real Median(const Sample& sample, int field) {
    std::array<Real, kSamples> values;
    for (int64_t i = 0; i < kSamples; ++i) values[i] = sample[i].fields[field];
    return NthSmallest(values.data(), kSamples, kSamples / 2);
  }

  static int64_t Meetings(const Sample& sample) {
    int64_t meetings = 0;
    for (int64_t first = kLanes; first < kSamples; first += kLanes) {
      BoxLanes others;
      for (int64_t lane = 0; lane < kLanes; ++lane) others.Set(lane, sample[first + lane]);
      for (int64_t i = 0; i < first; ++i) meetings += __builtin_popcountll(others.Meet(sample[i]).mask());
    }
    return meetings;
  }

  Kind kind_ = kUsual;
  RotatedKind measure_{};
  Real threshold_ = 0;
  std::array<Real, 2> origin_{};
  std::array<Real, 2> axis_{};
};

}  // namespace geomops::GEOMOPS_LEVEL
