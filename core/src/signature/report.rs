//! What sanitizers and language runtimes print as they end a program.

/// The last report that a sanitizer printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SanitizerReport<'a> {
    /// The error, such as `heap-buffer-overflow`; none if the report only relays a signal.
    pub kind: Option<&'a str>,
    /// The address whose use was the error.
    pub address: Option<u64>,
    /// `READ` or `WRITE`, for a bad access.
    pub access: Option<&'a str>,
    /// The report from its first line to its summary.
    pub text: &'a str,
}

impl<'a> SanitizerReport<'a> {
    /// Looks through a target's output.
    pub fn find(output: &'a str) -> Option<Self> {
        let (summary_at, summary) = (output.rmatch_indices("SUMMARY: "))
            .map(|(at, _)| (at, first_line(&output[at..])))
            .find(|(_, line)| {
                line.split(' ')
                    .nth(1)
                    .is_some_and(|w| w.ends_with("Sanitizer:"))
            })?;
        let kind = match summary.split_whitespace().nth(2)? {
            "SEGV" | "BUS" | "FPE" | "ILL" | "ABRT" | "TRAP" => None,
            "data" => Some("data-race"),
            // A leak's summary starts with a number of bytes.
            word if word.starts_with(|c: char| c.is_ascii_digit()) => Some("memory-leak"),
            word => Some(word.trim_end_matches(':')),
        };

        let before = &output[..summary_at];
        let headline = [
            "==ERROR: ",
            "WARNING: ThreadSanitizer",
            "WARNING: MemorySanitizer",
            ": runtime error: ",
        ]
        .into_iter()
        .filter_map(|mark| before.rfind(mark))
        .max()
        .unwrap_or(summary_at);
        let start = before[..headline]
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let text = &output[start..summary_at + summary.len()];
        Some(Self {
            kind,
            address: address_in(first_line(text)),
            access: (text.lines().nth(1))
                .and_then(|line| line.split_once(" of size "))
                .map(|(access, _)| access.trim_start())
                .filter(|access| ["READ", "WRITE"].contains(access)),
            text,
        })
    }

    /// The call that had freed the memory: its address's offset in the page, which is the same with
    /// or without names and wherever the code is loaded, and its function or else its module.
    pub fn freed_by(&self) -> Option<(u64, &'a str)> {
        let (_, stack) = self.text.split_once("\nfreed by thread ")?;
        let mut frames = stack.lines().skip(1).map_while(|line| {
            let (_, frame) = line.trim_start().strip_prefix('#')?.split_once(" 0x")?;
            let (address, place) = frame.split_once(' ')?;
            Some((u64::from_str_radix(address, 16).ok()?, place.trim_start()))
        });
        // Later callers are found by frame pointers, which optimized code fills with anything.
        let (interceptor, _) = frames.next()?;
        let call = frames.find(|&(address, _)| address != interceptor)?;
        // Inlined functions share the address, and the outermost is likeliest to be the target's.
        let inlined = frames.take_while(|&(address, _)| address == call.0);
        let (address, place) = inlined.last().unwrap_or(call);
        let name = match place.strip_prefix("in ") {
            Some(function) => function.split([' ', '(']).next()?,
            None => place.split(')').next()?.rsplit(['/', '(']).next()?,
        };
        Some((address & 0xfff, name))
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn address_in(headline: &str) -> Option<u64> {
    let (_, rest) = headline
        .split_once(" address 0x")
        .or_else(|| headline.split_once(" on 0x"))?;
    let digits = rest.split(|c: char| !c.is_ascii_hexdigit()).next()?;
    u64::from_str_radix(digits, 16).ok()
}

/// The `file:line:column` of the Rust panic to blame, without the folder. That is the last panic
/// of the first thread to have one: its earlier ones were caught, and other threads only follow.
pub fn panic_location(output: &str) -> Option<&str> {
    let mut panics = (output.lines())
        .filter_map(|line| line.rsplit_once("thread '")?.1.split_once(" panicked at "));
    let first = panics.next()?;
    let (_, rest) = panics
        .rfind(|(thread, _)| *thread == first.0)
        .unwrap_or(first);
    // Before Rust 1.73 the quoted message came first.
    let path = rest.rsplit("', ").next()?.trim_end_matches(':');
    path.rsplit('/').next()
}

/// Whether glibc is sure that a block was freed twice. One overflow can give any of its other
/// complaints, so those tell nothing apart.
pub fn is_double_free(output: &str) -> bool {
    let complaints = [
        "free(): double free detected in tcache 2",
        "double free or corruption (fasttop)",
        "double free or corruption (top)",
    ];
    complaints.iter().any(|it| output.contains(it))
}

/// The type of the C++ exception that ended the target.
pub fn uncaught_exception(output: &str) -> Option<&str> {
    let gnu = (output.rsplit_once("terminate called after throwing an instance of '"))
        .and_then(|(_, rest)| first_line(rest).strip_suffix('\''));
    gnu.or_else(|| {
        let (_, rest) = output.rsplit_once(" uncaught exception of type ")?;
        first_line(rest).split(": ").next()
    })
}
