"""The foundation teacher: a small head on DINOv2. It is never exported."""
