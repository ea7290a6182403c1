/*
 * A plan's internals. open.c creates one, preload.c decides which configs it needs, variants.c
 * loads a config, choose.c picks one for new sizes, and launch.c queues it.
 */
#ifndef KT_RUNTIME_PLAN_PLAN_H
#define KT_RUNTIME_PLAN_PLAN_H

#include <ktune/launch.h>

#include "db/db.h"
#include "gpu/descriptors.h"
#include "gpu/launch.h"
#include "runtime/plan/context.h"
#include "runtime/plan/resizer.h"
#include "runtime/plan/signature.h"
#include "runtime/plan/workspace.h"
#include "runtime/table.h"

/* A config whose code is loaded. */
typedef struct kt_variant {
    const ktune_config *config;
    ktune_match match; /* what it counts as when it runs as a fallback */
    kt_recipe recipe;
    kt_resizer resizer;
    kt_kernel kernels[KT_MAX_STEPS];
    kt_variable *symbols; /* by arg */
    size_t *offsets;      /* of each signature item within the caller's argument */
} kt_variant;

struct ktune_plan {
    /* The last launch, which the next is likely to repeat. */
    bool is_ready; /* for `sizes`: the recipe is resized, and the plan's own values are set */
    bool is_state_dirty;
    kt_variant *chosen;
    ktune_match match;
    int64_t sizes[KT_MAX_KEYS];
    kt_bits values[KT_MAX_ARGS];
    kt_point point;

    ktune_table *table;
    kt_context context;
    kt_gpu gpu;
    bool table_is_for_other_gpu; /* so its answers may be illegal on this one */
    bool table_is_borrowed;      /* likewise: it is for other values of the string keys */
    bool is_lazy;                /* it loads and allocates when a launch needs it */
    bool forbids_pdl;
    int64_t largest[KT_MAX_KEYS];
    kt_signature signature;
    const char *log_path; /* NULL if KTUNE_LOG is not set */

    const ktune_config **defaults; /* at least one; those not in the table get new indexes */
    size_t default_count;
    kt_variant **variants; /* by a config's index; NULL unless it is loaded */
    size_t variant_count;
    kt_map modules; /* see kt_module_cache_get() */
    kt_descriptors descriptors;
    kt_workspace workspace;
    size_t scratch_bytes;
    size_t symbol_bytes[KT_MAX_ARGS]; /* how much of each symbol the caller has set */
    kt_device_memory caller_scratch;  /* the caller's; empty if there is none */
    kt_arena arena;
};

/* Load code and allocate memory for all sizes up to the largest. Needs a kt_context_scope. */
ktune_status kt_plan_preload(ktune_plan *plan, bool owns_scratch, ktune_error *err);

/* The same for a lazy plan, which may have launched before, and stays lazy for larger sizes. */
ktune_status kt_plan_preload_lazy(ktune_plan *plan, const int64_t *largest, ktune_error *err);

/*
 * Have a new lazy plan launch another table's problem, with the configs of its own table. Both are
 * of one revision and have the same open keys. `other` must outlive the plan.
 */
void kt_plan_borrow_for(ktune_plan *plan, const ktune_table *other);

/* Whether its table's answers are for its GPU and problem, and so are known to be legal. */
static inline bool kt_plan_has_own_table(const ktune_plan *plan)
{
    return !plan->table_is_for_other_gpu && !plan->table_is_borrowed;
}

/*
 * Load a config that is not loaded yet. Needs a kt_context_scope. `db` may be NULL. Unlike other
 * functions, this may write to `err` even when it succeeds.
 */
ktune_status kt_plan_load(ktune_plan *plan, const ktune_config *config, ktune_match match,
                          kt_db *db, ktune_error *err);

/* Open the table's database for that. `*out` is NULL if there is none or it is unreadable. */
ktune_status kt_plan_open_db(kt_db **out, const ktune_plan *plan, ktune_error *err);

/* Make the plan ready for these sizes. Its context must be current. */
ktune_status kt_plan_choose(ktune_plan *plan, const int64_t *sizes, ktune_error *err);

/* Fail unless the caller has set, or passes, each symbol that the chosen config needs. */
ktune_status kt_plan_check_symbols(const ktune_plan *plan, ktune_error *err);

/* Copy the symbols that the caller passes, whose addresses are in `values`, to their variables. */
ktune_status kt_plan_copy_symbols(const ktune_plan *plan, CUstream stream, ktune_error *err);

/* Set up `defaults` and `variants`, with none loaded. */
ktune_status kt_plan_list_configs(ktune_plan *plan, ktune_error *err);

/* Put sizes into the plan's point. */
void kt_plan_set_sizes(ktune_plan *plan, const int64_t *sizes);

/* Whether a config is legal on the plan's GPU at its point's sizes. */
bool kt_plan_allows(ktune_plan *plan, const ktune_config *config);

/* The first of the space's defaults that the plan allows, or NULL. */
const ktune_config *kt_plan_default(ktune_plan *plan);

#endif
