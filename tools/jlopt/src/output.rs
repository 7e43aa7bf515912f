//! Writing a result where a flag says, whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::places::{self, Identity};
use crate::{Error, Streams};

/// The name of standard input or output.
pub(crate) const STANDARD_STREAM: &str = "-";

/// A standard stream that the process was started without.
pub(crate) struct Closed;

impl Closed {
    fn error() -> io::Error {
        io::Error::other("it is closed")
    }
}

impl Read for Closed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(Self::error())
    }
}

impl Write for Closed {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(Self::error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>, streams: &mut Streams<'_>) -> Result<(), Error> {
    if path.as_os_str() == STANDARD_STREAM {
        return streams.print(contents);
    }
    write_file(path, contents.as_ref()).map_err(|cause| Error::file("write", path, &cause))
}

fn write_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    if places::is_closed_stream(path) {
        return Err(Closed::error());
    }
    // Only the stream itself knows where in its file the shell has got to.
    let identity = Identity::of(path);
    if identity.is_stdout() {
        return write_all(io::stdout().lock(), contents);
    }
    if identity.is_stderr() {
        return write_all(io::stderr().lock(), contents);
    }
    let path = &places::behind_links(path);
    let old = match fs::metadata(path) {
        Ok(old) if !old.is_file() || places::is_descriptor(path) => {
            return write_all(OpenOptions::new().append(true).open(path)?, contents);
        }
        Ok(old) => Some(old),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => return Err(cause),
    };
    if old.is_some() {
        // Renaming would replace a file that may not be written.
        OpenOptions::new().write(true).open(path)?;
    }
    let mut partial = tempfile::Builder::new().make_in(places::folder_of(path), |path| File::create_new(path))?;
    if let Some(old) = old {
        partial.as_file().set_permissions(old.permissions())?;
    }
    partial.as_file_mut().write_all(contents)?;
    Ok(partial.into_temp_path().persist(path)?)
}

fn write_all(mut stream: impl Write, contents: &[u8]) -> io::Result<()> {
    match stream.write_all(contents).and_then(|()| stream.flush()) {
        // A reader such as `head` has all that it wants.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
