//! Events named together, as in `view|open`.

use crate::Fault;

/// The names in a flag's value.
#[doc(hidden)]
pub fn selector_names(flag: &str, text: &str) -> Result<Vec<String>, Fault> {
    let names: Vec<String> = text.split('|').map(|name| name.trim().to_owned()).collect();
    if names.iter().any(String::is_empty) {
        return Err(Fault::usage(format!("{flag} has an empty event name")).help("write a name, or several like a|b"));
    }
    Ok(names)
}
