//! One test program, so that the made-up formats are compiled once.

mod archives;
mod formats;
mod guesses;
mod made_up;
mod writers;
