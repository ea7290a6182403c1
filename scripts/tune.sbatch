#!/bin/sh
# tune.sbatch SHARDS FOLDER TUNE_FLAG...
#
# Tune on Slurm. Run on a login node, this submits itself twice: as an array of shards, each with a
# database of its own in FOLDER; and as a dependent job that merges them and holds the playoff. It
# prints the latter's id. The winners end in FOLDER/tuned.db, and the same command resumes.
#
#     SBATCH_PARTITION=h100 tune.sbatch 8 sweep --space gemm.yaml --strategy exhaustive
#
# KTUNE_SBATCH_FLAGS replaces the resources below; sbatch reads its own SBATCH_* variables too.
# KTUNE_TUNE is the program, if it is not the `tune` on the PATH. KTUNE_DB is not used.
set -eu

resources=${KTUNE_SBATCH_FLAGS---gpus=1 --cpus-per-task=8}
tune=${KTUNE_TUNE:-tune}

refuse() {
    printf 'tune.sbatch: %s\nusage: tune.sbatch SHARDS FOLDER TUNE_FLAG...\n' "$1" >&2
    exit 2
}

# Where Slurm binds no CPUs, a job sees all of the node's. So keep to those that it was given.
run_tune() {
    case " $* " in
    *" --jobs"[\ =]*) exec "$tune" "$@" ;;
    *) exec "$tune" "$@" --jobs "${SLURM_CPUS_ON_NODE:-1}" ;;
    esac
}

# A requeued task starts here again, and its database lets it resume.
shard() {
    run_tune "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
        --db "$folder/shard-$SLURM_ARRAY_TASK_ID-of-$shards.db"
}

playoff() {
    "$tune" merge "$folder"/shard-*-of-"$shards".db --db "$folder/tuned.db"
    run_tune "$@" --db "$folder/tuned.db"
}

# queue SBATCH_ARGUMENT...: print the job's id, without the cluster's name that may follow it.
queue() {
    # shellcheck disable=SC2086 # one word for each flag
    job=$(sbatch --parsable --nodes=1 --requeue --open-mode=append $resources "$@") || exit
    echo "${job%%;*}"
}

# The playoff follows even a shard that failed: it names what is missing, and searches on itself.
submit() {
    for flag in "$@"; do
        case ${flag%%=*} in
        --db | --shard) refuse "the script sets ${flag%%=*} itself" ;;
        --retune) refuse "--retune would make the playoff measure all again; use a new FOLDER" ;;
        esac
    done
    command -v "$tune" >/dev/null || refuse "cannot find '$tune'; set KTUNE_TUNE to the program"
    # sbatch expands % in the name of a log, and after a backslash it expands nothing, not even %a.
    case $folder in
    *\\*) refuse "sbatch cannot write logs to a FOLDER with a backslash in its name" ;;
    esac
    logs=$(printf '%s/' "$folder" | sed 's/%/%%/g')
    mkdir -p -- "$folder"
    array=$(queue --job-name=ktune-shard --array="0-$((shards - 1))" \
        --output="${logs}shard-%a.log" "$0" --as-shard "$shards" "$folder" "$@")
    echo "The shards are job $array. Logs and databases are in $folder." >&2
    queue --job-name=ktune-playoff --dependency="afterany:$array" \
        --output="${logs}playoff.log" "$0" --as-playoff "$shards" "$folder" "$@"
}

role=submit
case ${1-} in
--as-shard | --as-playoff) role=${1#--as-} && shift ;;
esac
[ $# -ge 3 ] || refuse "too few arguments"
case $1 in
'' | 0* | *[!0-9]*) refuse "SHARDS must be an integer of at least 1, not '$1'" ;;
esac
shards=$1
folder=$2
shift 2
"$role" "$@"
