//! From a row's measurements to its ratio and verdict.

use cotask_benches::{Goal, Role, Row, median};

/// One entrant's figures, one for each round.
pub struct Series {
    pub name: String,
    pub role: Role,
    pub figures: Vec<f64>,
}

impl Series {
    pub fn new(name: &str, role: Role) -> Self {
        Self { name: name.to_owned(), role, figures: Vec::new() }
    }

    pub fn figure(&self) -> f64 {
        median(self.figures.iter().copied())
    }
}

pub struct Outcome<'a> {
    pub row: &'a Row,
    pub series: Vec<Series>,
}

impl Outcome<'_> {
    pub fn in_role(&self, role: Role) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(move |series| series.role == role)
    }

    pub fn cotask(&self) -> &Series {
        let mut ours = self.in_role(Role::Cotask);
        ours.next().expect("cotask runs every row")
    }

    /// How many times better cotask is than `rival`: the median of the ratios within a round.
    pub fn lead_over(&self, rival: &Series) -> f64 {
        let pairs = self.cotask().figures.iter().zip(&rival.figures);
        median(pairs.map(|(ours, theirs)| match self.row.goal {
            Goal::AtLeast(_) => ours / theirs,
            Goal::Lead(_) | Goal::AtMost(_) => theirs / ours,
        }))
    }

    /// The entrant in `role` that does best against cotask.
    pub fn best(&self, role: Role) -> Option<&Series> {
        self.in_role(role).min_by(|a, b| self.lead_over(a).total_cmp(&self.lead_over(b)))
    }

    /// The lead over the best of the Rust peers and folly, if any of them ran.
    pub fn lead(&self) -> Option<f64> {
        [Role::Peer, Role::Folly]
            .into_iter()
            .filter_map(|role| Some(self.lead_over(self.best(role)?)))
            .reduce(f64::min)
    }

    /// Whether the goal is met, if what ran can tell.
    pub fn met(&self) -> Option<bool> {
        match self.row.goal {
            Goal::Lead(factor) => self.lead().map(|lead| lead >= factor),
            Goal::AtMost(limit) => Some(self.cotask().figure() <= limit),
            Goal::AtLeast(limit) => Some(self.cotask().figure() >= limit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(goal: Goal, entrants: &[(Role, [f64; 3])]) -> (Option<f64>, Option<bool>) {
        let mut row = cotask_benches::rows().remove(0);
        row.goal = goal;
        let series = entrants.iter().map(|&(role, figures)| Series {
            figures: figures.into(),
            ..Series::new("entrant", role)
        });
        let outcome = Outcome { row: &row, series: series.collect() };
        (outcome.lead(), outcome.met())
    }

    #[test]
    fn ratios_pair_figures_of_the_same_round() {
        // The ratio of the medians would be 1.5.
        let entrants = [(Role::Cotask, [1., 2., 4.]), (Role::Peer, [3., 2., 12.])];
        assert_eq!(judge(Goal::Lead(2.), &entrants), (Some(3.), Some(true)));
    }

    #[test]
    fn folly_counts_and_references_do_not() {
        let entrants = [
            (Role::Cotask, [2.; 3]),
            (Role::Peer, [8.; 3]),
            (Role::Folly, [3.; 3]),
            (Role::Reference, [1.; 3]),
        ];
        assert_eq!(judge(Goal::Lead(2.), &entrants), (Some(1.5), Some(false)));
    }

    #[test]
    fn only_absolute_goals_are_judged_without_peers() {
        let alone = [(Role::Cotask, [2.; 3])];
        assert_eq!(judge(Goal::Lead(1.), &alone), (None, None));
        assert_eq!(judge(Goal::AtMost(1.9), &alone), (None, Some(false)));
        assert_eq!(judge(Goal::AtLeast(1.9), &alone), (None, Some(true)));
    }
}
