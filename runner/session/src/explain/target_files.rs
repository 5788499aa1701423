//! Looks up the source lines and the names of variables for an explanation.

use unflip_cause::storage::Storage;
use unflip_cause::trail::DebugInformation;
use unflip_core::explanation::Site;

use super::request::ExplainRequest;
use super::runs::Runs;

pub struct TargetFiles<'a> {
    pub request: &'a ExplainRequest<'a>,
    pub runs: &'a Runs<'a>,
    /// Finding a variable takes a walk through the debug information, which a draft does without.
    pub names_variables: bool,
}

impl DebugInformation for TargetFiles<'_> {
    fn source(&self, site: &Site) -> Option<String> {
        (self.request.source)(site)
    }

    fn variable(&self, operation: u32, places: &[(u64, Storage)]) -> Option<String> {
        let mapping = self.runs.recorder.mappings()[operation as usize].as_ref();
        self.runs
            .finder
            .variable(mapping.filter(|_| self.names_variables)?, places)
    }
}
