"""What `headrace.read` returns."""

import atexit
import threading
from typing import Any

from headrace import _consumers, _native
from headrace._run import Request, warn_of_notices
from headrace.types import Summary

_SIGNAL_MILLISECONDS = 50
_producers: dict[threading.Thread, _native.Job] = {}


@atexit.register
def _stop_producers() -> None:
    for thread, job in list(_producers.items()):
        job.cancel()
        thread.join()


class Stream:
    """Rows that are not read yet. Each consumer, and each of the `to_` methods, reads the source anew."""

    summary: Summary | None = None
    """Of the last reading that came to its end."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return _consumers.to_arrow(self._read_all(for_frames=False))

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with Arrow's types."""
        return _consumers.to_pandas(self._read_all(for_frames=True))

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        return _consumers.to_polars(self._read_all(for_frames=True))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts reading, a few batches ahead of the consumer."""
        job = _native.Job()
        channel = _native.Channel(job)
        failures: list[BaseException] = []
        thread = threading.Thread(
            target=self._produce, args=(job, channel, failures), name="headrace read", daemon=True
        )
        _producers[thread] = job
        thread.start()
        try:
            while not channel.wait(_SIGNAL_MILLISECONDS):
                pass
            if channel.failed():
                raise failures[0]
            return channel.export()
        except BaseException:
            job.cancel()
            thread.join()
            raise

    def _produce(self, job: _native.Job, channel: _native.Channel, failures: list[BaseException]) -> None:
        try:
            self._read(channel.sink(), job)
        except BaseException as error:
            failures.append(error)
            channel.close(f"{type(error).__name__}: {error}")
        else:
            channel.close(None)
        finally:
            del _producers[threading.current_thread()]

    def _read_all(self, for_frames: bool) -> _native.Batches:
        batches = _native.Batches()
        self._read(batches.sink(for_frames))
        return batches

    def _read(self, sink: _native.Sink, job: _native.Job | None = None) -> None:
        self.summary = self._request.run(sink, job)
        warn_of_notices(self.summary)
