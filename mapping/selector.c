#include "mapping/selector.h"

#include <ctype.h>
#include <strings.h>

static bool is_quote(char byte)
{
    return byte == '\'' || byte == '"';
}

/* Up to and with the closing quote, or 0 if there is none. A doubled quote stands for itself. */
static size_t quoted_length(const char *text)
{
    for (const char *end = strchr(text + 1, text[0]); end; end = strchr(end + 2, text[0]))
        if (end[1] != text[0])
            return (size_t)(end + 1 - text);
    return 0;
}

/* The name of the {variable} that starts `text`; absent if none does. */
static cgw_span variable_at(const char *text)
{
    cgw_span name = {text + 1, text[0] == '{' ? strcspn(text + 1, "{}") : 0};
    bool found = name.len && name.at[name.len] == '}' && cgw_variable_kind(name) != CGW_SEGMENT_LITERAL;
    return found ? name : (cgw_span){NULL, 0};
}

bool cgw_selector_shift(const char **rest, cgw_selector_piece *piece)
{
    const char *start = *rest;
    if (!*start)
        return false;
    size_t len;
    cgw_span name = variable_at(start + (*start == '\''));
    if (is_quote(*start)) {
        len = quoted_length(start) ? quoted_length(start) : strlen(start);
        if (len != name.len + strlen("'{}'"))
            name = (cgw_span){NULL, 0};
    } else {
        len = name.at ? name.len + strlen("{}") : 1 + strcspn(start + 1, "{'\"");
    }
    *piece = (cgw_selector_piece){{start, len}, name};
    *rest += len;
    return true;
}

static bool is_known(const cgw_mapping *mapping, cgw_span name)
{
    cgw_segment_kind kind = cgw_variable_kind(name);
    return kind == CGW_SEGMENT_IDENTITY ||
           (kind == CGW_SEGMENT_VARIABLE && cgw_template_find(&mapping->channel, name) >= 0);
}

static bool follows_like(const char *selector, const char *at)
{
    while (at > selector && isspace((unsigned char)at[-1]))
        at--;
    const char *word = at;
    while (word > selector && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    return at - word == 4 && strncasecmp(word, "LIKE", 4) == 0;
}

static bool check_variable(cgw_mapping *mapping, cgw_selector_piece piece, cgw_mapping_fault *fault)
{
    int len = (int)piece.name.len;
    const char *start = piece.text.at;
    if (!is_known(mapping, piece.name))
        return cgw_mapping_fail(fault, "{%.*s} is not {user}, {claims.NAME} or a {name} of the channel", len,
                                piece.name.at);
    if (follows_like(mapping->selector, start))
        return cgw_mapping_fail(fault, "after LIKE, a %% or _ in {%.*s} would match other values; use =", len,
                                piece.name.at);
    if (start[piece.text.len] == '\'' || (start > mapping->selector && strchr("'}", start[-1])))
        return cgw_mapping_fail(fault, "{%.*s} becomes a whole quoted string; it cannot touch another", len,
                                piece.name.at);
    if (cgw_variable_kind(piece.name) == CGW_SEGMENT_IDENTITY)
        mapping->selects_by_identity = true;
    else
        mapping->selects_by_channel = true;
    return true;
}

static bool check_text(const cgw_mapping *mapping, cgw_span text, cgw_mapping_fault *fault)
{
    if (!is_quote(text.at[0]))
        return (text.at[0] != '{' && !memchr(text.at, '}', text.len)) ||
               cgw_mapping_fail(fault, "a brace is no part of a variable such as {user} or {claims.NAME}");
    for (size_t i = 0; i < text.len; i++) {
        cgw_span name = variable_at(text.at + i);
        if (name.at && is_known(mapping, name))
            return cgw_mapping_fail(
                fault,
                "{%.*s} becomes a whole quoted string, so it cannot stand inside one; write x = {%.*s}",
                (int)name.len, name.at, (int)name.len, name.at);
    }
    return true;
}

bool cgw_selector_parse(cgw_mapping *mapping, const char *text, cgw_mapping_fault *fault)
{
    if (strlen(text) > CGW_SELECTOR_MAX)
        return cgw_mapping_fail(fault, "it is longer than %d bytes", CGW_SELECTOR_MAX);
    mapping->selector = strdup(text);
    if (!mapping->selector)
        return cgw_mapping_fail(fault, "out of memory");
    cgw_selector_piece piece;
    for (const char *rest = mapping->selector; cgw_selector_shift(&rest, &piece);) {
        if (is_quote(piece.text.at[0]) && !quoted_length(piece.text.at))
            return cgw_mapping_fail(fault, "a quote is never closed");
        if (!(piece.name.at ? check_variable(mapping, piece, fault) : check_text(mapping, piece.text, fault)))
            return false;
    }
    return true;
}

bool cgw_selector_names(const cgw_mapping *mapping, cgw_span name)
{
    cgw_selector_piece piece;
    for (const char *rest = mapping->selector; rest && cgw_selector_shift(&rest, &piece);)
        if (piece.name.at && cgw_span_equals(piece.name, name))
            return true;
    return false;
}

void cgw_selector_quote(cgw_writer *out, cgw_span value)
{
    cgw_writer_putc(out, '\'');
    for (size_t i = 0; i < value.len && !out->overflowed; i++) {
        if (value.at[i] == '\'')
            cgw_writer_putc(out, '\'');
        cgw_writer_putc(out, value.at[i]);
    }
    cgw_writer_putc(out, '\'');
}
