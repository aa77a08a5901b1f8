//! One rank's tasks and their dependencies.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::task::{TASKS, keyword, task};
use crate::trace::formats::fields::Fields;
use crate::trace::operation::{Successor, Task, Work};
use crate::trace::spool::{Stream, Writer};
use crate::{Error, Result};

#[derive(Default)]
pub struct Graph<'a> {
    names: FxHashMap<&'a str, u32>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

/// A label may be used before its line, and has no work until then.
struct Node {
    work: Option<Work>,
    line: u32,
    processor: u8,
    predecessors: u32,
    successors: u32,
    last_edge: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    to: u32,
    on_start: bool,
    /// The one before it from the same node.
    previous: u32,
}

impl<'a> Graph<'a> {
    pub fn sized_for(text: &str) -> Graph<'a> {
        let labels = memchr::memchr_iter(b':', text.as_bytes()).count().min(text.len() / 8);
        let names = FxHashMap::with_capacity_and_hasher(labels, Default::default());
        Graph { names, nodes: Vec::with_capacity(labels), edges: Vec::with_capacity(labels) }
    }

    pub fn read(&mut self, statement: &'a str, line: u32, ranks: u32) -> Result<()> {
        let colon = statement.bytes().position(|byte| byte == b':');
        if colon.is_none() {
            let mut rest = Fields::of(statement);
            let Some(first) = rest.optional("", Some)? else { return Ok(()) };
            if keyword(first, TASKS).is_none() {
                return self.dependency(first, rest, line);
            }
        }
        let label = colon.map(|colon| statement[..colon].trim_ascii());
        let fields = Fields::of(&statement[colon.map_or(0, |colon| colon + 1)..]);
        let (work, processor) = task(fields, ranks)?;
        let index = self.node(label, line);
        let node = &mut self.nodes[index as usize];
        (node.line, node.processor) = (line, processor);
        if node.work.replace(work).is_some() {
            let problem = format!("the label `{:.40}` is used twice", label.unwrap_or_default());
            return Err(Error::new(problem, "give each task of a rank its own"));
        }
        Ok(())
    }

    fn dependency(&mut self, later: &'a str, mut fields: Fields<'a>, line: u32) -> Result<()> {
        let kind = |word| keyword(word, [("requires", false), ("irequires", true)]);
        let on_start = fields.take("requires or irequires", kind)?;
        let (to, from) =
            (self.node(Some(later), line), self.node(Some(fields.word("a label")?), line));
        self.nodes[to as usize].predecessors += 1;
        let from = &mut self.nodes[from as usize];
        let previous = std::mem::replace(&mut from.last_edge, self.edges.len() as u32);
        from.successors += 1;
        self.edges.push(Edge { to, on_start, previous });
        fields.end()
    }

    fn node(&mut self, label: Option<&'a str>, line: u32) -> u32 {
        let new = self.nodes.len() as u32;
        let index = label.map_or(new, |label| *self.names.entry(label).or_insert(new));
        if index == new {
            let (work, processor, predecessors, successors, last_edge) = Default::default();
            self.nodes.push(Node { work, line, processor, predecessors, successors, last_edge });
        }
        index
    }

    /// Its edges, the last in the file first.
    fn edges_from(&self, node: &Node) -> impl Iterator<Item = Edge> {
        let earlier = |edge: &Edge| self.edges.get(edge.previous as usize).copied();
        let edges =
            std::iter::successors(self.edges.get(node.last_edge as usize).copied(), earlier);
        edges.take(node.successors as usize)
    }

    /// Each task after all that it waits for, so that a replay needs only a window of them.
    fn order(&self) -> Result<Vec<u32>> {
        if let Some(undefined) = self.nodes.iter().position(|node| node.work.is_none()) {
            let name = self.names.iter().find(|name| *name.1 == undefined as u32);
            let problem = format!("no task has the label `{:.40}`", name.map_or("", |name| name.0));
            let error = Error::new(problem, "correct the label");
            return Err(error.at_line(self.nodes[undefined].line as usize));
        }
        let mut left: Vec<u32> = self.nodes.iter().map(|node| node.predecessors).collect();
        let mut order: Vec<u32> =
            (0..left.len() as u32).filter(|&n| left[n as usize] == 0).collect();
        let mut next = 0;
        while let Some(&node) = order.get(next) {
            let before = order.len();
            for edge in self.edges_from(&self.nodes[node as usize]) {
                left[edge.to as usize] -= 1;
                order.extend((left[edge.to as usize] == 0).then_some(edge.to));
            }
            order[before..].reverse();
            next += 1;
        }
        match left.iter().position(|&count| count > 0) {
            Some(stuck) => Err(Error::new(
                "the task can never start, since it waits for a cycle of dependencies",
                "correct the `requires` lines of this rank",
            )
            .at_line(self.nodes[stuck].line as usize)),
            None => Ok(order),
        }
    }

    pub fn write(self, mut writer: Writer) -> Result<Stream> {
        let order = self.order()?;
        let mut places = vec![0; order.len()];
        (0..).zip(&order).for_each(|(place, &node)| places[node as usize] = place);
        for (place, &index) in (0..).zip(&order) {
            let node = &self.nodes[index as usize];
            let Node { line, processor, predecessors, .. } = *node;
            let mut successors = SmallVec::new();
            for Edge { to, on_start, .. } in self.edges_from(node) {
                successors.push(Successor { distance: places[to as usize] - place, on_start });
            }
            successors.reverse();
            let work = node.work.expect("every label is defined");
            writer.push(&Task { line, work, processor, predecessors, successors })?;
        }
        writer.finish()
    }
}
