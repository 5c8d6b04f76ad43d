#include "document.h"

enum { BOOK_DEPTH = 5, HEADLINE_WORDS = 9, SENTENCE_WORDS = 17 };

static const char common_words[] =
    "the the the of of to to and and in in a a for on that with as by at from its said "
    "was is after will has than but over be";

static const char other_words[] =
    "shares company market quarter revenue profit investors analysts bank percent billion million growth "
    "rates inflation demand supply prices earnings forecast outlook trading rose fell gained dropped "
    "expected "
    "reported announced raised lowered chief executive officer board dividend buyback merger acquisition "
    "regulator approval court ruling government minister central policy meeting decision bond yields "
    "treasury "
    "currency dollar euro sterling crude barrel output factory orders exports imports tariffs shipping "
    "freight "
    "retail consumer spending wages employment housing mortgage lending credit rating downgrade upgrade "
    "target "
    "margin costs savings restructuring division software chips battery vehicles airline insurer utility "
    "mining copper wheat harvest weather storm outage strike union talks agreement contract customers rivals "
    "pressure recovery slowdown recession record highest lowest since January March August October Tuesday "
    "Friday morning session early late week month year previous second third fourth annual strong weak sharp "
    "modest steady volatile cautious optimistic surprise warning statement interview people familiar matter "
    "according declined comment plans seeks considers delays launches opens closes sells stake unit fund "
    "pension private equity debt loan refinancing maturity offering listing valuation index futures options "
    "volume liquidity London Frankfurt Tokyo Chicago Singapore Europe Asia Brazil Canada northern regional "
    "global domestic overseas network capacity production inventory shortage surplus pipeline refinery "
    "approved rejected blocked cleared inquiry settlement penalty licence patent trial results drug hospital "
    "subscribers advertising streaming platform security breach upgrade estimate consensus guidance range "
    "compared while although despite because before during through against between under about nearly more "
    "less most several other would could might remain continue improve weaken expand reduce offset reflect";

static uint64_t state;

static unsigned draw(size_t below)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)((state >> 33) % below);
}

static cgw_text draw_word(void)
{
    const char *words = draw(5) < 2 ? common_words : other_words;
    const char *word = words + draw(strlen(words));
    while (word > words && word[-1] != ' ')
        word--;
    return (cgw_text){word, strcspn(word, " ")};
}

static void add_sentence(cgw_buf *out, unsigned words)
{
    size_t first = out->len;
    for (unsigned i = 0; i < words; i++) {
        cgw_buf_puts(out, i ? " " : "");
        cgw_buf_add(out, draw_word());
    }
    out->at[first] &= ~0x20; /* a capital */
}

/* A price never ends in 0, so that a server which parses and prints it gives the same digits. */
static void add_price(cgw_buf *out, const char *key, unsigned cents)
{
    cgw_buf_printf(out, "\"%s\":%u.%02u,", key, cents / 100, cents % 100 + (cents % 10 == 0));
}

static void add_book_side(cgw_buf *out, const char *side, unsigned cents, int direction)
{
    cgw_buf_printf(out, "\"%s\":[", side);
    for (int level = 0; level < BOOK_DEPTH; level++) {
        cgw_buf_puts(out, level ? ",{" : "{");
        cents += (unsigned)direction * (1 + draw(9));
        add_price(out, "price", cents);
        cgw_buf_printf(out, "\"size\":%u,", 1 + draw(20000));
        cgw_buf_printf(out, "\"orders\":%u}", 1 + draw(40));
    }
    cgw_buf_puts(out, "],");
}

static void add_quote(cgw_buf *out, unsigned cents)
{
    static const char *const keys[] = {"open", "high", "low", "last", "previousClose"};
    cgw_buf_puts(out, "\"quote\":{");
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        add_price(out, keys[i], cents + draw(400));
    cgw_buf_printf(out, "\"volume\":%u,\"currency\":\"USD\"},", draw(90000000));
}

void document_write(cgw_buf *out, const char *mark, long number)
{
    size_t end = out->len + DOCUMENT_SIZE;
    state = (uint64_t)number * 0x9e3779b97f4a7c15ULL;
    unsigned cents = 1000 + draw(90000), time = draw(86400000);
    cgw_buf_printf(out, "{\"id\":\"%s%ld\",\"type\":\"story\",\"symbol\":\"", mark, number);
    for (int i = 0; i < 4; i++)
        cgw_buf_putc(out, (char)('A' + draw(26)));
    cgw_buf_printf(out, "\",\"published\":\"2026-03-12T%02u:%02u:%02u.%03uZ\",", time / 3600000,
                   time / 60000 % 60, time / 1000 % 60, time % 1000);
    add_quote(out, cents);
    add_book_side(out, "bids", cents, -1);
    add_book_side(out, "asks", cents, 1);
    cgw_buf_puts(out, "\"headline\":\"");
    add_sentence(out, HEADLINE_WORDS);
    cgw_buf_puts(out, "\",\"text\":\"");
    while (out->len < end) {
        add_sentence(out, SENTENCE_WORDS / 2 + draw(SENTENCE_WORDS));
        cgw_buf_puts(out, ". ");
    }
    out->len = end - strlen("\"}");
    cgw_buf_puts(out, "\"}");
}
