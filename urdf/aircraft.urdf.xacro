<?xml version="1.0"?>
<!-- A fixed-wing aircraft, scaled to the span and chord of a vehicle file:
       xacro aircraft.urdf.xacro vehicle:=/path/to/aerosonde.yaml
     base_link is FLU, at the centre of gravity. -->
<robot name="aircraft" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="meshes" default="package://irl_control/urdf"/>
  <xacro:arg name="moving_parts" default="true"/>
  <xacro:include filename="shapes.xacro"/>
  <xacro:property name="file" value="$(arg vehicle)"/>
  <xacro:property name="v" value="${xacro.load_yaml(file)}"/>
  <xacro:property name="mass" value="${float(v.mass)}"/>
  <xacro:property name="inertia" value="${list(map(float, v.inertia))}"/>
  <xacro:property name="span" value="${float(v.span)}"/>
  <xacro:property name="chord" value="${float(v.chord)}"/>

  <!-- Proportions of the visuals. They have no effect on the dynamics. -->
  <xacro:property name="has_tail" value="${v.get('mixer') != 'elevon'}"/>
  <xacro:property name="length" value="${has_tail * 0.4 * span + 2.2 * chord}"/>
  <xacro:property name="girth" value="${(0.125 if has_tail else 0.2) * length}"/>
  <xacro:property name="nose" value="${(0.3 if has_tail else 0.55) * length}"/>
  <xacro:property name="tail" value="${nose - 0.98 * length}"/>
  <xacro:property name="wing_z" value="${has_tail * 0.46 * girth}"/>
  <xacro:property name="tail_z" value="${0.2 * girth}"/>
  <xacro:property name="tail_span" value="${0.42 * length}"/>
  <xacro:property name="tail_chord" value="${0.09 * length}"/>

  <xacro:macro name="mesh_shape" params="mesh colour size xyz rpy:='0 0 0'">
    <xacro:property name="mesh_size" value="${[0.1, 1, 0.012] if mesh == 'wing' else [1, 0.125, 0.125]}"/>
    <xacro:property name="target_size" value="${list(map(float, size.split()))}"/>
    <xacro:shape colour="${colour}" xyz="${xyz}" rpy="${rpy}">
      <mesh filename="$(arg meshes)/${mesh}.obj"
            scale="${target_size[0] / mesh_size[0]} ${target_size[1] / mesh_size[1]} ${target_size[2] / mesh_size[2]}"/>
    </xacro:shape>
  </xacro:macro>

  <!-- An animated visual part. Its mass is negligible, and damping holds the angle that was set. -->
  <xacro:macro name="moving" params="name xyz axis **shapes">
    <xacro:if value="$(arg moving_parts)">
      <link name="${name}_link">
        <inertial>
          <mass value="${1e-8 * mass}"/>
          <inertia ixx="${1e-10 * mass}" iyy="${1e-10 * mass}" izz="${1e-10 * mass}"
                   ixy="0" ixz="0" iyz="0"/>
        </inertial>
        <xacro:insert_block name="shapes"/>
      </link>
      <joint name="${name}" type="continuous">
        <parent link="base_link"/>
        <child link="${name}_link"/>
        <origin xyz="${xyz}"/>
        <axis xyz="${axis}"/>
        <dynamics damping="${1e-6 * mass}"/>
      </joint>
    </xacro:if>
  </xacro:macro>

  <xacro:macro name="flap" params="name xyz axis depth width height">
    <xacro:moving name="${name}" xyz="${xyz}" axis="${axis}">
      <shapes>
        <xacro:block colour="orange" size="${depth} ${width} ${height}" xyz="${-depth / 2} 0 0"/>
      </shapes>
    </xacro:moving>
  </xacro:macro>

  <xacro:macro name="winglet" params="y">
    <xacro:mesh_shape mesh="wing" colour="blue" xyz="${-0.55 * chord} ${y} ${0.15 * chord}"
                      rpy="${pi / 2} 0 0" size="${0.55 * chord} ${0.6 * chord} ${0.04 * chord}"/>
  </xacro:macro>

  <link name="base_link">
    <inertial>
      <mass value="${mass}"/>
      <!-- Jxz enters the FRD tensor negated, and the change to FLU negates it again. -->
      <inertia ixx="${inertia[0]}" iyy="${inertia[1]}" izz="${inertia[2]}"
               ixy="0" ixz="${inertia[3]}" iyz="0"/>
    </inertial>
    <xacro:mesh_shape mesh="fuselage" colour="white" xyz="${nose} 0 0"
                      size="${length} ${0.9 * girth} ${girth}"/>
    <xacro:mesh_shape mesh="fuselage" colour="blue" xyz="${0.8 * nose} 0 ${0.3 * girth}"
                      size="${0.3 * length} ${0.55 * girth} ${0.5 * girth}"/>
    <xacro:mesh_shape mesh="wing" colour="white" xyz="${-0.5 * chord} 0 ${wing_z}"
                      size="${0.9 * chord} ${span} ${0.13 * chord}"/>
    <xacro:block colour="white" xyz="${-0.63 * chord} 0 ${wing_z}"
                 size="${0.26 * chord} ${0.38 * span} ${0.025 * chord}"/>
    <xacro:unless value="${has_tail}">
      <xacro:winglet y="${0.49 * span}"/>
      <xacro:winglet y="${-0.49 * span}"/>
    </xacro:unless>
    <xacro:if value="${has_tail}">
      <xacro:mesh_shape mesh="wing" colour="white" xyz="${tail} 0 ${tail_z}"
                        size="${tail_chord} ${tail_span} ${0.1 * tail_chord}"/>
      <xacro:mesh_shape mesh="wing" colour="blue" xyz="${tail} 0 ${tail_z + 0.2 * tail_span}"
                        rpy="${pi / 2} 0 0"
                        size="${1.2 * tail_chord} ${0.45 * tail_span} ${0.1 * tail_chord}"/>
    </xacro:if>
  </link>

  <!-- Each hinge axis takes the sign of the surface's control derivative. -->
  <xacro:property name="aileron_sign" value="${copysign(1, float(v.get('roll', dict()).get('aileron', 0)))}"/>
  <xacro:flap name="left_aileron" xyz="${-0.5 * chord} ${0.33 * span} ${wing_z}"
              axis="0 ${-aileron_sign} 0"
              depth="${0.26 * chord}" width="${0.27 * span}" height="${0.025 * chord}"/>
  <xacro:flap name="right_aileron" xyz="${-0.5 * chord} ${-0.33 * span} ${wing_z}"
              axis="0 ${aileron_sign} 0"
              depth="${0.26 * chord}" width="${0.27 * span}" height="${0.025 * chord}"/>
  <xacro:if value="${has_tail}">
    <xacro:flap name="elevator" xyz="${tail} 0 ${tail_z}"
                axis="0 ${copysign(1, float(v.pitch.elevator))} 0"
                depth="${0.45 * tail_chord}" width="${0.96 * tail_span}"
                height="${0.03 * tail_chord}"/>
    <xacro:flap name="rudder" xyz="${tail} 0 ${tail_z + 0.24 * tail_span}"
                axis="0 0 ${copysign(1, float(v.yaw.rudder))}"
                depth="${0.5 * tail_chord}" width="${0.03 * tail_chord}"
                height="${0.36 * tail_span}"/>
  </xacro:if>
  <xacro:moving name="propeller" xyz="${nose if has_tail else tail} 0 0" axis="1 0 0">
    <shapes>
      <xacro:mesh_shape mesh="wing" colour="black" xyz="0 0 ${0.01 * length}" rpy="0 1.2 0"
                        size="${0.025 * length} ${0.3 * length} ${0.004 * length}"/>
      <xacro:shape colour="orange"><sphere radius="${0.13 * girth}"/></xacro:shape>
    </shapes>
  </xacro:moving>
</robot>
