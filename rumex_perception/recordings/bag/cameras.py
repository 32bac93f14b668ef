"""Chooses the topics of a bag to read: one for each colour camera, or those that the user names."""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from rumex_perception.errors import RumexError
from rumex_perception.recordings.bag.messages import IMAGE, image_type
from rumex_perception.recordings.bag.topics import Content, TopicSummary, listing
from rumex_perception.recordings.frames import NoImages
from rumex_perception.recordings.topic_choice import TopicChoice

logger = logging.getLogger(__name__)

# The endings under which drivers, image_proc and image_transport publish one camera's pictures.
_VARIANT = re.compile(r"(/image(_raw|_color|_rect|_rect_color)?)?(/(image_)?compressed|/zstd)?$")
# record.launch.py publishes on NAME_record/image, or on NAME_record/CAMERA/image.
_THINNED_COPY = re.compile(r"_record(/[^/]+)?/image$")
_OVERLAY = re.compile(r"(^|/)overlay(/|$)")
# A RealSense driver can publish depth and infrared in false colours.
_FALSE_COLOR = re.compile(
    r"(^|/)(depth|aligned_depth_to_\w+|ir|infra(red)?_?\d*)(/|$)(?!(.*/)?(color|rgb)(/|$))", re.I
)
_NEARLY_ALL_FRAMES = 0.9  # as a share of the frames on the camera's fullest topic
_MOST_LISTED = 8


def choose_topics(
    bag: str, topics: Collection[TopicSummary], choice: TopicChoice
) -> list[TopicSummary]:
    """In the order of their names. The list is empty if the bag has none of the named topics."""
    pictures = _picture_topics(bag, topics)
    if choice.names:
        named = choice.find_in(bag, [topic.name for topic in pictures], listing(pictures))
        chosen = [topic for topic in pictures if topic.name in named]
        if not all(topic.is_image for topic in chosen):
            raise _unreadable_color(bag, pictures)
    else:
        chosen = _every_camera(bag, pictures)
    _warn_of_shared_frames(bag, chosen)
    return sorted(chosen, key=lambda topic: topic.name)


def _picture_topics(bag: str, topics: Collection[TopicSummary]) -> list[TopicSummary]:
    if not topics:
        raise NoImages(f"{bag} holds no messages. Check that the camera ran while recording.")
    if pictures := [topic for topic in topics if topic.content is not Content.OTHER]:
        return pictures
    names = ", ".join(sorted(topic.name for topic in topics)[:_MOST_LISTED])
    more = " and more" if len(topics) > _MOST_LISTED else ""
    raise NoImages(
        f"{bag} holds no images: its {sum(topic.count for topic in topics)} messages are on "
        f"{names}{more}. Record the camera's colour topic."
    )


def _every_camera(bag: str, pictures: Sequence[TopicSummary]) -> list[TopicSummary]:
    """One topic for each colour camera. Depth and rumex's own overlays are never chosen."""
    color, grey, unreadable = (
        [t for t in pictures if t.content is content and not _OVERLAY.search(t.name)]
        for content in (Content.COLOR, Content.GREY, Content.UNREADABLE)
    )
    # An unreadable transport of a readable topic, such as image/theora, is no further camera.
    readable = [topic.name for topic in pictures if topic.content is not Content.UNREADABLE]
    unreadable = [
        topic
        for topic in unreadable
        if topic.name.rpartition("/")[0] not in readable
        and _camera_name(topic.name) not in map(_camera_name, readable)
    ]
    if not color:
        return [_without_color(bag, pictures, grey, unreadable)]
    chosen = _one_per_camera([t for t in color if not _FALSE_COLOR.search(t.name)] or color)
    if len(color) > 1:
        unused = [topic for topic in color if topic not in chosen]
        note = f"\nNot used, since they show no further colour camera:{listing(unused)}"
        logger.info("Colour cameras of %s:%s%s", bag, listing(chosen), note if unused else "")
    if unreadable:
        names = ", ".join(topic.name for topic in chosen)
        logger.warning("Using %s of %s. These can't be read:%s", names, bag, listing(unreadable))
    return chosen


def _without_color(
    bag: str,
    pictures: Sequence[TopicSummary],
    grey: Sequence[TopicSummary],
    unreadable: Sequence[TopicSummary],
) -> TopicSummary:
    """The topic to fall back on, if the bag leaves no doubt about it."""
    if unreadable:
        if grey or len(unreadable) > 1 or not unreadable[0].is_image:
            raise _unreadable_color(bag, pictures)
        return unreadable[0]  # frames other than the sampled ones may be readable
    if not grey:
        kinds = {"rumex's overlays" if _OVERLAY.search(t.name) else "depth" for t in pictures}
        raise NoImages(
            f"{bag} holds only {' and '.join(sorted(kinds))}. Record the camera's colour too. "
            f"It has:{listing(pictures)}"
        )
    first, *others = _one_per_camera(grey)
    if others:
        raise RumexError(
            f"{bag} has several grey topics, and no colour. Choose with --topic:{listing(grey)}"
        )
    logger.warning("%s has no colour, only grey on %s. The models expect colour.", bag, first.name)
    return first


def _one_per_camera(topics: Sequence[TopicSummary]) -> list[TopicSummary]:
    """Groups the topics by camera, and returns the best topic of each group.

    Names tell cameras apart, because drivers often leave `frame_id` at one default. The name of a
    thinned copy does not tell its original, so a copy joins the camera that has its `frame_id`.
    """
    cameras: dict[str, list[TopicSummary]] = defaultdict(list)
    for topic in sorted(topics, key=lambda topic: (_is_thinned_copy(topic), topic.name)):
        name = _camera_name(topic.name)
        if _is_thinned_copy(topic):
            originals = (
                other
                for other, (*_, last) in cameras.items()
                if last.frame_id == topic.frame_id and not _is_thinned_copy(last)
            )
            name = next(originals, name)
        cameras[name].append(topic)
    return [_best_of(variants) for variants in cameras.values()]


def _best_of(variants: Sequence[TopicSummary]) -> TopicSummary:
    """Of the topics with nearly all of a camera's frames, the one that is least processed."""
    enough = _NEARLY_ALL_FRAMES * max(topic.count for topic in variants)
    return min(
        (topic for topic in variants if topic.count >= enough),
        key=lambda t: (_is_thinned_copy(t), "/image_rect" in t.name, image_type(t.topic) != IMAGE),
    )


def _camera_name(topic: str) -> str:
    return _VARIANT.sub("", "/" + topic.lstrip("/"), count=1)


def _is_thinned_copy(topic: TopicSummary) -> bool:
    return bool(_THINNED_COPY.search(topic.name))


def _warn_of_shared_frames(bag: str, chosen: Sequence[TopicSummary]) -> None:
    users = Counter(topic.frame_id for topic in chosen if topic.frame_id)
    if shared := [topic for topic in chosen if users[topic.frame_id] > 1]:
        logger.warning(
            "In %s, these topics are read as separate cameras, but share a frame_id. If one is a "
            "copy or another program's drawing, name only the cameras with --topic:%s",
            bag,
            listing(shared),
        )


def _unreadable_color(bag: str, pictures: Sequence[TopicSummary]) -> NoImages:
    return NoImages(
        f"{bag} has colour that can't be read, such as H.264 video. Record it as raw images, JPEG "
        f"or PNG, or name another topic with --topic:{listing(pictures)}"
    )
