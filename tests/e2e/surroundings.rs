//! Pipes, limits and odd file systems: each wait ends, and each message names the true cause.

use nix::sys::signal::Signal;

use crate::cost::{needy, words};
use crate::support::{Finished, Running, Sandbox, Served, assert_contains, wait_for};

const MINIMIZE: &str = "minimize --seed seed --crash crash";

/// Starts a shell script, in which `$0` is unflip, by way of the `wrapper` command.
fn start(sandbox: &Sandbox, wrapper: &str, script: &str) -> Running {
    let mut command = sandbox.program("env");
    command
        .args(words(wrapper))
        .args(["sh", "-c", script, env!("CARGO_BIN_EXE_unflip")]);
    Running::new(&mut command)
}

fn shell(sandbox: &Sandbox, script: &str) -> Finished {
    start(sandbox, "", script).wait()
}

/// With a file system of these options at `disk`, which only the script sees.
fn mounted(sandbox: &Sandbox, options: &str, script: &str) -> Finished {
    let script = format!("mkdir -p disk && mount -t tmpfs -o {options} none disk && {script}");
    start(sandbox, "unshare -rm", &script).wait()
}

#[test]
fn a_pipe_is_hashed_and_an_endless_file_is_not() {
    let sandbox = needy(2);
    let script = "mkfifo late; (sleep 0.3; cat crash >late) & cat crash | $0 hash /dev/stdin late /dev/zero -- ./reader @@";
    let hashed = shell(&sandbox, script)
        .exited(1)
        .said(&["\"/dev/zero\": it goes on past the limit of 1 GiB"]);
    assert_contains(&hashed.stdout, "/dev/stdin  SIGABRT");
    assert_contains(&hashed.stdout, "late  SIGABRT");
    let log = "$0 triage crash --log late -- ./reader @@";
    shell(&sandbox, log)
        .exited(1)
        .said(&["must be a regular file"]);
}

#[test]
fn one_signal_ends_a_wait_for_a_pipe() {
    let sandbox = needy(2);
    shell(&sandbox, "mkfifo in out full").exited(0);
    let hash = start(&sandbox, "", "exec $0 hash in -- ./reader @@");
    let baseline = start(
        &sandbox,
        "",
        "exec $0 triage crash --baseline in -- ./reader @@",
    );
    let output = start(
        &sandbox,
        "",
        &format!("exec $0 {MINIMIZE} -o out -- ./reader @@"),
    );
    let fill = "exec 3<>full; head -c 65536 /dev/zero >&3; exec $0 hash crash -- ./reader @@ >&3";
    let printing = start(&sandbox, "", fill);
    wait_for("a notice", || {
        hash.stderr()
            .contains("waiting for something")
            .then_some(())
    });
    wait_for("the search to end", || {
        let journal = std::fs::read_to_string(sandbox.sessions().first()?.join("journal.jsonl"));
        journal.ok()?.contains("\"stopped\"").then_some(())
    });
    for process in [hash, baseline, output, printing] {
        process.signal(Signal::SIGTERM);
        let ended = process.wait();
        assert!([1, 3].contains(&ended.code), "{ended:?}");
    }
    assert!(sandbox.list("tmp").is_empty());
}

#[test]
fn read_only_folders_that_a_target_leaves_are_removed() {
    let sandbox = needy(2);
    sandbox.write(
        "litter",
        "d=${1%/*}; mkdir -p $d/x/y || exit; touch $d/x/y/f; chmod 0 $d/x/y; chmod 500 $d/x $d $d/..; exec ./reader $1",
    );
    // Root would not be held back by any mode, so it gives up that power.
    let wrapper = "unshare -r setpriv --bounding-set -dac_override,-dac_read_search";
    let script = format!("$0 {MINIMIZE} --json -- sh litter @@");
    assert_eq!(
        start(&sandbox, wrapper, &script).wait().exited(0).json()["bits"],
        2
    );
    assert!(sandbox.list("tmp").is_empty());
}

#[test]
fn a_file_size_limit_is_named_whichever_file_meets_it() {
    let sandbox = needy(2);
    sandbox.write("large", vec![1; 1 << 20]);
    let writes_much = "sh -c 'cat large >copy && exec ./reader $0' @@";
    for (blocks, command) in [
        (8, format!("{MINIMIZE} -- ./reader @@")),
        (
            8,
            format!("{MINIMIZE} --engine gdb --report page -- ./reader @@"),
        ),
        (200, "minimize --crash large -- ./reader @@".into()),
        (200, "hash large -- ./reader @@".into()),
        (200, format!("hash crash -- {writes_much}")),
    ] {
        let said =
            shell(&sandbox, &format!("ulimit -f {blocks}; $0 {command}")).said(&["`ulimit -f`"]);
        let wrong = ["--jobs", "space", "TMPDIR"];
        assert!(!wrong.iter().any(|it| said.stderr.contains(it)), "{said:?}");
    }
}

#[test]
fn a_noexec_folder_is_named() {
    let sandbox = needy(2);
    let runs_a_copy = "sh -c 'cp reader $0.exe; exec $0.exe $0' @@";
    for script in [
        format!("TMPDIR=$PWD/disk $0 {MINIMIZE} -- {runs_a_copy}"),
        format!("cp reader disk; $0 {MINIMIZE} -- disk/reader @@"),
    ] {
        let said = mounted(&sandbox, "noexec", &script)
            .exited(1)
            .said(&["mounted noexec"]);
        assert!(!said.stderr.contains("chmod") && !said.stderr.contains("Check the program"));
    }
}

#[test]
fn a_full_disk_under_the_output_is_named_and_loses_no_search() {
    let sandbox = needy(2);
    sandbox.write("large", vec![1; 100_000]);
    for command in [
        "$0 triage large -o disk/out".to_owned(),
        "$0 triage crash --seeds seed -o disk/out".to_owned(),
        format!("cat large >disk/ballast; $0 {MINIMIZE} -o disk/out"),
    ] {
        let said = mounted(&sandbox, "size=64k", &format!("{command} -- ./reader @@")).exited(1);
        let message = said.stderr.rsplit("unflip: ").next().unwrap();
        assert_contains(message, "the disk that holds it is full");
        assert!(
            !message.contains("--state-dir") && message.matches("cannot write").count() == 1,
            "{message}"
        );
    }
    let session = sandbox.sessions()[0].display().to_string();
    sandbox.run(["minimize", &session, "-o", "min"]).exited(0);
}

#[test]
fn open_fails_if_it_ends_with_no_result() {
    for line in [
        "open --seed seed --crash crash -- ./reader @@",
        "open -o min -- ./reader @@",
    ] {
        let sandbox = needy(2);
        let served = Served::start(&sandbox, words(line));
        served.process.interrupt().exited(1).said(&["no result"]);
    }
}

#[test]
fn a_long_command_prints_its_progress_where_there_is_no_terminal() {
    let sandbox = needy(200);
    let slow = "-- sh -c 'sleep 0.3; exec ./reader $0' @@";
    let commands = [
        (
            format!("{MINIMIZE} --jobs 1 --no-snapshot {slow}"),
            " bits left after ",
        ),
        (
            format!("triage crash --seeds seed --no-snapshot {slow}"),
            "15s: 0 of 1 buckets minimized\n",
        ),
    ];
    for (process, line) in commands.map(|(command, line)| (sandbox.start(words(&command)), line)) {
        wait_for("a line of progress", || {
            process.stderr().contains(line).then_some(())
        });
        assert!(
            !process
                .interrupt()
                .exited(3)
                .stderr
                .contains(['\r', '\x1b'])
        );
    }
}
