//! One GDB process, kept alive between questions.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::index;
use super::libraries::AddedLibrary;
use super::mi::{MiRecord, MiValue};
use crate::process::Cancel;
use crate::process::address_space::read_proc;
use crate::process::{ExecError, keeper};

pub const POLL: Duration = Duration::from_millis(10);
/// GDB may work on a question for as long as it likes, but this long without working is a hang.
const PATIENCE: Duration = Duration::from_secs(10);

/// Older ones cannot read the DWARF 5 that compilers now write.
const OLDEST_VERSION: u32 = 10;

const SETTINGS: &[&str] = &[
    // Nothing that comes with the target may run, and nothing is fetched.
    "auto-load off",
    "debuginfod enabled off",
    "libthread-db-search-path /dev/null",
    // Symbols are what GDB spends its time on, so libraries wait until a stack passes through them.
    "auto-solib-add off",
    "confirm off",
    "width 0",
    "print frame-arguments none",
    "disassembly-flavor intel",
];

/// Where GDB is, if anywhere, and the folder in which the target's relative paths make sense.
#[derive(Clone)]
pub struct Installation {
    pub path: Option<PathBuf>,
    pub cwd: PathBuf,
}

impl Installation {
    pub fn command(&self) -> Result<Command, ExecError> {
        let mut command = Command::new(self.path.as_ref().ok_or(ExecError::NoGdb)?);
        command
            .args(["-nx", "-q", "--interpreter=mi"])
            .current_dir(&self.cwd);
        Ok(command)
    }
}

/// What a command returned and printed, or GDB's reason for refusing it.
pub type Reply = Result<(MiValue, String), String>;

pub struct Gdb {
    /// GDB's keeper, whose standard input is GDB's.
    child: Child,
    records: Receiver<MiRecord>,
    /// Events that arrived while an answer was awaited.
    events: VecDeque<(String, MiValue)>,
    last_token: u64,
    /// The last thing that GDB said outside the protocol, to explain its death.
    pub last_words: String,
    /// Whether it reads symbols without demangling them.
    pub has_mangled_names: bool,
    /// Whether it keeps the symbols of `libraries` from one stack to the next. GDB drops those that
    /// it has found by itself with each core file, and reading them takes longer than a backtrace.
    pub keeps_libraries: bool,
    pub(super) libraries: Vec<AddedLibrary>,
    /// The folder of the system's debug files, once it has been hidden from GDB.
    debug_folder: Option<String>,
    /// GDB opens the program through this descriptor.
    program: Option<File>,
}

impl Gdb {
    /// Starts GDB without waiting for it.
    pub fn start(command: Command) -> Result<Self, ExecError> {
        let (started, child) = mpsc::channel();
        let (sender, records) = mpsc::channel();
        // The keeper kills GDB when the thread that started it ends, so that must be this one.
        let reader = move || match spawn(command) {
            Ok((child, output)) => {
                let _ = started.send(Ok(child));
                let mut lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
                let _ = lines.try_for_each(|line| sender.send(MiRecord::parse(&line)));
            }
            Err(cause) => _ = started.send(Err(cause)),
        };
        std::thread::Builder::new()
            .name("gdb".into())
            .spawn(reader)
            .map_err(ExecError::Resources)?;
        let child = (child.recv().map_err(io::Error::other).flatten())
            .map_err(|cause| ExecError::Gdb(format!("it could not be started: {cause}")))?;
        let mut gdb = Self {
            child,
            records,
            events: VecDeque::new(),
            last_token: 0,
            last_words: String::new(),
            has_mangled_names: false,
            keeps_libraries: false,
            libraries: Vec::new(),
            debug_folder: None,
            program: None,
        };
        gdb.set_all(SETTINGS);
        Ok(gdb)
    }

    /// Sends a command whose answer does not matter. If GDB is dead, the next question finds out.
    pub fn send(&mut self, command: &str) {
        self.last_token += 1;
        let line = format!("{}{command}\n", self.last_token);
        self.child
            .stdin
            .as_mut()
            .map(|input| input.write_all(line.as_bytes()));
    }

    pub fn set_all(&mut self, settings: &[&str]) {
        settings
            .iter()
            .for_each(|setting| self.send(&format!("-gdb-set {setting}")));
    }

    /// Sends a command that GDB may refuse.
    pub fn try_ask(&mut self, command: &str, cancel: &Cancel) -> Result<Reply, ExecError> {
        self.send(command);
        let mut printed = String::new();
        loop {
            match self.receive_while_busy(cancel)? {
                MiRecord::Answer { token, .. } if token != Some(self.last_token) => printed.clear(),
                MiRecord::Answer { class, fields, .. } if class == "error" => {
                    return Ok(Err(fields.text("msg").unwrap_or_default().into()));
                }
                MiRecord::Answer { fields, .. } => return Ok(Ok((fields, printed))),
                MiRecord::Event { class, fields } => self.events.push_back((class, fields)),
                MiRecord::Console(text) => printed += &text,
                MiRecord::Other(_) => {}
            }
        }
    }

    pub fn ask(&mut self, command: &str, cancel: &Cancel) -> Result<MiValue, ExecError> {
        let reply = self.try_ask(command, cancel)?;
        reply.map(|(fields, _)| fields).map_err(ExecError::Gdb)
    }

    /// Waits for something to happen, unless GDB stays silent for as long as `patience`.
    pub fn next_event(
        &mut self,
        patience: Duration,
        cancel: &Cancel,
    ) -> Result<Option<(String, MiValue)>, ExecError> {
        while self.events.is_empty()
            && let Some(record) = self.receive(patience, cancel)?
        {
            if let MiRecord::Event { class, fields } = record {
                self.events.push_back((class, fields));
            }
        }
        Ok(self.events.pop_front())
    }

    pub fn forget_events(&mut self) {
        self.events.clear();
    }

    fn receive_while_busy(&mut self, cancel: &Cancel) -> Result<MiRecord, ExecError> {
        let mut spent = None;
        loop {
            if let Some(record) = self.receive(PATIENCE, cancel)? {
                return Ok(record);
            }
            let earlier = std::mem::replace(&mut spent, self.processor_time());
            if spent.is_some() && earlier == spent {
                return Err(silent());
            }
        }
    }

    /// GDB's time in user and kernel mode so far, in the kernel's words.
    fn processor_time(&self) -> Option<Vec<String>> {
        let status = read_proc(keeper::program(&self.child)?, "stat").ok()?;
        let status = String::from_utf8_lossy(&status);
        let fields = status.rsplit(") ").next()?.split(' ');
        Some(fields.skip(11).take(2).map(Into::into).collect())
    }

    fn receive(
        &mut self,
        patience: Duration,
        cancel: &Cancel,
    ) -> Result<Option<MiRecord>, ExecError> {
        let mut waited = Duration::ZERO;
        while waited < patience {
            cancel.check()?;
            match self.records.recv_timeout(POLL) {
                Ok(MiRecord::Other(text)) if text.trim().is_empty() || text == "(gdb)" => {}
                Ok(MiRecord::Other(text)) => self.last_words = text.trim().into(),
                Ok(record) => return Ok(Some(record)),
                Err(RecvTimeoutError::Timeout) => waited += POLL,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ExecError::Gdb(format!(
                        "it ended unexpectedly, last saying {:?}",
                        self.last_words
                    )));
                }
            }
        }
        Ok(None)
    }

    /// Has GDB read a program's symbols in the background.
    pub fn load(&mut self, program: &Path) -> Result<(), ExecError> {
        let file = File::open(program).map_err(|cause| ExecError::Spawn {
            program: program.into(),
            cause,
        })?;
        if let Some(folder) = index::large_size(program).and_then(|_| index::folder()) {
            self.send(&format!(
                "-gdb-set index-cache directory {}",
                folder.display()
            ));
            // GDB 12 renamed the switch, and each version refuses the other's.
            self.set_all(&["index-cache enabled on", "index-cache on"]);
        }
        let command = format!("-file-exec-and-symbols {}", path_of(&file));
        self.without_demangling(|gdb| gdb.send_with_debug_files(&command));
        self.program = Some(file);
        Ok(())
    }

    /// Keeps GDB from the system's debug files except when asked. Those of the C library triple
    /// its time, and would add frames that other machines do not see.
    pub fn hide_debug_files(&mut self, cancel: &Cancel) -> Result<(), ExecError> {
        if self.debug_folder.is_none() {
            self.check_version(cancel)?;
            let shown = self.ask("-gdb-show debug-file-directory", cancel)?;
            self.debug_folder = Some(shown.text("value").unwrap_or_default().into());
            self.send("-gdb-set debug-file-directory /dev/null");
        }
        Ok(())
    }

    pub fn version(&mut self, cancel: &Cancel) -> Result<Option<u32>, ExecError> {
        let (_, banner) = self
            .try_ask("-gdb-version", cancel)?
            .map_err(ExecError::Gdb)?;
        Ok(major_version(&banner))
    }

    fn check_version(&mut self, cancel: &Cancel) -> Result<(), ExecError> {
        match self.version(cancel)? {
            Some(found @ ..OLDEST_VERSION) => Err(ExecError::OldGdb {
                found,
                oldest: OLDEST_VERSION,
            }),
            _ => Ok(()),
        }
    }

    pub fn send_with_debug_files(&mut self, command: &str) {
        let Some(folder) = self.debug_folder.clone() else {
            return self.send(command);
        };
        self.send(&format!("-gdb-set debug-file-directory {folder}"));
        self.send(command);
        self.send("-gdb-set debug-file-directory /dev/null");
    }

    /// Demangling every symbol takes longer than reading them, so a backtrace does its own few. With
    /// the language set, GDB reads no source file's names meanwhile to find that of `main`.
    pub fn without_demangling(&mut self, read_symbols: impl FnOnce(&mut Self)) {
        if self.has_mangled_names {
            self.set_all(&["demangle-style none", "language c"]);
        }
        read_symbols(self);
        if self.has_mangled_names {
            self.set_all(&["demangle-style auto", "language auto"]);
        }
    }
}

impl Drop for Gdb {
    fn drop(&mut self) {
        let _ = kill(
            Pid::from_raw(self.child.id().cast_signed()),
            keeper::DISMISSAL,
        );
        let _ = self.child.wait();
    }
}

/// Reads a banner such as `GNU gdb (GDB) Red Hat Enterprise Linux 8.2-20.el8`.
fn major_version(banner: &str) -> Option<u32> {
    let (_, after_vendor) = banner.lines().next()?.rsplit_once(')')?;
    let mut words = after_vendor.split(' ').rev();
    words.find_map(|word| word.split_once('.')?.0.parse().ok())
}

pub fn silent() -> ExecError {
    ExecError::Gdb("it stopped answering".into())
}

pub fn memory_file() -> Result<File, ExecError> {
    memfd_create("unflip", MFdFlags::MFD_CLOEXEC)
        .map(File::from)
        .map_err(|errno| ExecError::Resources(errno.into()))
}

/// A name by which another process can open our descriptor, and which needs no quoting.
pub fn path_of(descriptor: &impl AsFd) -> String {
    format!(
        "/proc/{}/fd/{}",
        std::process::id(),
        descriptor.as_fd().as_raw_fd()
    )
}

fn spawn(mut command: Command) -> io::Result<(Child, io::PipeReader)> {
    let (output, sink) = io::pipe()?;
    // A group of its own keeps the terminal's Ctrl-C from GDB.
    command
        .stdin(Stdio::piped())
        .stdout(sink.try_clone()?)
        .stderr(sink)
        .process_group(0);
    // A GDB that is killed while it starts a run leaves that process behind.
    keeper::interpose(&mut command);
    Ok((command.spawn()?, output))
}
