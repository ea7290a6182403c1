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

/* Unless a line of the file starts with the same `key_length` characters. */
static void append_once(const char *path, const char *line, size_t key_length)
{
    KT_SCOPED(kt_text) contents = {0};
    KT_SCOPED(kt_text) addition = {0};
    kt_make_parents(path, NULL);
    const int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
    if (file < 0)
        return;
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
    close(file);
}

void kt_miss_log_note(const char *path, const kt_space *space, const kt_point *point,
                      const char *gpu, const ktune_config *ran, ktune_match match)
{
    const size_t number = add_logged(kt_hash_string(kt_problem_hash(point, space), path));
    if (number > KT_LOG_MAX_PROBLEMS)
        append_once(path, LIMIT_NOTICE, strlen(LIMIT_NOTICE));
    if (number == 0 || number > KT_LOG_MAX_PROBLEMS)
        return;

    KT_SCOPED(kt_arena) arena = {0};
    KT_SCOPED(kt_text) line = {0};
    const kt_value name = kt_string(space->name);
    const char *problem = kt_problem_label(point, space, &arena);
    const char *config = "nothing ran";
    if (ran) {
        kt_point launched = *point;
        kt_point_set_params(&launched, space, ran->values);
        config = kt_config_label(&launched, space, &arena);
    }
    if (!problem || !config)
        return;
    kt_settings_add_value(&line, &name);
    kt_text_printf(&line, ": %s" COMMENT, problem);
    const size_t key_length = line.size;
    kt_text_printf(&line, "%s on %s: %s\n", ktune_match_name(match), gpu, config);
    if (!line.failed)
        append_once(path, line.data, key_length);
}
