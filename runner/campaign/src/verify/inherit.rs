//! How the earlier build was run, and what of that holds for the later one.

use unflip_session::drive::{DriveError, Target};
use unflip_session::store::{Session, Store, arguments};
use unflip_target::exec::{FuzzerSettings, TargetOptions};

use crate::findings::Findings;
use crate::ledger::Folder;
use crate::record::Header;

/// The flags that can begin a ledger's `setup`, before the program's own arguments.
const FLAGS: [&str; 11] = [
    "--env=",
    "--input-path=",
    "--input-name=",
    "--memory-limit=",
    "--frames=",
    "--signature=",
    "--ignore-frame=",
    "--fail-on-",
    "--aslr",
    "--fault-address",
    "--script",
];

pub struct Earlier {
    options: TargetOptions,
    /// Whether this user typed them. Otherwise they may name no variable, path or program.
    is_own: bool,
    pub fuzzer: FuzzerSettings,
    /// For people to read.
    pub command: String,
    /// How many `--env` it had.
    variables: usize,
}

impl Earlier {
    pub fn of_triage(header: &Header, findings: &Findings, folder: &Folder) -> Self {
        let is_flag = |word: &&String| FLAGS.iter().any(|it| word.starts_with(it));
        // The ledger has only a digest of each variable.
        let (variables, flags): (Vec<_>, Vec<_>) =
            (header.setup.iter().take_while(is_flag)).partition(|it| it.starts_with("--env="));
        let mut options = parse(flags);
        // A ledger may go on under another time limit, so only its sessions have one.
        let mut sessions = findings
            .attempts
            .iter()
            .rev()
            .map(|it| folder.session(&it.session));
        options.timeout = sessions
            .find_map(|it| arguments::read(&it).ok())
            .and_then(|it| it.timeout);
        Self {
            options,
            is_own: false,
            fuzzer: findings.settings.clone(),
            command: header.command.clone(),
            variables: variables.len(),
        }
    }

    pub fn of_session(session: &Session, store: &Store) -> Result<Self, DriveError> {
        let (header, fuzzer) = (session.header(), Target::fuzzer_of(session.folder())?);
        let is_own = Target::is_remembered(session, store);
        let options = match arguments::read(session.folder()) {
            Err(error) if is_own => return Err(error.into()),
            options => options.unwrap_or_else(|_| parse(&header.signature_flags)),
        };
        // The fuzzer's own are applied again.
        let is_users = |name: &str| fuzzer.is_empty() || !name.ends_with("SAN_OPTIONS");
        Ok(Self {
            variables: options.env.iter().filter(|it| is_users(&it.0)).count(),
            options,
            is_own,
            fuzzer,
            command: header.command.clone(),
        })
    }

    /// The `given` options, with the earlier ones wherever the user has left the default.
    pub fn pass_on_to(&self, given: &TargetOptions) -> TargetOptions {
        let (mut new, old) = (given.clone(), self.options.clone());
        let default = TargetOptions::for_command(Vec::new());
        new.timeout = new.timeout.or(old.timeout);
        new.memory_limit = new.memory_limit.or(old.memory_limit);
        new.aslr |= old.aslr;
        new.fault_address |= old.fault_address;
        if new.frames == default.frames {
            new.frames = old.frames;
        }
        if new.signature == default.signature {
            new.signature = old.signature;
        }
        if new.ignore_frame.is_empty() {
            new.ignore_frame = old.ignore_frame;
        }
        if new.expects_crashes() {
            (new.fail_on_exit, new.fail_on_output) = (old.fail_on_exit, old.fail_on_output);
            (new.fail_on_hang, new.script) = (old.fail_on_hang, old.script);
        }
        if new.input_path.is_none() && new.input_name.is_none() {
            new.input_name = old.input_name;
            new.input_path = old.input_path.filter(|_| self.is_own);
        }
        if self.is_own {
            new.env = [old.env, new.env].concat();
            new.repair = new.repair.or(old.repair);
        }
        new
    }

    /// The flag that the earlier build had, that only the user can give, and that `given` lacks.
    pub fn lacking(&self, given: &TargetOptions) -> Option<&'static str> {
        let has_place =
            given.input_path.is_some() || given.input_name.is_some() || given.names_input();
        let flags = [
            (
                "--input-path",
                self.options.input_path.is_some() && !has_place,
            ),
            ("--env", self.variables > given.env.len()),
        ];
        (flags.into_iter()).find_map(|(flag, lacks)| (lacks && !self.is_own).then_some(flag))
    }
}

/// Flags that cannot be read count as none.
fn parse<'a>(flags: impl IntoIterator<Item = &'a String>) -> TargetOptions {
    let parsed = arguments::described(&Vec::from_iter(flags.into_iter().cloned()), "program");
    parsed.unwrap_or_else(|| TargetOptions::for_command(Vec::new()))
}
