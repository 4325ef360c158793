#![allow(dead_code, unused_imports)]
mod catalogue;
mod digest;
mod event;
mod failure;
mod folders;
mod measure;
mod scenario;
mod session;
mod sys;
mod text;
mod units;
mod workload;

fn main() -> std::process::ExitCode {
    if let Some(code) = session::serve_role() {
        return code;
    }
    let args: Vec<String> = std::env::args().collect();
    if args[1] == "--version" {
        println!("spawnscope 0.1.0");
        return 0.into();
    }
    let mut source = scenario::source::find(&args[1]).unwrap();
    let overrides = event::Overrides { repeats: Some(1), warmup: Some(0), ..Default::default() };
    if let Err(e) = scenario::source::load(&mut source, &overrides) {
        println!("{e}");
        return 2.into();
    }
    let (tx, rx) = std::sync::mpsc::channel();
    let targets = args.get(2).map(|v| event::Target::Via(v.clone())).into_iter().collect();
    let request = session::Request { source, overrides, targets, record: session::Destination::Nowhere, detach: false, seed: None, in_place: true };
    let _session = session::start(request, std::sync::Arc::new(move |u| drop(tx.send(u)))).unwrap();
    while let Ok(session::Update::Lines(lines)) = rx.recv() {
        for line in lines {
            match line {
                event::Line::Record(r) => println!("{}", serde_json::to_string(&r).unwrap()),
                _ => println!("DAMAGED"),
            }
        }
    }
    0.into()
}
