//! Results as SARIF 2.1.0, for code scanning: one rule for each kind of crash, one result for each bug.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};
use unflip_core::explanation::{Explanation, Site, TrailStep};
use unflip_core::signature::Frame;
use unflip_session::report::source_line;
use unflip_session::report::words::counted;
use unflip_target::util::digest;

use super::{BucketRow, BugRow, Results};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const HELP: &str = "The result names a file that gives the failure: the smallest found, if its bug \
    was minimized. The triage's folder has that file, with a report and a command that reproduces it, \
    under buckets/. The location is where the program fails, and the fault may lie earlier: \
    `unflip triage --explain` adds the trail that leads there, and `unflip verify` checks a fix.";

pub fn log(results: &Results) -> Value {
    let mut kinds: Vec<_> = results.buckets.iter().map(|bucket| &bucket.kind).collect();
    kinds.sort();
    kinds.dedup();
    let buckets: HashMap<_, _> = results.buckets.iter().map(|it| (&it.hash, it)).collect();
    let fingerprints = fingerprints(results, &buckets);
    let found = results
        .bugs
        .iter()
        .zip(fingerprints)
        .map(|(bug, fingerprint)| {
            let own: Vec<_> = bug.buckets.iter().map(|it| buckets[it]).collect();
            result(bug, &own, &fingerprint, results.source_root.as_deref())
        });
    let mut log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "unflip",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().map(|kind| rule(kind)).collect::<Value>(),
            }},
            "invocations": [{ "executionSuccessful": results.finished }],
            "results": found.collect::<Value>(),
        }],
    });
    drop_nulls(&mut log);
    log
}

fn rule(kind: &str) -> Value {
    // Code scanning takes 1,000 characters of a description, and a kind may hold a user's pattern.
    let short = format!("The target fails with {kind:.200}.");
    let full = format!(
        "{short} unflip saw this by running the program on a fuzzer's files. \
         Each result stands for the files that show one bug."
    );
    json!({
        "id": kind,
        "shortDescription": message(&short),
        "fullDescription": message(&full),
        "help": { "text": HELP, "markdown": HELP },
        "defaultConfiguration": { "level": "error" },
        "properties": { "tags": ["crash", "fuzzing"], "precision": "very-high", "problem.severity": "error" },
    })
}

/// The frame that the table names, or else the nearest that has a source file.
fn primary(bucket: &BucketRow) -> Option<&Frame> {
    let from_culprit = bucket.stack.iter().skip(bucket.culprit);
    (from_culprit.chain(&bucket.stack)).find(|frame| frame.file.is_some())
}

/// A bucket's hash has line numbers, so code scanning cannot know a crash again by it. A fingerprint
/// has the kind, the functions and the text of the failing line.
pub(super) fn add_fingerprints(results: &mut Results) {
    for bucket in &mut results.buckets {
        let site = primary(bucket).map(|frame| Site {
            file: frame.file.clone(),
            line: frame.line,
            ..Site::default()
        });
        let text = site.and_then(|it| source_line(&it, &results.command));
        let text: String = text.unwrap_or_default().split_whitespace().collect();
        let names = (bucket.stack.iter()).map(|it| json!([it.bare_function(), it.file_name()]));
        let identity = json!([bucket.kind, text, names.collect::<Value>()]).to_string();
        bucket.fingerprint = format!("{:.16}", digest::of(identity.as_bytes()));
    }
}

/// For each bug, the fingerprint of its oldest file's bucket, and then a number that tells apart
/// bugs with one fingerprint, in the order of their lines and then of their first suspects'.
fn fingerprints(results: &Results, buckets: &HashMap<&String, &BucketRow>) -> Vec<String> {
    let mut all = vec![String::new(); results.bugs.len()];
    let mut order = Vec::from_iter(results.bugs.iter().enumerate());
    order.sort_by_cached_key(|(_, bug)| {
        let BucketRow { stack, hash, .. } = buckets[&bug.oldest_bucket];
        let suspect = bug.suspects.first().map(|it| it.site.clone());
        (
            Vec::from_iter(stack.iter().map(|it| it.line)),
            hash,
            suspect,
            &bug.id,
        )
    });
    let mut counts = HashMap::<&String, u32>::new();
    for (at, bug) in order {
        let fingerprint = &buckets[&bug.oldest_bucket].fingerprint;
        let count = counts.entry(fingerprint).or_default();
        *count += 1;
        all[at] = format!("{fingerprint}:{count}");
    }
    all
}

fn result(bug: &BugRow, buckets: &[&BucketRow], fingerprint: &str, root: Option<&Path>) -> Value {
    let (bucket, outcome) = (buckets[0], &bug.result);
    let answer = (outcome.answer.clone()).unwrap_or_else(|| format!("{}.", bucket.crash));
    let name = (bug.writing.name.as_ref()).map_or(String::new(), |it| format!("{it}: "));
    let apart = (bug.distinction.as_ref()).map_or(String::new(), |it| format!(" ({it})"));
    let input = json!({ "uri": uri(outcome.minimized.as_ref().unwrap_or(&outcome.example), root) });
    let in_input = json!({ "artifactLocation": input, "region": { "startLine": 1 } });
    let place = primary(bucket).map_or(json!({}), |it| location(it, root));
    let class = bug.class.as_ref();
    let hint = class.map_or(String::new(), |it| format!(" Class: {}.", it.label));
    let history = String::from_iter(bug.bisections.iter().map(|it| format!(" {}", it.answer)));
    let frame =
        |frame: &Frame| json!({ "location": location(frame, root), "module": frame.module });
    let stack =
        |it: &&BucketRow| json!({ "frames": it.stack.iter().map(frame).collect::<Value>() });
    let explained = bug.explanation.iter().filter(|it| !it.trail.is_empty());
    let flows: Vec<_> = explained.map(|it| code_flow(it, root)).collect();
    let mut result = json!({
        "ruleId": bucket.kind,
        "level": "error",
        "message": message(&format!("{name}{answer} Seen in {}{apart}.{hint}{history}", counted(bug.count as u64, "crash file"))),
        "locations": [place],
        "stacks": buckets.iter().map(stack).collect::<Value>(),
        "codeFlows": (!flows.is_empty()).then_some(flows),
        "relatedLocations": suspects(bug, root),
        "attachments": [{ "artifactLocation": input, "description": message("A file that gives the crash.") }],
        "partialFingerprints": { "primaryLocationLineHash": fingerprint, "unflipSignature/v1": bucket.hash },
        "occurrenceCount": bug.count,
        "baselineState": bug.new.map(|is_new| if is_new { "new" } else { "unchanged" }),
        "properties": {
            "bug": bug.id,
            "status": bug.writing.status,
            "verdict": bug.verdict,
            "commit": bug.commit,
            "bits": outcome.bits,
            "places": outcome.places,
            "flaky": bucket.flaky,
            "class": class.map(|it| it.kind),
            "steered": class.map(|it| it.steered),
        },
    });
    place_all(&mut result, &in_input);
    result
}

/// Code scanning needs a file for each location, so one in code with no source gets the input.
fn place_all(result: &mut Value, in_input: &Value) {
    fn items(list: &mut Value) -> impl Iterator<Item = &mut Value> {
        list.as_array_mut().into_iter().flatten()
    }
    let place = |location: &mut Value| {
        if location["physicalLocation"].is_null() {
            location["physicalLocation"] = in_input.clone();
        }
    };
    items(&mut result["locations"]).for_each(place);
    items(&mut result["relatedLocations"]).for_each(place);
    items(&mut result["codeFlows"])
        .flat_map(|flow| items(&mut flow["threadFlows"][0]["locations"]))
        .for_each(|step| place(&mut step["location"]));
}

fn code_flow(explanation: &Explanation, root: Option<&Path>) -> Value {
    let step = |(at, step): (usize, &TrailStep)| {
        let is_suspect = explanation.suspects.iter().any(|it| it.step as usize == at);
        json!({
            "location": site(&step.site, &step.detail, root),
            "kinds": [step.role.word()],
            "importance": if is_suspect { "essential" } else { "important" },
        })
    };
    let steps: Value = explanation.trail.iter().enumerate().map(step).collect();
    json!({
        "message": message("The trail from the surviving changes to the crash."),
        "threadFlows": [{ "locations": steps }],
    })
}

fn suspects(bug: &BugRow, root: Option<&Path>) -> Option<Value> {
    let ranked = (1..).zip(&bug.suspects);
    let suspects = ranked.enumerate().map(|(id, (rank, suspect))| {
        let mut place = site(
            &suspect.site,
            &format!(
                "{} {rank}: {}",
                if bug.sure { "Suspect" } else { "Guess" },
                suspect.reason
            ),
            root,
        );
        place["id"] = id.into();
        place
    });
    Some(suspects.collect()).filter(|it| *it != json!([]))
}

fn site(site: &Site, text: &str, root: Option<&Path>) -> Value {
    let frame = Frame {
        function: site.function.clone(),
        file: site.file.clone(),
        line: site.line,
        ..Frame::default()
    };
    let mut place = location(&frame, root);
    place["message"] = match site.line {
        Some(_) => message(text),
        None => message(&format!("{}: {text}", site.place())),
    };
    place
}

fn location(frame: &Frame, root: Option<&Path>) -> Value {
    let region = frame
        .line
        .filter(|&line| line > 0)
        .map(|line| json!({ "startLine": line, "startColumn": 1, "endLine": line }));
    let in_file =
        |file| json!({ "artifactLocation": { "uri": uri(file, root) }, "region": region });
    json!({
        "physicalLocation": frame.file.as_deref().map(in_file),
        "logicalLocations": frame.function.as_ref().map(|name| json!([{ "name": name, "kind": "function" }])),
    })
}

/// Even plain text in SARIF can hold a link, as `[text](target)`, and a placeholder, as `{0}`.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}") })
}

/// Relative below `root`, which is how code scanning finds a file in a repository.
fn uri(path: &str, root: Option<&Path>) -> String {
    let path = Path::new(path);
    let path = root
        .and_then(|root| path.strip_prefix(root).ok())
        .unwrap_or(path);
    let mut uri = String::from(if path.is_absolute() { "file://" } else { "" });
    for &byte in path.as_os_str().as_encoded_bytes() {
        let _ = match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            true => uri.write_char(byte.into()),
            false => write!(uri, "%{byte:02X}"),
        };
    }
    uri
}

/// SARIF has no nulls: what is unknown is left out.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
