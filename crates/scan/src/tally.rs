//! What a scan counts of the rows that reach it, and how the counts enter the receipt.

use eventrail_core::Remark;
use eventrail_schema::Receipt;
use eventrail_schema::events::BY_ERASE;

pub const BY_AS_OF: &str = "--as-of";
pub const BY_MAX_USER_EVENTS: &str = "--max-user-events";
pub const BY_WHERE: &str = "--where";

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub duplicates: u64,
    pub erased: u64,
    pub unsampled: u64,
    /// The rows that `--only-users` and `--except-users` left out.
    pub unlisted: [u64; 2],
    pub bots: u64,
    pub bot_rows: u64,
    pub too_late: u64,
    pub unfitting: u64,
    pub events: u64,
    pub users: u64,
    pub sessions: u64,
    /// Users whom `--attributes` has no row for.
    pub unmatched: u64,
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.duplicates += other.duplicates;
        self.erased += other.erased;
        self.unsampled += other.unsampled;
        self.unlisted = [0, 1].map(|list| self.unlisted[list] + other.unlisted[list]);
        self.bots += other.bots;
        self.bot_rows += other.bot_rows;
        self.too_late += other.too_late;
        self.unfitting += other.unfitting;
        self.events += other.events;
        self.users += other.users;
        self.sessions += other.sessions;
        self.unmatched += other.unmatched;
    }

    pub fn add_to(&self, receipt: &mut Receipt) {
        receipt.duplicates += self.duplicates;
        let causes = [
            (BY_ERASE, self.erased),
            ("--sample", self.unsampled),
            ("--only-users", self.unlisted[0]),
            ("--except-users", self.unlisted[1]),
            (BY_MAX_USER_EVENTS, self.bot_rows),
            (BY_AS_OF, self.too_late),
            (BY_WHERE, self.unfitting),
        ];
        for (flag, rows) in causes.into_iter().filter(|(_, rows)| *rows > 0) {
            *receipt.filtered.entry(flag.into()).or_default() += rows;
        }
        let bots = Remark::note("bots", "--max-user-events left out {users:user} with {rows:row}.");
        receipt.remark((self.bots > 0).then(|| bots.count("users", self.bots).count("rows", self.bot_rows)));
        let unmatched =
            Remark::warning("no_attributes", "--attributes has no row for {users:user}, whose attributes are null.");
        receipt.remark((self.unmatched > 0).then(|| unmatched.count("users", self.unmatched)));
    }
}
