/* What cuDNN looks up in libcuda before it compiles a kernel with NVRTC. Loading the result only pretends. */
#pragma GCC visibility push(default)
#define SUCCEEDS(name) \
  int name(void) { return 0; }
#define FAILS(name) \
  int name(void) { return 34; } /* CUDA_ERROR_STUB_LIBRARY */
#define CREATES(name)       \
  int name(void** handle) { \
    static char object;     \
    *handle = &object;      \
    return 0;               \
  }

CREATES(cuLibraryGetKernel)
CREATES(cuLibraryLoadData)
SUCCEEDS(cuKernelGetAttribute)
SUCCEEDS(cuKernelSetAttribute)
SUCCEEDS(cuLibraryUnload)
FAILS(cuCtxGetCurrent)
FAILS(cuCtxGetLimit)
FAILS(cuCtxPopCurrent)
FAILS(cuCtxPushCurrent)
FAILS(cuGetErrorName)
FAILS(cuGetErrorString)
FAILS(cuLaunchCooperativeKernel)
FAILS(cuLaunchKernel)
FAILS(cuLaunchKernelEx)
FAILS(cuLibraryLoadFromFile)
FAILS(cuLinkAddData)
FAILS(cuLinkComplete)
FAILS(cuLinkCreate)
FAILS(cuLinkDestroy)
FAILS(cuOccupancyMaxPotentialClusterSize)
FAILS(cuStreamGetCtx)
