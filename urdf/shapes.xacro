<?xml version="1.0"?>
<!-- Colours and shapes that both models use. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="white"><color rgba="0.78 0.78 0.8 1"/></material>
  <material name="orange"><color rgba="0.8 0.28 0.03 1"/></material>
  <material name="blue"><color rgba="0.08 0.25 0.55 1"/></material>
  <material name="grey"><color rgba="0.4 0.42 0.45 1"/></material>
  <material name="black"><color rgba="0.06 0.06 0.07 1"/></material>

  <xacro:macro name="shape" params="colour xyz:='0 0 0' rpy:='0 0 0' *geometry">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><xacro:insert_block name="geometry"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <xacro:macro name="block" params="colour size xyz:='0 0 0' rpy:='0 0 0'">
    <xacro:shape colour="${colour}" xyz="${xyz}" rpy="${rpy}"><box size="${size}"/></xacro:shape>
  </xacro:macro>

  <!-- A cylinder whose axis points left. -->
  <xacro:macro name="disc" params="colour radius width xyz:='0 0 0'">
    <xacro:shape colour="${colour}" xyz="${xyz}" rpy="${pi / 2} 0 0">
      <cylinder radius="${radius}" length="${width}"/>
    </xacro:shape>
  </xacro:macro>
</robot>
