// libcuda.so.1 for machines without a GPU. It has the first card of the stand-in NVML, and notes what it is given.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int is_started, context, module, kernel;
static _Thread_local void* current;

int cuInit(unsigned flags) { return !(is_started = flags == 0); }

int cuDeviceGet(int* device, int ordinal) {
    *device = ordinal;
    return !is_started || ordinal != 0;
}

int cuDeviceGetUuid(unsigned char* uuid, int device) {
    memcpy(uuid, "\x00\xc1\xd2\xe3\x4a\x5b\x6c\x7d\x8e\x9f\x0a\x1b\x2c\x3d\x4e\x5f", 16);
    return device != 0;
}

int cuDevicePrimaryCtxRetain(void** given, int device) {
    *given = &context;
    return device != 0;
}

int cuCtxSetCurrent(void* given) { return (current = given) != &context; }

int cuModuleLoadData(void** given, const char* text) {
    FILE* kept = fopen("kernel.ptx", "w");
    fputs(text, kept);
    *given = &module;
    return fclose(kept) != 0 || current == NULL;
}

int cuModuleGetFunction(void** given, void* from, const char* name) {
    *given = &kernel;
    return from != &module || strcmp(name, "burn") != 0;
}

int cuLaunchKernel(void* function, unsigned blocks, unsigned y, unsigned z, unsigned threads, unsigned thread_y,
                   unsigned thread_z, unsigned shared, void* stream, void** parameters, void** extra) {
    return function != &kernel || current == NULL || blocks * y * z == 0 || threads * thread_y * thread_z > 1024 ||
           shared != 0 || stream != NULL || parameters == NULL || extra != NULL;
}

int cuCtxSynchronize(void) { return usleep(1000); }
