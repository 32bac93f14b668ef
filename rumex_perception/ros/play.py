"""`python -m rumex_perception.ros.play FIELD... --out DIR`: replays without a launch file."""

from rumex_perception.ros.main import replay_with_detector

if __name__ == "__main__":
    replay_with_detector()
