//! The check of CloudWatch alarms.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use super::*;

const BY_PREFIX: &str = "alarms: {prefix: '${cluster.name}-'}";

fn set_alarm(moto: &Moto, name: &str, state: &str) {
    let metric = "MetricName=errors&Namespace=dns&Period=60&EvaluationPeriods=1&Statistic=Sum&Threshold=1";
    moto.ask_cloudwatch(&format!(
        "Action=PutMetricAlarm&AlarmName={name}&{metric}&ComparisonOperator=GreaterThanThreshold"
    ));
    moto.ask_cloudwatch(&format!("Action=SetAlarmState&AlarmName={name}&StateValue={state}&StateReason=many+errors"));
}

#[test]
#[ignore = "needs moto"]
fn the_alarms_of_moto_pass_fail_or_are_unknown_and_one_that_fires_rolls_back() {
    let (world, moto) = (two_waves(), Arc::new(Moto::start()));
    world.set_env("AWS_ENDPOINT_URL_CLOUDWATCH", &moto.0.url());
    set_alarm(&moto, "prod-dns", "OK");
    assert_verdict(&world, BY_PREFIX, "unknown", "has none of");
    for (state, result, reason) in
        [("INSUFFICIENT_DATA", "unknown", "canary-dns"), ("ALARM", "fail", "many errors"), ("OK", "pass", "")]
    {
        set_alarm(&moto, "canary-dns", state);
        assert_verdict(&world, BY_PREFIX, result, reason);
    }
    assert_verdict(&world, "alarms: {names: [canary-dns, canary-dsn]}", "unknown", "no alarm named canary-dsn");

    let hooked = moto.clone();
    world.once(
        |request| request.operation == "UpdateAddon",
        move |_| {
            set_alarm(&hooked, "canary-dns", "ALARM");
            trueup::sandbox::Verdict::Proceed
        },
    );
    declare(&world, BY_PREFIX, "onFailure: rollback", NEW);
    world.try_apply().fails().stderr_has("the alarm canary-dns is firing").stderr_has("was rolled back");
    assert_eq!(versions(&world), [OLD; 2]);

    set_alarm(&moto, "canary-dns", "OK");
    world.run(&["apply", "--auto-approve", "--retry"]).succeeds();
    world.assert_in_sync();
}

/// moto keeps no history of alarms.
#[test]
fn an_alarm_that_fired_and_cleared_between_two_runs_fails_the_soak() {
    let world = two_waves();
    let fired_at = Arc::new(AtomicI64::new(0));
    let time = fired_at.clone();
    let url = serve(move |headers, body| {
        assert!(
            headers["authorization"].to_str().unwrap().contains("/us-east-1/monitoring/")
                && body.contains("CompositeAlarm")
        );
        let time = time.load(Ordering::SeqCst);
        let reply = if headers["x-amz-target"].to_str().unwrap().ends_with("History") {
            json!({"AlarmHistoryItems": [{"Timestamp": time, "HistoryData": r#"{"newState": {"stateValue": "ALARM"}}"#}]})
        } else if body.contains("NextToken") {
            json!({"CompositeAlarms": [{"AlarmName": "canary-dns", "StateValue": "OK", "StateTransitionedTimestamp": time + 60}]})
        } else {
            json!({"MetricAlarms": [{"AlarmName": "prod-dns", "StateValue": "OK"}], "NextToken": "more"})
        };
        reply.to_string()
    });
    world.set_env("AWS_ENDPOINT_URL_CLOUDWATCH", &url);
    declare(&world, BY_PREFIX, "minSuccessTime: 1d", NEW);
    world.try_apply().exits(3);

    fired_at.store(jiff::Timestamp::now().as_second() + 3600, Ordering::SeqCst);
    world.advance("25h");
    world.try_apply().fails().stderr_has("the alarm canary-dns fired at");
    world.try_apply().exits(3);
    assert_eq!(versions(&world), [NEW, OLD]);
    world.advance("25h");
    world.apply();
}
