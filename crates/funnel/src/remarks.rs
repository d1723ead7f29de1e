//! What the receipt says of a funnel: where its numbers could mislead.

use eventrail_core::{Group, Remark};

use crate::counts::Counts;
use crate::doubts::Doubts;
use crate::headline::Known;
use crate::layout::Layout;
use crate::options::Ties;
use crate::rules::Rules;

/// A `--by` that is null for this share of entries or more tells next to nothing.
const NEARLY_ALL: f64 = 0.9;
/// What decides more than one outcome in so many is told unasked.
const FEW: u64 = 100;

pub fn unbounded(rules: &Rules) -> Option<Remark> {
    let comparing = [("--per", rules.options.per.is_some()), ("--compare", rules.options.compare.is_some())];
    let (flag, _) = comparing.into_iter().find(|&(_, is_given)| is_given && !rules.is_bounded())?;
    let wording = format!(
        "{flag} has no window, so those who entered earlier have had longer to finish: add --within or --scope session."
    );
    Some(Remark::warning("no_window", &wording).of_answer())
}

/// Where a group's rates are not its counts divided.
pub fn of_maturity(rules: &Rules, layout: &Layout, counts: &Counts) -> Option<Remark> {
    let wording = "Groups are compared by their `mature` rates, which are of first tries that have had their full time, \
                   and not of all {units}.";
    let differs = counts.iter().flat_map(|(_, group)| &group.tallies).any(|tally| tally.mature != tally.units);
    (differs && !layout.shape.columns.is_empty())
        .then(|| Remark::note("mature_rates", wording).text("units", rules.units()).of_answer())
}

fn of_order(rules: &Rules, ties: Option<Ties>, all: u64, doubts: Doubts) -> Vec<Remark> {
    let with_counts =
        |remark: Remark, moved| remark.count("moved", moved).count("all", all).text("units", rules.units());
    let mut remarks = Vec::new();
    for (rule, moved) in [("later", doubts.moved_by_ties), ("either", doubts.moved_by_either)] {
        let wording = format!("{{moved}} of {{all}} {{units}} would reach another depth under --ties {rule}.");
        let is_asked = rules.options.check_ties && (rule == "later" || ties != Some(Ties::Either));
        if is_asked || moved * FEW > all {
            // Whoever gave the order of tied rows, or asked for this count, is not misled.
            let new = if is_asked || ties == Some(Ties::Sorted) { Remark::note } else { Remark::warning };
            remarks.extend(
                (rule != "later" || ties != Some(Ties::Later)).then(|| with_counts(new("ties", &wording), moved)),
            );
        }
    }
    if doubts.swapped * FEW > all {
        let wording = "{moved} of {all} {units} miss a step only because two events are swapped by under 2 \
                       seconds. If clocks or queues did that, give their true order in --time, or use --sequence any.";
        remarks.push(with_counts(Remark::warning("near_swaps", wording), doubts.swapped));
    }
    remarks
}

/// `sizes` are those of the true groups.
pub fn of_counts(rules: &Rules, layout: &Layout, sizes: &[(Group, u64)], doubts: Doubts, known: Known) -> Vec<Remark> {
    let (options, shape, all) = (&rules.options, &layout.shape, sizes.iter().map(|(_, size)| size).sum::<u64>());
    let mut remarks = of_order(rules, options.ties, all, doubts);
    for (index, column) in shape.columns.iter().enumerate() {
        let nulls: u64 = sizes.iter().filter(|(group, _)| group[index].is_none()).map(|(_, size)| size).sum();
        if nulls > 0 && nulls as f64 >= NEARLY_ALL * all as f64 {
            let wording = "--by {column} is null for {nulls} of {all} {units}: if a later step's row has it, name \
                           that step, as in --by COL@2.";
            let remark =
                Remark::warning("null_group", wording).text("column", &column.name).text("units", rules.units());
            remarks.push(remark.count("nulls", nulls).count("all", all));
        }
    }
    if let Some((index, baseline)) = shape.baseline.as_ref().filter(|_| doubts.users_in_both > 0) {
        let wording = format!(
            "{{users:user}} {} in both `{{column}}` = `{{value}}` and another group, so the intervals of \
             --compare may be off: count each once with --entry first, or take the column from --attributes.",
            if doubts.users_in_both == 1 { "is" } else { "are" }
        );
        let remark = Remark::warning("users_in_both", &wording).count("users", doubts.users_in_both);
        remarks.push(
            remark.text("column", &shape.columns[*index].name).text("value", baseline.as_deref().unwrap_or("null")),
        );
    }
    if options.assigned || options.expect_split.is_some() {
        let split = options.expect_split.clone().unwrap_or_default();
        remarks.extend(split.doubt(shape, sizes.iter().map(|(group, size)| (group, *size))));
    }
    if let Some(link) = rules.links.iter().find(|link| link.is_lost) {
        let wording =
            "Nobody can reach step {step}: its rows also fit step 1, and so begin a new attempt under --entry restart.";
        remarks.push(Remark::warning("step_out_of_reach", wording).text("step", link.selector + 1));
    }
    if !known.maturity {
        let wording =
            "These attempts do not say who is mature, so `mature` and any difference are null: run segment again.";
        let new = if shape.columns.is_empty() { Remark::note } else { Remark::warning };
        remarks.push(new("no_maturity", wording));
    }
    if !known.totals || !known.means && layout.is_compared() {
        let wording =
            "These attempts lack totals that --metric needs, so some of its columns are null: run segment again.";
        remarks.push(Remark::warning("no_metrics", wording));
    }
    remarks.into_iter().map(Remark::of_answer).collect()
}
