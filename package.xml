<?xml version="1.0"?>
<package format="3">
  <name>rumex_perception</name>
  <version>0.1.0</version>
  <description>Finds dock (Rumex) leaves, their stems and veins, and each plant's root.</description>
  <maintainer email="maintainers@example.org">rumex_perception maintainers</maintainer>
  <license>Apache-2.0</license>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
