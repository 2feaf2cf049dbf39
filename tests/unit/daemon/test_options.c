#include "daemon/config/options.h"
#include "daemon/machine/device_list.h"
#include "tests/unit/daemon/fixture.h"

#include <stdlib.h>
#include <string.h>

/* The options' error message, or "" if they are accepted. */
static const char *parse(fixture *test, const char *line, kilnd_options *out) {
    char *words[16] = {"kilnd"};
    int count = 1;
    for (char *rest = arena_strdup(&test->memory, line); rest && *rest;) {
        words[count++] = strsep(&rest, " ");
    }
    kiln_error error;
    return options_parse(count, words, out, &error) ? "" : text_of(test, "%s", error.message);
}

/* The same for a configuration file, whose path is left out of the message. */
static const char *parse_file(fixture *test, const char *contents, kilnd_options *out) {
    const char *path = text_of(test, "%s/kilnd.conf", test->folder.text);
    byte_span bytes = bytes_of(contents);
    kiln_error error;
    assert_true(file_write(path, &bytes, 1, false, &error));
    const char *message = parse(test, text_of(test, "--tile-rows 3 --config %s", path), out);
    return strncmp(message, path, strlen(path)) == 0 ? message + strlen(path) + 1 : message;
}

static void options_are_read_and_have_defaults(void **state) {
    kilnd_options options;
    const settings *values = &options.values;
    setenv("HOME", "/home/ada", 1);
    unsetenv("XDG_STATE_HOME");
    assert_string_equal(parse(*state, "", &options), "");
    assert_string_equal(values->store.data_folder, "/home/ada/.local/state/raykiln");
    assert_string_equal(values->http.listen, "127.0.0.1:7310");
    assert_true(!values->http.no_auth && !*values->engine.devices && !values->store.result_lifetime);
    assert_int_equal(values->engine.checkpoint_interval, 8 * USEC_PER_SECOND);
    setenv("XDG_STATE_HOME", "/state", 1);
    assert_string_equal(parse(*state, "--no-auth --devices=cpu --tile-rows 7 --cache-size 5000M", &options), "");
    assert_string_equal(values->store.data_folder, "/state/raykiln");
    assert_string_equal(values->engine.devices, "cpu");
    assert_true(values->http.no_auth && values->engine.tile_rows == 7);
    assert_int_equal(values->store.cache_bytes, UINT64_C(5000) << 20);
    assert_string_equal(parse(*state, "--no-auth --no-auth=no", &options), "");
    assert_false(values->http.no_auth);
}

static void wrong_options_are_named(void **state) {
    static const char *const cases[][2] = {
        {"--no-auth --port 80", "--port is not an option; see kilnd --help"},
        {"--idle_exit=1s", "--idle_exit=1s is not an option; did you mean --idle-exit?"},
        {"scene.json", "scene.json is not an option; see kilnd --help"},
        {"--data", "--data needs a value"},
        {"--tile-rows 0", "--tile-rows: expected 1 to 16384, or auto, not \"0\""},
        {"--tls-key key.pem", "set both tls_certificate and tls_key, or neither"},
        {"--config /no/such.conf", "cannot read /no/such.conf: No such file or directory"},
    };
    kilnd_options options;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_string_equal(parse(*state, cases[i][0], &options), cases[i][1]);
    }
}

static void the_file_is_read_under_the_options(void **state) {
    kilnd_options options;
    const settings *values = &options.values;
    const char *contents = "\xEF\xBB\xBF"
                           "user_disk = 1.5 GiB\r\n"
                           "\r\n"
                           "  gpu_memory=2gb # Indented, and not a continuation.\r\n"
                           "; idle_exit = 1 s\r\n"
                           "\thang_limit = 2min\r\n"
                           "tile_rows = 9\r\n"
                           "asset_lifetime = none\r\n"
                           "public_url = HTTPS://Lab.example.org/Render/\r\n"
                           "cors_origins = https://A.example/, http://[::1]:8000\r\n"
                           "data = /srv/c# jobs\r\n"
                           "yield_gpus = Yes";
    assert_string_equal(parse_file(*state, contents, &options), "");
    assert_int_equal(values->store.user_disk_bytes, UINT64_C(3) << 29);
    assert_int_equal(values->engine.gpu_memory_bytes, 2000000000);
    assert_int_equal(values->engine.idle_exit, 300 * USEC_PER_SECOND);
    assert_int_equal(values->engine.hang_limit, 120 * USEC_PER_SECOND);
    assert_int_equal(values->engine.tile_rows, 3);
    assert_int_equal(values->store.asset_lifetime, 0);
    assert_string_equal(values->http.public_url, "https://lab.example.org/Render");
    assert_string_equal(values->http.cors_origins, "https://a.example http://[::1]:8000");
    assert_string_equal(values->store.data_folder, "/srv/c# jobs");
    assert_true(values->engine.yield_gpus);
}

/* `start`, and then `length` letters. */
static const char *long_line(fixture *test, const char *start, size_t length) {
    char *line = arena_alloc(&test->memory, strlen(start) + length + 1, 1);
    char *end = (char *)memset(stpcpy(line, start), 'x', length) + length;
    *end = '\0';
    return line;
}

static void long_lines_are_whole_or_refused(void **state) {
    kilnd_options options;
    assert_string_equal(parse_file(*state, long_line(*state, "data = /a #", 50000), &options), "");
    assert_string_equal(options.values.store.data_folder, "/a");
    assert_string_equal(parse_file(*state, long_line(*state, "data = /", 3000), &options), "");
    assert_int_equal(strlen(options.values.store.data_folder), 3001);
    assert_string_equal(parse_file(*state, long_line(*state, "\ndata = /", 5000), &options),
                        "2: data: the value is longer than 4095 bytes");
    assert_string_equal(parse_file(*state, long_line(*state, "data = /", 50000), &options),
                        "1: the line is longer than 8190 bytes");
}

static void faults_in_the_file_have_their_line(void **state) {
    static const char *const cases[][2] = {
        {"\n\nidle_exti = 1 s\nalso wrong", "3: unknown key \"idle_exti\"; did you mean \"idle_exit\"?"},
        {"colour = red", "1: unknown key \"colour\"; kilnd.conf(5) lists the keys"},
        {"# Flags need a value.\nno_auth\ncolour = red", "2: expected KEY = VALUE"},
        {"[storage]", "1: the file has no sections; remove this line"},
        {"user_disk = 1G\nuser_disk = 2G", "2: user_disk is already set on line 1"},
        {"user_disk = 100", "1: user_disk: expected a size in B, KiB, MiB, GiB or TiB, or none, not \"100\""},
        {"idle_exit = 0 s", "1: idle_exit: expected 1 us to 36500 d, or none, not \"0 s\""},
        {"hang_limit = none", "1: hang_limit: expected a time in ms, s, min, h or d, not \"none\""},
        {"hang_limit = 99999999999999999999 d", "1: hang_limit: expected 1 ms to 36500 d, not"},
        {"hang_limit = -1 s", "1: hang_limit: expected a time"},
        {"hang_limit = 1 h 30 min", "1: hang_limit: expected a time"},
        {"cpu_threads = 1.5", "1: cpu_threads: expected a whole number"},
        {"yield_gpus = maybe", "1: yield_gpus: expected yes or no"},
        {"devices =", "1: devices: expected names"},
        {"data = jobs", "1: data: expected a path that starts with /"},
        {"public_url = lab.example.org", "1: public_url: expected a URL"},
        {"public_url = https://lab.example.org/?x", "1: public_url: expected a URL"},
        {"cors_origins = *", "1: cors_origins: expected origins"},
        {"cors_origins = https://a.example/page", "1: cors_origins: expected origins"},
    };
    kilnd_options options;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *message = parse_file(*state, cases[i][0], &options);
        assert_string_equal(text_of(*state, "%.*s", (int)strlen(cases[i][1]), message), cases[i][1]);
    }
}

static void a_reload_holds_back_what_needs_a_restart(void **state) {
    kilnd_options running;
    kilnd_options next;
    assert_string_equal(parse(*state, "--data /a", &running), "");
    assert_string_equal(parse(*state, "--data /b --user-disk 1G --tls-key k --tls-certificate c", &next), "");
    assert_string_equal(settings_hold_back(&running.values, &next.values).text, "tls_certificate, tls_key, data");
    assert_string_equal(next.values.store.data_folder, "/a");
    assert_string_equal(next.values.http.tls_key, "");
    assert_int_equal(next.values.store.user_disk_bytes, 1 << 30);

    assert_string_equal(parse(*state, "--data /a --tls-key k --tls-certificate c", &running), "");
    assert_string_equal(parse(*state, "--data /a --tls-key k2 --tls-certificate c2", &next), "");
    assert_string_equal(settings_hold_back(&running.values, &next.values).text, "");
    assert_string_equal(next.values.http.tls_key, "k2");
}

/* The names and UUIDs of the devices, or the error message. */
static const char *choose(fixture *test, const char *names, size_t gpu_count) {
    static const device_info gpus[] = {{.uuid = "A"}, {.uuid = "B"}, {.uuid = ""}, {.uuid = "D"}};
    device_list list;
    kiln_error error;
    if (!device_list_parse(names, &(gpu_inventory){gpus, gpu_count, "no driver"}, &list, &error)) {
        return text_of(test, "%s", error.message);
    }
    const char *text = "";
    for (size_t i = 0; i < list.count; i++) {
        text = text_of(test, "%s%s=%s ", text, list.items[i].name, list.items[i].uuid);
    }
    return text;
}

static void devices_are_chosen_by_name(void **state) {
    assert_string_equal(choose(*state, NULL, 2), "cuda:0=A cuda:1=B ");
    assert_string_equal(choose(*state, NULL, 0), "cpu= ");
    assert_string_equal(choose(*state, "cuda:1, cpu,cuda:1,cpu", 2), "cuda:1=B cpu= cuda:1.2=B cpu.2= ");
    assert_string_equal(choose(*state, "cuda:0", 0), "there is no device cuda:0: no driver");
    assert_string_equal(choose(*state, "cuda:2", 2), "there is no device cuda:2; the last GPU is cuda:1");
    assert_non_null(strstr(choose(*state, "cpu,cuda:-1", 2), "\"cuda:-1\" is not a device"));
    assert_non_null(strstr(choose(*state, ",", 2), "empty"));
}

static void a_gpu_that_does_not_answer_hides_no_other(void **state) {
    assert_string_equal(choose(*state, NULL, 4), "cuda:0=A cuda:1=B cuda:3=D ");
    assert_string_equal(choose(*state, "cuda:3", 4), "cuda:3=D ");
    assert_string_equal(choose(*state, "cuda:2", 4), "cuda:2 does not answer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(options_are_read_and_have_defaults), fixture_test(wrong_options_are_named),
        fixture_test(the_file_is_read_under_the_options), fixture_test(long_lines_are_whole_or_refused),
        fixture_test(faults_in_the_file_have_their_line), fixture_test(a_reload_holds_back_what_needs_a_restart),
        fixture_test(devices_are_chosen_by_name),         fixture_test(a_gpu_that_does_not_answer_hides_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
