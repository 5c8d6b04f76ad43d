#include "config/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

bool cgw_file_read(const char *path, cgw_buf *out, cgw_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return cgw_fail(err, "cannot read %s: %s", path, strerror(errno));
    while (!feof(file) && !ferror(file) && out->len <= CGW_FILE_MAX)
        out->len += fread(cgw_buf_room(out, BUFSIZ), 1, BUFSIZ, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return cgw_fail(err, "cannot read %s: %s", path, strerror(cause));
    return out->len <= CGW_FILE_MAX ||
           cgw_fail(err, "cannot read %s: it is larger than %d MB", path, CGW_FILE_MAX >> 20);
}

cgw_file_kind cgw_file_kind_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return CGW_FILE_ABSENT;
    return S_ISDIR(status.st_mode) ? CGW_FILE_FOLDER : CGW_FILE_OTHER;
}

bool cgw_file_is_inside(const char *path, const char *folder)
{
    char inner[PATH_MAX], outer[PATH_MAX];
    if (!realpath(path, inner) || !realpath(folder, outer))
        return false;
    size_t len = strlen(outer);
    return strncmp(inner, outer, len) == 0 && (len == 1 || inner[len] == '/' || inner[len] == '\0');
}
