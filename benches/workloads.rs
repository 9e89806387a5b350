//! Every timed row as a criterion benchmark named `row/entrant`. Times are per operation.

use std::time::Duration;

use cotask_benches::{Group, Unit, rows};
use criterion::{Criterion, SamplingMode};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();

    for row in rows() {
        // These two groups repeat other rows at other sizes.
        if row.unit != Unit::Nanoseconds || row.group == Group::Large {
            continue;
        }
        let mut group = criterion.benchmark_group(&row.name);
        group.sampling_mode(SamplingMode::Flat);
        for entrant in &row.entrants {
            // Set up on first use, so that a benchmark that is filtered out starts no threads.
            let mut probe = None;
            group.bench_function(entrant.name, |bencher| {
                let probe = probe.get_or_insert_with(|| entrant.set_up());
                bencher.iter_custom(|operations| probe.time(operations));
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
