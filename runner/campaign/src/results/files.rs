//! The files in a triage's folder that hold its results.

use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use unflip_session::drive::replace_file;

use super::{Results, Written, csv, sarif};
use crate::TriageError;
use crate::annotations::Annotations;
use crate::annotations::file::Locked;
use crate::ledger::{Folder, RESULT_NAMES};

/// Adds what people wrote to `results`, and writes them.
pub fn write(results: &mut Results, folder: &Folder) -> Result<(), TriageError> {
    // Held to the end, so that a status which is set meanwhile is not written over.
    let file = Locked::open(folder)?;
    results.annotations = file.annotations().iter().cloned().collect();
    for bucket in &mut results.buckets {
        bucket.written = Written::new(file.annotations(), &bucket.hashes);
    }
    let [json, buckets, files, sarif] = RESULT_NAMES.map(|name| folder.0.join(name));
    replace_file(&json, |out| write_json(out, results))?;
    replace_file(&buckets, |out| csv::buckets(&results.buckets, out))?;
    replace_file(&files, |out| csv::files(results, out))?;
    Ok(replace_file(&sarif, |out| {
        write_json(out, &sarif::log(results))
    })?)
}

/// Changes only what people wrote in the JSON and CSV, since the rest, such as the comparison with
/// a baseline, is known only to the triage that wrote them. The caller holds the annotations' lock.
pub fn amend(folder: &Folder, annotations: &Annotations) -> Result<(), TriageError> {
    #[derive(Serialize, Deserialize)]
    struct Stored {
        buckets: Vec<Bucket>,
        #[serde(flatten)]
        rest: Map<String, Value>,
    }
    #[derive(Serialize, Deserialize)]
    struct Bucket {
        hashes: Vec<String>,
        #[serde(flatten)]
        rest: Map<String, Value>,
    }
    let [json, buckets, ..] = RESULT_NAMES.map(|name| folder.0.join(name));
    let bytes = match fs::read(&json) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes.map_err(TriageError::reading(&json))?,
    };
    let stored = serde_json::from_slice::<Stored>(&bytes).map_err(io::Error::from);
    let mut stored = stored.map_err(TriageError::reading(&json))?;
    let all = json!(Vec::from_iter(annotations.iter()));
    if stored.rest.insert("annotations".into(), all.clone()) == Some(all) {
        return Ok(());
    }
    for Bucket { hashes, rest } in &mut stored.buckets {
        if let Value::Object(written) = json!(Written::new(annotations, hashes)) {
            rest.extend(written);
        }
    }
    replace_file(&buckets, |out| csv::buckets(&stored.buckets, out))?;
    Ok(replace_file(&json, |out| write_json(out, &stored))?)
}

fn write_json(out: &mut dyn io::Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
