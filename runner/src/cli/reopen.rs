//! Opening a session that the user has named.

use std::fs;
use std::path::Path;

use unflip_campaign::Campaign;
use unflip_session::drive::{ModuleRecord, Target, blank_stored_result};
use unflip_session::store::{self, Location, Session, Store};
use unflip_target::util::temporary::PrivateFolder;

use super::{Failure, console, interrupt, progress};

/// A session of a triage shows what is written on its bug.
fn with_writing(session: Session) -> Result<Session, Failure> {
    Campaign::around(&session)?;
    Ok(session)
}

/// A session to look at. One from an exported file lasts as long as the folder beside it.
pub fn read(store: &Store, name: &Path) -> Result<(Session, Option<PrivateFolder>), Failure> {
    match store.locate(name)? {
        Location::Folder(folder) => Ok((with_writing(Session::read(&folder)?)?, None)),
        Location::Export(file) => {
            let folder = unflip_target::util::temporary::private_folder()?;
            store::unpack(&file, folder.path())?;
            Ok((Session::read(folder.path())?, Some(folder)))
        }
    }
}

/// A session to go on with. An exported file is never written: it needs its target `given` again,
/// and then becomes a session of this user's own.
pub fn write(store: &Store, name: &Path, given: Option<&Target>) -> Result<Session, Failure> {
    let file = match store.locate(name)? {
        Location::Folder(folder) => return with_writing(Session::open(&folder)?),
        Location::Export(file) => file,
    };
    let target = given.ok_or(unflip_session::drive::DriveError::NoTarget)?;
    let id = store::new_id();
    let folder = store.folder(&id);
    store::create_private_folder(&folder)?;
    let import = || -> Result<Session, Failure> {
        store::unpack(&file, &folder)?;
        store::journal::adopt(&folder, &id)?;
        let session = Session::open(&folder)?;
        ModuleRecord::in_folder(&folder).forget_places()?;
        target.check(&session, &file)?;
        target.remember(&folder)?;
        Ok(session)
    };
    let session = import().inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
    console::say(&format!("copied {file:?} into the new session {id}"));
    Ok(session)
}

/// Makes the shrunk and blanked file that a test or a ticket carries.
pub fn prepare_handover(session: &Session, store: &Store) -> Result<(), Failure> {
    let stop = interrupt::stop_flag()?;
    let blank = || blank_stored_result(session, store, stop);
    Ok(progress::show_while(
        "shrinking and blanking the result",
        blank,
    )?)
}
