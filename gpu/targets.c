#include "gpu/targets.h"

enum { FIRST_FAMILY_CC = 100, FIRST_VERSION_WITH_FAMILIES = 12090 };

/* The compiler's newest architecture whose machine code, or PTX, runs on the GPU; or 0. */
static int newest_that_runs(const kt_compiler_info *compiler, int cc, bool is_ptx)
{
    int newest = 0;
    for (int i = 0; i < compiler->architecture_count; i++) {
        const kt_target target = {.cc = compiler->architectures[i], .is_ptx = is_ptx};
        if (target.cc > newest && kt_target_runs_on(target, cc))
            newest = target.cc;
    }
    return newest;
}

ktune_status kt_target_for_gpu(kt_target *out, const kt_compiler_info *compiler, kt_target gpu,
                               ktune_error *err)
{
    *out = (kt_target){.cc = newest_that_runs(compiler, gpu.cc, false)};
    if (out->cc == 0)
        *out = (kt_target){.cc = newest_that_runs(compiler, gpu.cc, true), .is_ptx = true};
    if (out->cc == 0)
        return kt_fail(
            err, KTUNE_ERROR_NO_COMPILER,
            "%s %s cannot compile for a GPU as old as sm_%d; CUDA 12 goes back to sm_50, "
            "and $CUDA_HOME chooses it",
            kt_compiler_name(compiler->kind), kt_version_format(compiler->version).text, gpu.cc);
    if (!gpu.suffix || out->is_ptx || out->cc < KT_FIRST_SPECIFIC_CC)
        return KTUNE_OK;
    const bool has_families =
        out->cc >= FIRST_FAMILY_CC && compiler->version >= FIRST_VERSION_WITH_FAMILIES;
    if (has_families && (gpu.suffix == 'f' || out->cc != gpu.cc))
        out->suffix = 'f';
    else if (out->cc == gpu.cc)
        out->suffix = 'a';
    return KTUNE_OK;
}

/* A specific target is better than a portable one, and then a newer than an older. */
static bool is_better(kt_target a, kt_target b)
{
    return !a.suffix != !b.suffix ? a.suffix != 0 : a.cc > b.cc;
}

ktune_status kt_target_for_program(kt_target *out, const kt_compiler_info *compiler, kt_target gpu,
                                   const kt_sources *sources, const kt_options *options,
                                   ktune_error *err)
{
    kt_target best = {0};
    bool are_all_specific = options->target_count > 0;
    for (size_t i = 0; i < options->target_count; i++) {
        /* compute_NN counts as sm_NN, since a time is to be that of known machine code. */
        const kt_target named = {options->targets[i].cc, options->targets[i].suffix, false};
        are_all_specific &= named.suffix != 0;
        if (kt_target_runs_on(named, gpu.cc) && is_better(named, best))
            best = named;
    }
    if (best.cc == 0 && are_all_specific)
        return kt_fail(err, KTUNE_ERROR_COMPILE, "the options ask for %s, which sm_%d cannot run",
                       kt_target_format(options->targets[0]).text, gpu.cc);
    if (!gpu.suffix && sources->is_arch_specific)
        gpu.suffix = 'a';
    if (!best.suffix && (best.cc == 0 || gpu.suffix))
        return kt_target_for_gpu(out, compiler, gpu, err);
    *out = best;
    return KTUNE_OK;
}
