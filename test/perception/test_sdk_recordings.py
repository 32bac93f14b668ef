from support.realsense import scene, write_recording

from rumex_perception.recordings import decoded, read_frames


def test_the_colour_stream_of_the_sdks_own_recording_is_read(tmp_path):
    images = [image for _, image in decoded(read_frames([write_recording(tmp_path, frames=5)]))]
    assert images
    assert all((image == scene()[0]).all() for image in images)
