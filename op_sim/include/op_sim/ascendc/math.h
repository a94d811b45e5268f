// Functions of the high-level library. On the chip each is a series of vector calls over temporaries.
#pragma once

#include "op_sim/ascendc/tensor.h"

#define OP_SIM_FUNCTION(Name)                                                                                        \
  template <typename T, bool isReuseSource = false>                                                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& tmp, uint32_t count,   \
            op_sim::Site site = op_sim::Here()) {                                                                    \
    const op_sim::Local scratch = tmp.SimBytes();                                                                    \
    op_sim::Function({#Name, site}, op_sim::Op::k##Name, op_sim::TypeOf<T>(), count, dst.SimBytes(), src.SimBytes(), \
                     &scratch, isReuseSource);                                                                       \
  }                                                                                                                  \
  template <typename T, bool isReuseSource = false>                                                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,                                    \
            op_sim::Site site = op_sim::Here()) {                                                                    \
    op_sim::Function({#Name, site}, op_sim::Op::k##Name, op_sim::TypeOf<T>(), count, dst.SimBytes(), src.SimBytes(), \
                     nullptr, isReuseSource);                                                                        \
  }

namespace AscendC {

OP_SIM_FUNCTION(Sin)
OP_SIM_FUNCTION(Cos)
OP_SIM_FUNCTION(Floor)
OP_SIM_FUNCTION(Ceil)

}  // namespace AscendC

#undef OP_SIM_FUNCTION
