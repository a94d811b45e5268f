// The formulas of op_common/penalized_iou.h as programs for the kernels. Each is recorded once in a process.
#pragma once

#include "op_kernel/iou/tiling.h"

namespace geomops {

BoxProgram PerBoxProgram(const IouFormulaOf<double>& formula);
BoxProgram PerPairProgram(const IouFormulaOf<double>& formula);

// The measure itself if no gradient is wanted, and else the four columns of each one that is.
AlignedProgram AlignedProgramOf(const IouFormulaOf<double>& formula, bool firstGradient, bool secondGradient);

}  // namespace geomops
