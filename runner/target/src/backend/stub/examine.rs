//! Lets GDB connect to a stopped guest, to read its backtrace.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use regex::Regex;
use unflip_core::signature::DEEP_STACK;

use crate::backend::Execution;
use crate::backend::fault::{Fault, FaultDetails, Trigger};
use crate::gdb::backtrace::{self, Backtrace, StackContext};
use crate::gdb::mi::MiValue;
use crate::gdb::process::Gdb;
use crate::gdb::registers::{self, evaluate};
use crate::process::address_space::{AddressSpace, Mapping};
use crate::process::{Cancel, ExecError};

/// A line of `info files`.
static TEXT_SECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)0x([0-9a-f]+) - 0x([0-9a-f]+) is \.text(?: in (.*))?$")
        .expect("the pattern is valid")
});

pub(super) struct Examination {
    pub fault: Fault<Arc<Backtrace>>,
    /// The addresses of the frames that are really on the stack.
    pub frames: Vec<u64>,
    /// The stack pointer of the outermost.
    pub bottom: u64,
}

/// Has GDB connect at `socket`, and passes what it says on to `guest` for as long as `work` takes.
pub(super) fn lend<T>(
    guest: &UnixStream,
    gdb: &mut Gdb,
    socket: &str,
    cancel: &Cancel,
    work: impl FnOnce(&mut Gdb) -> Result<T, ExecError>,
) -> Result<T, ExecError> {
    let _ = std::fs::remove_file(socket);
    let listener = UnixListener::bind(socket).map_err(ExecError::Stub)?;
    std::thread::scope(|scope| {
        let relay = scope.spawn(|| relay(&listener.accept()?.0, guest));
        let result = gdb
            .ask(&format!("target remote {socket}"), cancel)
            .and_then(|_| work(gdb));
        // Unlike detaching, this leaves the guest stopped.
        let result = result.and_then(|it| gdb.ask("disconnect", cancel).map(|_| it));
        if result.is_err() {
            // Ends the relay, whether or not GDB ever came.
            let _ = (guest.shutdown(Shutdown::Both), UnixStream::connect(socket));
        }
        let _ = relay.join();
        gdb.forget_events();
        result
    })
}

/// Until either side closes.
fn relay(gdb: &UnixStream, guest: &UnixStream) -> io::Result<()> {
    let mut buffer = [0; 8192];
    loop {
        let mut ready = [gdb, guest].map(|it| PollFd::new(it.as_fd(), PollFlags::POLLIN));
        if poll(&mut ready, PollTimeout::NONE).is_err() {
            continue;
        }
        let (mut from, mut to) = if ready[0].any() == Some(true) {
            (gdb, guest)
        } else {
            (guest, gdb)
        };
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            count => to.write_all(&buffer[..count])?,
        }
    }
}

/// Describes the guest's `thread`, which has stopped.
pub(super) fn examine(
    gdb: &mut Gdb,
    program: &Path,
    thread: Option<u32>,
    event: Trigger,
    execution: Execution,
) -> Result<Examination, ExecError> {
    let Execution {
        modules, cancel, ..
    } = execution;
    // As GDB connects, QEMU gives it the first thread's registers, whichever thread has stopped.
    let threads = gdb.ask("-thread-info", cancel)?;
    let has_stopped = |listed: &&MiValue| {
        let id = listed
            .text("target-id")
            .and_then(|it| it.split(' ').nth(1)?.rsplit('.').next()?.parse().ok());
        id.is_some() && id == thread
    };
    let mut threads = threads.get("threads").into_iter().flat_map(MiValue::items);
    if let Some(id) = threads.find(has_stopped).and_then(|it| it.text("id")) {
        gdb.ask(&format!("-thread-select {id}"), cancel)?;
        // The second is GDB 10's name for it.
        gdb.send("maintenance flush register-cache");
        gdb.send("flushregs");
    }
    let space = guest_space(gdb, program, execution)?;
    modules.note_loaded(space.code_files());
    let (stack, interrupted) = backtrace::read(
        gdb,
        StackContext {
            space: &space,
            modules,
            skipped: None,
            cancel,
        },
    )?;
    let (pc, stack_pointer) = (evaluate(gdb, "$pc", cancel)?, evaluate(gdb, "$sp", cancel)?);
    // The stub does not say which address a fault was at.
    let has_room = gdb
        .try_ask("-data-read-memory-bytes $sp-256 1", cancel)?
        .is_ok();
    let details = FaultDetails {
        stack_exhausted: !has_room && stack.frames.len() >= DEEP_STACK,
        registers: registers::general(gdb, cancel)?,
        space: Some(space.into()),
        interrupted,
        ..FaultDetails::new(event, 0, 0, pc, stack_pointer)
    };

    let listed = gdb.ask(&format!("-stack-list-frames 0 {}", DEEP_STACK - 1), cancel)?;
    let (mut frames, mut bottom) = (Vec::new(), stack_pointer);
    for (level, frame) in listed
        .get("stack")
        .into_iter()
        .flat_map(MiValue::items)
        .enumerate()
    {
        gdb.ask(&format!("-stack-select-frame {level}"), cancel)?;
        // GDB infers these from the other frames.
        if gdb
            .try_ask("info frame", cancel)?
            .is_ok_and(|(_, text)| text.contains(" tail call frame"))
        {
            continue;
        }
        frames.extend(frame.number("addr"));
        bottom = bottom.max(evaluate(gdb, "$sp", cancel).unwrap_or(u64::MAX));
    }
    Ok(Examination {
        fault: Fault {
            details,
            stack: stack.into(),
        },
        frames,
        bottom,
    })
}

/// The emulator's own map does not show the guest's code as code, so this is made from GDB's list.
fn guest_space(
    gdb: &mut Gdb,
    program: &Path,
    execution: Execution,
) -> Result<AddressSpace, ExecError> {
    let (_, sections) = gdb
        .try_ask("info files", execution.cancel)?
        .map_err(ExecError::Gdb)?;
    let mapping = |line: regex::Captures| {
        let hex = |at| u64::from_str_radix(&line[at], 16).ok();
        let path = line
            .get(3)
            .map_or(program.into(), |it| PathBuf::from(it.as_str()))
            .canonicalize()
            .ok()?;
        Some(Mapping {
            range: hex(1)?..hex(2)?,
            permissions: *b"r-xp",
            file_offset: execution.modules.of_file(&path).elf.as_ref()?.text?.1,
            inode: path.metadata().ok()?.ino(),
            path,
        })
    };
    Ok(AddressSpace {
        mappings: TEXT_SECTION
            .captures_iter(&sections)
            .filter_map(mapping)
            .collect(),
        executable: program.into(),
    })
}
