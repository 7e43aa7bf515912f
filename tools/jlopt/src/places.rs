//! Which paths name one file, so that no output destroys an input or another output.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use crate::arguments::Arguments;
use crate::output::STANDARD_STREAM;
use crate::{Error, archive};

/// The same for every name of a file, and for every way to spell a path that has none yet.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    /// A terminal or `/dev/null`, which keeps nothing that a second write could destroy.
    Device,
    Inode(u64, u64),
    Path(PathBuf),
}

impl Identity {
    pub(crate) fn of(path: &Path) -> Self {
        fs::metadata(path).ok().and_then(|metadata| Self::of_existing(&metadata)).unwrap_or_else(|| {
            let path = behind_links(path);
            let folder = folder_of(&path).canonicalize().ok();
            Self::Path(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
        })
    }

    #[cfg(unix)]
    fn of_existing(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        let is_device = metadata.file_type().is_char_device();
        Some(if is_device { Self::Device } else { Self::Inode(metadata.dev(), metadata.ino()) })
    }

    #[cfg(not(unix))]
    fn of_existing(_: &Metadata) -> Option<Self> {
        None
    }

    pub(crate) fn is_stdout(&self) -> bool {
        matches!(self, Self::Inode(..)) && *self == Self::of("/dev/stdout".as_ref())
    }

    pub(crate) fn is_stderr(&self) -> bool {
        matches!(self, Self::Inode(..)) && *self == Self::of("/dev/stderr".as_ref())
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

/// Whether a path stands for a file that the process has open, as `/dev/fd/3` does.
pub(crate) fn is_descriptor(path: &Path) -> bool {
    let folder = folder_of(path).canonicalize().unwrap_or_default();
    folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd")
}

/// Whether a path such as `/dev/stdout` stands for a standard stream that the process was started without.
pub(crate) fn is_closed_stream(path: &Path) -> bool {
    let path = behind_links(path);
    let number = path.file_name().and_then(|name| name.to_str()?.parse().ok());
    is_descriptor(&path) && number.is_some_and(juliair_core::stream_was_closed)
}

/// Where symbolic links lead, even if nothing is there yet.
pub(crate) fn behind_links(path: &Path) -> PathBuf {
    // The system refuses to open what has more.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) if !is_descriptor(&path) => path = folder_of(&path).join(target),
            _ => break,
        }
    }
    path
}

/// The files that a run reads, and those that it is to write, each with what messages call it.
#[derive(Default)]
pub(crate) struct Places {
    read: HashMap<Identity, String>,
    written: HashMap<Identity, String>,
}

impl Places {
    /// All that the command line names to be read.
    pub(crate) fn read_by(arguments: &Arguments) -> Self {
        let mut places = Self::default();
        for input in &arguments.inputs {
            places.read("the input", input);
            archive::thin_members(input).iter().for_each(|member| places.read("the archive's member", member));
        }
        arguments.lists.iter().for_each(|list| places.read("the list of inputs", list));
        arguments.runtime.iter().for_each(|profile| places.read("the profile", profile));
        arguments.collector.iter().for_each(|collector| places.read("the collector", collector));
        arguments.types.iter().for_each(|types| places.read("the types", types));
        arguments.summaries.iter().for_each(|summaries| places.read("the summaries", summaries));
        places
    }

    /// Refuses a standard output that leads into a file that is read. A socket may well be both streams.
    pub(crate) fn check_stdout(&self) -> Result<(), Error> {
        let stdout = Path::new("/dev/stdout");
        match self.read.get(&Identity::of(stdout)).filter(|_| stdout.is_file()) {
            Some(input) => Err(Error::Usage(format!("standard output would overwrite {input}; name another file"))),
            None => Ok(()),
        }
    }

    pub(crate) fn read(&mut self, role: &str, path: &Path) {
        self.read.entry(identity_of_input(path)).or_insert_with(|| format!("{role} {}", path.display()));
    }

    /// Refuses an output that would destroy a file that is read, or another output. It may take the place of `source`,
    /// which it is the new form of.
    pub(crate) fn write(&mut self, role: &str, path: &Path, source: Option<&Path>) -> Result<(), Error> {
        let identity = Identity::of(path);
        if path.as_os_str() == STANDARD_STREAM || identity == Identity::Device {
            return Ok(());
        }
        let is_appended_to = identity.is_stderr() || is_descriptor(&behind_links(path));
        let is_in_place = !is_appended_to && source.is_some_and(|source| identity_of_input(source) == identity);
        if let Some(input) = self.read.get(&identity).filter(|_| !is_in_place) {
            return Err(Error::Usage(format!("{role} would overwrite {input}; name another file")));
        }
        if identity.is_stdout() || identity.is_stderr() {
            return Ok(());
        }
        match self.written.insert(identity, role.to_owned()) {
            Some(other) => Err(Error::Usage(format!("{other} and {role} would both be written to {}", path.display()))),
            None => Ok(()),
        }
    }

    /// [`Places::write`] for each file that tells of the run.
    pub(crate) fn write_reports(&mut self, arguments: &Arguments) -> Result<(), Error> {
        let reports = [
            ("--report", &arguments.report),
            ("--save-summaries", &arguments.save_summaries),
            ("--pass-remarks-output", &arguments.pass_remarks_output),
            ("-info-output-file", &arguments.llvm_log),
        ];
        reports.iter().try_for_each(|(flag, path)| path.iter().try_for_each(|path| self.write(flag, path, None)))
    }
}

fn identity_of_input(path: &Path) -> Identity {
    Identity::of(if path.as_os_str() == STANDARD_STREAM { "/dev/stdin".as_ref() } else { path })
}
