#include "backends/level_zero/toolchain.h"

#include "backends/level_zero/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* From 13 on, clang knows OpenCL's built-in functions without being told. The upper end is only where to look from. */
enum { OLDEST_VERSION = 13, NEWEST_VERSION = 50 };

static bool is_program(struct tb_ze_tool *tool)
{
    struct stat facts;
    if (stat(tool->path, &facts) != 0 || !S_ISREG(facts.st_mode) || access(tool->path, X_OK) != 0)
        return false;
    tool->size_bytes = facts.st_size;
    tool->modified_ns = (int64_t)facts.st_mtim.tv_sec * 1000000000 + facts.st_mtim.tv_nsec;
    return true;
}

static bool find_tool(const char *name, const char *suffix, struct tb_ze_tool *tool)
{
    const char *folders = getenv("PATH");
    if (!folders)
        folders = "/usr/local/bin:/usr/bin:/bin";
    while (*folders) {
        size_t length = strcspn(folders, ":");
        int needed = snprintf(tool->path, sizeof tool->path, "%.*s/%s%s", (int)length, folders, name, suffix);
        if (length > 0 && (size_t)needed < sizeof tool->path && is_program(tool))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

static bool find_pair(const char *suffix, struct tb_ze_toolchain *toolchain)
{
    return find_tool("llvm-spirv", suffix, &toolchain->translator) && find_tool("clang", suffix, &toolchain->clang);
}

/* The major version, or 0. Both tools print "... version 15.0.6". */
static int ask_version(const struct tb_ze_tool *tool)
{
    const char *const argv[] = {tool->path, "--version", NULL};
    struct tb_text answer = {0};
    bool answered = tb_ze_process_run(argv, "", 0, &answer, NULL) == TB_OK && answer.data;
    const char *word = answered ? strstr(answer.data, "version ") : NULL;
    int version = word ? (int)strtol(word + strlen("version "), NULL, 10) : 0;
    tb_text_release(&answer);
    return version;
}

static bool is_allowed(int version)
{
    const char *only = getenv("TBENCH_LLVM_VERSION");
    return !only || !only[0] || strtol(only, NULL, 10) == version;
}

static bool find_numbered_pair(int version, struct tb_ze_toolchain *toolchain)
{
    char suffix[16];
    snprintf(suffix, sizeof suffix, "-%d", version);
    toolchain->version = version;
    return is_allowed(version) && find_pair(suffix, toolchain);
}

static bool find_plain_pair(struct tb_ze_toolchain *toolchain, struct tb_error *cause)
{
    if (!find_pair("", toolchain))
        return false;
    toolchain->version = ask_version(&toolchain->clang);
    int translator_version = ask_version(&toolchain->translator);
    if (toolchain->version == translator_version)
        return is_allowed(toolchain->version);
    tb_error_write(cause, "clang is version %d, but llvm-spirv is version %d", toolchain->version, translator_version);
    return false;
}

static bool ends_search(enum tb_status trial_status)
{
    return trial_status == TB_OK || trial_status == TB_NO_MEMORY;
}

enum tb_status tb_ze_toolchain_find(tb_ze_toolchain_trial *trial, struct tb_ze_toolchain *toolchain,
                                    struct tb_error *error)
{
    const char *only = getenv("TBENCH_LLVM_VERSION");
    struct tb_error cause = {"PATH has no such pair"};
    if (only && only[0])
        tb_error_write(&cause, "PATH has no such pair for TBENCH_LLVM_VERSION=%s", only);
    enum tb_status status = TB_BUILD_FAILED;
    for (int version = NEWEST_VERSION; version >= OLDEST_VERSION && !ends_search(status); version--) {
        if (find_numbered_pair(version, toolchain))
            status = trial(toolchain, &cause);
    }
    if (!ends_search(status) && find_plain_pair(toolchain, &cause))
        status = trial(toolchain, &cause);
    if (ends_search(status))
        return status == TB_OK ? TB_OK : tb_error_set(error, status, "%s", cause.message);
    return tb_error_set(error, TB_UNSUPPORTED,
                        "OpenCL C needs clang and llvm-spirv of one version on Level Zero: install clang-N and "
                        "llvm-spirv-N (N is 15 on Debian 12), or give a .spv file; %s",
                        cause.message);
}
