"""`app.failed`: the jobs that failed for good."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from duetime.drivers import Api, Driver, Search, operation, passes, search
from duetime.names import check_name
from duetime.storage import failures
from duetime.storage.failures import Failure
from duetime.storage.scripts import Steps

if TYPE_CHECKING:
    from duetime.job import Job


class Failed(Api[Driver]):
    @operation
    def count(self) -> Steps[int]:
        return (yield from failures.read_page(0, 0, whole=False))[0]

    @operation
    def get(self, id: str) -> Steps[Failure | None]:
        return failures.get(check_name("id", id))

    @search
    def find(
        self,
        *,
        job: "str | Job[..., Any] | None" = None,
        queue: str | None = None,
        where: Callable[[Failure], object] | None = None,
    ) -> Search[Failure]:
        """The failures that pass the filters, newest first, read a page at a time."""
        name, last = getattr(job, "name", job), None
        while page := (yield from failures.read_after(last)):
            last = page[-1]
            yield [
                failure
                for failure in page
                if name in (None, failure.name) and queue in (None, failure.queue) and passes(where, failure)
            ]

    @operation
    def retry(self, id: str) -> Steps[bool]:
        """Queue a failed job again, with all its attempts. Says whether it did."""
        failure = yield from failures.get(check_name("id", id))
        return failure is not None and bool((yield from failures.retry([failure])))

    @operation
    def discard(self, id: str) -> Steps[bool]:
        """Remove a failed job for good. Says whether it did."""
        return bool((yield from failures.discard([check_name("id", id)])))

    @operation
    def retry_all(self) -> Steps[int]:
        """Queue every failed job again, and return how many."""
        return self._each_page(failures.retry)

    @operation
    def discard_all(self) -> Steps[int]:
        """Empty the failed list, and return how many it held."""
        return self._each_page(lambda page: failures.discard([failure.id for failure in page]))

    def _each_page(self, change: Callable[[list[Failure]], Steps[int]]) -> Steps[int]:
        changed, last = 0, None
        while page := (
            yield from failures.read_after(last)
        ):  # towards the oldest, so new failures are not met
            changed += yield from change(page)
            last = page[-1]
        return changed
