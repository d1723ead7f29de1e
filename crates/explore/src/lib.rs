//! The explorer's local server.
