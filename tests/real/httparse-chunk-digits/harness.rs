//! Reads pipelined HTTP/1.1 requests and counts the bytes of their bodies.
use httparse::Status::Complete;
use std::process::ExitCode;

fn chunked(input: &mut &[u8]) -> Option<usize> {
    let mut total = 0;
    loop {
        let Complete((used, size)) = httparse::parse_chunk_size(input).ok()? else { return None };
        let size = usize::try_from(size).ok()?;
        *input = input[used..].get(size..)?.strip_prefix(b"\r\n")?;
        if size == 0 {
            return Some(total);
        }
        total += size;
    }
}

fn request(input: &mut &[u8]) -> Option<usize> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Request::new(&mut headers);
    let Complete(used) = head.parse(input).ok()? else { return None };
    *input = &input[used..];
    let header = |name: &str| head.headers.iter().find(|h| h.name.eq_ignore_ascii_case(name)).map(|h| h.value);
    if header("transfer-encoding").is_some_and(|value| value.eq_ignore_ascii_case(b"chunked")) {
        return chunked(input);
    }
    let size = std::str::from_utf8(header("content-length").unwrap_or(b"0")).ok()?.parse().ok()?;
    *input = input.get(size..)?;
    Some(size)
}

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    let mut rest = &input[..];
    while !rest.is_empty() {
        let Some(size) = request(&mut rest) else {
            eprintln!("bad request");
            return ExitCode::FAILURE;
        };
        println!("body of {size} bytes");
    }
    ExitCode::SUCCESS
}
