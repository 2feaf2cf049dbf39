/* Linked into a sanitized kilnd and kiln. Each process then writes its reports where tests/conftest.py looks for them,
 * whatever its environment, and whether or not anyone reads its output or its exit status. */

#define TO_FILE "log_path='" REPORTS_PATH "/report'"

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);
const char *__tsan_default_suppressions(void);

/* GCC 12 misaligns AVX-512 locals on the stacks that this check takes, so an instrumented kernel goes without it. */
const char *__asan_default_options(void) {
    return TO_FILE ":allocator_may_return_null=1:detect_stack_use_after_return=" HAS_PLAIN_KERNEL;
}

const char *__ubsan_default_options(void) {
    return TO_FILE ":print_stacktrace=1";
}

/* A child that has lost its daemon exits without joining its threads. The soak test counts threads. */
const char *__tsan_default_options(void) {
    return TO_FILE ":allocator_may_return_null=1:atexit_sleep_ms=0:report_thread_leaks=0";
}

/* These libraries are not instrumented, so TSan would see their calls of malloc and memcpy but not their atomics. */
const char *__tsan_default_suppressions(void) {
    return "called_from_lib:libembree\n"
           "called_from_lib:libtbb.so\n";
}
