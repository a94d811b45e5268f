// The Ascend C API of an Atlas A2/A3 vector core, under its CANN 8.5 names, for the host compiler.
// Each call has one more parameter than the vendor's, with a default: the caller's source line, for reports.
#pragma once

#include "op_sim/ascendc/copy.h"
#include "op_sim/ascendc/elementwise.h"
#include "op_sim/ascendc/gather.h"
#include "op_sim/ascendc/pipe.h"
#include "op_sim/ascendc/reduce.h"
#include "op_sim/ascendc/scalar.h"
#include "op_sim/ascendc/select.h"
#include "op_sim/ascendc/sort.h"
