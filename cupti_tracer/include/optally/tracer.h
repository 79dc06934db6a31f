/* Records a program's NVTX ranges, CUDA API calls and GPU work. Link with optally::tracer.
 *
 * Every function may be called from any thread. Those that return int give 0 on success; otherwise -1, and
 * optally_last_error() has the reason. None of them throws, exits or keeps a pointer that it was given. */
#ifndef OPTALLY_TRACER_H
#define OPTALLY_TRACER_H

#include <stddef.h>
#include <stdint.h>

#define OPTALLY_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Opens the process's capture and subscribes to CUPTI, without recording yet. Call it before capturing CUDA graphs
 * whose ranges should survive replay. With a path, the capture is written there as the program runs and outlives a
 * crash; the file must not exist. With NULL it is a temporary file. Having no GPU or no CUPTI is not a failure: ranges
 * are still recorded, and reports say what is missing. */
OPTALLY_API int optally_init(const char* path);

/* Starts recording, after optally_init(NULL) if that has not been called. Recordings add up in the one capture. */
OPTALLY_API int optally_start(void);

/* Waits for the GPU and stops recording. While a stream is being captured into a CUDA graph, it does not wait. */
OPTALLY_API int optally_stop(void);

/* Not a status: 1 if recordings include GPU work, and 0 before optally_init, without a working CUPTI, or once another
 * profiler has taken CUPTI over. Under `optally record` it is 0 until the program has initialised CUDA. */
OPTALLY_API int optally_traces_gpu(void);

/* A path from which this process can read its capture as it stands, or NULL before optally_init. */
OPTALLY_API const char* optally_capture_path(void);

/* Opens and closes a range on this thread. NVTX ranges are recorded just the same. */
OPTALLY_API void optally_range_push(const char* name);
OPTALLY_API void optally_range_pop(void);

#define OPTALLY_UNKNOWN (-1)

/* Where an operator's output lives. */
typedef enum optally_storage {
  OPTALLY_STORAGE_UNKNOWN,
  OPTALLY_STORAGE_CREATED,
  OPTALLY_STORAGE_IN_PLACE,
  OPTALLY_STORAGE_VIEW
} optally_storage;

typedef struct optally_tensor {
  const char* dtype; /* such as "float32" */
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* in elements, or NULL */
  int64_t bytes;          /* or OPTALLY_UNKNOWN */
  optally_storage storage;
  /* Of an output: the range of the last operator for which its memory is kept, counting views of it and operators that
   * overwrite it in place. NULL if that is not known. */
  const char* alive_until;
} optally_tensor;

/* Costs are per call, or OPTALLY_UNKNOWN. */
typedef struct optally_operator {
  const char* type; /* such as "Conv" */
  int64_t flops;
  int64_t bytes; /* read and written */
  int64_t workspace_bytes;
  const optally_tensor* inputs;
  size_t input_count;
  const optally_tensor* outputs;
  size_t output_count;
  int64_t live_bytes; /* of all activations while it runs, its own included; 0 is unknown too */
} optally_operator;

/* Makes the ranges of this name an operator in reports. Call it once per name, at any time. */
OPTALLY_API int optally_describe(const char* range_name, const optally_operator* facts);

/* The part of a training step that a range belongs to. Inference is all forward. */
typedef enum optally_pass { OPTALLY_PASS_FORWARD, OPTALLY_PASS_BACKWARD, OPTALLY_PASS_UPDATE } optally_pass;

/* Says that the ranges of this name, which belong to this pass, work for this node of the user's graph. A node is known
 * by its name and type together. Call it for each node of a fused range, the main one first, and for each range of a
 * node. With a NULL range, the node was folded away. With a NULL name and type, the range has a pass but no node. */
OPTALLY_API int optally_assign(const char* node_name, const char* node_type, const char* range_name, optally_pass pass);

/* Attaches a fact about the whole run, such as "label". A later value replaces an earlier one. */
OPTALLY_API int optally_set_property(const char* key, const char* value);

/* Why this thread's last failed call failed. */
OPTALLY_API const char* optally_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
