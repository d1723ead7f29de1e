//! A pattern's tree and automaton as text, for `--show-plan`.

use crate::nfa::{Nfa, State};
use crate::tree::{Kind, Node, Tree};

pub fn describe(tree: &Tree, nfa: &Nfa) -> String {
    let mut lines = vec!["tree".to_owned()];
    describe_node(tree, &tree.root, 1, &mut lines);
    // States are built from the end, and read better from the start.
    let number = |state: usize| nfa.states.len() - 1 - state;
    lines.push(format!("automaton, from state {}", number(nfa.start)));
    for (state, &kind) in nfa.states.iter().enumerate().rev() {
        let action = match kind {
            State::Accept => "accept".to_owned(),
            State::Take { test, next } => format!("take {} -> {}", tree.test_text(test), number(next)),
            State::Split { preferred, other } => format!("try {}, else {}", number(preferred), number(other)),
            State::Edge { edge, next } => format!("at {edge} -> {}", number(next)),
            State::Gap { index, next } => format!("wait {} -> {}", nfa.gaps[index].limits, number(next)),
        };
        lines.push(format!("{:>4}  {action}", number(state)));
    }
    lines.join("\n")
}

fn describe_node(tree: &Tree, node: &Node, depth: usize, lines: &mut Vec<String>) {
    let (line, parts): (String, &[Node]) = match &node.kind {
        Kind::Row(test) => (format!("row {}", tree.test_text(*test)), &[]),
        Kind::Gap(gap) => (format!("gap {gap}"), &[]),
        Kind::Edge(edge) => (format!("edge {edge}"), &[]),
        Kind::Sequence(parts) => ("sequence".into(), parts),
        Kind::Either(parts) => ("either".into(), parts),
        Kind::Repeat { body, min, max, greedy } => {
            let taking = if *greedy { "as many" } else { "as few" };
            let line = match max {
                Some(max) if max == min => format!("repeat {min}"),
                Some(max) => format!("repeat {min} to {max}, {taking} as it can"),
                None => format!("repeat {min} or more, {taking} as it can"),
            };
            (line, std::slice::from_ref(body))
        }
    };
    lines.push(format!("{}{line}", "  ".repeat(depth)));
    parts.iter().for_each(|part| describe_node(tree, part, depth + 1, lines));
}
