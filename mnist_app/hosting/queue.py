"""Work for child processes waits its turn here: trainings, check-ups and exports."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from mnist_app.errors import UserError


@dataclass(eq=False)
class Ticket:
    owner: Hashable
    steps: list[Callable[[], Any]]  # those that have not begun
    is_running: bool = False
    result: Future = field(default_factory=Future)  # of the last step that ran, or None


class Queue:
    """Each owner has one place, so that nobody can crowd out the rest."""

    def __init__(self, job: str, at_once: int, places: int):
        self.job, self.places = job, places  # `job` is a word for messages, such as "export"
        self.tickets: list[Ticket] = []
        self.threads = ThreadPoolExecutor(at_once)  # each only waits for its child process
        self.lock = threading.RLock()

    def add(self, owner: Hashable, *steps: Callable[[], Any]) -> Future:
        with self.lock:
            if any(ticket.owner == owner for ticket in self.tickets):
                raise UserError(f"Your last {self.job} is still under way. Wait for it to end.")
            if len(self.tickets) >= self.places:
                raise UserError(f"The {self.job} queue is full. Try again in a minute.")
            ticket = Ticket(owner, list(steps))
            ticket.result.set_running_or_notify_cancel()  # only `cancel` below may end it early
            self._join(ticket)
            return ticket.result

    def ahead_of(self, owner: Hashable) -> int:
        with self.lock:
            places = (n for n, ticket in enumerate(self.tickets) if ticket.owner == owner)
            return next(places, 0)

    def cancel(self, owner: Hashable) -> None:
        """Give up the owner's place. A step that is running goes on to its end."""
        with self.lock:
            for ticket in [ticket for ticket in self.tickets if ticket.owner == owner]:
                ticket.steps, ticket.owner = [], None
                if not ticket.is_running:
                    self.tickets.remove(ticket)
                    ticket.result.set_result(None)

    def _join(self, ticket: Ticket) -> None:
        self.tickets.append(ticket)
        self.threads.submit(self._take_turn, ticket)

    def _take_turn(self, ticket: Ticket) -> None:
        with self.lock:
            if not ticket.steps:
                return
            step, ticket.is_running = ticket.steps.pop(0), True
        outcome, error = None, None
        try:
            outcome = step()
        except Exception as failure:
            error = failure
        with self.lock:
            ticket.is_running = False
            self.tickets.remove(ticket)
            if error:
                ticket.result.set_exception(error)
            elif ticket.steps:  # to the back, so that a series does not hold up everyone else
                self._join(ticket)
            else:
                ticket.result.set_result(outcome)
