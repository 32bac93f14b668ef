"""Reads and writes video files with OpenCV's FFmpeg."""

import os

# FFmpeg's own log is silenced, because the reader reports damage in plainer words.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
