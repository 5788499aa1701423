//! Whatever a target does, a run ends, and leaves nothing behind.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, geteuid, mkfifo};

use crate::planted::{
    ENGINES, Outcomes, assert_no_process_is_left, build, faults, hash, hash_arguments,
    hash_in_both, minimize, minimize_command, processes_of, script,
};
use crate::support::{Running, Sandbox, assert_contains, wait_for};

/// The two engines, and the untraced runs of an interestingness script.
const WAYS_TO_RUN: [&str; 3] = [ENGINES[0], ENGINES[1], "--script"];

fn unruly() -> PathBuf {
    build("unruly.c", "gcc -g")
}

#[track_caller]
fn assert_nothing_left(sandbox: &Sandbox) {
    assert_no_process_is_left(sandbox);
    assert_eq!(sandbox.list("tmp"), [] as [PathBuf; 0]);
}

#[test]
fn targets_that_never_end_time_out_and_leave_nothing() {
    let inputs = [
        "spin",
        "sleep",
        "flood",
        "daemon-sleep",
        "forks",
        "faults-for-ever",
    ];
    for way in WAYS_TO_RUN {
        let sandbox = Sandbox::new();
        let seen = Outcomes::parse(sandbox.run(hash_arguments(
            &sandbox,
            &unruly(),
            &[way, "--timeout=100ms"],
            &inputs,
        )));
        for input in inputs {
            assert_eq!(seen.of(input)["outcome"], "timeout", "{way} {input}");
        }
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn a_run_ends_with_its_first_process_and_takes_its_daemons_along() {
    for way in WAYS_TO_RUN {
        let sandbox = Sandbox::new();
        let (program, pause) = (unruly(), Pause::new(&sandbox, "pause"));
        let mut arguments = hash_arguments(&sandbox, &program, &[way], &["daemon", "daemon-crash"]);
        arguments.insert(4, "pause".into());
        let running = sandbox.start(arguments);
        pause.during(|| {
            wait_for("the daemons to die", || {
                processes_of(&sandbox)
                    .iter()
                    .all(|(_, name)| name != "unruly")
                    .then_some(())
            })
        });
        assert_ne!(
            Outcomes::parse(running.wait()).of("daemon")["outcome"],
            "timeout"
        );
        assert_nothing_left(&sandbox);
    }
}

/// An input file at which `unflip hash` waits for the test.
struct Pause(PathBuf);

impl Pause {
    fn new(sandbox: &Sandbox, name: &str) -> Self {
        mkfifo(&sandbox.path(name), Mode::S_IRWXU).unwrap();
        Self(sandbox.path(name))
    }

    fn during<T>(&self, look: impl FnOnce() -> T) -> T {
        use std::os::unix::fs::OpenOptionsExt;
        let open = || {
            File::options()
                .write(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(&self.0)
                .ok()
        };
        let mut pipe = wait_for("unflip to reach the pause", open);
        let seen = look();
        pipe.write_all(b"nothing").unwrap();
        seen
    }
}

fn start_hanging(sandbox: &Sandbox, way: &str) -> Running {
    let program = unruly();
    let started = format!("--env=STARTED={}", sandbox.path("started").display());
    let rest = [
        way,
        &started,
        "--timeout=10m",
        "--",
        program.to_str().unwrap(),
        "@@",
    ];
    let running = Running::new(&mut minimize_command(
        sandbox,
        "harmless....",
        "daemon-sleep",
        &rest,
    ));
    wait_for("the target to start", || {
        sandbox.path("started").exists().then_some(())
    });
    running
}

#[test]
fn ctrl_c_leaves_no_process_and_no_scratch_file() {
    for way in WAYS_TO_RUN {
        let sandbox = Sandbox::new();
        start_hanging(&sandbox, way).interrupt();
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn no_process_survives_a_sigkill() {
    for way in WAYS_TO_RUN {
        let sandbox = Sandbox::new();
        let running = start_hanging(&sandbox, way);
        let targets = || {
            processes_of(&sandbox)
                .into_iter()
                .filter(|(_, name)| name == "unruly")
                .count()
        };
        wait_for("the daemon to start", || (targets() >= 2).then_some(()));
        running.signal(Signal::SIGKILL);
        assert_no_process_is_left(&sandbox);
    }
}

#[test]
fn an_error_leaves_no_process_and_no_scratch_file() {
    let (sandbox, program) = (Sandbox::new(), unruly());
    minimize(
        &sandbox,
        "daemon 1",
        "daemon 2",
        &["--", program.to_str().unwrap(), "@@"],
    )
    .exited(1);
    assert_nothing_left(&sandbox);
}

#[test]
fn only_the_end_of_the_output_is_kept() {
    let seen = hash_in_both(&unruly(), &[], &["chatter"]);
    let output = seen.of("chatter")["output"].as_str().unwrap();
    assert!(
        output.ends_with("line 199999\n") && output.len() <= 8192,
        "{} bytes",
        output.len()
    );
}

#[test]
fn a_target_cannot_speak_for_gdb() {
    let sandbox = Sandbox::new();
    let forger = script(
        &sandbox,
        "forger",
        r#"echo '*stopped,reason="signal-received",signal-name="SIGSEGV",thread-id="1"'; cat; exit 9"#,
    );
    assert_eq!(
        hash_in_both(&forger, &[], &["any"]).exit_status("any"),
        Some(9)
    );
}

#[test]
fn the_derived_timeout_suits_a_target_of_five_seconds() {
    let (sandbox, program) = (Sandbox::new(), unruly());
    let rest = ["--jobs=4", "--", program.to_str().unwrap(), "@@"];
    minimize(&sandbox, "nap-brash 5000", "nap-crash 5001", &rest).exited(0);
    assert_eq!(sandbox.read("out"), b"nap-crash 5000");
}

#[test]
fn a_seed_that_hangs_does_not_hold_up_the_search() {
    let (sandbox, program) = (Sandbox::new(), unruly());
    minimize(
        &sandbox,
        "crash-sleep 00",
        "crash-rleep 77",
        &["--", program.to_str().unwrap(), "@@"],
    )
    .exited(0);
    assert_eq!(sandbox.read("out"), b"crash-rleep 00");
}

#[test]
fn a_gdb_that_dies_is_replaced_without_a_wrong_answer() {
    let expected = hash(&faults(), &[], &["left", "right"]);
    for engine in ENGINES {
        let sandbox = Sandbox::new();
        let pause = Pause::new(&sandbox, "pause");
        let mut arguments = hash_arguments(&sandbox, &faults(), &[engine], &["left", "right"]);
        arguments.insert(3, "pause".into());
        let running = sandbox.start(arguments);
        pause.during(|| kill_gdb(&sandbox));
        expected.assert_agrees_with(&Outcomes::parse(running.wait()));
    }
}

fn kill_gdb(sandbox: &Sandbox) {
    let (gdb, _) = processes_of(sandbox)
        .into_iter()
        .find(|(_, name)| name == "gdb")
        .unwrap();
    kill(Pid::from_raw(gdb), Signal::SIGKILL).unwrap();
}

#[test]
fn a_run_during_which_gdb_dies_is_repeated() {
    let sandbox = Sandbox::new();
    let body = format!(
        "[ -e started ] || {{ : > started; while :; do :; done; }}; exec {} \"$1\"",
        faults().display()
    );
    let once_slow = script(&sandbox, "once-slow", &body);
    let running = sandbox.start(hash_arguments(
        &sandbox,
        &once_slow,
        &["--engine=gdb"],
        &["left"],
    ));
    wait_for("the target to start", || {
        sandbox.path("started").exists().then_some(())
    });
    kill_gdb(&sandbox);
    assert_eq!(Outcomes::parse(running.wait()).kind("left"), "SIGSEGV");
}

#[test]
fn a_gdb_that_always_dies_is_an_error_and_not_a_miss() {
    for engine in ENGINES {
        let sandbox = Sandbox::new();
        script(&sandbox, "bin/gdb", "echo 'out of luck' >&2");
        let mut command =
            sandbox.command(hash_arguments(&sandbox, &faults(), &[engine], &["left"]));
        Running::new(command.env("PATH", sandbox.path("bin")))
            .wait()
            .exited(1)
            .said(&["GDB failed", "out of luck"]);
    }
}

#[test]
fn a_denied_ptrace_is_named() {
    for engine in ENGINES {
        let sandbox = Sandbox::new();
        let mut command = sandbox.program(build("no_ptrace.c", "gcc"));
        command
            .arg(env!("CARGO_BIN_EXE_unflip"))
            .args(hash_arguments(&sandbox, &faults(), &[engine], &["left"]));
        Running::new(&mut command)
            .wait()
            .exited(1)
            .said(&["ptrace is denied", "SYS_PTRACE"]);
    }
}

#[test]
fn it_works_for_a_user_who_is_not_root() {
    let sandbox = Sandbox::new();
    let originals = [PathBuf::from(env!("CARGO_BIN_EXE_unflip")), faults()];
    assert!(
        sandbox
            .program("cp")
            .args(originals)
            .arg(".")
            .status()
            .unwrap()
            .success()
    );
    for folder in ["", "tmp"] {
        fs::set_permissions(sandbox.path(folder), fs::Permissions::from_mode(0o777)).unwrap();
    }
    for engine in ENGINES {
        let mut command = sandbox.program(sandbox.path("unflip"));
        command.args(hash_arguments(
            &sandbox,
            "./faults".as_ref(),
            &[engine],
            &["child"],
        ));
        if geteuid().is_root() {
            command.uid(65534).gid(65534).env("PATH", "/usr/bin:/bin");
        }
        assert_contains(
            Outcomes::parse(Running::new(&mut command).wait()).frames("child")[2],
            "crash_in_child",
        );
    }
}

#[test]
fn many_runs_leave_descriptors_threads_and_children_flat() {
    let sandbox = Sandbox::new();
    let inputs = ["left", "fine", "child", "thread", "recovers"];
    let pauses = ["first", "second"].map(|name| Pause::new(&sandbox, name));
    let mut arguments = hash_arguments(&sandbox, &faults(), &[], &inputs);
    let later = ["first"]
        .into_iter()
        .chain(inputs.into_iter().cycle().take(1000))
        .chain(["second"]);
    arguments.splice(7..7, later.map(String::from));
    let running = sandbox.start(arguments);
    let count = |folder| {
        fs::read_dir(format!("/proc/{}/{folder}", running.id()))
            .unwrap()
            .count()
    };
    let children = || {
        let threads = fs::read_dir(format!("/proc/{}/task", running.id())).unwrap();
        let lists = threads
            .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok());
        lists
            .map(|list| list.split_whitespace().count())
            .sum::<usize>()
    };
    let [early, late] =
        pauses.map(|pause| pause.during(|| [count("fd"), count("task"), children()]));
    // The pause itself may or may not be open yet; a leak would show hundreds of times.
    assert!(
        early
            .iter()
            .zip(late)
            .all(|(&early, late)| late <= early + 3),
        "{early:?}, then {late:?}"
    );
    running.wait().exited(0);
}

#[test]
fn a_process_that_is_loaded_ahead_reads_the_next_candidate_even_if_the_file_was_replaced() {
    let sandbox = Sandbox::new();
    let program = unruly();
    let (seed, crash) = ("unlink-..................", "unlink-crashxxxxxxxxxxxxx");
    let rest = ["--strategy=cert", "--", program.to_str().unwrap()];
    minimize(&sandbox, seed, crash, &rest).exited(0);
    assert_eq!(sandbox.read("out"), b"unlink-crash.............");
    assert_nothing_left(&sandbox);
}
