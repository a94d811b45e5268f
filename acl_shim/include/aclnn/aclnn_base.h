/* CANN's set-up calls for aclnn. Without CANN there is nothing to set up. */
#ifndef GEOMOPS_SHIM_ACLNN_BASE_H
#define GEOMOPS_SHIM_ACLNN_BASE_H

#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

aclnnStatus aclnnInit(const char* configPath);
aclnnStatus aclnnFinalize(void);

#ifdef __cplusplus
}
#endif

#endif
