//! Wording a driver's errors.

use eventrail_core::Fault;

use crate::address::Address;

impl Address {
    pub fn cannot_connect(&self, error: &anyhow::Error) -> Fault {
        let of_server =
            |variable| format!("check the URL and {variable}; for TLS, see sslmode and sslrootcert in export's --help");
        Fault::data(format!("cannot connect to {self}")).cause(cause_of(error)).help(match self {
            Self::Sqlite(_) => "check its path".into(),
            Self::Postgres(_) => of_server("PGPASSWORD"),
            Self::MySql(_) => of_server("MYSQL_PWD"),
        })
    }
}

/// The links of an error's chain, less those that only repeat the one before.
pub fn cause_of(error: &anyhow::Error) -> String {
    let mut links: Vec<String> = error.chain().map(ToString::to_string).collect();
    links.dedup_by(|next, earlier| earlier.contains(next.as_str()));
    links.join(": ")
}
