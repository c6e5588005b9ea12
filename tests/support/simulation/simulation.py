"""Takes random steps at a source, syncs it meanwhile, and judges each sync.

The source's state is recorded at every commit during a run. A run that succeeds must leave all its tables
equal to one and the same of those states, and one that is killed must leave each old or equal to any of them.
"""

import json
import random
import signal
import threading
import time
from dataclasses import dataclass, replace

from support import command
from support.simulation import migrations, writes
from support.simulation.copies import Copy, changes, departures, read_copies
from support.simulation.source import CURSOR, Source, Table
from support.systems import DuckDbFile

_WRITES = {
    writes.write: 150,
    writes.end_transaction: 28,
    writes.move_savepoint: 10,
    writes.prepare_transaction: 4,
}
_SHARED = "t_shared"
_OTHER_SHARD = "other_shard"


@dataclass(frozen=True)
class _Baseline:
    """What held when a table's last successful sync began."""

    epoch: int
    oldest_transaction: int | None


class Simulation:
    """The seed decides every step, but not where a snapshot or a kill falls among them."""

    def __init__(self, server, folder, seed, tally, by_cursor=False, destination=None):
        self._source = Source(server, random.Random(seed))
        self._random = self._source.random
        self._seed = seed
        self._tally = tally
        self._by_cursor = by_cursor
        self._destination = destination or DuckDbFile(folder)
        self._config = folder / "tables.yaml"
        self._steps_left = 0
        self._copies = {}
        self._baselines = {}
        self._seconds = 0.2  # How long the last whole run took.

    def run(self, steps):
        self._steps_left = steps
        try:
            self._create_tables()
            while self._steps_left:
                self._round()
            self._finish()
        except BaseException:
            print(f"Seed {self._seed!r} failed after these steps:", *self._source.log, sep="\n")
            raise
        finally:
            self._source.close()

    def _create_tables(self):
        source, choose = self._source, self._random.choice
        if "mood" in source.server.kinds:
            source.execute("CREATE TYPE mood AS ENUM ('low', 'fair', 'high')")
        shard = Table(_SHARED, ("id",), keep=choose(["", "deleted", "history"]), shard="eu")
        tables = [
            Table("t_a", ("id",)),
            Table("t_b", choose(migrations.KEYS[1:3])),
            Table("t_c", ()),
            Table("t_deleted", choose(migrations.KEYS[:3]), keep="deleted"),
            Table("t_history", choose(migrations.KEYS), keep="history"),
            shard,
        ]
        if source.server.has_row_versions:
            tables.append(Table("t_parts", ("zone", "id"), partitions={}))
        for table in tables:
            table.has_cursor = self._by_cursor and table.name != "t_b"
            migrations.create(source, table)
        # The shards have rows with the same keys.
        other = Table(_OTHER_SHARD, shard.key, shard.keep, "us", _SHARED, shard.has_cursor)
        migrations.create(source, replace(other, columns=dict(shard.columns)))
        source.execute(f"INSERT INTO {_OTHER_SHARD} SELECT * FROM {_SHARED} WHERE id % 2 = 0")
        options = {
            table.name: {
                name: getattr(table, name) for name in ("keep", "shard", "into") if getattr(table, name)
            }
            for table in source.tables
            if not table.is_mirror
        }
        self._other_options = [f"--{name}={value}" for name, value in options.pop(_OTHER_SHARD).items()]
        self._config.write_text(json.dumps({"tables": options}))

    def _step(self, steps):
        """Takes one of these steps, which have weights."""
        if not self._steps_left:
            return
        self._steps_left -= 1
        self._tally["steps in simulations of a sync"] += 1
        while not self._random.choices(list(steps), steps.values())[0](self._source):
            pass

    def _round(self):
        between = (
            _WRITES | migrations.OF_ONE_TABLE | migrations.OF_THE_SCHEMA | {self._delete_at_destination: 2}
        )
        for _ in range(self._random.randrange(12)):
            self._step(between)
        self._sync(
            other_shard=self._random.random() < 0.15,
            steps=self._random.choice([0, 4, 8, 12]),
            kill_at=self._random.uniform(0.2, 1) if self._random.random() < 0.2 else None,
        )

    def _delete_at_destination(self, source):
        table, remainder = self._random.choice(source.tables), self._random.randrange(7)
        if table.name in self._copies:
            sql = f"DELETE FROM {table.name} WHERE id % 7 = {remainder}"
            source.log.append(f"    destination: {sql}")
            self._destination.execute(sql)
            self._copies = read_copies(self._destination)
        source.upset(*(one for one in source.tables if table.name in (one.name, one.into)))
        return True

    def _finish(self):
        """Once the source is quiet, `verify` agrees, and a sync reads next to nothing."""
        self._source.settle()
        for other_shard in (True, False):
            self._sync(other_shard)
            command.succeed("verify", *self._arguments(other_shard))
        if self._by_cursor:
            self._sync()  # A cursor's position may stay one run behind.
        reports, tables = self._sync()
        for name, table in tables.items():
            if table.key and CURSOR in table.types and table.rows:
                ties = table.stamps.count(max(table.stamps))
                assert reports[name]["method"] == "cursor", str(reports[name])
                assert reports[name]["rows_read"] <= ties, str(reports[name])

    def _arguments(self, other_shard):
        tables = [_OTHER_SHARD, *self._other_options] if other_shard else ["t_*", "--config", self._config]
        return [self._source.server.location, self._destination.location, "--table", *tables]

    def _sync(self, other_shard=False, steps=0, kill_at=None):
        """Returns the summary's reports and the source's tables, by name, unless the run is killed."""
        source = self._source
        cursor = ["--cursor", CURSOR] if self._by_cursor else []
        arguments = [*self._arguments(other_shard), "--mode", "sync", *cursor, "--json"]
        oldest = source.oldest_transaction()
        source.instants = []
        source.record()
        source.log.append(f"sync of {'the other shard' if other_shard else 't_*'} starts")
        code, output, errors = self._run(arguments, steps, kill_at)
        source.log.append(f"sync ends with {code}")
        instants = [
            {name: table for name, table in instant.items() if (name == _OTHER_SHARD) == other_shard}
            for instant in source.instants
        ]
        source.instants = None
        before, self._copies = self._copies, read_copies(self._destination)
        for name in {*before, *self._copies} - {table.into for table in instants[0].values()}:
            assert self._copies.get(name, Copy()) == before.get(name, Copy()), f"{name} is not in this run"
        if code == -signal.SIGKILL:
            self._assert_old_or_new(before, instants)
            self._tally["killed syncs"] += 1
            return None
        assert code == 0, errors + output
        by_copy = {report["name"].split(".")[-1]: report for report in json.loads(output)["tables"]}
        reports = {name: by_copy[table.into] for name, table in instants[0].items()}
        source.log += [f"    {name}: {report}" for name, report in reports.items() if report["notices"]]
        tables = self._instant_of_copies(before, instants)
        for name, table in tables.items():
            baseline = self._baselines.get(name)
            undisturbed = baseline and baseline.epoch == instants[-1][name].epoch
            self._assert_cheap(reports[name], undisturbed and baseline, [one[name] for one in instants])
            if table.key and undisturbed:
                counts = changes(before[table.into], table)
                assert {count: reports[name][count] for count in counts} == counts, str(reports[name])
            self._baselines[name] = _Baseline(instants[0][name].epoch, oldest)
            self._tally[f"tables synced by {reports[name]['method']}"] += 1
        self._tally["syncs compared with their source"] += 1
        return reports, tables

    def _run(self, arguments, steps, kill_at):
        """Spreads the steps over the run. `kill_at` is a share of the time that a run takes."""
        meanwhile = _WRITES | (migrations.OF_ONE_TABLE if self._source.server.has_row_versions else {})
        started = time.monotonic()
        with command.start("copy", *arguments) as process:
            killer = threading.Timer((kill_at or 0) * self._seconds, process.kill)
            try:
                if kill_at:
                    killer.start()
                for _ in range(steps):
                    # The snapshot is taken early in a run.
                    time.sleep(self._random.random() * self._seconds / steps / 2)
                    self._step(meanwhile)
                output, errors = process.communicate(timeout=120)
            finally:
                killer.cancel()
                process.kill()
        if process.returncode == 0:
            self._seconds = time.monotonic() - started
        return process.returncode, output, errors

    def _departures(self, before, table):
        return list(departures(before.get(table.into, Copy()), self._copies.get(table.into, Copy()), table))

    def _instant_of_copies(self, before, instants):
        faults = []
        for tables in instants:
            faults.append(
                [f"{name}: {fault}" for name in tables for fault in self._departures(before, tables[name])]
            )
            if not faults[-1]:
                return tables
        nearest = "\n".join(min(faults, key=len))
        raise AssertionError(f"the copy equals the source at none of {len(instants)} instants:\n{nearest}")

    def _assert_old_or_new(self, before, instants):
        for name, table in instants[0].items():
            if self._copies.get(table.into, Copy()) != before.get(table.into, Copy()):
                self._instant_of_copies(before, [{name: tables[name]} for tables in instants])

    def _assert_cheap(self, report, baseline, states):
        """With row versions, a sync reads only what transactions wrote that its last one may have missed."""
        if not any(state.key for state in states):
            assert report["method"] == "full", str(report)
        elif self._source.server.has_row_versions and baseline:
            recent = max(sum(stamp >= baseline.oldest_transaction for stamp in one.stamps) for one in states)
            assert report["method"] == "xmin", str(report)
            assert report["rows_read"] <= recent, str(report)
