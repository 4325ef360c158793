//! `peers`: further Erlang nodes, each a service with the workload's own code.

use crate::scenario::text::{Node, Read};
use crate::scenario::{Member, Program, Role, RoleKind, Server};

const MOST_PEERS: u64 = 64;
/// These would replace the name, the cookie or the transport that the nodes are given.
const DISTRIBUTION_FLAGS: [&str; 5] = [
    "-name",
    "-sname",
    "-setcookie",
    "-proto_dist",
    "-epmd_module",
];

pub fn count(node: &Node, flags: &[String]) -> Read<usize> {
    let clash = (flags.iter()).find(|flag| DISTRIBUTION_FLAGS.contains(&flag.as_str()));
    match (node.count()?, clash) {
        (_, Some(flag)) => node.refuse(format!(
            "with `peers`, spawnscope names and connects the nodes; remove {flag} from `flags`"
        )),
        (count @ ..=MOST_PEERS, _) => Ok(count as usize),
        _ => node.refuse(format!(
            "a workload has at most {MOST_PEERS} peers; use fewer"
        )),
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
            exit_codes: vec![0],
            server: Some(Server::default()),
            stdin: None,
            stdout: None,
            wait_for_tree: false,
            budget: None,
            patterns: [].into(),
            ..role.clone()
        }
    };
    (0..member.earlier).map(peer).collect()
}
