#include "config/reader.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "config/file.h"

enum { VALUE_MAX = 64 << 10 };

static void append(cgw_reader *reader, cgw_strings *list, char *kept)
{
    list->at = cgw_pool_extend(&reader->config->pool, (void *)list->at, list->count, sizeof *list->at);
    list->at[list->count++] = kept;
}

void cgw_reader_warn(cgw_reader *reader, const cgw_node *node, const char *format, ...)
{
    cgw_error warning;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    cgw_fail_at(&warning, node->place, "%s", warning.text);
    append(reader, &reader->config->warnings, cgw_reader_keep(reader, warning.text));
}

char *cgw_reader_keep(cgw_reader *reader, const char *text)
{
    return cgw_pool_copy(&reader->config->pool, cgw_text_of(text));
}

/* Links are not followed: a mounted ConfigMap changes by swapping one. */
char *cgw_reader_path(cgw_reader *reader, const char *path, const char *beside)
{
    char here[PATH_MAX];
    CGW_AUTO_BUF(whole);
    if (path[0] != '/' && beside)
        cgw_buf_add(&whole, (cgw_text){beside, strlen(beside) - strlen(basename(beside))});
    else if (path[0] != '/' && getcwd(here, sizeof here))
        cgw_buf_printf(&whole, "%s/", strcmp(here, "/") == 0 ? "" : here);
    cgw_buf_puts(&whole, path);
    return cgw_reader_keep(reader, cgw_buf_string(&whole));
}

void cgw_reader_add_source(cgw_reader *reader, char *path)
{
    cgw_strings *sources = &reader->config->sources;
    for (size_t i = 0; i < sources->count; i++)
        if (strcmp(sources->at[i], path) == 0)
            return;
    append(reader, sources, path);
}

bool cgw_value_keep(const cgw_value *value, const char *text)
{
    *(char **)value->target = cgw_reader_keep(value->reader, text);
    return text != NULL;
}

bool cgw_value_refuse(const cgw_value *value, const char *format, ...)
{
    cgw_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    if (!value->node->place.line)
        return CGW_REFUSE(value->reader, value->node, "%s", cause.text);
    return CGW_REFUSE(value->reader, value->node, "%s%s: %s", value->key->name,
                      value->names_file ? "_file" : "", cause.text);
}

/* `*rest` is just past a "${", and moves past the closing brace. */
static bool expand_variable(const cgw_value *value, const char **rest, cgw_buf *out)
{
    size_t len = strspn(*rest, CGW_ALNUM "_");
    const char *after = *rest + len, *end = strchr(after, '}');
    bool has_default = strncmp(after, ":-", 2) == 0;
    if (!len || !end || (end != after && !has_default) || memchr(after, '{', (size_t)(end - after)))
        return cgw_value_refuse(value, "write ${NAME} or ${NAME:-default}, or $${ for the text ${ itself");
    const char *name = cgw_pool_copy(&value->reader->scratch, (cgw_text){*rest, len});
    const char *set = getenv(name);
    if (has_default && (!set || !*set))
        cgw_buf_add(out, (cgw_text){after + 2, (size_t)(end - after - 2)});
    else if (set)
        cgw_buf_puts(out, set);
    else
        return cgw_value_refuse(value, "the variable %.80s is not set; set it, or write ${%.80s:-default}",
                                name, name);
    *rest = end + 1;
    return true;
}

static bool expand(const cgw_value *value, cgw_buf *out)
{
    bool in_file = value->node->place.line > 0; /* a flag has been through a shell already */
    for (const char *rest = value->node->text; *rest;) {
        if (in_file && strncmp(rest, "$${", 3) == 0) {
            cgw_buf_puts(out, "${");
            rest += 3;
        } else if (in_file && strncmp(rest, "${", 2) == 0) {
            rest += 2;
            if (!expand_variable(value, &rest, out))
                return false;
        } else {
            cgw_buf_putc(out, *rest++);
        }
        if (out->len > VALUE_MAX)
            return cgw_value_refuse(value, "the value is longer than %d KB", VALUE_MAX >> 10);
    }
    return true;
}

static bool check_scalar(const cgw_value *value)
{
    const cgw_node *node = value->node;
    if (node->kind == CGW_NODE_EMPTY)
        return cgw_value_refuse(value, "the value is missing; give one, or leave the key out");
    if (node->kind != CGW_NODE_SCALAR)
        return cgw_value_refuse(
            value, "expected one value, not a %s; put quotes around one that starts with %s",
            node->kind == CGW_NODE_LIST ? "list" : "map", node->kind == CGW_NODE_LIST ? "[" : "{");
    if (strncmp(node->text, "\u201C", 3) == 0 || strncmp(node->text, "\u2018", 3) == 0)
        return cgw_value_refuse(value, "the value is in curly quotes; type straight ones");
    return true;
}

char *cgw_value_exact(const cgw_value *value)
{
    CGW_AUTO_BUF(text);
    bool ok = check_scalar(value) && expand(value, &text);
    return ok ? cgw_pool_copy(&value->reader->scratch, cgw_buf_text(&text)) : NULL;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t len = strlen(text); len && isspace((unsigned char)text[len - 1]); len--)
        text[len - 1] = '\0';
    return text;
}

static bool check_text(const cgw_value *value, const char *text)
{
    if (!*text)
        return cgw_value_refuse(value, "the value is empty; give one, or leave the key out");
    if (!cgw_text_is_utf8(cgw_text_of(text)))
        return cgw_value_refuse(value, "the value is not UTF-8");
    if (strstr(text, "\u00A0") || strstr(text, "\u200B") || strstr(text, "\uFEFF"))
        return cgw_value_refuse(value, "the value holds a no-break or zero-width space; type it again");
    return true;
}

char *cgw_value_text(const cgw_value *value)
{
    char *text = cgw_value_exact(value);
    if (!text)
        return NULL;
    text = trim(text);
    return check_text(value, text) ? text : NULL;
}

char *cgw_value_path(const cgw_value *value)
{
    const char *path = cgw_value_text(value);
    if (path && (strncmp(path, "~/", 2) == 0 || path[0] == '$')) {
        cgw_value_refuse(value, "no shell reads this path; write ${HOME} for ~, and ${NAME} for $NAME");
        return NULL;
    }
    const char *beside = value->node->place.line ? value->reader->config->file : NULL;
    return path ? cgw_reader_path(value->reader, path, beside) : NULL;
}

char *cgw_value_load(const cgw_value *value)
{
    char *path = cgw_value_path(value);
    if (!path)
        return NULL;
    CGW_AUTO_BUF(contents);
    cgw_error cause;
    char *text = NULL;
    if (!cgw_file_read(path, &contents, &cause))
        cgw_value_refuse(value, "%s", cause.text);
    else if (strlen(cgw_buf_string(&contents)) != contents.len)
        cgw_value_refuse(value, "%s is UTF-16, or binary such as DER or PKCS#12; save it as UTF-8 text",
                         path);
    else
        text = cgw_pool_copy(&value->reader->scratch, cgw_buf_text(&contents));
    cgw_reader_add_source(value->reader, path);
    return text && strncmp(text, "\uFEFF", 3) == 0 ? text + 3 : text;
}
