"""What runs offline: data, networks, training, adaptation and export. Needs no ROS."""
