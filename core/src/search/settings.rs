//! What the user can choose about a search.

use serde::{Deserialize, Serialize};

/// How candidates are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strategy {
    /// Each candidate is chosen for what it will teach.
    #[default]
    Auto,
    /// The method of CMU/SEI-2012-TN-012.
    Cert,
}

/// How many runs [`Strategy::Auto`] spends on escaping local minima.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effort {
    #[default]
    Normal,
    Thorough,
}

/// Start from [`Settings::default`] and set the fields that matter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    pub strategy: Strategy,
    pub effort: Effort,
    /// How sure a verdict drawn from misses must be; above 0 and below 1.
    pub confidence: f64,
    /// The same seed and a stable target give the same candidates on every host.
    #[serde(with = "as_text")]
    #[cfg_attr(test, ts(type = "string"))]
    pub rng_seed: u64,
    /// Stop after this many runs, leaving one for the final check. Wrong guesses do not count.
    pub max_runs: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            strategy: Strategy::default(),
            effort: Effort::default(),
            confidence: 0.999,
            rng_seed: 0,
            max_runs: None,
        }
    }
}

impl Settings {
    /// Names the first setting that is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), &'static str> {
        if !(self.confidence > 0.0 && self.confidence < 1.0) {
            return Err("the confidence must lie above 0 and below 1, such as 0.999");
        }
        if self.max_runs == Some(0) {
            return Err("the limit on runs must be at least 1");
        }
        Ok(())
    }
}

/// JavaScript's numbers cannot hold every `u64`.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(value: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(value)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}
