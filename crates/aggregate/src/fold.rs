//! What every result is made by: a fold over a stage's records.

/// Folds records into a result.
///
/// The law: any split of the users, folded in any order and merged in any order, gives the same output. So a fold
/// keeps integers, divides last, and cuts lists only by what all users together say, with ties broken by name.
pub trait Fold: Send + Sized {
    type Record<'a>;
    type Output;

    fn update(&mut self, record: &Self::Record<'_>);
    /// Takes in a fold over other users.
    fn merge(&mut self, other: Self);
    fn finish(self) -> Self::Output;
}

/// A fold that may read the records several times, to prune by counts over all users.
///
/// In each pass the records go to forks of the fold, which are then merged into it.
pub trait MultiPass: Fold {
    /// A fold that knows what earlier passes settled, and has counted nothing in this one.
    fn fork(&self) -> Self;

    /// Ends a pass, once every fork is merged. True asks for all the records again.
    fn another_pass(&mut self) -> bool {
        false
    }
}
