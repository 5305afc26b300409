<?xml version="1.0"?>
<!-- The wall of `wall.distance`. It is only a visual: plants/balancer/contacts.py gives its force. -->
<model name="wall" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="scenery.xml"/>
  <xacro:property name="distance" value="$(arg distance)"/>
  <xacro:property name="height" value="$(arg height)"/>
  <static>true</static>
  <pose>${distance + 0.025} 0 ${height / 2} 0 0 0</pose>
  <link name="link">
    <visual name="wall">
      <transparency>0.3</transparency>
      <geometry><box><size>0.05 40 ${height}</size></box></geometry>
      <xacro:paint colour="0.62 0.3 0.22"/>
    </visual>
  </link>
</model>
