// The Ascend C API of a vector core, for the host compiler. It is the same for every __NPU_ARCH__, so that one program
// can hold kernels for several: the chip that runs a call decides what it does, and whether it exists.
// Each call has one more parameter than the vendor's, with a default: the caller's source line, for reports.
#pragma once

#include "op_sim/ascendc/copy.h"
#include "op_sim/ascendc/elementwise.h"
#include "op_sim/ascendc/gather.h"
#include "op_sim/ascendc/math.h"
#include "op_sim/ascendc/pipe.h"
#include "op_sim/ascendc/reduce.h"
#include "op_sim/ascendc/scalar.h"
#include "op_sim/ascendc/select.h"
#include "op_sim/ascendc/sort.h"
#include "op_sim/ascendc/system.h"
#include "op_sim/launch.h"
