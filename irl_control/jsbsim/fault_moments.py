"""Adds external moments to a model, through which JSBSim applies two of the fault conditions.

With the aerodynamic and propulsive force F and moment M, the displacement r of the centre of
gravity and the inertia scale s, the total moment becomes (M - r × F) / s. Dividing the moment by s
gives the same motion as multiplying the inertia by it.
"""

from xml.etree import ElementTree

INVERSE_INERTIA_SCALE = "irl-control/inverse-inertia-scale"
CG_SHIFT_FEET = tuple(f"irl-control/cg-shift-{axis}-ft" for axis in "xyz")

_MOMENT_TEMPLATE = """
<moment name="irl-control-{axis}" frame="BODY">
  <function><difference>
    <product>
      <p>{inverse_scale}</p>
      <difference>
        <sum> {moment} <product> <p>{last_shift}</p> {next_force} </product> </sum>
        <product> <p>{next_shift}</p> {last_force} </product>
      </difference>
    </product>
    {moment}
  </difference></function>
  <direction> <x>{direction[0]}</x> <y>{direction[1]}</y> <z>{direction[2]}</z> </direction>
</moment>
"""


def _format_load(pattern: str) -> str:
    return f"<sum> <p>{pattern.format('aero')}</p> <p>{pattern.format('prop')}</p> </sum>"


def add_fault_moments(document: ElementTree.Element) -> None:
    """Add the moments and their properties to an <fdm_config>. They are initially zero."""
    reactions = document.find("external_reactions")
    if reactions is None:
        reactions = ElementTree.SubElement(document, "external_reactions")
    for name, value in {INVERSE_INERTIA_SCALE: "1", **dict.fromkeys(CG_SHIFT_FEET, "0")}.items():
        ElementTree.SubElement(reactions, "property", value=value).text = name
    forces = [_format_load(f"forces/fb{axis}-{{}}-lbs") for axis in "xyz"]
    for index, axis in enumerate("lmn"):
        next_index, last_index = (index + 1) % 3, (index + 2) % 3
        text = _MOMENT_TEMPLATE.format(
            axis=axis,
            inverse_scale=INVERSE_INERTIA_SCALE,
            moment=_format_load(f"moments/{axis}-{{}}-lbsft"),
            next_shift=CG_SHIFT_FEET[next_index],
            last_shift=CG_SHIFT_FEET[last_index],
            next_force=forces[next_index],
            last_force=forces[last_index],
            direction=[int(other == index) for other in range(3)],
        )
        reactions.append(ElementTree.fromstring(text))
