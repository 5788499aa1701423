//! Results as SARIF 2.1.0, for code scanning: one rule for each kind of crash, one result for each bucket.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};
use unflip_core::explanation::{Explanation, Site, TrailStep};
use unflip_core::signature::Frame;

use super::{BucketRow, Results};
use crate::report::words::counted;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn log(results: &Results) -> Value {
    let mut kinds: Vec<_> = results.buckets.iter().map(|bucket| &bucket.kind).collect();
    kinds.sort();
    kinds.dedup();
    let rule = |kind: &&String| json!({ "id": kind, "shortDescription": message(&format!("The target fails with {kind}.")) });
    let root = std::env::current_dir().ok();
    let mut log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "unflip",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().map(rule).collect::<Value>(),
            }},
            "invocations": [{ "executionSuccessful": results.finished }],
            "results": results.buckets.iter().map(|bucket| result(bucket, root.as_deref())).collect::<Value>(),
        }],
    });
    drop_nulls(&mut log);
    log
}

fn result(bucket: &BucketRow, root: Option<&Path>) -> Value {
    let answer = bucket
        .answer
        .clone()
        .unwrap_or_else(|| format!("{}.", bucket.crash));
    let input = json!({ "uri": uri(bucket.minimized.as_ref().unwrap_or(&bucket.example), root) });
    // Code scanning refuses a result with no place, so a stripped target's is its input.
    let in_source = (bucket
        .stack
        .iter()
        .skip(bucket.culprit)
        .chain(&bucket.stack))
    .find(|frame| frame.file.is_some());
    let place = in_source.map_or(
        json!({ "physicalLocation": { "artifactLocation": input } }),
        |it| location(it, root),
    );
    let frame =
        |frame: &Frame| json!({ "location": location(frame, root), "module": frame.module });
    let explained = bucket.explanations.iter().filter(|it| !it.trail.is_empty());
    let flows: Vec<_> = explained.map(|it| code_flow(it, root)).collect();
    json!({
        "ruleId": bucket.kind,
        "level": "error",
        "message": message(&format!("{answer} Seen in {}.", counted(bucket.count as u64, "crash file"))),
        "locations": [place],
        "stacks": [{ "frames": bucket.stack.iter().map(frame).collect::<Value>() }],
        "codeFlows": (!flows.is_empty()).then_some(flows),
        "relatedLocations": suspects(bucket, root),
        "attachments": [{ "artifactLocation": input, "description": message("A file that gives the crash.") }],
        "partialFingerprints": { "unflipSignature/v1": bucket.hash },
        "occurrenceCount": bucket.count,
        "baselineState": bucket.new.map(|is_new| if is_new { "new" } else { "unchanged" }),
        "properties": { "bits": bucket.bits, "places": bucket.places, "flaky": bucket.flaky },
    })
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

fn suspects(bucket: &BucketRow, root: Option<&Path>) -> Option<Value> {
    let ranked = bucket
        .explanations
        .iter()
        .flat_map(|it| (1..).zip(&it.suspects));
    let suspects = ranked.enumerate().map(|(id, (rank, suspect))| {
        let mut place = site(
            &suspect.site,
            &format!("Suspect {rank}: {}", suspect.reason),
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
        .map(|line| json!({ "startLine": line }));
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
