//! Unpacks streams within a limit on their total size.

use flate2::{Decompress, FlushDecompress, Status};

use super::packer::Codec;
use crate::budget::Budget;

/// What a failed attempt costs at the least, in unpacked bytes.
const COST_OF_A_FAILURE: usize = 256;

/// A stream is measured before it is kept, so a decompression bomb takes no memory.
pub struct Inflater {
    state: Decompress,
    buffer: Vec<u8>,
    room: Budget,
    /// Whether a stream has been left packed for lack of room.
    pub has_refused: bool,
}

/// A stream that has been read to its end.
#[derive(Clone, Copy)]
pub struct InflatedStream {
    pub codec: Codec,
    pub packed_size: usize,
    pub size: usize,
    pub crc: u32,
}

impl Inflater {
    pub fn new(room: usize) -> Self {
        Self {
            state: Decompress::new(false),
            buffer: vec![0; 32 << 10],
            room: Budget(room),
            has_refused: false,
        }
    }

    /// Takes room for contents that need no unpacking.
    pub fn admits(&mut self, size: usize) -> bool {
        let fits = size <= self.room.0 && self.room.spend(size);
        self.has_refused |= !fits;
        fits
    }

    /// Takes room for the stream that starts `pieces`, if it is whole and fits.
    pub fn measure(&mut self, codec: Codec, pieces: &[&[u8]]) -> Option<InflatedStream> {
        let (mut crc, mut size, room) = (crc32fast::Hasher::new(), 0, self.room.0);
        let packed_size = self.read(codec, pieces, |bytes| {
            crc.update(bytes);
            size += bytes.len();
            size <= room
        });
        self.has_refused |= size > room;
        // Failures take room too, which bounds the time spent on a file that is full of them.
        self.room
            .spend(packed_size.map_or(size / 4 + COST_OF_A_FAILURE, |_| size));
        Some(InflatedStream {
            codec,
            packed_size: packed_size?,
            size,
            crc: crc.finalize(),
        })
    }

    /// Appends the contents of a stream that has been measured.
    pub fn append(&mut self, codec: Codec, pieces: &[&[u8]], contents: &mut Vec<u8>) {
        self.read(codec, pieces, |bytes| {
            contents.extend_from_slice(bytes);
            true
        });
    }

    /// The contents of a stream that has been measured, unless there is no memory for them.
    pub fn contents(&mut self, stream: InflatedStream, pieces: &[&[u8]]) -> Option<Vec<u8>> {
        let mut contents = Vec::new();
        let reserved = contents.try_reserve_exact(stream.size);
        self.has_refused |= reserved.is_err();
        reserved.ok()?;
        self.append(stream.codec, pieces, &mut contents);
        Some(contents)
    }

    /// Hands the contents to `sink` for as long as that returns true. Returns the packed size, if
    /// the stream has ended by then.
    fn read(
        &mut self,
        codec: Codec,
        pieces: &[&[u8]],
        mut sink: impl FnMut(&[u8]) -> bool,
    ) -> Option<usize> {
        if codec == Codec::Stored {
            let size = pieces.iter().map(|piece| piece.len()).sum();
            return pieces.iter().all(|piece| sink(piece)).then_some(size);
        }
        self.state.reset(codec == Codec::Zlib);
        let (mut pieces, mut input) = (pieces.iter().copied(), &[][..]);
        let totals = |state: &Decompress| (state.total_in() as usize, state.total_out() as usize);
        loop {
            if input.is_empty() {
                input = pieces.find(|piece| !piece.is_empty()).unwrap_or_default();
            }
            let before = totals(&self.state);
            let status = (self.state).decompress(input, &mut self.buffer, FlushDecompress::None);
            let (used, size) = totals(&self.state);
            input = &input[used - before.0..];
            sink(&self.buffer[..size - before.1]).then_some(())?;
            match status {
                Ok(Status::StreamEnd) => return Some(used),
                Ok(_) if (used, size) != before => {}
                _ => return None,
            }
        }
    }

    /// How many packed bytes the last attempt got through.
    pub fn last_used(&self) -> usize {
        self.state.total_in() as usize
    }

    /// Counts work that unpacks nothing against the room, so that it too has a bound.
    pub fn charge(&mut self, work: usize) {
        self.room.spend(work);
    }

    pub fn is_spent(&self) -> bool {
        self.room.is_spent()
    }
}
