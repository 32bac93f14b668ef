"""Runs an installed launch file in a process of its own, as `ros2 launch` does.

with Launch("detector.launch.py", model=path) as launch:
    launch.wait_until(lambda: received, node)
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DEADLINE = 120  # seconds; generous, for a busy machine


class Process:
    """A command whose output is kept, and which is stopped with SIGINT."""

    def __init__(self, *command, env=None, cwd=None):
        self._log = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115 (lives as long as self)
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
            cwd=cwd,
            start_new_session=True,
            # A shell's background jobs inherit an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_until(self, condition, node=None, timeout=DEADLINE):
        """Returns condition()'s first true value, spinning `node` meanwhile."""
        import rclpy

        deadline = time.monotonic() + timeout
        while True:
            ended = self.process.poll() is not None
            if result := condition():
                return result
            assert not ended, f"ended with status {self.process.returncode}:\n{self.output}"
            assert time.monotonic() < deadline, f"timed out:\n{self.output}"
            if node is None:
                time.sleep(0.05)
            else:
                rclpy.spin_once(node, timeout_sec=0.05)

    def wait_for_output(self, text, node=None):
        self.wait_until(lambda: text in self.output, node)

    def wait(self):
        """Waits for the process to end by itself, and returns its status."""
        self.wait_until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def stop(self):
        """Sends SIGINT and returns the exit status."""
        self.process.send_signal(signal.SIGINT)
        return self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            print(self.output)  # pytest shows it if the test fails


class Launch(Process):
    """Keyword arguments become the launch file's `name:=value` arguments."""

    def __init__(self, file, env=None, cwd=None, **arguments):
        pairs = [f"{name}:={value}" for name, value in arguments.items()]
        super().__init__(sys.executable, __file__, file, *pairs, env=env, cwd=cwd)


def main(file, *pairs):
    # `ros2 launch` runs on the system's Python, which lacks what pip put in the venv.
    sys.modules.update(dict.fromkeys(["cv2", "onnxruntime", "pydantic", "rosbags", "typer"]))

    from ament_index_python import get_package_share_path
    from launch.actions import IncludeLaunchDescription
    from launch.launch_description_sources import AnyLaunchDescriptionSource

    from launch import LaunchDescription, LaunchService

    path = get_package_share_path("rumex_perception") / "launch" / file
    arguments = [tuple(pair.split(":=", 1)) for pair in pairs]
    arguments.append(("sigterm_timeout", "60"))  # a busy machine needs more than 5 s to stop
    source = AnyLaunchDescriptionSource(str(path))
    service = LaunchService(argv=pairs, noninteractive=True)  # so it passes SIGINT on
    service.include_launch_description(
        LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments)])
    )
    return service.run()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
