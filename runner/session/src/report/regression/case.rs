//! One regression test: its file, its report, and the settings that `run.sh` reads.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Duration;

use unflip_core::search::{Rate, odds};
use unflip_core::signature::{HANG, MEMORY_LEAK, Signature};
use unflip_target::exec::TargetOptions;
use unflip_target::process::shell::{join, quote};

use super::{Contents, Sink};
use crate::report::printable_line;

/// The chance that a flaky crash which is still there fails its test.
const CONFIDENCE: f64 = 0.999;
const MOST_RUNS: u32 = 1000;
/// For one run, which may be on a slower machine; and for a hang, unless the user gave a limit.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const HANG_LIMIT: Duration = Duration::from_secs(1);

pub struct Case<'a> {
    /// Names its subfolder.
    pub id: &'a str,
    pub signature: &'a Signature,
    pub options: &'a TargetOptions,
    /// What the target saw the file called.
    pub input_name: &'a str,
    /// How often the file gives the crash, if not always.
    pub rate: Option<Rate>,
    pub file_name: &'a str,
    pub file: &'a Contents<'a>,
    pub report: &'a str,
}

impl Case<'_> {
    /// `stem`, with the extension of `input_name` if that is a plain one.
    pub fn file_name(stem: &str, input_name: &str) -> String {
        let extension = Path::new(input_name).extension().and_then(|it| it.to_str());
        let is_plain =
            |it: &&str| (1..=8).contains(&it.len()) && it.chars().all(char::is_alphanumeric);
        (extension.filter(is_plain)).map_or(stem.to_owned(), |it| format!("{stem}.{it}"))
    }

    pub fn write(&self, sink: &mut Sink) -> io::Result<()> {
        // The hash in a session from elsewhere must not lead out of the folder.
        let folder = self.id.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let path = |name: &str| format!("{folder:-<1}/{name}");
        sink(&path(self.file_name), self.file)?;
        sink(&path("report.md"), &|out| {
            out.write_all(self.report.as_bytes())
        })?;
        sink(&path("case.sh"), &|out| {
            out.write_all(self.settings().as_bytes())
        })
    }

    fn settings(&self) -> String {
        let (options, kind) = (self.options, &self.signature.kind);
        let name = (options.input_name.as_deref()).or(Path::new(self.input_name).file_name());
        let mut settings: Vec<(_, OsString)> = vec![
            ("title", printable_line(&self.signature.headline()).into()),
            ("file", self.file_name.into()),
            ("name", name.unwrap_or("input".as_ref()).to_owned()),
            ("arguments", join(options.command.iter().skip(1)).into()),
        ];
        let mut set =
            |name, value: Option<String>| settings.extend(value.map(|it| (name, it.into())));

        let status = kind.strip_prefix("exit status ");
        let failure = match kind.as_str() {
            _ if options.script => Some("script"),
            _ if options.fail_on_output.is_some() => Some("output"),
            _ if status.is_some() => Some("exit"),
            MEMORY_LEAK => Some("leak"),
            _ => None,
        };
        set("failure", failure.map(Into::into));
        set("failing_status", status.map(Into::into));
        set("pattern", options.fail_on_output.clone());
        let limit = match kind == HANG {
            true => Some(options.timeout.unwrap_or(HANG_LIMIT)),
            false => options.timeout.filter(|&it| it > TIME_LIMIT),
        };
        set("seconds", limit.map(|it| it.as_secs_f64().to_string()));
        set("runs", self.rate.map(|it| runs(it).to_string()));
        set(
            "memory_kib",
            options.memory_limit.map(|it| (it >> 10).to_string()),
        );
        let export =
            |(name, value): &(String, OsString)| format!("export {name}={};", quote(value));
        let exports: Vec<_> = options.env.iter().map(export).collect();
        set("setup", (!exports.is_empty()).then(|| exports.join(" ")));
        // A program that opens the name by itself finds it in the working directory.
        let opened = options
            .input_name
            .clone()
            .filter(|_| !options.names_input());
        let fixed = options.input_path.clone().map(OsString::from).or(opened);
        settings.extend(fixed.map(|it| ("input_path", it)));

        let lines = settings
            .iter()
            .map(|(name, value)| format!("{name}={}\n", quote(value)));
        "# How ../run.sh runs this test.\n".to_owned() + &lines.collect::<String>()
    }
}

fn runs(rate: Rate) -> u32 {
    let chance = (f64::from(rate.hits) + 1.0) / (f64::from(rate.runs) + 2.0);
    odds::allowed_misses(chance, CONFIDENCE).clamp(1, MOST_RUNS)
}
