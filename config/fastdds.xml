<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's usual transports, with room for camera frames. Its default shared-memory segment is
  512 kB, and a 1280x720 colour frame is 2.8 MB, so best-effort subscribers lose many of them.

  UDP stays, for other computers. The kind of discovery is not set here, so ROS_DISCOVERY_SERVER
  and ROS_DOMAIN_ID from Clearpath's setup.bash apply as before.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <!-- A viewer on saturated wifi loses datagrams instead of delaying the publisher. -->
      <non_blocking_send>true</non_blocking_send>
    </transport_descriptor>
  </transport_descriptors>

  <participant profile_name="rumex" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- Announce this participant every second. By default, a peer that missed the first
           discovery announcements waits 3 s for the next. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>1</sec><nanosec>0</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
