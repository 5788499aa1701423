//! As much of GDB's remote protocol as it takes to run a guest and recognize where it stopped.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use nix::sys::signal::Signal;

use crate::util::random::hex;

/// QEMU's packets hold twice as much.
const LARGEST_READ: u64 = 1024;

/// The signals that mean a bug, by the protocol's numbers.
const CRASH_SIGNALS: [(u8, Signal); 7] = [
    (4, Signal::SIGILL),
    (5, Signal::SIGTRAP),
    (6, Signal::SIGABRT),
    (8, Signal::SIGFPE),
    (10, Signal::SIGBUS),
    (11, Signal::SIGSEGV),
    (12, Signal::SIGSYS),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum GuestStop {
    /// The guest is about to get the signal with this number.
    Signal(u8),
    /// It died of the signal that it got.
    Killed,
    Exited,
}

pub(super) fn crash_signal(number: u8) -> Option<Signal> {
    CRASH_SIGNALS
        .iter()
        .find(|it| it.0 == number)
        .map(|it| it.1)
}

pub(super) struct StubConnection {
    reader: BufReader<UnixStream>,
    /// The one that stopped last.
    pub thread: Option<u32>,
}

impl StubConnection {
    pub fn new(stream: UnixStream) -> Self {
        Self {
            reader: BufReader::new(stream),
            thread: None,
        }
    }

    pub fn stream(&self) -> &UnixStream {
        self.reader.get_ref()
    }

    /// Lets the guest run, with this signal if any.
    pub fn resume(&mut self, signal: Option<u8>) -> GuestStop {
        let command = signal.map_or("c".into(), |number| format!("C{}", hex(&[number])));
        let reply = self.ask(&command).unwrap_or_default();
        let text = String::from_utf8_lossy(&reply);
        // Once GDB has been here, the process comes first, as in `thread:p01.2f;`.
        let thread = text
            .split_once("thread:")
            .and_then(|(_, rest)| rest.split(';').next()?.rsplit('.').next());
        self.thread = thread.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let number = reply
            .get(1..3)
            .and_then(bytes)
            .and_then(|it| it.first().copied());
        match (reply.first(), number) {
            (Some(b'T' | b'S'), Some(number)) => GuestStop::Signal(number),
            (Some(b'X'), _) => GuestStop::Killed,
            _ => GuestStop::Exited,
        }
    }

    /// All of the general ones, in an order that depends on the processor.
    pub fn registers(&mut self) -> io::Result<Vec<u8>> {
        if let Some(thread) = self.thread {
            self.ask(&format!("Hg{thread:x}"))?;
        }
        bytes(&self.ask("g")?).ok_or_else(|| io::Error::other("it gave no registers"))
    }

    /// As much of the range as can be read, from its start.
    pub fn memory(&mut self, mut address: u64, length: u64) -> io::Result<Vec<u8>> {
        let (mut all, end) = (Vec::new(), address.saturating_add(length));
        while address < end {
            // No read crosses the end of a page.
            let size = (end - address).min(LARGEST_READ - address % LARGEST_READ);
            let Some(read) = bytes(&self.ask(&format!("m{address:x},{size:x}"))?) else {
                break;
            };
            all.extend(read);
            address += size;
        }
        Ok(all)
    }

    fn ask(&mut self, command: &str) -> io::Result<Vec<u8>> {
        let sum = command.bytes().fold(0u8, u8::wrapping_add);
        self.stream()
            .write_all(format!("${command}#{sum:02x}").as_bytes())?;
        let mut reply = Vec::new();
        self.reader.skip_until(b'$')?;
        self.reader.read_until(b'#', &mut reply)?;
        self.reader.read_exact(&mut [0; 2])?;
        reply.pop();
        // A guest that has ended may not wait to be acknowledged.
        let _ = self.stream().write_all(b"+");
        Ok(reply)
    }
}

/// `None` for an error, which is `E` and two digits.
fn bytes(digits: &[u8]) -> Option<Vec<u8>> {
    let (pairs @ [_, ..], []) = digits.as_chunks::<2>() else {
        return None;
    };
    let byte = |pair: &[u8; 2]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    pairs.iter().map(byte).collect()
}
