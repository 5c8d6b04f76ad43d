/* scalar.c: the types of key that hold a word or a text. */
#include <ctype.h>

#include "base/buf.h"
#include "config/types.h"

static bool parse_name(const cgw_value *value, const char *text)
{
    if (!cgw_config_is_name(text))
        return cgw_value_refuse(value, "\"%.70s\" is no name; use " CGW_NAME_RULE, text);
    return cgw_value_keep(value, text);
}

/* Stray white space would show only as a login that fails, and anyone can guess a secret that is $NAME. */
static const char *why_doubtful(const char *secret)
{
    if (isspace((unsigned char)secret[0]) || isspace((unsigned char)secret[strlen(secret) - 1]) ||
        strpbrk(secret, "\r\n"))
        return "has several lines, or white space around it";
    size_t name_len = strspn(secret + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    bool is_variable = secret[0] == '$' && name_len && !secret[1 + name_len];
    return is_variable ? "looks like a variable, which needs braces as in ${NAME}" : NULL;
}

static bool read_secret(const cgw_value *value)
{
    char *secret = value->names_file ? cgw_value_load(value) : cgw_value_exact(value);
    if (!secret)
        return false;
    /* Editors, `echo` and YAML's block style all end the line. */
    for (size_t len = strlen(secret); len && strchr("\r\n", secret[len - 1]); len--)
        secret[len - 1] = '\0';
    if (!*secret)
        return cgw_value_refuse(value, "%s is empty; fill it in, or leave the key out",
                                value->names_file ? cgw_value_path(value) : "the value");
    const char *doubt = why_doubtful(secret);
    if (doubt)
        cgw_reader_warn(value->reader, value->node, "the %s %s; it is used exactly as it stands",
                        value->key->name, doubt);
    return cgw_value_keep(value, secret);
}

static bool read_folder(const cgw_value *value)
{
    char *path = cgw_value_path(value);
    if (!path)
        return false;
    for (size_t len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
        path[len - 1] = '\0';
    *(char **)value->target = path;
    return true;
}

static int find_word(const char *const *words, const char *text)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], text) == 0)
            return i;
    return -1;
}

static bool parse_flag(const cgw_value *value, const char *text)
{
    static const char *const pairs[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    int found = find_word(pairs, text);
    *(bool *)value->target = found % 2 == 1;
    return found >= 0 || cgw_value_refuse(value, "\"%.60s\" is neither true nor false", text);
}

static bool parse_choice(const cgw_value *value, const char *text)
{
    const char *const *choices = value->key->choices;
    int found = find_word(choices, text);
    if (value->key->type == &cgw_type_either)
        *(bool *)value->target = found == 1;
    else
        memcpy(value->target, &found, sizeof found);
    if (found >= 0)
        return true;
    CGW_AUTO_BUF(list);
    for (size_t i = 0; choices[i]; i++)
        cgw_buf_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    return cgw_value_refuse(value, "\"%.60s\" is not known; write %s", text, cgw_buf_string(&list));
}

#define ANY_SCALAR "{\"type\": [\"string\", \"number\", \"boolean\"]}"

const cgw_type cgw_type_text = {"text", cgw_value_keep, .size = sizeof(char *), .schema = ANY_SCALAR};
const cgw_type cgw_type_name = {"name", parse_name, .schema = ANY_SCALAR};
const cgw_type cgw_type_secret = {"secret", .read = read_secret, .schema = ANY_SCALAR};
const cgw_type cgw_type_folder = {"folder", .read = read_folder};
const cgw_type cgw_type_flag = {"`true` or `false`", parse_flag,
                                .schema = "{\"type\": [\"boolean\", \"string\"]}"};
const cgw_type cgw_type_choice = {"", .parse = parse_choice, .size = sizeof(int)};
const cgw_type cgw_type_either = {"", .parse = parse_choice};
