//! What built-in, Erlang and Elixir workloads say on their private channel.
//!
//! A frame is a 4-byte big-endian length and that much JSON. The timed window is the sum of the
//! spans from each `Begin` to its `End`. The workload times a span itself, and waits for an empty
//! frame on either side of it while the tree's counters are read, so that neither boot nor the
//! observer falls inside.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::{BeamSample, Inspection, Life, Metrics, NodeInfo, Pid, Timeline, Usage};
use crate::units::Micros;

/// Room for a timeline. Stray text still reads as a longer frame than this.
const LONGEST_FRAME: usize = 128 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Begin {
        /// A named span also has metrics of its own.
        phase: Option<String>,
        /// A process that will report its own use, which is finer than /proc shows.
        counts_itself: Option<Pid>,
    },
    End(Span),
    /// At peak memory and untimed: a good moment for a sample and a PSS pass.
    Hold,
    Metrics(Metrics),
    Answer(String),
    /// A change of one of the workload's children, with its time on the monotonic clock.
    Life(Micros, Life),
    Node(NodeInfo),
    Beam(Box<BeamSample>),
    Inspection(Inspection),
    Stacks(StackReport),
    Timeline(Box<Timeline>),
    Warning(String),
    /// The whole report of a crash, which a `Fail` then sums up.
    Details(String),
    Fail(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Span {
    pub elapsed_s: f64,
    /// 0 where the call goes on in a later span.
    pub calls: u64,
    /// The use of `counts_itself` and the children that it reaped.
    pub own: Usage,
    /// The time that Erlang's schedulers had work, added up.
    pub active_s: Option<f64>,
}

impl Span {
    pub fn lasting(elapsed: Duration) -> Self {
        Self {
            elapsed_s: elapsed.as_secs_f64(),
            ..Self::default()
        }
    }
}

/// What the probe's sampler has seen since its last report. Times are in microseconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StackReport {
    /// The time that the schedulers had work.
    pub active: f64,
    /// The time in garbage collections, if those were timed.
    pub collecting: Option<f64>,
    pub looks: Vec<Look>,
}

/// A process's name, whether it waited, the time that this stands for, and its stack from the inside out.
type Look = (String, bool, f64, Vec<(Atom, Atom, u8)>);

/// Some atoms, such as `null`, arrive as other values than text.
type Atom = serde_json::Value;

pub fn frame(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes(), payload].concat()
}

#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
    is_broken: bool,
}

impl Decoder {
    /// The messages that these bytes complete. Nonsense reads as one `Fail`, and ends the stream.
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<Message> {
        let mut messages = Vec::new();
        if !self.is_broken {
            self.pending.extend_from_slice(bytes);
        }
        let mut rest = &self.pending[..];
        while let Some((length, body)) = rest.split_first_chunk() {
            let length = u32::from_be_bytes(*length) as usize;
            if length <= LONGEST_FRAME && body.len() < length {
                break;
            }
            match body.get(..length).map(serde_json::from_slice) {
                Some(Ok(message)) => {
                    messages.push(message);
                    rest = &body[length..];
                }
                _ => {
                    messages.push(Message::Fail("the workload wrote to descriptor 3, which is spawnscope's channel; leave it alone".to_owned()));
                    self.is_broken = true;
                    rest = &[];
                }
            }
        }
        self.pending.drain(..self.pending.len() - rest.len());
        messages
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn frames_survive_any_chunking(answers in prop::collection::vec(".*", 0..8), chunk in 1usize..40) {
            let sent: Vec<Message> = answers.into_iter().map(Message::Answer).collect();
            let bytes: Vec<u8> = sent.iter().flat_map(|message| frame(&serde_json::to_vec(message).unwrap())).collect();
            let mut decoder = Decoder::default();
            let received: Vec<Message> = bytes.chunks(chunk).flat_map(|bytes| decoder.decode(bytes)).collect();
            prop_assert_eq!(received, sent);
        }

        #[test]
        fn nonsense_fails_once_and_is_not_hoarded(noise in prop::collection::vec(any::<u8>(), 0..200)) {
            let mut decoder = Decoder::default();
            let messages: Vec<Message> = [frame(&noise), noise].iter().flat_map(|bytes| decoder.decode(bytes)).collect();
            prop_assert!(matches!(messages[..], [Message::Fail(_)]));
            prop_assert!(decoder.pending.is_empty());
        }
    }
}
