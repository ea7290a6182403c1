#include "runtime/plan/miss_log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "base/util/map.h"

#define COMMENT "  # "
#define LIMIT_NOTICE "# A limit was reached, so some problems are not listed.\n"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kt_map logged; /* by this process, so that a problem costs I/O only once */

/* Returns how many problems this process has logged, with this one; or 0 if it is not added. */
static size_t add_logged(uint64_t problem)
{
    pthread_mutex_lock(&lock);
    const bool is_new = logged.count <= KT_LOG_MAX_PROBLEMS && !kt_map_get(&logged, problem) &&
                        kt_map_put(&logged, problem, &logged, NULL) == KTUNE_OK;
    const size_t number = is_new ? logged.count : 0;
    pthread_mutex_unlock(&lock);
    return number;
}

static void format_line(kt_text *line, size_t *key_length, const kt_miss *miss, kt_arena *arena)
{
    const kt_value name = kt_string(miss->space->name);
    kt_text setting = {0};
    kt_settings_add(&setting, "", &name); /* for its quoting */
    const char *quoted = kt_text_finish(&setting, arena);
    const char *problem = kt_problem_label(miss->point, miss->space, arena);
    const char *config = "nothing ran";
    if (miss->config) {
        kt_point point = *miss->point;
        kt_point_set_params(&point, miss->space, miss->config->values);
        config = kt_config_label(&point, miss->space, arena);
    }
    if (!quoted || !problem || !config)
        return;
    kt_text_printf(line, "%s: %s" COMMENT, quoted + strlen("="), problem);
    *key_length = line->size;
    kt_text_printf(line, "%s on %s: %s\n", ktune_match_name(miss->match), miss->gpu, config);
}

/* Appending on NFS is safe only under a lock, but an application must not wait long for it. */
static void lock_briefly(int file)
{
    for (int tries = 0; tries < 100 && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         tries++)
        usleep(1000);
}

static bool has_line(const char *text, const char *start, size_t length)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, start, length) == 0)
            return true;
    }
    return false;
}

/* A pipe or a terminal has nothing to read back. */
static void read_back(kt_text *contents, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return;
    const size_t size = (size_t)status.st_size;
    char *bytes = size <= 2 * (size_t)KT_LOG_MAX_BYTES ? kt_text_extend(contents, size) : NULL;
    if (!bytes || pread(file, bytes, size, 0) != status.st_size)
        contents->failed = true;
}

static void append_once(int file, const char *line, size_t key_length)
{
    kt_text contents = {0};
    kt_text addition = {0};
    lock_briefly(file);
    read_back(&contents, file);
    if (contents.size >= KT_LOG_MAX_BYTES) {
        line = LIMIT_NOTICE;
        key_length = strlen(line);
    }
    if (!contents.failed && !has_line(kt_text_string(&contents), line, key_length)) {
        const bool is_mid_line = contents.size > 0 && contents.data[contents.size - 1] != '\n';
        kt_text_printf(&addition, "%s%s", is_mid_line ? "\n" : "", line);
        (void)!write(file, addition.data,
                     addition.size); /* a launch must not fail because of the log */
    }
    flock(file, LOCK_UN); /* closing is not enough if another thread has forked */
    kt_text_free(&addition);
    kt_text_free(&contents);
}

static void append_to(const char *path, const char *line, size_t key_length)
{
    kt_make_parents(path, NULL);
    const int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
    if (file < 0)
        return;
    append_once(file, line, key_length);
    close(file);
}

void kt_miss_log_note(const char *path, const kt_miss *miss)
{
    const size_t number =
        add_logged(kt_hash_string(kt_problem_hash(miss->point, miss->space), path));
    if (number > KT_LOG_MAX_PROBLEMS)
        append_to(path, LIMIT_NOTICE, strlen(LIMIT_NOTICE));
    if (number == 0 || number > KT_LOG_MAX_PROBLEMS)
        return;
    kt_arena arena = {0};
    kt_text line = {0};
    size_t key_length = 0;
    format_line(&line, &key_length, miss, &arena);
    if (line.size > 0 && !line.failed)
        append_to(path, line.data, key_length);
    kt_text_free(&line);
    kt_arena_free(&arena);
}
