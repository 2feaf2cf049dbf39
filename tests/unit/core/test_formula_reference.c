/* The tables of docs/expressions/formulas.md come from the language's own. With RAYKILN_REWRITE=1, this test writes
 * them. */
#include "core/base/file.h"
#include "core/expr/library.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char MARK[] = "test_formula_reference. -->\n";

static void write_tables(FILE *page) {
    size_t count = 0;
    const expr_function *rows = expr_library(&count);
    for (const expr_function *row = rows; row < rows + count; row++) {
        const char *parameters = row->parameters;
        if (row->help && !row->name) {
            (void)fprintf(page, "\n## %s\n\n| Name | Meaning | Ulps |\n| --- | --- | --- |\n", row->help);
        } else if (row->help) {
            (void)fprintf(page, "| `%s%s%s%s` | %s | %d%s |\n", row->name, parameters ? "(" : "",
                          parameters ? parameters : "", parameters ? ")" : "", row->help, abs(row->ulps),
                          row->ulps < 0 ? "*" : "");
        }
    }
}

static void the_page_has_the_languages_tables(void **state) {
    (void)state;
    const char *path = RAYKILN_SOURCE_DIR "/docs/expressions/formulas.md";
    byte_span old = {0};
    kiln_error error;
    assert_true(file_map(path, &old, &error));
    const uint8_t *mark = memmem(old.data, old.size, MARK, strlen(MARK));
    assert_non_null(mark);

    char *text = NULL;
    size_t size = 0;
    FILE *page = open_memstream(&text, &size);
    (void)fwrite(old.data, 1, mark + strlen(MARK) - old.data, page);
    write_tables(page);
    (void)fclose(page);
    if (getenv("RAYKILN_REWRITE")) {
        assert_true(file_write(path, &(byte_span){(const uint8_t *)text, size}, 1, false, &error));
    } else if (size != old.size || memcmp(text, old.data, size) != 0) {
        fail_msg("docs/expressions/formulas.md is out of date; run this test with RAYKILN_REWRITE=1");
    }
    free(text);
    file_unmap(&old);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_has_the_languages_tables)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
