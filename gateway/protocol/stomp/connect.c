/* connect.c: CONNECT and DISCONNECT. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/random.h"
#include "core/admission.h"
#include "core/session.h"
#include "protocol/stomp/commands.h"

enum { BEAT_LEAST_MS = 1000, BEAT_MOST_MS = 24 * 3600 * 1000 };

static const char *const versions[] = {"1.0", "1.1", "1.2"};

cgw_text cgw_stomp_token(const cgw_stomp_frame *frame)
{
    const char *value = cgw_stomp_header(frame, "Authorization");
    if (!value)
        value = cgw_stomp_header(frame, "authorization");
    if (value && strncasecmp(value, "Bearer ", strlen("Bearer ")) == 0)
        value += strlen("Bearer ");
    return cgw_text_of(value);
}

static cgw_text take_item(const char **list)
{
    const char *start = *list + strspn(*list, " ");
    const char *end = strchrnul(start, ',');
    *list = *end ? end + 1 : end;
    while (end > start && end[-1] == ' ')
        end--;
    return (cgw_text){start, (size_t)(end - start)};
}

static bool choose_version(cgw_stomp_client *client, const char *offers)
{
    bool is_known = !offers;
    while (offers && *offers) {
        cgw_text offer = take_item(&offers);
        for (size_t version = 0; version < CGW_COUNT(versions); version++)
            if (cgw_text_is(offer, versions[version])) {
                client->version = MAX(client->version, (cgw_stomp_version)version);
                is_known = true;
            }
    }
    return is_known;
}

static bool take_interval(const char **list, uint32_t *agreed_ms)
{
    size_t wanted_ms;
    bool is_number = cgw_stomp_number(take_item(list), &wanted_ms);
    *agreed_ms = wanted_ms ? (uint32_t)MIN(MAX(wanted_ms, BEAT_LEAST_MS), BEAT_MOST_MS) : 0;
    return is_number;
}

static bool choose_heart_beats(cgw_stomp_client *client, const char *offer)
{
    return !offer || client->version == CGW_STOMP_1_0 ||
           (take_interval(&offer, &client->beats_in_ms) && take_interval(&offer, &client->beats_out_ms) &&
            !*offer);
}

/* `session` is random, and names nothing: a session's id is a secret, which no STOMP client needs. */
static void admitted(cgw_stomp_call *call, const cgw_result *result)
{
    cgw_stomp_client *client = call->client;
    if (!result->session)
        return;
    client->ref.session = result->session;
    client->heard_ms = client->ref.host->now.ms;
    *(cgw_stomp_client **)cgw_session_data(result->session) = client;
    cgw_session_set_listening(result->session, true);

    cgw_output *output = &client->ref.host->output;
    cgw_buf_printf(&output->text, "CONNECTED\nversion:%s\nserver:cometgw\nheart-beat:%u,%u\n",
                   versions[client->version], client->beats_out_ms, client->beats_in_ms);
    cgw_buf_printf(&output->text, "session:%016" PRIx64 "\n\n%c", cgw_random(), '\0');
    output->may_fall_silent = true;
    cgw_stomp_write(client);
}

/* A page that has only changed its URL still sends the broker's password, which must not hide a cookie. */
static cgw_text choose_token(const cgw_stomp_frame *frame, const cgw_request *opening)
{
    const char *passcode = cgw_stomp_header(frame, "passcode");
    bool hides_cookie = passcode && opening->cookie.len && !strchr(passcode, '.');
    cgw_tokens given = {
        {cgw_stomp_token(frame), opening->bearer, cgw_text_of(hides_cookie ? NULL : passcode)}};
    return cgw_tokens_first(&given).len ? cgw_tokens_first(&given) : opening->cookie;
}

void cgw_stomp_connect(cgw_stomp_call *call, const cgw_request *opening, const cgw_session_handler *handler)
{
    cgw_stomp_client *client = call->client;
    if (!choose_version(client, cgw_stomp_header(&call->frame, "accept-version"))) {
        cgw_buf_puts(&call->answer, "version:1.0,1.1,1.2\n");
        cgw_complete(&call->completion,
                     (cgw_status){400, "the versions of STOMP here are 1.0 and 1.1 and 1.2"});
        return;
    }
    if (!choose_heart_beats(client, cgw_stomp_header(&call->frame, "heart-beat"))) {
        cgw_complete(&call->completion, (cgw_status){400, "heart-beat must be two numbers and a comma"});
        return;
    }
    cgw_buf_add(&call->lent, choose_token(&call->frame, opening));
    call->finish = admitted;
    cgw_applicant applicant = {handler, CGW_TRANSPORT_STOMP, opening->address, {{cgw_buf_text(&call->lent)}}};
    cgw_session_open(client->ref.host->manager, &applicant, &call->completion);
}

void cgw_stomp_disconnect(cgw_stomp_call *call)
{
    call->is_last = call->client->is_closing = true;
    cgw_complete(&call->completion, CGW_OK);
}
