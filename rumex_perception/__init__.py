"""What runs on the robot: NumPy, OpenCV and one inference runtime, never torch."""
