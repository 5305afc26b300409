"""Writes JSBSim models whose properties are known in closed form."""

from xml.etree import ElementTree

from irl_control.jsbsim.model_file import find_model_file

# The glider of `write_glider`, in SI units. Its aerodynamic reference point is its empty centre of
# gravity, and it has no terms in the rate of the angle of attack.
MASS, WING_AREA, SPAN, CHORD = 300.0, 12.0, 12.0, 1.0
MOMENTS_OF_INERTIA = (900.0, 600.0, 1400.0)
TRAVEL = {"aileron": (-0.4, 0.25), "elevator": (-0.3, 0.35), "rudder": (-0.45, 0.45)}  # rad
PARASITIC_DRAG, INDUCED_DRAG_FACTOR = 0.015, 0.03
DERIVATIVES = {
    "lift.alpha": 5.5,
    "side.sideslip": -0.3,
    "roll.sideslip": -0.05,
    "roll.roll_rate": -0.5,
    "roll.aileron": 0.2,
    "roll.rudder": 0.01,
    "pitch.alpha": -0.8,
    "pitch.pitch_rate": -14.0,
    "pitch.elevator": -1.1,
    "yaw.sideslip": 0.08,
    "yaw.yaw_rate": -0.1,
    "yaw.aileron": -0.015,
    "yaw.rudder": -0.06,
}
_POSITIONS = {
    "aileron": "fcs/left-aileron-pos-rad",
    "elevator": "fcs/elevator-pos-rad",
    "rudder": "fcs/rudder-pos-rad",
}
_FACTORS = {
    "alpha": ["aero/alpha-rad"],
    "sideslip": ["aero/beta-rad"],
    "roll_rate": ["aero/bi2vel", "velocities/p-aero-rad_sec"],
    "pitch_rate": ["aero/ci2vel", "velocities/q-aero-rad_sec"],
    "yaw_rate": ["aero/bi2vel", "velocities/r-aero-rad_sec"],
    "roll": ["metrics/bw-ft"],
    "pitch": ["metrics/cbarw-ft"],
    "yaw": ["metrics/bw-ft"],
    **{name: [position] for name, position in _POSITIONS.items()},
}
_ORIGIN = "<x>0</x><y>0</y><z>0</z>"


def _format_term(value, *properties):
    names = "".join(f"<p>{x}</p>" for x in ("aero/qbar-psf", "metrics/Sw-sqft", *properties))
    return f"<function><product>{names}<value>{value}</value></product></function>"


def write_glider(directory, derivatives=DERIVATIVES, point_masses=(), extra_xml=""):
    """Write `directory`/glider/glider.xml, and return its directory.

    Each of `point_masses` is a mass (kg) and a position in FRD (m).
    """
    axes = {"drag": _format_term(PARASITIC_DRAG)}
    alpha_drag = INDUCED_DRAG_FACTOR * derivatives["lift.alpha"] ** 2
    axes["drag"] += _format_term(alpha_drag, "aero/alpha-rad", "aero/alpha-rad")
    for name, value in derivatives.items():
        load, variable = name.split(".")
        term = _format_term(value, *_FACTORS.get(load, []), *_FACTORS[variable])
        axes[load] = axes.get(load, "") + term
    # JSBSim's structural axes point aft, right and up.
    masses = "".join(
        f'<pointmass name="payload"><weight unit="KG">{mass}</weight><location unit="M">'
        f"<x>{-x}</x><y>{y}</y><z>{-z}</z></location></pointmass>"
        for mass, (x, y, z) in point_masses
    )
    inertia = "".join(
        f'<{tag} unit="KG*M2">{value}</{tag}>'
        for tag, value in zip(("ixx", "iyy", "izz"), MOMENTS_OF_INERTIA)
    )
    scales = "".join(
        f'<aerosurface_scale name="{name}"><input>fcs/{name}-cmd-norm</input><range><min>{low}'
        f"</min><max>{high}</max></range><output>{_POSITIONS[name]}</output></aerosurface_scale>"
        for name, (low, high) in TRAVEL.items()
    )
    aerodynamics = "".join(f'<axis name="{x.upper()}">{terms}</axis>' for x, terms in axes.items())
    path = directory / "glider" / "glider.xml"
    path.parent.mkdir(parents=True)
    path.write_text(
        f"""<fdm_config name="glider" version="2.0" release="PRODUCTION">
        <metrics>
          <wingarea unit="M2">{WING_AREA}</wingarea> <wingspan unit="M">{SPAN}</wingspan>
          <chord unit="M">{CHORD}</chord> <location name="AERORP" unit="M">{_ORIGIN}</location>
        </metrics>
        <mass_balance>
          {inertia} <emptywt unit="KG">{MASS}</emptywt>
          <location name="CG" unit="M">{_ORIGIN}</location> {masses}
        </mass_balance>
        <ground_reactions/>
        <flight_control name="direct"><channel name="surfaces">{scales}</channel></flight_control>
        <aerodynamics>{aerodynamics}</aerodynamics>
        {extra_xml}
        </fdm_config>"""
    )
    return path.parent


def read_coefficient(model_name, function_name):
    """Return the constant factor of an aerodynamic function in a shipped model's XML."""
    document = ElementTree.parse(find_model_file(model_name))
    function = document.find(f".//function[@name='aero/coefficient/{function_name}']")
    return float(function.find("product/value").text)
