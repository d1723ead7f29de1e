//! Rows from PostgreSQL, which prints every value itself, whatever its type.

use std::io::Write;

use anyhow::Result;
use postgres::Client;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{Kind as Shape, Type};

use super::rows::{Kind, Rows};

pub fn copy(client: &mut Client, sql: &str, out: &mut dyn Write) -> Result<()> {
    let mut transaction = client.build_transaction().read_only(true).start()?;
    // The session's zone is the server's choice, and would change what a query means from one server to the next.
    transaction
        .batch_execute("SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3")?;
    let statement = transaction.prepare(sql)?;
    let mut rows = Rows::new(statement.columns().iter().map(|column| column.name().into()).collect(), out)?;
    let types: Vec<&Type> = statement.columns().iter().map(|column| column.type_()).collect();
    let printed = |(index, own): (usize, &&Type)| match own.kind() {
        Shape::Array(_) | Shape::Composite(_) => format!("to_json(c{index})::text"),
        _ => format!("c{index}::text"),
    };
    let values = types.iter().enumerate().map(printed).collect::<Vec<_>>().join(", ");
    let names = (0..types.len()).map(|index| format!("c{index}")).collect::<Vec<_>>().join(", ");
    let kinds: Vec<Kind> = types.into_iter().map(kind_of).collect();
    // The query may end in a comment.
    let mut found = transaction.query_raw(&format!("SELECT {values} FROM ({sql}\n) AS query ({names})"), [0; 0])?;
    while let Some(row) = found.next()? {
        for (index, &kind) in kinds.iter().enumerate() {
            rows.push(index, kind, row.try_get::<_, Option<&str>>(index)?.map(str::as_bytes));
        }
        rows.end_row()?;
    }
    rows.finish()
}

fn kind_of(own: &Type) -> Kind {
    match *own {
        Type::BOOL => Kind::Boolean,
        Type::INT2 | Type::INT4 | Type::INT8 => Kind::Integer,
        Type::FLOAT4 | Type::FLOAT8 => Kind::Real,
        Type::NUMERIC => Kind::Decimal,
        Type::DATE => Kind::Date,
        Type::TIMESTAMP => Kind::LocalTime,
        Type::TIMESTAMPTZ => Kind::Time,
        _ => Kind::Text,
    }
}
