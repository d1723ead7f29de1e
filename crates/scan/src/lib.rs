//! Events to one user's ordered rows at a time: identity, repeats, spilling and sessions.
//!
//! A [`Scan`] takes its rows from `raw` files, through a `shuffle` by user, or streams them from a `prepared` folder.
//! Either way a `sieve` first works out what each row alone settles, and drops the rows that nobody needs. Blocks of
//! whole users then pass the same `walker`, which does the rest and shows each analysis its own `lane`.

mod block;
mod budget;
mod buffer;
mod cells;
mod classify;
mod extent;
mod feed;
mod found;
mod id_list;
mod keyed;
mod lane;
pub mod ledger;
mod mentions;
mod names;
mod needs;
mod opening;
mod origin;
mod people;
mod plan;
mod prepared;
mod raw;
mod recall;
mod repeats;
mod resolve;
mod review;
mod scan;
mod sessionize;
mod sessions;
mod sharding;
mod shuffle;
mod sieve;
mod state;
mod tally;
mod user_table;
mod view;
mod walker;

pub use block::Block;
pub use extent::{Day, Extent};
pub use id_list::ids_in;
pub use mentions::Mentions;
pub use needs::{Enrolment, Needs, UsersFile};
pub use opening::{Extras, store_identities};
pub use raw::DEVICE;
pub use review::warn_of_rejects;
pub use scan::Scan;
pub use sessionize::sessionize;
pub use sharding::{Findings, named_columns};
pub use state::{Erased, ID_COLUMNS, Removed, StoreOptions, blamed, erase_from_store, update_store};
pub use view::{Classes, Facts, Timeline, Users, Visitor};
