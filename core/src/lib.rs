//! The part of unflip that needs no files, sockets, clocks or processes.
//!
//! A [`ChangeList`] says how a crash file differs from its seed, a [`Mask`] picks some of those
//! changes, and a [`Search`] finds a small mask that still gives the same crash.
//!
//! ```
//! use unflip_core::{ChangeList, Ending, Search, Settings};
//!
//! let (seed, crash) = (b"aaaaaaaa", b"zzzczzzz");
//! let changes = ChangeList::bitwise(seed, crash)?;
//! let mut search = Search::new(changes.clone().into(), &Settings::default());
//! while let Some(request) = search.ask(1) {
//!     let candidate = changes.apply(seed, crash, &request.mask);
//!     let ending = match candidate[3] {
//!         b'c' => Ending::Crash { hash: "planted".into() },
//!         _ => Ending::Exit { code: 0 },
//!     };
//!     search.tell(request.id, ending);
//! }
//! assert_eq!(changes.apply(seed, crash, &search.best()), b"aaacaaaa");
//! # Ok::<(), unflip_core::ChangeError>(())
//! ```
//!
//! The items on this page are the stable API. The hidden modules serve unflip's other crates:
//! their JSON form is stable, their Rust form is not.

#[doc(hidden)]
pub mod bisection;
#[doc(hidden)]
pub mod changes;
#[doc(hidden)]
pub mod class;
#[doc(hidden)]
pub mod explanation;
mod mask;
#[doc(hidden)]
pub mod number;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod reproduce;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod signature;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod verification;
#[doc(hidden)]
pub mod view;
#[doc(hidden)]
pub mod wire;

#[doc(inline)]
pub use changes::{ChangeError, ChangeList};
pub use mask::Mask;
#[doc(inline)]
pub use search::{Effort, Ending, Request, Search, Settings, StopReason, Strategy};
