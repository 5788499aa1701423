//! `unflip open`

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clap::Args;
use unflip_campaign::Campaign;
use unflip_session::drive::{Intake, Target, check_session_output};
use unflip_session::store::{Location, Session};
use unflip_target::process::shell::quote;
use unflip_target::util::temporary::PrivateFolder;

use super::options::{Job, missing_program};
use super::{Exit, Failure, browser, console, interrupt, reopen};
use crate::server::{Address, Hub, HubSettings, PublicUrl, Server};

/// How long to wait for a folder that is not there.
const TRIAGE_START: Duration = Duration::from_secs(5);
const SERVING: &str = "Serving the page";

const EXAMPLES: &str = "\
The owner's link is the first line of standard output. Whoever has it can run the target on any bytes.

Examples:
  unflip open --seed good.png --crash bad.png -o min.png -- ./reader @@
  unflip open -- ./reader @@          drop the files on the page
  unflip open 3fa9                    reopen a session
  unflip open overflow.unflip         look at a colleague's exported session
  unflip open bugs/                   browse the result of `unflip triage`";

/// Minimize a crash in the browser, or reopen a session
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    pub serving: Serving,

    #[command(flatten)]
    pub job: Job,
}

#[derive(Args, Clone, Debug)]
pub struct Serving {
    /// Listen on this port [default: a free one]
    #[arg(long, help_heading = SERVING)]
    port: Option<u16>,

    /// Only print the link
    #[arg(long, help_heading = SERVING)]
    no_browser: bool,

    /// Where a proxy shows the page, such as https://triage.example/unflip/
    #[arg(long, value_name = "URL", help_heading = SERVING)]
    public_url: Option<PublicUrl>,

    /// Also listen on this address, for guests only, and without encryption
    #[arg(long, value_name = "IP", help_heading = SERVING)]
    expose: Option<IpAddr>,
}

impl Serving {
    /// The flags that were given, as text for a command line, each with a space in front.
    fn flags(&self) -> String {
        let flags = [
            self.port.map(|port| format!(" --port {port}")),
            self.no_browser.then(|| " --no-browser".into()),
            (self.public_url.as_ref())
                .map(|url| format!(" --public-url {}", quote(url.to_string()))),
            self.expose.map(|ip| format!(" --expose {ip}")),
        ];
        flags.into_iter().flatten().collect()
    }
}

pub fn run(Arguments { job, serving }: Arguments) -> Result<Exit, Failure> {
    let stop = interrupt::stop_flag()?;
    let given = job.given_target()?;
    let (store, flags) = (job.state.store()?, serving.flags());
    let address = Address {
        port: serving.port.unwrap_or(0),
        expose: serving.expose,
        public_url: serving.public_url,
    };
    // The port is bound before any session is made, so that a port in use leaves nothing behind.
    let server = Server::bind(address)?;
    let setup = HubSettings {
        store: store.clone(),
        given,
        run_settings: job.search.run_settings(job.output.clone()),
        search_settings: job.search.settings(None),
        pair_options: job.search.adapt(&job.pair),
        stop,
        say: console::say,
    };
    let (hub, _folder) = prepare(&job, setup)?;

    console::print(&server.owner_link())?;
    server
        .remarks()
        .iter()
        .for_each(|remark| console::say(remark));
    let opened = (!serving.no_browser).then(|| browser::open(&server.owner_link()));
    if let Some(Err(cause)) = &opened {
        console::say(&format!(
            "cannot start a browser ({cause}); open the link above in one"
        ));
    }
    console::say("serving the page; Ctrl-C ends it");
    server.serve(&hub, job.state.flag() + &flags)?;

    exit_status(&job, &hub)
}

fn exit_status(job: &Job, hub: &Hub) -> Result<Exit, Failure> {
    if hub.has_output_failed() {
        return Ok(Exit::Failed);
    }
    let Some(state) = hub.first().map(|room| room.session.state()) else {
        return match job.output.as_ref().filter(|out| !out.exists()) {
            Some(out) => Err(Failure::new(format!(
                "there was no result to write to {out:?}"
            ))),
            None => Ok(Exit::Done),
        };
    };
    match (&state.failure, &state.confirmation) {
        (Some(_), _) => Ok(Exit::Failed),
        (None, None) => Err(Failure::new(
            "the session has no result yet; open it again to go on",
        )),
        (None, Some(_)) if state.is_finished() => Ok(Exit::Done),
        (None, Some(_)) => Ok(Exit::StoppedEarly),
    }
}

fn prepare(job: &Job, setup: HubSettings) -> Result<(Arc<Hub>, Option<PrivateFolder>), Failure> {
    if let Some(name) = &job.session {
        wait_for_folder(name, &setup);
        return match Campaign::at(name)? {
            Some(_) if job.output.is_some() => Err(Failure::usage(
                "a triage has many results, so -o does not apply; download one from the page",
            )),
            Some(campaign) => Ok((Hub::new(setup, Some(campaign)), None)),
            None => reopen(job, name, setup),
        };
    }
    let Some(inputs) = job.inputs() else {
        if let Some(out) = &job.output {
            job.check_output(out, setup.given.as_deref().ok_or_else(missing_program)?)?;
        }
        return Ok((Hub::new(setup, None), None));
    };
    let target = setup.given.clone().ok_or_else(missing_program)?;
    let runner = intake(job, target, &setup)?.store(&setup.store, &inputs)?;
    let settings = setup.search_settings.clone();
    let hub = Hub::new(setup, None);
    hub.open_first(runner.session().clone(), Ok(runner), Some(settings))?;
    Ok((hub, None))
}

/// A triage that was started a moment ago, as in `unflip triage ... & unflip open`, may not have
/// made its folder yet.
fn wait_for_folder(name: &Path, setup: &HubSettings) {
    let is_id = name
        .as_os_str()
        .as_encoded_bytes()
        .iter()
        .all(u8::is_ascii_hexdigit);
    if is_id || name.extension() == Some("unflip".as_ref()) || setup.store.locate(name).is_ok() {
        return;
    }
    if !name.exists() {
        console::say(&format!("waiting for a triage to make {name:?}"));
    }
    let start = Instant::now();
    while !name.exists() && start.elapsed() < TRIAGE_START && !setup.stop.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn reopen(
    job: &Job,
    name: &Path,
    setup: HubSettings,
) -> Result<(Arc<Hub>, Option<PrivateFolder>), Failure> {
    let is_export = matches!(setup.store.locate(name)?, Location::Export(_));
    let (session, folder): (Session, _) = match is_export && setup.given.is_none() {
        true => reopen::read(&setup.store, name)?,
        false => (
            reopen::write(&setup.store, name, setup.given.as_deref())?,
            None,
        ),
    };
    if let Some(out) = &job.output {
        check_session_output(out, session.folder())?;
    }
    let session = Arc::new(session);
    let runner = match Target::of(&session, setup.given.as_ref(), &setup.store) {
        Ok(target) => Ok(intake(job, target, &setup)?.resume(session.clone())),
        Err(error) => Err(error.to_string()),
    };
    if let Err(reason) = &runner {
        console::say(&format!("nothing will be run: {reason}"));
    }
    let state = session.state();
    // A finished search runs again only to write the output that was asked for.
    let is_due = runner.is_ok() && (!state.is_finished() || job.output.is_some());
    let hub = Hub::new(setup, Campaign::around(&session)?);
    let search = is_due.then(|| job.search.settings(state.settings));
    hub.open_first(session, runner, search)?;
    Ok((hub, folder))
}

fn intake(job: &Job, target: Arc<Target>, setup: &HubSettings) -> Result<Intake, Failure> {
    if let Some(out) = &job.output {
        job.check_output(out, &target)?;
    }
    Ok(setup.intake(target, true))
}
