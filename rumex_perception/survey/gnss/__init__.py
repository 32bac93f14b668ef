"""Places recorded drives on the earth, from their odometry and GNSS fixes."""
