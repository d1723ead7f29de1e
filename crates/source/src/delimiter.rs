//! What separates the fields of delimited text.

use std::str::FromStr;

use eventrail_core::Fault;
use eventrail_core::words::excerpt;

/// An ASCII character; a space stands for any run of spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub u8);

impl Delimiter {
    pub(crate) const TAB: Self = Self(b'\t');
    pub(crate) const SPACES: Self = Self(b' ');
    pub(crate) const USUAL: [Self; 5] = [Self(b','), Self(b';'), Self::TAB, Self(b'|'), Self::SPACES];

    pub fn name(self) -> String {
        match self {
            Self::TAB => "tabs".into(),
            Self::SPACES => "runs of spaces".into(),
            Self(byte) => format!("`{}`", byte.escape_ascii()),
        }
    }
}

impl FromStr for Delimiter {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self::TAB),
            b"space" => Ok(Self::SPACES),
            &[byte] if !matches!(byte, b'"' | b'\r' | b'\n') => Ok(Self(byte)),
            _ => Err(Fault::usage(format!("`{}` cannot be a delimiter", excerpt(text)))
                .help("give one ASCII character, `tab`, or `space` for runs of spaces")),
        }
    }
}
