#include "ipc/session_search.h"

#include <arpa/inet.h>

#include "base/alloc.h"
#include "base/json.h"
#include "ipc/shares.h"
#include "mapping/channel.h"

#define HEX_DIGITS "0123456789abcdef"

const char *const cgw_search_parameters[] = {"user", "channel", "address", "sort", "limit", "after", NULL};

static const char *const sorts[] = {
    [CGW_SORT_BEGAN] = "began",     [CGW_SORT_USER] = "user",
    [CGW_SORT_ADDRESS] = "address", [CGW_SORT_TRANSPORT] = "transport",
    [CGW_SORT_QUEUED] = "queued",   [CGW_SORT_SUBSCRIPTIONS] = "subscriptions"};

/* For the caller to free. NULL if it is absent or empty. */
static char *parameter(cgw_text object, const char *name)
{
    CGW_AUTO_BUF(value);
    cgw_json_unquote(&value, cgw_json_member(object, name));
    return *cgw_buf_string(&value) ? cgw_buf_take(&value) : NULL;
}

static bool read_sort(cgw_session_search *search, const char *text, cgw_error *err)
{
    search->descending = *text == '-';
    for (size_t i = 0; i < CGW_COUNT(sorts); i++) {
        if (strcmp(text + search->descending, sorts[i]) == 0) {
            search->sort = (cgw_session_sort)i;
            return true;
        }
    }
    return cgw_fail(err, "sort is began, user, address, transport, queued or subscriptions; put \"-\" before "
                         "it for the greatest first");
}

static bool read_limit(cgw_session_search *search, const char *text, cgw_error *err)
{
    int64_t limit;
    if (!cgw_json_integer(cgw_json_validate(cgw_text_of(text)), &limit) || limit < 1 ||
        limit > CGW_SEARCH_LIMIT_MAX)
        return cgw_fail(err, "limit is a whole number from 1 to %d", CGW_SEARCH_LIMIT_MAX);
    search->limit = (size_t)limit;
    return true;
}

static bool read_after(cgw_session_search *search, const char *text, cgw_error *err)
{
    unsigned char *bytes = (unsigned char *)&search->after;
    if (strspn(text, HEX_DIGITS) != 2 * sizeof search->after || text[2 * sizeof search->after])
        return cgw_fail(err, "after is the \"next\" of the page before");
    for (size_t i = 0; i < sizeof search->after; i++)
        bytes[i] = (unsigned char)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    search->has_after = true;
    return true;
}

/* A whole address is respelt as reports spell it. */
static bool read_address(cgw_session_search *search, cgw_error *err)
{
    if (search->address[strspn(search->address, HEX_DIGITS "ABCDEF.:")])
        return cgw_fail(err, "address is an IP address, or the start of one, such as 10.1.");
    struct in6_addr whole = {.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
    search->is_whole_address = inet_pton(AF_INET, search->address, &whole.s6_addr[12]) == 1 ||
                               inet_pton(AF_INET6, search->address, &whole) == 1;
    if (search->is_whole_address) {
        char text[INET6_ADDRSTRLEN];
        free(search->address);
        search->address = cgw_strdup(cgw_address_text(&whole, text));
    }
    return true;
}

bool cgw_session_search_parse(cgw_session_search *search, const char *json, cgw_error *err)
{
    cgw_text object = cgw_json_validate(cgw_text_of(json));
    *search = (cgw_session_search){parameter(object, "user"), parameter(object, "channel"),
                                   parameter(object, "address")};
    search->is_whole_channel =
        search->channel && cgw_channel_classify(search->channel, strlen(search->channel)) == CGW_NAME_CHANNEL;
    CGW_AUTO_FREE char *sort = parameter(object, "sort");
    CGW_AUTO_FREE char *limit = parameter(object, "limit");
    CGW_AUTO_FREE char *after = parameter(object, "after");
    return (!search->address || read_address(search, err)) && (!sort || read_sort(search, sort, err)) &&
           (!limit || read_limit(search, limit, err)) && (!after || read_after(search, after, err));
}

void cgw_session_search_free(cgw_session_search *search)
{
    free(search->user);
    free(search->channel);
    free(search->address);
}

bool cgw_session_search_takes_user(const cgw_session_search *search, const char *user)
{
    return !search->user || (user && strcasestr(user, search->user));
}

bool cgw_session_search_takes_address(const cgw_session_search *search, const struct in6_addr *address)
{
    char room[INET6_ADDRSTRLEN];
    return !search->address || strncasecmp(cgw_address_text(address, room), search->address,
                                           strlen(search->address) + search->is_whole_address) == 0;
}

bool cgw_session_search_takes_subscription(const cgw_session_search *search, const char *name)
{
    return strstr(name, search->channel) ||
           (search->is_whole_channel && cgw_channel_matches(name, search->channel));
}

void cgw_session_position_write(cgw_buf *out, const cgw_session_position *position)
{
    for (size_t i = 0; i < sizeof *position; i++) {
        unsigned char byte = ((const unsigned char *)position)[i];
        cgw_buf_putc(out, HEX_DIGITS[byte / 16]);
        cgw_buf_putc(out, HEX_DIGITS[byte % 16]);
    }
}
