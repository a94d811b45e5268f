// Records the programs for rotated boxes. That takes milliseconds, so callers keep them.
#pragma once

#include <functional>

#include "op_host/lib/formula/recorder.h"
#include "op_kernel/lib/formula/rotated_programs.h"

namespace geomops {

using RecordedInputs = std::function<Recorded(uint32_t)>;

// Of the fields of two boxes, by RotatedField. It may use the first parameter.
using PairFormula = std::function<Recorded(const RecordedInputs&, const RecordedInputs&)>;

RecordedInputs InputsFrom(Recorder& recorder, uint32_t plane);

// The mode says only whether the fields are a Gaussian's.
RotatedBoxProgram RecordFields(const PlanePool& pool, uint32_t columns, RotatedMode mode);
RotatedPrograms RecordRotated(const RotatedPools& pools, uint32_t columns, RotatedMode mode,
                              const PairFormula& formula);

}  // namespace geomops
