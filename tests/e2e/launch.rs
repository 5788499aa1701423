//! The target gets what the user gave it, and nothing that it does spoils the next run.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use clap::Parser;
use unflip_target::exec::TargetOptions;

use crate::planted::{
    ENGINES, Outcomes, build, faults, hash, hash_arguments, hash_in_both, minimize, script,
};
use crate::support::{Running, Sandbox, assert_contains};

/// `left` crashes the program `faults`; reverting the first bit gives a word that does not.
const SEED: &str = "meft 0000";
const CRASH: &str = "left 7777";
const RESULT: &[u8] = b"left 0000";

fn awkward_arguments() -> Vec<OsString> {
    let plain = [
        "two words",
        "it's \"quoted\"",
        "$HOME `id` \\",
        "",
        "*",
        "-x",
        "line\nbreak\n",
        "\x1b[2J",
        "a;b&",
    ];
    plain
        .map(OsString::from)
        .into_iter()
        .chain([OsString::from_vec(b"caf\xe9 \xff".into())])
        .collect()
}

/// A wrapper that records how it was started, and then runs `faults` on its first argument.
fn recorder(sandbox: &Sandbox, record: &str) -> std::path::PathBuf {
    let body = format!(
        "input=$1; shift; {{ {record}; }} > '{}'; exec {} \"$input\"",
        sandbox.path("record").display(),
        faults().display()
    );
    script(sandbox, "odd $dir/it's a wrapper", &body)
}

#[test]
fn arguments_arrive_byte_for_byte_in_runs_and_in_the_printed_command() {
    let sandbox = Sandbox::new();
    let wrapper = recorder(&sandbox, r#"printf '%s\0' "$@" "$ODD""#);
    let arguments = awkward_arguments();
    let expected: Vec<u8> = (arguments.iter().cloned().chain(["a 'b' $c".into()]))
        .flat_map(|word| word.into_vec().into_iter().chain([0]))
        .collect();
    for engine in ENGINES {
        let mut command = sandbox.command(hash_arguments(
            &sandbox,
            &wrapper,
            &[engine, "--env=ODD=a 'b' $c"],
            &["left"],
        ));
        let seen = Outcomes::parse(Running::new(command.args(&arguments)).wait());
        assert_eq!(sandbox.read("record"), expected, "{engine}");

        sandbox.write("record", "");
        assert_contains(&reproduce(&sandbox, &seen, "left"), "in from_left");
        assert_eq!(
            sandbox.read("record"),
            expected,
            "{}",
            seen.of("left")["reproduce"]
        );
    }
}

/// Pastes the command that reproduces a crash, and returns what GDB prints.
fn reproduce(sandbox: &Sandbox, seen: &Outcomes, input: &str) -> String {
    let command = seen.of(input)["reproduce"].as_str().unwrap();
    assert!(!command.contains('\x1b'), "{command:?}");
    Running::new(
        sandbox
            .program("sh")
            .args(["-c", command])
            .env("SHELL", "/bin/sh"),
    )
    .wait()
    .stdout
}

#[test]
fn the_printed_command_reproduces_each_kind_of_crash_under_gdb() {
    let sandbox = Sandbox::new();
    let pipeline = script(
        &sandbox,
        "pipeline",
        &format!("/bin/true; cat \"$1\" | {}; echo done", faults().display()),
    );
    let targets = [
        (pipeline, "--aslr", "left", "in from_left"),
        (faults(), "--cwd=/", "recovers-then-crashes", "in from_left"),
        (
            faults(),
            "--engine=gdb",
            "recovers-then-aborts",
            "in free_node",
        ),
        (faults(), "--cwd=/", "pipe-then-crashes", "in from_left"),
        (
            build("panics.rs", "rustc --edition=2021 -g"),
            "--cwd=/",
            "caught-then-index",
            "in panics::look_up",
        ),
        (
            build("sanitized.c", "gcc -g -w -fsanitize=undefined"),
            "--cwd=/",
            "shift",
            "in misbehave",
        ),
        (
            build("panics.rs", "rustc --edition=2021 -g"),
            "--cwd=/",
            "index",
            "in panics::look_up",
        ),
        (
            build("panics.rs", "rustc --edition=2021 -O -Cstrip=debuginfo"),
            "--cwd=/",
            "index",
            "in panics::look_up",
        ),
        (
            build("panics.rs", "rustc --edition=2021 -O -Cstrip=symbols"),
            "--cwd=/",
            "index",
            "in _Unwind_RaiseException",
        ),
        (
            build("unruly.c", "gcc -g"),
            "--memory-limit=64M",
            "greedy",
            "in main",
        ),
    ];
    for (program, flag, input, frame) in targets {
        let seen = Outcomes::parse(sandbox.run(hash_arguments(
            &sandbox,
            &program,
            &[flag, "--env=A=b c"],
            &[input],
        )));
        assert_contains(&reproduce(&sandbox, &seen, input), frame);
    }
}

#[test]
fn a_crash_is_explained_alike_by_both_engines() {
    for engine in ENGINES {
        let seen = hash(&faults(), &[engine], &["at 64", "at 128"]);
        let crash = seen.of("at 128");
        assert_eq!(
            [&crash["signal"], &crash["fault_address"]],
            ["SIGSEGV", "0x80"]
        );
        assert_eq!(crash["instruction"], "mov DWORD PTR [rax],0x1");
        assert_eq!(
            crash["registers"][0],
            serde_json::json!({"name": "rax", "value": "0x80"})
        );
        assert_eq!(crash["registers"].as_array().unwrap().len(), 18);
        assert_eq!(crash["backtrace"][1]["function"], "main");
        assert!(Path::new(crash["backtrace"][0]["file"].as_str().unwrap()).is_file());
    }
}

#[test]
fn the_target_keeps_the_users_folder_environment_and_file_name() {
    let sandbox = Sandbox::new();
    let wrapper = recorder(
        &sandbox,
        r#"echo "$(pwd -P)|$KEPT|$SET|${LINES-none}|$SHELL|${input##*/}|$(cat)""#,
    );
    sandbox.write("work/here", "");
    sandbox.write("a b.tar.gz", "left");
    let here = sandbox.path("").canonicalize().unwrap();
    for engine in ENGINES {
        for (flags, folder) in [
            (&[][..], here.clone()),
            (&["--cwd=work"], here.join("work")),
        ] {
            let mut command = sandbox.command(["hash", "a b.tar.gz", engine, "--env=SET=new"]);
            command.args(flags).arg("--").arg(&wrapper).arg("@@");
            command
                .envs([("KEPT", "old"), ("SET", "old"), ("SHELL", "/bin/false")])
                .env_remove("LINES");
            assert_contains(
                &Running::new(&mut command).wait().exited(0).stdout,
                "from_left",
            );
            let record = String::from_utf8(sandbox.read("record")).unwrap();
            assert_eq!(
                record,
                format!("{}|old|new|none|/bin/false|a b.tar.gz|\n", folder.display())
            );
        }
    }
}

#[test]
fn the_candidate_can_be_standard_input_or_part_of_an_argument() {
    let sandbox = Sandbox::new();
    let wrapper = script(
        &sandbox,
        "option",
        &format!("exec {} \"${{1#--file=}}\"", faults().display()),
    );
    for engine in ENGINES {
        for target in [
            &[faults().to_str().unwrap()][..],
            &[wrapper.to_str().unwrap(), "--file=@@"],
        ] {
            sandbox.write("left", "left");
            let finished = sandbox.run([&["hash", "left", engine, "--"], target].concat());
            assert_contains(&finished.exited(0).stdout, "from_left");
        }
    }
}

#[test]
fn a_fixed_input_path_is_borrowed_and_given_back() {
    let (sandbox, program) = (Sandbox::new(), faults());
    sandbox.write("conf/fixed.ini", "the user's own");
    let rest = [
        "--cwd=conf",
        "--input-path=fixed.ini",
        "--jobs=3",
        "--",
        program.to_str().unwrap(),
        "fixed.ini",
    ];
    for engine in ENGINES {
        minimize(&sandbox, SEED, CRASH, &[&[engine], &rest[..]].concat()).exited(0);
        assert_eq!(sandbox.read("out"), RESULT);
        assert_eq!(sandbox.read("conf/fixed.ini"), b"the user's own");
        assert_eq!(sandbox.list("conf").len(), 1);
    }

    sandbox.write("conf/fixed.ini.unflip-saved", "saved earlier");
    minimize(&sandbox, SEED, CRASH, &rest)
        .exited(1)
        .said(&["fixed.ini.unflip-saved", "move it back"]);
    assert_eq!(sandbox.list("conf").len(), 2);
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_target_may_rewrite_or_delete_its_input_or_litter_beside_it() {
    let vandals = [
        r#"printf right | dd of="$1" conv=notrunc 2>/dev/null"#,
        r#"rm "$1""#,
        r#"echo right > "$1.new"; mv "$1.new" "$1""#,
        r#"rm -r "${1%/*}""#,
        r#"mkdir "$1.out" || exit 1"#,
        r#"chmod 0 "$1""#,
    ];
    for (vandal, engine) in vandals
        .iter()
        .flat_map(|it| ENGINES.map(|engine| (it, engine)))
    {
        let sandbox = Sandbox::new();
        let body = format!(
            "text=$(cat \"$1\"); {vandal}; echo \"$text\" | {}",
            faults().display()
        );
        script(&sandbox, "vandal", &body);
        minimize(&sandbox, SEED, CRASH, &[engine, "--", "./vandal", "@@"]).exited(0);
        assert_eq!(sandbox.read("out"), RESULT, "{vandal}");
        assert_eq!(sandbox.read("crash.txt"), CRASH.as_bytes());
    }
}

#[test]
fn a_crash_behind_wrappers_has_the_same_hash_every_time() {
    let sandbox = Sandbox::new();
    let inner = script(
        &sandbox,
        "inner",
        &format!("exec env A=1 {} \"$@\"", faults().display()),
    );
    let outer = script(
        &sandbox,
        "outer",
        &format!("dirname \"$0\"; ({} \"$@\"; true) | cat", inner.display()),
    );
    let direct = hash(&faults(), &[], &["left", "width"]);
    for wrapper in [inner, outer] {
        direct.assert_agrees_with(&hash_in_both(&wrapper, &[], &["left", "width"]));
    }
}

#[test]
fn a_memory_limit_makes_allocation_fail() {
    let program = build("unruly.c", "gcc -g");
    assert_eq!(
        hash(&program, &[], &["greedy"]).exit_status("greedy"),
        Some(0)
    );
    assert_eq!(
        hash_in_both(&program, &["--memory-limit=64M"], &["greedy"]).kind("greedy"),
        "SIGABRT"
    );
}

#[test]
fn a_target_that_cannot_start_is_named_with_the_remedy() {
    let sandbox = Sandbox::new();
    std::fs::write(script(&sandbox, "bare", ""), "echo no first line").unwrap();
    std::fs::write(script(&sandbox, "orphan", ""), "#!/no/such/shell\n").unwrap();
    let refusals = [
        (&["--", "./bare"][..], "start it with a `#!` line"),
        (
            &["--", "./orphan"],
            "needs the interpreter \"/no/such/shell\"",
        ),
        (&["--cwd=nowhere", "--", "true"], "give --cwd a folder"),
        (&["--cwd=bare", "--", "true"], "give --cwd a folder"),
        (&["--input-path=tmp", "--", "true"], "not a regular file"),
        (
            &["--input-path=no/such/file", "--", "true"],
            "check that its folder is writable",
        ),
    ];
    for (rest, remedy) in refusals {
        sandbox
            .run([&["hash", "bare"], rest].concat())
            .exited(1)
            .said(&[remedy]);
    }
    for flag in [
        "--env=NAME",
        "--env=1=2",
        "--timeout=0",
        "--timeout=nan",
        "--memory-limit=1K",
        "--frames=0",
        "--ignore-frame=(",
        "--fail-on-exit=256",
    ] {
        sandbox
            .run(["hash", "bare", flag, "--", "true"])
            .exited(2)
            .said(&["invalid value"]);
    }
    sandbox
        .run(["hash", "bare", "--script", "--fail-on-hang", "--", "true"])
        .exited(2);
}

#[test]
fn stored_options_parse_back_to_the_same() {
    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        options: TargetOptions,
    }
    let parse =
        |words: Vec<OsString>| Line::parse_from(["unflip".into()].into_iter().chain(words)).options;
    let flags = "--engine gdb --timeout 0.25 --cwd /tmp --env A=-b=c --input-path in --memory-limit 1G --aslr \
                 --snapshot --frames 7 --signature cert --ignore-frame a|b --ignore-frame c --fault-address";
    for failure in [
        "--fail-on-exit 3",
        "--fail-on-exit nonzero",
        "--fail-on-output -(x)",
        "--fail-on-hang",
    ] {
        let words = format!("{flags} {failure} -- /bin/sh");
        let options = parse(
            words
                .split_whitespace()
                .map(Into::into)
                .chain(awkward_arguments())
                .collect(),
        );
        assert_eq!(parse(options.to_args()), options);
    }
    let stored = parse(TargetOptions::for_command(vec!["sh".into()]).to_args());
    assert_eq!(stored.cwd, std::env::current_dir().ok());
    assert!(Path::new(&stored.command[0]).is_absolute());
}
