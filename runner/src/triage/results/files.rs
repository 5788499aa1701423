//! The files in a triage's folder that hold its results.

use std::io;

use serde::Serialize;

use super::{Results, csv, sarif};
use crate::drive::replace_file;
use crate::triage::TriageError;
use crate::triage::ledger::{Folder, RESULT_NAMES};

pub fn write(results: &Results, folder: &Folder) -> Result<(), TriageError> {
    let [json, buckets, files, sarif] = RESULT_NAMES.map(|name| folder.0.join(name));
    replace_file(&json, |out| write_json(out, results))?;
    replace_file(&buckets, |out| csv::buckets(results, out))?;
    replace_file(&files, |out| csv::files(results, out))?;
    Ok(replace_file(&sarif, |out| {
        write_json(out, &sarif::log(results))
    })?)
}

fn write_json(out: &mut dyn io::Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
