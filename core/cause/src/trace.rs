//! A run's log as one step for each instruction, with the calls that each step lies in.

use crate::{CodeListing, CrashKind, INPUT, MemoryAccess, Operation, RunLog};

/// No step, wherever one is named by its position.
pub const NONE: u32 = u32::MAX;
/// Stack pointers further apart than this are taken to be on different stacks.
const STACK_SIZE: u32 = 1 << 20;

#[derive(Clone, Copy)]
pub struct TraceStep {
    /// Its position in the listing; [`NONE`] for a gap in the log.
    pub operation: u32,
    /// Where its slots start among the trace's words.
    slots: u32,
    /// The call that made its frame.
    pub caller: u32,
    /// Only differences between depths mean anything.
    pub depth: i32,
    /// The low half of the stack pointer at the start of its block.
    pub stack: u32,
    pub thread: u32,
}

pub struct RunTrace<'a> {
    pub listing: &'a CodeListing,
    pub steps: Vec<TraceStep>,
    /// The steps of each thread. The signal handlers that return to it count as the next thread,
    /// since they have registers of their own and may run at any moment.
    pub threads: Vec<Vec<u32>>,
    /// For each operation, those seen to follow it in its own frame. [`NONE`] is the frame's end.
    pub successors: Vec<Vec<u32>>,
    /// The step that raised a signal, and so logged its addresses but no results.
    pub fault: Option<u32>,
    /// Whether it sent that signal to itself, as `abort` does.
    pub raised_itself: bool,
    words: Vec<u64>,
    /// Each chunk's first step, and its place in the whole run.
    positions: Vec<(u32, u64)>,
}

#[derive(Default)]
struct CallStack {
    /// Each call, with the stack pointer just after it.
    frames: Vec<(u32, u32)>,
    depth: i32,
}

/// A number as an instruction saw it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value {
    pub bits: u64,
    pub width: u32,
}

impl Value {
    /// Where the kernel puts relocatable code, heaps and stacks.
    pub const ADDRESSES: std::ops::Range<u64> = 1 << 40..1 << 47;

    pub fn new(bits: u64, bytes: usize) -> Self {
        let width = 8 * bytes.clamp(1, 8) as u32;
        Self {
            bits: bits & u64::MAX >> (64 - width),
            width,
        }
    }

    pub fn is_pointer(self) -> bool {
        self.signed() > i64::from(u32::MAX)
    }

    pub fn signed(self) -> i64 {
        (self.bits << (64 - self.width)).cast_signed() >> (64 - self.width)
    }
}

impl std::fmt::Display for Value {
    /// Nothing says whether a value is signed or a pointer, so its size has to.
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.signed() {
            _ if Self::ADDRESSES.contains(&self.bits) => out.write_str("an address"),
            negative @ -0x100_0000..0 if self.width >= 32 => write!(out, "{negative}"),
            _ if self.bits < 0x100_0000 => write!(out, "{}", self.bits),
            _ => write!(out, "{:#x}", self.bits),
        }
    }
}

impl<'a> RunTrace<'a> {
    pub fn new(log: &RunLog, listing: &'a CodeListing) -> Self {
        let mut trace = Self {
            listing,
            steps: Vec::new(),
            threads: Vec::new(),
            successors: vec![Vec::new(); listing.operations.len()],
            fault: None,
            raised_itself: log.crash == Some(CrashKind::Raised),
            words: Vec::new(),
            positions: Vec::new(),
        };
        let count = log.chunks.iter().map(|it| 2 * it.thread + 2).max();
        trace.threads.resize(count.unwrap_or(0), Vec::new());
        let mut stacks: Vec<_> = trace.threads.iter().map(|_| CallStack::default()).collect();
        for chunk in &log.chunks {
            (trace.positions).push((trace.steps.len() as u32, chunk.position));
            let thread = 2 * chunk.thread + usize::from(chunk.in_handler);
            let (stack, mut at) = (&mut stacks[thread], trace.words.len());
            trace.words.extend(&chunk.words);
            if chunk.words.is_empty() {
                trace.push(NONE, at, 0, thread, stack);
            }
            while let Some(&header) = trace.words.get(at) {
                at = trace.add_block(header, at + 1, thread, stack);
            }
        }
        match log.crash {
            Some(_) => {
                let last = (trace.steps.len() as u32).checked_sub(1);
                trace.fault = last.filter(|&last| trace.operation(last).is_some());
            }
            // A run that calls `exit` leaves its frames that way.
            None => (stacks.iter().flat_map(|stack| &stack.frames))
                .for_each(|&(call, _)| trace.connect(trace.steps[call as usize].operation, NONE)),
        }
        trace
    }

    fn add_block(
        &mut self,
        header: u64,
        mut at: usize,
        thread: usize,
        stack: &mut CallStack,
    ) -> usize {
        let (listing, pointer) = (self.listing, (header >> 32) as u32);
        let block = &listing.blocks[header as u32 as usize];
        let mut previous = self.enter_frame(thread, pointer, stack);
        for &number in &block.operations {
            self.connect(previous, number);
            self.push(number, at, pointer, thread, stack);
            at += listing.operations[number as usize].slots;
            previous = number;
        }
        at
    }

    /// Finds the frame of a block, and returns the operation that came before it there.
    fn enter_frame(&mut self, thread: usize, pointer: u32, stack: &mut CallStack) -> u32 {
        let Some(&last) = self.threads[thread].last() else {
            return NONE;
        };
        let (operation, mut previous) = (self.operation(last), self.step(last).operation);
        if operation.is_some_and(Operation::is_call) {
            stack.frames.push((last, pointer));
            stack.depth += 1;
            return NONE;
        }
        if operation.is_some_and(Operation::is_return) {
            self.connect(std::mem::replace(&mut previous, NONE), NONE);
            stack.depth -= 1;
        }
        // Going by the stack pointer also sees the frames that an exception or `longjmp` leaves.
        let is_left =
            |(_, entry): &(u32, u32)| (1..STACK_SIZE).contains(&pointer.wrapping_sub(*entry));
        let moved = pointer.wrapping_sub(self.step(last).stack).cast_signed();
        // After a switch of stacks, the frames of the other stack may lie on top of those left.
        let kept = match moved.unsigned_abs() < STACK_SIZE {
            true => (stack.frames.iter().rposition(|it| !is_left(it))).map_or(0, |at| at + 1),
            false => (stack.frames.iter().position(is_left)).unwrap_or(stack.frames.len()),
        };
        if let Some((call, _)) = stack.frames.drain(kept..).next() {
            stack.depth = self.step(call).depth;
            previous = operation.map_or(NONE, |_| self.step(call).operation);
        }
        previous
    }

    fn connect(&mut self, from: u32, to: u32) {
        // One operation stands for every system call that reads, so no path leads through it.
        if from == INPUT || to == INPUT {
            return;
        }
        if let Some(known) = self.successors.get_mut(from as usize)
            && !known.contains(&to)
        {
            known.push(to);
        }
    }

    fn push(&mut self, operation: u32, at: usize, pointer: u32, thread: usize, stack: &CallStack) {
        self.threads[thread].push(self.steps.len() as u32);
        self.steps.push(TraceStep {
            operation,
            slots: at as u32,
            caller: stack.frames.last().map_or(NONE, |&(call, _)| call),
            depth: stack.depth,
            stack: pointer,
            thread: thread as u32,
        });
    }

    pub fn step(&self, step: u32) -> TraceStep {
        self.steps[step as usize]
    }

    pub fn operation(&self, step: u32) -> Option<&'a Operation> {
        let step = self.steps.get(step as usize)?;
        self.listing.operations.get(step.operation as usize)
    }

    fn slot(&self, step: u32, slot: usize) -> u64 {
        self.words[self.step(step).slots as usize + slot]
    }

    /// The bytes that one of the step's accesses touches.
    pub fn span(&self, step: u32, access: MemoryAccess) -> std::ops::Range<u64> {
        let repeats = self.operation(step).and_then(|it| it.repeats);
        let length = repeats.map_or(1, |slot| self.slot(step, slot));
        let start = self.slot(step, access.slot);
        start..start.saturating_add(length.saturating_mul(access.size))
    }

    /// What its memory holds afterwards, or where it jumps.
    pub fn content(&self, step: u32) -> Option<Value> {
        let operation = self.operation(step)?;
        let size = operation
            .content_access()
            .filter(|_| !operation.is_indirect());
        let slot = (operation.content).filter(|_| self.fault != Some(step) || size.is_none())?;
        Some(Value::new(
            self.slot(step, slot),
            size.map_or(8, |it| it.size as usize),
        ))
    }

    /// The general registers that it wrote or compared.
    pub fn results(&self, step: u32) -> impl Iterator<Item = (iced_x86::Register, Value)> {
        use iced_x86::Register::{AH, BH};
        let operation = self.operation(step).filter(|_| self.fault != Some(step));
        let results = operation.map_or(&[][..], |it| &it.results);
        results.iter().map(move |&(register, slot)| {
            let shift = if (AH..=BH).contains(&register) { 8 } else { 0 };
            (
                register,
                Value::new(self.slot(step, slot) >> shift, register.size()),
            )
        })
    }

    /// The two sides of a comparison.
    pub fn compared(&self, step: u32) -> Option<[Value; 2]> {
        let sides = self
            .operation(step)?
            .compared()
            .filter(|_| self.fault != Some(step))?;
        let start = self.step(step).slots as usize;
        Some(sides.map(|it| Value::new(it.read(&self.words, start), it.width() as usize / 8)))
    }

    /// What it produced.
    pub fn value(&self, step: u32) -> Option<Value> {
        let result = self.results(step).next().map(|(_, value)| value);
        result.or_else(|| self.content(step))
    }

    /// The steps of the same thread before `step`, latest first.
    pub fn before(&self, step: u32) -> impl Iterator<Item = u32> {
        let thread = &self.threads[self.step(step).thread as usize];
        thread[..thread.partition_point(|&it| it < step)]
            .iter()
            .rev()
            .copied()
    }

    pub fn after(&self, step: u32) -> impl Iterator<Item = u32> {
        let thread = &self.threads[self.step(step).thread as usize];
        thread[thread.partition_point(|&it| it <= step)..]
            .iter()
            .copied()
    }

    /// The step, then the calls that it lies in, innermost first.
    pub fn call_chain(&self, step: u32) -> impl Iterator<Item = u32> {
        let caller = |&step: &u32| Some(self.step(step).caller).filter(|&it| it != NONE);
        std::iter::successors(Some(step), caller)
    }

    /// Orders the steps of traces of one input, whatever each has left out.
    pub fn position(&self, step: u32) -> u64 {
        let chunks = self.positions.partition_point(|&(first, _)| first <= step);
        let (first, position) = self.positions[chunks - 1];
        position + u64::from(self.step(step).slots - self.step(first).slots)
    }
}
