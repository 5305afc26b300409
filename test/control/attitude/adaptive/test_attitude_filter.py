"""The default law's attitude filter against the simulated IMU's true lag and bias."""

import numpy as np
import pytest
from support.flying import Flight


@pytest.mark.parametrize("lag", [0.0, 0.03, 0.1])
def test_the_filter_finds_the_attitude_lag_and_the_gyro_bias(lag):
    bias_deg_s = [1.0, -0.7, 0.5]
    flight = Flight({}, **{"imu.attitude_lag": lag, "imu.gyro_bias_deg_s": bias_deg_s})
    flight.run(60)
    state = flight.controller.record[0]["self_tuning"]["attitude_filter"]
    assert flight.controller.get_weights()["attitude_lag"][0] == pytest.approx(lag, abs=flight.dt)
    assert np.degrees(state["gyro_bias_frd"]) == pytest.approx(bias_deg_s, abs=0.1)


def test_the_estimate_is_closer_to_the_truth_than_a_lagging_measurement():
    flight, estimate_errors, measurement_errors = Flight({}, **{"imu.attitude_lag": 0.1}), [], []
    flight.run(36)
    record = flight.controller.record[0]
    for _ in range(60):
        flight.run(0.2)
        truth = flight.plant.get_truth()
        flight.step()
        _, y, z = record["self_tuning"]["attitude_filter"]["down_frd"]
        estimate_errors.append(np.arctan2(y, z) - truth["roll"])
        measurement_errors.append(record["flight"]["attitude"][0] - truth["roll"])
    assert np.linalg.norm(estimate_errors) < 0.1 * np.linalg.norm(measurement_errors)
