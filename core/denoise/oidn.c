#include "core/denoise/oidn.h"

#include "core/base/parallel.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY_PATH "lib/raykiln/libOpenImageDenoise.so.2"

enum {
    SCRATCH_BYTES_PER_PIXEL = 640,
    MOST_SCRATCH_BYTES = 768 << 20, /* Larger pictures go in tiles. It is fixed, so that no setting changes pixels. */
};

/* These and the calls below are those of oidn.h in version 2, which a build thus does not need. */
enum {
    OIDN_DEVICE_TYPE_CPU = 1,
    OIDN_ERROR_OUT_OF_MEMORY = 4,
};

typedef struct {
    void *(*NewDevice)(int type);
    void (*SetDeviceBool)(void *device, const char *name, bool value);
    void (*SetDeviceInt)(void *device, const char *name, int value);
    void (*CommitDevice)(void *device);
    int (*GetDeviceError)(void *device, const char **message);
    void (*ReleaseDevice)(void *device);
    void *(*NewFilter)(void *device, const char *type);
    void (*SetSharedFilterImage)(void *filter, const char *name, void *pixels, int format, size_t width, size_t height,
                                 size_t offset_bytes, size_t pixel_bytes, size_t row_bytes);
    void (*SetFilterBool)(void *filter, const char *name, bool value);
    void (*SetFilterInt)(void *filter, const char *name, int value);
    void (*CommitFilter)(void *filter);
    void (*ExecuteFilter)(void *filter);
    void (*ReleaseFilter)(void *filter);
} oidn_calls;

static bool find_library(char path[PATH_MAX], kiln_error *error) {
    static const char from_program[] = "/../" LIBRARY_PATH;
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof from_program);
    char *program = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (program) {
        memcpy(program, from_program, sizeof from_program);
    }
    return (program && access(path, R_OK) == 0) ||
           error_set(error, ERROR_INVALID,
                     "this server cannot denoise, because it lacks Intel Open Image Denoise (" LIBRARY_PATH
                     "); leave out \"denoise\". To get it, install micromamba or conda and run ./dev build or ./dev "
                     "package again, which takes openimagedenoise from conda-forge");
}

bool oidn_check_installed(kiln_error *error) {
    char path[PATH_MAX];
    return find_library(path, error);
}

uint64_t oidn_scratch_bytes(uint64_t pixel_count) {
    uint64_t untiled = pixel_count * SCRATCH_BYTES_PER_PIXEL;
    return untiled < MOST_SCRATCH_BYTES ? untiled : MOST_SCRATCH_BYTES;
}

/* The library stays loaded, since its threads outlive a filter. */
static bool load(oidn_calls *out, kiln_error *error) {
    char path[PATH_MAX];
    if (!find_library(path, error)) {
        return false;
    }
    void *library = dlopen(path, RTLD_NOW);
#define FIND(name) (out->name = dlsym(library, "oidn" #name))
    if (library && FIND(NewDevice) && FIND(SetDeviceBool) && FIND(SetDeviceInt) && FIND(CommitDevice) &&
        FIND(GetDeviceError) && FIND(ReleaseDevice) && FIND(NewFilter) && FIND(SetSharedFilterImage) &&
        FIND(SetFilterBool) && FIND(SetFilterInt) && FIND(CommitFilter) && FIND(ExecuteFilter) && FIND(ReleaseFilter)) {
        return true;
    }
    error_set(error, ERROR_INVALID, "cannot load Intel Open Image Denoise: %s", dlerror());
    return false;
}

/* Takes the first error since the last check. A NULL device has the reason why it could not be made. */
static bool check(const oidn_calls *oidn, void *device, kiln_error *error) {
    const char *message = NULL;
    int code = oidn->GetDeviceError(device, &message);
    return (device && !code) || error_set(error, code == OIDN_ERROR_OUT_OF_MEMORY ? ERROR_NO_MEMORY : ERROR_SYSTEM,
                                          "cannot denoise: %s", message ? message : "the library gives no reason");
}

static void set_image(const oidn_calls *oidn, void *filter, const char *name, const oidn_task *task, oidn_layer layer) {
    int format = (int)layer.channels; /* OIDN_FORMAT_FLOAT is 1, and so on. */
    oidn->SetSharedFilterImage(filter, name, layer.first, format, task->width, task->height, 0,
                               layer.stride * sizeof(float), 0);
}

static bool run_filter(const oidn_calls *oidn, void *device, const oidn_task *task, kiln_error *error) {
    void *filter = oidn->NewFilter(device, "RT");
    if (filter) {
        set_image(oidn, filter, "color", task, task->noisy);
        set_image(oidn, filter, "albedo", task, task->albedo);
        set_image(oidn, filter, "normal", task, task->normal);
        set_image(oidn, filter, "output", task, task->noisy);
        oidn->SetFilterBool(filter, "hdr", true); /* For alpha too, which the other mode makes too high. */
        oidn->SetFilterInt(filter, "maxMemoryMB", MOST_SCRATCH_BYTES >> 20);
        oidn->CommitFilter(filter);
        oidn->ExecuteFilter(filter);
        oidn->ReleaseFilter(filter);
    }
    return check(oidn, device, error);
}

bool oidn_filter(const oidn_task *task, kiln_error *error) {
    oidn_calls oidn;
    if (!load(&oidn, error)) {
        return false;
    }
    void *device = oidn.NewDevice(OIDN_DEVICE_TYPE_CPU);
    if (!device) {
        return check(&oidn, NULL, error);
    }
    oidn.SetDeviceInt(device, "numThreads", (int)parallel_core_count());
    oidn.SetDeviceBool(device, "setAffinity", false); /* Converters side by side would all pin the same cores. */
    oidn.CommitDevice(device);
    bool ok = check(&oidn, device, error) && run_filter(&oidn, device, task, error);
    oidn.ReleaseDevice(device);
    return ok;
}
