//! Writing a result where a flag says.

use std::path::Path;
use std::{fs, io};

use crate::{Error, Streams};

/// The name of standard input or output.
pub(crate) const STANDARD_STREAM: &str = "-";

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>, streams: &mut Streams<'_>) -> Result<(), Error> {
    if path.as_os_str() == STANDARD_STREAM {
        return streams.print(contents);
    }
    let outcome = if path.is_file() { replace(path, contents.as_ref()) } else { fs::write(path, contents) };
    outcome.map_err(|cause| Error::file("write", path, &cause))
}

/// Leaves the file as it was if the disk fills up.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = &path.canonicalize()?;
    let partial = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    fs::write(&partial, contents)?;
    fs::set_permissions(&partial, path.metadata()?.permissions())?;
    Ok(partial.into_temp_path().persist(path)?)
}
