"""The site file, as people write and save it."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.models import straight_leaf, write_fixed_model

import rumex_perception
from rumex_perception.errors import RumexError
from rumex_perception.site import DetectorSettings, Site
from rumex_perception.site.view import describe_view

EXAMPLE = (Path(rumex_perception.__file__).parent / "config" / "site.yaml").read_text()
MOUNT = "mount: {xyz: [0.6, 0, 0.7], rpy_degrees: [0, 90, 0]}\n"
DRIVER = "driver: {image: /camera/rgb, camera_info: eye/info}\n"


@pytest.fixture
def resolve(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
        return Site.read(tmp_path / "site.yaml").resolved(tmp_path)

    return read


def test_the_example_has_clearpaths_names_and_guesses_no_mount(resolve):
    (camera,) = resolve(EXAMPLE)["cameras"]
    assert camera["mount"] is None
    assert camera["topics"] == {
        "image": "/a200_0000/sensors/camera_0/color/image",
        "camera_info": "/a200_0000/sensors/camera_0/color/camera_info",
        "depth": "/a200_0000/sensors/camera_0/aligned_depth_to_color/image",
    }


@pytest.mark.parametrize("section", ["mount", "camera", "driver", "cameras", "detector"])
def test_each_section_of_the_example_works_once_uncommented(resolve, section):
    text = re.sub(rf"#{section}:\n(#  .*\n)+", lambda m: re.sub("(?m)^#", "", m[0]), EXAMPLE)
    before, after = (site["cameras"][0] | site for site in map(resolve, (EXAMPLE, text)))
    assert after[section] != before[section]


def test_a_drivers_topics_are_absolute_or_under_the_namespace(resolve):
    assert resolve(f"namespace: /farm/one\n{DRIVER}")["cameras"][0]["topics"] == {
        "image": "/camera/rgb",
        "camera_info": "/farm/one/eye/info",
    }
    assert resolve(DRIVER)["cameras"][0]["topics"]["camera_info"] == "/eye/info"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_stays_text_and_paths_start_at_the_file(resolve, tmp_path, encoding):
    (tmp_path / "Skævinge mark").mkdir()
    text = "mount:\r\ncamera:\r\n  serial: 012345\r\ndetector:\r\n  model: Skævinge mark\r\n"
    site = resolve(text, encoding)
    assert site["cameras"][0]["camera"]["serial"] == "012345"
    assert site["detector"]["model"] == str(tmp_path / "Skævinge mark")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("detector: {treshold: 0.4}", "detector.treshold = 0.4: There is no such setting"),
        ("detector: {threshold: 40}", "detector.threshold = 40: .* less than or equal to 1"),
        ("detector: {model: gone}", "detector.model is .*gone, which does not exist"),
        ("camera:\nfps: 15", "fps = 15: .*indentation"),
        ("namespace: a200-0000", "namespace = a200-0000: That is not a valid ROS name"),
        (MOUNT.replace("0.6", "600"), "mount.xyz.0 = 600"),
        (MOUNT.replace("0.6", "0,6"), "mount.xyz: .*3 items"),
        (MOUNT.replace("0.6", "nan"), "mount.xyz.0 = nan"),
        ("mount: {xyz: [0, 0, 1]}", "mount.rpy_degrees: It is missing"),
        (MOUNT + MOUNT, "(?s)mount is set twice.*line 2"),
        (MOUNT.replace("90", "-90"), "can't see the ground: .*sign of the mount's pitch"),
        (MOUNT.replace("90", "1.57"), "can't see the ground: .*not radians"),
        (MOUNT.replace("0.7", "-0.7"), "can't see the ground: .*z, which points up"),
        ("name: left/eye", "name = left/eye: That is not a valid ROS name"),
        (MOUNT + DRIVER, "mount.frame must name"),
        (MOUNT.replace("}", ", frame: eye}"), "`driver` only"),
        (DRIVER + "camera: {fps: 15}", "not both"),
        ("camera:\n\tfps: 15", "(?s)not valid YAML.*line 2"),
        ("detector:\n  tool_distance:", "detector.tool_distance .*valid number"),
        ("", "`name: value` pairs"),
        ("just words", "`name: value` pairs"),
    ],
)
def test_a_mistake_is_named(resolve, text, cause):
    with pytest.raises(RumexError, match=cause):
        resolve(text)


def test_the_view_follows_the_mount_the_region_and_the_model(tmp_path):
    model = write_fixed_model(tmp_path, straight_leaf(), input_size=(320, 320))
    site = Site(mount={"xyz": [0.6, 0, 0.7], "rpy_degrees": [0, 90, 0]})
    settings = DetectorSettings(model=str(model), roi="0,0,0.5,0.5")
    view = describe_view(site.cameras, settings)
    half_width = 0.832 * 0.7002  # tan(35 degrees)
    assert view["height (m)"] == 0.832
    assert view["footprint, left (m)"] == pytest.approx([0, half_width], abs=0.01)
    assert view["footprint, forward (m)"] == pytest.approx(
        [0.6, 0.6 + half_width * 9 / 16], abs=0.01
    )
    assert view["mm per pixel"] == 0.91
    assert view["smallest leaf (mm)"] == pytest.approx(50 * 2 * 0.91, abs=1)


def entry(name, y=0.0, z=0.7, pitch=90, **sections):
    """An entry of `cameras`, on our own camera node unless `sections` say otherwise."""
    mount = {"xyz": [0.6, y, z], "rpy_degrees": [0, pitch, 0]}
    return {"name": name, "mount": mount, "camera": {"serial": f"serial_{name}"}} | sections


def driven(name, frame=None, **topics):
    """An entry of `cameras` that another driver runs."""
    topics = {"image": f"{name}/rgb", "camera_info": f"{name}/info"} | topics
    mount = entry(name)["mount"] | {"frame": frame or f"{name}_root"}
    return {"name": name, "mount": mount, "driver": topics}


def listing(*cameras, **sections):
    return yaml.safe_dump({"namespace": "husky", "cameras": list(cameras), **sections})


def test_each_listed_camera_has_its_own_topics_frames_and_extrinsics(resolve, tmp_path):
    left, right = resolve(listing(entry("left", y=0.45), driven("right")))["cameras"]
    assert left["namespace"] == "/husky/sensors/left"
    assert left["topics"]["image"] == "/husky/sensors/left/color/image"
    assert (left["camera"]["name"], left["camera"]["serial"]) == ("left", "serial_left")
    assert right["topics"] == {"image": "/husky/right/rgb", "camera_info": "/husky/right/info"}

    left, right = Site.read(tmp_path / "site.yaml").cameras
    assert (left.link_frame, right.link_frame) == ("left_link", "right_root")
    along_the_view = np.array([[0.0, 0.0, 1.0]])
    np.testing.assert_allclose(left.extrinsics(0.1).on_ground(along_the_view), [[0.6, 0.45, -0.1]])


@pytest.mark.parametrize("camera", [entry("camera_0"), driven("camera_0"), {"name": "camera_0"}])
def test_the_short_form_is_a_list_of_one(resolve, camera):
    short_form = {section: body for section, body in camera.items() if section != "name"}
    assert resolve(yaml.safe_dump(short_form | {"namespace": "husky"})) == resolve(listing(camera))


def test_a_single_camera_may_have_any_name():
    (camera,) = Site(camera={"name": "overlay"}).cameras
    assert (camera.name, camera.link_frame) == ("overlay", "overlay_link")


def test_serials_are_needed_only_between_camera_nodes_on_usb(resolve, tmp_path):
    (tmp_path / "drive.bag").touch()
    played = [entry(name, camera={"recording": "drive.bag"}) for name in ("a", "b")]
    cameras = resolve(listing(*played, driven("c"), entry("d", camera=None, mount=None)))["cameras"]
    assert cameras[1]["camera"]["recording"] == str(tmp_path / "drive.bag")
    assert cameras[3]["mount"] is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (listing(*map(entry, "abcde")), "lists 5 cameras. List 1 to 4"),
        (listing(), "lists 0 cameras"),
        ("cameras:\n", "lists 0 cameras"),
        ("cameras: {left: {camera: {serial: 1}}}", "should be a list, .* `- name:`"),
        ("cameras: [left, right]", "cameras.0 = left: It should hold `name: value` pairs"),
        (listing({"camera": {"serial": "1"}}), "cameras.0.name: It is missing"),
        (listing(entry("a"), entry("højre")), "name = højre: That is not a valid ROS name"),
        (listing(entry("a"), entry("b", serial="1")), "cameras.1.serial = 1: There is no such"),
        (listing(entry("a", camera={"name": "b"})), "already named a; remove `name: b`"),
        (listing(entry("a"), driven("b") | {"camera": {"fps": 15}}), "cameras.1: .*not both"),
        (listing(entry("a")) + MOUNT, "both `cameras` and a top-level `mount`"),
        (listing(entry("a")) + DRIVER, "both `cameras` and a top-level `driver`"),
        (listing(entry("a"), camera={"fps": 15}), "both `cameras` and a top-level `camera`"),
        (listing(entry("a"), driven("a")), "Two cameras are named a"),
        (listing(entry("a"), entry("plants")), "can't be named plants"),
        (listing(entry("ready"), entry("b")), "can't be named ready"),
        (listing(entry("a"), entry("b", camera={"serial": "serial_a"})), "a and b .* serial_a"),
        (listing(entry("a", camera={}), entry("b", camera={})), "camera.serial for a and b"),
        (listing(entry("a"), entry("b", camera={})), "camera.serial for b. .*first device"),
        (listing(driven("a"), driven("b", image="/husky/a/rgb")), "a and b .* topic /husky/a/rgb"),
        (listing(entry("a"), driven("b", depth="sensors/a/color/image")), "a and b .* topic"),
        (listing(driven("a", "eye"), driven("b", "/eye")), "a and b both use the frame eye"),
        (listing(entry("a"), driven("b", "a_link")), "a and b both use the frame a_link"),
        (listing(entry("a"), entry("b", pitch=-90)), "Mount of b: .*can't see the ground"),
        (listing(entry("a"), entry("b", camera={"recording": "gone"})), "b's camera.recording is"),
    ],
    ids=lambda value: "file" if "\n" in value else value,
)
def test_a_mistake_in_the_list_of_cameras_is_named(resolve, text, cause):
    with pytest.raises(RumexError, match=cause):
        resolve(text)


@pytest.fixture
def view_of(tmp_path):
    model = write_fixed_model(tmp_path, straight_leaf(), input_size=(320, 320))
    settings = DetectorSettings(model=str(model), roi="0,0,1,1", base_height=0)
    return lambda *cameras: describe_view(Site(cameras=cameras).cameras, settings)


# From this height an L515's strip is 1 m wide.
ONE_METRE_STRIP = 0.5 / np.tan(np.radians(35))


def test_the_view_of_several_cameras_gives_the_width_the_gaps_and_the_overlaps(view_of):
    places = {"middle": 0, "right": -1.25, "left": 0.9}
    cameras = [entry(name, y, ONE_METRE_STRIP) for name, y in places.items()]
    view = view_of(*cameras, entry("in_urdf", mount=None))
    assert view["cameras"]["left"]["footprint, left (m)"] == [0.4, 1.4]
    assert "no `mount`" in view["cameras"]["in_urdf"]
    assert view["total width (m)"] == 3.15
    assert view["neighbouring strips"] == [
        {"between": "left and middle", "overlap (m)": 0.1},
        {"between": "middle and right", "gap (m)": 0.25},
    ]


def test_a_strip_inside_another_makes_no_gap(view_of):
    view = view_of(
        entry("wide", 0, 2 * ONE_METRE_STRIP),
        entry("narrow", 0.3, ONE_METRE_STRIP),
        entry("right", -1.3, ONE_METRE_STRIP),
    )
    assert view["total width (m)"] == 2.8
    assert view["neighbouring strips"] == [
        {"between": "wide and narrow", "overlap (m)": 1.0},
        {"between": "wide and right", "overlap (m)": 0.2},
    ]
