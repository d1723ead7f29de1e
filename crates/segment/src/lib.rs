//! The segment stage: funnels, and what happens around them.
