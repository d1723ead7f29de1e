//! Summaries to a self-contained web page.
