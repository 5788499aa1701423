//! Keeps the page's copy of the wire types fresh.
