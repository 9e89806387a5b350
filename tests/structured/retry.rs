//! `retry` and its backoff.

use std::future::{pending, ready};
use std::time::{Duration, Instant};

use cotask::{
    Alarm, Backoff, CancellationToken, Cancelled, Clock, Task, TaskExt, now, retry, sleep,
};

use crate::kit::{everywhere, panic_of, seconds, simulate, throw};
use crate::support::scaled;

/// The pauses between attempts that all fail.
fn pauses(backoff: Backoff) -> Vec<Duration> {
    let (times, elapsed) = simulate(async move {
        let mut times = Vec::new();
        let attempt = || {
            times.push(now());
            ready(Err::<(), ()>(()))
        };
        retry(backoff, attempt).await.unwrap_err();
        times
    });
    let pauses: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(elapsed, pauses.iter().sum(), "no pause before the first attempt or after the last");
    pauses
}

#[test]
fn it_stops_at_success_at_a_refused_error_or_with_the_last_error() {
    everywhere(|_| async {
        let counting = |retries, good| {
            let mut attempts = (1..).map(move |n| ready(if n == good { Ok(n) } else { Err(n) }));
            retry(Backoff::immediate(retries), move || attempts.next().unwrap())
        };
        assert_eq!(counting(5, 3).await, Ok(3));
        assert_eq!(counting(5, 99).await, Err(6));
        assert_eq!(counting(0, 99).await, Err(1));
        assert_eq!(counting(5, 99).when(|error| *error < 2).await, Err(2));
    });
}

#[test]
fn pauses_double_within_their_bounds() {
    let exact = |retries, shortest, longest| {
        pauses(Backoff::exponential(retries, seconds(shortest), seconds(longest)).with_jitter(0.0))
    };
    assert_eq!(exact(6, 1, 10), [1, 2, 4, 8, 10, 10].map(seconds));
    assert_eq!(exact(2, 5, 1), [5, 5].map(seconds));
    assert_eq!(exact(1100, 1, 60).last(), Some(&seconds(60)));
    assert_eq!(pauses(Backoff::immediate(1100)), [Duration::ZERO; 1100]);
}

#[test]
fn jitter_is_log_normal_and_keeps_to_the_bounds() {
    let wild = pauses(Backoff::exponential(50, seconds(1), seconds(8)).with_jitter(1e6));
    assert!(wild.iter().all(|pause| (seconds(1)..=seconds(8)).contains(pause)));

    // From the fourth pause on, the lower bound is out of reach.
    let backoff = Backoff::exponential(30, Duration::from_millis(1), Duration::MAX);
    let exponents = (0..).zip(pauses(backoff)).skip(3);
    let exponents: Vec<_> =
        exponents.map(|(k, p)| (p.as_secs_f64() * 1e3 / 2_f64.powi(k)).ln()).collect();
    let deviation = (exponents.iter().map(|x| x * x).sum::<f64>() / exponents.len() as f64).sqrt();
    assert!((0.12..0.28).contains(&deviation), "{deviation}");
}

#[test]
#[should_panic = "jitter must be finite and not negative"]
fn a_jitter_that_is_not_a_number_is_refused() {
    _ = Backoff::immediate(1).with_jitter(f64::NAN);
}

#[test]
fn a_pause_can_be_cancelled() {
    let backoff = Backoff::exponential(5, seconds(60), seconds(60));
    let retried = retry(backoff, || ready(Err::<(), ()>(()))).cancel_on(sleep(seconds(90)));
    assert_eq!(simulate(retried), (Err(Cancelled), seconds(90)));
}

#[test]
fn a_cancelled_task_makes_its_first_attempt_and_no_other() {
    everywhere(|log| async move {
        // An error that is final anyway is a value, and so beats the cancellation.
        for (retries, expected) in [(5, Err(Cancelled)), (0, Ok(Err::<(), _>("failed")))] {
            let token = CancellationToken::new();
            let attempt = || {
                log.push("attempt");
                token.cancel();
                ready(Err("failed"))
            };
            let retried = retry(Backoff::immediate(retries), attempt);
            assert_eq!(retried.with_cancellation(token.clone()).await, expected);
        }
        assert_eq!(log.entries(), ["attempt"; 2]);
    });
}

#[test]
fn a_panic_is_not_retried() {
    everywhere(|log| async move {
        let attempt = || {
            log.push("attempt");
            Task::<Result<(), ()>>::new(async { throw("attempt") })
        };
        assert_eq!(panic_of(retry(Backoff::immediate(5), attempt)).await, "attempt");
        assert_eq!(log.entries(), ["attempt"]);
    });
}

#[test]
fn jitter_shortens_as_much_as_it_lengthens() {
    let (exponents, _) = simulate(async {
        let backoff = Backoff::exponential(4, seconds(1), Duration::MAX);
        let mut exponents = Vec::new();
        for _ in 0..scaled(5000) {
            let mut attempts = [now(); 2];
            let attempt = || {
                attempts = [attempts[1], now()];
                ready(Err::<(), ()>(()))
            };
            retry(backoff, attempt).await.unwrap_err();
            exponents.push(((attempts[1] - attempts[0]).as_secs_f64() / 8.0).ln());
        }
        exponents
    });
    let count = exponents.len() as f64;
    let (mean, standard_error) = (exponents.iter().sum::<f64>() / count, 0.2 / count.sqrt());
    assert!(mean.abs() < 3.0 * standard_error, "{mean}");
}

#[test]
fn a_clock_that_does_not_choose_the_jitter_leaves_it_to_chance() {
    struct Plain;

    impl Clock for Plain {
        fn now(&self) -> Instant {
            Instant::now()
        }

        fn alarm(&self, _: Instant) -> Alarm {
            Box::pin(pending())
        }
    }

    assert_ne!(Plain.random(), Plain.random());
}
