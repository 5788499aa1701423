//! A report as one HTML file: the page's own modules and styles, and the data that they draw.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use sha2::{Digest, Sha256};
use unflip_core::Mask;
use unflip_core::changes::Toward;
use unflip_core::report::Report;
use unflip_core::search::Finding;
use unflip_core::session::Event;
use unflip_core::signature::Crash;
use unflip_core::view::{FileMap, Overview, Timeline};
use unflip_core::wire::Answer;

use super::{ReportError, excerpt, summary};
use crate::page;
use crate::store::Session;

/// The hex view gets whole blocks of columns, those nearest to a survivor first.
const BLOCK: u32 = 256;
const MAX_BLOCKS: usize = 64;
/// Source lines are carried for this many frames of each crash.
const SOURCE_FRAMES: u32 = 16;
/// No module imports these, so the import map leaves them out.
const ENTRY_POINTS: [&str; 4] = ["browser-check.js", "main.js", "report.js", "worker.js"];

/// `www/backend.d.ts` has the page's side of this.
#[derive(Serialize)]
struct Bundle<'a> {
    overview: Overview,
    report: &'a Report,
    maps: Vec<(u32, FileMap)>,
    crashes: &'a BTreeMap<String, Crash>,
    sources: BTreeMap<String, Answer>,
    windows: Vec<Answer>,
}

/// `report` explains `mask`, which need not be the session's best.
pub fn render(
    session: &Session,
    may_read_sources: bool,
    report: &Report,
    mask: &Mask,
) -> Result<String, ReportError> {
    let mut timeline = Timeline::new(session.header().clone(), session.pair().changes().clone());
    for event in session.events().map_err(io::Error::other)? {
        timeline.apply(&event);
    }
    if timeline.state().progress.best != *mask {
        timeline.apply(&Event::Found(Finding::Accepted { mask: mask.clone() }));
    }
    let overview = Overview {
        finished: report.finished,
        runs: report.runs,
        seconds: report.seconds,
        crash: report.crash.clone(),
        ..timeline.overview()
    };

    let tries = overview.chart.iter().map(|point| point.number);
    let mut maps: Vec<_> = tries.map(|tries| (tries, timeline.map_at(tries))).collect();
    maps.dedup_by(|(_, later), (_, earlier)| later == earlier);
    let window = |block| excerpt::window(session, block * BLOCK, BLOCK, Some(mask));
    let windows = blocks(report, overview.columns).into_iter().map(window);
    let mut windows = windows.collect::<Result<Vec<_>, _>>()?;
    let mut crashes = timeline.state().crashes.clone();
    if let Toward::Fill(_) = session.pair().changes().toward() {
        leave_out_original(report, &mut windows, &mut crashes);
    }
    let crashes = &crashes;
    let bundle = Bundle {
        windows,
        sources: sources(session, may_read_sources, crashes.keys()),
        overview,
        report,
        maps,
        crashes,
    };
    Ok(document(&bundle).map_err(io::Error::from)?)
}

/// A file is blanked to keep its contents private, so its report shows only what the result has.
fn leave_out_original(
    report: &Report,
    windows: &mut [Answer],
    crashes: &mut BTreeMap<String, Crash>,
) {
    let members = BTreeSet::from_iter(report.survivors.iter().map(|it| &it.difference.member));
    for window in windows {
        let Answer::Window { cells, .. } = window else {
            continue;
        };
        for cell in cells {
            cell.crash = cell.result;
            cell.member = cell
                .member
                .take()
                .filter(|it| members.contains(&Some(it.clone())));
        }
    }
    // Each crash was first seen with a file that still had more of the original.
    for crash in crashes.values_mut() {
        let own = report
            .crash
            .as_ref()
            .filter(|it| it.signature == crash.signature);
        *crash = own.cloned().unwrap_or_else(|| Crash {
            signature: crash.signature.clone(),
            backtrace: crash.backtrace.clone(),
            ..Crash::default()
        });
    }
}

/// Every block of a small file. Of a large one, those around the survivors and the start.
fn blocks(report: &Report, columns: u32) -> BTreeSet<u32> {
    let other_causes = report.causes.iter().flat_map(|cause| &cause.survivors);
    let survivors = report.survivors.iter().chain(other_causes);
    let centres: Vec<_> = survivors
        .map(|it| it.difference.column / BLOCK)
        .chain([0])
        .collect();
    let mut chosen = BTreeSet::new();
    for reach in 0..MAX_BLOCKS as u32 {
        let around = |&centre: &u32| [centre.saturating_sub(reach), centre + reach];
        for block in centres.iter().flat_map(around) {
            if chosen.len() < MAX_BLOCKS && block < columns.div_ceil(BLOCK) {
                chosen.insert(block);
            }
        }
    }
    chosen
}

fn sources<'a>(
    session: &Session,
    may_read_sources: bool,
    hashes: impl Iterator<Item = &'a String>,
) -> BTreeMap<String, Answer> {
    let of_crash = |hash: &'a String| {
        // The first refusal marks the end of the backtrace.
        (0..SOURCE_FRAMES).map_while(move |index| {
            let lines = excerpt::source(session, may_read_sources, hash, index).ok()?;
            Some((format!("{hash}:{index}"), lines))
        })
    };
    hashes.flat_map(of_crash).collect()
}

fn document(bundle: &Bundle) -> serde_json::Result<String> {
    let imports = script_json(&BTreeMap::from([("imports", modules())]))?;
    let imports_digest = BASE64_STANDARD.encode(Sha256::digest(&imports));
    let mut sheets: Vec<_> = page::paths()
        .filter(|path| path.ends_with(".css"))
        .collect();
    sheets.sort();
    let styles = data_url(
        "text/css",
        &sheets.iter().map(|path| asset(path)).collect::<String>(),
    );
    let icon = data_url("image/svg+xml", &asset("icon.svg"));
    let [check, entry] =
        ["browser-check.js", "report.js"].map(|path| data_url("text/javascript", &asset(path)));
    let (title, summary) = (
        escaped(&bundle.report.name),
        escaped(&summary(bundle.report)),
    );
    let bundle = script_json(bundle)?;
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src data: 'sha256-{imports_digest}'; style-src data:; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="description" content="{summary}">
<title>{title} · unflip</title>
<link rel="icon" href="{icon}">
<link rel="stylesheet" href="{styles}">
<script type="importmap">{imports}</script>
<script type="application/json" id="bundle">{bundle}</script>
<script defer src="{check}"></script>
<script type="module" src="{entry}"></script>
<body>
<noscript><pre>{summary}</pre></noscript>
<uf-app></uf-app>
"#
    ))
}

/// The page's modules as `data:` URLs, by the names that they import each other by.
fn modules() -> BTreeMap<String, String> {
    let is_module = |path: &str| path.ends_with(".js");
    let entry = |path: &str| {
        (
            format!("www/{path}"),
            data_url("text/javascript", &asset(path)),
        )
    };
    let paths = page::paths().filter(|path| is_module(path) && !ENTRY_POINTS.contains(&&**path));
    paths.map(|path| entry(&path)).collect()
}

fn asset(path: &str) -> String {
    String::from_utf8_lossy(&page::get(path).unwrap_or_default()).into_owned()
}

fn data_url(media_type: &str, text: &str) -> String {
    format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(text))
}

/// JSON that cannot end the script element that holds it.
fn script_json(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}
