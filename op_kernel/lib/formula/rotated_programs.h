// The formulas of op_common/rotated.h as programs. Shared by the host and the kernels.
#pragma once

#include "op_common/rotated_format.h"
#include "op_kernel/lib/formula/program.h"

namespace geomops {

using RotatedBoxProgram = Program<80>;  // from the caller's columns, in the first planes of its pool, to the fields

struct RotatedPrograms {
  RotatedBoxProgram perBox;
  Program<140> perPair;  // from the fields of both boxes, in the planes after its pool, to one result
};

struct RotatedPools {
  PlanePool perBox;
  PlanePool perPair;
};

}  // namespace geomops
