//! What we take a functions worker to do.

use crate::cluster::Cluster;
use crate::{Outcome, cases};
use pulsarscope_client::functions::{Action, Workers, is_without_worker};
use pulsarscope_client::multipart::{self, Part};
use pulsarscope_client::{Target, api::Api};
use pulsarscope_core::internal::functions::{FunctionName, Kind, State};
use pulsarscope_core::internal::secrets::MASK;
use pulsarscope_engine::functions::{Operation, Upload, existing};
use pulsarscope_engine::{Context, Request, Unwatched, plan, run};
use pulsarscope_protocol::jobs::Verdict;
use serde_json::json;

cases![a_broker_with_no_worker_says_so, a_function_lives_as_the_engine_expects];

async fn a_broker_with_no_worker_says_so(cluster: &Cluster) -> Outcome {
    if cluster.functions_jar().is_some() {
        return Err("it has a worker");
    }
    let workers = Workers(&cluster.client);
    assert!(is_without_worker(&workers.assigned().await.unwrap_err()));
    let listed = workers.list(Kind::Sink, &"public/default".parse().unwrap()).await;
    assert!(is_without_worker(&listed.unwrap_err()));
    Ok(())
}

async fn a_function_lives_as_the_engine_expects(cluster: &Cluster) -> Outcome {
    let jar = cluster.start_worker().ok_or("it has no worker")?;
    let (client, namespace) = (&cluster.client, cluster.namespace(1).await);
    let (input, output) = (format!("{namespace}/in"), format!("{namespace}/out"));
    for topic in [&input, &output] {
        let topic = topic.parse().unwrap();
        cluster.carry_out(Request::CreateTopic { topic, partitions: 0 }).await.unwrap();
    }
    let function = FunctionName::new(Kind::Function, &namespace, "shout");
    let uploads = vec![Upload::new("pipeline.jar".to_owned(), jar.into())];
    let cx = Context { uploads, ..Context::new(client) };
    let carry_out = async |request: Request| {
        let report = run(&cx, &plan(&cx, &request).await.unwrap(), &Unwatched).await;
        assert_eq!(report.verdict, Verdict::Done, "{request:?}: {}", report.words());
        report.words()
    };
    let update = |config| Request::UpdateFunction { function: function.clone(), config };
    let operate = |operation, instance| Request::OperateFunction {
        function: function.clone(),
        operation,
        instance,
    };
    let states = async || {
        let status = existing(client, &function).await.unwrap().status;
        Vec::from_iter(status.instances.iter().map(|own| own.state))
    };
    let config = json!({
        "jar": "pipeline.jar", "className": "Pipeline$Shout", "inputs": [input], "output": output,
        "userConfig": {"password": "hunter2", "size": 200, "dropped": "a"},
    });
    carry_out(Request::CreateFunction { function: function.clone(), config }).await;
    assert!(Workers(client).assigned().await.unwrap()[&namespace].contains("shout"));
    let trigger = Request::TriggerFunction {
        function: function.clone(),
        value: "hello".to_owned(),
        topic: None,
    };
    assert!(carry_out(trigger).await.contains("HELLO"));

    // Settings are replaced whole, and other keys stay.
    carry_out(update(json!({"userConfig": {"password": MASK, "size": 300}}))).await;
    carry_out(update(json!({"parallelism": 2}))).await;
    let stored = Workers(client).config(&function).await.unwrap();
    let settings = &stored.document["userConfig"];
    assert!(settings["password"] == "hunter2" && settings["dropped"].is_null(), "{settings}");
    assert_eq!((stored.output(), stored.package()), (Some(output.parse().unwrap()), None));
    assert!(plan(&cx, &update(stored.written())).await.unwrap().is_empty());
    let mut same = Action::Update.call(&function);
    same.body = multipart::join(&[Part::json("functionConfig", &json!({"parallelism": 2}))]);
    assert_eq!(client.send(&Target::Service, &same).await.unwrap_err().status(), Some(400));

    // A stopped instance has no error and keeps its assignment, and a second stop is refused.
    carry_out(operate(Operation::Stop, Some(1))).await;
    assert_eq!(states().await[1], State::Stopped);
    carry_out(operate(Operation::Stop, None)).await;
    assert!(Workers(client).assigned().await.unwrap().contains_key(&namespace));
    let again = client.send(&Target::Service, &Action::Stop.call(&function)).await;
    assert_eq!(again.unwrap_err().status(), Some(400));
    carry_out(operate(Operation::Start, None)).await;
    assert_eq!(states().await, [State::Running; 2]);
    client.transport().sleep(std::time::Duration::from_secs(3)).await;
    carry_out(operate(Operation::Restart, None)).await;
    client.transport().sleep(std::time::Duration::from_secs(3)).await;
    carry_out(update(json!({"jar": "pipeline.jar"}))).await;

    let subscriptions = async || {
        let stats = Api(client).stats(&Target::Service, &input.parse().unwrap()).await.unwrap();
        Vec::from_iter(stats.subscriptions.into_keys())
    };
    assert_eq!(subscriptions().await, [function.to_string()]);
    carry_out(Request::DeleteFunction { function: function.clone() }).await;
    for _ in 0..40 {
        if subscriptions().await.is_empty() {
            return Ok(());
        }
        client.transport().sleep(std::time::Duration::from_millis(500)).await;
    }
    panic!("its subscription is still there");
}
