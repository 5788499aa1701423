//! A report as one HTML file.

use unflip_core::Mask;
use unflip_core::report::Report;

use super::{ExplainError, Explainer, summary};

pub fn render(_: &Explainer, report: &Report, _: &Mask) -> Result<String, ExplainError> {
    let text = summary(report).replace('&', "&amp;").replace('<', "&lt;");
    Ok(format!(
        "<!doctype html><meta charset=utf-8><title>unflip</title><pre>{text}</pre>\n"
    ))
}
