//! Ed25519 keys and signatures, and the PEM files that OpenSSL keeps them in.

use std::{
    fmt, io,
    path::{Path, PathBuf},
    str::FromStr,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{
    Signer, VerifyingKey,
    pkcs8::{
        DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
        spki::der::pem::LineEnding,
    },
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    Digest, json,
    text::{self, TextError},
};

const MAX_KEY_FILE_BYTES: usize = 64 << 10;
const PRIVATE: &str = "PRIVATE KEY";
const PUBLIC: &str = "PUBLIC KEY";

/// Why a text or bytes are not the key that was wanted. It never quotes them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The file gave no text.
    #[error(transparent)]
    Text(#[from] TextError),
    /// A public key was wanted.
    #[error("is a private key, where the public one (usually the `.pub` file) is needed")]
    IsPrivate,
    /// A private key was wanted.
    #[error("is a public key, and signing needs the private one")]
    IsPublic,
    /// The key is protected by a passphrase.
    #[error("is encrypted; decrypt it with `openssl pkey -in KEY -out PLAIN`")]
    Encrypted,
    /// The key is in OpenSSH's own format.
    #[error("is an OpenSSH key; make a PEM one with `openssl genpkey -algorithm ed25519`")]
    OpenSsh,
    /// The text has no complete PEM block with this label.
    #[error("holds no PEM block from `-----BEGIN {0}-----` to `-----END {0}-----`")]
    NoPem(&'static str),
    /// The key is of another algorithm, or damaged.
    #[error("is not an Ed25519 key, or is damaged")]
    NotEd25519,
    /// The key has small order, so one signature would fit almost every message.
    #[error("is a weak key (of small order), whose signatures prove nothing")]
    Weak,
}

/// A file does not hold the key that was wanted.
#[derive(Debug, thiserror::Error)]
#[error("the key file {} {cause}", path.display())]
#[non_exhaustive]
pub struct KeyFileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: KeyError,
}

/// A private Ed25519 key. Its `Debug` form shows only the public half.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// Draws a new key from the operating system's random source.
    ///
    /// # Errors
    /// If that source fails.
    pub fn generate() -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(io::Error::other)?;
        Ok(Self::from_bytes(&seed))
    }

    /// The key with this 32-byte seed (RFC 8032's private key).
    pub fn from_bytes(seed: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(seed))
    }

    /// Reads PKCS#8 PEM.
    ///
    /// # Errors
    /// If `pem` holds no unencrypted private Ed25519 key.
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        let der = pem_block(pem, PRIVATE)?;
        ed25519_dalek::SigningKey::from_pkcs8_der(&der).map(Self).map_err(|_| KeyError::NotEd25519)
    }

    /// Reads a PKCS#8 PEM file.
    ///
    /// # Errors
    /// As [`Self::from_pem`], or if the file cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, KeyFileError> {
        read_key(path.as_ref(), Self::from_pem)
    }

    /// The secret, as PKCS#8 PEM.
    pub fn to_pem(&self) -> String {
        // Without the public half: OpenSSL neither writes nor reliably reads that newer form.
        let bare = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        bare.to_pkcs8_pem(LineEnding::LF).expect("32 bytes always encode").to_string()
    }

    /// The key that verifies its signatures.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// Signs `message` itself (pure Ed25519), always with the same result.
    pub fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.0.sign(message).to_bytes())
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("public", &self.public_key()).finish_non_exhaustive()
    }
}

/// A public Ed25519 key that is a curve point and not of small order. It serialises as base64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// Checks a raw key.
    ///
    /// # Errors
    /// If it is no point of the curve, or a weak one.
    pub fn from_bytes(bytes: &[u8; 32]) -> Result<Self, KeyError> {
        match VerifyingKey::from_bytes(bytes) {
            Ok(key) if key.is_weak() => Err(KeyError::Weak),
            Ok(_) => Ok(Self(*bytes)),
            Err(_) => Err(KeyError::NotEd25519),
        }
    }

    /// Reads SPKI PEM.
    ///
    /// # Errors
    /// If `pem` holds no sound public Ed25519 key.
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        let key = VerifyingKey::from_public_key_der(&pem_block(pem, PUBLIC)?);
        Self::from_bytes(key.map_err(|_| KeyError::NotEd25519)?.as_bytes())
    }

    /// Reads an SPKI PEM file.
    ///
    /// # Errors
    /// As [`Self::from_pem`], or if the file cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, KeyFileError> {
        read_key(path.as_ref(), Self::from_pem)
    }

    /// The raw key.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The key as SPKI PEM.
    pub fn to_pem(&self) -> String {
        self.point().to_public_key_pem(LineEnding::LF).expect("32 bytes always encode")
    }

    /// `sha256:` and the hex digest of the raw key.
    pub fn key_id(&self) -> String {
        format!("sha256:{}", Digest::of(self.0))
    }

    /// Whether `signature` is this key's over `message`, by the strict rules.
    #[must_use]
    pub fn verify(&self, message: &[u8], signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        self.point().verify_strict(message, &signature).is_ok()
    }

    fn point(&self) -> VerifyingKey {
        VerifyingKey::from_bytes(&self.0).expect("checked when it was made")
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.key_id())
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(self.0))
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = decode_exactly(&String::deserialize(deserializer)?).ok_or(KeyError::NotEd25519);
        raw.and_then(|raw| Self::from_bytes(&raw))
            .map_err(|cause| serde::de::Error::custom(format_args!("the public key {cause}")))
    }
}

/// An Ed25519 signature. Its one written form is padded standard base64.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature([u8; 64]);

/// The text is not 64 bytes in canonical base64.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a signature is 64 bytes in padded, canonical base64")]
#[non_exhaustive]
pub struct ParseSignatureError;

impl Signature {
    /// Wraps a raw signature.
    pub const fn from_bytes(bytes: [u8; 64]) -> Self {
        Self(bytes)
    }

    /// The raw signature.
    pub const fn as_bytes(&self) -> &[u8; 64] {
        &self.0
    }
}

impl FromStr for Signature {
    type Err = ParseSignatureError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        decode_exactly(text).map(Self).ok_or(ParseSignatureError)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&BASE64_STANDARD.encode(self.0))
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Signature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Signature {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        json::parse_string(deserializer, "a signature")
    }
}

/// Exactly `N` bytes in canonical base64.
pub(crate) fn decode_exactly<const N: usize>(text: &str) -> Option<[u8; N]> {
    BASE64_STANDARD.decode(text).ok()?.try_into().ok()
}

fn read_key<K>(path: &Path, parse: fn(&str) -> Result<K, KeyError>) -> Result<K, KeyFileError> {
    let key = text::read(path, MAX_KEY_FILE_BYTES).map_err(KeyError::from);
    key.and_then(|pem| parse(&pem)).map_err(|cause| KeyFileError { path: path.into(), cause })
}

/// The bytes of the block with `label`. Text around it and re-wrapped or indented lines are fine.
fn pem_block(pem: &str, label: &'static str) -> Result<Vec<u8>, KeyError> {
    let block = |label: &str| {
        let (_, rest) = pem.split_once(&format!("-----BEGIN {label}-----"))?;
        Some(rest.split_once(&format!("-----END {label}-----"))?.0)
    };
    if let Some(body) = block(label) {
        let digits: String = body.split_whitespace().collect();
        return BASE64_STANDARD.decode(digits).map_err(|_| KeyError::NotEd25519);
    }
    Err(if block("OPENSSH PRIVATE KEY").is_some() || pem.starts_with("ssh-") {
        KeyError::OpenSsh
    } else if block("ENCRYPTED PRIVATE KEY").is_some() {
        if label == PUBLIC { KeyError::IsPrivate } else { KeyError::Encrypted }
    } else if block(PRIVATE).is_some() {
        KeyError::IsPrivate
    } else if block(PUBLIC).is_some() {
        KeyError::IsPublic
    } else if block("RSA PRIVATE KEY").or_else(|| block("EC PRIVATE KEY")).is_some() {
        KeyError::NotEd25519
    } else {
        KeyError::NoPem(label)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(hex: &str) -> [u8; 32] {
        *hex.parse::<Digest>().unwrap().as_bytes()
    }

    /// RFC 8032, section 7.1, test 1.
    fn rfc_key() -> SigningKey {
        SigningKey::from_bytes(&raw(
            "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60",
        ))
    }

    #[test]
    fn matches_the_rfc_vector() {
        let (public, signature) = (rfc_key().public_key(), rfc_key().sign(b""));
        let expected = [
            "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a",
            "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155",
            "5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b",
        ];
        assert_eq!([&public.0[..], &signature.0].concat(), expected.map(raw).concat());
        assert!(public.verify(b"", &signature) && !public.verify(b"x", &signature));
        assert_eq!(signature.to_string().parse(), Ok(signature));
    }

    #[test]
    fn pem_reads_back_however_it_was_pasted() {
        let key = SigningKey::generate().unwrap();
        let pasted = |pem: String| format!("my key\n  {}\n\n", pem.replace('\n', " \r\n  "));
        let private = SigningKey::from_pem(&pasted(key.to_pem())).unwrap();
        assert_eq!(private.public_key(), key.public_key());
        let public = PublicKey::from_pem(&pasted(key.public_key().to_pem())).unwrap();
        assert_eq!(public, key.public_key());
    }

    #[test]
    fn the_wrong_half_is_named_and_the_secret_is_never_shown() {
        let (private, public) = (rfc_key().to_pem(), rfc_key().public_key().to_pem());
        assert!(matches!(PublicKey::from_pem(&private), Err(KeyError::IsPrivate)));
        assert!(matches!(SigningKey::from_pem(&public), Err(KeyError::IsPublic)));
        assert!(matches!(SigningKey::from_pem(&private[..60]), Err(KeyError::NoPem(_))));
        let id = rfc_key().public_key().key_id();
        assert_eq!(format!("{:?}", rfc_key()), format!("SigningKey {{ public: {id}, .. }}"));
    }

    #[test]
    fn a_key_of_small_order_is_refused() {
        let mut identity = [0; 32];
        identity[0] = 1;
        assert!(matches!(PublicKey::from_bytes(&identity), Err(KeyError::Weak)));
    }
}
