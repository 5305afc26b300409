"""`Stepper`: advances a JSBSim model by one substep, through property nodes."""

from collections.abc import Sequence

from irl_control.errors import SimulationError
from irl_control.jsbsim.flight_model import SURFACE_COMMANDS, FlightModel

_DIRECTIONS = ("north", "east", "down")
_OUTPUTS = (
    *(f"attitude/{angle}-rad" for angle in ("phi", "theta", "psi")),
    *(f"velocities/{axis}-rad_sec" for axis in "pqr"),
    *(f"velocities/v-{direction}-fps" for direction in _DIRECTIONS),
    *(f"forces/fb{axis}-total-lbs" for axis in "xyz"),  # without gravity
    "position/h-sl-ft",
    "atmosphere/rho-slugs_ft3",
)
_LOAD_SUBMODELS = (
    *("FGInertial", "FGAtmosphere", "FGWinds", "FGFCS", "FGMassBalance", "FGAuxiliary"),
    *("FGPropulsion", "FGAerodynamics", "FGExternalReactions", "FGAircraft", "FGAccelerations"),
)
_ADAMS_BASHFORTH_2 = 3  # JSBSim's number for that integrator


class Stepper:
    """Starts `model` from its current condition.

    A JSBSim step integrates the previous step's loads before it reads the controls, which would
    add one substep to `delay`. So each substep has two passes: the loads, then the integration.
    """

    def __init__(self, model: FlightModel) -> None:
        self._model, self._fdm = model, model.fdm
        self._fdm.set_trim_status(False)
        # The default, Euler's method, would delay the attitude by half a substep.
        self._fdm["simulation/integrator/position/rotational"] = _ADAMS_BASHFORTH_2
        gusts = [f"atmosphere/gust-{direction}-fps" for direction in _DIRECTIONS]
        inputs = (*SURFACE_COMMANDS, *gusts)
        self._input_setters = [model.create_setter(name) for name in inputs]
        self._throttle_setters = [model.create_setter(name) for name in model.throttle_commands]
        self._output_getters = [model.create_getter(name) for name in _OUTPUTS]
        self._enable_integration, *self._load_enablers = (
            model.create_setter(f"simulation/models/{name}/enabled")
            for name in ("FGPropagate", *_LOAD_SUBMODELS)
        )

    def read_outputs(self) -> list[float]:
        """Return the values of `_OUTPUTS`, in JSBSim's units."""
        return [get_output() for get_output in self._output_getters]

    def run_substep(self, inputs: Sequence[float]) -> None:
        """Apply three surface commands, the air's velocity in NED (ft/s), and the throttle."""
        fdm = self._fdm
        for set_input, value in zip(self._input_setters, inputs):
            set_input(value)
        for set_throttle in self._throttle_setters:
            set_throttle(inputs[-1])
        start_time = fdm.get_sim_time()
        try:
            self._enable_integration(0.0)
            for enable_submodel in self._load_enablers:
                enable_submodel(1.0)
            fdm.run()
            self._enable_integration(1.0)
            for enable_submodel in self._load_enablers:
                enable_submodel(0.0)
            fdm.set_sim_time(start_time)  # each pass advances JSBSim's clock
            fdm.run()
        except RuntimeError as error:
            raise SimulationError(
                f"JSBSim cannot advance {self._model.name} at {start_time:.3f} s: {error}"
            ) from None
