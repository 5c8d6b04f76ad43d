/* token.c: `cometgw token`, which signs a token for development, or checks one as the gateway would. */
#include <ctype.h>
#include <semaphore.h>
#include <stdio.h>

#include "access/explain.h"
#include "auth/auth.h"
#include "auth/jwt.h"
#include "base/clock.h"
#include "cli/cli.h"
#include "config/quantity.h"
#include "ipc/worker_auth.h"

static int sign(const cgw_config *config, const cgw_options *options)
{
    int64_t lifetime_ms;
    if (!options->user || !*options->user)
        return CGW_CLI_MISUSE("token needs --user NAME, or --check TOKEN");
    if (!cgw_duration_parse(options->ttl ? options->ttl : "1h", &lifetime_ms) || lifetime_ms < 1000)
        return CGW_CLI_MISUSE("--ttl takes a duration of a second or more, such as 30s, 15m or 8h");
    size_t first = 0;
    while (first < config->auth.jwt.count && !config->auth.jwt.at[first].secret)
        first++;
    if (first == config->auth.jwt.count)
        return cgw_cli_fail(CGW_EXIT_USAGE, "signing a token needs auth.jwt.secret; with a public key or a "
                                            "key set, only the identity provider can sign");
    cgw_error err;
    CGW_AUTO_FREE char *token = cgw_jwt_sign(&config->auth.jwt.at[first], options->user, options->claims,
                                             cgw_clock_wall_ms(), lifetime_ms, &err);
    if (!token)
        return cgw_cli_fail(CGW_EXIT_USAGE, "%s", err.text);
    return puts(token) >= 0 && fflush(stdout) == 0 ? CGW_EXIT_OK : CGW_EXIT_FAILED;
}

static cgw_text trim(cgw_text text, const char *junk)
{
    while (text.len && strchr(junk, text.at[0]))
        text = (cgw_text){text.at + 1, text.len - 1};
    while (text.len && strchr(junk, text.at[text.len - 1]))
        text.len--;
    return text;
}

/* The token in what was pasted or piped, which may be a header's value or a JSON string. */
static char *read_token(const char *argument)
{
    enum { INPUT_MAX = 4 * CGW_TOKEN_MAX };
    CGW_AUTO_BUF(input);
    if (strcmp(argument, "-") == 0)
        input.len = fread(cgw_buf_room(&input, INPUT_MAX), 1, INPUT_MAX, stdin);
    else
        cgw_buf_puts(&input, argument);
    cgw_text token = trim(cgw_text_without_bom(cgw_buf_text(&input)), " \t\r\n\"");
    size_t scheme = strlen("Bearer ");
    if (token.len > scheme && strncasecmp(token.at, "Bearer ", scheme) == 0)
        token = trim((cgw_text){token.at + scheme, token.len - scheme}, " ");
    return cgw_text_dup(token);
}

static void wake(void *semaphore)
{
    sem_post(semaphore);
}

/* Plays a worker to a real auth thread. The caller frees the decision. NULL if the thread cannot start. */
static cgw_auth_event *verify(cgw_config *config, const char *token, cgw_error *err)
{
    sem_t answered;
    sem_init(&answered, 0, 0);
    cgw_ipc *ipc = cgw_ipc_new(1);
    cgw_mailbox_on_wake(ipc->workers[0], wake, &answered);
    cgw_mailbox_post(ipc->auth, CGW_NEW_AUTH_EVENT(CGW_EVENT_VERIFY, .token = cgw_strdup(token)));
    cgw_auth *auth = cgw_auth_start(config, ipc, err);
    cgw_event *decision = NULL;
    while (auth && !(decision = cgw_mailbox_take_all(ipc->workers[0])))
        sem_wait(&answered);
    cgw_auth_stop(auth);
    cgw_ipc_free(ipc);
    sem_destroy(&answered);
    return (cgw_auth_event *)decision;
}

/* A cause quotes the token, and a terminal obeys control characters. */
static void write_refusal(cgw_buf *out, const cgw_auth_event *decision)
{
    cgw_buf_puts(out,
                 decision->status.code == 401 ? "The token is refused: " : "The token cannot be checked: ");
    for (const char *at = decision->cause ? decision->cause : decision->status.reason; *at; at++)
        cgw_buf_putc(out, (char)(iscntrl((unsigned char)*at) ? '?' : *at));
    cgw_buf_putc(out, '\n');
}

static int check(cgw_config *config, const cgw_options *options)
{
    if (options->user || options->claims || options->ttl)
        return CGW_CLI_MISUSE("--user, --claims and --ttl are for signing, and do not go with --check");
    if (!config->auth.jwt.enabled)
        return cgw_cli_fail(CGW_EXIT_USAGE,
                            "the configuration has neither auth.jwt nor auth.introspection, so "
                            "tokens are ignored; give the gateway's file with -c");
    CGW_AUTO_FREE char *token = read_token(options->check);
    if (!*token)
        return CGW_CLI_MISUSE("the token to check is empty");
    cgw_log_configure(CGW_LOG_ERROR, config->log.format); /* the decision has the cause */
    cgw_error err;
    cgw_auth_event *decision = verify(config, token, &err);
    if (!decision)
        return cgw_cli_fail(CGW_EXIT_FAILED, "%s", err.text);
    CGW_AUTO_BUF(text);
    if (decision->identity) {
        cgw_buf_puts(&text, "The token passes, unless a running gateway lists a revocation for it.\n");
        cgw_identity_explain(decision->identity, config, &text);
    } else {
        write_refusal(&text, decision);
    }
    int status = decision->identity ? CGW_EXIT_OK : CGW_EXIT_FAILED;
    cgw_event_free(&decision->head);
    return cgw_cli_print(&text, status);
}

int cgw_command_token(cgw_config *config, const cgw_options *options)
{
    return options->check ? check(config, options) : sign(config, options);
}
