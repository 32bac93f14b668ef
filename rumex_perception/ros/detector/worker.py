"""A thread that works off a short queue, so that whoever offers work never waits."""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item")
BACKLOG = 16  # frames that may wait for depth and TF; each holds its picture


class Worker(Generic[Item]):
    """Keeps the newest `backlog` items of each source, and serves the sources in turn.

    A failure goes to `on_error`, and the work goes on.
    """

    def __init__(
        self,
        work: Callable[[Item], None],
        on_error: Callable[[Exception], None],
        backlog: int = 1,
    ) -> None:
        self.stopping = threading.Event()
        self._work, self._on_error = work, on_error
        self._backlog = backlog
        self._queues: dict[Hashable, deque[Item]] = {}  # none is empty; the first is served next
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=work.__qualname__, daemon=True)
        self._thread.start()

    def offer(self, item: Item, source: Hashable = None) -> bool:
        """False if an older item had to give way."""
        with self._changed:
            queue = self._queues.setdefault(source, deque(maxlen=self._backlog))
            had_room = len(queue) < self._backlog
            queue.append(item)
            self._changed.notify()
        return had_room

    def stop(self) -> None:
        with self._changed:
            self.stopping.set()
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queues or self.stopping.is_set())
                if self.stopping.is_set():
                    return
                source = next(iter(self._queues))
                queue = self._queues.pop(source)
                item = queue.popleft()
                if queue:
                    self._queues[source] = queue
            try:
                self._work(item)
            except Exception as error:
                self._on_error(error)
