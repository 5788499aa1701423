//! Running the target and naming how it ended.
