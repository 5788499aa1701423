#!/bin/sh
# One shard of `unflip triage` for each task of a Slurm array. It takes the arguments of that command:
#
#   job=$(sbatch --parsable --array=1-64 scripts/triage.sbatch afl-out -o bugs -- ./reader @@)
#   sbatch --dependency=afterany:$job --wrap 'unflip merge bugs'
#
# Every node needs GDB, and the same paths to unflip, the folders and the program. If a task is
# killed, submit the same array again: the other shards have nothing left to do.
#SBATCH --job-name=unflip-triage
#SBATCH --array=1-16
#SBATCH --cpus-per-task=4
#SBATCH --requeue
exec "${UNFLIP:-unflip}" triage --jobs "${SLURM_CPUS_PER_TASK:-1}" "$@"
