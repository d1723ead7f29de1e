//! MySQL and MariaDB.

use anyhow::{Context, Result, ensure};
use eventrail_database::Server;
use mysql::prelude::Queryable;
use mysql::{Conn, Value};

use crate::cells::{Cell, Kind};
use crate::database::{Database, LOCK_TIMEOUT};

/// The protocol allows 65,535 in one statement, and fewer keep a packet of long values small.
const PARAMETERS_AT_ONCE: usize = 4_000;

pub(crate) struct MySql {
    connection: Conn,
    table_options: String,
}

impl MySql {
    pub fn connect(server: &Server) -> Result<Self> {
        let mut connection = server.mysql()?;
        // Outside strict mode, a value that does not fit is changed with only a warning.
        connection.query_drop("SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'")?;
        // The usual collations take `a` and `A ` for equal. MariaDB and MySQL name the exact one differently.
        let collation: Option<String> = connection.query_first(
            "SELECT collation_name FROM information_schema.collations \
             WHERE collation_name IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin') ORDER BY 1 DESC",
        )?;
        let collation = collation.context("it has no binary no-pad collation, as MySQL 8 and MariaDB 10.2 have")?;
        Ok(Self { connection, table_options: format!("ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE {collation}") })
    }
}

impl Database for MySql {
    fn quoted(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn type_of(&self, kind: Kind) -> &'static str {
        match kind {
            Kind::Boolean => "tinyint",
            Kind::Integer => "bigint",
            Kind::Real => "double",
            Kind::Date => "date",
            Kind::Time => "datetime(6)",
            Kind::Bytes => "longblob",
            Kind::Text => "longtext",
        }
    }

    fn key_type(&self) -> &'static str {
        "varchar(191)"
    }

    fn table_options(&self) -> &str {
        &self.table_options
    }

    /// InnoDB keeps a row in 8,126 bytes, of which the key and its own header can take about 900.
    fn room(&self) -> usize {
        7_140
    }

    /// A text of up to 40 bytes never leaves its row. A number counts for more than its 8 bytes, which keeps a table
    /// under the limits on the count of its columns and on their names.
    fn width(&self, sql_type: &str) -> usize {
        if [Kind::Text, Kind::Bytes].iter().any(|&kind| self.type_of(kind) == sql_type) { 42 } else { 12 }
    }

    fn holds(&self, number: f64) -> bool {
        number.is_finite()
    }

    fn lock(&mut self) -> Result<()> {
        let sql = format!("SELECT GET_LOCK(LEFT(CONCAT('eventrail.', DATABASE()), 64), {})", LOCK_TIMEOUT.as_secs());
        let granted: Option<Option<i64>> = self.connection.query_first(sql)?;
        ensure!(granted == Some(Some(1)), "another export to it has not ended");
        Ok(())
    }

    /// Here a change to a table commits the transaction, so it begins only now.
    fn begin_rows(&mut self) -> Result<()> {
        self.execute("START TRANSACTION")
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection.query_drop(sql)?)
    }

    fn delete(&mut self, sql: &str, parameter: &str) -> Result<()> {
        Ok(self.connection.exec_drop(sql, (parameter,))?)
    }

    fn pairs(&mut self, sql: &str, parameter: &str) -> Result<Vec<(String, i64)>> {
        Ok(self.connection.exec(sql, (parameter,))?)
    }

    fn columns(&mut self, table: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT column_name, IF(data_type = 'datetime', column_type, data_type) \
                   FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ?";
        Ok(self.connection.exec(sql, (table,))?)
    }

    fn insert(&mut self, table: &str, columns: &[String], rows: &[Vec<Cell>]) -> Result<()> {
        let (target, one_row) = (self.target(table, columns), format!("({})", vec!["?"; columns.len()].join(",")));
        for rows in rows.chunks((PARAMETERS_AT_ONCE / columns.len()).max(1)) {
            let values = rows.iter().flatten().map(|cell| match cell {
                Cell::Null => Value::NULL,
                Cell::Boolean(value) => Value::from(value),
                Cell::Integer(value) => Value::from(value),
                Cell::Real(value) => Value::from(value),
                Cell::Time(text) => Value::from(text.trim_end_matches('Z').replace('T', " ")),
                Cell::Bytes(bytes) => Value::from(bytes),
                Cell::Text(text) => Value::from(text),
            });
            let sql = format!("INSERT INTO {target} VALUES {}", vec![one_row.as_str(); rows.len()].join(","));
            self.connection.exec_drop(sql, values.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}
