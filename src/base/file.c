#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static enum tb_status cannot(const char *verb, const char *path, int cause, struct tb_error *error)
{
    return tb_error_set(error, TB_IO, "cannot %s %s: %s", verb, path, strerror(cause));
}

enum tb_status tb_file_read(const char *path, size_t limit_bytes, struct tb_text *contents, struct tb_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return cannot("read", path, errno, error);
    char block[16384];
    size_t total_bytes = 0;
    size_t got;
    do {
        got = fread(block, 1, sizeof block, file);
        total_bytes += got;
        tb_text_append_bytes(contents, block, got);
    } while (got == sizeof block && total_bytes <= limit_bytes && !contents->failed);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return cannot("read", path, cause, error);
    if (total_bytes > limit_bytes)
        return tb_error_set(error, TB_RANGE, "%s is larger than the limit of %zu bytes", path, limit_bytes);
    return contents->failed ? tb_error_no_memory(error) : TB_OK;
}

/* This and the next two return 0 or an errno value. */
static int write_part(int file, struct tb_file_part part)
{
    for (size_t done_bytes = 0; done_bytes < part.size_bytes;) {
        ssize_t written = write(file, (const char *)part.data + done_bytes, part.size_bytes - done_bytes);
        if (written >= 0)
            done_bytes += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int write_file(const char *path, int flags, const struct tb_file_part *parts, size_t count)
{
    int file = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (file < 0)
        return errno;
    int cause = 0;
    for (size_t i = 0; i < count && !cause; i++)
        cause = write_part(file, parts[i]);
    if (close(file) != 0 && !cause)
        cause = errno;
    return cause;
}

static int write_and_rename(const char *path, const struct tb_file_part *parts, size_t count)
{
    static atomic_uint serial;
    /* Renaming over a symbolic link would replace the link, not the file that the user meant. */
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    char *temporary = tb_format("%s.%ld-%u.tmp", target, (long)getpid(), atomic_fetch_add(&serial, 1));
    int cause = temporary ? write_file(temporary, O_CREAT | O_TRUNC, parts, count) : ENOMEM;
    if (!cause && rename(temporary, target) != 0)
        cause = errno;
    if (cause && temporary)
        unlink(temporary);
    free(temporary);
    free(resolved);
    return cause;
}

enum tb_status tb_file_replace_parts(const char *path, const struct tb_file_part *parts, size_t count,
                                     struct tb_error *error)
{
    struct stat facts;
    bool special = stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
    int cause = special ? write_file(path, 0, parts, count) : write_and_rename(path, parts, count);
    return cause ? cannot("write", path, cause, error) : TB_OK;
}

enum tb_status tb_file_replace(const char *path, const void *data, size_t size_bytes, struct tb_error *error)
{
    return tb_file_replace_parts(path, &(struct tb_file_part){data, size_bytes}, 1, error);
}

enum tb_status tb_folder_create(const char *path, struct tb_error *error)
{
    char *partial = tb_format("%s/", path);
    if (!partial)
        return tb_error_no_memory(error);
    int cause = 0;
    for (char *slash = strchr(partial + 1, '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            cause = errno;
        *slash = '/';
    }
    free(partial);
    return cause ? cannot("create the folder", path, cause, error) : TB_OK;
}

const char *tb_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *tb_path_extension(const char *path)
{
    const char *dot = strrchr(tb_path_name(path), '.');
    return dot ? dot : "";
}

char *tb_path_beside(const char *file, const char *relative)
{
    int folder_length = relative[0] == '/' ? 0 : (int)(tb_path_name(file) - file);
    return tb_format("%.*s%s", folder_length, file, relative);
}
