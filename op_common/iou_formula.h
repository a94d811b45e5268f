// Which measure of two boxes a call asks for. docs/iou.md has the formulas.
#pragma once

#include <cstdint>

namespace geomops {

enum class IouMode : uint8_t { kIou, kIof, kGiou, kDiou, kCiou };

constexpr bool IsPenalized(IouMode mode) { return mode >= IouMode::kGiou; }

// Whose loss it is. They differ for boxes that are flat or inverted, and mmdetection's CIoU also for distant ones.
enum class IouDialect : uint8_t { kTorchvision, kMmdet, kYolo };

// The numbers are doubles as the caller gave them, then of the type that is computed in, or a recorded formula's.
template <typename Number>
struct IouFormulaOf {
  IouMode mode;
  bool loss;           // one minus the measure
  Number margin;       // added to every side; for kIou and kIof only
  Number areaEps;      // added to the union and the hull where they divide; for a loss only
  Number diagonalEps;  // added to the hull's squared diagonal
  Number weightEps;    // added to the divisor of CIoU's weight
  IouDialect dialect = IouDialect::kTorchvision;
};

using IouFormula = IouFormulaOf<float>;

template <typename Real>
constexpr IouFormulaOf<Real> RoundedTo(const IouFormulaOf<double>& formula) {
  return {formula.mode,
          formula.loss,
          static_cast<Real>(formula.margin),
          static_cast<Real>(formula.areaEps),
          static_cast<Real>(formula.diagonalEps),
          static_cast<Real>(formula.weightEps),
          formula.dialect};
}

}  // namespace geomops
