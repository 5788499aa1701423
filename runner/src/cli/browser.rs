//! Opening the owner's link without putting its token in any process's arguments.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use tempfile::NamedTempFile;

/// Points the browser at a private file that forwards to `link`. Keep the file until the end.
pub fn open(link: &str) -> io::Result<NamedTempFile> {
    let mut page = tempfile::Builder::new()
        .prefix("unflip-")
        .suffix(".html")
        .tempfile()?;
    write!(
        page,
        "<!doctype html><title>unflip</title><meta http-equiv=\"refresh\" content=\"0;url={link}\">"
    )?;
    let program = std::env::var_os("BROWSER").filter(|program| !program.is_empty());
    let mut command = Command::new(program.unwrap_or("xdg-open".into()));
    command
        .arg(page.path())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // In a group of its own, so that Ctrl-C does not close the user's browser.
    let mut child = std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn()?;
    std::thread::Builder::new()
        .name("browser".into())
        .spawn(move || child.wait())?;
    Ok(page)
}
