/* Linked into kilnd under TSan, which cannot see how Embree orders its threads. They would seem to race in our
 * builders' callbacks. */

void *__real_rtcNewDevice(const char *settings);
void *__wrap_rtcNewDevice(const char *settings);

void *__wrap_rtcNewDevice(const char *settings) {
    (void)settings;
    return __real_rtcNewDevice("threads=1");
}
