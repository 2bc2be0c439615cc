//! `keygen` and `checkpoint`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    cli::{
        Context,
        input::stored::LedgerArg,
        output::{Answer, Failure, Page, Report},
    },
    corrections::KeyId,
    ledger::{
        self, Digest, Ledger, SigningKey,
        file::{Draft, FileError, Mode},
    },
};

#[derive(clap::Args)]
pub(crate) struct Keygen {
    /// Where the private key goes; the public one gets this name and `.pub`
    #[arg(long, value_name = "KEY")]
    output: PathBuf,
}

#[derive(Serialize)]
struct KeyPair {
    key_id: KeyId,
    private_key: String,
    public_key: String,
}

impl Keygen {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let key = SigningKey::generate()
            .map_err(|cause| Failure::refused(format_args!("no key can be drawn: {cause}")))?;
        let (private, public) = (&self.output, &self.output.with_added_extension("pub"));
        let drafts = (Draft::create(private, Mode::Secret)?, Draft::create(public, Mode::New)?);
        publish(drafts.1, public, &key.public_key().to_pem())?;
        publish(drafts.0, private, &key.to_pem()).inspect_err(|_| {
            // Half a pair is of no use, and would stand in the way of the next try.
            let _ = fs::remove_file(public);
        })?;
        let pair = KeyPair {
            key_id: KeyId::of(&key.public_key()),
            private_key: private.display().to_string(),
            public_key: public.display().to_string(),
        };
        context.output.print(&pair).map(|()| Answer::Yes)
    }
}

impl Report for KeyPair {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("key {}", self.key_id));
        page.line(format_args!("  {} is private: keep it to yourself", self.private_key));
        page.line(format_args!("  {} is public: auditors pass it to --trust", self.public_key));
    }
}

#[derive(clap::Args)]
pub(crate) struct Checkpoint {
    /// The private key, from `keygen` or OpenSSL
    #[arg(long)]
    key: PathBuf,
    /// Where the checkpoint goes; the ledger keeps a copy
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    ledger: LedgerArg,
}

/// What a checkpoint says.
#[derive(Serialize)]
pub(crate) struct TreeHead {
    pub origin: String,
    pub size: u64,
    pub root: Digest,
}

impl TreeHead {
    pub fn of(checkpoint: &ledger::Checkpoint) -> Self {
        Self {
            origin: checkpoint.origin().into(),
            size: checkpoint.size(),
            root: checkpoint.root(),
        }
    }
}

#[derive(Serialize)]
struct Signed {
    #[serde(flatten)]
    head: TreeHead,
    key_id: KeyId,
    output: String,
}

impl Checkpoint {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let key = SigningKey::read(&self.key)?;
        // Opening to write would make a ledger of a mistyped name.
        drop(self.ledger.open()?);
        let draft = Draft::create(&self.output, Mode::New)?;
        let checkpoint = Ledger::open_checked(self.ledger.path())?.checkpoint(&key)?;
        publish(draft, &self.output, &checkpoint.to_string())?;
        let signed = Signed {
            head: TreeHead::of(&checkpoint),
            key_id: KeyId::of(&key.public_key()),
            output: self.output.display().to_string(),
        };
        context.output.print(&signed).map(|()| Answer::Yes)
    }
}

impl Report for Signed {
    fn describe(&self, page: &mut Page) {
        let TreeHead { origin, size, .. } = &self.head;
        page.line(format_args!("wrote {}: {origin} at tree size {size}", self.output));
        page.line(format_args!("  signed by {}", self.key_id));
    }
}

fn publish(mut draft: Draft, path: &Path, text: &str) -> Result<(), FileError> {
    draft.write_all(text.as_bytes()).map_err(|cause| FileError::Io(path.into(), cause))?;
    draft.finish()
}
