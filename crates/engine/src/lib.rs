//! Runs Eventrail's stages: the Rust API.
