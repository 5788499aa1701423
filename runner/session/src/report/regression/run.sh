#!/bin/sh
# Regression tests written by unflip. README.md says how to use them.
# shellcheck disable=SC2016,SC2154  # Each case.sh sets variables, and some text is for a later shell.

CRASH_STATUSES='132|133|134|135|136|137|139|159'
CRASH_SIGNALS='received signal SIG(SEGV|BUS|ILL|FPE|ABRT|TRAP|SYS)'
SANITIZER_REPORT='SUMMARY: [A-Za-z]+Sanitizer:|ERROR: libFuzzer'
# What Rust, Go, Python, Java and Node print as they give up.
RUNTIME_REPORT=' panicked at |^goroutine [0-9]+ .*\[|Traceback \(most recent call last\)|^Exception in thread |Java Exception: |^Node\.js v'

stop() {
    printf 'run.sh: %s\n' "$1" >&2
    exit 2
}

# Sets `word` to $1 with the input's path for each @@.
substitute() {
    word='' rest=$1
    while case $rest in *@@*) true ;; *) false ;; esac; do
        word=$word${rest%%@@*}$input rest=${rest#*@@} names_input=yes
    done
    word=$word$rest
}

# Runs the program once with these arguments.
run_once() (
    rm -rf "$scratch/in" && mkdir "$scratch/in" && cp "$folder/$file" "$input" || exit 125
    names_input='' stdin=$input
    for argument; do
        substitute "$argument"
        shift
        set -- "$@" "$word"
    done
    if [ "$failure" = script ]; then
        [ "$names_input" ] || set -- "$@" "$input"
        cd "$scratch/in" || exit 125
    elif [ "$names_input$input_path" ]; then
        stdin=/dev/null
    fi
    # So that a sanitizer stops at its first finding, and a leak fails only a test for a leak.
    [ "$failure" = leak ] && leaks=1 || leaks=0
    options=halt_on_error=1:abort_on_error=1:print_summary=1:detect_leaks=$leaks
    if [ "$memory_kib" ] && grep -qaE '__(a|m|t|hwa)san_init' "$program"; then
        options=$options:hard_rss_limit_mb=$((memory_kib / 1024)):max_allocation_size_mb=$((memory_kib / 1024))
    elif [ "$memory_kib" ]; then
        setup="$setup ulimit -v $memory_kib;"
    fi
    if [ "$failure" != script ]; then
        for sanitizer in ASAN HWASAN MSAN TSAN UBSAN; do
            setup="$setup export ${sanitizer}_OPTIONS=\"\${${sanitizer}_OPTIONS-}:$options\";"
        done
    fi
    set -- sh -c "ulimit -c 0; $setup"' exec "$@"' sh "$program" "$@"
    if [ "$with_gdb" ] && [ "$failure" = crash ]; then
        # The start-up files of another shell may fork, which GDB would take for the program's doing.
        set -- env SHELL=/bin/sh gdb -q -nx -batch -ex 'set detach-on-fork off' -ex 'set schedule-multiple on' \
            -ex 'handle all nostop noprint pass' -ex 'handle SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGSYS stop' -ex run \
            -ex 'python while gdb.inferiors()[0].pid and not gdb.selected_thread(): gdb.execute("inferior 1"); gdb.execute("continue")' --args "$@"
    fi
    exec timeout -k 2 "${TIME_LIMIT:-$seconds}" "$@" <"$stdin"
)

# Prints how the last run failed, if it did.
verdict() {
    case $failure:$status in
        "exit:$failing_status") echo "exit status $status" && return ;;
        *:125 | *:126 | *:127) stop "cannot run $program: $(tail -n 3 "$log")" ;;
        *:124) echo "still running after ${TIME_LIMIT:-$seconds} s" && return ;;
        script:0) echo "the script finds it interesting" && return ;;
        script:*) return ;;
    esac
    if [ "$failure" = output ]; then
        grep -aP -m 1 -e "$pattern" "$log"
        case $? in 0) return ;; 1) ;; *) stop "grep -P cannot use the pattern of $folder" ;; esac
    fi
    grep -aE -m 1 -e "$SANITIZER_REPORT${with_gdb:+|$CRASH_SIGNALS}" "$log" && return
    if echo "$status" | grep -qxE "$CRASH_STATUSES"; then
        echo "killed by SIG$(kill -l "$status")"
    elif [ "$status" != 0 ] || [ "$with_gdb" ]; then
        grep -aE -m 1 -e "$RUNTIME_REPORT" "$log"
    fi
    true
}

# Runs the test in `folder`, with these arguments or else its own. Exits with 1 if it fails.
run_case() (
    failure=crash runs=1 seconds=10 setup='' memory_kib='' input_path='' failing_status=none
    # shellcheck source=/dev/null
    . "$folder/case.sh"
    [ $# -gt 0 ] || eval "set -- $arguments"
    [ -f "$folder/$file" ] || stop "$folder/$file is missing"
    input=${input_path:-$scratch/in/$name}
    if [ "$input_path" ]; then
        [ ! -e "$input_path" ] || stop "the program reads $input_path, which would be replaced; move it away"
        trap 'rm -f "$input_path"' EXIT
    fi
    how=''
    while [ "$runs" -gt 0 ] && [ -z "$how" ]; do
        run_once "$@" >"$log" 2>&1
        status=$? runs=$((runs - 1))
        how=$(verdict) || exit 2
    done 2>"$scratch/messages"
    if [ -z "$how" ]; then
        printf 'ok    %s  %s\n' "${folder##*/}" "$title"
        # A fix may well refuse the file, but so does a program that was started wrongly.
        [ "$status" = 0 ] || printf '      exit status %s  %s\n' "$status" "$(tail -n 1 "$log" | tr -d '[:cntrl:]' | cut -c 1-100)"
        exit 0
    fi
    printf 'FAIL  %s  %s\n      %s\n' "${folder##*/}" "$title" "$(printf %s "$how" | tr -d '[:cntrl:]')"
    exit 1
)

with_gdb=''
[ "${1-}" != --gdb ] || { with_gdb=yes && shift; }
case ${1:--} in -*) stop "usage: run.sh [--gdb] PROGRAM [ARGS...]" ;; esac
program=$(command -v "$1")
{ [ -f "$program" ] && [ -x "$program" ]; } || stop "$1 is not a program"
case $program in /*) ;; *) program=$PWD/$program ;; esac
shift
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) && scratch=$(mktemp -d) || exit 2
trap 'chmod -R u+rwx "$scratch"; rm -rf "$scratch"' EXIT
trap 'exit 2' HUP INT TERM
log=$scratch/log all=0 failed=0

for folder in "$here"/*; do
    [ -f "$folder/case.sh" ] || continue
    all=$((all + 1))
    run_case "$@"
    case $? in
        0) ;;
        1) failed=$((failed + 1)) ;;
        *) grep -s '^run.sh: ' "$scratch/messages" >&2; exit 2 ;;
    esac
done
[ "$all" -gt 0 ] || stop "there are no tests in $here"
echo "$failed of $all failed"
[ "$failed" = 0 ]
