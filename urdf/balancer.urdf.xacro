<?xml version="1.0"?>
<!-- A wheeled inverted pendulum, scaled to a vehicle file, which must include the inertias:
       xacro balancer.urdf.xacro vehicle:=/path/to/upkie.yaml
     base_link is FLU, at the middle of the axle. -->
<robot name="balancer" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="mass_offset_deg" default="0"/>
  <xacro:arg name="tyre_friction" default="1"/>
  <xacro:arg name="height_scale" default="1"/>
  <xacro:arg name="has_height_joint" default="false"/>
  <xacro:arg name="kickstand_deg" default="0"/>
  <xacro:arg name="bumper_height" default="0"/>
  <xacro:include filename="shapes.xacro"/>
  <xacro:property name="file" value="$(arg vehicle)"/>
  <xacro:property name="v" value="${xacro.load_yaml(file)}"/>
  <xacro:property name="offset_deg" value="$(arg mass_offset_deg)"/>
  <xacro:property name="offset" value="${radians(offset_deg)}"/>
  <xacro:property name="scale" value="$(arg height_scale)"/>
  <xacro:property name="kickstand_deg" value="$(arg kickstand_deg)"/>
  <xacro:property name="bumper_height" value="$(arg bumper_height)"/>
  <xacro:property name="mass" value="${float(v.body.mass)}"/>
  <xacro:property name="com" value="${float(v.body.com_height)}"/>
  <xacro:property name="inertia" value="${list(map(float, v.body.inertia))}"/>
  <xacro:property name="radius" value="${float(v.wheel.radius)}"/>
  <xacro:property name="track" value="${float(v.wheel.separation)}"/>
  <xacro:property name="spin" value="${float(v.wheel.inertia)}"/>

  <!-- Proportions of the visuals, and of the collision box on which a fallen body rests. -->
  <xacro:property name="tyre" value="${0.5 * radius}"/>
  <xacro:property name="width" value="${0.85 * (track - tyre)}"/>
  <xacro:property name="depth" value="${min(0.55 * com, 1.9 * radius + 0.1 * com)}"/>
  <xacro:property name="height" value="${0.7 * com}"/>
  <xacro:property name="middle" value="${1.15 * com}"/>

  <xacro:macro name="thigh" params="side">
    <xacro:block colour="grey" xyz="0 ${side * 0.47 * width} ${0.75 * middle}"
                 size="${0.3 * depth} ${0.1 * width} ${0.5 * middle}"/>
    <xacro:disc colour="orange" xyz="0 ${side * 0.5 * width} ${middle}"
                radius="${0.3 * depth}" width="${0.1 * width}"/>
    <xacro:shape colour="white" xyz="${0.52 * depth} ${side * 0.17 * width} ${1.3 * com}"
                 rpy="0 ${pi / 2} 0">
      <cylinder radius="${0.055 * com}" length="${0.06 * depth}"/>
    </xacro:shape>
  </xacro:macro>

  <xacro:macro name="shank" params="side">
    <xacro:block colour="grey" xyz="0 ${side * 0.47 * width} ${0.5 * middle * min(scale, 1)}"
                 size="${0.28 * depth} ${0.09 * width} ${middle * min(scale, 1)}"/>
    <xacro:disc colour="black" xyz="0 ${side * 0.45 * width} 0"
                radius="${0.6 * radius}" width="${0.24 * width}"/>
  </xacro:macro>

  <link name="base_link">
    <!-- A link between two moving joints needs some mass. -->
    <xacro:if value="$(arg has_height_joint)">
      <xacro:property name="moment" value="${1e-4 * min(inertia)}"/>
      <inertial>
        <mass value="${1e-4 * mass}"/>
        <inertia ixx="${moment}" iyy="${moment}" izz="${moment}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </xacro:if>
    <xacro:shank side="1"/>
    <xacro:shank side="-1"/>
    <!-- The kickstand and the bumper are visuals: plants/balancer/contacts.py gives their forces.
         The strut is four wheel radii long, and its foot is on the ground at kickstand_deg. -->
    <xacro:if value="${kickstand_deg != 0}">
      <xacro:property name="strut" value="${radians(kickstand_deg) + copysign(acos(0.25), kickstand_deg)}"/>
      <xacro:shape colour="orange" xyz="${2 * radius * sin(strut)} 0 ${-2 * radius * cos(strut)}"
                   rpy="0 ${-strut} 0">
        <box size="${0.12 * radius} ${0.6 * width} ${4 * radius}"/>
      </xacro:shape>
    </xacro:if>
    <xacro:if value="${bumper_height > 0}">
      <xacro:block colour="orange" xyz="0 0 ${bumper_height}"
                   size="${2 * radius} ${1.1 * width} ${0.3 * radius}"/>
    </xacro:if>
  </link>

  <!-- The trunk slides along the radius of its centre of mass, from its place at height_scale. -->
  <xacro:property name="has_height_joint" value="$(arg has_height_joint)"/>
  <joint name="height" type="${'prismatic' if has_height_joint else 'fixed'}">
    <parent link="base_link"/>
    <child link="trunk"/>
    <origin xyz="${(scale - 1) * com * sin(offset)} 0 ${(scale - 1) * com * cos(offset)}"/>
    <axis xyz="${sin(offset)} 0 ${cos(offset)}"/>
    <limit lower="${-2 * com}" upper="${2 * com}" effort="1e9" velocity="1e9"/>
  </joint>

  <link name="trunk">
    <inertial>
      <origin xyz="${com * sin(offset)} 0 ${com * cos(offset)}"/>
      <mass value="${mass}"/>
      <inertia ixx="${inertia[0]}" iyy="${inertia[1]}" izz="${inertia[2]}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 ${middle}"/>
      <geometry><box size="${depth} ${0.84 * width} ${height}"/></geometry>
    </collision>
    <xacro:block colour="blue" xyz="0 0 ${middle}" size="${depth} ${0.84 * width} ${height}"/>
    <xacro:block colour="white" xyz="0 0 ${middle + 0.52 * height}"
                 size="${1.06 * depth} ${0.9 * width} ${0.06 * height}"/>
    <xacro:block colour="black" xyz="${0.5 * depth} 0 ${1.3 * com}"
                 size="${0.04 * depth} ${0.66 * width} ${0.2 * com}"/>
    <xacro:block colour="black" xyz="0 0 ${middle - 0.6 * height}"
                 size="${0.7 * depth} ${0.6 * width} ${0.2 * height}"/>
    <xacro:thigh side="1"/>
    <xacro:thigh side="-1"/>
  </link>

  <xacro:macro name="wheel" params="name side">
    <link name="${name}_link">
      <inertial>
        <mass value="${v.wheel.mass}"/>
        <inertia ixx="${0.5001 * spin}" iyy="${spin}" izz="${0.5001 * spin}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <!-- A sphere touches at one point, as a round tyre does. A cylinder would scrub in turns. -->
      <collision><geometry><sphere radius="${radius}"/></geometry></collision>
      <xacro:disc colour="black" radius="${radius}" width="${tyre}"/>
      <xacro:disc colour="white" radius="${0.7 * radius}" width="${1.04 * tyre}"/>
      <xacro:block colour="orange" size="${1.3 * radius} ${1.1 * tyre} ${0.2 * radius}"/>
      <xacro:block colour="orange" size="${0.2 * radius} ${1.1 * tyre} ${1.3 * radius}"/>
    </link>
    <joint name="${name}" type="continuous">
      <parent link="base_link"/>
      <child link="${name}_link"/>
      <origin xyz="0 ${side * track / 2} 0"/>
      <axis xyz="0 1 0"/>
    </joint>
    <gazebo reference="${name}_link">
      <mu1>$(arg tyre_friction)</mu1>
      <mu2>$(arg tyre_friction)</mu2>
    </gazebo>
  </xacro:macro>
  <xacro:wheel name="left_wheel" side="1"/>
  <xacro:wheel name="right_wheel" side="-1"/>
</robot>
