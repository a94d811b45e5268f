/* CANN documents this path too. */
#include "aclnnop/aclnn_iou.h"
