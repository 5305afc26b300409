"""Writes small URDF robots whose properties have closed forms."""

UPKIE_URI = "package://upkie_description/urdf/upkie.urdf"
BODY_MASS, COM_HEIGHT, WHEEL_MASS, RADIUS, SEPARATION = 2.0, 0.2, 0.1, 0.06, 0.3
TYRE = (
    '<collision><origin rpy="1.5707963267949 0 0"/>'
    f'<geometry><cylinder radius="{RADIUS}" length="0.02"/></geometry></collision>'
)
WHEEL_LIMIT = '<limit effort="1.5" velocity="40"/>'


def format_link(name, mass=0.0, moments=(0, 0, 0), com="0 0 0", content=""):
    inertia = '<inertia ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"/>'.format(*moments)
    inertial = f'<inertial><origin xyz="{com}"/><mass value="{mass}"/>{inertia}</inertial>'
    return f'<link name="{name}">{inertial if mass else ""}{content}</link>\n'


def format_joint(name, kind, parent, child, xyz="0 0 0", rpy="0 0 0", axis="0 1 0", content=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{content}</joint>\n'
    )


def format_wheels(names=("a", "b"), x=0.0, z=0.0, parent="body", tyre=TYRE, limit=WHEEL_LIMIT):
    """Return a wheel at +y whose axis is +y, and one at -y whose axis is -y."""
    return "".join(
        format_link(f"{name}_link", WHEEL_MASS, (1e-4, 2e-4, 1e-4), content=tyre)
        + format_joint(
            name,
            "continuous",
            parent,
            f"{name}_link",
            xyz=f"{x} {0.5 * side * SEPARATION} {z}",
            axis=f"0 {side} 0",
            content=limit,
        )
        for name, side in zip(names, (1, -1))
    )


def format_robot(content="", wheels=None):
    """Return a URDF with the link `body`, whose origin is on the default wheels' axle."""
    body = format_link("body", BODY_MASS, (0.03, 0.02, 0.015), f"0 0 {COM_HEIGHT}")
    wheels = format_wheels() if wheels is None else wheels
    return f'<?xml version="1.0"?>\n<robot name="test">\n{body}{wheels}{content}</robot>\n'


def write_robot(directory, text=None, settings=None):
    """Write robot.urdf, and return its path, or that of a vehicle file with `settings` for it."""
    path = directory / "robot.urdf"
    path.write_text(text or format_robot())
    if settings is not None:
        path = directory / "robot.yaml"
        path.write_text(f"urdf.file: robot.urdf\n{settings}\n")
    return path
