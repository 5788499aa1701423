//! The JVM's traces of uncaught exceptions, and Jazzer's.

use super::exception::{Exception, frame};
use crate::signature::Frame;

const JAZZER: &str = "== Java Exception: ";
const LIBRARIES: [&str; 9] = [
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "com.sun.",
    "kotlin.",
    "scala.",
    "com.code_intelligence.jazzer.",
    "org.junit.",
];

/// The last exception first, then its causes.
pub(super) fn parse(output: &str, status: i32) -> Option<Vec<Exception>> {
    // Only the runtime's own handler prints these words, and `printStackTrace` does not.
    let of_thread = |name: &str| {
        let (_, rest) = output.rsplit_once(&format!("Exception in thread \"{name}"))?;
        Some(rest.split_once("\" ")?.1)
    };
    let report = match output.rsplit_once(JAZZER) {
        Some((_, report)) => report,
        None => (of_thread("main").or_else(|| of_thread(""))).filter(|_| status == 1)?,
    };
    let mut lines = report
        .lines()
        .take_while(|line| !line.contains("Exception in thread \""));
    let mut chain = vec![exception(lines.next()?)];
    // What belongs to a suppressed exception is indented further, and so is passed over.
    for line in lines {
        let depth = chain.len() - 1;
        if let Some(call) = line.strip_prefix("\tat ") {
            chain[depth].frames.extend(at_line(call));
        } else if let Some(cause) = line.strip_prefix("Caused by: ") {
            chain.push(exception(cause));
        } else if let Some(count) = omitted(line).filter(|_| depth > 0) {
            let outer = &chain[depth - 1].frames;
            let shared = outer[outer.len().saturating_sub(count)..].to_vec();
            chain[depth].frames.extend(shared);
        }
    }
    Some(chain)
}

/// Reads what `toString` returned. That begins with the name of the class and a colon, unless the
/// class overrides it: `SAXParseException` puts a semicolon there, and others leave out the name.
fn exception(line: &str) -> Exception {
    let rest = line.trim_start_matches(|c: char| c.is_alphanumeric() || "._$".contains(c));
    let name = &line[..line.len() - rest.len()];
    let class = name.rsplit_once('.').map(|(_, class)| class);
    let is_qualified = class.is_some_and(|it| it.starts_with(char::is_uppercase));
    let ends_as_usual = rest
        .split(':')
        .next()
        .is_some_and(|it| it.trim().is_empty());
    match is_qualified || ends_as_usual && name.starts_with(char::is_alphabetic) {
        true => Exception::uncaught(name, name == "java.lang.StackOverflowError"),
        false => Exception::default(),
    }
}

/// Reads `loader/module/a.b.Class.method(File.java:7)`. The file is placed in its package's folder.
fn at_line(call: &str) -> Option<Frame> {
    let (method, place) = call.split_once('(')?;
    let (method, place) = (method.rsplit('/').next()?, place.split(')').next()?);
    let package = method.rsplitn(3, '.').nth(2);
    let folder = package.map_or(String::new(), |it| it.replace('.', "/") + "/");
    let (file, line) = place.split_once(':').unzip();
    let is_library = LIBRARIES.iter().any(|it| method.starts_with(it));
    let file = file.map(|file| folder + file);
    Some(frame(
        method,
        file.as_deref(),
        line.and_then(|it| it.parse().ok()),
        is_library,
    ))
}

/// Reads `... 3 more`, which stands for the last frames of the exception that this one caused.
fn omitted(line: &str) -> Option<usize> {
    line.strip_prefix("\t... ")?
        .strip_suffix(" more")?
        .parse()
        .ok()
}
