// How an IoU call is shared among the cores.
#pragma once

#include "op_host/ascend/chip.h"
#include "op_host/iou/problem.h"
#include "op_kernel/iou/tiling.h"

namespace geomops {

IouTiling Tile(const IouProblem& problem, const Chip& chip);
PairwiseProgramTiling TilePairwiseProgram(const IouProblem& problem, const Chip& chip);
AlignedProgramTiling TileAlignedProgram(const IouProblem& problem, const Chip& chip);
AlignedProgramTiling TileAlignedProgram(const IouGradientProblem& problem, const Chip& chip);

}  // namespace geomops
