//! The aggregate stage: folds from records to results.
