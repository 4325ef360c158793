//! Values over time, each standing until the next.

use crate::units::Micros;

#[derive(Debug, Clone)]
pub struct Series<T>(Vec<(Micros, T)>);

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Series<T> {
    /// Time never runs backwards in a series, even in a damaged recording.
    pub fn push(&mut self, time: Micros, value: T) {
        let time = self.0.last().map_or(time, |(last, _)| time.max(*last));
        // Most processes are seen once and never change, so room for four would be waste.
        if self.0.is_empty() {
            self.0.reserve_exact(1);
        }
        self.0.push((time, value));
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    pub fn forget_before(&mut self, time: Micros) {
        self.0.drain(..self.0.partition_point(|(at, _)| *at < time));
    }

    pub fn last(&self) -> Option<&T> {
        self.0.last().map(|(_, value)| value)
    }

    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.0.last_mut().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    pub fn all(&self) -> &[(Micros, T)] {
        &self.0
    }

    /// What `pick` finds in each entry, with the entry's time.
    pub fn filter_map<U>(&self, pick: fn(&T) -> Option<U>) -> impl Iterator<Item = (Micros, U)> {
        (self.0.iter()).filter_map(move |(time, value)| Some((*time, pick(value)?)))
    }

    pub fn until(&self, time: Micros) -> &[(Micros, T)] {
        &self.0[..self.0.partition_point(|(at, _)| *at <= time)]
    }

    pub fn at(&self, time: Micros) -> Option<&T> {
        self.until(time).last().map(|(_, value)| value)
    }

    /// The entry at least `span` before the one at `time`, or else the first; and that one.
    pub fn stretch(&self, time: Micros, span: Micros) -> Option<[&(Micros, T); 2]> {
        let last = self.until(time).last()?;
        let earlier = self.until(last.0.saturating_sub(span)).last();
        Some([earlier.or(self.0.first())?, last])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Keeps the heaviest and the last of every four entries before `time`.
    pub fn thin_before(&mut self, time: Micros, weight: impl Fn(&T) -> u64) {
        let mut keep = vec![true; self.0.len()];
        for (four, keep) in self.until(time).chunks_exact(4).zip(keep.chunks_mut(4)) {
            let heaviest = (0..4).max_by_key(|&index| weight(&four[index].1));
            (0..3).for_each(|index| keep[index] = Some(index) == heaviest);
        }
        self.retain(keep);
    }

    /// Before `time`, keeps only what stands at one of `moments`, which are sorted.
    pub fn keep_standing_at(&mut self, moments: &[Micros], time: Micros) {
        let stands = |from: Micros, until: Micros| {
            let next = moments.get(moments.partition_point(|moment| *moment < from));
            from > time || next.is_some_and(|moment| *moment < until)
        };
        let keep = self.0.windows(2).map(|pair| stands(pair[0].0, pair[1].0));
        self.retain(keep.collect());
    }

    fn retain(&mut self, keep: Vec<bool>) {
        let mut keep = keep.into_iter();
        self.0.retain(|_| keep.next().unwrap_or(true));
        self.0.shrink_to_fit();
    }
}
