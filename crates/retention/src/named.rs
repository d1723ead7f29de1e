//! The names in an expression, where there is no scan to resolve them.

use std::sync::Arc;

use eventrail_core::Spelling;
use eventrail_expr::{Expr, Input, Names};

/// In the order of the expression's fields.
pub struct Named(pub Vec<String>, pub Arc<Spelling>);

impl Names for Named {
    fn resolve(&mut self, name: &str, _place: &dyn Fn() -> String) -> Arc<Expr> {
        self.0.push(name.into());
        Expr::input(Input::Field(self.0.len() - 1), &self.1)
    }
}
