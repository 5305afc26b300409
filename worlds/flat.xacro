<?xml version="1.0"?>
<!-- A level floor, with a line every metre. -->
<sdf version="1.9" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="scenery.xml"/>
  <world name="flat">
    <xacro:daylight/>
    <xacro:floor name="ground"/>
  </world>
</sdf>
