//! Files on their way to a new session.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use unflip_session::drive::Inputs;
use unflip_target::util::temporary::PrivateFolder;

use super::room::Room;
use super::{Hub, Rejection};

/// The longest name that file systems allow.
const NAME_BYTES: usize = 255;

/// A private folder that holds the files under their own names until the session has copied them.
pub struct Staging(PrivateFolder);

impl Staging {
    pub fn new() -> Result<Self, Rejection> {
        Ok(Self(unflip_target::util::temporary::private_folder()?))
    }

    /// Where to put the one file or folder that has this role.
    pub fn place(&self, role: &str, name: &str) -> Result<PathBuf, Rejection> {
        let folder = self.0.path().join(role);
        fs::create_dir(&folder)?;
        Ok(folder.join(plain_name(role, name)?))
    }

    /// Blocks. Errors speak of the files by their names, since the folder means nothing to the user.
    pub fn submit(
        self,
        hub: &Hub,
        inputs: Inputs,
        like: Option<&Room>,
    ) -> Result<Arc<Room>, Rejection> {
        hub.create(&inputs, like).map_err(|Rejection(message)| {
            let hide = |message: String, role| {
                message.replace(&format!("{}/{role}/", self.0.path().display()), "")
            };
            Rejection(["seed", "crash file"].into_iter().fold(message, hide))
        })
    }
}

/// A name is only a label, kept since a target may go by the extension. It cannot be a path.
pub fn plain_name<'a>(role: &str, name: &'a str) -> Result<&'a str, Rejection> {
    if ["", ".", ".."].contains(&name) || name.contains(['/', '\0']) || name.len() > NAME_BYTES {
        return Err(Rejection(format!(
            "the {role}'s name is not a plain file name; rename it"
        )));
    }
    Ok(name)
}
