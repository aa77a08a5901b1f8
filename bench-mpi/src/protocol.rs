//! What each rank does in each experiment. The timed loops neither allocate nor print.

use crate::{Arrival, Bytes, Experiment, Outcome, Rank, Result, Time, Transport, Trial};

/// An acknowledgement is an empty message.
const ACK: Bytes = Bytes::ZERO;

/// Plays this rank's part in a trial.
pub fn run(net: &mut dyn Transport, trial: &Trial) -> Result<Outcome> {
    let &Trial { ref task, messages, warm_up, .. } = trial;
    let outstanding = match task.experiment {
        Experiment::FanIn | Experiment::FanOut | Experiment::Race { .. } => {
            2 * messages * task.peers()
        }
        _ => task.period(),
    };
    net.prepare(task.size, outstanding, trial.checked)?;
    let place = task.ranks.iter().position(|&rank| rank == net.rank()).expect("it takes part");
    let (first, others) = (place == 0, &task.ranks[1..]);
    let peer = if first { others[0] } else { task.ranks[0] };
    let waited_before = net.clock().waited();
    let mut me = Player { net, peer, size: task.size, outcome: Outcome::default() };

    match (&task.experiment, first) {
        (Experiment::PingPong, _) => {
            me.after_warm_up(warm_up, messages, |me, n| me.ping_pong(first, n))?
        }
        (Experiment::Exchange, _) => {
            me.after_warm_up(warm_up, messages, |me, n| me.exchange(first, n))?
        }
        (&Experiment::Sliding { window, delay }, _) => {
            let ramp = warm_up.next_multiple_of(window);
            match first {
                true => me.send_sliding(window, delay, ramp, messages)?,
                false => me.receive_stream(window, 1, ramp + messages, Some(ramp))?,
            }
        }
        (&Experiment::Batches { window, delay }, true) => {
            me.after_warm_up(warm_up, messages, |me, n| me.send_batches(window, delay, n))?
        }
        (&Experiment::Batches { window, .. }, false) => {
            me.after_warm_up(warm_up, messages, |me, n| me.receive_stream(window, window, n, None))?
        }
        (&Experiment::LateReceive { window, delay }, _) => {
            me.after_warm_up(1, messages / window, |me, turns| {
                (0..turns).try_for_each(|_| match first {
                    true => me.send_when_told(Time::ZERO, window),
                    false => me.receive_late(window, delay),
                })
            })?
        }
        (&Experiment::LateMatch { delay }, _) => {
            (0..messages).try_for_each(|_| me.match_late(first, delay))?
        }
        (Experiment::FanIn, true) => {
            me.by_difference(messages, |me, n| me.gather(others, n, false))?
        }
        (Experiment::FanIn, false) => {
            me.by_difference(messages, |me, n| me.send_when_told(Time::ZERO, n))?
        }
        (Experiment::FanOut, true) => me.by_difference(messages, |me, n| me.scatter(others, n))?,
        (Experiment::FanOut, false) => {
            me.by_difference(messages, |me, n| me.receive_stream(n, n, n, None))?
        }
        (Experiment::Race { .. }, true) => me.gather(others, messages, true)?,
        (Experiment::Race { starts }, false) => me.send_when_told(starts[place - 1], messages)?,
    }
    let waited = me.net.clock().waited() - waited_before;
    Ok(Outcome { waited, corrupt: me.net.corrupt_messages(), ..me.outcome })
}

struct Player<'a> {
    net: &'a mut dyn Transport,
    peer: Rank,
    size: Bytes,
    outcome: Outcome,
}

impl Player<'_> {
    fn now(&self) -> Time {
        self.net.clock().now()
    }

    fn timed(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.now();
        work(self)?;
        let elapsed = self.now() - start - self.net.clock().resolution();
        self.outcome.elapsed += elapsed.max(Time::ZERO);
        Ok(())
    }

    fn pause(&mut self, delay: Time) {
        if delay > Time::ZERO {
            self.outcome.delayed += self.net.clock().spin(delay);
        }
    }

    fn after_warm_up(
        &mut self,
        warm_up: u32,
        count: u32,
        run: impl Fn(&mut Self, u32) -> Result<()>,
    ) -> Result<()> {
        run(self, warm_up)?;
        self.outcome = Outcome::default();
        run(self, count)
    }

    /// Times `2 × count` messages less `count`, which cancels the start and the end of the stream.
    fn by_difference(
        &mut self,
        count: u32,
        run: impl Fn(&mut Self, u32) -> Result<()>,
    ) -> Result<()> {
        self.after_warm_up(1, count, &run)?;
        let once = std::mem::take(&mut self.outcome).elapsed;
        run(self, 2 * count)?;
        self.outcome.elapsed = (self.outcome.elapsed - once).max(Time::ZERO);
        Ok(())
    }

    fn ping_pong(&mut self, first: bool, round_trips: u32) -> Result<()> {
        let (peer, size) = (self.peer, self.size);
        if !first {
            return (0..round_trips).try_for_each(|_| {
                self.net.receive(peer, size).and_then(|()| self.net.send(peer, size))
            });
        }
        self.timed(|me| {
            (0..round_trips)
                .try_for_each(|_| me.net.send(peer, size).and_then(|()| me.net.receive(peer, size)))
        })
    }

    fn exchange(&mut self, first: bool, count: u32) -> Result<()> {
        let run = |me: &mut Self| {
            (0..count).try_for_each(|_| {
                // The other way round, an answer to a handshake could queue behind the data.
                me.net.start_send(me.peer, me.size)?;
                me.net.start_receive(Some(me.peer), me.size)?;
                me.net.finish_receive().and_then(|_| me.net.finish_send())
            })
        };
        if first { self.timed(run) } else { run(self) }
    }

    fn send_sliding(&mut self, window: u32, delay: Time, ramp: u32, messages: u32) -> Result<()> {
        let retire = |me: &mut Self| me.net.finish_receive().and_then(|_| me.net.finish_send());
        self.net.hear(self.peer)?;
        for sent in 0..ramp + messages {
            if sent >= window {
                retire(self)?;
            }
            if sent == ramp {
                self.outcome.delayed = Time::ZERO;
            }
            self.pause(delay);
            self.net.start_send(self.peer, self.size)?;
            self.net.start_receive(Some(self.peer), ACK)?;
        }
        (0..window).try_for_each(|_| retire(self))
    }

    fn send_batches(&mut self, window: u32, delay: Time, messages: u32) -> Result<()> {
        self.net.hear(self.peer)?;
        self.timed(|me| {
            for sent in (0..messages).step_by(window as usize) {
                let batch = window.min(messages - sent);
                for _ in 0..batch {
                    me.pause(delay);
                    me.net.start_send(me.peer, me.size)?;
                }
                (0..batch).try_for_each(|_| me.net.finish_send())?;
                me.net.receive(me.peer, ACK)?;
            }
            Ok(())
        })
    }

    /// Keeps `window` receives posted. With `ramp`, times all messages after that many: a sliding
    /// stream reaches its final rate here at once, while the sender may still be filling the window.
    fn receive_stream(
        &mut self,
        window: u32,
        ack_every: u32,
        messages: u32,
        ramp: Option<u32>,
    ) -> Result<()> {
        let take = |me: &mut Self, number: u32| {
            me.net.finish_receive()?;
            if number.is_multiple_of(ack_every) || number == messages {
                me.net.send(me.peer, ACK)?;
            }
            match number + window <= messages {
                true => me.net.start_receive(Some(me.peer), me.size),
                false => Ok(()),
            }
        };
        (0..window.min(messages))
            .try_for_each(|_| self.net.start_receive(Some(self.peer), self.size))?;
        self.net.tell(self.peer, &[])?;
        (1..=ramp.unwrap_or(messages)).try_for_each(|number| take(self, number))?;
        match ramp {
            Some(ramp) => {
                self.timed(|me| (ramp + 1..=messages).try_for_each(|number| take(me, number)))
            }
            None => Ok(()),
        }
    }

    fn send_when_told(&mut self, delay: Time, messages: u32) -> Result<()> {
        self.net.hear(self.peer)?;
        self.pause(delay);
        (0..messages).try_for_each(|_| self.net.start_send(self.peer, self.size))?;
        (0..messages).try_for_each(|_| self.net.finish_send())
    }

    fn receive_late(&mut self, messages: u32, delay: Time) -> Result<()> {
        (0..messages).try_for_each(|_| self.net.start_receive(Some(self.peer), self.size))?;
        self.net.tell(self.peer, &[])?;
        self.net.clock().spin(delay);
        self.timed(|me| (0..messages).try_for_each(|_| me.net.finish_receive().map(drop)))
    }

    /// The receiver stays inside the library meanwhile, since an eager send may need its progress.
    fn match_late(&mut self, sender: bool, delay: Time) -> Result<()> {
        if !sender {
            self.net.tell(self.peer, &[])?;
            self.net.hear(self.peer)?;
            return self.net.receive(self.peer, self.size);
        }
        self.net.hear(self.peer)?;
        let start = self.now();
        self.net.start_send(self.peer, self.size)?;
        let done = self.net.finish_send_by(start + delay)?;
        let elapsed = self.now() - start;
        // Only a send that really waited for its receive may take the whole delay.
        self.outcome.elapsed += if done { elapsed.min(delay * 0.99) } else { elapsed.max(delay) };
        self.net.tell(self.peer, &[])?;
        if done { Ok(()) } else { self.net.finish_send() }
    }

    fn gather(&mut self, senders: &[Rank], each: u32, record: bool) -> Result<()> {
        let messages = senders.len() * each as usize;
        self.outcome.arrivals.reserve(if record { messages } else { 0 });
        (0..messages).try_for_each(|_| self.net.start_receive(None, self.size))?;
        senders.iter().try_for_each(|&sender| self.net.tell(sender, &[]))?;
        let start = self.now();
        self.timed(|me| {
            for _ in 0..messages {
                let from = me.net.finish_receive()?;
                if record {
                    me.outcome.arrivals.push(Arrival { from, at: me.now() - start });
                }
            }
            Ok(())
        })
    }

    fn scatter(&mut self, receivers: &[Rank], each: u32) -> Result<()> {
        receivers.iter().try_for_each(|&receiver| self.net.hear(receiver).map(drop))?;
        let turns = receivers.iter().cycle().take(receivers.len() * each as usize);
        self.timed(|me| {
            turns.clone().try_for_each(|&receiver| me.net.start_send(receiver, me.size))?;
            turns.into_iter().try_for_each(|_| me.net.finish_send())?;
            receivers.iter().try_for_each(|&receiver| me.net.receive(receiver, ACK))
        })
    }
}
