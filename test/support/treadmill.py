"""A 1280x720 camera at 30 Hz with depth and TF, at 0.5 m/s over ground that repeats every metre."""

import time
from dataclasses import replace

import cv2
import numpy as np
from support.oracle import picture_of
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
ORACLE_SIZE = (640, 360)


class Treadmill:
    """With `leaves`, that many true ones are written into each picture, for the oracle model."""

    def __init__(self, leaves=None):
        roots = np.array([[250.0, 400], [750, 900]])
        picture, _ = draw_scene(
            np.random.default_rng(0), (1000, 1300), roots=roots, leaf_length=170
        )
        spots = np.indices((3, 4)).reshape(2, -1).T * (1 / 3, 0.3) + (0, -0.45)
        metre = Pasture(spots if (leaves or 0) > 12 else [(0, 0), (0.5, 0.1)], blade=0.1)
        repeated = np.vstack([np.add(metre.leaves, (x, 0, 0)) for x in range(4)])
        pasture = replace(metre, given_leaves=repeated, turf=Turf(picture, 1000, (0, -0.65)))
        camera = SimulatedCamera(size=(1280, 720))
        self.drive = SimulatedDrive(out_and_back(9, bend=0), pasture, [camera])
        self.pictures = [self._picture(2 + frame / RATE, leaves) for frame in range(FRAMES)]

    def _picture(self, moment, count):
        picture = self.drive.picture(moment)
        if count:
            leaves = self.drive.leaves(moment)
            nearest = np.argsort(np.abs(leaves.center - (640, 360)).max(axis=1))[:count]
            halved = leaves[nearest].transformed(0.5 * np.eye(2, 3))
            table = picture_of(halved, np.zeros((64, 23, 3), np.uint8))
            picture[:128, :46] = cv2.resize(table, (46, 128), interpolation=cv2.INTER_NEAREST)
        return picture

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
