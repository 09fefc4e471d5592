"""`app.queues`: the jobs that are ready to run."""

from collections import Counter

from duetime.drivers import Api, Driver, operation
from duetime.names import check_name
from duetime.storage.lists import Queue, forget_hooks, read_lists, set_paused
from duetime.storage.scripts import Steps


class Queues(Api[Driver]):
    @operation
    def all(self) -> Steps[list[Queue]]:
        return read_lists("queue")

    @operation
    def sizes(self) -> Steps[dict[str, int]]:
        return self._sizes()

    @operation
    def size(self, name: str) -> Steps[int]:
        return (yield from self._sizes()).get(name, 0)

    @operation
    def pause(self, name: str) -> Steps[bool]:
        """Stop Duetime's workers from taking this queue's jobs. Says whether that is a change."""
        return set_paused(check_name("queue", name), True)

    @operation
    def resume(self, name: str) -> Steps[bool]:
        return set_paused(check_name("queue", name), False)

    @operation
    def forget_hooks(self, job: str) -> Steps[int]:
        """For a job whose queueing hooks no code has any more: queue those that wait, and return how many."""
        return forget_hooks(check_name("job's name", job))

    def _sizes(self) -> Steps[dict[str, int]]:
        sizes = Counter[str]()
        for queue in (yield from read_lists("queue")) + (yield from read_lists("alone")):
            sizes[queue.name] += queue.size
        return dict(sizes)
