#include "base/code/options.h"

#include <assert.h>
#include <string.h>

#include "base/util/text.h"

typedef struct known_option {
    const char *name;
    const char *short_name;
    kt_option_kind kind;
    bool has_value;
} known_option;

/* clang-format off */
#define SWITCH(kind, name, short_name) {"--" name, "-" short_name, KT_OPTION_##kind, false}
#define VALUED(kind, name, short_name) {"--" name, "-" short_name, KT_OPTION_##kind, true}

static const known_option known_options[] = {
    VALUED(MACRO,       "define-macro", "D"),
    VALUED(MACRO,       "undefine-macro", "U"),
    VALUED(FOLDER,      "include-path", "I"),
    VALUED(LAST_FOLDER, "system-include", "isystem"),
    VALUED(PRE_INCLUDE, "pre-include", "include"),
    VALUED(TARGET,      "gpu-architecture", "arch"),
    VALUED(TARGET,      "gpu-code", "code"),
    VALUED(TARGET,      "generate-code", "gencode"),
    VALUED(PTXAS,       "ptxas-options", "Xptxas"),
    VALUED(HOST,        "compiler-options", "Xcompiler"),
    VALUED(LIBRARY,     "library", "l"),

    VALUED(COMMON,  "std", "std"),
    VALUED(COMMON,  "maxrregcount", "maxrregcount"),
    SWITCH(COMMON,  "use_fast_math", "use_fast_math"),
    VALUED(COMMON,  "ftz", "ftz"),
    VALUED(COMMON,  "fmad", "fmad"),
    VALUED(COMMON,  "prec-div", "prec-div"),
    VALUED(COMMON,  "prec-sqrt", "prec-sqrt"),
    SWITCH(COMMON,  "ffinite-math-only", "ffinite-math-only"),
    SWITCH(COMMON,  "fno-signed-zeros", "fno-signed-zeros"),
    SWITCH(COMMON,  "restrict", "restrict"),
    SWITCH(COMMON,  "extra-device-vectorization", "extra-device-vectorization"),
    VALUED(COMMON,  "jump-table-density", "jtd"),
    VALUED(COMMON,  "device-stack-protector", "device-stack-protector"),
    VALUED(COMMON,  "Ofast-compile", "Ofc"),
    VALUED(COMMON,  "split-compile", "split-compile"),
    VALUED(COMMON,  "frandom-seed", "frandom-seed"),
    SWITCH(COMMON,  "device-debug", "G"),
    VALUED(COMMON,  "dopt", "dopt"),
    SWITCH(COMMON,  "generate-line-info", "lineinfo"),
    VALUED(COMMON,  "optimization-info", "opt-info"),
    SWITCH(COMMON,  "disable-warnings", "w"),
    SWITCH(COMMON,  "Wconversion", "Wconversion"),
    SWITCH(COMMON,  "Wreorder", "Wreorder"),
    VALUED(COMMON,  "Werror", "Werror"),
    VALUED(COMMON,  "diag-error", "diag-error"),
    VALUED(COMMON,  "diag-warn", "diag-warn"),
    VALUED(COMMON,  "diag-suppress", "diag-suppress"),
    VALUED(COMMON,  "brief-diagnostics", "brief-diag"),
    VALUED(COMMON,  "fmax-errors", "fmax-errors"),
    SWITCH(COMMON,  "display-error-number", "err-no"),
    SWITCH(COMMON,  "no-display-error-number", "no-err-no"),

    SWITCH(NVRTC,   "device-as-default-execution-space", "default-device"),
    SWITCH(NVRTC,   "device-int128", "device-int128"),
    SWITCH(NVRTC,   "device-float128", "device-float128"),
    VALUED(NVRTC,   "builtin-move-forward", "builtin-move-forward"),
    VALUED(NVRTC,   "builtin-initializer-list", "builtin-initializer-list"),
    VALUED(NVRTC,   "modify-stack-limit", "modify-stack-limit"),
    VALUED(NVRTC,   "version-ident", "dQ"),
    VALUED(NVRTC,   "warning-as-error", "Werror"),
    SWITCH(NVRTC,   "minimal", "minimal"),
    SWITCH(NVRTC,   "no-source-include", "no-source-include"),
    SWITCH(NVRTC,   "utf-8", "utf-8"),

    SWITCH(NVCC,    "allow-unsupported-compiler", "allow-unsupported-compiler"),
    VALUED(NVCC,    "ftemplate-depth", "ftemplate-depth"),
    VALUED(NVCC,    "ftemplate-backtrace-limit", "ftemplate-backtrace-limit"),
    SWITCH(NVCC,    "no-host-device-initializer-list", "nohdinitlist"),
    SWITCH(NVCC,    "no-host-device-move-forward", "nohdmoveforward"),
    SWITCH(NVCC,    "resource-usage", "res-usage"),
    SWITCH(NVCC,    "Wmissing-launch-bounds", "Wmissing-launch-bounds"),
    SWITCH(NVCC,    "Wno-deprecated-declarations", "Wno-deprecated-declarations"),

    /* These would leave no machine code, or code that must be linked before it can be loaded. */
    SWITCH(IGNORED, "dlink-time-opt", "dlto"),
    SWITCH(IGNORED, "gen-opt-lto", "gen-opt-lto"),
    VALUED(IGNORED, "relocatable-device-code", "rdc"),
    SWITCH(IGNORED, "device-c", "dc"),
    SWITCH(IGNORED, "device-w", "dw"),
    SWITCH(IGNORED, "extensible-whole-program", "ewp"),
    /* ktune sets these itself. */
    SWITCH(IGNORED, "expt-relaxed-constexpr", "expt-relaxed-constexpr"),
    SWITCH(IGNORED, "expt-extended-lambda", "expt-extended-lambda"),
    SWITCH(IGNORED, "extended-lambda", "extended-lambda"),
    SWITCH(IGNORED, "Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets"),
    SWITCH(IGNORED, "no-cache", "no-cache"),
    SWITCH(IGNORED, "pch", "pch"),
    VALUED(IGNORED, "pch-messages", "pch-messages"),
    VALUED(IGNORED, "pch-verbose", "pch-verbose"),
    VALUED(IGNORED, "instantiate-templates-in-pch", "instantiate-templates-in-pch"),
    VALUED(IGNORED, "threads", "t"),
    VALUED(IGNORED, "x", "x"),
    SWITCH(IGNORED, "compile", "c"),
    SWITCH(IGNORED, "cubin", "cubin"),
    /* These are for the host. */
    VALUED(IGNORED, "optimize", "O"),
    SWITCH(IGNORED, "debug", "g"),
    SWITCH(IGNORED, "m64", "m64"),
    VALUED(IGNORED, "machine", "m"),
    VALUED(IGNORED, "default-stream", "default-stream"),
    VALUED(IGNORED, "cudart", "cudart"),
    VALUED(IGNORED, "linker-options", "Xlinker"),
    VALUED(IGNORED, "library-path", "L"),
    SWITCH(IGNORED, "shared", "shared"),
    VALUED(IGNORED, "compress-mode", "compress-mode"),
    SWITCH(IGNORED, "no-compress", "no-compress"),
    SWITCH(IGNORED, "forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler"),
};
/* clang-format on */

/* ptxas also has options that name files, another target or other kernels. */
static const char known_to_ptxas[] =
    " O O0 O1 O2 O3 O4 opt-level Ofc Ofast-compile allow-expensive-optimizations"
    " dlcm def-load-cache dscm def-store-cache flcm force-load-cache fscm force-store-cache"
    " maxrregcount func-maxrregcount device-function-maxrregcount maxntid minnctapersm"
    " regUsageLevel register-usage-level override-directive-values fmad split-compile"
    " opt-fp-atomics optimize-float-atomics disable-optimizer-consts disable-optimizer-constants"
    " no-bb-merge dont-merge-basicblocks ret-end return-at-end legacy-bar-warp-wide-behavior"
    " g device-debug lineinfo generate-line-info suppress-debug-info annotate compiler-annotations"
    " sp-bounds-check device-stack-protector make-errors-visible-at-exit preserve-relocs"
    " pic position-independent-code g-tmem-access-check g-tensor-memory-access-check"
    " gno-tmem-access-check gno-tensor-memory-access-check"
    " v verbose w disable-warnings Werror warning-as-error warn-spills warn-on-spills"
    " warn-lmem-usage warn-on-local-memory-usage warn-double-usage warn-on-double-precision-use"
    " suppress-stack-size-warning suppress-double-demote-warning suppress-sparse-mma-advisory-info"
    " suppress-async-bulk-multicast-advisory-warning ";

static bool matches(const char *word, size_t length, const char *name)
{
    return strlen(name) == length && kt_starts_with(word, name);
}

static const known_option *find_option(const char *word, size_t length)
{
    for (const known_option *o = known_options; o < known_options + KT_COUNT(known_options); o++)
        if (matches(word, length, o->name) || matches(word, length, o->short_name))
            return o;
    return NULL;
}

kt_option kt_option_read(const char *word, const char *next)
{
    size_t length = strcspn(word, " =");
    const known_option *known = find_option(word, length);
    if (!known && length > 2 && strchr("DUIOlL", word[1]))
        known = find_option(word, length = 2);
    if (!known || (!known->has_value && word[length] != '\0'))
        return (kt_option){KT_OPTION_UNKNOWN, word, NULL, false};

    kt_option option = {.kind = known->kind, .name = known->name};
    if (known->has_value) {
        option.takes_next = word[length] == '\0' && next;
        option.value = option.takes_next ? next : word + length + strspn(word + length, " =");
    }
    return option;
}

typedef struct option_parser {
    kt_options *out;
    kt_compiler_kind compiler;
    kt_arena *arena;
    ktune_error *err;
} option_parser;

#define reject(p, ...) kt_fail((p)->err, KTUNE_ERROR_COMPILE, __VA_ARGS__)

/* nvcc hands its options to a shell. */
static ktune_status add_flag(const option_parser *p, const char *name, const char *value)
{
    for (const char *c = value; c && *c != '\0'; c++)
        if (!kt_is_name_char(*c) && !strchr("+-.,=", *c))
            return reject(p, "the option %s cannot have the value '%s'", name, value);
    return kt_strings_printf(&p->out->flags, p->arena, p->err, "%s%s%s", name, value ? "=" : "",
                             value ? value : "");
}

bool kt_is_library_name(const char *name)
{
    const char *end = name;
    while (*end != '\0' && (kt_is_name_char(*end) || strchr("+-.:", *end)))
        end++;
    return *end == '\0' && end > name && name[0] != '-';
}

static ktune_status add_ptxas_flags(const option_parser *p, kt_option option)
{
    kt_strings words = {0};
    KT_TRY(kt_strings_split(&words, option.value, ", \"'", p->arena, p->err));
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        const char *name = word + strspn(word, "-");
        const char *entry = kt_arena_printf(p->arena, " %.*s ", (int)strcspn(name, "="), name);
        KT_TRY(KT_GOT(entry, p->err));
        if (word[0] == '-' && !strstr(known_to_ptxas, entry))
            return reject(p, "ktune does not pass the option %s to ptxas", word);
        KT_TRY(add_flag(p, option.name, word));
    }
    return KTUNE_OK;
}

/* These are not passed on, which matters only if they are meant for the preprocessor. */
static ktune_status check_host_flags(const option_parser *p, kt_option option)
{
    kt_strings words = {0};
    KT_TRY(kt_strings_split(&words, option.value, ", \"'", p->arena, p->err));
    for (size_t i = 0; i < words.count; i++)
        if (words.items[i][0] == '-' && strspn(words.items[i] + 1, "DUIi") > 0)
            return reject(p, "give %s as an option of its own, without -Xcompiler", words.items[i]);
    return KTUNE_OK;
}

/* Values that name no target, such as `native` or `all`, leave the choice to ktune. */
static ktune_status add_targets(const option_parser *p, const char *value)
{
    kt_options *out = p->out;
    for (kt_target target; *value != '\0'; value++) {
        if (!kt_target_parse(&target, value))
            continue;
        KT_TRY(KT_GROW(out->targets, out->target_count, p->arena, p->err));
        out->targets[out->target_count++] = target;
    }
    return KTUNE_OK;
}

static ktune_status add_option(const option_parser *p, kt_option option)
{
    assert(option.value || option.kind < KT_OPTION_MACRO);
    if (option.value && option.value[0] == '\0')
        return reject(p, "the option %s needs a value", option.name);
    switch (option.kind) {
    case KT_OPTION_COMMON:
        /* The two compilers share only the short name of --Werror. */
        return add_flag(p, kt_streq(option.name, "--Werror") ? "-Werror" : option.name,
                        option.value);
    case KT_OPTION_NVRTC:
        return p->compiler == KT_NVRTC ? add_flag(p, option.name, option.value) : KTUNE_OK;
    case KT_OPTION_NVCC:
        return p->compiler == KT_NVCC ? add_flag(p, option.name, option.value) : KTUNE_OK;
    case KT_OPTION_IGNORED:
        return KTUNE_OK;
    case KT_OPTION_MACRO:
        return kt_strings_printf(&p->out->macros, p->arena, p->err, "-%c%s",
                                 kt_streq(option.name, "--define-macro") ? 'D' : 'U', option.value);
    case KT_OPTION_FOLDER:
    case KT_OPTION_LAST_FOLDER:
        return reject(p, "the folder %s must be the same for all configs, in an entry with no {}",
                      option.value);
    case KT_OPTION_PRE_INCLUDE:
        /* Loading a space puts the names of its own headers in place of their paths. */
        if (option.value[0] == '/' || strpbrk(option.value, ">\n"))
            return reject(p, "--pre-include names %s, which is none of the space's headers",
                          option.value);
        return kt_strings_add(&p->out->pre_includes, option.value, p->arena, p->err);
    case KT_OPTION_TARGET:
        return add_targets(p, option.value);
    case KT_OPTION_PTXAS:
        return add_ptxas_flags(p, option);
    case KT_OPTION_HOST:
        return check_host_flags(p, option);
    case KT_OPTION_LIBRARY:
        return kt_strings_add(&p->out->libraries, option.value, p->arena, p->err);
    default:
        return reject(p,
                      "ktune does not pass the option %s to the compiler: it takes only those that "
                      "are known to write no file and to run no program",
                      option.name);
    }
}

ktune_status kt_options_parse(kt_options *out, const kt_strings *words, kt_compiler_kind compiler,
                              kt_arena *arena, ktune_error *err)
{
    const option_parser p = {out, compiler, arena, err};
    *out = (kt_options){0};
    for (size_t i = 0; i < words->count; i++) {
        const kt_option option =
            kt_option_read(words->items[i], i + 1 < words->count ? words->items[i + 1] : NULL);
        KT_TRY(add_option(&p, option));
        i += option.takes_next;
    }
    return KTUNE_OK;
}
