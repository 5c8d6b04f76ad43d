#include "sample.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "config/load.h"

static char scratch[] = "/tmp/cometgw-config-XXXXXX";
static cgw_config *last;
static char place[64]; /* of the last ^ */

int enter_scratch(void **state)
{
    (void)state;
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int leave_scratch(void **state)
{
    (void)state;
    cgw_config_unref(last);
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static const cgw_config *parse(const char *text, cgw_error *err)
{
    cgw_buf plain = {0};
    snprintf(place, sizeof place, "test.yaml:");
    for (int line = 1, column = 1; *text; text++) {
        if (*text == '^') {
            snprintf(place, sizeof place, "test.yaml:%d:%d: ", line, column);
            continue;
        }
        cgw_buf_putc(&plain, *text);
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + 1;
    }
    cgw_config_unref(last);
    last = cgw_config_parse("test.yaml", cgw_buf_string(&plain), plain.len, err);
    cgw_buf_free(&plain);
    return last;
}

const cgw_config *must_parse(const char *text)
{
    cgw_error err;
    if (!parse(text, &err))
        fail_msg("%s", err.text);
    return last;
}

void assert_has(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("expected \"%s\" in: %s", words, text);
}

const char *assert_fault(const char *text, const char *words)
{
    static cgw_error err;
    if (parse(text, &err))
        fail_msg("this passed, but expected \"%s\":\n%.500s", words, text);
    assert_has(err.text, words);
    assert_has(err.text, place);
    return err.text;
}

void assert_warning(const char *text, const char *words)
{
    if (must_parse(text)->warnings.count != 1)
        fail_msg("%zu warnings, but expected \"%s\"", last->warnings.count, words);
    assert_has(last->warnings.at[0], words);
    assert_has(last->warnings.at[0], place);
}

void assert_no_warning(const char *text)
{
    if (must_parse(text)->warnings.count)
        fail_msg("%s", last->warnings.at[0]);
}
