// What the other runtime calls need of the streams.
#pragma once

#include "acl/acl.h"

namespace acl_shim {

void SynchronizeStreamsOf(int32_t deviceId);
void RequireStream(aclrtStream stream);

}  // namespace acl_shim
