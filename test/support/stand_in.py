"""Takes the place of `ros2 bag` and `rviz2`, which test/with-ros lacks, to see how they are run."""

import json
import sys

SCRIPT = """#!{python}
import json, os, pathlib, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
with open(sys.argv[0] + ".partial", "w") as file:
    json.dump({{"arguments": sys.argv[1:], "environment": dict(os.environ)}}, file)
os.rename(sys.argv[0] + ".partial", sys.argv[0] + ".json")
signal.sigwait([signal.SIGINT])
pathlib.Path(sys.argv[0] + ".interrupted").touch()
"""


class StandIn:
    def __init__(self, path):
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SCRIPT.format(python=sys.executable))
        path.chmod(0o755)

    def call(self):
        """Its arguments and environment, once it has been started."""
        note = self.path.with_suffix(".json")
        return json.loads(note.read_text()) if note.exists() else None

    @property
    def interrupted(self):
        return self.path.with_suffix(".interrupted").exists()
