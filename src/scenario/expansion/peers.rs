//! `peers`: further Erlang nodes, each a service with the workload's own code.

use std::time::Duration;

use crate::scenario::recipe::role::{Member, Program, Role, RoleKind, Server};
use crate::scenario::text::document::{Node, Read};

const MOST_PEERS: u64 = 64;
/// These would replace the name, the cookie or the transport that the nodes are given.
const DISTRIBUTION_FLAGS: [&str; 5] = [
    "-name",
    "-sname",
    "-setcookie",
    "-proto_dist",
    "-epmd_module",
];
const STOP_GRACE: Duration = Duration::from_secs(5);

pub fn count(node: &Node, flags: &[String]) -> Read<usize> {
    let clash = (flags.iter()).find(|flag| DISTRIBUTION_FLAGS.contains(&flag.as_str()));
    match (node.count()?, clash) {
        (_, Some(flag)) => Err(node.place.mistake(format!(
            "with `peers`, spawnscope names and connects the nodes; remove {flag} from `flags`"
        ))),
        (count @ ..=MOST_PEERS, _) => Ok(count as usize),
        _ => Err(node.place.mistake(format!(
            "a workload has at most {MOST_PEERS} peers; use fewer"
        ))),
    }
}

/// The peers of a role, in the order in which they start.
pub fn of(role: &Role) -> Vec<Role> {
    let Some((beam, member)) = role.beam().and_then(|beam| Some((beam, beam.member?))) else {
        return Vec::new();
    };
    let peer = |earlier: usize| {
        let mut beam = beam.clone();
        beam.member = Some(Member {
            earlier,
            is_peer: true,
        });
        Role {
            kind: RoleKind::Service,
            name: Some(Member::peer_name(earlier)),
            program: Program::Beam(beam),
            env: role.env.clone(),
            cwd: role.cwd.clone(),
            stdin: None,
            wait_for_tree: false,
            cores: role.cores,
            budget: None,
            patterns: [].into(),
            exit_codes: vec![0],
            max_failed: 0.0,
            server: Some(Server {
                ready: None,
                stop_signal: libc::SIGTERM,
                stop_grace: STOP_GRACE,
            }),
        }
    };
    (0..member.earlier).map(peer).collect()
}
