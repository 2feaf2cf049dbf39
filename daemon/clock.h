/* Times and durations, in microseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef int64_t usec;

#define USEC_PER_MS INT64_C(1000)
#define USEC_PER_SECOND INT64_C(1000000)
#define USEC_NEVER INT64_MAX

static inline usec clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * USEC_PER_SECOND + now.tv_nsec / 1000;
}

/* Since 1970: for times that are shown or stored. */
static inline usec clock_wall(void) {
    return clock_read(CLOCK_REALTIME);
}

/* Never jumps: for durations and deadlines. */
static inline usec clock_steady(void) {
    return clock_read(CLOCK_MONOTONIC);
}

/* When the machine started, since 1970. */
static inline usec clock_boot_time(void) {
    return clock_wall() - clock_read(CLOCK_BOOTTIME);
}

static inline usec usec_min(usec a, usec b) {
    return a < b ? a : b;
}

/* The lower of two limits, where 0 is none. */
static inline usec usec_first_limit(usec a, usec b) {
    return a && b ? usec_min(a, b) : a + b;
}

static inline struct timespec usec_to_timespec(usec time) {
    return (struct timespec){.tv_sec = time / USEC_PER_SECOND, .tv_nsec = time % USEC_PER_SECOND * 1000};
}

static inline double usec_to_seconds(usec duration) {
    return (double)duration / USEC_PER_SECOND;
}
