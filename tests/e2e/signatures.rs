//! One bug has one signature, and two bugs have two.

use std::fs;
use std::process::Command;

use crate::planted::{Outcomes, build, faults, hash, hash_arguments, hash_in_both};
use crate::support::{Case, Running, Sandbox, assert_contains};

#[test]
fn a_signature_is_the_signal_and_the_targets_own_frames() {
    let inputs = [
        "left",
        "right",
        "width",
        "height",
        "free-node",
        "free-list",
        "free-twice",
        "divide",
        "trap",
    ];
    let seen = hash_in_both(&faults(), &[], &inputs);
    seen.assert_distinct(&inputs);
    assert_eq!(seen.functions("left"), ["store", "from_left", "main"]);
    assert_eq!(seen.functions("width"), ["check", "main"]);
    assert_eq!(seen.functions("free-node"), ["free_node", "main"]);
    assert_eq!(seen.functions("free-twice"), ["free_twice", "main"]);
    assert_eq!(
        ["left", "width", "divide", "trap"].map(|input| seen.kind(input)),
        ["SIGSEGV", "SIGABRT", "SIGFPE", "SIGTRAP"]
    );
}

#[test]
fn the_notes_literal_frames_cannot_tell_two_assertions_apart() {
    let seen = hash(
        &faults(),
        &["--signature=cert"],
        &["width", "height", "left", "right"],
    );
    seen.assert_same(&["width", "height"]);
    seen.assert_distinct(&["width", "left", "right"]);
    assert_eq!(seen.frames("width").len(), 5);
}

#[test]
fn fewer_frames_merge_the_callers_of_one_crash() {
    hash(&faults(), &["--frames=1"], &["left", "right"]).assert_same(&["left", "right"]);
}

#[test]
fn optimized_code_keeps_its_inlined_frames() {
    let seen = hash_in_both(
        &build("faults.c", "gcc -g -O2 -pthread"),
        &[],
        &["inlined", "width", "height"],
    );
    assert_eq!(seen.functions("inlined"), ["inlined", "inlines_it", "main"]);
    seen.assert_distinct(&["width", "height"]);
}

#[test]
fn stripped_programs_are_told_apart_by_module_and_offset() {
    for flags in ["-fPIE -pie", "-no-pie", "-static"] {
        let program = build("faults.c", &format!("gcc -O1 -s -pthread {flags}"));
        let inputs = ["left", "right", "width", "height"];
        let seen = hash_in_both(&program, &[], &inputs);
        seen.assert_distinct(&inputs);
        assert!(
            seen.frames("left")[0].starts_with("faults+0x"),
            "{:?}",
            seen.frames("left")
        );
    }
}

#[test]
fn code_without_unwind_tables_is_not_mistaken_for_a_known_stack() {
    let program = build(
        "faults.c",
        "gcc -g -pthread -fno-asynchronous-unwind-tables -fno-unwind-tables",
    );
    let seen = hash_in_both(&program, &[], &["left", "right"]);
    assert_eq!(seen.functions("left")[1], "from_left");
    assert_eq!(seen.functions("right")[1], "from_right");
}

#[test]
fn a_crash_in_the_c_library_or_through_null_names_its_caller() {
    let seen = hash_in_both(&faults(), &[], &["title", "name", "open", "close"]);
    assert_eq!(seen.functions("title"), ["strlen", "measure_title", "main"]);
    assert_eq!(seen.functions("open"), ["<wild>", "on_open", "main"]);
    seen.assert_distinct(&["title", "name", "open", "close"]);
}

#[test]
fn addresses_that_come_from_the_input_do_not_split_a_bug() {
    let seen = hash_in_both(&faults(), &[], &["smash 0", "smash 77", "jit 0", "jit 9"]);
    seen.assert_same(&["smash 0", "smash 77"]);
    seen.assert_same(&["jit 0", "jit 9"]);
    assert_eq!(seen.frames("smash 0"), ["<wild>"]);
    assert_eq!(
        seen.functions("jit 0"),
        ["<jit>", "run_generated_code", "main"]
    );
}

#[test]
fn stack_exhaustion_is_named_by_its_cycle() {
    let pings = [
        "ping 0",
        "ping 1",
        "ping 2",
        "ping 3",
        "ping 5",
        "thread-ping",
    ];
    let seen = hash_in_both(&faults(), &[], &[&pings[..], &["spiral"]].concat());
    seen.assert_same(&pings);
    assert_eq!(seen.functions("ping 0"), ["ping", "pong"]);
    assert_eq!(seen.functions("spiral"), ["spiral"]);
}

#[test]
fn crashes_in_threads_handlers_and_children_are_found() {
    let seen = hash_in_both(
        &faults(),
        &[],
        &["thread", "handler", "timer 0", "timer 1", "child"],
    );
    assert_eq!(
        seen.functions("thread")[..3],
        ["store", "from_left", "in_thread"]
    );
    assert_eq!(
        seen.functions("child"),
        ["store", "from_left", "crash_in_child", "main"]
    );
    assert_eq!(
        seen.functions("handler")[..2],
        ["store", "crash_in_handler"]
    );
    assert_eq!(seen.functions("handler").last(), Some(&"main"));
    seen.assert_same(&["timer 0", "timer 1"]);
}

#[test]
fn a_handled_signal_counts_only_if_the_process_dies_of_it() {
    let deaths = [
        "left",
        "exits-in-handler",
        "aborts-in-handler",
        "raises-again",
        "recovers-then-crashes",
    ];
    let seen = hash_in_both(
        &faults(),
        &[],
        &[&deaths[..], &["recovers", "pipe", "terminate"]].concat(),
    );
    seen.assert_same(&deaths);
    assert_eq!(
        ["recovers", "pipe", "terminate"].map(|input| seen.exit_status(input)),
        [7, 0, 143].map(Some)
    );
}

#[test]
fn cpp_names_are_demangled_and_uncaught_exceptions_differ() {
    let crashes = [
        "method",
        "range",
        "logic",
        "logic-too",
        "rethrown-range",
        "rethrown-logic",
    ];
    let seen = hash_in_both(
        &build("exceptions.cpp", "g++ -g"),
        &[],
        &[&crashes[..], &["caught"]].concat(),
    );
    seen.assert_distinct(&crashes);
    assert_eq!(seen.functions("method")[0], "shapes::Box<int>::open");
    assert_eq!(seen.functions("logic"), ["shapes::parse", "main"]);
    assert_eq!(seen.kind("range"), "uncaught std::out_of_range");
    assert_eq!(seen.exit_status("caught"), Some(0));
}

#[test]
fn cpp_bugs_stay_apart_behind_templates_handlers_and_rethrows() {
    let reads = ["read_head", "read_body"];
    let bugs = [
        ("map", ["set_width", "set_height"]),
        ("grow", ["grow_rows", "grow_columns"]),
        ("terminate", reads),
        ("again", reads),
        ("future", reads),
        ("noexcept", reads),
    ];
    let inputs = bugs.map(|(word, _)| [0, 1].map(|number| format!("{word} {number}")));
    let inputs: Vec<&str> = inputs.iter().flatten().map(String::as_str).collect();
    let seen = hash_in_both(&build("exceptions.cpp", "g++ -g"), &[], &inputs);
    seen.assert_distinct(&inputs);
    for (input, function) in inputs
        .iter()
        .zip(bugs.iter().flat_map(|(_, functions)| functions))
    {
        assert_contains(seen.culprit(input), function);
    }
}

#[test]
fn the_hash_is_the_same_with_randomized_addresses_and_from_another_folder() {
    let inputs = ["left", "width", "title", "thread", "jit", "ping"];
    let program = build("faults.c", "gcc -O1 -s -pthread -fPIE -pie");
    let elsewhere = Sandbox::new();
    let copy = elsewhere.path("faults");
    // A copy by another process, since a thread that forks meanwhile would hold the file busy.
    assert!(
        Command::new("cp")
            .args([&program, &copy])
            .status()
            .unwrap()
            .success()
    );
    hash(&program, &[], &inputs).assert_agrees_with(&hash(&copy, &["--aslr", "--cwd=/"], &inputs));
}

#[test]
fn the_hash_is_the_same_with_and_without_the_c_librarys_debug_symbols() {
    let inputs = ["width", "title", "thread", "handler", "free-twice"];
    let sandbox = Sandbox::new();
    sandbox.write("thread", "thread");
    let by_hand = sandbox
        .program("gdb")
        .args(["-nx", "-batch", "-ex", "run thread", "-ex", "bt"])
        .arg(faults())
        .output();
    // The symbols are installed, so they are there to be missed.
    assert_contains(
        &String::from_utf8_lossy(&by_hand.unwrap().stdout),
        "pthread_create.c",
    );

    let blind_gdb = r#"PATH=${PATH#*:} exec gdb -iex 'set debug-file-directory /dev/null' "$@""#;
    crate::planted::script(&sandbox, "bin/gdb", blind_gdb);
    let mut command = sandbox.command(hash_arguments(&sandbox, &faults(), &[], &inputs));
    command.env(
        "PATH",
        format!(
            "{}:{}",
            sandbox.path("bin").display(),
            std::env::var("PATH").unwrap()
        ),
    );
    Outcomes::parse(Running::new(&mut command).wait()).assert_agrees_with(&hash_in_both(
        &faults(),
        &[],
        &inputs,
    ));
}

#[test]
fn separate_debug_files_of_a_program_and_its_plugin_are_used() {
    let sandbox = Sandbox::new();
    let plugin = build("plugin.c", "gcc -g -shared -fPIC");
    let program = build("faults.c", "gcc -g -pthread -DPLUGIN=\"./plugin.so\"");
    for (built, name) in [(&plugin, "plugin.so"), (&program, "program")] {
        let split = r#"objcopy --only-keep-debug "$0" "$1.debug" && objcopy -S --add-gnu-debuglink="$1.debug" "$0" "$1""#;
        assert!(
            sandbox
                .program("sh")
                .args(["-c", split])
                .arg(built)
                .arg(name)
                .status()
                .unwrap()
                .success()
        );
    }
    let cwd = format!("--cwd={}", sandbox.path("").display());
    let frames = |seen: Outcomes| seen.frames("plugin").join(", ");
    let named = frames(hash_in_both(&sandbox.path("program"), &[&cwd], &["plugin"]));
    assert!(
        named.starts_with("plugin_store plugin.c:2, main faults.c:"),
        "{named}"
    );

    fs::remove_file(sandbox.path("program.debug")).unwrap();
    assert_contains(
        &frames(hash(&sandbox.path("program"), &[&cwd], &["plugin"])),
        "plugin.c:2, program+0x",
    );
}

#[test]
fn a_program_started_through_the_dynamic_linker_keeps_its_frames() {
    let sandbox = Sandbox::new();
    let body = format!(
        "exec /lib64/ld-linux-x86-64.so.2 {} \"$1\"",
        faults().display()
    );
    let inputs = ["left", "right", "width", "height"];
    let seen = hash_in_both(
        &crate::planted::script(&sandbox, "bundle", &body),
        &[],
        &inputs,
    );
    seen.assert_distinct(&inputs);
    assert_eq!(
        seen.functions("right")[..3],
        ["store", "from_right", "main"]
    );
}

#[test]
fn a_32_bit_program_falls_back_to_gdb() {
    let (sandbox, program) = (
        Sandbox::new(),
        build("i386.c", "gcc -g -m32 -static -nostdlib"),
    );
    let finished = sandbox
        .run(hash_arguments(&sandbox, &program, &[], &["any"]))
        .said(&["goes under GDB"]);
    assert_eq!(
        Outcomes::parse(finished).functions("any")[..2],
        ["store", "_start"]
    );
}

#[test]
fn both_engines_agree_on_every_case_and_its_best_result() {
    for case in Case::names()
        .iter()
        .filter(|name| !name.starts_with("flaky"))
        .map(|name| Case::named(name))
    {
        let files = [&case.crash, &case.best].map(|path| path.to_str().unwrap());
        let [traced, under_gdb] = crate::planted::ENGINES.map(|engine| {
            let head = ["hash", "--json", engine, files[0], files[1]].map(String::from);
            Outcomes::parse(Sandbox::new().run(head.into_iter().chain(case.target())))
        });
        traced.assert_agrees_with(&under_gdb);
        traced.assert_same(&files);
    }
}

#[test]
fn each_of_glibcs_heap_messages_at_one_call_is_a_crash_of_its_own() {
    let program = build("overflows.c", "gcc -g -w");
    let seen = hash_in_both(&program, &[], &["heap 65", "heap 0", "twice"]);
    assert_eq!(seen.frames("heap 0"), seen.frames("twice"));
    seen.assert_distinct(&["heap 65", "heap 0", "twice"]);
}

#[test]
fn an_overwritten_stack_protector_is_one_bug_however_far_the_overflow_reaches() {
    let program = build("overflows.c", "gcc -g -w -fstack-protector-all");
    let inputs = ["stack 26", "stack 41", "stack 64"];
    let seen = hash_in_both(&program, &[], &inputs);
    seen.assert_same(&inputs);
    assert_eq!(seen.functions("stack 26"), ["fill"]);
}
