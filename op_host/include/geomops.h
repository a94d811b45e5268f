/* What every geomops entry shares. Compiles as C99 and as C++, with CANN or with the shim. */
#ifndef GEOMOPS_H
#define GEOMOPS_H

#include <stdbool.h>
#include <stdint.h>

#include "acl/acl.h"

#define GEOMOPS_VERSION "0.3.0" /* CMakeLists.txt reads this line */

#ifdef __cplusplus
#include "aclnn/aclnn_base.h"
extern "C" {
#else
/* CANN's aclnn headers are C++ only, so C callers get the descriptors from here. */
#ifndef ACLNN_META
#define ACLNN_META
typedef struct aclOpExecutor aclOpExecutor;
typedef struct aclTensor aclTensor;
typedef struct aclTensorList aclTensorList;
typedef struct aclIntArray aclIntArray;
typedef struct aclFloatArray aclFloatArray;
typedef int32_t aclnnStatus;
#endif
aclTensor* aclCreateTensor(const int64_t*, uint64_t, aclDataType, const int64_t*, int64_t, aclFormat, const int64_t*,
                           uint64_t, void*);
aclTensorList* aclCreateTensorList(const aclTensor* const*, uint64_t);
aclIntArray* aclCreateIntArray(const int64_t*, uint64_t);
aclFloatArray* aclCreateFloatArray(const float*, uint64_t);
aclnnStatus aclDestroyTensor(const aclTensor*);
aclnnStatus aclDestroyTensorList(const aclTensorList*);
aclnnStatus aclDestroyIntArray(const aclIntArray*);
aclnnStatus aclDestroyFloatArray(const aclFloatArray*);
#endif

/* Why the calling thread's latest failed entry failed. Never null; valid until that thread's next failure. */
const char* geomopsLastError(void);

/* Whether it failed because the chip lacks the operator, or the type of a tensor. */
bool geomopsLastErrorIsUnsupported(void);

/* Frees an executor that will not be run; phase 2 frees the others. Null is allowed. */
aclnnStatus geomopsDestroyExecutor(aclOpExecutor* executor);

/* The GEOMOPS_VERSION that the library was built with. */
const char* geomopsVersion(void);

enum {
  GEOMOPS_CHIP_SATURATES = 1, /* it computes no infinity and no NaN, so tensors must be finite */
  GEOMOPS_CHIP_HAS_BFLOAT16 = 2,
  GEOMOPS_CHIP_DIVIDES_EXACTLY = 4 /* other chips' quotients may be one unit off in the last place */
};

/* Those flags, for a name that aclrtGetSocName gives. A chip that geomops does not know has none. */
uint32_t geomopsChipTraits(const char* socName);

/* In the cpu library only: the most threads that one call may use, and the instruction set in use.
   The level is "none" if GEOMOPS_CPU_LEVEL names one that this CPU lacks; geomopsLastError then says so. */
void geomopsSetNumThreads(int32_t count);
const char* geomopsCpuLevel(void);

#ifdef __cplusplus
}
#endif

#endif
