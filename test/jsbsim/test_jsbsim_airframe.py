"""The values that are read off a JSBSim model, against its XML and against closed forms."""

import math

import numpy as np
import pytest
from support import jsbsim_models as glider
from support.jsbsim_models import read_coefficient, write_glider

from irl_control.errors import IrlControlError
from irl_control.jsbsim.aircraft import JsbsimAircraft, find_trim

load_vehicle = JsbsimAircraft.load_vehicle
UNIT_TOLERANCE = 2e-4  # relative; JSBSim converts kg m² with a rounded factor


def test_geometry_and_derivatives_equal_the_xml(tmp_path):
    vehicle = load_vehicle(write_glider(tmp_path))
    expected = {"mass": glider.MASS, "wing_area": glider.WING_AREA, "span": glider.SPAN}
    expected |= {"chord": glider.CHORD, "surface_limit_deg": math.degrees(0.25)}
    expected |= glider.DERIVATIVES | {"roll.yaw_rate": 0.0, "lift.elevator": 0.0}
    # The side force also has the drag's component along the body's y axis.
    del expected["side.sideslip"]
    assert {name: vehicle[name] for name in expected} == pytest.approx(expected, UNIT_TOLERANCE)
    values = JsbsimAircraft.get_controller_parameters(vehicle)
    expected_derivatives = [0.2, 0, 0.01, 0, -1.1, 0, -0.015, 0, -0.06]
    assert values["airframe.control_derivatives"] == pytest.approx(expected_derivatives)
    assert values["airspeed.air_density"] == pytest.approx(1.2017, abs=1e-4)  # ISA at 200 m


def test_a_shipped_models_derivatives_equal_its_xml():
    vehicle = load_vehicle("SGS")
    for name, function_name in (("roll.roll_rate", "Clp"), ("yaw.yaw_rate", "Cnr")):
        assert vehicle[name] == pytest.approx(read_coefficient("SGS", function_name), rel=0.01)
    vehicle = load_vehicle("c172p")
    assert vehicle["roll.aileron"] == pytest.approx(read_coefficient("c172p", "ClDa"), rel=0.01)
    assert vehicle["lift.elevator"] == pytest.approx(read_coefficient("c172p", "CLDe"), rel=0.05)
    assert vehicle["surface_limit_deg"] == pytest.approx(15.0, abs=0.01)  # the aileron's downward


def test_reversed_surfaces_get_this_packages_signs(tmp_path):
    surface_names = ("aileron", "elevator", "rudder")
    derivatives = {
        name: -value if name.endswith(surface_names) else value
        for name, value in glider.DERIVATIVES.items()
    }
    vehicle = load_vehicle(write_glider(tmp_path, derivatives))
    for name in filter(lambda name: name.endswith(surface_names), derivatives):
        assert vehicle[name] == pytest.approx(glider.DERIVATIVES[name])


def test_inertia_includes_point_masses_with_jxz_as_the_integral_of_x_z(tmp_path):
    point_masses = [(20.0, (2.0, 0.0, 0.5)), (20.0, (-2.0, 0.0, -0.5))]  # nose down, tail up
    vehicle = load_vehicle(write_glider(tmp_path, point_masses=point_masses))
    expected = np.add([*glider.MOMENTS_OF_INERTIA, 0.0], 40.0 * np.array([0.25, 4.25, 4.0, 1.0]))
    assert vehicle["inertia"] == pytest.approx(expected, UNIT_TOLERANCE)
    assert vehicle["mass"] == pytest.approx(glider.MASS + 40.0, UNIT_TOLERANCE)


def test_a_glider_is_trimmed_in_a_glide_at_carsons_speed(tmp_path):
    vehicle = load_vehicle(write_glider(tmp_path))
    trim = find_trim(vehicle, {})
    airspeed, alpha = trim.condition.airspeed, trim.condition.alpha
    unit_airspeed = math.sqrt(2 * glider.MASS * 9.78 / (trim.air_density * glider.WING_AREA))
    min_drag_lift = math.sqrt(glider.PARASITIC_DRAG / glider.INDUCED_DRAG_FACTOR)
    assert airspeed == pytest.approx(3**0.25 * unit_airspeed / math.sqrt(min_drag_lift), rel=0.02)
    lift = glider.DERIVATIVES["lift.alpha"] * alpha
    assert lift == pytest.approx((unit_airspeed / airspeed) ** 2, rel=0.002)
    drag = glider.PARASITIC_DRAG + glider.INDUCED_DRAG_FACTOR * lift**2
    assert trim.condition.pitch - alpha == pytest.approx(-math.atan(drag / lift), abs=1e-4)
    assert trim.command == pytest.approx((0.0, -0.8 / 1.1 * alpha, 0.0, 0.0), abs=1e-4)


def test_a_model_is_found_by_its_directory_or_its_file(tmp_path):
    directory = write_glider(tmp_path / "my models")
    assert load_vehicle(directory) == load_vehicle(str(directory / "glider.xml"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("j3cub", "neither a JSBSim aircraft's directory or XML file, nor one of: .*J3Cub"),
        ("blank", "root element is not <fdm_config>"),
        ("ZLT-NT", "not a fixed-wing aircraft: it has <buoyant_forces>"),
        ("F450", "not a fixed-wing aircraft: its best lift-to-drag ratio"),
        ("f22", "fcs/aileron-cmd-norm from -1 to 1 must move fcs/left-aileron-pos-rad"),
        ("L17", "fcs/flaps-pos-deg does not exist"),
        ("B17", "cannot trim B17 at airspeed = .* forward acceleration .* throttle 1.00"),
    ],
)
def test_an_unusable_shipped_model_is_refused_with_the_cause(name, cause):
    with pytest.raises(IrlControlError, match=cause):
        load_vehicle(name)


@pytest.mark.parametrize(
    ("extra_xml", "cause"),
    [
        ("<unclosed>", "invalid XML"),
        ('<child name="mk82"/>', "<child> model"),
        ('<system file="absent"/>', "JSBSim cannot load .*Could not open file: absent"),
    ],
)
def test_a_users_invalid_model_is_refused_with_the_cause(tmp_path, extra_xml, cause):
    with pytest.raises(IrlControlError, match=cause):
        load_vehicle(write_glider(tmp_path, extra_xml=extra_xml))


def test_a_directory_without_a_model_is_refused(tmp_path):
    with pytest.raises(IrlControlError, match=f"has no {tmp_path.name}.xml"):
        load_vehicle(tmp_path)
