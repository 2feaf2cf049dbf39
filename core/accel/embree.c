#include "core/accel/embree.h"

#include <errno.h>
#include <stdio.h>

RTCDevice embree_open(unsigned threads, kiln_error *error) {
    char settings[32];
    (void)snprintf(settings, sizeof settings, "threads=%u", threads);
    RTCDevice embree = rtcNewDevice(settings);
    if (!embree) {
        error_set(error, ERROR_SYSTEM, "cannot start Embree: error %d", rtcGetDeviceError(NULL));
        return NULL;
    }
    errno = 0; /* It has tried for huge pages, and their lack must not pass for the cause of a later failure. */
    return embree;
}

bool embree_check(RTCDevice embree, kiln_error *error) {
    enum RTCError code = rtcGetDeviceError(embree);
    if (code == RTC_ERROR_OUT_OF_MEMORY) {
        return error_no_memory(error);
    }
    return code == RTC_ERROR_NONE || error_set(error, ERROR_SYSTEM, "Embree cannot build a BVH: error %d", code);
}
