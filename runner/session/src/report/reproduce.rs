//! The command that gives a result's crash, in the form that suits its reader.

use regex::{NoExpand, Regex};
use unflip_core::report::Report;
use unflip_core::session::secrets::without_values;
use unflip_core::session::{Confirmation, Header};

/// Gives `report` a command for any machine, which reads the file called `name`.
pub(super) fn make_portable(report: &mut Report, header: &Header, it: &Confirmation, name: &str) {
    let name = name.replace(
        |it: char| !it.is_alphanumeric() && !".,+-".contains(it),
        "_",
    );
    let line = match &it.portable {
        Some(line) => line.replace(Confirmation::INPUT, &name),
        // Release 0.1.0 stored only the command for its own machine.
        None if names_own_copy(header, it) => {
            let path = format!("./{name}");
            own_copy(header)
                .replace_all(&it.reproduce, NoExpand(&path))
                .into_owned()
        }
        None => return report.reproduce = Some(without_values(&it.reproduce)),
    };
    (report.reproduce, report.reproduce_file) = (Some(without_values(&line)), Some(name));
}

/// Whether the stored command reads the result from the session's folder.
pub(super) fn names_own_copy(header: &Header, confirmation: &Confirmation) -> bool {
    confirmation
        .reproduce
        .contains(&format!("/{}/result/", header.id))
        || own_copy(header).is_match(&confirmation.reproduce)
}

/// An imported session has another id than the one in its command.
fn own_copy(header: &Header) -> Regex {
    let name = regex::escape(&header.crash_name.chars().take(255).collect::<String>());
    let pattern = format!(r"/[^\s'=]*/sessions/[0-9a-f]+/result/{name}");
    Regex::new(&pattern).expect("the name is escaped, and short")
}
