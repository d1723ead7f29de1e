//! The sessionize stage: prepared events and their sessions.
