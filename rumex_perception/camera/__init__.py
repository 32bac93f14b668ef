"""A RealSense camera, or a recording of one, without ROS."""
