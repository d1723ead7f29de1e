//! The values within a property, each under the dotted path that reads it.

use std::borrow::Cow;

use eventrail_source::KeyReader;

const DEEPEST: usize = 6;

/// Visits the members of an object or of a list of pairs, however deep. Any other text is its own leaf.
/// `path` starts as the property's name, and ends so.
pub fn each_leaf(path: &mut String, text: &str, visit: &mut impl FnMut(&str, &str)) {
    walk(path, text, 0, visit);
}

fn walk(path: &mut String, text: &str, depth: usize, visit: &mut impl FnMut(&str, &str)) {
    let (length, mut is_leaf) = (path.len(), !matches!(text, "{}" | "[]"));
    if depth < DEEPEST && text.trim_ascii_start().starts_with(['{', '[']) {
        let enter = |key: &str, value: Option<Cow<'_, str>>, _| {
            is_leaf = false;
            path.extend([".", key]);
            value.iter().for_each(|value| walk(path, value, depth + 1, visit));
            path.truncate(length);
            None
        };
        KeyReader::default().read(text, enter, |()| ());
    }
    if is_leaf {
        visit(path, text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_and_lists_of_pairs_have_paths_and_other_lists_do_not() {
        let cases = [
            (
                r#"{"category":"mobile","web":{"browser":"Safari"},"model":null}"#,
                "p.category=mobile p.web.browser=Safari",
            ),
            (r#"[{"key":"a","value":{"int_value":null,"string_value":"Home"}}]"#, "p.a=Home"),
            (r#"[{"key":"a","value":{"text":"Home"}},{"key":"b","value":{"int_value":null}}]"#, "p.a.text=Home"),
            ("{}", ""),
            (r#"["a","b"]"#, r#"p=["a","b"]"#),
            ("{not json", "p={not json"),
        ];
        for (text, expected) in cases {
            let mut found = Vec::new();
            each_leaf(&mut "p".into(), text, &mut |path, value| found.push(format!("{path}={value}")));
            assert_eq!(found.join(" "), expected);
        }
    }
}
