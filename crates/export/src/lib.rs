//! Result tables to MySQL, PostgreSQL and SQLite.
