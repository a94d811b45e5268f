/*
 * IoU of two detections with three true boxes, written as for CANN. Without a card:
 *     cc iou.c $(geomops flags --backend sim) -o iou && ./iou
 */
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_iou.h"

enum { kDetections = 2, kTruths = 3 };

static void Check(int status) {
  if (status == ACL_SUCCESS) return;
  const char* runtimeError = aclGetRecentErrMsg();
  fprintf(stderr, "status %d: %s %s\n", status, geomopsLastError(), runtimeError != NULL ? runtimeError : "");
  exit(EXIT_FAILURE);
}

typedef struct {
  void* memory;
  aclTensor* tensor;
} Matrix;

/* A float32 matrix on the device, holding `values` unless that is null. */
static Matrix CreateMatrix(int64_t rows, int64_t columns, const void* values) {
  const int64_t shape[] = {rows, columns};
  const int64_t strides[] = {columns, 1};
  const size_t bytes = (size_t)(rows * columns) * sizeof(float);
  Matrix matrix;
  Check(aclrtMalloc(&matrix.memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  if (values != NULL) Check(aclrtMemcpy(matrix.memory, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  matrix.tensor = aclCreateTensor(shape, 2, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, shape, 2, matrix.memory);
  return matrix;
}

static void DestroyMatrix(Matrix matrix) {
  Check(aclDestroyTensor(matrix.tensor));
  Check(aclrtFree(matrix.memory));
}

int main(void) {
  aclrtStream stream = NULL;
  Check(aclInit(NULL));
  Check(aclrtSetDevice(0));
  Check(aclrtCreateStream(&stream));

  const float detectionBoxes[kDetections][4] = {{0, 0, 10, 10}, {10, 10, 20, 20}};
  const float truthBoxes[kTruths][4] = {{0, 0, 10, 20}, {0, 0, 10, 10}, {5, 5, 15, 15}};
  const Matrix detections = CreateMatrix(kDetections, 4, detectionBoxes);
  const Matrix truths = CreateMatrix(kTruths, 4, truthBoxes);
  const Matrix overlap = CreateMatrix(kDetections, kTruths, NULL);

  /* Phase 1 checks and plans; phase 2 enqueues the work and frees the executor. */
  uint64_t workspaceSize = 0;
  aclOpExecutor* executor = NULL;
  Check(aclnnIouGetWorkspaceSize(detections.tensor, truths.tensor, "iou", 0.0F, false, overlap.tensor, &workspaceSize,
                                 &executor));
  void* workspace = NULL;
  if (workspaceSize > 0) Check(aclrtMalloc(&workspace, workspaceSize, ACL_MEM_MALLOC_HUGE_FIRST));
  Check(aclnnIou(workspace, workspaceSize, executor, stream));
  Check(aclrtSynchronizeStream(stream));

  float result[kDetections][kTruths];
  Check(aclrtMemcpy(result, sizeof result, overlap.memory, sizeof result, ACL_MEMCPY_DEVICE_TO_HOST));
  for (int row = 0; row < kDetections; ++row) {
    printf("%.4f %.4f %.4f\n", result[row][0], result[row][1], result[row][2]);
  }

  if (workspace != NULL) Check(aclrtFree(workspace));
  DestroyMatrix(detections);
  DestroyMatrix(truths);
  DestroyMatrix(overlap);
  Check(aclrtDestroyStream(stream));
  Check(aclrtResetDevice(0));
  Check(aclFinalize());
  return EXIT_SUCCESS;
}
