"""What differs from one robot to the next: the site file and its sections. Needs no ROS."""

from rumex_perception.site.cameras import SiteCamera
from rumex_perception.site.file import Site
from rumex_perception.site.settings import DetectorSettings

__all__ = ["DetectorSettings", "Site", "SiteCamera"]
