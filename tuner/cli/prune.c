/* `tune prune`: remove what is no longer needed, or what is named, and shrink the file. */
#include <inttypes.h>

#include "base/util/hash.h"
#include "base/util/printable.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/operands.h"
#include "tuner/cli/output.h"
#include "tuner/space/stale.h"

typedef struct prune {
    const kt_flags *flags;
    bool is_dry_run;
    bool takes_stale;
    kt_prune_request request;
    kt_db *db;
    kt_pruned *removed;
    size_t removed_count;
    kt_strings notes; /* on the stale revisions that stay */
    int64_t bytes_before;
    int64_t bytes_after;
    kt_arena *arena;
    ktune_error *err;
} prune;

/* Choosing. */

static ktune_status keep(prune *p, const kt_space_row *row, const char *reason)
{
    const char *note = kt_arena_printf(p->arena, "%s, revision %s, is stale but stays: %s",
                                       row->name, kt_hash_format(row->revision).digits, reason);
    KT_TRY(KT_GOT(note, p->err));
    return kt_strings_add(&p->notes, note, p->arena, p->err);
}

/* A revision that this ktune cannot read is not for it to judge. */
static ktune_status judge(prune *p, kt_file_state *out, kt_space_files *files,
                          const kt_space_row *row)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_space *stored;
    const ktune_status status = kt_db_load_space(p->db, &stored, row->id, &scratch, p->err);
    if (status == KTUNE_ERROR_TOO_NEW) {
        *out = KT_FILE_SAME;
        return KTUNE_OK;
    }
    KT_TRY(status);
    *out = kt_space_files_compare(files, row, stored);
    return KTUNE_OK;
}

/* `rows` are one space's revisions, and lookups use the first. */
static ktune_status choose_stale_of(prune *p, kt_space_files *files, const kt_space_row *rows,
                                    size_t count)
{
    kt_prune_request *request = &p->request;
    bool is_tuned_here = false;
    for (size_t i = 0; i < count; i++) {
        kt_file_state state;
        KT_TRY(judge(p, &state, files, &rows[i]));
        if (i == 0)
            is_tuned_here =
                state == KT_FILE_SAME && rows->path && rows->has_winners && !rows->is_replayed_only;
        /* One with no file here, such as an import, can only be compared with the user's own. */
        if (state == KT_FILE_SAME || (state == KT_FILE_ABSENT && !is_tuned_here))
            continue;
        if (state == KT_FILE_BROKEN) {
            KT_TRY(keep(p, &rows[i], "its file does not load, which may be for now only"));
        } else if (i == 0 && rows->has_winners) {
            KT_TRY(keep(p, rows, "lookups use it until the space is tuned again"));
        } else {
            KT_TRY(KT_GROW(request->revisions, request->revision_count, p->arena, p->err));
            request->revisions[request->revision_count++] = rows[i].id;
        }
    }
    return KTUNE_OK;
}

static ktune_status choose_stale(prune *p)
{
    KT_SCOPED(kt_space_files) files = {0};
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_list_spaces(p->db, &rows, &count, p->request.space, p->arena, p->err));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && kt_streq(rows[end].name, rows[first].name))
            end++;
        KT_TRY(choose_stale_of(p, &files, rows + first, end - first));
    }
    return KTUNE_OK;
}

static ktune_status choose_and_remove(prune *p)
{
    KT_TRY(kt_db_require_space(p->db, p->request.space, p->arena, p->err));
    KT_TRY(kt_db_require_gpu(p->db, p->request.gpu, p->arena, p->err));
    if (p->request.gpu)
        KT_TRY(kt_db_stored_gpu_name(p->db, &p->request.gpu, p->arena, p->err));
    KT_TRY(kt_db_size(p->db, &p->bytes_before, &(int64_t){0}, p->err));
    if (p->takes_stale)
        KT_TRY(choose_stale(p));
    return kt_db_prune(p->db, &p->removed, &p->removed_count, &p->request, p->arena, p->err);
}

/* Free pages without any removal are those of a prune that was killed before it got here. */
static ktune_status compact(prune *p)
{
    int64_t free_bytes;
    KT_TRY(kt_db_size(p->db, &p->bytes_after, &free_bytes, p->err));
    if (p->removed_count == 0 && free_bytes == 0)
        return KTUNE_OK;
    KT_TRY(kt_db_compact(p->db, p->err));
    return kt_db_size(p->db, &p->bytes_after, &free_bytes, p->err);
}

/* Printing. */

static void print_count(int64_t count, const char *noun, const char **separator)
{
    if (count == 0)
        return;
    printf("%s%" PRId64 " %s%s", *separator, count, noun, count == 1 ? "" : "s");
    *separator = ", ";
}

static void print_removed(const prune *p)
{
    if (p->removed_count == 0)
        printf("Nothing to remove from %s\n", p->flags->db);
    else
        printf("%s from %s:\n", p->is_dry_run ? "Would remove" : "Removed", p->flags->db);
    for (size_t i = 0; i < p->removed_count; i++) {
        const kt_pruned *item = &p->removed[i];
        const char *separator = item->is_whole ? ", with " : " ";
        char name[1024];
        kt_printable_copy(name, sizeof name, item->space);
        printf("  %s, revision %s:%s", name, kt_hash_format(item->revision).digits,
               item->is_whole ? " all of it" : "");
        print_count(item->winners, "winner", &separator);
        print_count(item->trials, "trial", &separator);
        print_count(item->runs, "run", &separator);
        print_count(item->cubins, "cubin", &separator);
        putchar('\n');
    }
    for (size_t i = 0; i < p->notes.count; i++)
        printf("%s\n", p->notes.items[i]);
    fflush(stdout); /* compacting may take a while */
}

static void print_ending(const prune *p)
{
    if (p->bytes_after < p->bytes_before)
        printf("The file %s from %.2f MB to %.2f MB.\n", p->is_dry_run ? "would shrink" : "shrank",
               (double)p->bytes_before / 1e6, (double)p->bytes_after / 1e6);
    if (p->is_dry_run && !p->flags->dry_run && p->removed_count > 0)
        printf("Nothing was removed. To remove this, run `tune prune --stale --trials`.\n");
}

static ktune_status print_json(const prune *p)
{
    json_t *list = json_array();
    for (size_t i = 0; i < p->removed_count; i++) {
        const kt_pruned *item = &p->removed[i];
        kt_json_append(
            &list,
            json_pack("{ss ss sb sI sI sI sI}", "space", kt_printable(item->space, p->arena),
                      "revision", kt_hash_format(item->revision).digits, "whole", item->is_whole,
                      "winners", (json_int_t)item->winners, "trials", (json_int_t)item->trials,
                      "runs", (json_int_t)item->runs, "cubins", (json_int_t)item->cubins));
    }
    return kt_print_json(json_pack("{sb so so sI sI}", "dry_run", p->is_dry_run, "removed", list,
                                   "notes", kt_strings_to_json(&p->notes), "bytes_before",
                                   (json_int_t)p->bytes_before, "bytes_after",
                                   (json_int_t)p->bytes_after),
                         p->err);
}

/* The command. */

static ktune_status read_request(prune *p)
{
    const kt_flags *flags = p->flags;
    kt_prune_request *request = &p->request;
    if (flags->operands.count > 1)
        return kt_fail_at(p->err, KT_NOWHERE,
                          "prune takes at most one space, so '%s' is one too many",
                          flags->operands.items[1]);
    if (flags->operands.count == 1)
        KT_TRY(kt_operands_space(&request->space, flags, p->arena, p->err));
    request->gpu = flags->gpu;
    const bool names_kind = flags->stale || flags->trials;
    const bool is_bare = !names_kind && !request->space && !request->gpu;
    request->takes_all = !names_kind && !is_bare;
    request->takes_superseded_trials = flags->trials || is_bare;
    p->takes_stale = flags->stale || is_bare;
    p->is_dry_run = flags->dry_run || is_bare;
    return KTUNE_OK;
}

/* A dry run does the same work on a copy, so what it says is exact, and it needs no write lock. */
static ktune_status open_database(kt_db **out, const prune *p)
{
    KT_SCOPED_HANDLE(kt_db) reader = NULL; /* unlike a writer, it does not create the file */
    KT_TRY(kt_db_open_to_read(&reader, p->flags->db, p->err));
    if (p->is_dry_run)
        return kt_db_open_copy(out, reader, p->err);
    KT_TRY(kt_db_open_to_write(out, p->flags->db, p->err));
    return kt_db_use_own_disk(*out, p->err);
}

ktune_status kt_command_prune(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    prune p = {.flags = flags, .arena = arena, .err = err};
    KT_TRY(read_request(&p));
    KT_TRY(open_database(&db, &p));
    p.db = db;
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, choose_and_remove(&p), err));
    if (!flags->json)
        print_removed(&p);
    const ktune_status status = compact(&p);
    const ktune_error cause = *err;
    if (flags->json)
        KT_TRY(print_json(&p));
    else
        print_ending(&p);
    if (status == KTUNE_OK)
        return KTUNE_OK;
    return kt_fail(err, status, "%s%s", cause.message,
                   p.is_dry_run ? ""
                                : "; the rows are removed, and the next prune shrinks the file");
}
