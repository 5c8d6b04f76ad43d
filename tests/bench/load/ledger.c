#include "ledger.h"

#include "../scan.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "document.h"
#include "options.h"

/* A payload's text is this mark, the message's number, and padding. A document's id is the first two. */
#define MARK "@@"

typedef struct {
    int64_t due_us;
    long room;
    long first_delivery; /* its room's deliveries have the indexes from here on */
} planned_message;

ledger_counts ledger;

static long *room_sizes;
static long first_number;
static planned_message *plan;
static bool *arrived;
static uint32_t *latencies_us;
static bool latencies_sorted;
static char padding[PAYLOAD_MAX];
static cgw_buf documents; /* those that this window has sent */

static const seat *find_seat(const seat *seats, long count, long room)
{
    for (long i = 0; i < count; i++)
        if (seats[i].room == room)
            return &seats[i];
    return NULL;
}

const seat *ledger_seat_client(void)
{
    static long seated;
    if (!room_sizes)
        room_sizes = cgw_alloc((size_t)options.rooms * sizeof *room_sizes);
    seat *seats = cgw_alloc((size_t)options.rooms_each * sizeof *seats);
    long room = seated % options.rooms;
    long step = 1 + seated++ / options.rooms;
    for (long i = 0; i < options.rooms_each; i++) {
        while (find_seat(seats, i, room))
            room = (room + 1) % options.rooms;
        seats[i] = (seat){room, room_sizes[room]++};
        room = (room + step) % options.rooms;
    }
    return seats;
}

/* Seeded, so that every server gets the same traffic. */
static long next_room(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (long)(state >> 33) % options.rooms;
}

void ledger_open_window(long count, int64_t length_us)
{
    long deliveries = 0;
    first_number += ledger.planned;
    memset(padding, 'x', sizeof padding);
    plan = cgw_resize(plan, (size_t)count, sizeof *plan);
    for (long i = 0; i < count; i++) {
        plan[i] = (planned_message){i * length_us / count, next_room(), deliveries};
        deliveries += room_sizes[plan[i].room];
    }
    free(arrived);
    arrived = cgw_alloc((size_t)deliveries + 1);
    latencies_us = cgw_resize(latencies_us, (size_t)deliveries + 1, sizeof *latencies_us);
    latencies_sorted = false;
    documents.len = 0;
    ledger = (ledger_counts){.planned = count, .start_us = cgw_clock_us()};
}

void ledger_close_window(void)
{
    int64_t elapsed_us = cgw_clock_us() - ledger.start_us;
    while (ledger.planned > ledger.sent && plan[ledger.planned - 1].due_us > elapsed_us)
        ledger.planned--;
}

int64_t ledger_next_due_us(void)
{
    return ledger.start_us + plan[ledger.sent].due_us;
}

static void add_chat(cgw_buf *payload, long number)
{
    cgw_buf_puts(payload, "{\"chat\":\"");
    size_t start = payload->len;
    cgw_buf_puts(payload, MARK);
    cgw_buf_number(payload, (uint64_t)number);
    cgw_buf_add(payload, (cgw_text){padding, (size_t)options.payload - (payload->len - start)});
    cgw_buf_puts(payload, "\"}");
}

static cgw_text document_at(long index)
{
    return (cgw_text){documents.at + index * DOCUMENT_SIZE, DOCUMENT_SIZE};
}

long ledger_send(cgw_buf *payload)
{
    if (options.documents) {
        document_write(&documents, MARK, first_number + ledger.sent);
        cgw_buf_add(payload, document_at(ledger.sent));
    } else {
        add_chat(payload, first_number + ledger.sent);
    }
    long room = plan[ledger.sent++].room;
    ledger.expected += room_sizes[room];
    return room;
}

static void record(const seat *seats, long index, int64_t now_us)
{
    if (index < 0)
        return; /* an earlier window has already reported it as missing */
    const seat *found = index < ledger.sent ? find_seat(seats, options.rooms_each, plan[index].room) : NULL;
    if (!found) {
        ledger.misrouted++;
        return;
    }
    bool *seen = &arrived[plan[index].first_delivery + found->place];
    if (*seen) {
        ledger.duplicates++;
        return;
    }
    *seen = true;
    if (!ledger.delivered)
        ledger.first_delivery_us = now_us;
    ledger.last_delivery_us = now_us;
    latencies_us[ledger.delivered++] = (uint32_t)(now_us - ledger.start_us - plan[index].due_us);
}

/* Both take what follows a mark. They return how much of it is the payload, or 0 if that is damaged. */
static size_t measure_chat(cgw_text text)
{
    size_t length = (size_t)options.payload - strlen(MARK);
    if (text.len <= length || text.at[length] != '"')
        return 0;
    size_t digits = strspn(text.at, "0123456789");
    return memcmp(text.at + digits, padding, length - digits) == 0 ? length : 0;
}

static size_t measure_document(cgw_text text, long index)
{
    if (index < 0 || index >= ledger.sent)
        return text.len ? 1 : 0; /* not this window's, which `record` sees to */
    cgw_text sent = scan_after(document_at(index), MARK);
    return sent.at && cgw_text_starts(text, sent) ? sent.len : 0;
}

void ledger_receive(const seat *seats, cgw_text bytes)
{
    int64_t now_us = cgw_clock_us();
    while ((bytes = scan_after(bytes, MARK)).at) {
        long index = scan_number(bytes) - first_number;
        size_t length = options.documents ? measure_document(bytes, index) : measure_chat(bytes);
        if (length)
            record(seats, index, now_us);
        else
            ledger.damaged++;
        bytes = scan_skip(bytes, length);
    }
}

static int compare_latencies(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

double ledger_latency_ms(double share)
{
    if (!ledger.delivered)
        return 0;
    if (!latencies_sorted)
        qsort(latencies_us, (size_t)ledger.delivered, sizeof *latencies_us, compare_latencies);
    latencies_sorted = true;
    return latencies_us[(long)(share * (double)(ledger.delivered - 1))] / 1e3;
}
