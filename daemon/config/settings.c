#include "daemon/config/settings.h"

#include "daemon/config/table.h"

#include <stdlib.h>
#include <string.h>

settings settings_defaults(void) {
    settings values = {0};
    for (size_t i = 0; i < setting_count; i++) {
        kiln_error error;
        if (!setting_assign(&setting_table[i], setting_table[i].fallback, &values, &error)) {
            abort();
        }
    }
    return values;
}

void settings_print(const settings *values, FILE *stream) {
    for (size_t i = 0; i < setting_count; i++) {
        (void)fprintf(stream, "%s = ", setting_table[i].key);
        setting_print(&setting_table[i], values, stream);
        (void)fputc('\n', stream);
    }
}

name_list settings_hold_back(const settings *running, settings *next) {
    name_list keys = {0};
    bool switches_tls = !*running->http.tls_certificate != !*next->http.tls_certificate;
    for (const setting *which = setting_table; which < setting_table + setting_count; which++) {
        const char *old = (const char *)running + which->offset;
        char *new = (char *)next + which->offset;
        bool is_tls = old == running->http.tls_certificate || old == running->http.tls_key;
        if ((which->needs_restart || (is_tls && switches_tls)) && memcmp(old, new, which->size) != 0) {
            memcpy(new, old, which->size);
            name_list_add(&keys, which->key);
        }
    }
    return keys;
}
