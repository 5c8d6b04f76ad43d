#include "mapping/template.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

bool cgw_mapping_fail(cgw_mapping_fault *fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
    return false;
}

static bool extends(cgw_span name, const char *prefix)
{
    return name.len > strlen(prefix) && memcmp(name.at, prefix, strlen(prefix)) == 0;
}

cgw_segment_kind cgw_variable_kind(cgw_span name)
{
    bool is_word = true;
    if (name.len == 0 || name.len > CGW_VARIABLE_MAX)
        return CGW_SEGMENT_LITERAL;
    for (size_t i = 0; i < name.len; i++) {
        unsigned char byte = (unsigned char)name.at[i];
        if (byte <= ' ' || strchr("{}'\"", byte))
            return CGW_SEGMENT_LITERAL;
        is_word = is_word && (isalnum(byte) || byte == '_' || byte == '-');
    }
    if (cgw_span_is(name, "user") || extends(name, "claims."))
        return CGW_SEGMENT_IDENTITY;
    if (extends(name, "headers."))
        return CGW_SEGMENT_HEADER;
    return is_word ? CGW_SEGMENT_VARIABLE : CGW_SEGMENT_LITERAL;
}

int cgw_template_find(const cgw_template *template, cgw_span name)
{
    for (int i = 0; i < template->count; i++)
        if (template->at[i].kind != CGW_SEGMENT_LITERAL && cgw_span_equals(template->at[i].text, name))
            return i;
    return -1;
}
