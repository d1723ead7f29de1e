//! Rows from MySQL and MariaDB, whose text protocol prints every value.

use std::io::Write;

use anyhow::Result;
use mysql::consts::ColumnType::{self, *};
use mysql::prelude::Queryable;
use mysql::{Conn, Value};

use super::rows::{Kind, Rows};

pub fn copy(connection: &mut Conn, sql: &str, out: &mut dyn Write) -> Result<()> {
    connection.query_drop("SET time_zone = '+00:00'; SET SESSION TRANSACTION READ ONLY")?;
    // Only one statement can be prepared, so no other undoes that.
    let statement = connection.prep(sql)?;
    let mut rows = Rows::new(statement.columns().iter().map(|column| column.name_str().into()).collect(), out)?;
    for row in connection.query_iter(sql)? {
        let row = row?;
        for (index, column) in row.columns_ref().iter().enumerate().take(statement.num_columns().into()) {
            match (row.as_ref(index), column.column_type()) {
                (Some(Value::Bytes(bits)), MYSQL_TYPE_BIT) => {
                    let number = bits.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
                    rows.push(index, Kind::Integer, Some(number.to_string().as_bytes()));
                }
                (Some(Value::Bytes(bytes)), own) => rows.push(index, kind_of(own), Some(bytes)),
                _ => rows.push(index, Kind::Text, None),
            }
        }
        rows.end_row()?;
    }
    rows.finish()
}

fn kind_of(own: ColumnType) -> Kind {
    match own {
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
        | MYSQL_TYPE_YEAR => Kind::Integer,
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => Kind::Real,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => Kind::Decimal,
        MYSQL_TYPE_DATE => Kind::Date,
        MYSQL_TYPE_DATETIME => Kind::LocalTime,
        MYSQL_TYPE_TIMESTAMP => Kind::Time,
        _ => Kind::Text,
    }
}
