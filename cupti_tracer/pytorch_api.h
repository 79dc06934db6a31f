/* The entry points that `optally record --pytorch` builds its observers against (python/pytorch). They are not a public
 * API: the observers' sources are installed with the library, and change with it. None of them throws. */
#ifndef OPTALLY_PYTORCH_API_H
#define OPTALLY_PYTORCH_API_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* Each kind has its own stack on a thread, so none can close a range of another, or one of the program's. */
typedef enum optally_pytorch_range {
  OPTALLY_PYTORCH_OPERATOR,
  OPTALLY_PYTORCH_MODULE,
  OPTALLY_PYTORCH_LINE
} optally_pytorch_range;

/* The most that `size` may be below. */
#define OPTALLY_PYTORCH_CALL_BYTES 8192

/* `call` is the operator's name, a null character, and its arguments as trace/capture/argument_kind.hpp describes them.
 * The last two are the fields of trace::AutogradLink. */
void optally_pytorch_push_operator(const char* call, size_t size, uint32_t sequence, uint32_t forward_thread);

/* Opens a module's or a line's range, named as trace/code_ranges.hpp says. */
void optally_pytorch_push(optally_pytorch_range kind, const char* name);
void optally_pytorch_pop(optally_pytorch_range kind);

/* A `record_function` range, which may end out of order or on another thread. An asynchronous one is a start/end range
 * in reports. */
uint64_t optally_pytorch_start(const char* name, int is_async);
void optally_pytorch_end(uint64_t id);

/* The fields of trace::Allocation. */
void optally_pytorch_allocation(int64_t bytes, uint64_t address, int64_t allocated, int64_t reserved, int32_t device);

/* Has reports say what was not recorded. */
void optally_pytorch_note(const char* text);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
