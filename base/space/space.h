/* A space: a kernel, its params, and how to launch and check it. docs/spaces.md gives the file. */
#ifndef KT_BASE_SPACE_SPACE_H
#define KT_BASE_SPACE_SPACE_H

#include "base/code/compiler.h"
#include "base/document/node.h"
#include "base/expr/element.h"
#include "base/expr/expr.h"
#include "base/space/gpu.h"
#include "base/trial/trial.h"
#include "base/util/strings.h"

enum {
    KT_MAX_KEYS = 16,
    KT_MAX_PARAMS = 64,
    KT_MAX_VALUES = 65535, /* of one param or key */
    KT_MAX_LETS = 256,
    KT_MAX_ARGS = 64,
    KT_MAX_STEPS = 16,
    KT_MAX_FILES = 4096,
    KT_MAX_BASELINES = 8,
    KT_MAX_BASELINE_NAME = 40,
    KT_MAX_RANK = 5, /* of a tensor map */
};

/* The slots that expressions read. A `let` has no slot: its tree is shared by its users. */
enum {
    KT_KEY_SLOTS = 0,
    KT_GPU_SLOTS = KT_KEY_SLOTS + KT_MAX_KEYS,
    KT_PARAM_SLOTS = KT_GPU_SLOTS + KT_TRAIT_COUNT,
    KT_SLOT_COUNT = KT_PARAM_SLOTS + KT_MAX_PARAMS,
};

typedef struct kt_values {
    kt_value *items;
    size_t count;
} kt_values;

/* A template is text with `{name}` in it. Each piece is text, then a value unless it is last. */
typedef struct kt_piece {
    const char *text;
    kt_formula value;
} kt_piece;

typedef struct kt_template {
    kt_piece *pieces; /* NULL where the file left the text out */
    size_t count;
    kt_place place;
} kt_template;

typedef enum kt_key_match {
    KT_KEY_STRING,   /* a string or a boolean: it matches exactly */
    KT_KEY_NEAREST,  /* a size */
    KT_KEY_AT_LEAST, /* a size: a winner serves problems up to its own size */
    KT_KEY_EXACT,    /* a size: a winner serves its own size alone */
} kt_key_match;

typedef struct kt_key {
    const char *name;
    kt_key_match match;
    const kt_value *fallback; /* for a query that leaves the key out; may be NULL */
    bool affects_code;        /* it reaches the compiler, or a type */
} kt_key;

/* A key's `range`. Its ends may read the keys before it that have none. */
typedef struct kt_key_range {
    kt_formula least;
    kt_formula most;
    int64_t step;
    bool is_alone; /* the file lists no values beside it, so the key's values are its ends */
} kt_key_range;

/* A set of problems: the Cartesian product of each key's values, and that with its ranges. */
typedef struct kt_shape {
    kt_values values[KT_MAX_KEYS];
    const kt_key_range *ranges[KT_MAX_KEYS]; /* NULL for a key that has none */
} kt_shape;

typedef struct kt_param {
    const char *name;
    kt_place place;
    kt_values values;
    kt_formula when;
} kt_param;

typedef enum kt_rule_kind {
    KT_RULE_CONSTRAINT, /* written in the file */
    KT_RULE_LIMIT,      /* the GPU's, on a launch or a descriptor; its text says what must hold */
    KT_RULE_REDUNDANCY, /* from a param's `when`: it only keeps the search from duplicates */
} kt_rule_kind;

typedef struct kt_rule {
    kt_rule_kind kind;
    kt_formula condition;
} kt_rule;

typedef struct kt_macro {
    const char *name;
    kt_formula value;
} kt_macro;

typedef struct kt_step {
    kt_place place;
    bool is_zero; /* `zero: BUFFER`, which is then the one argument; it has only `when` besides */
    bool is_host; /* `kernel` is a host function, which launches kernels itself; likewise */
    size_t stream_place; /* among that function's arguments, from 1; 0 if it takes none */
    kt_template kernel;
    union {
        struct {
            kt_formula grid[3];
            kt_formula block[3];
            kt_formula cluster[3];
            kt_formula shared_bytes;
            kt_formula pdl;
            kt_formula cooperative;
            kt_formula when;
        };
        kt_formula formulas[13]; /* all of those */
    };
    size_t *args; /* indexes into the space's args */
    size_t arg_count;
    bool sees_symbols; /* false for a fill's step, which may be producing a symbol's data */
} kt_step;

typedef struct kt_steps {
    kt_step *items;
    size_t count;
} kt_steps;

/* Another implementation, which is timed beside the finalists. */
typedef struct kt_baseline {
    const char *name;
    kt_steps steps;
    const struct kt_function *function; /* a tuner's caller's, to run on the steps' args; or NULL */
} kt_baseline;

ktune_status kt_check_baseline_name(const char *name, kt_place place, ktune_error *err);

static inline bool kt_step_is_kernel(const kt_step *step)
{
    return !step->is_zero && !step->is_host;
}

static inline bool kt_steps_call_host(const kt_steps *steps)
{
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].is_host)
            return true;
    return false;
}

typedef enum kt_fill_kind {
    KT_FILL_RANDOM,
    KT_FILL_IOTA,
    KT_FILL_NUMBER,  /* `low` */
    KT_FILL_UNIFORM, /* `low` to `high` */
    KT_FILL_KERNEL,  /* `step` */
    KT_FILL_NAMED,   /* `name` expands to "random", "iota" or a number */
    KT_FILL_FILE,    /* `name` */
} kt_fill_kind;

typedef struct kt_fill {
    kt_fill_kind kind;
    kt_formula low;
    kt_formula high;
    kt_step step;
    kt_template name;
} kt_fill;

typedef enum kt_role {
    KT_ROLE_SCALAR,
    KT_ROLE_IN,
    KT_ROLE_OUT,
    KT_ROLE_INOUT,
    KT_ROLE_SCRATCH,
    KT_ROLE_STATE,
    KT_ROLE_STRUCT,
    KT_ROLE_TENSOR_MAP, /* these two are descriptors: the kernel reaches a buffer through them */
    KT_ROLE_TEXTURE,
} kt_role;

/* The integers that say how a descriptor presents its buffer. Lengths are in elements. */
typedef enum kt_descriptor_field {
    KT_FIELD_SHAPE, /* these three have a field for each axis, outermost first */
    KT_FIELD_STRIDES = KT_FIELD_SHAPE + KT_MAX_RANK,
    KT_FIELD_BOX = KT_FIELD_STRIDES + KT_MAX_RANK,
    KT_FIELD_OFFSET = KT_FIELD_BOX + KT_MAX_RANK,
    KT_FIELD_SWIZZLE, /* these two are in bytes */
    KT_FIELD_L2_PROMOTION,
    KT_FIELD_FILLS_NAN,
    KT_FIELD_IS_LINEAR,
    KT_FIELD_ADDRESS_MODE, /* a kt_address_mode */
    KT_FIELD_NORMALIZES_COORDINATES,
    KT_FIELD_NORMALIZES_INTEGERS,
    KT_FIELD_COUNT,
} kt_descriptor_field;

typedef enum kt_address_mode { KT_CLAMP, KT_BORDER, KT_WRAP, KT_MIRROR } kt_address_mode;

typedef struct kt_descriptor {
    size_t rank;
    kt_formula fields[KT_FIELD_COUNT]; /* one with no tree is 0 */
    kt_formula *limits; /* what the driver demands; the first `rank` are that no axis is empty */
    size_t limit_count;
} kt_descriptor;

/* An output passes if |found - expected| <= atol + rtol * (its `scale`, else |expected|). */
typedef struct kt_tolerance {
    kt_formula rtol;
    kt_formula atol;
    const struct kt_arg *scale;
} kt_tolerance;

typedef struct kt_arg {
    const char *name;
    kt_place place;
    kt_role role;
    kt_template type;
    bool is_launched;  /* a step of `launch` takes it; the others serve only fills and checks */
    kt_formula value;  /* of a scalar */
    bool is_test_data; /* a scalar with a constant value: applications pass their own */
    size_t *members;   /* indexes of a struct's scalars and buffers, or of a descriptor's buffer */
    size_t member_count;
    const kt_descriptor *descriptor; /* NULL unless it is one */
    kt_formula when;                 /* of a descriptor or a buffer */
    kt_formula count;                /* the rest is for a buffer */
    kt_formula align;
    kt_fill fill;
    kt_template symbol; /* the variable in the code that gets a copy of this input */
    kt_template expect; /* the file with its expected contents */
    kt_tolerance tolerance;
} kt_arg;

/* Another problem, or other data, that a winner must pass. */
typedef struct kt_case {
    kt_place place;
    kt_formula when;
    const kt_value *problem[KT_MAX_KEYS]; /* NULL keeps the tuned problem's value */
    const kt_fill *fills[KT_MAX_ARGS];    /* NULL keeps the arg's own */
    kt_tolerance tolerance;               /* what it gives replaces every output's */
} kt_case;

/* A source file, under the name that `#include` knows it by. */
typedef struct kt_file {
    const char *name;
    const char *text;
} kt_file;

/*
 * The file to compile, then the headers that it needs from outside the CUDA toolkit. NVRTC is given
 * these texts. nvcc reads the files themselves, and those of large libraries are then not listed.
 */
typedef struct kt_sources {
    kt_file *files;
    size_t count;
    uint64_t hash; /* of them all, listed or not */
    kt_compiler_kind compiler;
    bool is_arch_specific;       /* they use instructions of one architecture, as sm_90a's wgmma */
    const char *folders;         /* the -I folders as a list, only for messages; or NULL */
    struct kt_source_tree *tree; /* where they lie on disk; NULL if they come from a database */
} kt_sources;

/*
 * `tune` records what it learns about the sources in the document, so that it is stored with the
 * space. This entry of KT_DATA_SECTION may have `compiler`, `arch_specific` and `hash`.
 */
#define KT_SOURCE_NOTE "source"

typedef enum kt_data_use { KT_DATA_INPUT, KT_DATA_EXPECTED, KT_DATA_COMMAND } kt_data_use;

/* A file that the space names, other than its sources: see base/space/data.h. */
typedef struct kt_data_file {
    const char *name; /* relative to the space's file */
    const char *key;
    kt_place place;
    kt_data_use use;
    kt_type type;
    bool is_optional; /* it may turn out not to be needed */
    bool is_present;  /* the rest is known only then */
    size_t count;
    uint64_t hash; /* of its elements, as `type` */
} kt_data_file;

/* Where the expected outputs come from. */
typedef enum kt_reference_kind {
    KT_REFERENCE_DEFAULT, /* the default config */
    KT_REFERENCE_STEPS,   /* `reference` */
    KT_REFERENCE_FILES,   /* each output's `expect` */
    KT_REFERENCE_COMMAND,
    KT_REFERENCE_GIVEN, /* these two come with the caller's data, and never from a file */
    KT_REFERENCE_CALLBACK,
} kt_reference_kind;

typedef struct kt_command_line {
    kt_template *words;
    size_t count;
    double limit_s;
} kt_command_line;

/* How a T1 file asks to be searched. Each part is zero if the file leaves it open. */
typedef struct kt_search_request {
    const char *strategy; /* as `--strategy` names it */
    size_t configs;
    double fraction; /* of the legal configs */
    double seconds;
} kt_search_request;

typedef struct kt_space {
    const char *name;
    const kt_node *document; /* with `sources`, all that is needed to read the space again */
    kt_sources sources;
    uint64_t revision;    /* of all that shapes the code and its launch */
    uint64_t verify_hash; /* of how results are checked */
    uint64_t domain_hash; /* of which configs there are */

    kt_key *keys;
    size_t key_count;
    kt_shape *shapes;
    size_t shape_count;
    kt_param *params;
    size_t param_count;
    kt_rule *rules;
    size_t rule_count;
    kt_values *defaults; /* each has a value for every param; the first legal one counts */
    size_t default_count;

    kt_template *options;
    size_t option_count;
    kt_strings libraries; /* that host steps are linked with */
    kt_macro *macros;
    size_t macro_count;
    kt_arg *args;
    size_t arg_count;
    kt_formula tuned_where; /* of the keys: which sizes the tuner may choose by itself */
    kt_steps launch;
    kt_data_file *data_files;
    size_t data_file_count;
    kt_baseline baselines[KT_MAX_BASELINES];
    size_t baseline_count;

    kt_reference_kind reference_kind;
    kt_place reference_place;
    kt_steps reference;
    kt_command_line command;
    kt_case *cases;
    size_t case_count;
    kt_formula bytes;
    kt_formula flops;
    bool is_cache_warm;
    kt_call_pattern call_pattern; /* no part of the revision: it changes no config's code */
    bool is_call_pattern_named;   /* by the space or by a flag, rather than being the default */
    kt_search_request search;     /* no part of the document, so neither stored nor hashed */
    const struct kt_caller_data *caller_data; /* likewise; NULL unless a ktune_tuner has some */
} kt_space;

/*
 * Read a space from its document and its source files. The space lives in `arena`, and keeps
 * pointers to both inputs. With no files it is a bare space, as a recording gives: it has a name,
 * params and perhaps a problem, but no kernel and no default.
 */
ktune_status kt_space_read(kt_space **out, const kt_node *document, kt_sources sources,
                           kt_arena *arena, ktune_error *err);

/* The same for a document that some ktune has accepted: an unknown key gives TOO_NEW. */
ktune_status kt_space_read_stored(kt_space **out, const kt_node *document, kt_sources sources,
                                  kt_arena *arena, ktune_error *err);

/*
 * The document as a database keeps it. Lookups need neither ranges nor a call pattern, and an
 * earlier library would refuse the whole space for them, so each range becomes a list and the
 * pattern is left out. `*out` shares nodes with the space's document.
 */
ktune_status kt_space_stored_document(kt_node *out, const kt_space *space, kt_arena *arena,
                                      ktune_error *err);

/* Hashes that, unlike the revision, ignore the comments and the layout of the sources. */
typedef struct kt_fingerprint {
    uint64_t timed_code; /* of all that the revision covers, but for code that only checks use */
    uint64_t all_code;   /* of the sources, with that code */
} kt_fingerprint;

ktune_status kt_space_fingerprint(kt_fingerprint *out, const kt_space *space, ktune_error *err);

/* Add the next source file to `hash`. The first file's name is a path, so it is left out. */
uint64_t kt_file_hash(uint64_t hash, const kt_file *file, bool is_first);

/* Fail unless the document is a map with the keys that a space's file may have. */
ktune_status kt_space_check_keys(const kt_node *document, ktune_error *err);

static inline bool kt_space_is_bare(const kt_space *space)
{
    return space->sources.count == 0;
}

/* The index of a key or param; the error suggests the nearest name. */
ktune_status kt_space_find_key(size_t *out, const kt_space *space, const char *name, kt_place place,
                               ktune_error *err);
ktune_status kt_space_find_param(size_t *out, const kt_space *space, const char *name,
                                 kt_place place, ktune_error *err);

/* Check that `*value` is a string or a size, as the key needs. 2.0 becomes the integer 2. */
ktune_status kt_key_accept(const kt_key *key, kt_value *value, kt_place place, ktune_error *err);

/* The index of `value`, or `values->count` if it is not there. */
size_t kt_values_find(const kt_values *values, const kt_value *value);

/* Set `used[slot]` for each slot that these read. */
void kt_template_mark_slots(const kt_template *template, bool *used);
void kt_step_mark_slots(const kt_step *step, bool *used);
void kt_arg_mark_slots(const kt_arg *arg, bool *used);

/* NULL if it has no arg of that name. */
const kt_arg *kt_space_find_arg(const kt_space *space, const char *name);

/* Whether any of its steps is a host step, those of the reference and the baselines included. */
bool kt_space_calls_host(const kt_space *space);

/* Whether any of its baselines is a function. */
bool kt_space_calls_caller(const kt_space *space);

static inline bool kt_arg_is_buffer(const kt_arg *arg)
{
    return arg->role >= KT_ROLE_IN && arg->role <= KT_ROLE_STATE;
}

/* In bytes, of the address at which a descriptor starts. It is the same on every GPU. */
static inline int kt_descriptor_alignment(const kt_arg *arg)
{
    return arg->role == KT_ROLE_TEXTURE ? 512 : 16;
}

/* Whether a caller decides its contents. */
static inline bool kt_arg_is_input(const kt_arg *arg)
{
    return arg->role == KT_ROLE_IN || arg->role == KT_ROLE_INOUT || arg->is_test_data;
}

static inline bool kt_arg_is_output(const kt_arg *arg)
{
    return arg->is_launched && (arg->role == KT_ROLE_OUT || arg->role == KT_ROLE_INOUT);
}

#endif
