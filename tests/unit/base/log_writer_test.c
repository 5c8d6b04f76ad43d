#include "base/log_writer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "unit.h"

enum { LINES = 50000 };

static bool announce(cgw_log_queue queue, int64_t dropped)
{
    (void)queue;
    char line[32];
    snprintf(line, sizeof line, "-%lld\n", (long long)dropped);
    return cgw_log_writer_write(line);
}

/* The writer lasts as long as its process, so each test has a child. Returns the child's stderr. */
static FILE *in_child(void (*body)(void), pid_t *child)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    if ((*child = fork()) == 0) {
        cgw_error err;
        close(ends[0]);
        dup2(ends[1], STDERR_FILENO);
        if (cgw_log_writer_start(announce, &err))
            body();
        _exit(1);
    }
    close(ends[1]);
    return fdopen(ends[0], "r");
}

static void add_numbers(void)
{
    for (int n = 0; n < LINES; n++) {
        char line[64];
        snprintf(line, sizeof line, "%d%*s\n", n, n % 40, "");
        cgw_log_writer_add(line);
    }
    if (cgw_log_writer_dropped(CGW_LOG_LINES) > 0)
        raise(SIGSTOP);
    sleep(120); /* the parent ends it */
}

TEST(a_full_queue_drops_lines_and_says_where_and_how_many)
{
    pid_t child;
    FILE *log = in_child(add_numbers, &child);
    int status;
    waitpid(child, &status, WUNTRACED);
    assert_true(WIFSTOPPED(status));
    kill(child, SIGCONT);
    size_t bytes = 0;
    for (long next = 0; next < LINES;) {
        char line[64];
        assert_non_null(fgets(line, sizeof line, log));
        long number = strtol(line, NULL, 10);
        if (number >= 0)
            assert_int_equal(number, next);
        next += number < 0 ? -number : 1;
        bytes += strlen(line) + 1;
    }
    assert_true(bytes > CGW_LOG_QUEUE_BYTES - 64);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    fclose(log);
}

/* Each kind fills what it may while nobody reads. The exit status says which found no room when it should. */
static void flood_both_queues(void)
{
    static char line[1 << 16];
    memset(line, 'x', sizeof line - 2);
    line[sizeof line - 2] = '\n';
    while (!cgw_log_writer_dropped(CGW_LOG_LINES))
        cgw_log_writer_add(line);
    int64_t added[2] = {0}; /* by whether they yield */
    for (int yields = 1; yields >= 0; yields--)
        for (int64_t before = cgw_log_writer_dropped(CGW_AUDIT_LINES);
             cgw_log_writer_dropped(CGW_AUDIT_LINES) == before; added[yields]++)
            cgw_log_writer_add_audit(line, yields);
    int64_t half = CGW_AUDIT_QUEUE_BYTES / 2 / sizeof line;
    _exit(added[1] < half ? 2 : added[0] < half ? 3 : 0);
}

TEST(audit_lines_have_room_when_the_log_has_none_and_refusals_leave_half_of_it)
{
    pid_t child;
    FILE *log = in_child(flood_both_queues, &child);
    int status;
    waitpid(child, &status, 0);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
    fclose(log);
}

static void abort_after_a_line(void)
{
    cgw_log_writer_add("first\n");
    cgw_log_writer_abort("last\n");
}

static void abort_unread(void)
{
    for (int n = 0; n < LINES; n++)
        cgw_log_writer_add("nobody reads this\n");
    cgw_log_writer_abort("last\n");
}

TEST(an_abort_writes_the_last_lines_but_does_not_wait_for_a_reader)
{
    void (*const bodies[])(void) = {abort_after_a_line, abort_unread};
    for (size_t i = 0; i < CGW_COUNT(bodies); i++) {
        pid_t child;
        FILE *log = in_child(bodies[i], &child);
        int status;
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
        char text[16] = "";
        assert_true(fread(text, 1, sizeof text - 1, log) > 0);
        assert_string_equal(text, i == 0 ? "first\nlast\n" : "nobody reads th");
        fclose(log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_drops_lines_and_says_where_and_how_many),
        cmocka_unit_test(audit_lines_have_room_when_the_log_has_none_and_refusals_leave_half_of_it),
        cmocka_unit_test(an_abort_writes_the_last_lines_but_does_not_wait_for_a_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
