//! The answer in one sentence. It claims only what the search tested.

use unflip_core::StopReason;
use unflip_core::report::{Report, Survivor};
use unflip_core::signature::{
    ENTRY_POINTS, Frame, HANG, MEMORY_LEAK, OUT_OF_MEMORY, Signature, WITH_CALLERS,
};

use super::words::{counted, listed, number};

/// More places than this are counted and not named.
const NAMED_PLACES: usize = 3;
const NAMED_CALLERS: usize = 2;
/// How the kind of `--fail-on-output` begins.
const OUTPUT_MATCHES: &str = "output matches ";

/// `quote` is applied to each piece that came from a file or from the target.
pub(super) fn answer(report: &Report, quote: &dyn Fn(&str) -> String) -> String {
    if let Some(failure) = &report.failure {
        let cause = failure.lines().next().unwrap_or_default();
        return format!("There is no result: {}", quote(cause));
    }
    let all = counted(report.start_changes, &report.unit);
    let Some(signature) = &report.signature else {
        return format!("The crash file has {all} to try, and has not been run yet.");
    };
    let mut crash = failure(&signature.kind, quote);
    if let Some(frame) = signature.culprit_frame() {
        let is_captured = signature.kind.starts_with(OUTPUT_MATCHES);
        crash += &format!(
            " {} {}",
            if is_captured { "with" } else { "in" },
            quote(frame)
        );
    }
    let backtrace = report.crash.as_ref().map_or(&[][..], |it| &it.backtrace);
    crash += &callers(signature, backtrace, quote);
    if let Some(frame) = signature.passed_on_by() {
        crash += &format!(", passed on by {}", quote(frame));
    }
    if let Some(rate) = report.rate_after.filter(|rate| rate.hits < rate.runs) {
        crash += &format!(" on {} of {} runs", number(rate.hits), number(rate.runs));
        if let (Some(before), Some(_)) = (report.rate_before, &report.reliable) {
            crash += &format!(
                " (the crash file: {} of {})",
                number(before.hits),
                number(before.runs)
            );
        }
    }
    let caution = report.signature_advice.as_ref().map_or(String::new(), |advice| {
        format!(" The signature holds none of the target's own code, so this may be another bug; {advice}.")
    });
    let (matter, others) = (report.changes_that_matter(), report.placeholders);
    if matter == 0 && others > 0 {
        return format!(
            "No byte's value matters: a blank file of {} gives {crash}.{caution}",
            counted(others, "byte")
        );
    } else if report.changes == 0 {
        return format!("No byte of the crash file matters: a blank file gives {crash}.{caution}");
    }
    let place = place(report, quote).map_or(String::new(), |place| format!(", {place},"));
    let verb = if matter == 1 { "causes" } else { "cause" };
    let kept = number(matter);
    let holding = match others {
        0 => String::new(),
        1 => ", and 1 more only fills space".into(),
        _ => format!(", and {} more only fill space", number(others)),
    };
    format!(
        "{kept} of {all}{place} {verb} {crash}{holding}; {}.{caution}",
        certainty(report)
    )
}

/// Names the callers where the culprit may be a helper, such as a wrapper of `malloc`, which says
/// little alone.
fn callers(signature: &Signature, backtrace: &[Frame], quote: &dyn Fn(&str) -> String) -> String {
    let is_deep = (signature.detail.as_ref()).is_some_and(|it| it.contains(WITH_CALLERS));
    if !is_deep && ![HANG, MEMORY_LEAK, OUT_OF_MEMORY].contains(&&*signature.kind) {
        return String::new();
    }
    let others = signature
        .frames
        .iter()
        .skip(signature.culprit.unwrap_or(0) as usize + 1);
    let (threads, callers): (Vec<_>, Vec<_>) = others.partition(|it| it.ends_with(')'));
    let own_function = |label: &str| {
        let mut own = backtrace
            .iter()
            .filter(|it| !it.is_language_code() && !it.is_anonymous());
        let is_labelled = |name: &String| {
            label
                .strip_prefix(name)
                .is_some_and(|it| it.starts_with(' '))
        };
        let frame = own.find(|it| it.function.as_ref().is_some_and(is_labelled))?;
        frame
            .bare_function()
            .filter(|it| !ENTRY_POINTS.contains(it))
    };
    let mut words = String::new();
    if is_deep {
        let names = Vec::from_iter(
            callers
                .iter()
                .rev()
                .filter_map(|it| own_function(it))
                .map(quote),
        );
        words.extend((!names.is_empty()).then(|| format!(", reached through {}", listed(&names))));
    } else {
        let callers = callers
            .iter()
            .take(NAMED_CALLERS)
            .filter(|it| !it.starts_with("main "));
        words.extend(callers.map(|it| format!(", called from {}", quote(it))));
    }
    let threads = threads.iter().take(NAMED_CALLERS);
    words.extend(threads.map(|it| format!(", and in {}", quote(it))));
    words
}

fn failure(kind: &str, quote: &dyn Fn(&str) -> String) -> String {
    match (kind, kind.strip_prefix(OUTPUT_MATCHES)) {
        (_, Some(pattern)) => format!("output that matches {}", quote(pattern)),
        ("interesting", _) => "the script to find the file interesting".into(),
        (HANG | MEMORY_LEAK | "panic", _) => format!("a {kind}"),
        ("exit", _) => "a call of exit".into(),
        _ => quote(kind),
    }
}

fn certainty(report: &Report) -> String {
    let confidence = report.settings.as_ref().map(|settings| {
        // Rounded down, so that 0.99999 never reads as 100%.
        let percent = (settings.confidence * 1e8 + 1e-4).floor() / 1e6;
        format!(", with {percent}% confidence")
    });
    let confidence = confidence.unwrap_or_default();
    let is_flaky = report.rate_before.is_some_and(|rate| rate.hits < rate.runs);
    let if_flaky = if is_flaky { &confidence } else { "" };
    match report.stop_reason {
        None => "the search has not ended, so fewer may do".into(),
        Some(reason) if reason.is_finished() && !report.finished => {
            "a fresh run has yet to confirm it".into()
        }
        Some(StopReason::OneChange) if report.bits == 1 && report.signature_advice.is_none() => "that is the minimum".into(),
        Some(StopReason::OneChange) => format!("without it the crash is gone{if_flaky}"),
        Some(StopReason::Exhausted) => format!("no smaller set of them does{if_flaky}"),
        Some(StopReason::EachNeeded) if report.seed_name.is_none() => {
            format!("the search found none of them that could go{if_flaky}")
        }
        Some(StopReason::Stalled) => {
            "thousands of blocks were each needed, so smaller cuts were not tried; --effort thorough tries them".into()
        }
        Some(StopReason::EachNeeded) => format!("no single one can be reverted{if_flaky}"),
        Some(StopReason::Confidence) => format!("all of them are needed{confidence}"),
        Some(StopReason::MaxRuns) => "the search ran out of runs, so fewer may do".into(),
        Some(StopReason::MaxTime) => "the search ran out of time, so fewer may do".into(),
        Some(_) => "the search was stopped early, so fewer may do".into(),
    }
}

/// The fields, lines or members that hold the survivors, if that is known for every one.
fn place(report: &Report, quote: &dyn Fn(&str) -> String) -> Option<String> {
    let survivors = &report.survivors;
    if survivors.is_empty() || report.unlisted > 0 {
        return None;
    }
    let name = |items: &[String], noun| match items.len() {
        ..=NAMED_PLACES => listed(&items.iter().map(|item| quote(item)).collect::<Vec<_>>()),
        count => counted(count as u64, noun),
    };
    let members = distinct(survivors, |survivor| survivor.difference.member.clone());
    let of_member = match members.as_deref() {
        Some([member]) => format!(" of {}", quote(member)),
        Some(members) => return Some(format!("in {}", name(members, "member"))),
        None => String::new(),
    };
    if let Some(fields) = distinct(survivors, |it| Some(it.field.as_ref()?.name.clone())) {
        return Some(format!("in {}{of_member}", name(&shorten(fields), "field")));
    }
    match distinct(survivors, |it| Some(it.text.as_ref()?.line.to_string())) {
        Some(lines) => Some(match lines.len() {
            1 => format!("on line {}{of_member}", listed(&lines)),
            ..=NAMED_PLACES => format!("on lines {}{of_member}", listed(&lines)),
            count => format!("on {count} lines{of_member}"),
        }),
        None => members.map(|members| format!("in {}", name(&members, "member"))),
    }
}

/// `None` if any survivor has no `key`.
fn distinct(
    survivors: &[Survivor],
    key: impl Fn(&Survivor) -> Option<String>,
) -> Option<Vec<String>> {
    let mut keys = Vec::new();
    for survivor in survivors {
        let key = key(survivor)?;
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    Some(keys)
}

/// The last step of each path, unless two would then read alike.
fn shorten(paths: Vec<String>) -> Vec<String> {
    let last = |path: &String| path.rsplit('.').next().unwrap_or(path).to_owned();
    let short: Vec<_> = paths.iter().map(last).collect();
    let repeats = (0..short.len()).any(|at| short[..at].contains(&short[at]));
    if repeats { paths } else { short }
}
