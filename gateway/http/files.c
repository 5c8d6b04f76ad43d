#include "http/files.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOT_FOUND ((cgw_status){404, "not found"})
#define NO_FAYE_SCRIPT                                             \
    ((cgw_status){                                                 \
        404,                                                       \
        "the gateway does not serve Faye's client; load it with\n" \
        "<script src=\"https://cdn.jsdelivr.net/npm/faye@1.5.1/client/faye-browser-min.js\"></script>"})

extern const char cgw_helper_script[], cgw_helper_types[];

static const char *content_type_of(const char *name)
{
    static const char *const types[][2] = {
        {".html", "text/html;charset=UTF-8"},
        {".js", "text/javascript;charset=UTF-8"},
        {".mjs", "text/javascript;charset=UTF-8"},
        {".css", "text/css;charset=UTF-8"},
        {".txt", "text/plain;charset=UTF-8"},
        {".ts", "text/plain;charset=UTF-8"},
        {".json", "application/json"},
        {".map", "application/json"},
        {".webmanifest", "application/manifest+json"},
        {".wasm", "application/wasm"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
        {".jpg", "image/jpeg"},
        {".jpeg", "image/jpeg"},
        {".gif", "image/gif"},
        {".webp", "image/webp"},
        {".ico", "image/x-icon"},
        {".woff", "font/woff"},
        {".woff2", "font/woff2"},
    };
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < CGW_COUNT(types); i++)
        if (strcasecmp(extension, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

static void respond_with_file(cgw_connection *connection, cgw_response *response, const char *name)
{
    cgw_response_add_header(response, "Cache-Control", "no-cache");
    cgw_response_add_header(response, "X-Content-Type-Options", "nosniff");
    cgw_respond(connection, 200, response, content_type_of(name));
}

/* Relative links in a folder's page need the slash. The target is relative too, so it suits a proxy. */
static void redirect_into(cgw_connection *connection, const char *path)
{
    CGW_AUTO_BUF(location);
    cgw_buf_puts(&location, "./");
    for (const char *at = strrchr(path, '/') + 1; *at; at++)
        cgw_buf_printf(&location, isalnum((unsigned char)*at) || strchr("-_.", *at) ? "%c" : "%%%02X",
                       (unsigned char)*at);
    cgw_buf_putc(&location, '/');
    cgw_response *response = cgw_response_of_text(CGW_NO_TEXT);
    cgw_response_add_header(response, "Location", cgw_buf_string(&location));
    cgw_respond(connection, 301, response, NULL);
}

/* A Faye server has its client beside its endpoint too, as /faye.js for /faye. */
static void refuse_missing(cgw_connection *connection, const char *path)
{
    cgw_text endpoint = cgw_text_of(connection->transport.worker->config->path);
    bool is_faye = cgw_text_starts(cgw_text_of(path), endpoint) && strcmp(path + endpoint.len, ".js") == 0;
    cgw_respond_refusal(connection, is_faye ? NO_FAYE_SCRIPT : NOT_FOUND);
}

void cgw_files_serve_static(cgw_connection *connection, const char *folder, const char *path)
{
    if (!folder || path[0] != '/' || strstr(path, "/.")) {
        refuse_missing(connection, path);
        return;
    }
    if (!cgw_connection_needs_descriptors(connection, 1))
        return;
    bool is_index = path[strlen(path) - 1] == '/';
    CGW_AUTO_FREE char *file = cgw_format("%s%s%s", folder, path, is_index ? "index.html" : "");
    int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status = {0};
    cgw_response *response = NULL;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        response = cgw_response_of_file(fd, (uint64_t)status.st_size);
    if (fd >= 0 && !response)
        close(fd);

    if (response)
        respond_with_file(connection, response, file);
    else if (S_ISDIR(status.st_mode) && !is_index)
        redirect_into(connection, path);
    else
        refuse_missing(connection, path);
}

bool cgw_files_serve_helper(cgw_connection *connection, const char *name)
{
    if (strcmp(name, "client.js") == 0 || cgw_text_starts(cgw_text_of(name), CGW_TEXT("faye-browser"))) {
        cgw_respond_refusal(connection, NO_FAYE_SCRIPT);
        return true;
    }
    const char *text = strcmp(name, "cometgw.js") == 0     ? cgw_helper_script
                       : strcmp(name, "cometgw.d.ts") == 0 ? cgw_helper_types
                                                           : NULL;
    if (text)
        respond_with_file(connection, cgw_response_of_text(cgw_text_of(text)), name);
    return text != NULL;
}
