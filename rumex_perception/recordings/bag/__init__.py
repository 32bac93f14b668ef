"""Reads ROS 1 and ROS 2 bags, including truncated ones, and writes ROS 2 bags."""
