//! Reading the selected thread's stack from GDB, the same way for a core file and a live target.

use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;
use unflip_core::signature::{DEEP_STACK, Frame, is_runtime_module};

use super::libraries::list_frames;
use super::mi::MiValue;
use super::process::Gdb;
use crate::process::Cancel;
use crate::process::ExecError;
use crate::process::address_space::{AddressSpace, CodeLocation};
use crate::process::module::{CodeAddress, Modules};
use crate::process::panic_site::RAISE;

const CALL_LENGTH: u64 = if cfg!(target_arch = "x86_64") { 5 } else { 4 };

/// The frames on top of a stack that many bugs share, as those of a project's own `die` are.
#[derive(Clone, Copy, PartialEq)]
pub enum HelperFrames {
    Frames(usize),
    /// There may be any number of them.
    Unbounded,
}

impl HelperFrames {
    pub const NONE: Self = Self::Frames(0);

    /// How many frames are known to be those of helpers.
    pub fn depth(self) -> usize {
        match self {
            Self::Frames(count) => count,
            Self::Unbounded => 0,
        }
    }
}

/// GDB's account of a stopped thread.
#[derive(Default)]
pub struct Backtrace {
    pub frames: Vec<Frame>,
    /// One for each frame.
    pub places: Vec<Option<CodeAddress>>,
    /// The signer caches here which frames are those of noreturn helpers.
    pub helper_frames: OnceLock<HelperFrames>,
    pub instruction: Option<String>,
    pub passes_through_rust: bool,
    /// In a stripped Rust program, its first frame that is not the call which begins to unwind.
    /// The tracer stops before that call, and GDB inside it.
    pub below_raise: Option<usize>,
    /// Only in a provisional backtrace, which GDB had no part in.
    gdb_answer: Option<GdbAnswer>,
}

/// Where GDB's backtrace will be, or `None` if GDB fails.
pub type GdbAnswer = Arc<OnceLock<Option<Arc<Backtrace>>>>;

impl Backtrace {
    /// Names a stack without GDB, whose own account will be in `answer`.
    pub fn provisional(stack: &[CodeAddress], answer: GdbAnswer) -> Self {
        let mut backtrace = Self {
            gdb_answer: Some(answer),
            ..Self::default()
        };
        for place in stack {
            for frame in place.frames() {
                let is_main = frame.function.as_deref() == Some("main");
                backtrace.push(frame, Some(place.clone()));
                if is_main {
                    return backtrace;
                }
            }
        }
        backtrace
    }

    pub fn is_provisional(&self) -> bool {
        self.gdb_answer.is_some()
    }

    /// GDB's account of a provisional backtrace's stack, unless GDB has failed.
    pub fn wait_for_gdb(&self, cancel: &Cancel) -> Result<Option<Arc<Self>>, ExecError> {
        (self.gdb_answer.as_ref()).map_or(Ok(None), |it| cancel.poll(|| it.get().cloned()))
    }

    fn push(&mut self, frame: Frame, place: Option<CodeAddress>) {
        if let Some(CodeAddress { module, address }) = &place
            && let Some(elf) = &module.elf
        {
            self.passes_through_rust |= elf.is_rust;
            if let Some(site) = elf.rust_panic.as_ref().filter(|it| it.symbol == RAISE) {
                let first_below = self.frames.len() + usize::from(site.covers(*address));
                self.below_raise.get_or_insert(first_below);
            }
        }
        self.frames.push(frame);
        self.places.push(place);
    }
}

/// The frames above those that GDB is shown, which are named without it. GDB's first frame is then
/// inside its call.
pub struct SkippedFrames {
    pub places: Vec<CodeAddress>,
    /// The true program counter, if the instruction there is of interest.
    pub pc: Option<u64>,
}

/// What a backtrace is made from, besides GDB's answers.
#[derive(Clone, Copy)]
pub struct StackContext<'a> {
    pub space: &'a AddressSpace,
    pub modules: &'a Modules,
    pub skipped: Option<&'a SkippedFrames>,
    pub cancel: &'a Cancel,
}

/// Returns the backtrace, and where the thread was when each signal that it is handling arrived.
pub fn read(gdb: &mut Gdb, reading: StackContext) -> Result<(Backtrace, Vec<u64>), ExecError> {
    let StackContext {
        space,
        modules,
        skipped,
        cancel,
        ..
    } = reading;
    let listed = list_frames(gdb, reading)?;
    let interrupted = (listed.windows(2))
        .filter(|pair| pair[0].text("func") == Some(Frame::SIGNAL_TRAMPOLINE))
        .filter_map(|pair| pair[1].number("addr"))
        .collect();

    let mut backtrace = Backtrace::default();
    for place in skipped.iter().flat_map(|it| &it.places) {
        for frame in place.frames() {
            backtrace.push(frame, Some(place.clone()));
        }
    }
    let pc = listed.first().and_then(|top| top.number("addr"));
    let pc = pc.ok_or_else(|| ExecError::Gdb("it found no stack".into()))?;
    for frame in &listed {
        let is_top = backtrace.frames.is_empty();
        let stand_in = |name: &str| Frame {
            function: Some(name.into()),
            ..Frame::default()
        };
        let address = frame.number("addr").unwrap_or_default();
        let is_return = address != pc || skipped.is_some();
        let place = space.locate(address + u64::from(address == pc && is_return), modules);
        match &place {
            CodeLocation::Code(module, offset) => {
                let frame = Frame {
                    function: function(gdb, frame, cancel)?.map(|it| plain_name(&it)),
                    ..describe(frame, &module.name, *offset)
                };
                let place = CodeAddress::new(module.clone(), *offset, is_return);
                backtrace.push(frame, Some(place));
            }
            CodeLocation::Jit => backtrace.push(stand_in(Frame::JIT), None),
            CodeLocation::Wild if is_top => backtrace.push(stand_in(Frame::WILD), None),
            CodeLocation::Wild => {}
        }
        // Below a stray call there may be a true caller, but below a stray return there is only junk.
        if !is_top && !matches!(place, CodeLocation::Code(..)) {
            break;
        }
    }
    if skipped.is_none() {
        name_library_routine(gdb, &mut backtrace.frames, &listed, cancel)?;
    }
    backtrace.frames.truncate(DEEP_STACK);
    backtrace.places.truncate(DEEP_STACK);
    if let Some(pc) = skipped.map_or(Some(pc), |it| it.pc) {
        backtrace.instruction = instruction(gdb, pc, cancel)?;
    }
    Ok((backtrace, interrupted))
}

/// The name that GDB would give the frame if it had demangled all symbols as it read them.
fn function(gdb: &mut Gdb, frame: &MiValue, cancel: &Cancel) -> Result<Option<String>, ExecError> {
    let Some(name) = frame.text("func").filter(|&name| name != "??") else {
        return Ok(None);
    };
    let is_symbol = name
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "_.$@".contains(it));
    if gdb.has_mangled_names
        && is_symbol
        && ["_Z", "_R", "_GLOBAL_"]
            .iter()
            .any(|it| name.starts_with(it))
        && let Ok((_, demangled)) = gdb.try_ask(&format!("demangle -l c++ -- {name}"), cancel)?
        && let Some(demangled) = demangled.lines().last()
    {
        return Ok(Some(demangled.into()));
    }
    Ok(Some(name.into()))
}

fn describe(frame: &MiValue, module: &str, offset: u64) -> Frame {
    Frame {
        function: None,
        file: frame
            .text("fullname")
            .or(frame.text("file"))
            .map(Into::into),
        line: frame.text("line").and_then(|line| line.parse().ok()),
        module: Some(module.into()),
        offset: Some(format!("{offset:#x}")),
        hashed: false,
    }
}

/// The same whichever GDB names it, and whether or not the C++ library has its symbols.
fn plain_name(function: &str) -> String {
    match rustc_demangle::try_demangle(function) {
        Ok(name) if function.starts_with("_R") => format!("{name:#}"),
        _ => without_crate_ids(&function.replacen("__cxxabiv1::__cxa_", "__cxa_", 1)),
    }
}

/// Rust's symbols tag each crate, as in `std[e28293b1aa0f68bd]::panicking`.
fn without_crate_ids(function: &str) -> String {
    static CRATE_ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[[0-9a-f]{8,16}\]::").expect("the pattern is valid"));
    if function.contains("]::") {
        CRATE_ID.replace_all(function, "::").into()
    } else {
        function.into()
    }
}

/// The C library's `strlen` and its like have no symbols of their own, but the call to them does.
fn name_library_routine(
    gdb: &mut Gdb,
    frames: &mut [Frame],
    listed: &[MiValue],
    cancel: &Cancel,
) -> Result<(), ExecError> {
    let inside = frames
        .iter()
        .take_while(|frame| frame.module.as_deref().is_some_and(is_runtime_module))
        .count();
    if let Some(routine @ Frame { function: None, .. }) = frames[..inside].last_mut()
        && let Some(return_address) = listed.get(inside).and_then(|caller| caller.number("addr"))
    {
        let call =
            instruction(gdb, return_address.wrapping_sub(CALL_LENGTH), cancel)?.unwrap_or_default();
        let callee = call
            .strip_suffix("@plt>")
            .and_then(|call| call.split_once('<'));
        routine.function = callee
            .map(|(_, name)| name.into())
            .filter(|name: &String| !name.starts_with('*'));
    }
    Ok(())
}

fn instruction(gdb: &mut Gdb, pc: u64, cancel: &Cancel) -> Result<Option<String>, ExecError> {
    let command = format!(
        "-data-disassemble -s {pc:#x} -e {:#x} -- 0",
        pc.saturating_add(1)
    );
    Ok(gdb.try_ask(&command, cancel)?.ok().and_then(|(answer, _)| {
        let text = answer.get("asm_insns")?.items().next()?.text("inst")?;
        Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_has_one_name_whichever_gdb_and_library_there_are() {
        for (given, expected) in [
            (
                "_RNvNtCsjrHSEGnQ3l9_3std9panicking11begin_panic",
                "std::panicking::begin_panic",
            ),
            (
                "std[e28293b1aa0f68bd]::panicking::begin_panic",
                "std::panicking::begin_panic",
            ),
            ("__cxxabiv1::__cxa_throw", "__cxa_throw"),
            ("_Read", "_Read"),
        ] {
            assert_eq!(plain_name(given), expected);
        }
    }
}
