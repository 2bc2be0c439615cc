//! A process group that does not outlive this process.

use std::{
    io::{self, Read},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

/// Kills its own group as soon as its standard input closes.
#[cfg(unix)]
const WATCH: &str = "trap '' HUP INT QUIT TERM TSTP TTIN TTOU; echo; read _; kill -s KILL 0";

/// A group led by a watchdog, whose standard input only this process holds.
///
/// However this process ends, by Ctrl-C, a crash or `kill -9`, the system closes that pipe. A
/// signal handler would cover only the first, and is not a library's to install.
pub(super) struct Group(Child);

impl Group {
    /// Makes `command` start in a new group. Without a Unix shell there is none.
    ///
    /// # Errors
    /// If the system has no room for the watchdog.
    pub fn around(command: &mut Command) -> io::Result<Option<Self>> {
        #[cfg(unix)]
        {
            use std::os::unix::process::CommandExt;
            let mut watchdog = Command::new("/bin/sh");
            watchdog.args(["-c", WATCH]).env_clear().process_group(0);
            watchdog.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut group = match watchdog.spawn() {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                spawned => Self(spawned?),
            };
            // Its line says that its traps are set.
            group.0.stdout.take().expect("it is piped").read_exact(&mut [0])?;
            command.process_group(group.0.id().cast_signed());
            Ok(Some(group))
        }
        #[cfg(not(unix))]
        Ok(None)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        end(&mut self.0, Duration::from_secs(5));
    }
}

/// Gives `process` up to `grace` to exit, and then kills it.
pub(super) fn end(process: &mut Child, grace: Duration) {
    let started = Instant::now();
    while matches!(process.try_wait(), Ok(None)) && started.elapsed() < grace {
        thread::sleep(Duration::from_millis(1) + started.elapsed() / 8);
    }
    let _ = process.kill();
    let _ = process.wait();
}
