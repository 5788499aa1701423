//! What one run costs with each engine, as a ratio to a bare spawn of the same program.
//!
//!     cargo bench -p unflip --bench run_cost

use std::error::Error;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use unflip_target::exec::{Cancel, End, Engine, EngineChoice, Mode, TargetOptions, Worker};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type RunOnce = Box<dyn FnMut() -> Result<()>>;

/// The methods take turns, so that a change in the machine's load falls on all alike.
const ROUNDS: usize = 15;
const TURN: Duration = Duration::from_millis(100);
/// The first runs of a snapshot are nearly all checked against fresh ones.
const SNAPSHOT_WARM_UP: usize = 128;

fn main() -> Result<()> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases");
    let built = tempfile::tempdir()?;
    let subjects = [
        ("typical", "crash.sndb"),
        ("typical", "seed.sndb"),
        ("slow-start", "crash.bin"),
    ];
    let mut build = Command::new(cases.join("build"));
    if !build
        .arg(built.path())
        .args(["typical", "slow-start"])
        .stdout(Stdio::null())
        .status()?
        .success()
    {
        return Err("the cases could not be built".into());
    }
    println!("| Target | Method | ms per run | Against a bare spawn |\n|---|---|--:|--:|");
    for (case, file) in subjects {
        let medians = compare(&built.path().join(case), &cases.join(case).join(file))?;
        for (method, seconds) in &medians {
            println!(
                "| {case}, {file} | {method} | {:.3} | {:.3}x |",
                seconds * 1e3,
                seconds / medians[0].1
            );
        }
    }
    Ok(())
}

/// The median seconds per run of each method, a bare spawn first.
fn compare(program: &Path, input: &Path) -> Result<Vec<(&'static str, f64)>> {
    let options = TargetOptions::for_command(vec![program.into(), "@@".into()]);
    let under = |engine| TargetOptions {
        engine,
        ..options.clone()
    };
    let snapshot = TargetOptions {
        snapshot: true,
        ..options.clone()
    };
    let mut methods = [
        ("bare spawn", bare_spawn(program.into(), input.into())),
        ("tracer", through_engine(&options, input)?),
        ("--snapshot", through_engine(&snapshot, input)?),
        (
            "--engine gdb",
            through_engine(&under(EngineChoice::Gdb), input)?,
        ),
        (
            "a new GDB per run",
            through_engine(&under(EngineChoice::GdbPerRun), input)?,
        ),
    ];
    let mut samples = vec![Vec::new(); methods.len()];
    for _ in 0..ROUNDS {
        for ((_, run), samples) in methods.iter_mut().zip(&mut samples) {
            samples.push(take_turn(run)?);
        }
    }
    samples
        .iter_mut()
        .for_each(|samples| samples.sort_by(f64::total_cmp));
    Ok(methods
        .iter()
        .zip(samples)
        .map(|((name, _), samples)| (*name, samples[ROUNDS / 2]))
        .collect())
}

fn take_turn(run: &mut RunOnce) -> Result<f64> {
    let (began, mut runs) = (Instant::now(), 0);
    while began.elapsed() < TURN {
        run()?;
        runs += 1;
    }
    Ok(began.elapsed().as_secs_f64() / f64::from(runs))
}

fn bare_spawn(program: PathBuf, input: PathBuf) -> RunOnce {
    let mut command = Command::new(program);
    command
        .arg(input)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Box::new(move || Ok(command.status().map(drop)?))
}

/// Runs with a known fingerprint, each of which patches one byte of the file as a search would.
fn through_engine(options: &TargetOptions, input: &Path) -> Result<RunOnce> {
    let (engine, bytes) = (Engine::start(options)?, std::fs::read(input)?);
    let (mut worker, timer) = (Worker::new(&engine, "input".as_ref())?, engine.timer());
    let mut run = move |mode| -> Result<Option<String>> {
        let mut write = |file: &std::fs::File, intact| {
            file.write_all_at(if intact { &bytes[..1] } else { &bytes }, 0)
        };
        Ok(
            match worker
                .run(&mut write, &timer, mode, &Cancel::default())?
                .end
            {
                End::Crash(crash) => Some(crash.signature.hash.clone()),
                End::Exit(_) => None,
                End::Timeout => return Err("a run timed out".into()),
            },
        )
    };
    let (expected, snapshot) = (run(Mode::Calibrate)?, options.snapshot);
    let mut checked = move || match run(Mode::Search)? == expected
        && (!snapshot || engine.forking.is_possible())
    {
        true => Ok(()),
        false => Err("a run ended differently, or the snapshot was given up".into()),
    };
    (0..if snapshot { SNAPSHOT_WARM_UP } else { 1 }).try_for_each(|_| checked())?;
    Ok(Box::new(checked))
}
