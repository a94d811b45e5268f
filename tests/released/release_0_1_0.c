/* The C interface of release 0.1.0. It must go on compiling and linking. */
#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "aclnn/aclnn_base.h"
#include "aclnnop/aclnn_geom_nms.h"
#include "aclnnop/aclnn_iou.h"
#include "aclnnop/aclnn_non_max_suppression.h"
#include "aclnnop/aclnn_stack_ball_query.h"
#include "aclnnop/level2/aclnn_iou.h"
#include "geomops.h"

/* A changed signature is an incompatible pointer, and a lost symbol does not link. */
#define KEPT(result, name, ...) result (*const kept_##name)(__VA_ARGS__) = name

KEPT(aclTensor*, aclCreateTensor, const int64_t*, uint64_t, aclDataType, const int64_t*, int64_t, aclFormat,
     const int64_t*, uint64_t, void*);
KEPT(aclIntArray*, aclCreateIntArray, const int64_t*, uint64_t);
KEPT(aclFloatArray*, aclCreateFloatArray, const float*, uint64_t);
KEPT(aclnnStatus, aclDestroyTensor, const aclTensor*);
KEPT(aclnnStatus, aclDestroyIntArray, const aclIntArray*);
KEPT(aclnnStatus, aclDestroyFloatArray, const aclFloatArray*);
KEPT(const char*, geomopsLastError, void);
KEPT(aclnnStatus, geomopsDestroyExecutor, aclOpExecutor*);
KEPT(aclnnStatus, aclnnGeomNonMaxSuppressionGetWorkspaceSize, const aclTensor*, const aclTensor*, int64_t, float,
     const float*, int32_t, bool, aclTensor*, aclTensor*, uint64_t*, aclOpExecutor**);
KEPT(aclnnStatus, aclnnGeomNonMaxSuppression, void*, uint64_t, aclOpExecutor*, aclrtStream);
KEPT(aclnnStatus, aclnnGeomNmsGetWorkspaceSize, const aclTensor*, const aclTensor*, const aclTensor*, double, int64_t,
     bool, aclTensor*, aclTensor*, uint64_t*, aclOpExecutor**);
KEPT(aclnnStatus, aclnnGeomNms, void*, uint64_t, aclOpExecutor*, aclrtStream);
KEPT(aclnnStatus, aclnnIouGetWorkspaceSize, const aclTensor*, const aclTensor*, const char*, float, bool, aclTensor*,
     uint64_t*, aclOpExecutor**);
KEPT(aclnnStatus, aclnnIou, void*, uint64_t, aclOpExecutor*, aclrtStream);
KEPT(aclnnStatus, aclnnNonMaxSuppressionGetWorkspaceSize, const aclTensor*, const aclTensor*, aclIntArray*,
     aclFloatArray*, aclFloatArray*, int32_t, aclTensor*, uint64_t*, aclOpExecutor**);
KEPT(aclnnStatus, aclnnNonMaxSuppression, void*, uint64_t, aclOpExecutor*, aclrtStream);
KEPT(aclnnStatus, aclnnStackBallQueryGetWorkspaceSize, const aclTensor*, const aclTensor*, const aclTensor*,
     const aclTensor*, double, int64_t, const aclTensor*, uint64_t*, aclOpExecutor**);
KEPT(aclnnStatus, aclnnStackBallQuery, void*, uint64_t, aclOpExecutor*, aclrtStream);
KEPT(aclError, aclInit, const char*);
KEPT(aclError, aclFinalize, void);
KEPT(const char*, aclGetRecentErrMsg, void);
KEPT(aclError, aclrtGetLastError, aclrtLastErrLevel);
KEPT(aclError, aclrtGetDeviceCount, uint32_t*);
KEPT(aclError, aclrtSetDevice, int32_t);
KEPT(aclError, aclrtGetDevice, int32_t*);
KEPT(aclError, aclrtResetDevice, int32_t);
KEPT(aclError, aclrtSynchronizeDevice, void);
KEPT(aclError, aclrtGetDeviceInfo, uint32_t, aclrtDevAttr, int64_t*);
KEPT(aclError, aclrtGetRunMode, aclrtRunMode*);
KEPT(const char*, aclrtGetSocName, void);
KEPT(aclError, aclrtCreateContext, aclrtContext*, int32_t);
KEPT(aclError, aclrtSetCurrentContext, aclrtContext);
KEPT(aclError, aclrtGetCurrentContext, aclrtContext*);
KEPT(aclError, aclrtDestroyContext, aclrtContext);
KEPT(aclError, aclrtCreateStream, aclrtStream*);
KEPT(aclError, aclrtSynchronizeStream, aclrtStream);
KEPT(aclError, aclrtDestroyStream, aclrtStream);
KEPT(aclError, aclrtCreateEvent, aclrtEvent*);
KEPT(aclError, aclrtRecordEvent, aclrtEvent, aclrtStream);
KEPT(aclError, aclrtSynchronizeEvent, aclrtEvent);
KEPT(aclError, aclrtStreamWaitEvent, aclrtStream, aclrtEvent);
KEPT(aclError, aclrtEventElapsedTime, float*, aclrtEvent, aclrtEvent);
KEPT(aclError, aclrtDestroyEvent, aclrtEvent);
KEPT(aclError, aclrtMalloc, void**, size_t, aclrtMemMallocPolicy);
KEPT(aclError, aclrtFree, void*);
KEPT(aclError, aclrtMallocHost, void**, size_t);
KEPT(aclError, aclrtFreeHost, void*);
KEPT(aclError, aclrtMemcpy, void*, size_t, const void*, size_t, aclrtMemcpyKind);
KEPT(aclError, aclrtMemcpyAsync, void*, size_t, const void*, size_t, aclrtMemcpyKind, aclrtStream);
KEPT(aclError, aclrtMemset, void*, size_t, int32_t, size_t);
KEPT(aclError, aclrtMemsetAsync, void*, size_t, int32_t, size_t, aclrtStream);
KEPT(aclnnStatus, aclGetViewShape, const aclTensor*, int64_t**, uint64_t*);
KEPT(aclnnStatus, aclGetViewStrides, const aclTensor*, int64_t**, uint64_t*);
KEPT(aclnnStatus, aclGetStorageShape, const aclTensor*, int64_t**, uint64_t*);
KEPT(aclnnStatus, aclGetViewOffset, const aclTensor*, int64_t*);
KEPT(aclnnStatus, aclGetDataType, const aclTensor*, aclDataType*);
KEPT(aclnnStatus, aclGetFormat, const aclTensor*, aclFormat*);
KEPT(aclnnStatus, aclGetRawTensorAddr, const aclTensor*, void**);
KEPT(aclnnStatus, aclSetRawTensorAddr, aclTensor*, void*);
KEPT(aclnnStatus, aclnnInit, const char*);
KEPT(aclnnStatus, aclnnFinalize, void);

#ifdef CPU_LIBRARY
KEPT(void, geomopsSetNumThreads, int32_t);
KEPT(const char*, geomopsCpuLevel, void);
#endif

const int kept_constants[] = {ACL_BF16,
                              ACL_BOOL,
                              ACL_DEVICE,
                              ACL_DEV_ATTR_VECTOR_CORE_NUM,
                              ACL_DOUBLE,
                              ACL_DT_UNDEFINED,
                              ACL_ERROR_INVALID_PARAM,
                              ACL_ERROR_NONE,
                              ACL_ERROR_REPEAT_INITIALIZE,
                              ACL_ERROR_RT_CONTEXT_NULL,
                              ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID,
                              ACL_ERROR_RT_INTERNAL_ERROR,
                              ACL_ERROR_RT_INVALID_DEVICEID,
                              ACL_ERROR_RT_MEMORY_ALLOCATION,
                              ACL_ERROR_RT_PARAM_INVALID,
                              ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                              ACL_FLOAT,
                              ACL_FLOAT16,
                              ACL_FORMAT_FRACTAL_NZ,
                              ACL_FORMAT_FRACTAL_Z,
                              ACL_FORMAT_NC1HWC0,
                              ACL_FORMAT_NCDHW,
                              ACL_FORMAT_NCHW,
                              ACL_FORMAT_NCL,
                              ACL_FORMAT_ND,
                              ACL_FORMAT_NHWC,
                              ACL_FORMAT_UNDEFINED,
                              ACL_HOST,
                              ACL_INT16,
                              ACL_INT32,
                              ACL_INT64,
                              ACL_INT8,
                              ACL_MEMCPY_DEFAULT,
                              ACL_MEMCPY_DEVICE_TO_DEVICE,
                              ACL_MEMCPY_DEVICE_TO_HOST,
                              ACL_MEMCPY_HOST_TO_DEVICE,
                              ACL_MEMCPY_HOST_TO_HOST,
                              ACL_MEM_MALLOC_HUGE_FIRST,
                              ACL_MEM_MALLOC_HUGE_ONLY,
                              ACL_MEM_MALLOC_NORMAL_ONLY,
                              ACL_RT_THREAD_LEVEL,
                              ACL_SUCCESS,
                              ACL_UINT16,
                              ACL_UINT32,
                              ACL_UINT64,
                              ACL_UINT8};

int main(void) { return 0; }
