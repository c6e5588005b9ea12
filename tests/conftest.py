import os
import signal
import sqlite3  # noqa: F401 (It needs a newer libstdc++ than the one that pyarrow would load first.)
import sys
import tempfile

import pytest

pytest.register_assert_rewrite("support")

from support.paths import BUILD, ROOT  # noqa: E402

# The process that gathers the workers' results needs the package too, to report its warnings.
sys.path.insert(0, str(BUILD / "python"))

# Nothing that a test starts may call out, even when pytest is run without make.
os.environ.update(line.split("=", 1) for line in (ROOT / "tools/offline.env").read_text().split())

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The tests' secrets and settings are their own.
_settings = tempfile.TemporaryDirectory(prefix="headrace-settings-")
os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_STATE_HOME"] = _settings.name

pytest_plugins = [
    "support.airflow",
    "support.databricks",
    "support.mysql",
    "support.database_systems",
    "support.operational",
    "support.oracle",
    "support.postgres",
    "support.s3",
    "support.sqlserver",
    "support.snowflake",
    "support.spark",
    "support.suites",
]
