#!/bin/sh
# Regression tests written by unflip. README.md says how to use them.
# shellcheck disable=SC2016,SC2154,SC3013  # Each case.sh sets variables, some text is for a later shell, and POSIX now has -nt.

CRASH_SIGNALS='received signal SIG(SEGV|BUS|ILL|FPE|ABRT|TRAP|SYS)'
# The last is a frame of one of Valgrind's errors.
SANITIZER_REPORT='SUMMARY: [A-Za-z]+Sanitizer:|ERROR: libFuzzer|==[0-9:. ]+==    at 0x'
# What Rust, Go, Python, Java, Node and Jazzer.js print as they give up.
RUNTIME_REPORT=' panicked at |^goroutine [0-9]+ .*\[|Traceback \(most recent call last\)|^Exception in thread |Java Exception: |^Node\.js v|^==[0-9]+== [A-Z][a-z]+ [A-Z]'
# Sanitizer options that can hide an error.
WEAKENING='suppressions=|poison_|replace_|intercept_|quarantine_size|report_(bugs|umrs)=0|_mismatch=0|detect_(container|stack)[a-z_]*=0'
# A file whose access time is still this one has not been read.
LONG_AGO=1000000000

stop() {
    printf 'run.sh: %s\n' "$1" >&2
    exit 2
}

# Ends a test that could not have failed.
untested() {
    printf 'SKIP  %s  %s\n' "${folder##*/}" "$title"
    printf 'run.sh: %s was not tested: %s\n' "${folder##*/}" "$1" >&3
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

was_read() {
    [ "$(stat -L -c %X "$1" 2>/dev/null)" != "$LONG_AGO" ]
}

# Whether reading a file in the folder $1 changes its access time.
shows_reads() (
    probe=$(mktemp -p "$1") || exit 1
    echo >"$probe" && touch -d "@$LONG_AGO" "$probe" && cat "$probe" >/dev/null && was_read "$probe"
    shows=$?
    rm -f "$probe"
    exit $shows
)

# Puts a copy of the file $1 where the program looks for its input.
place() {
    rm -rf "$scratch/in" "$scratch/out" "$input" && mkdir "$scratch/in" "$scratch/out" || return
    if [ "$input_path" ] && ! shows_reads "$(dirname -- "$input")"; then
        ln -s "$scratch/in/$name" "$input"
    fi
    cat "$1" >"$input" && touch -d "@$LONG_AGO" "$input"
}

# Becomes the program, with these arguments.
start() {
    names_input='' stdin=$input
    for argument; do
        substitute "$argument"
        shift
        set -- "$@" "$word"
    done
    if [ "$failure" = script ]; then
        [ "$names_input" ] || set -- "$@" "$input"
        [ "$directory" ] || cd "$scratch/in" || exit 125
    elif [ "$names_input$input_path" ]; then
        stdin=/dev/null
    fi
    # A sanitizer stops at its first finding and reports to a file, which a wrapper cannot hide.
    # A leak fails only a test for a leak.
    [ "$failure" = leak ] && leaks=1 || leaks=0
    options=halt_on_error=1:abort_on_error=1:print_summary=1:detect_leaks=$leaks:log_path=\'$scratch/out/report\'
    if [ "$memory_kib" ] && { [ "$sanitized" ] || grep -qaE '__(a|m|t|hwa)san_init' "$program"; }; then
        options=$options:hard_rss_limit_mb=$((memory_kib / 1024)):max_allocation_size_mb=$((memory_kib / 1024))
    elif [ "$memory_kib" ]; then
        setup="$setup ulimit -v $memory_kib || exit 125;"
    fi
    [ -z "$stack_kib" ] || setup="$setup ulimit -s $stack_kib || exit 125;"
    if [ "$failure" != script ]; then
        for sanitizer in ASAN HWASAN LSAN MSAN TSAN UBSAN; do
            setup="$setup export ${sanitizer}_OPTIONS=\"$sanitizer_defaults:\${${sanitizer}_OPTIONS-}:$options\";"
        done
    fi
    # The dynamic linker lists the programs and libraries of the run, also those behind a wrapper.
    setup="$setup export LD_DEBUG=files LD_DEBUG_OUTPUT='$scratch/out/loaded';"
    set -- sh -c "ulimit -c 0; $setup"' exec "$@"' sh "$program" "$@"
    if [ "$watched" ]; then
        # The start-up files of another shell may fork, which GDB would take for the program's doing.
        # If the parent exits just as its child does, GDB fails to switch to it, and must print no traceback.
        set -- env SHELL=/bin/sh gdb -q -nx -batch -ex 'set python print-stack none' -ex 'set detach-on-fork off' -ex 'set schedule-multiple on' \
            -ex 'handle all nostop noprint pass' -ex 'handle SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGSYS stop' -ex run \
            -ex 'python while gdb.inferiors()[0].pid and not gdb.selected_thread(): gdb.execute("inferior 1"); gdb.execute("continue")' --args "$@"
    elif [ -z "$aslr" ] && [ "$can_fix_addresses" ]; then
        set -- setarch "$(uname -m)" -R "$@"
    fi
    exec timeout -k 2 "${TIME_LIMIT:-$seconds}" "$@" <"$stdin" 3>&-
}

# Runs the program on the file $1, with the other arguments. Sets `status`.
run_once() {
    place "$1" || untested "cannot write $input"
    shift
    (start "$@") >"$log" 2>&1
    status=$?
    cat "$scratch"/out/report.* >>"$log" 2>/dev/null
}

# Sets `how` to the way in which the last run failed, if it did.
judge() {
    how=''
    case $failure:$status in
        "exit:$failing_status") how="exit status $status" && return ;;
        *:125 | *:126 | *:127) untested "cannot run $program: $(tail -n 3 "$log")" ;;
        *:124) how="still running after ${TIME_LIMIT:-$seconds} s" && return ;;
        script:0) how="the script finds it interesting" && return ;;
    esac
    if [ "$failure" = output ]; then
        how=$(grep -aP -m 1 -e "$pattern" "$log")
        case $? in 0) how=${how:-the output matches} && return ;; 1) ;; *) untested "grep -P cannot use its pattern" ;; esac
    fi
    [ "$failure" = script ] || how=$(grep -aE -m 1 -e "$SANITIZER_REPORT${watched:+|$CRASH_SIGNALS}" "$log")
    if [ -z "$how" ] && [ "$status" -gt 128 ] && [ "$status" -le 192 ]; then
        how="killed by SIG$(kill -l "$status")"
    elif [ -z "$how" ] && [ "$failure" != script ] && [ "$status$watched" != 0 ]; then
        how=$(grep -aE -m 1 -e "$RUNTIME_REPORT" "$log")
    fi
}

# Runs the test's file until it fails, or has had all its runs.
run_all() {
    left=$runs how=''
    while [ "$left" -gt 0 ] && [ -z "$how" ]; do
        run_once "$folder/$file" "$@"
        judge
        left=$((left - 1))
    done
}

# Whether the program read the file. A fix may refuse it by its size alone, so others are tried.
reads_input() {
    was_read "$input" && return
    for size in 1 64 4096; do
        cp "$folder/$file" "$scratch/other" && chmod u+w "$scratch/other" && truncate -s $size "$scratch/other"
        run_once "$scratch/other" "$@"
        was_read "$input" && return
    done
    false
}

# Lists the target's own files: those that the command names, and those that the last run loaded.
list_build() {
    {
        printf '%s\n' "$program" "$@" | tr : '\n'
        cat "$scratch"/out/loaded.* | grep -aoP '(calling init|initialize program): \K.*' |
            grep -vP '^(/usr)?/(s?bin|lib\w*)/(?!.*san[.-])'
    } | while IFS= read -r path; do
        [ -f "$path" ] || path=$(command -v -- "$path") || continue
        realpath -- "$path"
    done
}

# Whether one of the files that standard input lists matches the pattern $1.
any_has() {
    while IFS= read -r path; do
        LC_ALL=C grep -qaP -e "$1" "$path" && echo "$path"
    done | grep -q .
}

# Lists the UBSan handlers that the build's own code calls. GCC imports only those. Clang links them all,
# so there it takes objdump to find the calls.
list_handlers() {
    grep -v 'san\.so[^/]*$' | while IFS= read -r path; do
        if echo "$path" | any_has '\x00libubsan\.so'; then cat "$path"; else objdump -d "$path" | grep -P '\t(call|bl)'; fi
    done | LC_ALL=C grep -aoP '__ubsan_handle_\K\w+?(?=(_abort)?\b)'
}

# Whether the build has the checker that saw the bug: in the module of the crash, if that is there.
has_checker() {
    { grep -F -e "/${checker_module:-/}" "$build" || cat "$build"; } >"$scratch/checked"
    [ "$ubsan_flags" ] || { any_has "$checker_mark" <"$scratch/checked"; return; }
    any_has "-fsanitize$ubsan_flags" <"$scratch/checked" && ! any_has "-fno-sanitize$ubsan_flags" <"$scratch/checked" && return
    # Where other checks call the same handlers, recorded flags count for more than a call.
    [ -z "$ubsan_shared" ] || ! has_flags || return
    any_has "$checker_mark" <"$scratch/checked" && list_handlers <"$scratch/checked" | grep -qE "^$ubsan_handlers"
}

has_flags() {
    grep -v 'san\.so[^/]*$' "$build" | any_has ' -fsanitize='
}

# Whether the line of source $1 is the one that crashed.
is_statement() {
    [ "$(printf %s "$1" | tr -d '[:space:]' | sha256sum)" = "$statement  -" ]
}

# Whether a fix has removed the last operation that UBSan's check applies to. The build must call all
# the other handlers that the faulty one did, and have no code from the line that crashed.
lost_its_operations() {
    [ "$ubsan_flags" ] && [ "$statement" ] && ! has_flags || return
    list_handlers <"$build" >"$scratch/handlers"
    echo "$ubsan_earlier" | tr ' ' '\n' | grep -vE "^($ubsan_handlers|$)" >"$scratch/others" || return
    ! grep -qvxFf "$scratch/handlers" "$scratch/others" || return
    while IFS= read -r module; do
        objdump -dl "$module" | grep -oP '^/.*:\d+(?= \(disc|$)' | grep -F -e "/$source:" | sort -u | while IFS= read -r place; do
            path=${place%:*}
            [ -f "$path" ] && [ ! "$path" -nt "$module" ] && ! is_statement "$(tail -n "+${place##*:}" "$path" | head -n 1)"
            echo $?
        done
    done <"$build" | all_passed
}

# Whether standard input has an exit status, and each is 0.
all_passed() {
    [ "$(sort -u)" = 0 ]
}

# Whether the source file $1 has an `assert` that only NDEBUG could leave out. A macro may hide one, so the line
# that crashed counts too.
has_assert() {
    case $1 in *.h | *.hpp) depth=-1 ;; *) depth=0 ;; esac
    grep -aoP '^\s*#\s*\K(if|endif)|^[^/"]*\b\Kassert(?=\s*\()|^(?!\s*#).*\(.*' "$1" | while read -r word; do
        case $word in
            if) depth=$((depth + 1)) ;;
            endif) depth=$((depth - 1)) ;;
            *) [ $depth -gt 0 ] || { [ "$word" != assert ] && ! is_statement "$word"; } || echo found ;;
        esac
    done | grep -q .
}

# Whether a file of the build was written no earlier than the source file $1.
is_built() {
    while IFS= read -r module; do [ "$1" -nt "$module" ] || return 0; done <"$build"
    false
}

# Whether a fix has removed the last `assert` of the crash's source file, so that the build needs none. If it
# has no file of that name, those that have the crash's function stand in.
lost_its_asserts() {
    [ "$checker" = assert ] || return
    while IFS= read -r path; do cat "$path"; done <"$build" |
        LC_ALL=C grep -aoP '[\w.+-]+\.(c|cc|cpp|cxx|h|hpp)(?=\x00)' | sort -u >"$scratch/names"
    wanted=$function
    ! grep -qxF -e "$source" "$scratch/names" || { wanted='' && echo "$source" >"$scratch/names"; }
    set --
    while IFS= read -r path; do set -- "$@" --include="$path"; done <"$scratch/names"
    [ $# -gt 0 ] || return
    { grep -rlF "$@" -e "$wanted" "$(dirname -- "$program")" || grep -rlF "$@" -e "$wanted" "$top"; } | while IFS= read -r path; do
        is_built "$path" && ! has_assert "$path"
        echo $?
    done | all_passed
}

# Prints the words of the arguments, one to a line. A path may stand in a list, or after an option's `=`.
list_words() {
    printf '%s\n' "$@" | tr ':= ' '\n'
}

# Whether these arguments differ from the recorded ones only in where the build is.
are_recorded() {
    list_words "$@" >"$scratch/given"
    eval "list_words $arguments" | paste - "$scratch/given" | tr '\t' : | while IFS=: read -r old new; do
        [ "$old" = "$new" ] || case $old:$new in
            -* | :*) false ;;
            *.py | *.js | *.mjs | *.cjs | *.jar | *.class | *.so | *.sh) [ -e "$new" ] ;;
            *) [ -x "$new" ] || { [ -e "$new" ] && [ "${old##*/}" = "${new##*/}" ]; } ;;
        esac
        echo $?
    done | all_passed
}

# Whether the build has a name from the crash's frames. If those have none, it must at least be more
# than one of the system's tools.
is_same_program() {
    if [ "$program_mark" ]; then any_has "$program_mark" <"$build"; else grep -qvE '^(/usr)?/(s?bin|lib)' "$build"; fi
}

# After the test's file has passed, ends the test unless it could have failed.
require_evidence() {
    [ -z "$doubt" ] || untested "$doubt"
    list_build "$@" >"$build"
    are_recorded "$@" || untested "the bug was found with the arguments $arguments; if the program now takes others, change case.sh"
    for variable in $value_digests; do
        digest=${variable#*:} variable=${variable%:*}
        [ "$(printenv "$variable" | head -c -1 | { printf %s= "$variable" && cat; } | sha256sum | cut -c 1-3)" = "$digest" ] ||
            untested "$variable has another value than when the bug was found; if that does not matter, take it out of value_digests in case.sh"
    done
    [ -z "$checker" ] || has_checker || lost_its_operations || lost_its_asserts ||
        untested "only $checker shows this bug, and this build lacks it$([ -z "$ubsan_flags" ] || command -v objdump >/dev/null || echo ', as far as can be told without objdump')"
    for variable in ASAN_OPTIONS HWASAN_OPTIONS LSAN_OPTIONS MSAN_OPTIONS TSAN_OPTIONS UBSAN_OPTIONS; do
        case "$checker $variables " in *" $variable "*) continue ;; *anitizer\ *) ;; *) break ;; esac
        ! printenv $variable | grep -qE -e "$WEAKENING" || untested "$variable has an option that can hide the bug"
    done
    for path in $needs; do
        [ -e "$path" ] || untested "the program had $path in its working directory, and $PWD has none"
    done
    reads_input "$@" || untested "the program never read the file; it ended with status $ending${last_line:+ ($last_line)}"
    [ -z "$program_name" ] || [ "${program##*/}" = "$program_name" ] || is_same_program ||
        untested "the program is not called $program_name, and has no function or source file of the crash"
}

# Runs the test in `folder`, with these arguments or else its own. Exits as this script does.
run_case() (
    failure=crash runs=1 seconds=10 failing_status=none setup='' memory_kib='' stack_kib='' aslr='' input_path=''
    directory='' variables='' flaky='' hidden='' watched='' sanitized='' sanitizer_defaults='' needs='' doubt=''
    program_name='' program_mark='' faulty_digest='' checker='' checker_module='' source='' function='' statement=''
    value_digests='' ubsan_flags='' ubsan_handlers='' ubsan_shared='' ubsan_earlier=''
    # shellcheck source=/dev/null
    . "$folder/case.sh" 2>&3
    [ $# -gt 0 ] || eval "set -- $arguments"
    [ -f "$folder/$file" ] || untested "$folder/$file is missing; a file that was not blanked is committed only with git add -f"
    for variable in $variables; do
        printenv "$variable" >/dev/null || untested "set $variable to the value that it had when the bug was found"
    done
    [ -z "$directory" ] || CDPATH='' cd -- "$directory" || untested "the program works in $directory, which is missing"
    input=${input_path:-$scratch/in/$name}
    if [ "$input_path" ]; then
        [ ! -e "$input_path" ] || untested "the program reads $input_path, which would be replaced; move it away"
        trap 'rm -f "$input_path"' EXIT
    fi

    run_all "$@"
    ending=$status last_line=$(tail -n 1 "$log" | tr -d '[:cntrl:]' | cut -c 1-100)
    [ "$how" ] || require_evidence "$@"
    # Only a debugger sees a crash in a child process, or one that a handler turns into an exit.
    if [ -z "$how" ] && [ "$failure" = crash ] && [ "$with_gdb$hidden" ]; then
        command -v gdb >/dev/null || untested "it takes GDB to see this crash"
        watched=yes
        [ "$flaky" ] || runs=1
        run_all "$@"
        [ "$how" ] || reads_input "$@" || untested "GDB cannot run the program: $(tail -n 3 "$log")"
    fi
    if [ "$how" ]; then
        printf 'FAIL  %s  %s\n      %s\n' "${folder##*/}" "$title" "$(printf %s "$how" | tr -d '[:cntrl:]')"
        exit 1
    fi
    [ -z "$faulty_digest" ] || [ "$(sha256sum <"$program")" != "$faulty_digest  -" ] ||
        untested "this is the very build that crashed, so something else has changed"
    printf 'ok    %s  %s\n' "${folder##*/}" "$title"
    [ "$ending" = 0 ] || printf '      exit status %s  %s\n' "$ending" "$last_line"
)

with_gdb=''
[ "${1-}" != --gdb ] || { with_gdb=yes && shift; }
case ${1:--} in -*) stop "usage: run.sh [--gdb] PROGRAM [ARGS...]" ;; esac
program=$(command -v "$1")
{ [ -f "$program" ] && [ -x "$program" ]; } || stop "$1 is not a program"
case $program in /*) ;; *) program=$PWD/$program ;; esac
shift
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
[ ! -e "$here/.unfinished" ] || stop "the last export into $here did not finish, so tests may be missing; export again"
for temporary in "${TMPDIR:-/tmp}" /dev/shm ''; do
    [ "$temporary" ] || stop "cannot see whether a file is read; set TMPDIR to a folder that is not mounted with noatime"
    shows_reads "$temporary" && break
done
scratch=$(mktemp -d -p "$temporary") && scratch=$(realpath "$scratch") || exit 2
trap 'chmod -R u+rwx "$scratch"; rm -rf "$scratch"' EXIT
trap 'exit 2' HUP INT TERM
can_fix_addresses=$(setarch "$(uname -m)" -R echo yes 2>/dev/null)
top=$PWD log=$scratch/log build=$scratch/build all=0 failed=0 skipped=0

for folder in "$here"/*; do
    [ -f "$folder/case.sh" ] || continue
    all=$((all + 1))
    # The shell's own messages about a program that dies go nowhere; ours go to descriptor 3.
    run_case "$@" 3>&2 2>/dev/null
    case $? in
        0) ;;
        1) failed=$((failed + 1)) ;;
        *) skipped=$((skipped + 1)) ;;
    esac
done
[ "$all" -gt 0 ] || stop "there are no tests in $here"
[ "$skipped" = 0 ] || note=", and $skipped could not be tested"
echo "$failed of $all failed${note-}"
[ "$failed" = 0 ] || exit 1
[ "$skipped" = 0 ] || exit 2
