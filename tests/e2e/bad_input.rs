//! Each mistake gets its own message, and loses nothing.

use std::fs;
use std::net::TcpListener;

use crate::support::{Case, Finished, Running, Sandbox};

/// A sandbox with a case's files as `seed` and `crash`, its program as `reader`, and an old `out`.
fn desk() -> Sandbox {
    let (sandbox, case) = (Sandbox::new(), Case::named("threshold"));
    for (name, path) in [("seed", &case.seed), ("crash", &case.crash)] {
        fs::copy(path, sandbox.path(name)).unwrap();
    }
    std::os::unix::fs::symlink(&case.program, sandbox.path("reader")).unwrap();
    sandbox.write("out", "precious");
    sandbox
}

fn run(sandbox: &Sandbox, line: &str) -> Finished {
    let finished = sandbox.run(shlex::split(line).unwrap());
    assert_eq!(sandbox.read("out"), b"precious");
    assert!(sandbox.list("tmp").is_empty());
    assert_eq!(finished.stdout, "");
    finished
}

#[test]
fn a_program_that_cannot_run_is_named() {
    let sandbox = desk();
    let with = |program| {
        run(
            &sandbox,
            &format!("minimize --seed seed --crash crash -o out -- {program}"),
        )
    };
    with("./gone @@")
        .exited(1)
        .said(&["./gone", "does not exist"]);
    with("no-such-reader @@")
        .exited(1)
        .said(&["no-such-reader", "PATH"]);
    with("./seed @@")
        .exited(1)
        .said(&["not executable", "chmod +x"]);
    run(&sandbox, "minimize --seed seed --crash crash ./reader @@")
        .exited(2)
        .said(&["after `--`"]);
    with("").exited(2).said(&["no program was given"]);
    assert!(sandbox.sessions().is_empty());
}

#[test]
fn a_missing_gdb_says_how_to_get_one() {
    let sandbox = desk();
    let mut command = sandbox.command([
        "minimize", "--seed", "seed", "--crash", "crash", "--", "./reader", "@@",
    ]);
    Running::new(command.env("PATH", "/nonexistent"))
        .wait()
        .exited(1)
        .said(&["GDB was not found", "install"]);
}

#[test]
fn unusable_files_are_named() {
    let sandbox = desk();
    sandbox.write("empty", "");
    let with = |files| run(&sandbox, &format!("minimize {files} -o out -- ./reader @@")).exited(1);
    with("--seed gone --crash crash").said(&["seed", "gone", "No such file"]);
    with("--seed seed --crash gone").said(&["crash file", "gone", "No such file"]);
    with("--seed seed --crash empty").said(&["crash file", "is empty"]);
    with("--seed crash --crash crash").said(&["identical"]);
    assert!(sandbox.sessions().is_empty());
}

#[test]
fn a_file_that_does_not_crash_shows_what_it_does_instead() {
    let sandbox = desk();
    let line = r#"minimize --seed seed --crash crash -o out -- sh -c 'printf "bad \033[2J magic"; exit 7' sh @@"#;
    let stderr = run(&sandbox, line)
        .exited(1)
        .said(&["does not crash", "status 7", "magic"])
        .stderr;
    assert!(
        !stderr.contains('\x1b'),
        "the target's output must not steer the terminal"
    );

    let by_hand = stderr.lines().last().unwrap();
    let tried = Running::new(sandbox.program("sh").args(["-c", by_hand]))
        .wait()
        .exited(7);
    assert_eq!(tried.stdout, "bad \x1b[2J magic");
}

#[test]
fn common_slips_get_the_advice_that_fits() {
    let sandbox = desk();
    let with = |rest| run(&sandbox, &format!("minimize -o out {rest}"));
    with("--seed seed --crash crash -- ./reader ./crash")
        .exited(2)
        .said(&["put @@ in its place"]);
    with("--seed crash --crash seed -- ./reader @@")
        .exited(1)
        .said(&["swapped"]);
    with("--seed seed --crash crash -- false @@")
        .exited(1)
        .said(&["--fail-on-exit 1"]);
}

#[test]
fn a_seed_that_gives_the_same_crash_is_refused() {
    let sandbox = desk();
    fs::copy(Case::named("threshold").best, sandbox.path("seed")).unwrap();
    run(
        &sandbox,
        "minimize --seed seed --crash crash -o out -- ./reader @@",
    )
    .exited(1)
    .said(&["seed gives the same crash"]);
}

#[test]
fn with_no_seed_a_program_that_fails_on_an_empty_file_is_refused() {
    let line = "minimize --crash crash -o out --fail-on-exit 1 -- false @@";
    run(&desk(), line)
        .exited(1)
        .said(&["an empty file gives the same crash"]);
}

#[test]
fn a_report_may_not_take_the_results_place_under_any_name() {
    let sandbox = desk();
    std::os::unix::fs::symlink(".", sandbox.path("here")).unwrap();
    for report in ["out", "./out", "here/out"] {
        let line =
            format!("minimize --seed seed --crash crash -o out --report {report} -- ./reader @@");
        run(&sandbox, &line).exited(2).said(&["the same file"]);
    }
}

#[test]
fn commands_that_run_side_by_side_choose_different_outputs() {
    let sandbox = desk();
    let line = "minimize --seed seed --crash crash --json -- ./reader @@";
    let running = [(); 3].map(|()| sandbox.start(line.split(' ')));
    let mut outputs = running.map(|it| it.wait().exited(0).json()["output"].to_string());
    outputs.sort();
    assert_eq!(
        outputs,
        [r#""crash.min""#, r#""crash.min2""#, r#""crash.min3""#]
    );
    let is_hidden =
        |path: &std::path::PathBuf| path.file_name().unwrap().to_str().unwrap().starts_with('.');
    assert!(!sandbox.list("").iter().any(is_hidden));
}

#[test]
fn an_output_that_is_an_input_is_refused_under_any_name() {
    let sandbox = desk();
    let before = (sandbox.read("seed"), sandbox.read("crash"));
    fs::hard_link(sandbox.path("seed"), sandbox.path("twin")).unwrap();
    for (flags, role) in [
        ("-o ./crash", "crash file"),
        ("-o twin", "seed"),
        ("-o reader", "program"),
        ("--report crash", "crash file"),
    ] {
        let line = format!("minimize --seed seed --crash crash {flags} -- ./reader @@");
        run(&sandbox, &line)
            .exited(2)
            .said(&[&format!("is the {role}")]);
    }
    run(
        &sandbox,
        "open --no-browser --seed seed --crash crash -o seed -- ./reader @@",
    )
    .exited(2);
    assert_eq!((sandbox.read("seed"), sandbox.read("crash")), before);
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_search() {
    let sandbox = desk();
    for out in ["gone/out", "tmp", "new/"] {
        run(
            &sandbox,
            &format!("minimize --seed seed --crash crash -o {out} -- ./reader @@"),
        )
        .exited(1)
        .said(&["cannot write", out]);
    }
    assert!(sandbox.sessions().is_empty());
}

#[test]
fn the_input_path_may_be_the_crash_file_but_not_the_output() {
    let sandbox = desk();
    let crash = sandbox.read("crash");
    let line = "minimize --seed seed --crash crash --input-path crash -o result -- ./reader crash";
    sandbox.run(line.split(' ')).exited(0);
    assert_eq!(sandbox.read("crash"), crash);
    let line = "minimize --seed seed --crash crash --input-path fixed -o ./fixed -- ./reader fixed";
    run(&sandbox, line).exited(2).said(&["is the --input-path"]);
}

#[test]
fn a_port_in_use_is_named() {
    let (sandbox, taken) = (desk(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    let line =
        format!("open --no-browser --port {port} --seed seed --crash crash -o out -- ./reader @@");
    run(&sandbox, &line)
        .exited(1)
        .said(&[&format!("port {port} is in use"), "--port"]);
    assert!(sandbox.sessions().is_empty());
}

#[test]
fn options_out_of_range_are_wrong_usage() {
    let sandbox = desk();
    for flags in [
        "--confidence 1",
        "--confidence nan",
        "--jobs 0",
        "--max-runs 0",
        "--max-time soon",
        "--strategy best",
    ] {
        let finished = run(
            &sandbox,
            &format!("minimize --seed seed --crash crash {flags} -- ./reader @@"),
        );
        finished.exited(2).said(&[flags.split(' ').next().unwrap()]);
    }
    run(&sandbox, "minimize -- ./reader @@")
        .exited(2)
        .said(&["--crash"]);
}
