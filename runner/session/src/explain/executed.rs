//! Records one failing run, to list the source lines that it executes.

use std::time::Duration;

use unflip_core::explanation::Site;
use unflip_core::signature::{Crash, Frame, is_runtime_module};
use unflip_target::exec::{Cancel, Engine, ExecError, Worker, whole_file};
use unflip_target::sites::SiteFinder;

/// A longer run is cut short, and its lines up to then count.
const TIME: Duration = Duration::from_secs(10);
/// How often a flaky crash is recorded before its stack has to do.
const ATTEMPTS: u32 = 32;

/// The lines that the run of `bytes` executes on its way to `crash`, the latest first. Of a target
/// that cannot be recorded, such as an interpreted one, only those on the crash's stack are known.
pub fn executed_lines(
    engine: &Engine,
    worker: &mut Worker,
    bytes: &[u8],
    crash: &Crash,
    cancel: &Cancel,
) -> Result<Vec<Site>, ExecError> {
    let modules = crash.backtrace.iter().filter_map(|it| it.module.clone());
    let modules = Vec::from_iter(modules.filter(|it| !is_runtime_module(it)));
    let (mut lines, began) = (Vec::new(), std::time::Instant::now());
    for _ in (0..ATTEMPTS).take_while(|_| began.elapsed() < TIME) {
        let recorder = engine.tracing().map(|it| it.recorder(modules.clone()));
        let Some(Ok(mut recorder)) = recorder else {
            break;
        };
        worker.run_on(&mut *recorder, &mut whole_file(bytes), TIME, cancel)?;
        let Ok(log) = recorder.take_log() else { break };
        if log.crash.is_some() || crash.signal.is_none() {
            let mut finder = SiteFinder::default();
            finder.update(recorder.listing(), recorder.mappings(), crash);
            lines = unflip_cause::executed_lines(&log, recorder.listing(), &finder.sites);
            break;
        }
    }
    let site = |frame: &Frame| Site {
        file: frame.file.clone(),
        line: frame.line,
        function: frame.bare_function().map(Into::into),
        module: frame.module.clone().unwrap_or_default(),
        offset: None,
    };
    let own = crash.backtrace.iter().filter(|it| !it.is_language_code());
    lines.extend(own.filter(|it| it.line.is_some()).map(site));
    Ok(lines)
}
