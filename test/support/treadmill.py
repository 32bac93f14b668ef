"""A 1280x720 camera at 30 Hz with depth and TF, at 0.5 m/s over ground that repeats every metre."""

import time

import numpy as np
from support.ros_detector import OPTICAL, header, info_message, tf_message

from rumex_perception.poses import level_pose
from rumex_training.synthesis import draw_scene
from rumex_training.synthesis.drive import (
    BASE_HEIGHT,
    Pasture,
    SimulatedCamera,
    SimulatedDrive,
    Turf,
    out_and_back,
)

RATE, FRAMES = 30, 60


class Treadmill:
    def __init__(self):
        roots = np.array([[250.0, 400], [750, 900]])
        picture, _ = draw_scene(
            np.random.default_rng(0), (1000, 1300), roots=roots, leaf_length=170
        )
        pasture = Pasture([], turf=Turf(picture, 1000, (0, -0.65)))
        camera = SimulatedCamera(size=(1280, 720))
        self.drive = SimulatedDrive(out_and_back(9, bend=0), pasture, [camera])
        self.pictures = [self.drive.picture(2 + frame / RATE) for frame in range(FRAMES)]

    def feed(self, rig):
        """A function that sends the next frame to a rig whose camera is connected."""
        images = [rig.message(0, picture) for picture in self.pictures]
        depth = rig.message(0, self.drive.depth_image(0, leaves=False))
        info, frames = info_message(self.drive.camera.info), iter(range(10**9))
        rig.tf_static.publish(tf_message(0, "base_link", OPTICAL, self.drive.camera.mount))
        start = time.time()

        def send():
            """Returns the stamp and the time of sending. Stamps keep to the beat."""
            frame = next(frames)
            stamp, image = start + frame / RATE, images[frame % FRAMES]
            place = level_pose((frame / FRAMES, 0, BASE_HEIGHT), 0)
            rig.tf.publish(tf_message(stamp + 1e-4, "odom", "base_link", place))
            image.header = depth.header = info.header = header(stamp)
            sent = time.time()
            rig.info.publish(info)
            rig.depth.publish(depth)
            rig.image.publish(image)
            return image.header.stamp, sent

        return send
