"""A killed backup leaves a copy of the catalog behind, which the next one clears."""

import subprocess
import sys
from contextlib import closing

from knowledge import scratch
from knowledge.catalog import Catalog, copying

KILLED = """
import os, pathlib, sys
from knowledge.catalog import Catalog, copying
copying.copy_sqlite = lambda _, draft: (draft.touch(), os._exit(9))
copying.back_up(Catalog(pathlib.Path(sys.argv[1])), pathlib.Path(sys.argv[2]))
"""


def test_next_backup_clears_what_a_killed_one_left_and_not_what_is_in_use(tmp_path):
    (backups := tmp_path / "backups").mkdir()
    file, backup = tmp_path / "catalog", backups / "monday"
    with scratch.folder(backups) as in_use:
        subprocess.run([sys.executable, "-c", KILLED, file, backup], check=False, timeout=60)
        assert len(list(backups.iterdir())) == 2
        with closing(Catalog(file)) as catalog:
            copying.back_up(catalog, backup)
        assert set(backups.iterdir()) == {in_use, backup}
