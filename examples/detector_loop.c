/*
 * A detector's post-processing over frames of varying size, with every buffer allocated once: first call by call, then
 * as a captured graph. Without a card:
 *     cc detector_loop.c $(geomops flags --backend sim) -o loop && ./loop
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_geom_multiclass_nms.h"

enum { kMostAnchors = 2000, kClasses = 3, kMostKept = 300, kFrames = 6 };
static const int kAnchorsInFrame[kFrames] = {512, 511, kMostAnchors, 0, 37, 1999};

/* What the network predicts. A smaller frame fills only the first rows. */
typedef struct {
  float boxes[kMostAnchors][4];
  float scores[kMostAnchors][kClasses];
} Predictions;

typedef struct {
  float boxes[kMostKept][4];
  float scores[kMostKept];
  int32_t labels[kMostKept];
  int32_t anchors[kMostKept];
  int32_t count;
} Detections;

typedef struct {
  aclrtStream stream;
  Predictions *hostInput, *input;
  Detections *hostOutput, *output;
  void* workspace;
  uint64_t workspaceSize;
} Pipeline;

static void Check(int status) {
  if (status == ACL_SUCCESS) return;
  const char* message = aclGetRecentErrMsg(); /* on a card, our entries print theirs */
  fprintf(stderr, "status %d: %s\n", status, message != NULL ? message : "");
  exit(EXIT_FAILURE);
}

/* Stands in for the network. */
static void Predict(int frame, Predictions* predictions) {
  for (int i = 0; i < kAnchorsInFrame[frame]; ++i) {
    const float x = (float)(i * 37 % 101);
    const float y = (float)(i * 53 % 67 + frame);
    const float box[4] = {x, y, x + 24, y + 24};
    memcpy(predictions->boxes[i], box, sizeof box);
    for (int c = 0; c < kClasses; ++c) predictions->scores[i][c] = (float)((i * 79 + c * 401 + frame) % 1024) / 1024;
  }
}

static void Report(const char* how, int frame, const Detections* found) {
  printf("%s, frame %d: %d detections", how, frame, (int)found->count);
  if (found->count > 0) printf(", from anchor %d to %d", (int)found->anchors[0], (int)found->anchors[found->count - 1]);
  printf("\n");
}

/* Null strides are dense ones. */
static aclTensor* Describe(void* data, aclDataType type, uint64_t rank, const int64_t* shape, const int64_t* strides) {
  return aclCreateTensor(shape, rank, type, strides, 0, ACL_FORMAT_ND, NULL, 0, data);
}

/* Phase 1, for the first `anchors` rows of the input. */
static aclOpExecutor* Plan(const Pipeline* pipeline, int64_t anchors, uint64_t* workspaceSize) {
  const int64_t boxShape[] = {1, anchors, 1, 4};
  const int64_t scoreShape[] = {1, kClasses, anchors};
  const int64_t scoreStrides[] = {anchors * kClasses, 1, kClasses};
  const int64_t keptShape[] = {1, kMostKept, 4}; /* the other outputs have its first axes */
  aclTensor* tensors[] = {
      Describe(pipeline->input->boxes, ACL_FLOAT, 4, boxShape, NULL),
      Describe(pipeline->input->scores, ACL_FLOAT, 3, scoreShape, scoreStrides),
      Describe(pipeline->output->boxes, ACL_FLOAT, 3, keptShape, NULL),
      Describe(pipeline->output->scores, ACL_FLOAT, 2, keptShape, NULL),
      Describe(pipeline->output->labels, ACL_INT32, 2, keptShape, NULL),
      Describe(pipeline->output->anchors, ACL_INT32, 2, keptShape, NULL),
      Describe(&pipeline->output->count, ACL_INT32, 1, keptShape, NULL),
  };
  aclOpExecutor* executor = NULL;
  Check(aclnnGeomMulticlassNmsGetWorkspaceSize(tensors[0], tensors[1], /*scoreThreshold=*/0.75F, /*iouThreshold=*/0.5,
                                               /*multiLabel=*/false, /*classAgnostic=*/false, /*classes=*/NULL,
                                               /*maxCandidates=*/-1, /*centerPointBox=*/0, tensors[2], tensors[3],
                                               tensors[4], tensors[5], tensors[6], workspaceSize, &executor));
  for (size_t i = 0; i < sizeof tensors / sizeof tensors[0]; ++i) Check(aclDestroyTensor(tensors[i]));
  return executor;
}

/* Puts a frame's work on the stream, and waits for none of it. */
static void Enqueue(const Pipeline* pipeline, int anchors) {
  Check(aclrtMemcpyAsync(pipeline->input, sizeof(Predictions), pipeline->hostInput, sizeof(Predictions),
                         ACL_MEMCPY_HOST_TO_DEVICE, pipeline->stream));
  uint64_t needed = 0;
  aclOpExecutor* executor = Plan(pipeline, anchors, &needed);
  Check(aclnnGeomMulticlassNms(pipeline->workspace, pipeline->workspaceSize, executor, pipeline->stream));
  Check(aclrtMemcpyAsync(pipeline->hostOutput, sizeof(Detections), pipeline->output, sizeof(Detections),
                         ACL_MEMCPY_DEVICE_TO_HOST, pipeline->stream));
}

static void RunCallByCall(const Pipeline* pipeline) {
  for (int frame = 0; frame < kFrames; ++frame) {
    Predict(frame, pipeline->hostInput);
    Enqueue(pipeline, kAnchorsInFrame[frame]);
    Check(aclrtSynchronizeStream(pipeline->stream));
    Report("called", frame, pipeline->hostOutput);
  }
}

/* A graph has fixed shapes. So it takes the largest frame, and a smaller one is padded with scores that do not pass. */
static void RunAsGraph(const Pipeline* pipeline) {
  const int status = aclmdlRICaptureBegin(pipeline->stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  if (status == ACL_ERROR_RT_FEATURE_NOT_SUPPORT) { /* as with the cpu library */
    printf("this runtime captures no graphs\n");
    return;
  }
  Check(status);
  Enqueue(pipeline, kMostAnchors);
  aclmdlRI graph = NULL;
  Check(aclmdlRICaptureEnd(pipeline->stream, &graph));

  for (int frame = 0; frame < kFrames; ++frame) {
    memset(pipeline->hostInput, 0, sizeof(Predictions));
    Predict(frame, pipeline->hostInput);
    Check(aclmdlRIExecuteAsync(graph, pipeline->stream));
    Check(aclrtSynchronizeStream(pipeline->stream));
    Report("replayed", frame, pipeline->hostOutput);
  }
  Check(aclmdlRIDestroy(graph));
}

static void* OnDevice(size_t bytes) {
  void* memory = NULL;
  if (bytes > 0) Check(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return memory;
}

/* Memory that the device can reach, as a captured copy needs. */
static void* OnHost(size_t bytes) {
  void* memory = NULL;
  Check(aclrtMallocHost(&memory, bytes));
  return memory;
}

int main(void) {
  Pipeline pipeline;
  Check(aclInit(NULL));
  Check(aclrtSetDevice(0));
  Check(aclrtCreateStream(&pipeline.stream));
  pipeline.hostInput = (Predictions*)OnHost(sizeof(Predictions));
  pipeline.hostOutput = (Detections*)OnHost(sizeof(Detections));
  pipeline.input = (Predictions*)OnDevice(sizeof(Predictions));
  pipeline.output = (Detections*)OnDevice(sizeof(Detections));

  /* The largest frame's workspace serves every smaller one. */
  Check(geomopsDestroyExecutor(Plan(&pipeline, kMostAnchors, &pipeline.workspaceSize)));
  pipeline.workspace = OnDevice(pipeline.workspaceSize);

  RunCallByCall(&pipeline);
  RunAsGraph(&pipeline);

  if (pipeline.workspace != NULL) Check(aclrtFree(pipeline.workspace));
  Check(aclrtFree(pipeline.output));
  Check(aclrtFree(pipeline.input));
  Check(aclrtFreeHost(pipeline.hostOutput));
  Check(aclrtFreeHost(pipeline.hostInput));
  Check(aclrtDestroyStream(pipeline.stream));
  Check(aclrtResetDevice(0));
  Check(aclFinalize());
  return EXIT_SUCCESS;
}
