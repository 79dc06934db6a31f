/* The entry points of Python's `optally.profile`, which writes one capture after another. They are not a public API:
 * the package is installed with the library, and changes with it. */
#ifndef OPTALLY_PYTHON_API_H
#define OPTALLY_PYTHON_API_H

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* Comes before any range. From then on the tracer keeps what a later capture needs: names, open ranges, properties and
 * the ranges of CUDA graphs. */
void optally_python_allow_reopening(void);

/* Stops recording and ends the capture, so that optally_init can open another. A temporary capture is gone, unless a
 * descriptor of it is still open. It returns as optally_stop does. */
int optally_python_close(void);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
