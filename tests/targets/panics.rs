//! Planted panics. The input is a word that picks one, then a number that does not matter.

use std::hint::black_box;

#[inline(never)]
fn look_up(index: usize) -> u8 {
    black_box([1, 2, 3])[index]
}

#[inline(never)]
fn insist(value: Option<u8>) -> u8 {
    black_box(value).unwrap()
}

fn main() {
    let input = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();
    let (word, number) = input.trim().split_once(' ').unwrap_or((input.trim(), "0"));
    let index = 3 + number.parse::<usize>().unwrap_or(0);
    if word.starts_with("caught") {
        black_box(std::panic::catch_unwind(|| insist(None)).is_err());
    }
    if word.starts_with("hook") {
        std::panic::set_hook(Box::new(|_| std::process::abort()));
    }
    let either = || if word.ends_with("index") { look_up(index) } else { insist(None) };
    black_box(match word {
        "hook-index" | "hook-unwrap" => either(),
        "resume-index" | "resume-unwrap" => std::panic::catch_unwind(either).unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        "index" | "caught-then-index" => look_up(index),
        "elsewhere" => look_up(index + 1) ^ 1,
        "unwrap" => insist(None),
        "thread" => std::thread::spawn(move || look_up(index)).join().unwrap(),
        "status" => std::process::exit(101),
        _ => 0,
    });
}
