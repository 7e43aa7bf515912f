//! Runs work in a forked child, so that a crash or a hang is a result like any other.
//!
//! The parent has one thread, which is what makes it safe for the child to go on without `exec`.

use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

use anyhow::{Result, ensure};

/// Far above what any input here takes, even in a build without optimisation.
const CPU_SECONDS: u64 = 60;
const ADDRESS_SPACE_BYTES: u64 = 6 << 30;
const STAGE: &str = "stage: ";

/// Why a child did not finish.
#[derive(Debug)]
pub struct Failure {
    /// The last that it announced.
    pub stage: String,
    /// What it printed from then on, and how it ended.
    pub message: String,
}

/// In a child: says what it is about to do.
pub fn announce(stage: &str) {
    eprintln!("\n{STAGE}{stage}");
}

/// In a child: ends it as a failure.
pub fn fail(message: &str) -> ! {
    eprintln!("{message}");
    // SAFETY: this only ends the process, without the exit handlers that belong to the parent.
    unsafe { libc::_exit(1) }
}

/// Returns the last line of the child's standard error, or its failure.
pub fn run(work: impl FnOnce() -> Result<String>) -> Result<Result<String, Failure>> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: see the module's comment.
    let child = unsafe { libc::fork() };
    ensure!(child >= 0, "cannot fork: {}", io::Error::last_os_error());
    if child == 0 {
        let limits = [(libc::RLIMIT_CPU, CPU_SECONDS), (libc::RLIMIT_AS, ADDRESS_SPACE_BYTES), (libc::RLIMIT_CORE, 0)];
        // SAFETY: these calls change only the child's own limits and descriptors.
        unsafe {
            for (resource, limit) in limits {
                libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit + 1 });
            }
            libc::dup2(writer.as_raw_fd(), libc::STDERR_FILENO);
        }
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(answer)) => eprint!("\n{answer}"),
            Ok(Err(error)) => fail(&format!("{error:#}")),
            Err(_) => fail("it panicked"),
        }
        // SAFETY: as in `fail`.
        unsafe { libc::_exit(0) }
    }
    drop(writer);
    let mut printed = Vec::new();
    reader.read_to_end(&mut printed)?;
    let mut status = 0;
    // SAFETY: the child is ours, and `status` outlives the call.
    ensure!(unsafe { libc::waitpid(child, &mut status, 0) } == child, "lost a child: {}", io::Error::last_os_error());
    Ok(interpret(&String::from_utf8_lossy(&printed), ExitStatus::from_raw(status)))
}

fn interpret(printed: &str, status: ExitStatus) -> Result<String, Failure> {
    if status.success() {
        return Ok(printed.rsplit('\n').next().unwrap_or_default().to_owned());
    }
    let last = printed.rsplit_once(&format!("\n{STAGE}")).and_then(|(_, last)| last.split_once('\n'));
    let (stage, message) = last.unwrap_or(("starting", printed));
    let ending = match status.signal() {
        Some(libc::SIGXCPU) => format!("it hangs: no end after {CPU_SECONDS} s of CPU time"),
        Some(_) => format!("it crashed with {status}"),
        None => String::new(),
    };
    Err(Failure { stage: stage.to_owned(), message: format!("{message}{ending}").trim().to_owned() })
}
