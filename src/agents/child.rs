//! A program that answers each line on its standard input with one on its standard output.
//!
//! The nth line answers the nth question, whenever it comes, so no timer decides what is graded.
//! Only a line that says which question it answers can be known as stale, and is then dropped.
//!
//! Whatever it does, asking it takes bounded time and memory, and no process of its group is left
//! behind.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    process::{self, Command, ExitStatus, Stdio},
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use super::{
    group::{self, Group},
    secrets::Secrets,
};

/// How much of the end of standard error is kept.
const KEPT_STDERR: usize = 256 << 10;
/// A program that has answered this many lines without reading them is sent no more.
const UNREAD_LINES: usize = 64;
/// How long a program has to exit once its standard input is closed.
const GRACE: Duration = Duration::from_secs(2);
/// How often a silent program is checked for having exited.
const POLL: Duration = Duration::from_millis(50);

/// A program and its arguments. They may hold secrets, so nothing prints them.
#[derive(Clone)]
pub struct CommandLine {
    words: Vec<String>,
    variables: Vec<(String, String)>,
}

/// Why a program did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The command line cannot be used, for the reason given.
    #[error("the command {0}")]
    Unusable(&'static str),
    /// The system refused to run this program.
    #[error("cannot start `{0}`: {1}{advice}", advice = advice(.1))]
    Refused(String, io::Error),
}

/// Whether `error` means that this process or its machine has run out of something.
pub(crate) fn is_exhaustion(error: &io::Error) -> bool {
    // ENFILE and EMFILE have no kind of their own.
    let is_out_of_files = cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24));
    is_out_of_files
        || matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory)
}

/// What to do about `error`, to follow its message.
pub(crate) fn advice(error: &io::Error) -> &'static str {
    if is_exhaustion(error) { "; lower --jobs, or raise the limit with `ulimit`" } else { "" }
}

/// Why a question got no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NoAnswer {
    /// The time limit passed.
    #[error("it gave no answer within {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    /// The line passed this limit, in bytes.
    #[error("its answer is larger than the limit of {0} bytes")]
    TooLong(usize),
    /// Its standard output ended.
    #[error("it ended without an answer{}", .0.map(|it| format!(" ({it})")).unwrap_or_default())]
    Exited(Option<ExitStatus>),
    /// The line is not text. Only after this can the program be asked again.
    #[error("its answer is not UTF-8")]
    NotText,
}

impl CommandLine {
    /// Splits `line` into words as a POSIX shell would. Nothing is expanded, and no shell runs it.
    ///
    /// # Errors
    /// If it is empty, has an open quote, or starts by setting a variable.
    pub fn parse(line: &str) -> Result<Self, StartError> {
        let words = shlex::split(line).ok_or(StartError::Unusable("has an unclosed quote"))?;
        let program = words.first().ok_or(StartError::Unusable("is empty"))?;
        if program.split_once('=').is_some_and(|(name, _)| !name.contains('/')) {
            let advice = "starts by setting a variable, but no shell runs it; put `env` in front";
            return Err(StartError::Unusable(advice));
        }
        Ok(Self { words, variables: Vec::new() })
    }

    /// Sets a variable for it, beside those of this process.
    #[must_use]
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// The program's name, without any arguments that a stray quote joined to it.
    fn program(&self) -> String {
        let program = &self.words[0];
        program.split_once(' ').map_or_else(|| program.clone(), |(name, _)| format!("{name} …"))
    }
}

/// A running program. Dropping it kills its process group.
pub(crate) struct Child {
    process: process::Child,
    group: Option<Group>,
    questions: Option<SyncSender<String>>,
    answers: Receiver<Result<String, NoAnswer>>,
    has_surplus: bool,
    has_dropped: bool,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects at the end of standard error.
    stderr_open: Receiver<()>,
    secrets: Secrets,
    gone: Option<NoAnswer>,
}

impl Child {
    /// What to tell people of a program that [has a surplus](Self::has_surplus).
    pub const SURPLUS: &str = "the program wrote more lines than it was asked for; \
        stdout is only for answers, one for each question, so print anything else to stderr";
    /// What to tell people of a program that [had a line dropped](Self::has_dropped).
    pub const DROPPED: &str = "an answer was dropped, as it echoed the turn of another question";

    /// Starts `command`, whose answers may be up to `max_line_bytes` long.
    ///
    /// # Errors
    /// If the system cannot run it.
    pub fn start(command: &CommandLine, max_line_bytes: usize) -> Result<Self, StartError> {
        let mut launch = Command::new(&command.words[0]);
        launch.args(&command.words[1..]).envs(command.variables.iter().cloned());
        launch.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let refused = |cause| StartError::Refused(command.program(), cause);
        let group = Group::around(&mut launch).map_err(refused)?;
        let mut process = launch.spawn().map_err(refused)?;
        let pipes = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let (Some(mut input), Some(output), Some(errors)) = pipes else {
            unreachable!("all three are piped")
        };

        let (questions, unsent) = mpsc::sync_channel::<String>(UNREAD_LINES);
        let (answered, answers) = mpsc::sync_channel(0);
        let (open, stderr_open) = mpsc::channel();
        let child = Self {
            process,
            group,
            questions: Some(questions),
            answers,
            has_surplus: false,
            has_dropped: false,
            stderr: Arc::default(),
            stderr_open,
            secrets: Secrets::around(&command.words),
            gone: None,
        };
        // Each pipe has its own thread, as any of them can block for ever.
        let write = move || unsent.iter().try_for_each(|it| input.write_all(it.as_bytes()));
        let read = move || {
            let mut output = BufReader::new(output);
            let mut lines = std::iter::from_fn(|| next_line(&mut output, max_line_bytes));
            lines.try_for_each(|line| answered.send(line))
        };
        let tail = Arc::clone(&child.stderr);
        let read_errors = move || {
            keep_tail(errors, &tail);
            drop(open);
        };
        thread::Builder::new().spawn(write).map_err(refused)?;
        thread::Builder::new().spawn(read).map_err(refused)?;
        thread::Builder::new().spawn(read_errors).map_err(refused)?;
        Ok(child)
    }

    /// The credentials of its environment and its command line, which its answers may echo.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Whether, once it is [finished](Self::finish), it had written more lines than were asked for.
    pub fn has_surplus(&self) -> bool {
        self.has_surplus
    }

    /// Its exit status, if it has exited with an error of its own accord.
    pub fn failure(&mut self) -> Option<ExitStatus> {
        self.process.try_wait().ok()?.filter(|status| status.code().is_some_and(|code| code != 0))
    }

    /// Whether any of its lines was stale.
    pub fn has_dropped(&self) -> bool {
        self.has_dropped
    }

    /// Sends `line`, which must hold no line break, and gives the next line that is neither blank
    /// nor stale.
    ///
    /// # Errors
    /// If none comes within `limit`, or it is too long or no text. The program is then ended, but
    /// for the last case, since a late answer would be taken for that of the next question.
    pub fn ask(
        &mut self,
        line: &str,
        limit: Duration,
        is_stale: impl Fn(&str) -> bool,
    ) -> Result<String, NoAnswer> {
        if let Some(why) = &self.gone {
            return Err(why.clone());
        }
        // One that has exited may have left answers behind, so failing to send decides nothing.
        let _ = self.questions.as_ref().map(|queue| queue.try_send(format!("{line}\n")));
        match self.listen(limit, is_stale) {
            heard @ (Ok(_) | Err(NoAnswer::NotText)) => heard,
            Err(why) => {
                self.end(Duration::ZERO);
                Err(self.gone.insert(why).clone())
            }
        }
    }

    /// Closes its standard input, gives it two seconds to exit, and kills its process group.
    /// Returns the last 256 KiB of its standard error, with credentials blanked out.
    pub fn finish(&mut self, is_stale: impl Fn(&str) -> bool) -> String {
        let closed = Instant::now();
        self.questions = None;
        if self.gone.is_none() {
            let heard = self.listen(GRACE, is_stale);
            self.has_surplus |= !matches!(heard, Err(NoAnswer::Exited(_) | NoAnswer::TimedOut(_)));
        }
        // One that is blocked on an answer that nobody wants must see its output close.
        self.answers = mpsc::channel().1;
        self.end(GRACE.saturating_sub(closed.elapsed()));
        let _ = self.stderr_open.recv_timeout(GRACE);
        let mut tail = self.stderr.lock().unwrap_or_else(PoisonError::into_inner);
        let is_cut = tail.len() == KEPT_STDERR;
        let text = String::from_utf8_lossy(tail.make_contiguous());
        // The cut may have left half a credential, which would not be recognised.
        let whole_words = text.split_once(char::is_whitespace).filter(|_| is_cut);
        self.secrets.scrub(whole_words.map_or(&text, |(_, rest)| rest), "")
    }

    fn listen(
        &mut self,
        limit: Duration,
        is_stale: impl Fn(&str) -> bool,
    ) -> Result<String, NoAnswer> {
        let mut waited = Duration::ZERO;
        while waited < limit {
            let began = Instant::now();
            let step = (limit - waited).min(POLL);
            match self.answers.recv_timeout(step) {
                Ok(Ok(line)) if is_stale(&line) => self.has_dropped = true,
                Ok(line) => return line,
                Err(RecvTimeoutError::Disconnected) => {
                    self.end(GRACE);
                    return Err(NoAnswer::Exited(self.process.try_wait().ok().flatten()));
                }
                // What it left running would hold its output open until the limit.
                Err(_) if matches!(self.process.try_wait(), Ok(Some(_))) => self.group = None,
                Err(_) => {}
            }
            // A step that took longer than it was meant to was held up by us, not by the program.
            waited += began.elapsed().min(step);
        }
        Err(NoAnswer::TimedOut(limit))
    }

    fn end(&mut self, grace: Duration) {
        self.questions = None;
        group::end(&mut self.process, grace);
        self.group = None;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end(Duration::ZERO);
    }
}

/// The next line that is not blank. Blank ones count towards its limit, so they cannot go on for ever.
fn next_line(output: &mut impl BufRead, limit: usize) -> Option<Result<String, NoAnswer>> {
    let mut allowed = output.take(limit.saturating_add("\r\n".len()) as u64);
    let mut line = Vec::new();
    loop {
        line.clear();
        let read = allowed.read_until(b'\n', &mut line).ok()?;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if text.len() > limit || (allowed.limit() == 0 && !line.ends_with(b"\n")) {
            return Some(Err(NoAnswer::TooLong(limit)));
        } else if !text.is_empty() {
            return Some(String::from_utf8(text.into()).map_err(|_| NoAnswer::NotText));
        } else if read == 0 {
            return None;
        }
    }
}

fn keep_tail(mut errors: impl Read, tail: &Mutex<VecDeque<u8>>) {
    let mut chunk = [0; 8 << 10];
    while let Ok(read @ 1..) = errors.read(&mut chunk) {
        let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend(&chunk[..read]);
        let excess = tail.len().saturating_sub(KEPT_STDERR);
        tail.drain(..excess);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(mut output: &[u8]) -> Vec<Result<String, NoAnswer>> {
        std::iter::from_fn(|| next_line(&mut output, 8)).collect()
    }

    #[test]
    fn lines_are_read_as_any_language_writes_them() {
        let expected = ["a", "12345678", "b", "end"].map(|line| Ok(line.into()));
        assert_eq!(lines("\u{feff}a\r\n12345678\r\n\n \nb\nend".as_bytes()), expected);
        assert_eq!(lines(b"\xff\nb\n\n"), [Err(NoAnswer::NotText), Ok("b".into())]);
    }

    #[test]
    fn neither_a_line_nor_a_run_of_blank_ones_is_endless() {
        assert_eq!(lines(b"123456789\n")[0], Err(NoAnswer::TooLong(8)));
        for byte in [b'x', b' ', b'\n'] {
            let first = next_line(&mut BufReader::new(io::repeat(byte)), 8);
            assert_eq!(first, Some(Err(NoAnswer::TooLong(8))));
        }
    }
}
